package cluster

import (
	"cmp"
	"context"
	"path"
	"slices"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/to"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/controllers/internal/asoclient"
	"github.com/azsim/azsim/controllers/internal/asokind"
	"github.com/azsim/azsim/controllers/internal/async"
	"github.com/azsim/azsim/controllers/internal/azure"
	"github.com/azsim/azsim/controllers/internal/passed"
	"github.com/azsim/azsim/controllers/internal/requeue"
)

func (c cluster) location() *string { return &c.AzureCluster.Spec.Location }

// ownsVnet reports whether the network was created for the cluster. Only then
// do its subnets get security groups, route tables and gateways.
func (c cluster) ownsVnet() bool { return azure.Owned(c.Network.Vnet.Tags, c.Cluster.Name) }

func (c cluster) reconcileVnet(ctx context.Context) error {
	vnet := &c.Network.Vnet
	object, err := asoclient.Apply(ctx, c.Pass, asoclient.Resource{
		Kind: asokind.VirtualNetwork, Name: vnet.Name, OwnerID: c.GroupIDOf(vnet.ResourceGroup),
		Model: armnetwork.VirtualNetwork{
			Location: c.location(), ExtendedLocation: c.EdgeZone(), Tags: azure.ModelTags(c.Tags(vnet.Name, "common")),
			Properties: &armnetwork.VirtualNetworkPropertiesFormat{
				AddressSpace: &armnetwork.AddressSpace{AddressPrefixes: to.SliceOfPtrs(vnet.CIDRBlocks...)},
			},
		},
	})
	if err != nil {
		return err
	}
	actual, err := asoclient.Properties[armnetwork.VirtualNetworkPropertiesFormat](object)
	if err != nil {
		return err
	}
	vnet.ID, vnet.Tags = c.VnetID(), object.GetResource().Status.Tags
	if !asokind.Managed(object) && actual.AddressSpace != nil {
		readBack(&vnet.CIDRBlocks, actual.AddressSpace.AddressPrefixes...)
	}
	// What the later steps want depends on whose network this is.
	return c.recordWanted(ctx)
}

// readBack puts the ranges of a network that the cluster did not make in place of the defaults.
func readBack(blocks *[]string, prefixes ...*string) {
	var found []string
	for _, prefix := range prefixes {
		if prefix != nil && !slices.Contains(found, *prefix) {
			found = append(found, *prefix)
		}
	}
	if len(found) > 0 {
		*blocks = found
	}
}

// subnets returns every subnet in the spec, the bastion's included.
func (c cluster) subnets() []*infrav1.Subnet {
	subnets := make([]*infrav1.Subnet, len(c.Network.Subnets))
	for i := range subnets {
		subnets[i] = &c.Network.Subnets[i]
	}
	if bastion := c.AzureCluster.Spec.BastionSpec.AzureBastion; bastion != nil {
		subnets = append(subnets, &bastion.Subnet)
	}
	return subnets
}

// attachments returns the first subnet to name each attachment, which several may share.
func (c cluster) attachments(name func(*infrav1.Subnet) string) []*infrav1.Subnet {
	if !c.ownsVnet() {
		return nil
	}
	seen := map[string]bool{"": true}
	return slices.DeleteFunc(c.subnets(), func(subnet *infrav1.Subnet) bool {
		repeated := seen[name(subnet)]
		seen[name(subnet)] = true
		return repeated
	})
}

func (c cluster) reconcileSubnets(ctx context.Context) error {
	var wanted []asoclient.Resource
	err := requeue.Each(c.subnets(), func(subnet *infrav1.Subnet) error {
		resource := c.subnet(subnet)
		wanted = append(wanted, resource)
		object, err := asoclient.Apply(ctx, c.Pass, resource)
		if err != nil {
			return err
		}
		if _, ok := c.Object.GetLabels()[clusterv1.ClusterTopologyOwnedLabel]; ok {
			return nil // the topology controller owns the whole list, and would write it back
		}
		subnet.ID = c.SubnetID(subnet.Name)
		actual, err := asoclient.Properties[armnetwork.SubnetPropertiesFormat](object)
		if err == nil && !asokind.Managed(object) {
			readBack(&subnet.CIDRBlocks, append(actual.AddressPrefixes, actual.AddressPrefix)...)
		}
		return err
	})
	if err != nil {
		return err
	}
	// What has left the spec may still be in use by a later step, which must be let run.
	err = requeue.Worst(asoclient.Prune(ctx, c.Pass, asokind.Subnet, wanted),
		asoclient.Prune(ctx, c.Pass, asokind.NatGateway, c.natGateways()))
	if _, pending := requeue.AsPending(err); pending {
		return nil
	}
	return err
}

