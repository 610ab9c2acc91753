package network

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/azsim/azsim/fakearm/internal/armpath"
	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
)

const addressSpace = "properties.addressSpace.addressPrefixes"

func checkVirtualNetwork(c *change) *cloud.Error {
	if _, err := parsePrefixes(c.id, c.doc.Texts(addressSpace)); err != nil || c.old == nil {
		return err
	}
	for _, subnet := range c.old.Children("subnets") {
		if _, decided := c.present[subnet.Key]; !decided {
			if _, err := subnetRanges(subnet.ID, subnet.Doc, c.doc); err != nil {
				return err
			}
		}
	}
	return nil
}

// subnetRanges returns a subnet's prefixes, which must lie in its network's address space.
func subnetRanges(id string, subnet, network doc.Object) ([]netip.Prefix, *cloud.Error) {
	prefixes, err := parsePrefixes(id, subnetPrefixTexts(subnet))
	if err != nil {
		return nil, err
	}
	space, _ := parsePrefixes(id, network.Texts(addressSpace)) // checked with the network
	for _, prefix := range prefixes {
		if !slices.ContainsFunc(space, func(outer netip.Prefix) bool {
			return outer.Bits() <= prefix.Bits() && outer.Contains(prefix.Addr())
		}) {
			return nil, cloud.BadRequest("NetcfgSubnetRangeOutsideVnet",
				"Subnet '%s' is not valid because its IP address range is outside the IP address range of its virtual network.",
				armpath.Last(id))
		}
	}
	return prefixes, nil
}

func checkSubnet(c *change) *cloud.Error {
	prefixes, err := subnetRanges(c.id, c.doc, c.parent)
	if err != nil {
		return err
	}
	if len(prefixes) == 0 && len(c.doc.List("properties.ipamPoolPrefixAllocations")) == 0 {
		return cloud.BadRequest("NoAddressPrefixOrPoolProvided", "Subnet %s must have an address prefix.", c.id)
	}
	for _, sibling := range c.siblings {
		if sibling.prefixes == nil {
			sibling.prefixes, _ = parsePrefixes(sibling.id, subnetPrefixTexts(sibling.doc)) // checked with the sibling
		}
		for _, other := range sibling.prefixes {
			if slices.ContainsFunc(prefixes, other.Overlaps) {
				return cloud.BadRequest("NetcfgSubnetRangesOverlap",
					"Subnet '%s' is not valid because its IP address range overlaps with that of subnet '%s'.", c.name, sibling.name)
			}
		}
	}
	if c.old != nil {
		for address := range poolOf(c.old).used {
			if !slices.ContainsFunc(prefixes, func(prefix netip.Prefix) bool { return usable(prefix, address) }) {
				return cloud.BadRequest("InUseSubnetCannotBeUpdated", "Subnet %s is in use and cannot be updated.", c.name)
			}
		}
	}
	return nil
}

const remoteNetwork = "properties.remoteVirtualNetwork.id"

func checkPeering(c *change) *cloud.Error {
	id := c.doc.Text(remoteNetwork)
	if remote := c.cloud.Find(id); c.old == nil && (remote == nil || remote.Type != "virtualNetworks") {
		return invalidReference(id, c.id)
	}
	return nil
}

// renderPeering shows a peering as Connected once the remote network peers back (documented).
func renderPeering(r *cloud.Resource, view doc.Object) {
	properties := view.Ensure("properties")
	properties["resourceGuid"], properties["peeringState"], properties["peeringSyncLevel"] = r.GUID("resource"),
		"Disconnected", "RemoteNotInSync"
	remote := r.Cloud().Find(view.Text(remoteNetwork))
	if remote == nil {
		return
	}
	space := doc.Object{"addressPrefixes": doc.Array(remote.Doc.Texts(addressSpace))}
	properties["peeringState"], properties["remoteAddressSpace"], properties["remoteVirtualNetworkAddressSpace"] = "Initiated", space, space
	for _, back := range remote.Children("virtualNetworkPeerings") {
		if back.Doc.Is(remoteNetwork, r.Parent.ID) {
			properties["peeringState"], properties["peeringSyncLevel"] = "Connected", "FullyInSync"
		}
	}
}

func checkSecurityRule(c *change) *cloud.Error {
	priority, _ := c.doc.Int("properties.priority")
	if priority < 100 || priority > 4096 {
		return cloud.BadRequest("SecurityRuleInvalidPriority",
			"Security rule has invalid Priority. Value provided: %d Allowed range 100-4096.", priority)
	}
	for _, sibling := range c.siblings {
		if other, _ := sibling.doc.Int("properties.priority"); other == priority &&
			sibling.doc.Is("properties.direction", c.doc.Text("properties.direction")) {
			return cloud.BadRequest("SecurityRuleConflict",
				"Security rule %s conflicts with rule %s. Rules cannot have the same Priority and Direction.", c.name, sibling.name)
		}
	}
	return nil
}

func addDefaultRules(group *cloud.Resource, old doc.Object) {
	if old != nil {
		return
	}
	for _, rule := range []struct {
		name, description, source, destination string
		priority                               int
	}{
		{"AllowVnetInBound", "Allow inbound traffic from all VMs in VNET", "VirtualNetwork", "VirtualNetwork", 65000},
		{"AllowAzureLoadBalancerInBound", "Allow inbound traffic from azure load balancer", "AzureLoadBalancer", "*", 65001},
		{"DenyAllInBound", "Deny all inbound traffic", "*", "*", 65500},
		{"AllowVnetOutBound", "Allow outbound traffic from all VMs to all VMs in VNET", "VirtualNetwork", "VirtualNetwork", 65000},
		{"AllowInternetOutBound", "Allow outbound traffic from all VMs to Internet", "*", "Internet", 65001},
		{"DenyAllOutBound", "Deny all outbound traffic", "*", "*", 65500},
	} {
		access, _, _ := strings.Cut(rule.description, " ")
		direction := "Inbound"
		if strings.HasSuffix(rule.name, "OutBound") {
			direction = "Outbound"
		}
		document := doc.Object{"properties": doc.Object{
			"description": rule.description, "protocol": "*", "sourcePortRange": "*", "destinationPortRange": "*", "access": access,
			"sourceAddressPrefix": rule.source, "destinationAddressPrefix": rule.destination,
			"priority": rule.priority, "direction": direction,
		}}
		document.Fill(securityRuleDefaults)
		group.Add("/defaultSecurityRules/"+rule.name, document).State = cloud.Succeeded
	}
}

func renderDefaultRules(group *cloud.Resource, view doc.Object) {
	view.Set("properties.defaultSecurityRules", views(group.Children("defaultSecurityRules")))
}

// renderBalancingRule shows the backend pool under both of its names (recorded).
func renderBalancingRule(_ *cloud.Resource, view doc.Object) {
	if pool := view.Object("properties.backendAddressPool"); pool != nil {
		view.Default("properties.backendAddressPools", []any{pool})
	}
}

func checkBastion(c *change) *cloud.Error {
	for _, configuration := range c.children {
		if id := configuration.doc.Text("properties.subnet.id"); !strings.EqualFold(armpath.Last(id), "AzureBastionSubnet") {
			return cloud.BadRequest("InvalidSubnetForBastionHost",
				"Bastion host %s must use a subnet named AzureBastionSubnet, not '%s'.", c.id, id)
		}
	}
	return nil
}
