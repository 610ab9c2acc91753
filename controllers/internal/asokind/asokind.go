// Package asokind holds what the provider and the ASO operator must agree on:
// the kinds, the Azure resource that each stands for, and the Secret that logs in.
package asokind

import (
	"reflect"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/azsim/azsim/controllers/api/asoapi"
	containerservice "github.com/azsim/azsim/controllers/api/asoapi/containerservice/v1api20250801"
	network2020 "github.com/azsim/azsim/controllers/api/asoapi/network/v1api20201101"
	network2022 "github.com/azsim/azsim/controllers/api/asoapi/network/v1api20220701"
	resources "github.com/azsim/azsim/controllers/api/asoapi/resources/v1api20200601"
	"github.com/azsim/azsim/controllers/credential"
)

// Kind is one kind of ASO object.
type Kind struct {
	Name    string
	New     func() asoapi.Object
	NewList func() client.ObjectList
	// Path lies between the ID of a resource's owner and its name.
	Path string
	// Children are the properties that list resources with objects of their own.
	// An update sends them back as it found them, or ARM would delete them.
	Children []string
	// Restored is a property that is written again whenever Azure has another value than the spec.
	Restored string
}

// The kinds.
var (
	ResourceGroup   = kind[resources.ResourceGroup, resources.ResourceGroupList]("resourceGroups")
	VirtualNetwork  = kind[network2020.VirtualNetwork, network2020.VirtualNetworkList]("providers/Microsoft.Network/virtualNetworks", "subnets", "virtualNetworkPeerings")
	Subnet          = kind[network2020.VirtualNetworksSubnet, network2020.VirtualNetworksSubnetList]("subnets")
	NatGateway      = kind[network2022.NatGateway, network2022.NatGatewayList]("providers/Microsoft.Network/natGateways")
	BastionHost     = kind[network2022.BastionHost, network2022.BastionHostList]("providers/Microsoft.Network/bastionHosts")
	PrivateEndpoint = kind[network2022.PrivateEndpoint, network2022.PrivateEndpointList]("providers/Microsoft.Network/privateEndpoints")
	ManagedCluster  = kind[containerservice.ManagedCluster, containerservice.ManagedClusterList]("providers/Microsoft.ContainerService/managedClusters", "agentPoolProfiles")
	AgentPool       = kind[containerservice.ManagedClustersAgentPool, containerservice.ManagedClustersAgentPoolList]("agentPools").restoring("count")

	// All lists every kind, parents first.
	All = []*Kind{ResourceGroup, VirtualNetwork, NatGateway, Subnet, BastionHost, PrivateEndpoint, ManagedCluster, AgentPool}
)

func kind[T, L any, PT interface {
	*T
	asoapi.Object
}, PL interface {
	*L
	client.ObjectList
}](path string, children ...string) *Kind {
	return &Kind{
		Name:     reflect.TypeFor[T]().Name(),
		New:      func() asoapi.Object { return PT(new(T)) },
		NewList:  func() client.ObjectList { return PL(new(L)) },
		Path:     path,
		Children: children,
	}
}

func (k *Kind) restoring(property string) *Kind {
	k.Restored = property
	return k
}

// ID returns the ARM ID of the resource that a spec of this kind stands for.
func (k *Kind) ID(spec asoapi.Spec) string {
	return spec.Owner.ARMID + "/" + k.Path + "/" + spec.AzureName
}

// DeleteForMoveAnnotation marks an object that a move is taking out of this management cluster.
const DeleteForMoveAnnotation = "clusterctl.cluster.x-k8s.io/delete-for-move"

// Managed reports whether the operator may write and delete an object's resource.
func Managed(object client.Object) bool {
	policy := object.GetAnnotations()[asoapi.ReconcilePolicyAnnotation]
	if policy == "" {
		// clusterctl replaces all of an object's annotations with this one, a paused policy included.
		_, moved := object.GetAnnotations()[DeleteForMoveAnnotation]
		return !moved
	}
	return policy == asoapi.PolicyManage
}

const (
	keyType   = "AUTH_MODE"
	keyTenant = "AZURE_TENANT_ID"
	keyClient = "AZURE_CLIENT_ID"
	keySecret = "AZURE_CLIENT_SECRET"
)

// SecretData returns the contents of the Secret that makes the operator log in as identity.
func SecretData(identity credential.Identity) map[string][]byte {
	data := map[string][]byte{keyType: []byte(identity.Type), keyTenant: []byte(identity.TenantID), keyClient: []byte(identity.ClientID)}
	if identity.Secret != "" {
		data[keySecret] = []byte(identity.Secret)
	}
	return data
}

// Identity is the inverse of [SecretData].
func Identity(data map[string][]byte) credential.Identity {
	return credential.Identity{
		Type: string(data[keyType]), TenantID: string(data[keyTenant]), ClientID: string(data[keyClient]), Secret: string(data[keySecret]),
	}
}
