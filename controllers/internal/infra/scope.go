// Package infra is the view of a self-managed cluster that its reconcilers
// share: the AzureCluster, a client that logs in for it, and the IDs of its parts.
package infra

import (
	"context"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/controllers/credential"
	"github.com/azsim/azsim/controllers/internal/asoclient"
	"github.com/azsim/azsim/controllers/internal/asokind"
	"github.com/azsim/azsim/controllers/internal/async"
	"github.com/azsim/azsim/controllers/internal/azure"
	"github.com/azsim/azsim/controllers/internal/identity"
	"github.com/azsim/azsim/controllers/internal/loop"
	"github.com/azsim/azsim/controllers/internal/requeue"
)

// Scope is a pass together with its cluster's infrastructure.
type Scope struct {
	*loop.Pass
	AzureCluster *infrav1.AzureCluster
	Network      *infrav1.NetworkSpec // of the AzureCluster
	Identity     credential.Identity
	ARM          *azure.Client
	Ops          *async.Operations // keeps its futures in the pass's object
}

// New returns the scope of a defaulted AzureCluster.
func New(ctx context.Context, pass *loop.Pass, azureCluster *infrav1.AzureCluster) (*Scope, error) {
	principal, err := identity.Resolve(ctx, pass, azureCluster.Spec.IdentityRef)
	if err != nil {
		return nil, err
	}
	client, err := pass.Azure.For(principal)
	if err != nil {
		return nil, err
	}
	return &Scope{
		Pass: pass, AzureCluster: azureCluster, Network: &azureCluster.Spec.NetworkSpec,
		Identity: principal, ARM: client, Ops: pass.Operations(client),
	}, nil
}

// Provisioned returns the scope of a machine or pool, once its cluster's infrastructure is ready.
func Provisioned(ctx context.Context, pass *loop.Pass) (*Scope, error) {
	if kind := pass.Cluster.Spec.InfrastructureRef.Kind; kind != "AzureCluster" {
		return nil, requeue.Never("the Cluster's infrastructure is of kind %q; this kind needs an AzureCluster", kind)
	}
	azureCluster, err := find(ctx, pass)
	switch provisioned := pass.Cluster.Status.Initialization.InfrastructureProvisioned; {
	case err != nil:
		return nil, err
	case provisioned == nil || !*provisioned:
		return nil, pass.Await("the cluster's infrastructure")
	case azureCluster == nil || !azureCluster.Status.Ready:
		return nil, requeue.After(pass.Intervals.Requeue, "waiting for the cluster's infrastructure")
	}
	return New(ctx, pass, azureCluster)
}

// ForDeletion returns the scope of a machine or pool that is being deleted. It
// is nil if the cluster never had a network, so that no machine can have been made.
func ForDeletion(ctx context.Context, pass *loop.Pass) (*Scope, error) {
	azureCluster, err := find(ctx, pass)
	if azureCluster == nil || !azureCluster.Status.Ready && azureCluster.Spec.NetworkSpec.Vnet.ID == "" {
		return nil, err
	}
	return New(ctx, pass, azureCluster)
}

func find(ctx context.Context, pass *loop.Pass) (*infrav1.AzureCluster, error) {
	ref, azureCluster := pass.Cluster.Spec.InfrastructureRef, &infrav1.AzureCluster{}
	if ref.Kind != "AzureCluster" {
		return nil, nil
	}
	if found, err := pass.Get(ctx, ref.Name, azureCluster); !found {
		return nil, err
	}
	azureCluster.Default()
	return azureCluster, nil
}

// Tags returns the tags of a resource that is created for the cluster.
func (s *Scope) Tags(name, role string, additional ...infrav1.Tags) infrav1.Tags {
	return azure.OwnedTags(s.Cluster.Name, name, role, slices.Insert(additional, 0, s.AzureCluster.Spec.AdditionalTags)...)
}

// Groups returns the cluster's resource group, and its network's if that is another.
func (s *Scope) Groups() []asoclient.Resource {
	spec := &s.AzureCluster.Spec
	var groups []asoclient.Resource
	for _, name := range slices.CompactFunc([]string{spec.ResourceGroup, s.Network.Vnet.ResourceGroup}, strings.EqualFold) {
		groups = append(groups, asoclient.Resource{
			Kind: asokind.ResourceGroup, Name: name, OwnerID: azure.SubscriptionID(spec.SubscriptionID),
			Model: armresources.ResourceGroup{Location: &spec.Location, Tags: azure.ModelTags(s.Tags(name, "common"))},
		})
	}
	return groups
}

// OwnsGroups reports whether deleting the cluster deletes its resource groups.
func (s *Scope) OwnsGroups(ctx context.Context) (bool, error) {
	for _, group := range s.Groups() {
		if managed, err := asoclient.Manages(ctx, s.Pass, s.AzureCluster, group); !managed {
			return false, err
		}
	}
	return true, nil
}

// GroupIsGoing reports whether the resource group is about to be deleted with
// all that is in it. If that cannot be told, it is safe to say no.
func (s *Scope) GroupIsGoing(ctx context.Context) bool {
	if s.Cluster.DeletionTimestamp == nil {
		return false
	}
	owned, err := s.OwnsGroups(ctx)
	return owned && err == nil
}
