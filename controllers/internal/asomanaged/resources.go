// Package asomanaged reconciles the AzureASOManaged kinds. Each holds ASO objects, which
// the reconciler creates, completes with what Cluster API knows, and reports on. It never calls Azure.
package asomanaged

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/azsim/azsim/controllers/api/asoapi"
	"github.com/azsim/azsim/controllers/internal/asoclient"
	"github.com/azsim/azsim/controllers/internal/asokind"
	"github.com/azsim/azsim/controllers/internal/loop"
	"github.com/azsim/azsim/controllers/internal/requeue"
)

// resourcesReady is the one condition of each kind, beside Ready.
const resourcesReady = "ResourcesReady"

// Setup adds the three controllers to a manager.
func Setup(mgr ctrl.Manager, env *loop.Env) error {
	return errors.Join(setUpCluster(mgr, env), setUpControlPlane(mgr, env), setUpPool(mgr, env))
}

// A resource is one entry of spec.resources.
type resource struct {
	kind     *asokind.Kind
	document []byte
	err      error // of the first edit that failed
}

// parse returns the entries of the kinds that the operator has. Reading a manifest warns of the others.
func parse(entries []runtime.RawExtension) []*resource {
	var resources []*resource
	for _, entry := range entries {
		if kind := asokind.Named(gjson.GetBytes(entry.Raw, "kind").Str); kind != nil {
			resources = append(resources, &resource{kind: kind, document: entry.Raw})
		}
	}
	return resources
}

// first returns the first resource of a kind.
func first(resources []*resource, kind *asokind.Kind) (*resource, error) {
	at := slices.IndexFunc(resources, func(r *resource) bool { return r.kind == kind })
	if at < 0 {
		return nil, requeue.Never("spec.resources holds no %s", kind.Name)
	}
	return resources[at], nil
}

func (r *resource) name() string { return r.get("metadata.name").Str }

func (r *resource) get(path string) gjson.Result { return gjson.GetBytes(r.document, path) }

// set puts a JSON value at a path.
func (r *resource) set(path string, value any) {
	if r.err == nil {
		r.document, r.err = sjson.SetBytes(r.document, path, value)
	}
}

func (r *resource) remove(path string) {
	if r.err == nil {
		r.document, r.err = sjson.DeleteBytes(r.document, path)
	}
}

// submit makes the object's ASO objects match its resources. Once all are ready, it returns the one that stands for main.
func submit(ctx context.Context, pass *loop.Pass, resources []*resource, main *resource) (found asoapi.Object, err error) {
	err = requeue.Each(resources, func(r *resource) error {
		// One version of each kind is served, and the stand-in reads them all alike.
		r.remove("apiVersion")
		want := r.kind.New()
		if err := cmp.Or(r.err, json.Unmarshal(r.document, want)); err != nil {
			return requeue.Never("%s %s: %w", r.kind.Name, r.name(), err)
		}
		object, err := asoclient.Submit(ctx, pass, r.kind, want)
		if r == main {
			found = object
		}
		return err
	})
	pruned := requeue.Each(asokind.All, func(kind *asokind.Kind) error {
		return asoclient.PruneExcept(ctx, pass, kind, func(object asoapi.Object) bool {
			return slices.ContainsFunc(resources, func(r *resource) bool { return r.kind == kind && r.name() == object.GetName() })
		})
	})
	return found, pass.Report(resourcesReady, requeue.Worst(err, pruned))
}

// deleteAll deletes the object's ASO objects, children first.
func deleteAll(ctx context.Context, pass *loop.Pass) error {
	for _, kind := range slices.Backward(asokind.All) {
		if err := asoclient.Delete(ctx, pass, kind); err != nil {
			return err
		}
	}
	return nil
}

// observed returns a property of a resource as the operator last read it.
func observed(object asoapi.Object, property string) gjson.Result {
	return gjson.Get(object.GetResource().Status.Flattened, property)
}
