package infra

import (
	"maps"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/to"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/controllers/internal/async"
	"github.com/azsim/azsim/controllers/internal/azure"
	"github.com/azsim/azsim/controllers/internal/requeue"
)

// GroupID returns the ID of the cluster's resource group.
func (s *Scope) GroupID() string { return s.GroupIDOf(s.AzureCluster.Spec.ResourceGroup) }

// GroupIDOf returns the ID of a resource group in the cluster's subscription.
func (s *Scope) GroupIDOf(name string) string {
	return azure.GroupID(s.AzureCluster.Spec.SubscriptionID, name)
}

// NetworkID returns the ID of a network resource in the cluster's group.
func (s *Scope) NetworkID(kind, name string) string { return azure.NetworkID(s.GroupID(), kind, name) }

// ComputeID returns the ID of a compute resource in the cluster's group.
func (s *Scope) ComputeID(kind, name string) string { return azure.ComputeID(s.GroupID(), kind, name) }

// VnetID returns the ID of the cluster's virtual network.
func (s *Scope) VnetID() string {
	return azure.NetworkID(s.GroupIDOf(s.Network.Vnet.ResourceGroup), "virtualNetworks", s.Network.Vnet.Name)
}

// SubnetID returns the ID of one of the cluster's subnets.
func (s *Scope) SubnetID(name string) string { return s.VnetID() + "/subnets/" + name }

// Subnet returns the subnet with a name or, given none, the only one for a role.
func (s *Scope) Subnet(name string, role infrav1.SubnetRole) (infrav1.Subnet, error) {
	if name != "" {
		at := slices.IndexFunc(s.Network.Subnets, func(subnet infrav1.Subnet) bool { return subnet.Name == name })
		if at < 0 {
			// The AzureCluster may gain it yet.
			return infrav1.Subnet{}, requeue.After(s.Intervals.PoolRequeue, "the AzureCluster has no subnet %s", name)
		}
		return s.Network.Subnets[at], nil
	}
	subnets := s.Network.SubnetsFor(role)
	if len(subnets) != 1 {
		return infrav1.Subnet{}, requeue.Never("the cluster has %d subnets for the role %s; set subnetName", len(subnets), role)
	}
	return subnets[0], nil
}

// APIServerIs reports whether the API server has a load balancer of this type. One that is hosted elsewhere has none.
func (s *Scope) APIServerIs(kind infrav1.LoadBalancerType) bool {
	return s.Network.APIServerLB != nil && s.Network.APIServerLB.Type == kind
}

// APIServerLBs returns the load balancers in front of the API server. A public
// one that also lists private addresses has an internal twin for those, because
// Azure does not mix the two.
func (s *Scope) APIServerLBs() []infrav1.LoadBalancer {
	if s.Network.APIServerLB == nil {
		return nil
	}
	lb := *s.Network.APIServerLB
	if lb.Type == infrav1.Internal {
		return []infrav1.LoadBalancer{lb}
	}
	twin := infrav1.LoadBalancer{
		Name: lb.Name + "-internal", Type: infrav1.Internal, AvailabilityZones: lb.AvailabilityZones,
		BackendPool: infrav1.BackendPool{Name: lb.BackendPool.Name + "-internal"},
	}
	lb.FrontendIPs = nil
	for _, frontend := range s.Network.APIServerLB.FrontendIPs {
		if frontend.PublicIP != nil {
			lb.FrontendIPs = append(lb.FrontendIPs, frontend)
		} else {
			twin.FrontendIPs = append(twin.FrontendIPs, frontend)
		}
	}
	if len(twin.FrontendIPs) == 0 {
		return []infrav1.LoadBalancer{lb}
	}
	return []infrav1.LoadBalancer{lb, twin}
}

// BackendPools returns the IDs of the backend pools that a machine of a role joins.
func (s *Scope) BackendPools(role infrav1.SubnetRole, subnet infrav1.Subnet) []string {
	var balancers []infrav1.LoadBalancer
	if role == infrav1.SubnetControlPlane {
		balancers = s.APIServerLBs()
		if outbound := s.Network.ControlPlaneOutboundLB; outbound != nil && !s.APIServerIs(infrav1.Public) {
			balancers = append(balancers, *outbound)
		}
	} else if outbound := s.Network.NodeOutboundLB; outbound != nil && subnet.NatGateway.Name == "" {
		balancers = append(balancers, *outbound)
	}
	var pools []string
	for _, lb := range balancers {
		pools = append(pools, s.NetworkID("loadBalancers", lb.Name)+"/backendAddressPools/"+lb.BackendPool.Name)
	}
	return pools
}

// EdgeZone returns the cluster's extended location for network resources, or nil.
func (s *Scope) EdgeZone() *armnetwork.ExtendedLocation {
	edge := s.AzureCluster.Spec.ExtendedLocation
	if edge == nil {
		return nil
	}
	return &armnetwork.ExtendedLocation{Name: &edge.Name, Type: new(armnetwork.ExtendedLocationTypes(edge.Type))}
}

// Zones returns the cluster's failure domains, sorted.
func (s *Scope) Zones() []string {
	return slices.Sorted(maps.Keys(s.AzureCluster.Status.FailureDomains))
}

// PublicIP describes a static address in every zone of the cluster.
func (s *Scope) PublicIP(ip infrav1.PublicIP) async.Resource[armnetwork.PublicIPAddress] {
	tags := s.Tags(ip.Name, "")
	return async.Resource[armnetwork.PublicIPAddress]{
		Target: async.Target{Service: "publicips", ID: s.NetworkID("publicIPAddresses", ip.Name)},
		Tags:   tags,
		Create: func() (*armnetwork.PublicIPAddress, error) {
			address := &armnetwork.PublicIPAddress{
				Location: &s.AzureCluster.Spec.Location, ExtendedLocation: s.EdgeZone(), Tags: azure.ModelTags(tags),
				SKU: &armnetwork.PublicIPAddressSKU{Name: new(armnetwork.PublicIPAddressSKUNameStandard)},
				Properties: &armnetwork.PublicIPAddressPropertiesFormat{
					PublicIPAddressVersion:   new(armnetwork.IPVersionIPv4),
					PublicIPAllocationMethod: new(armnetwork.IPAllocationMethodStatic),
				},
			}
			if zones := s.Zones(); len(zones) > 0 {
				address.Zones = to.SliceOfPtrs(zones...)
			}
			if label, _, _ := strings.Cut(ip.DNSName, "."); label != "" {
				address.Properties.DNSSettings = &armnetwork.PublicIPAddressDNSSettings{DomainNameLabel: &label}
			}
			return address, nil
		},
	}
}
