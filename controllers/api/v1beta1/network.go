package v1beta1

// NetworkSpec describes a cluster's network.
// +kubebuilder:pruning:PreserveUnknownFields
type NetworkSpec struct {
	// Vnet is the cluster's virtual network.
	Vnet Vnet `json:"vnet,omitempty,omitzero"`
	// Subnets are those of the control plane and the nodes.
	Subnets []Subnet `json:"subnets,omitempty"`
	// APIServerLB stands in front of the API servers.
	APIServerLB *LoadBalancer `json:"apiServerLB,omitempty"`
	// NodeOutboundLB carries the nodes' outbound traffic.
	NodeOutboundLB *LoadBalancer `json:"nodeOutboundLB,omitempty"`
	// ControlPlaneOutboundLB carries the outbound traffic of a private control plane.
	ControlPlaneOutboundLB *LoadBalancer `json:"controlPlaneOutboundLB,omitempty"`
	// PrivateDNSZoneName is the zone that names a private API server.
	PrivateDNSZoneName string `json:"privateDNSZoneName,omitempty"`
	// AdditionalAPIServerLBPorts are forwarded to the control plane, as the API server's port is.
	AdditionalAPIServerLBPorts []LoadBalancerPort `json:"additionalAPIServerLBPorts,omitempty"`
}

// LoadBalancerPort is a TCP port that a load balancer forwards.
type LoadBalancerPort struct {
	// Name is that of the load balancing rule.
	Name string `json:"name"`
	// Port is the same at the front and at the back.
	Port int32 `json:"port"`
}

// Vnet is a virtual network. One that already exists is used but never changed or deleted.
// +kubebuilder:pruning:PreserveUnknownFields
type Vnet struct {
	// ID is the network's ARM ID, once it exists.
	ID string `json:"id,omitempty"`
	// Name is its name in Azure.
	Name string `json:"name,omitempty"`
	// ResourceGroup is the group that holds the network.
	ResourceGroup string `json:"resourceGroup,omitempty"`
	// CIDRBlocks are its address ranges.
	CIDRBlocks []string `json:"cidrBlocks,omitempty"`
	// Peerings connect it to other networks.
	Peerings []Peering `json:"peerings,omitempty"`
	// Tags are read back from Azure; they tell whether the cluster owns the network.
	Tags Tags `json:"tags,omitempty"`
}

// Peering joins the cluster's network to an existing one, in both directions.
// +kubebuilder:pruning:PreserveUnknownFields
type Peering struct {
	// RemoteVnetName is the name of the other network.
	RemoteVnetName string `json:"remoteVnetName"`
	// ResourceGroup is the group that holds the other network.
	ResourceGroup string `json:"resourceGroup,omitempty"`

	// Source keeps the fields that have no Go name.
	Source Source `json:"-"`
}

// SubnetRole says which machines a subnet is for.
// +kubebuilder:validation:Enum=node;control-plane;bastion;cluster
type SubnetRole string

// The subnet roles. A SubnetCluster subnet serves both nodes and the control plane.
const (
	SubnetNode         SubnetRole = "node"
	SubnetControlPlane SubnetRole = "control-plane"
	SubnetBastion      SubnetRole = "bastion"
	SubnetCluster      SubnetRole = "cluster"
)

// Subnet is a subnet and what is attached to it.
// +kubebuilder:pruning:PreserveUnknownFields
type Subnet struct {
	// ID is the subnet's ARM ID, once it exists.
	ID string `json:"id,omitempty"`
	// Name is its name in Azure.
	Name string `json:"name,omitempty"`
	// Role says which machines use the subnet.
	Role SubnetRole `json:"role,omitempty"`
	// CIDRBlocks are its address ranges.
	CIDRBlocks []string `json:"cidrBlocks,omitempty"`
	// SecurityGroup filters its traffic.
	SecurityGroup SecurityGroup `json:"securityGroup,omitempty,omitzero"`
	// RouteTable holds its routes.
	RouteTable RouteTable `json:"routeTable,omitempty,omitzero"`
	// NatGateway carries its outbound traffic.
	NatGateway NatGateway `json:"natGateway,omitempty,omitzero"`
	// PrivateEndpoints are made in it.
	PrivateEndpoints []PrivateEndpoint `json:"privateEndpoints,omitempty"`

	// Source keeps the fields that have no Go name.
	Source Source `json:"-"`
}

// SecurityGroup is a network security group.
// +kubebuilder:pruning:PreserveUnknownFields
type SecurityGroup struct {
	// Name is its name in Azure.
	Name string `json:"name,omitempty"`
	// SecurityRules are the rules that the provider keeps in the group.
	SecurityRules []SecurityRule `json:"securityRules,omitempty"`
}

