package v1beta1

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"k8s.io/utils/ptr"
)

// Default fills in the names and address ranges that the manifest left out.
func (o *AzureCluster) Default() {
	setDefault(&o.Spec.ResourceGroup, o.Name)
	vnet := &o.Spec.NetworkSpec.Vnet
	setDefault(&vnet.Name, o.Name+"-vnet")
	setDefault(&vnet.ResourceGroup, o.Spec.ResourceGroup)
	setDefaultCIDR(&vnet.CIDRBlocks, "10.0.0.0/8")
	for i := range vnet.Peerings {
		setDefault(&vnet.Peerings[i].ResourceGroup, o.Spec.ResourceGroup)
	}
	o.defaultSubnets()
	if o.hasControlPlane() {
		o.defaultAPIServerLB()
	} else {
		o.Spec.NetworkSpec.APIServerLB = nil
	}
	o.defaultOutboundLBs()
	o.defaultBastion()
}

func (o *AzureCluster) hasControlPlane() bool { return ptr.Deref(o.Spec.ControlPlaneEnabled, true) }

// private reports whether the API server can be reached only from inside the network.
func (n *NetworkSpec) private() bool { return n.APIServerLB != nil && n.APIServerLB.Type == Internal }

func (o *AzureCluster) defaultSubnets() {
	network := &o.Spec.NetworkSpec
	for _, role := range []SubnetRole{SubnetControlPlane, SubnetNode} {
		if len(network.SubnetsFor(role)) == 0 && (role == SubnetNode || o.hasControlPlane()) {
			network.Subnets = append(network.Subnets, Subnet{Role: role})
		}
	}
	nodeSubnets := 0
	for i := range network.Subnets {
		subnet := &network.Subnets[i]
		prefix := o.Name + "-" + strings.ReplaceAll(string(subnet.Role), "-", "")
		setDefault(&subnet.SecurityGroup.Name, prefix+"-nsg")
		setDefault(&subnet.RouteTable.Name, o.Name+"-node-routetable")
		if subnet.Role != SubnetNode {
			setDefault(&subnet.Name, prefix+"-subnet")
			setDefaultCIDR(&subnet.CIDRBlocks, "10.0.0.0/16")
		} else {
			nodeSubnets++
			setDefault(&subnet.Name, numbered(prefix+"-subnet", nodeSubnets, nodeSubnets > 1))
			setDefaultCIDR(&subnet.CIDRBlocks, fmt.Sprintf("10.%d.0.0/16", nodeSubnets))
		}
		if subnet.Serves(SubnetNode) && !subnet.HasIPv6() {
			setDefault(&subnet.NatGateway.Name, numbered(prefix+"-natgw", nodeSubnets, subnet.Role == SubnetNode))
		}
		if subnet.NatGateway.Name != "" {
			setDefault(&subnet.NatGateway.IP.Name, "pip-"+subnet.NatGateway.Name)
		}
	}
}

func (o *AzureCluster) defaultAPIServerLB() {
	network := &o.Spec.NetworkSpec
	network.APIServerLB = cmp.Or(network.APIServerLB, &LoadBalancer{})
	lb := network.APIServerLB
	setDefault(&lb.Type, Public)
	setDefault(&lb.Name, o.Name+"-"+strings.ToLower(string(lb.Type))+"-lb")
	setDefault(&lb.BackendPool.Name, lb.Name+"-backendPool")
	if lb.Type == Internal {
		setDefault(&network.PrivateDNSZoneName, o.Name+".capz.io")
		if len(lb.FrontendIPs) == 0 {
			lb.FrontendIPs = []FrontendIP{{Name: lb.Name + "-frontEnd"}}
		}
		setDefault(&lb.FrontendIPs[0].PrivateIP, internalAddress(network.SubnetsFor(SubnetControlPlane)[0]))
		return
	}
	if !slices.ContainsFunc(lb.FrontendIPs, func(f FrontendIP) bool { return f.PublicIP != nil }) {
		lb.FrontendIPs = slices.Insert(lb.FrontendIPs, 0, FrontendIP{Name: lb.Name + "-frontEnd", PublicIP: &PublicIP{}})
	}
	for _, frontend := range lb.FrontendIPs {
		if frontend.PublicIP != nil {
			setDefault(&frontend.PublicIP.Name, "pip-"+o.Name+"-apiserver")
			setDefault(&frontend.PublicIP.DNSName, o.publicDNSName())
		}
	}
}

