// Package async carries ARM's long-running operations across reconciles and
// restarts, as futures in an object's status.
//
// A future is only a short cut. It is lost in a crash, a move or a failed
// patch, and then the resource's provisioning state says the same.
package async

import (
	"context"
	"encoding/json"
	"net/http"
	"path"
	"slices"
	"time"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/controllers/defect"
	"github.com/azsim/azsim/controllers/internal/azure"
	"github.com/azsim/azsim/controllers/internal/requeue"
)

// ScaleSets is the service name of scale sets' futures.
const ScaleSets = "scalesets"

// Operations starts and follows the operations of one object, for one reconcile.
type Operations struct {
	Azure    *azure.Client
	Progress *infrav1.Progress // holds the futures
	Cluster  string            // names the owned tag
	Budget   time.Duration     // how long a new operation is polled before it becomes a future
	Requeue  time.Duration     // wait before a future is polled again
	Defects  defect.Set
	// DroppedTags names the tags that have left the spec, and so are to leave the resources.
	DroppedTags []string
}

// Target is a resource, and the service under which its future is stored.
type Target struct {
	Service string `json:"service"`
	ID      string `json:"id"`
}

func (t Target) owns(future infrav1.Future) bool {
	return future.ServiceName == t.Service && future.Name == path.Base(t.ID) && future.ResourceGroup == azure.GroupOf(t.ID)
}

// Future returns the target's stored future, if it has one.
func (o *Operations) Future(target Target) (infrav1.Future, bool) {
	at := slices.IndexFunc(o.Progress.LongRunningOperationStates, target.owns)
	if at < 0 {
		return infrav1.Future{}, false
	}
	return o.Progress.LongRunningOperationStates[at], true
}

// Start sends a write. Unless it ends within the budget, it becomes the
// target's future, in place of any other, and the error is a [requeue.Pending].
func (o *Operations) Start(ctx context.Context, target Target, request azure.Request) (json.RawMessage, error) {
	operation, err := o.Azure.Start(ctx, request)
	if err != nil {
		return nil, err
	}
	resource, err := operation.Wait(ctx, o.Budget, o.Requeue)
	o.Progress.LongRunningOperationStates = slices.DeleteFunc(o.Progress.LongRunningOperationStates, target.owns)
	if token := operation.Token(); token != "" {
		o.Progress.LongRunningOperationStates = append(o.Progress.LongRunningOperationStates, infrav1.Future{
			Type: request.Method, ServiceName: target.Service,
			Name: path.Base(target.ID), ResourceGroup: azure.GroupOf(target.ID), Data: token,
		})
	}
	return resource, err
}

// Resume polls the target's future, if it has one, and clears it unless the
// operation is still running. It returns the resource if a write has succeeded.
func (o *Operations) Resume(ctx context.Context, target Target) (json.RawMessage, error) {
	future, ok := o.Future(target)
	if !ok {
		return nil, nil
	}
	return o.resume(ctx, target, future, future.Type)
}

// resume follows a future that the caller takes to be of the given type.
func (o *Operations) resume(ctx context.Context, target Target, future infrav1.Future, method string) (json.RawMessage, error) {
	var resource json.RawMessage
	operation, err := o.Azure.Resume(future.Type, target.ID, future.Data)
	if err == nil {
		resource, err = operation.Wait(ctx, 0, o.Requeue)
		if operation.Token() != "" {
			return nil, err
		}
		if err != nil && o.Defects.Has(defect.PollerMeansRunning) {
			return nil, requeue.After(o.Requeue, "%s %s is running", future.Type, azure.Short(target.ID))
		}
		if err != nil && target.Service == ScaleSets && o.Defects.Has(defect.FailedFutureKept) {
			return nil, err
		}
	}
	o.Progress.LongRunningOperationStates = slices.DeleteFunc(o.Progress.LongRunningOperationStates,
		func(f infrav1.Future) bool { return target.owns(f) && f.Type == method })
	return resource, err
}

// Deleting reports whether the target's deletion has been started and not seen to end.
func (o *Operations) Deleting(target Target) bool {
	future, ok := o.Future(target)
	return ok && (future.Type == http.MethodDelete || o.Defects.Has(defect.DeleteResumesPut))
}

// Delete deletes a resource without asking whose it is; see [Operations.Remove].
// It does not wait for a write that is running, and absence is success.
func (o *Operations) Delete(ctx context.Context, target Target, force bool) error {
	if future, _ := o.Future(target); o.Deleting(target) {
		// A 404 here is about the operation, and says nothing of the resource.
		_, err := o.resume(ctx, target, future, http.MethodDelete)
		return err
	}
	request := azure.Request{Method: http.MethodDelete, Path: target.ID}
	if force {
		request.Query = map[string][]string{"forceDeletion": {"true"}}
	}
	_, err := o.Start(ctx, target, request)
	switch {
	case azure.IsNotFound(err):
		return nil
	case force && azure.Code(err) == "OperationNotAllowed":
		return o.Delete(ctx, target, false) // as under maintenance control
	default:
		return err
	}
}

// Remove deletes a resource unless it lacks the cluster's owned tag.
func (o *Operations) Remove(ctx context.Context, target Target, force bool) error {
	if !o.Deleting(target) {
		found, err := azure.Get[azure.Envelope](ctx, o.Azure, target.ID, nil)
		if err != nil || found != nil && !azure.Owned(found.Tags, o.Cluster) {
			return err
		}
		// A 404 may be older than a creation that has just begun, so the DELETE is sent even then.
	}
	return o.Delete(ctx, target, force)
}