// SecurityRule is one rule of a SecurityGroup.
// +kubebuilder:pruning:PreserveUnknownFields
type SecurityRule struct {
	// Name is its name in Azure.
	Name string `json:"name"`
	// Description is free text.
	Description string `json:"description,omitempty"`
	// Protocol is Tcp, Udp, Icmp or *.
	Protocol string `json:"protocol,omitempty"`
	// Direction is Inbound or Outbound.
	Direction string `json:"direction,omitempty"`
	// Priority orders the rules. The lowest number is tried first.
	Priority int32 `json:"priority,omitempty"`
	// SourcePrefix is an address range, a service tag or *.
	SourcePrefix string `json:"source,omitempty"`
	// SourcePorts is a port, a range of ports or *.
	SourcePorts string `json:"sourcePorts,omitempty"`
	// Destination is an address range, a service tag or *.
	Destination string `json:"destination,omitempty"`
	// DestinationPorts is a port, a range of ports or *.
	DestinationPorts string `json:"destinationPorts,omitempty"`
	// Action is Allow or Deny.
	Action string `json:"action,omitempty"`

	// Source keeps the fields that have no Go name.
	Source Source `json:"-"`
}

// RouteTable is a route table, which the cloud provider fills.
// +kubebuilder:pruning:PreserveUnknownFields
type RouteTable struct {
	// Name is its name in Azure.
	Name string `json:"name,omitempty"`
}

// NatGateway gives a subnet outbound access.
// +kubebuilder:pruning:PreserveUnknownFields
type NatGateway struct {
	// Name is its name in Azure.
	Name string `json:"name,omitempty"`
	// IP is the gateway's public address.
	IP PublicIP `json:"ip,omitempty,omitzero"`
}

// PrivateEndpoint connects a subnet to other Azure resources.
// +kubebuilder:pruning:PreserveUnknownFields
type PrivateEndpoint struct {
	// Name is its name in Azure.
	Name string `json:"name"`
	// PrivateLinkServiceConnections are the services that it leads to.
	PrivateLinkServiceConnections []PrivateLinkServiceConnection `json:"privateLinkServiceConnections,omitempty"`

	// Source keeps the fields that have no Go name.
	Source Source `json:"-"`
}

// PrivateLinkServiceConnection is the far end of a PrivateEndpoint.
// +kubebuilder:pruning:PreserveUnknownFields
type PrivateLinkServiceConnection struct {
	// Name is its name in Azure.
	Name string `json:"name,omitempty"`
	// PrivateLinkServiceID is the ARM ID of the service.
	PrivateLinkServiceID string `json:"privateLinkServiceID,omitempty"`
	// GroupIDs are the parts of the service to connect to, such as "blob".
	GroupIDs []string `json:"groupIDs,omitempty"`

	// Source keeps the fields that have no Go name.
	Source Source `json:"-"`
}

// PublicIP is a public address.
// +kubebuilder:pruning:PreserveUnknownFields
type PublicIP struct {
	// Name is its name in Azure.
	Name string `json:"name,omitempty"`
	// DNSName is a fully qualified name, whose first label is registered in Azure.
	DNSName string `json:"dnsName,omitempty"`
}

// LoadBalancerType says from where a load balancer can be reached.
// +kubebuilder:validation:Enum=Public;Internal
type LoadBalancerType string

// The load balancer types.
const (
	Public   LoadBalancerType = "Public"
	Internal LoadBalancerType = "Internal"
)

// LoadBalancer is a Standard load balancer with one backend pool.
// +kubebuilder:pruning:PreserveUnknownFields
type LoadBalancer struct {
	// Name is its name in Azure.
	Name string `json:"name,omitempty"`
	// Type says whether its addresses are public or private.
	Type LoadBalancerType `json:"type,omitempty"`
	// FrontendIPs are its addresses.
	FrontendIPs []FrontendIP `json:"frontendIPs,omitempty"`
	// FrontendIPsCount is how many addresses an outbound one gets by default.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=16
	FrontendIPsCount *int32 `json:"frontendIPsCount,omitempty"`
	// BackendPool holds the machines behind it.
	BackendPool BackendPool `json:"backendPool,omitempty,omitzero"`
	// IdleTimeoutInMinutes is how long an idle connection is kept.
	IdleTimeoutInMinutes *int32 `json:"idleTimeoutInMinutes,omitempty"`
	// AvailabilityZones are those of its private addresses. Public ones are in every zone.
	AvailabilityZones []string `json:"availabilityZones,omitempty"`
	// SKU can only be Standard.
	// +kubebuilder:validation:Enum=Standard
	SKU string `json:"sku,omitempty"`
}

// FrontendIP is an address of a LoadBalancer, public or private.
// +kubebuilder:pruning:PreserveUnknownFields
type FrontendIP struct {
	// Name is its name in Azure.
	Name string `json:"name"`
	// PublicIP is the address of a public load balancer.
	PublicIP *PublicIP `json:"publicIP,omitempty"`
	// PrivateIP is the address of an internal one.
	PrivateIP string `json:"privateIP,omitempty"`

	// Source keeps the fields that have no Go name.
	Source Source `json:"-"`
}

// BackendPool names the backend pool of a LoadBalancer.
// +kubebuilder:pruning:PreserveUnknownFields
type BackendPool struct {
	// Name is its name in Azure.
	Name string `json:"name,omitempty"`
}
