package invariant

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/scenarios/internal/invariant/general"
	"github.com/azsim/azsim/scenarios/internal/inventory"
	"github.com/azsim/azsim/scenarios/internal/view"
)

const groupType = "resourceGroups"

// bringable lists what a user can make beforehand for a cluster to use. Other
// types also come into being as a side effect, and are then not their creator's.
var bringable = []string{
	groupType, "virtualNetworks", "virtualNetworks/subnets", "networkSecurityGroups", "routeTables",
	"publicIPAddresses", "natGateways", "loadBalancers", "privateDnsZones", "bastionHosts",
}

// ownResourcesOnly: no process deletes a resource that someone else made, or
// tags it as owned. A user hands a resource over by setting that tag.
func ownResourcesOnly(m *memory) harness.Invariant {
	foreign := map[string]bool{} // by ID in lower case; false once a process has asked for it

	return m.invariant("own-resources-only", func(e trace.Event) error {
		if e.Kind == trace.KindAzure && slices.Contains(bringable, e.Azure.Type) {
			// Once a resource is gone its name is free, and whoever makes the next one owns it.
			if created := e.Azure.Kind == fakearm.ResourceCreated; created || e.Azure.Kind == fakearm.ResourceDeleted {
				foreign[strings.ToLower(e.Azure.ResourceID)] = created && m.processes[e.Azure.Caller] == nil
			}
		}
		if e.Kind != trace.KindARM || m.processes[e.Actor] == nil {
			return nil
		}
		// Tags are written to a resource's own address or to one below it.
		id, _, _ := strings.Cut(strings.ToLower(e.Object), "/providers/microsoft.resources/tags/")
		_, known := foreign[id]
		// Real Azure announces nothing, but answers 200 for a group that was there before.
		if !known && e.Target().Type == groupType && e.ARM.Status == http.StatusOK {
			foreign[id] = true
		} else if !known && e.Verb == http.MethodPut {
			foreign[id] = false
		}
		switch {
		case !foreign[id]:
		case e.Verb == http.MethodDelete:
			return fmt.Errorf("%s asked Azure to delete %s, which someone else created", e.Actor, e.Target())
		case e.IsWrite() && claims(e.ARM.Body):
			return fmt.Errorf("%s tagged %s as its own, though someone else created it", e.Actor, e.Target())
		case e.Verb == http.MethodGet && claims(e.ARM.ReplyBody):
			foreign[id] = false
		}
		return nil
	})
}

// claims reports whether a document carries the tag that marks a cluster's own.
func claims(document []byte) bool {
	for _, tags := range gjson.GetManyBytes(document, "tags", "properties.tags") {
		for name, value := range tags.Map() {
			if strings.HasPrefix(name, infrav1.OwnedTagPrefix) && value.Str == infrav1.OwnedTagValue {
				return true
			}
		}
	}
	return false
}

// moveDeletesNothing: the deletion of an object that has been moved sends no
// DELETE to Azure. The run goes on until the fake shows the damage; failing
// that, the request itself is reported at rest.
func moveDeletesNothing(m *memory) harness.Invariant {
	var requests []trace.Event
	blame := func(request trace.Event) string {
		return fmt.Sprintf("%s sent DELETE %s for an object that had been moved away", request.Actor, request.Target())
	}

	invariant := m.invariant("move-deletes-nothing", func(e trace.Event) error {
		if e.Kind == trace.KindARM && deletesMoved(m, e) {
			requests = append(requests, e)
		}
		if e.Kind != trace.KindAzure || e.Azure.Kind != fakearm.ResourceDeleted {
			return nil
		}
		for _, request := range requests {
			below := strings.HasPrefix(strings.ToLower(e.Azure.ResourceID+"/"), strings.ToLower(request.Object+"/"))
			if below && inventory.Accepted(request.ARM) {
				//nolint:staticcheck // a proper noun
				return fmt.Errorf("Azure deleted %s: %s", fakearm.Target{Type: e.Azure.Type, Name: e.Azure.Name}, blame(request))
			}
		}
		return nil
	})
	invariant.AtRest = func() error {
		if len(requests) > 0 {
			return errors.New(blame(requests[0]))
		}
		return nil
	}
	return invariant
}

func deletesMoved(m *memory, e trace.Event) bool {
	p := m.passes[e.Reconcile]
	return e.Verb == http.MethodDelete && p != nil && m.movedAway(p)
}

// oneWriter: once the controllers of a second management cluster have written to
// an Azure resource, those of the first do not, until a Cluster is moved back.
func oneWriter(m *memory) harness.Invariant {
	type write struct {
		cluster, actor string
		at             time.Duration
	}
	type writers struct {
		last     write
		replaced map[string]write // by the cluster that it replaced
	}
	resources := map[string]*writers{}

	return m.invariant("one-writer", func(e trace.Event) error {
		if !general.ChangesAzure(e) {
			return nil
		}
		p := m.processes[e.Actor]
		if p == nil || deletesMoved(m, e) { // the worse offence has its own invariant
			return nil
		}
		// A controller in a workload cluster, such as its cloud provider, rightly shares resources with the provider.
		if _, manages := m.arrived[p.home]; !manages {
			return nil
		}
		id, this := strings.ToLower(e.Target().ID), write{p.home, e.Actor, e.At}
		w := resources[id]
		if w == nil {
			w = &writers{last: this, replaced: map[string]write{}}
			resources[id] = w
		}
		if successor, ok := w.replaced[p.home]; ok && m.arrived[p.home] < successor.at {
			return fmt.Errorf("%s sent %s %s, which %s of %s has taken over",
				e.Actor, e.Verb, e.Target(), successor.actor, successor.cluster)
		}
		if w.last.cluster != p.home {
			w.replaced[w.last.cluster] = this
			delete(w.replaced, p.home)
		}
		w.last = this
		return nil
	})
}

// pausedWritesNothing: a reconcile that knows its object or its Cluster to be
// paused sends no write to Azure.
func pausedWritesNothing(m *memory) harness.Invariant {
	annotated := func(o *view.Object) bool { return o.Annotated(clusterv1.PausedAnnotation) }

	return m.invariant("paused-writes-nothing", func(e trace.Event) error {
		p := m.passes[e.Reconcile]
		if p == nil || !general.ChangesAzure(e) || m.movedAway(p) { // that has its own invariant
			return nil
		}
		own := m.own(p)
		if len(own) == 0 {
			return nil
		}
		cluster := m.seen(p, clusterKind, own[0].ClusterName())
		if own.all(annotated) || cluster.all(func(o *view.Object) bool { return o.Spec.Paused }) {
			return fmt.Errorf("%s sent %s %s, though it knew that %s is paused", e.Actor, e.Verb, e.Target(), own[0])
		}
		return nil
	})
}
