package resources

import (
	"slices"

	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/rules"
)

// lockKind stores management locks. Package rules enforces them.
func lockKind() *cloud.Kind {
	return &cloud.Kind{
		Type: rules.LockType, Stateless: true, Patch: cloud.Unsupported,
		Put: func(q *cloud.Request) (*cloud.Response, *cloud.Error) {
			if !q.Body.Is("properties.level", "CanNotDelete") && !q.Body.Is("properties.level", "ReadOnly") {
				return nil, cloud.BadRequest("InvalidLockLevel", "The level of a lock must be CanNotDelete or ReadOnly.")
			}
			return cloud.PlainPut(q)
		},
		// A scope lists the locks that it inherits, and those below it (assumed).
		List: func(q *cloud.Request) (*cloud.Response, *cloud.Error) {
			unrelated := func(lock *cloud.Resource) bool { return !q.Resource.Within(lock.Parent) && !lock.Within(q.Resource) }
			return q.Page(slices.DeleteFunc(q.Cloud.OfType(q.Path.Subscription, rules.LockType), unrelated), (*cloud.Resource).JSON)
		},
	}
}
