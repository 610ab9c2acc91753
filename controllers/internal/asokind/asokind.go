// Package asokind holds what the provider and the ASO operator must agree on:
// the kinds, the Azure resource that each stands for, and the Secret that logs in.
package asokind

import (
	"cmp"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/util/version"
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
	// Version is a property that Azure may raise by itself, and refuses to lower.
	Version string
	// Parent is the kind that an owner's name refers to. It is nil for a resource group.
	Parent *Kind
}

const (
	network = "providers/Microsoft.Network/"
	aks     = "providers/Microsoft.ContainerService/"
)

// The kinds.
var (
	ResourceGroup  = kind[resources.ResourceGroup, resources.ResourceGroupList](Kind{Path: "resourceGroups"})
	VirtualNetwork = kind[network2020.VirtualNetwork, network2020.VirtualNetworkList](Kind{
		Parent: ResourceGroup, Path: network + "virtualNetworks", Children: []string{"subnets", "virtualNetworkPeerings"},
	})
	Subnet = kind[network2020.VirtualNetworksSubnet, network2020.VirtualNetworksSubnetList](Kind{
		Parent: VirtualNetwork, Path: "subnets",
	})
	NatGateway = kind[network2022.NatGateway, network2022.NatGatewayList](Kind{
		Parent: ResourceGroup, Path: network + "natGateways",
	})
	BastionHost = kind[network2022.BastionHost, network2022.BastionHostList](Kind{
		Parent: ResourceGroup, Path: network + "bastionHosts",
	})
	PrivateEndpoint = kind[network2022.PrivateEndpoint, network2022.PrivateEndpointList](Kind{
		Parent: ResourceGroup, Path: network + "privateEndpoints",
	})
	ManagedCluster = kind[containerservice.ManagedCluster, containerservice.ManagedClusterList](Kind{
		Parent: ResourceGroup, Path: aks + "managedClusters", Children: []string{"agentPoolProfiles"}, Version: "kubernetesVersion",
	})
	AgentPool = kind[containerservice.ManagedClustersAgentPool, containerservice.ManagedClustersAgentPoolList](Kind{
		Parent: ManagedCluster, Path: "agentPools", Restored: "count", Version: "orchestratorVersion",
	})
	Maintenance = kind[containerservice.MaintenanceConfiguration, containerservice.MaintenanceConfigurationList](Kind{
		Parent: ManagedCluster, Path: "maintenanceConfigurations",
	})

	// All lists every kind, parents first.
	All = []*Kind{ResourceGroup, VirtualNetwork, NatGateway, Subnet, BastionHost, PrivateEndpoint, ManagedCluster, AgentPool, Maintenance}
)

func kind[T, L any, PT interface {
	*T
	asoapi.Object
}, PL interface {
	*L
	client.ObjectList
}](k Kind) *Kind {
	k.Name = reflect.TypeFor[T]().Name()
	k.New = func() asoapi.Object { return PT(new(T)) }
	k.NewList = func() client.ObjectList { return PL(new(L)) }
	return &k
}

// Named returns the kind with a name, or nil.
func Named(name string) *Kind {
	if at := slices.IndexFunc(All, func(k *Kind) bool { return k.Name == name }); at >= 0 {
		return All[at]
	}
	return nil
}

// ID returns the ARM ID of a resource of this kind.
func (k *Kind) ID(ownerID, name string) string { return ownerID + "/" + k.Path + "/" + name }

// AzureName returns the name of an object's resource.
func AzureName(object asoapi.Object) string {
	return cmp.Or(object.GetResource().Spec.AzureName, object.GetName())
}

// IsNewer reports whether a and b are both versions, and a is the later.
func IsNewer(a, b string) bool {
	first, errA := version.ParseGeneric(a)
	second, errB := version.ParseGeneric(b)
	return errA == nil && errB == nil && first.GreaterThan(second)
}

// Policy returns an object's reconcile policy.
func Policy(object client.Object) string {
	policy := object.GetAnnotations()[asoapi.ReconcilePolicyAnnotation]
	if policy == asoapi.PolicySkip || policy == asoapi.PolicyDetachOnDelete {
		return policy
	}
	return asoapi.PolicyManage
}

// Managed reports whether the operator may write an object's resource.
func Managed(object client.Object) bool { return Policy(object) != asoapi.PolicySkip }

// The keys of a credential's Secret.
const (
	keyType        = "AUTH_MODE"
	keyTenant      = "AZURE_TENANT_ID"
	keyClient      = "AZURE_CLIENT_ID"
	keySecret      = "AZURE_CLIENT_SECRET"
	keyCertificate = "AZURE_CLIENT_CERTIFICATE"
	// SubscriptionKey holds the subscription of a resource group that names none.
	SubscriptionKey = "AZURE_SUBSCRIPTION_ID"
)

// SecretData returns the contents of the Secret that makes the operator log in as identity.
func SecretData(identity credential.Identity) map[string][]byte {
	data := map[string][]byte{keyType: []byte(identity.Type), keyTenant: []byte(identity.TenantID), keyClient: []byte(identity.ClientID)}
	if identity.Secret != "" {
		data[keySecret] = []byte(identity.Secret)
	}
	return data
}

// Identity is the inverse of [SecretData]. It also reads the Secrets that are written for ASO itself.
func Identity(data map[string][]byte) credential.Identity {
	identity := credential.Identity{
		Type: string(data[keyType]), TenantID: string(data[keyTenant]), ClientID: string(data[keyClient]), Secret: string(data[keySecret]),
	}
	switch certificate := data[keyCertificate]; {
	case identity.Secret == "" && len(certificate) > 0:
		identity.Type, identity.Secret = "ServicePrincipalCertificate", string(certificate)
	case identity.Secret != "" && identity.Type == "":
		identity.Type = "ServicePrincipal"
	case identity.Type == "workloadidentity":
		identity.Type = "WorkloadIdentity"
	case identity.Type == "podidentity":
		identity.Type = "UserAssignedMSI"
	}
	return identity
}
