package v1beta1

// NetworkSpec describes a cluster's network.
// +kubebuilder:pruning:PreserveUnknownFields
type NetworkSpec struct {
	Vnet                   Vnet          `json:"vnet,omitempty,omitzero"`
	Subnets                []Subnet      `json:"subnets,omitempty"`
	APIServerLB            *LoadBalancer `json:"apiServerLB,omitempty"`
	NodeOutboundLB         *LoadBalancer `json:"nodeOutboundLB,omitempty"`
	ControlPlaneOutboundLB *LoadBalancer `json:"controlPlaneOutboundLB,omitempty"`
	PrivateDNSZoneName     string        `json:"privateDNSZoneName,omitempty"`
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
	ID            string    `json:"id,omitempty"`
	Name          string    `json:"name,omitempty"`
	ResourceGroup string    `json:"resourceGroup,omitempty"`
	CIDRBlocks    []string  `json:"cidrBlocks,omitempty"`
	Peerings      []Peering `json:"peerings,omitempty"`
	// Tags are read back from Azure; they tell whether the cluster owns the network.
	Tags Tags `json:"tags,omitempty"`
}

// Peering joins the cluster's network to an existing one, in both directions.
// +kubebuilder:pruning:PreserveUnknownFields
type Peering struct {
	RemoteVnetName string `json:"remoteVnetName"`
	ResourceGroup  string `json:"resourceGroup,omitempty"`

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
	ID               string            `json:"id,omitempty"`
	Name             string            `json:"name,omitempty"`
	Role             SubnetRole        `json:"role,omitempty"`
	CIDRBlocks       []string          `json:"cidrBlocks,omitempty"`
	SecurityGroup    SecurityGroup     `json:"securityGroup,omitempty,omitzero"`
	RouteTable       RouteTable        `json:"routeTable,omitempty,omitzero"`
	NatGateway       NatGateway        `json:"natGateway,omitempty,omitzero"`
	PrivateEndpoints []PrivateEndpoint `json:"privateEndpoints,omitempty"`

	Source Source `json:"-"`
}

// SecurityGroup is a network security group.
// +kubebuilder:pruning:PreserveUnknownFields
type SecurityGroup struct {
	Name          string         `json:"name,omitempty"`
	SecurityRules []SecurityRule `json:"securityRules,omitempty"`
}

// SecurityRule is one rule of a SecurityGroup.
// +kubebuilder:pruning:PreserveUnknownFields
type SecurityRule struct {
	Name             string `json:"name"`
	Description      string `json:"description,omitempty"`
	Protocol         string `json:"protocol,omitempty"`
	Direction        string `json:"direction,omitempty"`
	Priority         int32  `json:"priority,omitempty"`
	SourcePrefix     string `json:"source,omitempty"`
	SourcePorts      string `json:"sourcePorts,omitempty"`
	Destination      string `json:"destination,omitempty"`
	DestinationPorts string `json:"destinationPorts,omitempty"`
	Action           string `json:"action,omitempty"`

	Source Source `json:"-"`
}

// RouteTable is a route table, which the cloud provider fills.
// +kubebuilder:pruning:PreserveUnknownFields
type RouteTable struct {
	Name string `json:"name,omitempty"`
}

// NatGateway gives a subnet outbound access.
// +kubebuilder:pruning:PreserveUnknownFields
type NatGateway struct {
	Name string   `json:"name,omitempty"`
	IP   PublicIP `json:"ip,omitempty,omitzero"`
}

// PrivateEndpoint connects a subnet to other Azure resources.
// +kubebuilder:pruning:PreserveUnknownFields
type PrivateEndpoint struct {
	Name                          string                         `json:"name"`
	PrivateLinkServiceConnections []PrivateLinkServiceConnection `json:"privateLinkServiceConnections,omitempty"`

	Source Source `json:"-"`
}

// PrivateLinkServiceConnection is the far end of a PrivateEndpoint.
// +kubebuilder:pruning:PreserveUnknownFields
type PrivateLinkServiceConnection struct {
	Name                 string   `json:"name,omitempty"`
	PrivateLinkServiceID string   `json:"privateLinkServiceID,omitempty"`
	GroupIDs             []string `json:"groupIDs,omitempty"`

	Source Source `json:"-"`
}

// PublicIP is a public address.
// +kubebuilder:pruning:PreserveUnknownFields
type PublicIP struct {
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
	Name        string           `json:"name,omitempty"`
	Type        LoadBalancerType `json:"type,omitempty"`
	FrontendIPs []FrontendIP     `json:"frontendIPs,omitempty"`
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=16
	FrontendIPsCount     *int32      `json:"frontendIPsCount,omitempty"`
	BackendPool          BackendPool `json:"backendPool,omitempty,omitzero"`
	IdleTimeoutInMinutes *int32      `json:"idleTimeoutInMinutes,omitempty"`
	// AvailabilityZones are those of its private addresses. Public ones are in every zone.
	AvailabilityZones []string `json:"availabilityZones,omitempty"`
	// SKU can only be Standard.
	// +kubebuilder:validation:Enum=Standard
	SKU string `json:"sku,omitempty"`
}

// FrontendIP is an address of a LoadBalancer, public or private.
// +kubebuilder:pruning:PreserveUnknownFields
type FrontendIP struct {
	Name      string    `json:"name"`
	PublicIP  *PublicIP `json:"publicIP,omitempty"`
	PrivateIP string    `json:"privateIP,omitempty"`

	Source Source `json:"-"`
}

// BackendPool names the backend pool of a LoadBalancer.
// +kubebuilder:pruning:PreserveUnknownFields
type BackendPool struct {
	Name string `json:"name,omitempty"`
}
