package workload

import (
	"fmt"
	"strings"
)

// A network is what a self-managed cluster asks of Azure, beside its machines.
type network struct {
	// borrowed means that the virtual network and its one subnet are the user's.
	borrowed      bool
	private, ipv6 bool
	bastion       bool
	// hub means that the user has a network to peer with, and peered that the spec asks for it.
	hub, peered bool
	// ports are those that security rules open, beside the API server's. With none, the rules are the provider's own.
	ports []int
	// spare means that there is a second subnet for nodes, which only a cluster without workers may have.
	spare bool
	// outbound is the number of addresses of the nodes' outbound load balancer. Zero leaves it to the provider.
	outbound int
}

func (w *clusterAPI) drawNetwork() (n network) {
	if w.oneIn(2) { // half are plain, so that their failures are short
		return n
	}
	n = network{private: w.oneIn(3), ipv6: w.oneIn(5), bastion: w.oneIn(5), hub: w.oneIn(2), outbound: oneOf(w.generator, 0, 0, 1, 2)}
	if n.peered = n.hub && w.oneIn(2); w.oneIn(3) {
		n.ports = []int{22}
	}
	if w.oneIn(6) {
		n = network{borrowed: true, hub: n.hub, peered: n.peered}
	}
	return n
}

// prepareNetwork makes what the user brings.
func (w *clusterAPI) prepareNetwork(c *cluster) {
	put := func(name, prefix, subnets string) {
		w.add("outside put Microsoft.Network/virtualNetworks/%s group=%s-networks "+
			"'{location: %s, properties: {addressSpace: {addressPrefixes: [%s]}, subnets: [%s]}}'", name, c.name, c.location, prefix, subnets)
	}
	if c.network.hub || c.network.borrowed {
		w.add("outside put resourceGroups/%s-networks '{location: %s}'", c.name, c.location)
	}
	if c.network.hub {
		put("hub", "192.168.0.0/16", "")
	}
	if c.network.borrowed {
		// The spec names no ranges. These differ from the defaults but fit in with them, so that
		// the spec can still be met if someone deletes a part before the provider has read it.
		put("spoke", "10.0.0.0/12", "{name: all, properties: {addressPrefix: 10.0.1.0/24}}")
	}
}

// networkVariables returns those of cluster.yaml.
func (c *cluster) networkVariables() string {
	var vnet, spec []string
	n := c.network
	if n.borrowed {
		vnet = append(vnet, "name: spoke, resourceGroup: "+c.name+"-networks")
	}
	if n.ipv6 {
		vnet = append(vnet, `cidrBlocks: [10.0.0.0/8, "fd00:1::/56"]`)
	}
	if n.peered {
		vnet = append(vnet, c.peerings())
	}
	if len(vnet) > 0 {
		spec = append(spec, "vnet: {"+strings.Join(vnet, ", ")+"}")
	}
	if n.borrowed || n.ipv6 || n.spare || len(n.ports) > 0 {
		spec = append(spec, n.subnets(c.name))
	}
	if n.private {
		spec = append(spec, "apiServerLB: {type: Internal}, controlPlaneOutboundLB: {}")
	}
	if n.outbound > 0 {
		spec = append(spec, c.outboundBalancer())
	}
	text := ""
	if len(spec) > 0 {
		text = "NETWORK='{" + strings.Join(spec, ", ") + "}'"
	}
	if n.bastion {
		text += " BASTION='{azureBastion: {}}'"
	}
	return text
}

func (c *cluster) peerings() string {
	if !c.network.peered {
		return "peerings: null"
	}
	return "peerings: [{remoteVnetName: hub, resourceGroup: " + c.name + "-networks}]"
}

func (c *cluster) outboundBalancer() string {
	var addresses []string
	for i := range c.network.outbound {
		addresses = append(addresses, fmt.Sprintf("{name: out-%d, publicIP: {name: %s-out-%[1]d}}", i, c.name))
	}
	return "nodeOutboundLB: {frontendIPs: [" + strings.Join(addresses, ", ") + "]}"
}

func (n network) subnets(cluster string) string {
	if n.borrowed {
		return "subnets: [{name: all, role: cluster}]"
	}
	// Upstream numbers a node subnet that is listed without a name, so an edit would replace the default one.
	controlPlane, node := "role: control-plane", "name: "+cluster+"-node-subnet, role: node"
	if n.ipv6 {
		controlPlane += `, cidrBlocks: [10.0.0.0/16, "fd00:1::/64"]`
		node += `, cidrBlocks: [10.1.0.0/16, "fd00:1:0:1::/64"]`
	} else {
		node += ", natGateway: {name: " + cluster + "-node-natgw}"
	}
	if len(n.ports) > 0 {
		var rules []string
		for i, port := range append([]int{6443}, n.ports...) {
			// Only the bundled provider has defaults for a rule's addresses.
			rules = append(rules, fmt.Sprintf(`{name: rule-%d, description: open, protocol: Tcp, direction: Inbound, priority: %d, `+
				`source: "*", sourcePorts: "*", destination: "*", destinationPorts: "%d"}`, i, 200+i, port))
		}
		controlPlane += ", securityGroup: {securityRules: [" + strings.Join(rules, ", ") + "]}"
	}
	if n.spare {
		node += "}, {role: node"
	}
	return "subnets: [{" + controlPlane + "}, {" + node + "}]"
}

// networkEdits are the changes that users make to an AzureCluster.
func (w *clusterAPI) networkEdits() []action {
	// With no workers to act on, these are most of what there is to do.
	weight := 1
	if len(w.clusters[0].groups) == 0 {
		weight = 4
	}
	edit := func(weight int, suits func(*cluster) bool, change func(*cluster) string) action {
		return w.onCluster(weight, func(c *cluster) bool { return !c.aks && suits(c) }, func(c *cluster) {
			w.add("try patch azurecluster/%s '{spec: {%s}}'", c.name, change(c))
		})
	}
	owned := func(c *cluster) bool { return !c.network.borrowed }
	return []action{
		w.onCluster(weight+1, func(c *cluster) bool { return !c.aks }, func(c *cluster) { w.retag("azurecluster/" + c.name) }),
		edit(2*weight, owned, func(c *cluster) string {
			if len(c.groups) == 0 && w.oneIn(2) {
				c.network.spare = !c.network.spare
			} else {
				c.network.ports = oneOf(w.generator, []int{22}, []int{2222}, []int{22, 443}, nil)
			}
			return "networkSpec: {" + c.network.subnets(c.name) + "}"
		}),
		edit(3*weight, func(c *cluster) bool { return c.network.hub }, func(c *cluster) string {
			c.network.peered = !c.network.peered
			return "networkSpec: {vnet: {" + c.peerings() + "}}"
		}),
		edit(weight, owned, func(c *cluster) string {
			c.network.outbound = c.network.outbound%2 + 1
			return "networkSpec: {" + c.outboundBalancer() + "}"
		}),
		edit(weight, owned, func(c *cluster) string {
			if c.network.bastion = !c.network.bastion; c.network.bastion {
				return "bastionSpec: {azureBastion: {}}"
			}
			return "bastionSpec: {azureBastion: null}"
		}),
	}
}
