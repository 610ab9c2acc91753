package invariant

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/scenarios/internal/invariant/general"
	"github.com/azsim/azsim/scenarios/internal/inventory"
)

// cloud is what the invariants that read Azure's documents need of it.
type cloud struct {
	resources func() []fakearm.Resource
	// document does not exist if the resource does not.
	document func(id string) gjson.Result
}

func cloudOf(ctx context.Context, azure *inventory.Inventory) cloud {
	return cloud{azure.Resources, func(id string) gjson.Result {
		document, _ := azure.Get(ctx, id) // the fake fails only for what it does not have
		return gjson.ParseBytes(document)
	}}
}

// forReconcilers returns the invariants of the second and third rings that use the records.
func forReconcilers(m *memory, world World, azure cloud, options Options) []harness.Invariant {
	r := newRecords(m, world, azure, options.Resync)
	if !options.Bundled {
		// Upstream never deletes a role assignment.
		return []harness.Invariant{finalizerFirst(r), finalizerLast(r), partsGoToo(r, "roleAssignments"), statusIsTrue(r, false)}
	}
	return []harness.Invariant{
		finalizerFirst(r), finalizerLast(r), partsGoToo(r), statusIsTrue(r, true),
		builtToSpec(r), othersChangesKept(r), errorsAreReported(r), stepsInOrder(r), noStall(r), restsWhenDone(r),
		conditionsAgree(r), operationsAreFollowed(r), writesAreGuarded(r), errorsHaveCauses(r), noIdleWrites(r),
		childrenAreOwned(r), identityIsHeld(r), publishedIsTrue(r), givesUpRightly(r),
	}
}

// records adds to the memory how the reconciles of Azure objects went, and what
// befell the run. An Azure object is one of the provider's or of ASO's.
type records struct {
	*memory
	cloud
	world World
	step  int

	objects map[key]*azureObject // by the kind in lower case, which is also its controller's name
	// resync is the sync period of each process's current life.
	resync     map[string]time.Duration
	syncPeriod func() time.Duration

	// fake is set once Azure has announced a change, which real Azure never does.
	fake bool
	// changes counts the events after which a verdict at rest may differ.
	changes int
	// upsetUntil is when the last fault, crash or outside change has ceased to excuse anything.
	upsetUntil time.Duration
	edited     map[string]bool // by someone else, by ID in lower case
}

type azureObject struct {
	stored  []byte // nil once it is gone
	created time.Duration
	// guarded means that it, or an earlier namesake, has had a finalizer.
	guarded bool
	last    ending
}

// An ending is how a reconcile ended.
type ending struct {
	trace.Event
	refused bool // by Azure, or by its login
}

// upset is longer than the longest back-off and a resync together.
const upset = 30 * time.Minute

func newRecords(m *memory, world World, azure cloud, syncPeriod func() time.Duration) *records {
	return &records{
		memory: m, cloud: azure, world: world, syncPeriod: syncPeriod,
		objects: map[key]*azureObject{}, resync: map[string]time.Duration{}, edited: map[string]bool{},
	}
}

// invariant returns a safety invariant whose check finds the records up to date.
func (r *records) invariant(name string, check func(trace.Event) error) harness.Invariant {
	return r.memory.invariant(name, func(e trace.Event) error {
		if e.Step > r.step {
			r.step = e.Step
			r.observe(e)
		}
		return check(e)
	})
}

// whenSettled returns an invariant that is judged at rest, unless something is
// pending: converges then has the better verdict. Step may be nil.
func (r *records) whenSettled(name string, step func(trace.Event), find func() []string) harness.Invariant {
	invariant := r.invariant(name, func(e trace.Event) error {
		if step != nil {
			step(e)
		}
		return nil
	})
	judged, verdict := -1, error(nil)
	invariant.AtRest = func() error {
		if judged != r.changes {
			judged, verdict = r.changes, nil
			if r.fake && len(r.world.Pending()) == 0 {
				verdict = general.Summary(find())
			}
		}
		return verdict
	}
	return invariant
}

