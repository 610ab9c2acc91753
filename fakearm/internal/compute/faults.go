package compute

import (
	"net/http"
	"slices"
	"strconv"

	"github.com/azsim/azsim/fakearm/internal/cloud"
)

// Azure does what is in this file only sometimes, so the fake does it when a fault says so.

// idsToReuse returns the IDs of deleted instances, lowest first, or none. Azure may reuse them (documented).
func (s *scaleSet) idsToReuse(q *cloud.Request) (free []int) {
	if q.Strike == nil || s.flexible() {
		return nil
	}
	for id := range s.nextID {
		if s.Child("virtualMachines", strconv.Itoa(id)) == nil {
			free = append(free, id)
		}
	}
	if len(free) > 0 {
		if _, hit := q.Struck("reuse-ids"); hit {
			return free
		}
	}
	return nil
}

// lagCapacity may keep machines that an operation is about to delete in the capacity that the set
// shows (reported in kubernetes/autoscaler#3510).
func (s *scaleSet) lagCapacity(q *cloud.Request, op *cloud.Operation, machines ...*machine) {
	machines = slices.DeleteFunc(slices.Clone(machines), func(m *machine) bool { return !m.counted })
	if len(machines) == 0 {
		return
	}
	delay, hit := q.Struck("capacity-lag")
	if !hit {
		return
	}
	if s.lagging == nil {
		s.lagging = map[*machine]struct{}{}
	}
	for _, m := range machines {
		s.lagging[m] = struct{}{}
	}
	catchUp := func() {
		before := s.shownCapacity()
		for _, m := range machines {
			delete(s.lagging, m)
		}
		if s.shownCapacity() != before {
			retag(s.Resource)
		}
	}
	if delay > 0 {
		s.Cloud().After(delay, catchUp)
	} else {
		op.Finally(func(*cloud.Operation) { catchUp() })
	}
}

// shownCapacity is the capacity as a GET has it.
func (s *scaleSet) shownCapacity() int {
	capacity := s.capacity
	for m := range s.lagging {
		if !m.counted { // one whose deletion has failed is in the capacity again
			capacity++
		}
	}
	return capacity
}

// preemptDeletions may cancel the deletions of members that clients have asked for (reported in
// kubernetes/autoscaler#9835). It is given the capacity that a write is to leave, and returns it anew.
func (s *scaleSet) preemptDeletions(q *cloud.Request, capacity int) int {
	if q.Strike == nil {
		return capacity
	}
	going := slices.DeleteFunc(s.machines(), func(m *machine) bool {
		op := m.task.Operation()
		return m.State != cloud.Deleting || m.spare || op == nil || op.Method != http.MethodDelete && op.Action != "delete"
	})
	if len(going) == 0 {
		return capacity
	}
	if _, hit := q.Struck("preempt-deletion"); !hit {
		return capacity
	}
	operations := make([]*cloud.Operation, len(going))
	s.resizing(func() {
		for i, m := range going {
			operations[i] = m.task.Operation()
			m.fail(operations[i], cloud.Preempted())
			m.count(true)
		}
	})
	for _, op := range operations {
		op.Abort(cloud.Preempted())
	}
	if !q.Body.Has("sku.capacity") {
		return s.capacity
	}
	return capacity
}
