package cloud

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/azsim/azsim/fakearm/internal/armpath"
	"github.com/azsim/azsim/fakearm/internal/doc"
)

// KeptOperations is how many ended operations can still be polled.
const KeptOperations = 10_000

// Operation is a long-running operation. It ends when its last task has run.
type Operation struct {
	ID   string
	Path armpath.Path
	Cause
	Started time.Time
	Status  string
	// Err is why the operation failed, or is going to.
	Err *Error
	// Output is the result of an action.
	Output doc.Object

	cloud      *Cloud
	resource   *Resource
	dialect    *Dialect
	region     string
	retryAfter time.Duration
	endedAt    time.Time
	sequence   uint64
	tasks      map[*Task]struct{}
	awaited    int
	holds      int
	finally    []func(*Operation)
	// fault is an injected error, and victims how many more parts it strikes.
	fault   *Error
	victims int
}

// Begin starts an operation on a resource. The caller gives it a task.
func (q *Request) Begin(r *Resource, retryAfter time.Duration) *Operation {
	q.begun = r.cloud.Begin(r, q.Cause)
	q.begun.retryAfter = retryAfter
	return q.begun
}

// Begin starts an operation that no client asked for.
func (c *Cloud) Begin(r *Resource, cause Cause) *Operation {
	op := &Operation{
		Path: r.Path, Cause: cause, Started: c.now, Status: InProgress, cloud: c, resource: r, dialect: r.Kind.dialect(),
		region: r.Region(), retryAfter: time.Second, sequence: c.next(), tasks: map[*Task]struct{}{},
	}
	r.begun++
	op.ID = c.GUID(r.Key, "operation", strconv.Itoa(r.begun))
	if c.operations[op.ID] != nil { // that of an earlier resource with this name
		op.ID = c.GUID(op.ID, strconv.FormatUint(op.sequence, 10))
	}
	c.operations[op.ID], c.running[op] = op, struct{}{}
	r.operations = append(r.operations, op)
	c.version++
	c.Emit(Event{Kind: OperationStarted, Path: r.Path, Cause: cause, OperationID: op.ID})
	return op
}

// Running returns the operations that have not ended, oldest first.
func (c *Cloud) Running() []*Operation {
	return slices.SortedFunc(maps.Keys(c.running), func(a, b *Operation) int { return cmp.Compare(a.sequence, b.sequence) })
}

// Operations returns those that are running on the resource, oldest first.
func (r *Resource) Operations() []*Operation { return slices.Clone(r.operations) }

// Busy returns the latest operation that is running on the resource, or nil.
func (r *Resource) Busy() *Operation {
	if len(r.operations) == 0 {
		return nil
	}
	return r.operations[len(r.operations)-1]
}

// Deletion returns the operation that is deleting the resource, or nil.
func (r *Resource) Deletion() *Operation {
	if op := r.Busy(); op != nil && op.Method == http.MethodDelete {
		return op
	}
	return nil
}

// After adds a task; run may be nil. It is given the operation that the task
// belongs to by then, which [Operation.Adopt] may have changed.
func (op *Operation) After(delay time.Duration, run func(*Operation)) *Task {
	task := &Task{cloud: op.cloud, run: run, left: delay, sequence: op.cloud.next(), index: -1}
	if op.Status == InProgress {
		op.attach(task)
	}
	return task
}

func (op *Operation) attach(task *Task) {
	task.op, task.cause, op.tasks[task] = op, op.Cause, struct{}{}
	task.resume()
}

// Await keeps the operation running until another ends, and fails it if that one fails.
func (op *Operation) Await(other *Operation) {
	if other == nil || other.Status != InProgress {
		return
	}
	op.awaited++
	other.Finally(func(other *Operation) {
		op.awaited--
		if other.Status == Failed {
			op.Fail(other.Err)
		}
		op.After(0, nil)
	})
}

// Finally adds something to do when the operation ends, however it ends.
func (op *Operation) Finally(run func(*Operation)) { op.finally = append(op.finally, run) }

// Settle makes the operation's end decide its resource's state, unless a later
// operation has taken over by then.
func (op *Operation) Settle() {
	r := op.resource
	op.Finally(func(op *Operation) {
		switch {
		case r.Busy() != nil:
		case op.Status == Failed:
			r.State = Failed
		default:
			r.State = Succeeded
		}
	})
}

