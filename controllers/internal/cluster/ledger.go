package cluster

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/azsim/azsim/controllers/internal/async"
	"github.com/azsim/azsim/controllers/internal/loop"
	"github.com/azsim/azsim/controllers/internal/requeue"
)

// ledgerAnnotation lists the resources that the provider may have written to
// ARM itself. An ASO object is its own record; without this one, an address or a
// peering that left the spec could not be found again. It survives a move, as
// the status would not.
const ledgerAnnotation = "sigs.k8s.io/cluster-api-provider-azure-resources"

// ledger holds resources by the condition of their step.
type ledger map[string][]async.Target

// directStep is a step whose resources the provider writes to ARM itself.
type directStep struct {
	condition string
	wanted    func() []async.Target
	ensure    func(context.Context) error
}

func direct[T any](c cluster, condition string, resources func() []async.Resource[T]) directStep {
	return directStep{
		condition: condition,
		wanted: func() (targets []async.Target) {
			for _, resource := range resources() {
				targets = append(targets, resource.Target)
			}
			return targets
		},
		ensure: func(ctx context.Context) error { return async.EnsureAll(ctx, c.Ops, resources()) },
	}
}

// directSteps lists those steps, in the order of creation.
func (c cluster) directSteps() []directStep {
	return []directStep{
		direct(c, securityGroupsReady, c.securityGroups),
		direct(c, routeTablesReady, c.routeTables),
		direct(c, publicIPsReady, c.publicIPs),
		direct(c, peeringsReady, c.peerings),
		direct(c, loadBalancersReady, c.loadBalancers),
		direct(c, privateZoneReady, c.privateZones),
		direct(c, privateLinksReady, c.privateLinks),
	}
}

// armStep returns the direct step with a condition. It deletes what is recorded, wanted or not.
func (c cluster) armStep(condition string) loop.Step {
	steps := c.directSteps()
	step := steps[slices.IndexFunc(steps, func(s directStep) bool { return s.condition == condition })]
	return loop.Step{Condition: condition, Reconcile: step.ensure, Delete: func(ctx context.Context) error {
		return c.remove(ctx, union(c.ledger()[condition], step.wanted()))
	}}
}

func (c cluster) ledger() ledger {
	recorded := ledger{}
	if err := json.Unmarshal([]byte(c.AzureCluster.Annotations[ledgerAnnotation]), &recorded); err != nil || recorded == nil {
		return ledger{} // the spec alone is then the record
	}
	return recorded
}

func (c cluster) setLedger(recorded ledger) error {
	maps.DeleteFunc(recorded, func(_ string, targets []async.Target) bool { return len(targets) == 0 })
	data, err := json.Marshal(recorded)
	loop.Annotate(c.AzureCluster, ledgerAnnotation, string(data))
	return err
}

// recordWanted saves the wanted resources in the ledger before any of them is written.
func (c cluster) recordWanted(ctx context.Context) error {
	recorded, before := c.ledger(), c.AzureCluster.Annotations[ledgerAnnotation]
	for _, step := range c.directSteps() {
		recorded[step.condition] = union(recorded[step.condition], step.wanted())
	}
	if err := c.setLedger(recorded); err != nil {
		return err
	}
	if err := appliedParts.Add(ctx, c.Pass, c.wantedParts()); err != nil || c.AzureCluster.Annotations[ledgerAnnotation] == before {
		return err
	}
	return c.Save(ctx)
}

// pruneUnwanted deletes the recorded resources that have left the spec, last step first.
func (c cluster) pruneUnwanted(ctx context.Context) error {
	// Every step is done, so what has left the spec has left the resources that stay.
	appliedParts.Set(c.Object, c.wantedParts())
	c.ForgetDroppedTags()
	recorded := c.ledger()
	for _, step := range slices.Backward(c.directSteps()) {
		wanted := step.wanted()
		unwanted := slices.DeleteFunc(recorded[step.condition], func(t async.Target) bool { return slices.Contains(wanted, t) })
		if err := c.remove(ctx, unwanted); err != nil {
			return err
		}
		recorded[step.condition] = wanted
	}
	return c.setLedger(recorded)
}

func (c cluster) remove(ctx context.Context, targets []async.Target) error {
	return requeue.Each(targets, func(target async.Target) error {
		if target.Service == vnetPeerings { // they cannot be tagged, but are named after the cluster's network
			return c.Ops.Delete(ctx, target, false)
		}
		return c.Ops.Remove(ctx, target, false)
	})
}

func union(targets, more []async.Target) []async.Target {
	for _, target := range more {
		if !slices.Contains(targets, target) {
			targets = append(targets, target)
		}
	}
	return targets
}
