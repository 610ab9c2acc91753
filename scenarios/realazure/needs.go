package realazure

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// needs is what a run asks of a subscription, as the writes of its rehearsal showed.
type needs struct {
	providers  map[string]bool
	images     map[image]bool
	identities []string // those that must exist beforehand
	// openPorts are the ranges that security rules open to the internet.
	openPorts map[string]bool
	// fleets holds each mix of machines that was asked for at one time.
	fleets []map[machine]int
	// machineOf is keyed as the guard's instances are.
	machineOf map[string]machine
}

// A machine is what quota is counted by.
type machine struct {
	size string
	spot bool
}

// An image is an imageReference. Its ID is that of a resource, or of a version in a
// community or shared gallery. An image from the marketplace has none.
type image struct{ id, publisher, offer, sku, version string }

func newNeeds() needs {
	return needs{providers: map[string]bool{}, images: map[image]bool{}, openPorts: map[string]bool{}, machineOf: map[string]machine{}}
}

var provider = regexp.MustCompile(`(?i)/providers/([^/]+)/`)

// note takes in a write that the guard has just admitted.
func (n *needs) note(out *outbound, g *guard) {
	for _, match := range provider.FindAllStringSubmatch(out.path, -1) {
		n.providers[match[1]] = true
	}
	body := gjson.Parse(out.body)
	properties := body.Get("properties")
	for _, rule := range append(properties.Get("securityRules.#.properties").Array(), properties) {
		if rule.Get("access").Str == "Allow" && rule.Get("direction").Str == "Inbound" &&
			slices.Contains([]string{"*", "Internet", "0.0.0.0/0"}, rule.Get("sourceAddressPrefix").Str) {
			n.openPorts[cmp.Or(rule.Get("destinationPortRange").Str, rule.Get("destinationPortRanges").Raw)] = true
		}
	}

	id := strings.ToLower(out.target.ID)
	switch profile := properties.Get("virtualMachineProfile"); out.target.Type {
	case "virtualMachines":
		n.noteMachine(id, properties.Get("hardwareProfile.vmSize"), properties.Get("priority"))
		n.noteImage(properties, g)
	case "virtualMachineScaleSets":
		n.noteMachine(id, body.Get("sku.name"), profile.Get("priority"))
		n.noteImage(profile, g)
	case "managedClusters/agentPools":
		n.noteMachine(id, properties.Get("vmSize"), properties.Get("scaleSetPriority"))
	case "managedClusters":
		for _, pool := range properties.Get("agentPoolProfiles").Array() {
			n.noteMachine(poolID(id, pool), pool.Get("vmSize"), pool.Get("scaleSetPriority"))
		}
	}
	fleet := map[machine]int{}
	for holder, count := range g.instances {
		if m := n.machineOf[holder]; m.size != "" {
			fleet[m] += count
		}
	}
	if !slices.ContainsFunc(n.fleets, func(other map[machine]int) bool { return maps.Equal(fleet, other) }) {
		n.fleets = append(n.fleets, fleet)
	}
}

// noteMachine keeps what a write leaves out, as Azure does.
func (n *needs) noteMachine(holder string, size, priority gjson.Result) {
	before := n.machineOf[holder]
	n.machineOf[holder] = machine{cmp.Or(size.Str, before.size), before.spot || priority.Str == "Spot"}
}

func (n *needs) noteImage(profile gjson.Result, g *guard) {
	text := func(name string) string { return profile.Get("storageProfile.imageReference." + name).Str }
	found := image{id: cmp.Or(text("id"), text("communityGalleryImageId"), text("sharedGalleryImageId"))}
	if found.id == "" {
		found = image{"", text("publisher"), text("offer"), text("sku"), text("version")}
	}
	if group := groupInID.FindStringSubmatch(found.id); found != (image{}) && (group == nil || !g.isOwn(group[1])) {
		n.images[found] = true
	}
}

// machines returns every kind that the run has, sorted.
func (n *needs) machines() []machine {
	var all []machine
	for _, fleet := range n.fleets {
		all = slices.AppendSeq(all, maps.Keys(fleet))
	}
	slices.SortFunc(all, func(a, b machine) int { return cmp.Compare(a.String(), b.String()) })
	return slices.Compact(all)
}

func (n *needs) sizeNames() []string {
	var names []string
	for _, m := range n.machines() {
		names = append(names, m.String())
	}
	return names
}

func (n *needs) spot() bool {
	return slices.ContainsFunc(n.machines(), func(m machine) bool { return m.spot })
}

func (m machine) String() string {
	if m.spot {
		return m.size + " (spot)"
	}
	return m.size
}

func (i image) String() string {
	return cmp.Or(i.id, strings.Join([]string{i.publisher, i.offer, i.sku, i.version}, ":"))
}
