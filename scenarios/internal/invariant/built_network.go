package invariant

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/scenarios/internal/leaves"
)

// A network is what was made for an AzureCluster.
type network struct {
	*survey
	spec gjson.Result
	vnet string // its ID
}

func groupID(subscription, name gjson.Result) string {
	return "/subscriptions/" + subscription.Str + "/resourceGroups/" + name.Str
}

func (n network) idIn(group gjson.Result, kind string, name gjson.Result) string {
	return groupID(n.spec.Get("subscriptionID"), group) + "/providers/Microsoft.Network/" + kind + "/" + name.Str
}

func (n network) id(kind string, name gjson.Result) string {
	return n.idIn(n.spec.Get("resourceGroup"), kind, name)
}

func (s *survey) checkNetwork() {
	if !s.holdsDefaults(s.object) {
		return
	}
	n := network{survey: s, spec: s.field(s.object, "spec")}
	spec := n.spec.Get("networkSpec")
	n.owned(groupID(n.spec.Get("subscriptionID"), n.spec.Get("resourceGroup")))
	n.vnet = n.idIn(spec.Get("vnet.resourceGroup"), "virtualNetworks", spec.Get("vnet.name"))
	vnet := n.owned(n.vnet)
	vnet.has("properties.addressSpace.addressPrefixes", spec.Get("vnet.cidrBlocks"))
	for _, subnet := range spec.Get("subnets").Array() {
		n.checkSubnet(subnet, claims([]byte(vnet.Raw)))
	}
	for _, peering := range spec.Get("vnet.peerings").Array() {
		remote := n.idIn(peering.Get("resourceGroup"), "virtualNetworks", peering.Get("remoteVnetName"))
		for _, ends := range [][2]string{{n.vnet, remote}, {remote, n.vnet}} {
			n.part(ends[0] + "/virtualNetworkPeerings/" + path.Base(ends[0]) + "-To-" + path.Base(ends[1]))
		}
	}
	for _, field := range []string{"apiServerLB", "nodeOutboundLB", "controlPlaneOutboundLB"} {
		if balancer := spec.Get(field); balancer.Exists() {
			n.checkBalancer(balancer, field == "apiServerLB")
		}
	}
	if bastion := n.spec.Get("bastionSpec.azureBastion"); bastion.Exists() {
		n.owned(n.id("publicIPAddresses", bastion.Get("publicIP.name")))
		n.owned(n.id("bastionHosts", bastion.Get("name"))).has("sku.name", bastion.Get("sku"))
	}
	n.checkDropped()
}

// checkSubnet asks for attachments only in a network that was made for the cluster.
func (n network) checkSubnet(spec gjson.Result, attached bool) {
	subnet := n.part(n.vnet + "/subnets/" + spec.Get("name").Str)
	for _, endpoint := range spec.Get("privateEndpoints.#.name").Array() {
		n.owned(n.id("privateEndpoints", endpoint))
	}
	if !attached {
		return
	}
	for _, block := range spec.Get("cidrBlocks").Array() {
		subnet.names("range", "properties.[addressPrefix,addressPrefixes]", block.Str)
	}
	for _, service := range spec.Get("serviceEndpoints.#.service").Array() {
		subnet.names("service endpoint", "properties.serviceEndpoints", service.Str)
	}
	attachment := func(field, kind string, name gjson.Result) part {
		if subnet.names(field, "properties."+field+".id", name.Str); !name.Exists() {
			return part{survey: n.survey}
		}
		return n.owned(n.id(kind, name))
	}
	attachment("routeTable", "routeTables", spec.Get("routeTable.name"))
	if address := spec.Get("natGateway.ip.name"); address.Exists() {
		attachment("natGateway", "natGateways", spec.Get("natGateway.name")).names("address", "properties.publicIpAddresses", address.Str)
		n.owned(n.id("publicIPAddresses", address))
	}
	n.checkRules(attachment("networkSecurityGroup", "networkSecurityGroups", spec.Get("securityGroup.name")), spec)
}

// ruleFields pairs the fields of a security rule's spec with Azure's.
var ruleFields = [][2]string{
	{"priority", "priority"}, {"protocol", "protocol"}, {"direction", "direction"}, {"action", "access"},
	{"source", "sourceAddressPrefix"}, {"sourcePorts", "sourcePortRange"},
	{"destination", "destinationAddressPrefix"}, {"destinationPorts", "destinationPortRange"},
}