func (c cluster) subnet(subnet *infrav1.Subnet) asoclient.Resource {
	properties := &armnetwork.SubnetPropertiesFormat{AddressPrefix: &subnet.CIDRBlocks[0]}
	if len(subnet.CIDRBlocks) > 1 {
		properties = &armnetwork.SubnetPropertiesFormat{AddressPrefixes: to.SliceOfPtrs(subnet.CIDRBlocks...)}
	}
	passed.Subnet.Into(properties, subnet.Source)
	owned := c.ownsVnet()
	if name := subnet.SecurityGroup.Name; owned && name != "" {
		properties.NetworkSecurityGroup = &armnetwork.SecurityGroup{ID: new(c.NetworkID("networkSecurityGroups", name))}
	}
	if name := subnet.RouteTable.Name; owned && name != "" {
		properties.RouteTable = &armnetwork.RouteTable{ID: new(c.NetworkID("routeTables", name))}
	}
	if name := subnet.NatGateway.Name; owned && name != "" {
		properties.NatGateway = &armnetwork.SubResource{ID: new(c.NetworkID("natGateways", name))}
	}
	return asoclient.Resource{
		Kind: asokind.Subnet, Name: subnet.Name, Prefix: c.Network.Vnet.Name, OwnerID: c.VnetID(),
		Model: armnetwork.Subnet{Properties: properties}, Adopt: owned,
	}
}

func (c cluster) routeTables() []async.Resource[armnetwork.RouteTable] {
	var tables []async.Resource[armnetwork.RouteTable]
	for _, subnet := range c.attachments(func(s *infrav1.Subnet) string { return s.RouteTable.Name }) {
		tags := c.Tags(subnet.RouteTable.Name, "")
		tables = append(tables, async.Resource[armnetwork.RouteTable]{
			Target: async.Target{Service: "routetables", ID: c.NetworkID("routeTables", subnet.RouteTable.Name)},
			Tags:   tags,
			Create: func() (*armnetwork.RouteTable, error) {
				return &armnetwork.RouteTable{
					Location: c.location(), Tags: azure.ModelTags(tags), Properties: &armnetwork.RouteTablePropertiesFormat{},
				}, nil
			},
			// The routes are the cloud provider's, and must survive the repair of a failed table.
			Update: func(*armnetwork.RouteTable) bool { return false },
		})
	}
	return tables
}

func gatewayName(subnet *infrav1.Subnet) string { return subnet.NatGateway.Name }

func (c cluster) publicIPs() []async.Resource[armnetwork.PublicIPAddress] {
	var addresses []async.Resource[armnetwork.PublicIPAddress]
	for _, lb := range c.balancers() {
		for _, frontend := range lb.FrontendIPs {
			if frontend.PublicIP != nil && lb.Type == infrav1.Public {
				addresses = append(addresses, c.PublicIP(*frontend.PublicIP))
			}
		}
	}
	for _, subnet := range c.attachments(gatewayName) {
		addresses = append(addresses, c.PublicIP(subnet.NatGateway.IP))
	}
	if bastion := c.AzureCluster.Spec.BastionSpec.AzureBastion; bastion != nil {
		addresses = append(addresses, c.PublicIP(bastion.PublicIP))
	}
	return addresses
}

func (c cluster) natGateways() []asoclient.Resource {
	var gateways []asoclient.Resource
	for _, subnet := range c.attachments(gatewayName) {
		gateway := subnet.NatGateway
		gateways = append(gateways, asoclient.Resource{
			Kind: asokind.NatGateway, Name: gateway.Name, OwnerID: c.GroupID(),
			Model: armnetwork.NatGateway{
				Location: c.location(), Tags: azure.ModelTags(c.Tags(gateway.Name, "")),
				SKU: &armnetwork.NatGatewaySKU{Name: new(armnetwork.NatGatewaySKUNameStandard)},
				Properties: &armnetwork.NatGatewayPropertiesFormat{
					PublicIPAddresses: []*armnetwork.SubResource{{ID: new(c.NetworkID("publicIPAddresses", gateway.IP.Name))}},
				},
			},
		})
	}
	return gateways
}

const vnetPeerings = "vnetpeerings"

