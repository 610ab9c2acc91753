package network

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
)

// Azure keeps the first four addresses of a subnet, and the last (documented).
const reservedFirst, reservedAll = 4, 5

// pool is the addresses in use in one subnet.
type pool struct {
	used map[netip.Addr]*cloud.Resource
	// count and lowest are by family. No address below lowest is free.
	count  map[bool]int
	lowest map[bool]netip.Addr
}

// lease is the address that an IP configuration holds.
type lease struct {
	pool    *pool
	address netip.Addr
}

func poolOf(subnet *cloud.Resource) *pool {
	if subnet.Data == nil {
		subnet.Data = &pool{used: map[netip.Addr]*cloud.Resource{}, count: map[bool]int{}, lowest: map[bool]netip.Addr{}}
	}
	return subnet.Data.(*pool)
}

func subnetPrefixTexts(subnet doc.Object) []string {
	texts := subnet.Texts("properties.addressPrefixes")
	if single := subnet.Text("properties.addressPrefix"); single != "" && !slices.Contains(texts, single) {
		texts = append(texts, single)
	}
	return texts
}

func parsePrefixes(id string, texts []string) ([]netip.Prefix, *cloud.Error) {
	var prefixes []netip.Prefix
	for _, text := range texts {
		prefix, err := netip.ParsePrefix(text)
		if err != nil {
			return nil, cloud.BadRequest("InvalidAddressPrefixFormat", "Address prefix %s of resource %s is not formatted correctly. "+
				"It should follow CIDR notation, for example 10.0.0.0/24.", text, id)
		}
		if prefix != prefix.Masked() {
			return nil, cloud.BadRequest("InvalidCIDRNotation", "The address prefix %s in resource %s has an invalid CIDR notation. "+
				"For the given prefix length, the address prefix should be %s.", text, id, prefix.Masked())
		}
		prefixes = append(prefixes, prefix)
	}
	return prefixes, nil
}

// prefixOf returns the subnet's first prefix of a family.
func prefixOf(subnet *cloud.Resource, v6 bool) (netip.Prefix, bool) {
	for _, text := range subnetPrefixTexts(subnet.Doc) {
		if prefix, err := netip.ParsePrefix(text); err == nil && prefix.Addr().Is6() == v6 {
			return prefix, true
		}
	}
	return netip.Prefix{}, false
}

func firstUsable(prefix netip.Prefix) netip.Addr {
	address := prefix.Addr()
	for range reservedFirst {
		address = address.Next()
	}
	return address
}

func usable(prefix netip.Prefix, address netip.Addr) bool {
	return prefix.Contains(address) && !address.Less(firstUsable(prefix)) && prefix.Contains(address.Next())
}

func isStatic(configuration doc.Object) bool {
	return configuration.Is("properties.privateIPAllocationMethod", "Static")
}

func isV6(configuration doc.Object) bool {
	return configuration.Is("properties.privateIPAddressVersion", "IPv6")
}

func findSubnet(c *cloud.Cloud, configuration doc.Object) *cloud.Resource {
	if subnet := c.Find(configuration.Text("properties.subnet.id")); subnet != nil && subnet.Type == "virtualNetworks/subnets" {
		return subnet
	}
	return nil
}

// room is how many addresses a prefix has to give.
func room(prefix netip.Prefix) int {
	return 1<<min(prefix.Addr().BitLen()-prefix.Bits(), 30) - reservedAll
}

// checkRoom refuses to take so many more addresses than a subnet has left.
func checkRoom(subnet *cloud.Resource, v6 bool, wanted int) *cloud.Error {
	prefix, ok := prefixOf(subnet, v6)
	if !ok {
		return cloud.BadRequest("SubnetHasNoAddressPrefixForIpVersion",
			"Subnet %s has no address prefix of the IP configuration's version.", subnet.ID)
	}
	if poolOf(subnet).count[v6]+wanted > room(prefix) {
		return cloud.BadRequest("SubnetIsFull",
			"Subnet %s with address prefix %s does not have enough capacity for %d IP addresses.", subnet.Leaf(), prefix, wanted)
	}
	return nil
}

// checkAddress checks the private address of an IP configuration.
func checkAddress(c *change) *cloud.Error {
	subnet := findSubnet(c.cloud, c.doc)
	if subnet == nil {
		return nil // a public frontend, or a reference that checkReferences refuses
	}
	var held lease
	if c.old != nil {
		held, _ = c.old.Data.(lease)
	}
	if !isStatic(c.doc) {
		if held.pool == poolOf(subnet) && held.address.Is6() == isV6(c.doc) {
			return nil
		}
		c.claimed[subnet]++
		return checkRoom(subnet, isV6(c.doc), c.claimed[subnet])
	}
	text := c.doc.Text("properties.privateIPAddress")
	address, err := netip.ParseAddr(text)
	if err != nil {
		return cloud.BadRequest("PrivateIPAddressMissing",
			"A valid private IP address is required when privateIPAllocationMethod is Static in IP configuration %s.", c.id)
	}
	prefix, _ := prefixOf(subnet, address.Is6())
	switch user := poolOf(subnet).used[address]; {
	case !prefix.Contains(address):
		return cloud.BadRequest("PrivateIPAddressNotInSubnet",
			"Private static IP address %s does not belong to the range of subnet prefix %s.", text, prefix)
	case !usable(prefix, address):
		return cloud.BadRequest("PrivateIPAddressInReservedRange",
			"Private static IP address %s falls within reserved IP range of subnet prefix %s.", text, prefix)
	case user != nil && user != c.old || c.static[subnet.Key+address.String()]:
		return cloud.BadRequest("PrivateIPAddressInUse",
			"IP configuration %s is using the private IP address %s which is already allocated.", c.id, text)
	case user == nil:
		c.claimed[subnet]++
	}
	c.static[subnet.Key+address.String()] = true
	return checkRoom(subnet, address.Is6(), c.claimed[subnet])
}

