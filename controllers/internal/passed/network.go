package passed

var serviceEndpoints = same(listOf(object(map[string]schema{"service": text, "locations": texts})), "serviceEndpoints")

var peeringOptions = same(flag, "allowForwardedTraffic", "allowGatewayTransit", "allowVirtualNetworkAccess", "useRemoteGateways")

// Each of these fills the properties of a network resource.
var (
	// Subnet is read from a subnet of an AzureCluster.
	Subnet = table(serviceEndpoints)
	// ManagedSubnet is read from the spec of an AzureManagedControlPlane.
	ManagedSubnet = table(moved("virtualNetwork.subnet.", "", serviceEndpoints...))
	// SecurityRule is read from a rule.
	SecurityRule = table([]field{{"sources", "sourceAddressPrefixes", texts, nil}})
	// ForwardPeering is read from a peering, for its end in the cluster's network.
	ForwardPeering = table(moved("forwardPeeringProperties.", "", peeringOptions...))
	// ReversePeering is for the end in the remote network.
	ReversePeering = table(moved("reversePeeringProperties.", "", peeringOptions...))
	// MachineInterface is read from the spec of an AzureMachine.
	MachineInterface = table([]field{
		{"dnsServers", "dnsSettings.dnsServers", texts, nil},
		{"acceleratedNetworking", "enableAcceleratedNetworking", flag, nil},
	})
	// ScaleSetInterface is read from the spec of an AzureMachinePool.
	ScaleSetInterface = table([]field{{"template.acceleratedNetworking", "enableAcceleratedNetworking", flag, nil}})
)
