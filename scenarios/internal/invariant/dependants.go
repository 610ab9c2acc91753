package invariant

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/tidwall/gjson"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/scenarios/internal/view"
)

const identityKind = "AzureClusterIdentity"

// childrenAreOwned: an object that the provider makes names its owner and its cluster.
// Otherwise it would be left behind by a deletion, and by a move.
func childrenAreOwned(r *records) harness.Invariant {
	return deferred(r.invariant("children-are-owned", func(e trace.Event) error {
		if e.Kind != trace.KindKube || e.Verb != "create" || !e.IsWrite() || !r.isProviders(e) {
			return nil
		}
		child, parent := view.Parse(e.Kube.Changes[0].After), r.subjectKey(e)
		if child.Owner(r.kinds[parent.kind]) != parent.name || child.Metadata.Labels[clusterv1.ClusterNameLabel] == "" {
			return fmt.Errorf("%s made %s for %s, but without its owner or its cluster's label (at %v)",
				e.Actor, child, parent, e.At.Round(time.Second))
		}
		return nil
	}))
}

// identityIsHeld: a cluster's identity has a finalizer before anything is made for the
// cluster, and has lost it when the provider lets the cluster go.
func identityIsHeld(r *records) harness.Invariant {
	type hold struct {
		identity  key
		finalizer string
	}
	holds := map[key]hold{} // by the cluster's object
	return deferred(r.invariant("identity-is-held", func(e trace.Event) error {
		k := r.subjectKey(e)
		if e.Kind != trace.KindKube || !e.IsWrite() || k.kind != "azurecluster" && k.kind != "azuremanagedcontrolplane" {
			return nil
		}
		change, when := e.Kube.Changes[0], e.At.Round(time.Second)
		switch {
		case e.Kube.GVK.Kind == identityKind && change.After != nil:
			for _, name := range view.Parse(change.After).Metadata.Finalizers {
				if !slices.Contains(view.Parse(change.Before).Metadata.Finalizers, name) {
					holds[k] = hold{key{e.Cluster, identityKind, change.Namespace, change.Name}, name}
				}
			}
		case e.Kube.Status == http.StatusCreated && r.subject(e) != nil:
			identity := identityOf(k, r.subject(e).stored)
			if h := r.stored[identity]; len(h) > 0 && !slices.ContainsFunc(h, func(v *version) bool { return hasFinalizer(v.stored) }) {
				return fmt.Errorf("%s made %s for %s, before it had given %s a finalizer (at %v)",
					e.Actor, view.Parse(change.After), k, identity, when)
			}
		case e.Kube.GVK.Kind == r.kinds[k.kind] && change.After == nil:
			held, released := holds[k], view.Parse(change.Before)
			delete(holds, k)
			if o := r.current(held.identity); o != nil && slices.Contains(o.Metadata.Finalizers, held.finalizer) &&
				held.identity == identityOf(k, change.Before) && !released.Annotated(clusterv1.ManagedByAnnotation) {
				return fmt.Errorf("%s let go of %s, but left its finalizer on %s (at %v)", e.Actor, k, held.identity, when)
			}
		}
		return nil
	}))
}

func identityOf(k key, stored []byte) key {
	reference := gjson.GetBytes(stored, "spec.identityRef")
	return key{k.cluster, identityKind, cmp.Or(reference.Get("namespace").Str, k.namespace), reference.Get("name").Str}
}