// publicDNSName includes a hash because labels are unique across a whole region.
func (o *AzureCluster) publicDNSName() string {
	hash := fnv.New32a()
	_, _ = fmt.Fprintf(hash, "%s/%s/%s", o.Spec.SubscriptionID, o.Spec.ResourceGroup, o.Name)
	return strings.ToLower(fmt.Sprintf("%s-%x.%s.cloudapp.azure.com", o.Name, hash.Sum32(), regionInName(o.Spec.Location)))
}

// internalAddress is the hundredth address of the subnet: 10.0.0.100 by default.
func internalAddress(subnet Subnet) string {
	prefix, err := netip.ParsePrefix(subnet.CIDRBlocks[0])
	if err != nil {
		return "" // Validate reports the range
	}
	address := prefix.Masked().Addr()
	for i := 0; i < 100 && prefix.Contains(address.Next().Next()); i++ {
		address = address.Next()
	}
	return address.String()
}

func (o *AzureCluster) defaultOutboundLBs() {
	network := &o.Spec.NetworkSpec
	lacksGateway := slices.ContainsFunc(network.SubnetsFor(SubnetNode), func(s Subnet) bool { return s.NatGateway.Name == "" })
	if network.NodeOutboundLB == nil && !network.private() && lacksGateway {
		network.NodeOutboundLB = &LoadBalancer{}
	}
	if lb := network.NodeOutboundLB; lb != nil {
		lb.defaultOutbound(o.Name, "pip-"+o.Name+"-node-outbound")
	}
	if lb := network.ControlPlaneOutboundLB; lb != nil {
		lb.defaultOutbound(o.Name+"-outbound-lb", "pip-"+o.Name+"-controlplane-outbound")
	}
}

func (lb *LoadBalancer) defaultOutbound(name, addressName string) {
	setDefault(&lb.Name, name)
	setDefault(&lb.Type, Public)
	setDefault(&lb.BackendPool.Name, lb.Name+"-outboundBackendPool")
	count := min(int(ptr.Deref(lb.FrontendIPsCount, 1)), maxFrontendIPs)
	for n := len(lb.FrontendIPs) + 1; n <= count; n++ {
		lb.FrontendIPs = append(lb.FrontendIPs, FrontendIP{
			Name:     numbered(lb.Name+"-frontEnd", n, count > 1),
			PublicIP: &PublicIP{Name: numbered(addressName, n, count > 1)},
		})
	}
}

const maxFrontendIPs = 16

func (o *AzureCluster) defaultBastion() {
	bastion := o.Spec.BastionSpec.AzureBastion
	if bastion == nil {
		return
	}
	setDefault(&bastion.Name, o.Name+"-azure-bastion")
	setDefault(&bastion.SKU, "Basic")
	setDefault(&bastion.PublicIP.Name, o.Name+"-azure-bastion-pip")
	setDefault(&bastion.Subnet.Name, "AzureBastionSubnet")
	setDefault(&bastion.Subnet.Role, SubnetBastion)
	setDefaultCIDR(&bastion.Subnet.CIDRBlocks, "10.255.255.224/27")
}

// SubnetsFor returns the subnets that machines of a role can use.
func (n *NetworkSpec) SubnetsFor(role SubnetRole) []Subnet {
	return slices.DeleteFunc(slices.Clone(n.Subnets), func(s Subnet) bool { return !s.Serves(role) })
}

// Serves reports whether machines of a role can use the subnet.
func (v Subnet) Serves(role SubnetRole) bool { return v.Role == role || v.Role == SubnetCluster }

// HasIPv6 reports whether one of the subnet's ranges is IPv6.
func (v Subnet) HasIPv6() bool {
	return slices.ContainsFunc(v.CIDRBlocks, func(cidr string) bool { return strings.Contains(cidr, ":") })
}

func setDefault[T comparable](field *T, value T) { *field = cmp.Or(*field, value) }

func setDefaultCIDR(blocks *[]string, cidr string) {
	if len(*blocks) == 0 {
		*blocks = []string{cidr}
	}
}

func numbered(name string, n int, needed bool) string {
	if !needed {
		return name
	}
	return name + "-" + strconv.Itoa(n)
}