func (r *records) observe(e trace.Event) {
	switch {
	case general.IsStart(e):
		r.resync[e.Actor] = 10 * time.Minute
		if r.syncPeriod != nil {
			r.resync[e.Actor] = cmp.Or(r.syncPeriod(), r.resync[e.Actor])
		}
	case e.Kind == trace.KindProcess, e.Kind == trace.KindFault:
		r.upsetUntil = e.At + upset
		if e.Azure != nil && e.Verb == "edit" {
			r.edited[strings.ToLower(e.Azure.ResourceID)] = true
		}
	case e.Kind == trace.KindAzure:
		r.observeAzure(e)
	case e.Kind == trace.KindKube && isAzureKind(e.Kube):
		r.observeObjects(e)
	case e.Kind == trace.KindReconciled && r.subject(e) != nil && r.passes[e.Reconcile] != nil:
		r.subject(e).last = ending{e, slices.ContainsFunc(r.passes[e.Reconcile].replies, isRefusal)}
	case !e.IsWrite():
		return
	}
	r.changes++
}

func (r *records) observeAzure(e trace.Event) {
	r.fake = true
	outsider := r.processes[e.Actor] == nil || isStandIn(e.Actor)
	if outsider || e.Azure.Kind == fakearm.OperationEnded && e.Azure.Status != "Succeeded" {
		r.upsetUntil = e.At + upset
	}
	if r.processes[e.Actor] == nil && (e.Azure.Method == http.MethodPut || e.Azure.Method == http.MethodPatch) {
		r.edited[strings.ToLower(e.Azure.ResourceID)] = true
	}
}

func (r *records) observeObjects(e trace.Event) {
	for _, change := range e.Kube.Changes {
		k := key{e.Cluster, strings.ToLower(e.Kube.GVK.Kind), change.Namespace, change.Name}
		o := r.objects[k]
		if o == nil || change.Before == nil {
			o = &azureObject{created: e.At, guarded: o != nil && o.guarded}
			r.objects[k] = o
		}
		o.stored, o.guarded = change.After, o.guarded || hasFinalizer(change.After)
	}
}

func isAzureKind(request *trace.Kube) bool {
	return strings.HasPrefix(request.GVK.Kind, "Azure") || strings.HasSuffix(request.GVK.Group, ".azure.com")
}

func hasFinalizer(stored []byte) bool {
	return gjson.GetBytes(stored, "metadata.finalizers.0").Exists()
}

// isRefusal reports whether a reply from Azure is an error. That a read found nothing is none.
func isRefusal(reply trace.Event) bool {
	return !strings.HasPrefix(reply.Outcome, "2") && (reply.Outcome != "404" || reply.Verb != http.MethodGet)
}

// subjectKey names the object in whose reconcile an event happened.
func (r *records) subjectKey(e trace.Event) key {
	p := r.passes[e.Reconcile]
	if p == nil {
		return key{}
	}
	return key{p.cluster, strings.ToLower(p.Controller), p.Namespace, p.Name}
}

// subject returns that object, or nil if it is no Azure object.
func (r *records) subject(e trace.Event) *azureObject { return r.objects[r.subjectKey(e)] }

// inCharge returns the active objects of some kinds that the provider is not told to leave to others.
func (r *records) inCharge(kinds ...string) []key {
	return slices.DeleteFunc(r.existing(kinds...), func(k key) bool {
		return !r.isActive(k) || r.current(k).Annotated(clusterv1.ManagedByAnnotation)
	})
}

// owner returns the key of an object's owner of a kind, and whether that exists.
func (r *records) owner(k key, kind string) (key, bool) {
	owner := key{k.cluster, kind, k.namespace, r.current(k).Owner(kind)}
	return owner, r.current(owner) != nil
}

// named returns the resource that an object's provider ID names.
func (r *records) named(k key) (fakearm.Resource, bool) {
	id, all := strings.TrimPrefix(r.current(k).Spec.ProviderID, "azure://"), r.resources()
	if i := slices.IndexFunc(all, func(resource fakearm.Resource) bool { return strings.EqualFold(resource.ID, id) }); i >= 0 {
		return all[i], true
	}
	return fakearm.Resource{}, false
}