// allocate gives an IP configuration its static address, the one it had, or the lowest free one.
func allocate(r *cloud.Resource, _ doc.Object) {
	held, _ := r.Data.(lease)
	release(r)
	subnet := findSubnet(r.Cloud(), r.Doc)
	if subnet == nil {
		return
	}
	p, v6 := poolOf(subnet), isV6(r.Doc)
	address, _ := netip.ParseAddr(r.Doc.Text("properties.privateIPAddress")) // checkAddress has seen a static one
	switch {
	case isStatic(r.Doc):
	case held.pool == p && held.address.Is6() == v6:
		address = held.address
	default:
		prefix, _ := prefixOf(subnet, v6)
		if address = p.lowest[v6]; !usable(prefix, address) {
			address = firstUsable(prefix)
		}
		for p.used[address] != nil {
			address = address.Next()
		}
		if !usable(prefix, address) {
			return // only an instance that overprovisioning added can find the subnet full
		}
		p.lowest[v6] = address
	}
	p.used[address], r.Data = r, lease{p, address}
	p.count[address.Is6()]++
	r.Doc.Set("properties.privateIPAddress", address.String())
}

func release(r *cloud.Resource) {
	held, ok := r.Data.(lease)
	if !ok {
		return
	}
	p, v6 := held.pool, held.address.Is6()
	delete(p.used, held.address)
	p.count[v6]--
	if held.address.Less(p.lowest[v6]) {
		p.lowest[v6] = held.address
	}
	r.Data = nil
}

func checkAvailability(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	address, err := netip.ParseAddr(q.Query.Get("ipAddress"))
	for _, subnet := range q.Resource.Children("subnets") {
		prefix, _ := prefixOf(subnet, address.Is6())
		if err != nil || !prefix.Contains(address) {
			continue
		}
		used := poolOf(subnet).used
		answer := doc.Object{"available": usable(prefix, address) && used[address] == nil, "isPlatformReserved": !usable(prefix, address)}
		if !answer.Bool("available") {
			free := []any{}
			for next := firstUsable(prefix); usable(prefix, next) && len(free) < 5; next = next.Next() {
				if used[next] == nil {
					free = append(free, next.String())
				}
			}
			answer["availableIPAddresses"] = free
		}
		return cloud.OK(answer), nil
	}
	return nil, cloud.BadRequest("PrivateIPAddressNotInAnySubnet",
		"IP address '%s' does not belong to any subnet in the virtual network %s.", q.Query.Get("ipAddress"), q.Resource.ID)
}

// publicAddress is drawn from the ranges that are set aside for benchmarks and
// documentation, so that a client that dials it reaches nobody.
func publicAddress(r *cloud.Resource) netip.Addr {
	bits := r.Cloud().Draw(r.GUID("address")).Uint32()
	if r.Doc.Is("properties.publicIPAddressVersion", "IPv6") {
		return netip.MustParseAddr(fmt.Sprintf("2001:db8::%x:%x", bits>>16, bits&0xffff))
	}
	return netip.AddrFrom4([4]byte{198, 18 + byte(bits>>16&1), byte(bits >> 8), byte(bits)})
}

func checkPublicAddress(c *change) *cloud.Error {
	if c.doc.Is("sku.tier", "Global") && c.doc.Is("sku.name", "Basic") {
		return cloud.BadRequest("GlobalPublicIPAddressNotSupportedForBasicPublicIpAddress",
			"Global publicIP addresses are only supported for standard SKU public IP addresses. Public IP address %s "+
				"is not standard SKU.", c.id)
	}
	return nil
}

func renderPublicAddress(r *cloud.Resource, view doc.Object) {
	if label := view.Text("properties.dnsSettings.domainNameLabel"); label != "" {
		view.Set("properties.dnsSettings.fqdn", strings.ToLower(label)+"."+r.Region()+r.Cloud().Domain(".cloudapp.azure.com"))
	}
	if view.Is("properties.publicIPAllocationMethod", "Static") || !view.Is("sku.name", "Basic") || len(r.Referrers()) > 0 {
		view.Set("properties.ipAddress", publicAddress(r).String())
	}
}

func renderPublicPrefix(r *cloud.Resource, view doc.Object) {
	length, _ := view.Int("properties.prefixLength")
	if prefix, err := publicAddress(r).Prefix(length); err == nil {
		view.Set("properties.ipPrefix", prefix.String())
	}
}