// Adopt takes over a pending task.
func (op *Operation) Adopt(task *Task) {
	previous := task.op
	task.detach()
	op.attach(task)
	previous.preemptIfIdle()
}

// Supersede cancels an earlier operation and takes over its work.
func (op *Operation) Supersede(earlier *Operation) {
	for task := range earlier.tasks { // tasks keep their order
		task.detach()
		op.attach(task)
	}
	earlier.Abort(Preempted())
}

// Abort ends the operation now, with its remaining work undone.
func (op *Operation) Abort(reason *Error) {
	if op.Status == InProgress {
		op.Err = reason
		op.end()
	}
}

// Fail decides that the operation will end badly. The first reason stands.
func (op *Operation) Fail(reason *Error) {
	if op.Err == nil {
		op.Err = reason
	}
}

// Inject makes the operation fail, in so many of its parts; zero means all.
func (op *Operation) Inject(fault *Error, victims int) {
	op.Err, op.fault, op.victims = fault, fault, victims
	op.Delay(time.Second) // lest it end before its reply is sent
}

// Fault returns the injected error if it strikes the next part of the work.
func (op *Operation) Fault() *Error {
	fault := op.fault
	if op.victims--; op.victims == 0 {
		op.fault = nil
	}
	return fault
}

// Delay postpones the operation's work.
func (op *Operation) Delay(by time.Duration) {
	for task := range op.tasks {
		task.park()
		task.left += by
		task.resume()
	}
}

// Hold stops the operation's progress until a matching Release.
func (op *Operation) Hold() {
	op.holds++
	for task := range op.tasks {
		task.park()
	}
}

// Release undoes one Hold.
func (op *Operation) Release() {
	op.holds--
	for task := range op.tasks {
		task.resume()
	}
}

// Held reports whether a Hold is in force.
func (op *Operation) Held() bool { return op.holds > 0 }

func (op *Operation) idle() bool {
	return op.Status == InProgress && len(op.tasks) == 0 && op.awaited == 0
}

func (op *Operation) preemptIfIdle() {
	if op != op.cloud.current && op.idle() {
		op.Abort(Preempted())
	}
}

// loseResource ends an operation whose resource was removed by something else.
func (op *Operation) loseResource() {
	switch {
	case op == op.cloud.current:
	case op.Method == http.MethodDelete:
		op.Abort(nil)
	default:
		op.Abort(Preempted())
	}
}

func (op *Operation) end() {
	c, r := op.cloud, op.resource
	event := Event{Kind: OperationEnded, Path: op.Path, Cause: op.Cause, OperationID: op.ID}
	switch {
	case op.Err == nil:
		op.Status = Succeeded
	case op.Err.Cancels():
		op.Status, event.ErrorCode = Canceled, op.Err.Code
	default:
		op.Status, event.ErrorCode = Failed, op.Err.Code
	}
	for task := range op.tasks {
		task.detach()
	}
	delete(c.running, op)
	r.operations = slices.DeleteFunc(r.operations, func(other *Operation) bool { return other == op })
	for _, run := range op.finally {
		run(op)
	}
	op.endedAt, op.resource, op.finally, op.tasks = c.now, nil, nil, nil
	if c.ended = append(c.ended, op.ID); len(c.ended) > KeptOperations {
		delete(c.operations, c.ended[0])
		c.ended = c.ended[1:]
	}
	event.Status = op.Status
	c.Emit(event)
}

// BeginDelete starts the usual deletion: it overtakes what is running on the
// resource, and removes it after the named duration.
func (q *Request) BeginDelete(duration string, retryAfter time.Duration) *Response {
	r := q.Resource
	if op := r.Deletion(); op != nil {
		return q.Accepted(op)
	}
	earlier := r.Operations()
	op := q.Begin(r, retryAfter)
	for _, other := range earlier {
		other.Abort(Preempted())
	}
	r.State = Deleting
	op.Settle()
	op.After(r.Duration(duration), func(op *Operation) {
		if op.Err == nil {
			r.cloud.Remove(r)
		}
	})
	return q.Accepted(op)
}