func (n network) checkRules(group part, subnet gjson.Result) {
	rules := subnet.Get("securityGroup.securityRules").Array()
	for _, rule := range rules {
		actual := group.Get("properties.securityRules.#(name==" + rule.Get("name").Raw + ").properties")
		for _, field := range ruleFields {
			if wanted := rule.Get(field[0]); wanted.Exists() {
				group.expect(field[1]+" of the rule "+rule.Get("name").Str, wanted.String(), actual.Get(field[1]).String())
			}
		}
	}
	ruleless := !strings.Contains(n.spec.Get("networkSpec.subnets.#(securityGroup.name=="+subnet.Get("securityGroup.name").Raw+")#").Raw,
		`"securityRules"`)
	if ruleless && subnet.Get("role").Str == "control-plane" && n.spec.Get("networkSpec.apiServerLB").Exists() {
		group.names("rule for the port", "properties.securityRules.#.properties.destinationPortRange", n.apiServerPort())
	}
}

func (n network) apiServerPort() string {
	k := n.object
	cluster := key{k.cluster, clusterKind, k.namespace, n.current(k).ClusterName()}
	return cmp.Or(n.field(cluster, "spec.clusterNetwork.apiServerPort").String(), "6443")
}

func (n network) checkBalancer(spec gjson.Result, forAPIServer bool) {
	balancer, public := n.owned(n.id("loadBalancers", spec.Get("name"))), spec.Get("type").Str == "Public"
	balancer.names("backend pool", "properties.backendAddressPools.#.name", spec.Get("backendPool.name").Str)
	const frontends = "properties.frontendIPConfigurations.#.properties"
	for _, frontend := range spec.Get("frontendIPs").Array() {
		if !public {
			balancer.names("private address", frontends+".privateIPAddress", frontend.Get("privateIP").Str)
		} else if address := frontend.Get("publicIP"); address.Exists() {
			balancer.names("public address", frontends+".publicIPAddress.id", address.Get("name").Str)
			balancer.names("outbound rule for the pool", "properties.outboundRules", spec.Get("backendPool.name").Str)
			label, _, _ := strings.Cut(address.Get("dnsName").Str, ".")
			n.owned(n.id("publicIPAddresses", address.Get("name"))).names("DNS label", "properties.dnsSettings", label)
		}
	}
	if !forAPIServer {
		return
	}
	for _, port := range append(n.spec.Get("networkSpec.additionalAPIServerLBPorts.#.port").Array(), gjson.Parse(n.apiServerPort())) {
		rule := balancer.Get("properties.loadBalancingRules.#(properties.frontendPort==" + port.Raw + ")")
		balancer.expect("rule for the port", port.Raw, rule.Get("properties.backendPort").Raw)
	}
	if !public {
		zone := n.id("privateDnsZones", n.spec.Get("networkSpec.privateDNSZoneName"))
		n.owned(zone)
		n.owned(zone + "/virtualNetworkLinks/" + path.Base(n.vnet) + "-link")
		n.part(zone + "/A/apiserver")
	}
}

// checkDropped requires that what the spec has ceased to name is gone, if a process made it.
func (n network) checkDropped() {
	dropped, now := map[string]bool{}, strings.ToLower(n.spec.Raw)
	earlier := ""
	for _, v := range n.stored[n.object] {
		if spec := gjson.GetBytes(v.stored, "spec"); spec.Raw != earlier {
			earlier = spec.Raw
			for field, value := range leaves.Of(spec) {
				if name := leaves.Name(field); (name == "name" || name == "remoteVnetName") && !strings.Contains(now, strings.ToLower(value)) {
					dropped[strings.Trim(value, `"`)] = true
				}
			}
		}
	}
	groups := []string{n.spec.Get("resourceGroup").Str, n.spec.Get("networkSpec.vnet.resourceGroup").Str}
	for _, resource := range n.resources() {
		if len(dropped) == 0 || n.processes[resource.Creator] == nil || !slices.Contains(groups, resource.Group) {
			continue
		}
		names := strings.Split(path.Base(resource.Name), "-To-") // a peering is named after both its ends
		if resource.Type == "loadBalancers" {
			for _, rule := range n.document(resource.ID).Get("properties.loadBalancingRules.#.name").Array() {
				names = append(names, rule.Str)
			}
		}
		if i := slices.IndexFunc(names, func(name string) bool { return dropped[name] }); i >= 0 {
			n.found = append(n.found, fmt.Sprintf("%s no longer asks for %s, but Azure still has it, in %s/%s",
				n.object, names[i], resource.Type, resource.Name))
		}
	}
}
