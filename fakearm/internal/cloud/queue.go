package cloud

import (
	"container/heap"
	"time"
)

// Task is a change that is due at some time.
type Task struct {
	cloud    *Cloud
	op       *Operation // nil for a change that is no operation's
	cause    Cause
	run      func(*Operation)
	due      time.Time
	left     time.Duration // while parked
	sequence uint64
	index    int // in the queue; negative while parked and once done
}

// queue is a heap of tasks by due time, and then by age.
type queue []*Task

func (q queue) Len() int { return len(q) }

func (q queue) Less(i, j int) bool {
	if order := q[i].due.Compare(q[j].due); order != 0 {
		return order < 0
	}
	return q[i].sequence < q[j].sequence
}

func (q queue) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].index, q[j].index = i, j
}

func (q *queue) Push(item any) {
	task := item.(*Task)
	task.index = len(*q)
	*q = append(*q, task)
}

func (q *queue) Pop() any {
	last := len(*q) - 1
	task := (*q)[last]
	(*q)[last], task.index = nil, -1
	*q = (*q)[:last]
	return task
}

// After schedules a change that belongs to no operation.
func (c *Cloud) After(delay time.Duration, run func()) {
	task := &Task{cloud: c, cause: c.cause, run: func(*Operation) { run() }, left: delay, sequence: c.next(), index: -1}
	task.resume()
}

// NextDue returns when the next change is due, if any is.
func (c *Cloud) NextDue() (time.Time, bool) {
	if len(c.queue) == 0 {
		return time.Time{}, false
	}
	return c.queue[0].due, true
}

// Advance moves the clock forward, making each change at its due time.
func (c *Cloud) Advance(now time.Time) {
	if now.Before(c.now) {
		now = c.now
	}
	for len(c.queue) > 0 && !c.queue[0].due.After(now) {
		task := heap.Pop(&c.queue).(*Task)
		op := task.op
		c.now, c.cause, c.current = task.due, task.cause, op
		c.version++
		task.detach()
		if task.run != nil {
			task.run(op)
		}
		c.current = nil
		if op != nil && op.idle() {
			op.end()
		}
	}
	c.now = now
}

func (t *Task) park() {
	if t.index >= 0 {
		heap.Remove(&t.cloud.queue, t.index)
		t.left = t.due.Sub(t.cloud.now)
	}
}

func (t *Task) resume() {
	if t.index < 0 && (t.op == nil || t.op.holds == 0) {
		t.due = t.cloud.now.Add(t.left)
		heap.Push(&t.cloud.queue, t)
	}
}

func (t *Task) detach() {
	t.park()
	if t.op != nil {
		delete(t.op.tasks, t)
		t.op = nil
	}
}

// Pending reports whether the task, which may be nil, has yet to run.
func (t *Task) Pending() bool { return t != nil && t.op != nil }

// Cancel drops a task, which may be nil or done. An operation that this leaves
// with nothing to do has been overtaken, and ends as Canceled.
func (t *Task) Cancel() {
	if t.Pending() {
		op := t.op
		t.detach()
		op.preemptIfIdle()
	}
}

// Operation returns the one that the task, which may be nil, is pending in. It is nil once the task has run.
func (t *Task) Operation() *Operation {
	if t == nil {
		return nil
	}
	return t.op
}

// Left returns how long a pending task has to wait.
func (t *Task) Left() time.Duration {
	if t.index < 0 {
		return t.left
	}
	return t.due.Sub(t.cloud.now)
}