func (c cluster) remoteVnetID(peering infrav1.Peering) string {
	return azure.NetworkID(c.GroupIDOf(peering.ResourceGroup), "virtualNetworks", peering.RemoteVnetName)
}

func (c cluster) peerings() []async.Resource[armnetwork.VirtualNetworkPeering] {
	var peerings []async.Resource[armnetwork.VirtualNetworkPeering]
	for _, peering := range c.Network.Vnet.Peerings {
		remote := c.remoteVnetID(peering)
		peerings = append(peerings,
			peer(c.VnetID(), remote, passed.ForwardPeering, peering), peer(remote, c.VnetID(), passed.ReversePeering, peering))
	}
	return peerings
}

// peer describes one direction of a peering.
func peer(local, remote string, options passed.Table, spec infrav1.Peering) async.Resource[armnetwork.VirtualNetworkPeering] {
	// Each switch is named, so that one which leaves the spec is turned back.
	properties := &armnetwork.VirtualNetworkPeeringPropertiesFormat{
		RemoteVirtualNetwork: &armnetwork.SubResource{ID: &remote}, AllowVirtualNetworkAccess: new(true),
		AllowForwardedTraffic: new(false), AllowGatewayTransit: new(false), UseRemoteGateways: new(false),
	}
	options.Into(properties, spec.Source)
	return async.Resource[armnetwork.VirtualNetworkPeering]{
		Target: async.Target{Service: vnetPeerings, ID: local + "/virtualNetworkPeerings/" + path.Base(local) + "-To-" + path.Base(remote)},
		Create: func() (*armnetwork.VirtualNetworkPeering, error) {
			return &armnetwork.VirtualNetworkPeering{Properties: properties}, nil
		},
		Update: func(actual *armnetwork.VirtualNetworkPeering) bool {
			if azure.Satisfies(actual.Properties, properties) {
				return false
			}
			actual.Properties = properties
			return true
		},
	}
}

func (c cluster) privateEndpoints() []asoclient.Resource {
	var endpoints []asoclient.Resource
	for _, subnet := range c.subnets() {
		for _, endpoint := range subnet.PrivateEndpoints {
			properties := &armnetwork.PrivateEndpointProperties{Subnet: &armnetwork.Subnet{ID: new(c.SubnetID(subnet.Name))}}
			for _, connection := range endpoint.PrivateLinkServiceConnections {
				properties.PrivateLinkServiceConnections = append(properties.PrivateLinkServiceConnections,
					&armnetwork.PrivateLinkServiceConnection{
						Name: new(cmp.Or(connection.Name, endpoint.Name)),
						Properties: &armnetwork.PrivateLinkServiceConnectionProperties{
							PrivateLinkServiceID: &connection.PrivateLinkServiceID, GroupIDs: to.SliceOfPtrs(connection.GroupIDs...),
						},
					})
			}
			endpoints = append(endpoints, asoclient.Resource{
				Kind: asokind.PrivateEndpoint, Name: endpoint.Name, OwnerID: c.GroupID(),
				Model: armnetwork.PrivateEndpoint{
					Location: c.location(), Tags: azure.ModelTags(c.Tags(endpoint.Name, "")), Properties: properties,
				},
			})
		}
	}
	return endpoints
}

func (c cluster) bastions() []asoclient.Resource {
	bastion := c.AzureCluster.Spec.BastionSpec.AzureBastion
	if bastion == nil {
		return nil
	}
	return []asoclient.Resource{{
		Kind: asokind.BastionHost, Name: bastion.Name, OwnerID: c.GroupID(),
		Model: armnetwork.BastionHost{
			Location: c.location(), Tags: azure.ModelTags(c.Tags(bastion.Name, "bastion")),
			SKU: &armnetwork.SKU{Name: new(armnetwork.BastionHostSKUName(bastion.SKU))},
			Properties: &armnetwork.BastionHostPropertiesFormat{
				EnableTunneling: &bastion.EnableTunneling,
				IPConfigurations: []*armnetwork.BastionHostIPConfiguration{{
					Name: new(bastion.Name + "-bastionIP"),
					Properties: &armnetwork.BastionHostIPConfigurationPropertiesFormat{
						Subnet:          &armnetwork.SubResource{ID: new(c.SubnetID(bastion.Subnet.Name))},
						PublicIPAddress: &armnetwork.SubResource{ID: new(c.NetworkID("publicIPAddresses", bastion.PublicIP.Name))},
					},
				}},
			},
		},
	}}
}
