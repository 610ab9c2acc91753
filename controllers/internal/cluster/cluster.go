// Package cluster reconciles AzureClusters: the resource group and the network.
package cluster

import (
	"cmp"
	"context"
	"slices"

	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1"
	ctrl "sigs.k8s.io/controller-runtime"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/controllers/internal/asoclient"
	"github.com/azsim/azsim/controllers/internal/asokind"
	"github.com/azsim/azsim/controllers/internal/identity"
	"github.com/azsim/azsim/controllers/internal/infra"
	"github.com/azsim/azsim/controllers/internal/loop"
	"github.com/azsim/azsim/controllers/internal/requeue"
)

const (
	groupsReady         = "ResourceGroupReady"
	securityGroupsReady = "SecurityGroupsReady"
	routeTablesReady    = "RouteTablesReady"
	publicIPsReady      = "PublicIPsReady"
	peeringsReady       = "VnetPeeringReady"
	loadBalancersReady  = "LoadBalancersReady"
	privateZoneReady    = "PrivateDNSZoneReady"
	privateLinksReady   = "PrivateDNSLinkReady"
)

// networkKinds are the kinds of ASO object inside an AzureCluster's groups.
var networkKinds = []*asokind.Kind{asokind.VirtualNetwork, asokind.NatGateway, asokind.Subnet, asokind.PrivateEndpoint, asokind.BastionHost}

// Setup adds the controller to a manager.
func Setup(mgr ctrl.Manager, env *loop.Env) error {
	return loop.Setup(mgr, env, loop.Kind[*infrav1.AzureCluster]{
		New:       func() *infrav1.AzureCluster { return &infrav1.AzureCluster{} },
		Finalizer: infrav1.ClusterFinalizer,
		BlockMove: true,
		Reconcile: reconcile,
		Delete:    reconcileDelete,
		Pause:     asoclient.Pause(append(slices.Clone(networkKinds), asokind.ResourceGroup)...),
	})
}

// cluster is one reconcile of an AzureCluster.
type cluster struct{ *infra.Scope }

// steps lists what a cluster consists of, in the order of creation.
func (c cluster) steps(ctx context.Context) []loop.Step {
	private := c.APIServerIs(infrav1.Internal)
	return []loop.Step{
		c.asoStep(groupsReady, asokind.ResourceGroup, c.Groups),
		{Condition: "VNetReady", Reconcile: c.reconcileVnet, Delete: c.deleteAll(asokind.VirtualNetwork)},
		c.armStep(securityGroupsReady),
		c.armStep(routeTablesReady),
		c.armStep(publicIPsReady),
		c.asoStep("NATGatewaysReady", asokind.NatGateway, c.natGateways),
		{Condition: "SubnetsReady", Reconcile: c.reconcileSubnets, Delete: c.deleteAll(asokind.Subnet)},
		c.optional(c.armStep(peeringsReady), len(c.Network.Vnet.Peerings) > 0),
		c.armStep(loadBalancersReady),
		only(private, c.armStep(privateZoneReady)),
		only(private, c.armStep(privateLinksReady)),
		only(private, loop.Step{Condition: "PrivateDNSRecordReady", Reconcile: c.reconcileRecord, Delete: c.deleteRecord}),
		c.optionalASOStep(ctx, "PrivateEndpointsReady", asokind.PrivateEndpoint, c.privateEndpoints),
		c.optionalASOStep(ctx, "BastionHostReady", asokind.BastionHost, c.bastions),
	}
}

func reconcile(ctx context.Context, pass *loop.Pass, azureCluster *infrav1.AzureCluster) error {
	scope, err := infra.New(ctx, pass, azureCluster)
	if err != nil {
		return err
	}
	c, spec := cluster{scope}, &azureCluster.Spec
	if err := identity.Hold(ctx, pass, spec.IdentityRef, infrav1.ClusterFinalizer); err != nil {
		return err
	}
	if err := asoclient.WriteCredential(ctx, pass, c.Identity); err != nil {
		return err
	}
	if err := c.RecordTags(ctx, nil); err != nil {
		return err
	}
	if err := c.findFailureDomains(ctx); err != nil {
		return err
	}
	if err := pass.Run(ctx, c.steps(ctx)...); err != nil {
		return err
	}
	if c.Network.APIServerLB != nil {
		spec.ControlPlaneEndpoint.Host = cmp.Or(spec.ControlPlaneEndpoint.Host, c.apiServerHost())
		spec.ControlPlaneEndpoint.Port = cmp.Or(spec.ControlPlaneEndpoint.Port, c.apiServerPort())
	}
	azureCluster.Status.Ready = true
	pass.MarkTrue("NetworkInfrastructureReady")
	return c.pruneUnwanted(ctx)
}

func (c cluster) findFailureDomains(ctx context.Context) error {
	spec := &c.AzureCluster.Spec
	if spec.ExtendedLocation != nil {
		return nil
	}
	sizes, err := c.ARM.Sizes(ctx, spec.SubscriptionID, spec.Location)
	if err != nil || len(sizes.Zones) == 0 {
		return err
	}
	c.AzureCluster.Status.FailureDomains = clusterv1beta1.FailureDomains{}
	for _, zone := range sizes.Zones {
		given, overridden := spec.FailureDomains[zone]
		given.ControlPlane = given.ControlPlane || !overridden
		c.AzureCluster.Status.FailureDomains[zone] = given
	}
	return nil
}

// asoStep is a step whose resources go through ASO objects.
func (c cluster) asoStep(condition string, kind *asokind.Kind, resources func() []asoclient.Resource) loop.Step {
	return loop.Step{
		Condition: condition,
		Delete:    c.deleteAll(kind),
		Reconcile: func(ctx context.Context) error {
			wanted := resources()
			err := requeue.Each(wanted, func(resource asoclient.Resource) error {
				_, err := asoclient.Apply(ctx, c.Pass, resource)
				return err
			})
			if kind == asokind.NatGateway {
				return err // a gateway cannot go until its subnet has let go; see reconcileSubnets
			}
			return requeue.Worst(err, asoclient.Prune(ctx, c.Pass, kind, wanted))
		},
	}
}

func (c cluster) deleteAll(kind *asokind.Kind) func(context.Context) error {
	return func(ctx context.Context) error { return asoclient.Delete(ctx, c.Pass, kind) }
}

func only(wanted bool, step loop.Step) loop.Step {
	step.Skip = !wanted
	return step
}

// optionalASOStep goes by the objects that are left, since a move does not carry the conditions.
func (c cluster) optionalASOStep(ctx context.Context, condition string, kind *asokind.Kind, wanted func() []asoclient.Resource) loop.Step {
	return c.optional(c.asoStep(condition, kind, wanted), len(wanted()) > 0 || asoclient.MayOwn(ctx, c.Pass, kind))
}

// optional skips a step that was never wanted. One that was keeps running, to remove what it made.
func (c cluster) optional(step loop.Step, wanted bool) loop.Step {
	ran := slices.ContainsFunc(c.Progress.Conditions, func(condition clusterv1beta1.Condition) bool {
		return string(condition.Type) == step.Condition
	})
	return only(wanted || ran || len(c.ledger()[step.Condition]) > 0, step)
}
