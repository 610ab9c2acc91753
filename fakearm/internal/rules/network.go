package rules

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/azsim/azsim/fakearm/internal/armpath"
	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
)

var (
	networkName = regexp.MustCompile(`^[\pL\pN_](?:[-\pL\pN_.]{0,78}[\pL\pN_])?$`)
	dnsLabel    = regexp.MustCompile(`^[a-z][a-z0-9-]{1,61}[a-z0-9]$`)
)

func badNetworkName(w *Write) *cloud.Error {
	if w.Old != nil || !strings.HasPrefix(w.Type, network+"/") || networkName.MatchString(w.Name) {
		return nil
	}
	return cloud.BadRequest("InvalidResourceName", "Resource name %s is invalid. The name can be up to 80 characters long. "+
		"It must begin and end with a word character, and may contain word characters or '.', '-'.", w.Name)
}

// prefixesAt returns the prefixes at some paths, each of which holds one or an array. It skips those
// that are malformed, which Network's model refuses.
func prefixesAt(document doc.Object, paths ...string) (prefixes []netip.Prefix) {
	for _, path := range paths {
		for _, text := range append(document.Texts(path), document.Text(path)) {
			if prefix, err := netip.ParsePrefix(text); err == nil {
				prefixes = append(prefixes, prefix)
			}
		}
	}
	return prefixes
}

func subnetPrefixes(subnet doc.Object) []netip.Prefix {
	return prefixesAt(subnet, "properties.addressPrefix", "properties.addressPrefixes")
}

// overlap returns a prefix of a that overlaps one of b, if there is one.
func overlap(a, b []netip.Prefix) (netip.Prefix, bool) {
	for _, prefix := range a {
		if slices.ContainsFunc(b, prefix.Overlaps) {
			return prefix, true
		}
	}
	return netip.Prefix{}, false
}

func badSubnetSize(w *Write) *cloud.Error {
	for _, prefix := range subnetPrefixes(w.New) {
		if prefix.Addr().Is4() && prefix.Bits() > 29 || prefix.Addr().Is6() && prefix.Bits() != 64 {
			return cloud.BadRequest("NetcfgInvalidSubnet", "Subnet '%s' is not valid because of its prefix %s. "+
				"The smallest IPv4 subnet is /29, and an IPv6 subnet must be /64.", w.Name, prefix)
		}
	}
	return nil
}

func overlappingPeers(w *Write) *cloud.Error {
	const space = "properties.addressSpace.addressPrefixes"
	remote := w.find(w.New.Text("properties.remoteVirtualNetwork.id"))
	if remote == nil || !w.New.Bool("properties.peerCompleteVnets") || w.New.Bool("properties.enableOnlyIPv6Peering") {
		return nil
	}
	if prefix, found := overlap(prefixesAt(w.Parent, space), prefixesAt(remote.Doc, space)); found {
		return cloud.BadRequest("VnetAddressSpacesOverlap", "Cannot create or update peering %s. The virtual networks cannot be "+
			"peered because their address spaces overlap. Overlapping address prefixes: %s", w.ID, prefix)
	}
	return nil
}

// badLabel looks only in the subscription, so that tests which share a server can share labels.
func badLabel(w *Write) *cloud.Error {
	const path = "properties.dnsSettings.domainNameLabel"
	label, region := w.New.Text(path), w.New.Text("location")
	if label == "" || w.Old.Is(path, label) {
		return nil
	}
	if !dnsLabel.MatchString(strings.ToLower(label)) {
		return cloud.BadRequest("InvalidDomainNameLabel", "The domain name label %s is invalid. "+
			"It must conform to the following regular expression: %s.", label, dnsLabel)
	}
	if w.New.Has(path + "Scope") { // Azure then adds a hash to the label
		return nil
	}
	for _, other := range w.Request.Cloud.OfType(w.Request.Path.Subscription, address) {
		if other.Doc.Is(path, label) && other.Region() == region {
			return cloud.BadRequest("DnsRecordInUse", "DNS record %s in %s is already used by another public IP.", label, region)
		}
	}
	return nil
}

func isBasic(document doc.Object) bool { return document.Is("sku.name", "Basic") }

func dynamicStandardAddress(w *Write) *cloud.Error {
	if isBasic(w.New) || w.New.Is("properties.publicIPAllocationMethod", "Static") {
		return nil
	}
	return cloud.BadRequest("StandardAndStandardV2SkuPublicIPAddressesMustBeStatic",
		"Standard sku publicIp %s must have AllocationMethod set to Static.", w.ID)
}

func changedZonesOrSKU(w *Write) *cloud.Error {
	if w.Old == nil {
		return nil
	}
	if before, after := sortedTexts(w.Old, "zones"), sortedTexts(w.New, "zones"); !slices.Equal(before, after) {
		return cloud.BadRequest("ResourceAvailabilityZonesCannotBeModified", "Resource %s has an existing availability zone "+
			"constraint %v and the request has availability zone constraint %v, which do not match.", w.ID, before, after)
	}
	upgrade := w.Type == address && isBasic(w.Old) && len(w.Request.Resource.Referrers()) == 0
	if Differs(w.Old, w.New, "sku.name") && !upgrade {
		return cloud.BadRequest("SkuCannotBeChangedOnUpdate", "Sku property is set at creation time and cannot be changed from %s to %s "+
			"on resource update for resource %s.", w.Old.Text("sku.name"), w.New.Text("sku.name"), w.ID)
	}
	return nil
}

func sortedTexts(document doc.Object, path string) []string {
	return slices.Sorted(slices.Values(document.Texts(path)))
}

func mixedSKUs(w *Write) *cloud.Error {
	if public := w.find(w.New.Text("properties.publicIPAddress.id")); public != nil && isBasic(public.Doc) != isBasic(w.Parent) {
		return cloud.BadRequest("PublicIPAndLBSkuDoNotMatch", "%s sku load balancer cannot reference %s sku publicIP %s.",
			w.Parent.Text("sku.name"), public.Doc.Text("sku.name"), public.ID)
	}
	return nil
}

// portRanges are by type. Zero in a balancing rule means every port.
var portRanges = []struct {
	fullType, member string
	least, most      int
}{
	{balancingRule, "frontendPort", 0, 65534}, {balancingRule, "backendPort", 0, 65535},
	{natRule, "frontendPort", 1, 65534}, {natRule, "backendPort", 1, 65535},
	{probe, "port", 1, 65535},
}

func badPort(w *Write) *cloud.Error {
	properties := w.New.Object("properties")
	for _, r := range portRanges {
		// A NAT rule with a range of ports shows zero for its single one.
		if r.fullType != w.Type || !properties.Has(r.member) || r.member == "frontendPort" && properties.Has("frontendPortRangeStart") {
			continue
		}
		if port, whole := properties.Int(r.member); !whole || port < r.least || port > r.most {
			return cloud.BadRequest("PortValueOutOfRange", "Resource %s has invalid value of %s (%s). The value must be between %d and %d.",
				w.ID, r.member, doc.Scalar(properties.Get(r.member)), r.least, r.most)
		}
	}
	if w.Type == balancingRule && properties.Text("protocol") == "" {
		return cloud.BadRequest("InvalidRequestFormat", "Load balancing rule %s must have a protocol.", w.ID)
	}
	return nil
}

func sharedPort(w *Write) *cloud.Error {
	const frontendPath, protocolPath, portPath = "properties.frontendIPConfiguration.id", "properties.protocol", "properties.frontendPort"
	port, _ := w.New.Int(portPath)
	if port == 0 {
		return nil
	}
	for other := range w.Related {
		if its, _ := other.Doc.Int(portPath); its == port &&
			!Differs(w.New, other.Doc, frontendPath) && !Differs(w.New, other.Doc, protocolPath) {
			return cloud.BadRequest("RulesUseSameFrontendPortAndProtocol", "Load balancer rules %s and %s use the same frontend port (%d) "+
				"and protocol (%s) of one frontend IP configuration.", other.Name, w.Name, port, w.New.Text(protocolPath))
		}
	}
	return nil
}

// otherUsers returns the IP configurations that refer to a resource, less those of the resource that is being written.
func (w *Write) otherUsers(reference doc.Object) []*cloud.Resource {
	target := w.find(reference.Text("id"))
	if target == nil {
		return nil
	}
	return slices.DeleteFunc(target.ReferrersOfType("ipConfigurations"), func(user *cloud.Resource) bool {
		return user.Within(w.Request.Resource)
	})
}

func sharedNATRule(w *Write) *cloud.Error {
	for _, rule := range w.New.Objects("properties.loadBalancerInboundNatRules") {
		if users := w.otherUsers(rule); len(users) > 0 {
			return cloud.BadRequest("InboundNatRuleInUse", "Inbound NAT rule %s is already used by %s.", rule.Text("id"), users[0].ID)
		}
	}
	return nil
}

// inDifferentNetworks compares the subnets of two IP configurations, if both have one.
func inDifferentNetworks(a, b doc.Object) bool {
	first, ok := armpath.Parse(a.Text("properties.subnet.id"))
	second, also := armpath.Parse(b.Text("properties.subnet.id"))
	return ok && also && !strings.EqualFold(first.ParentID(), second.ParentID())
}

func poolAcrossNetworks(w *Write) *cloud.Error {
	configurations := []doc.Object{w.New}
	if w.Type != ipConfiguration {
		configurations = configurationsOf(w.New)
	}
	for _, configuration := range configurations {
		for _, joined := range configuration.Objects("properties.loadBalancerBackendAddressPools") {
			if users := w.otherUsers(joined); len(users) > 0 && inDifferentNetworks(users[0].Doc, configuration) {
				return cloud.BadRequest("BackendIPConfigurationsDontUseSameVnet",
					"Not all backend IP configurations of pool %s would be in the same virtual network.", joined.Text("id"))
			}
		}
	}
	return nil
}

func ruleWithoutEnds(w *Write) *cloud.Error {
	properties := w.New.Object("properties")
	for _, end := range []string{"Source", "Destination"} {
		member := strings.ToLower(end)
		if properties.Text(member+"AddressPrefix") == "" && len(properties.List(member+"AddressPrefixes")) == 0 &&
			len(properties.List(member+"ApplicationSecurityGroups")) == 0 {
			return cloud.BadRequest("SecurityRuleParametersMissing",
				"Required security rule parameters are missing for security rule with Id: %s. Security rule must specify "+
					"%[2]sAddressPrefixes, %[2]sAddressPrefix, or %[2]sApplicationSecurityGroups.", w.ID, end)
		}
	}
	return nil
}
