package compute

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/azsim/azsim/fakearm/internal/catalog"
	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
	"github.com/azsim/azsim/fakearm/internal/network"
)

// scale adds or removes machines until the set has a capacity.
func (s *scaleSet) scale(q *cloud.Request, op *cloud.Operation, capacity int) {
	if capacity > s.capacity {
		s.scaleOut(q, op, capacity-s.capacity)
	}
	for _, m := range s.victims(s.capacity - capacity) {
		m.remove(op, "instance.delete")
	}
}

// spares says which of the next IDs overprovisioning takes and gives up again.
// That the survivors leave gaps is recorded; how many spares there are is assumed.
func (s *scaleSet) spares(wanted int) []bool {
	extra := 0
	if s.Doc.Bool("properties.overprovision") && !s.flexible() {
		extra = min(wanted, max(5, wanted/5))
	}
	spare := make([]bool, wanted+extra)
	for _, i := range s.Cloud().Draw(s.Key, "spares", strconv.Itoa(s.nextIndex)).Perm(len(spare))[:extra] {
		spare[i] = true
	}
	return spare
}

func (s *scaleSet) scaleOut(q *cloud.Request, op *cloud.Operation, wanted int) {
	zones, population := s.Doc.Texts("zones"), map[string]int{}
	if len(zones) == 0 {
		zones = []string{""}
	}
	for m := range s.members {
		if m.counted {
			population[m.zone]++
		}
	}
	domains, ok := s.Doc.Int("properties.platformFaultDomainCount")
	if !ok || domains < 1 {
		domains = 5
	}
	var spares []*machine
	reused := s.idsToReuse(q)
	for _, spare := range s.spares(wanted) {
		id := s.nextID
		if len(reused) > 0 && !spare {
			id, reused = reused[0], reused[1:]
		}
		s.nextID = max(s.nextID, id+1)
		zone := slices.MinFunc(zones, func(a, b string) int { return cmp.Compare(population[a], population[b]) })
		m := s.build(id, zone)
		m.spare, m.faultDomain = spare, population[zone]%domains
		s.enrol(m)
		if spare {
			m.resize(catalog.Size{Name: m.size.Name}) // spares cost no quota (documented)
			spares = append(spares, m)
			continue
		}
		population[zone]++
		s.connect(m)
		m.boot(op, m.Duration("instance.create"))
	}
	for _, m := range spares { // last, so that they cannot take an address that another needs
		s.connect(m)
		m.boot(op, m.Duration("instance.create"))
	}
}

// build makes the set's next machine, without its network. Only a uniform one takes the ID.
func (s *scaleSet) build(id int, zone string) *machine {
	prefix := cmp.Or(s.model.profile.Text("osProfile.computerNamePrefix"), s.Name)
	if s.flexible() {
		return s.buildVirtualMachine(zone, prefix)
	}
	m := s.provider.newMachine(s.Add("/virtualMachines/"+strconv.Itoa(id), doc.Object{}), s.model.size, zone)
	m.id, m.model, m.customData = id, s.model, s.model.profile.Text("osProfile.customData")
	m.computerName = fmt.Sprintf("%s%06s", prefix, strings.ToUpper(strconv.FormatInt(int64(id), 36)))
	return m
}

// buildVirtualMachine makes a member of a flexible set, which is an ordinary virtual machine (recorded).
func (s *scaleSet) buildVirtualMachine(zone, prefix string) *machine {
	var suffix, name string
	for attempt := 0; suffix == "" || s.Cloud().Find(s.Parent.ID+suffix) != nil; attempt++ {
		name = s.Cloud().GUID(s.Key, "member", strconv.Itoa(s.nextIndex), strconv.Itoa(attempt))[:8]
		suffix = "/providers/" + namespace + "/virtualMachines/" + s.Name + "_" + name
	}
	properties := s.model.profile.Clone()
	properties.Delete("osProfile.computerNamePrefix", "networkProfile", "extensionProfile")
	properties.Set("osProfile.computerName", prefix+strings.ToUpper(name[:6]))
	properties.Set("hardwareProfile.vmSize", s.model.size.Name)
	properties.Set("virtualMachineScaleSet.id", s.ID)
	document := doc.Object{"properties": properties}
	document.Keep(s.Doc, "location", "tags", "identity", "plan", "extendedLocation")
	if zone != "" {
		document["zones"] = []any{zone}
	}
	for _, disk := range disksOf(document) {
		disk.Delete("name", "managedDisk.id")
		disk.Default("deleteOption", "Delete")
	}
	m := s.provider.newVirtualMachine(s.Parent.Add(suffix, document), s.model.size)
	m.model = s.model
	return m
}

// connect gives a new member its network interfaces.
func (s *scaleSet) connect(m *machine) {
	var references []any
	for _, template := range s.Doc.Objects(profilePath + "." + templatesPath) {
		if m.uniform() {
			network.Stamp(m.Resource, "/networkInterfaces/"+template.Text("name"), template)
			continue
		}
		nic := network.Stamp(s.Parent,
			"/providers/Microsoft.Network/networkInterfaces/"+template.Text("name")+"-"+hex(m.Resource, "nic")[:8], template)
		nic.Doc.Keep(s.Doc, "location", "tags")
		reference := doc.Ref(nic.ID)
		reference.Set("properties.primary", len(references) == 0)
		reference.Set("properties.deleteOption", cmp.Or(template.Text("properties.deleteOption"), "Delete"))
		references = append(references, reference)
	}
	if len(references) > 0 {
		m.Doc.Set(interfacesPath, references)
		m.Link()
	}
}

// victims chooses the machines that a scale-in removes. Every policy balances
// zones first; the default then balances fault domains and takes the highest ID
// (documented). Protected machines are passed over, even if that leaves too many.
func (s *scaleSet) victims(count int) []*machine {
	if count <= 0 {
		return nil
	}
	rule := strings.ToLower(strings.Join(s.Doc.Texts("properties.scaleInPolicy.rules"), ""))
	type domain struct {
		size       int
		candidates []*machine // the next victim is last
	}
	var domains []*domain
	byName, zoneSize := map[string]*domain{}, map[string]int{}
	order := func(a, b *machine) int { // the greater goes first
		switch rule {
		case "oldestvm":
			return cmp.Compare(b.index, a.index)
		case "newestvm":
			return cmp.Compare(a.index, b.index)
		}
		return cmp.Or(cmp.Compare(a.id, b.id), cmp.Compare(a.index, b.index))
	}
	for _, m := range slices.SortedFunc(slices.Values(s.live()), order) {
		name := m.zone
		if rule != "oldestvm" && rule != "newestvm" {
			name += "/" + strconv.Itoa(m.faultDomain)
		}
		if byName[name] == nil {
			byName[name] = &domain{}
			domains = append(domains, byName[name])
		}
		byName[name].size++
		zoneSize[m.zone]++
		if !m.Doc.Bool(protection+".protectFromScaleIn") && !m.Doc.Bool(protection+".protectFromScaleSetActions") {
			byName[name].candidates = append(byName[name].candidates, m)
		}
	}
	next := func(d *domain) *machine { return d.candidates[len(d.candidates)-1] }
	var victims []*machine
	for len(victims) < count {
		if domains = slices.DeleteFunc(domains, func(d *domain) bool { return len(d.candidates) == 0 }); len(domains) == 0 {
			break
		}
		fullest := slices.MaxFunc(domains, func(a, b *domain) int {
			return cmp.Or(cmp.Compare(zoneSize[next(a).zone], zoneSize[next(b).zone]), cmp.Compare(a.size, b.size), order(next(a), next(b)))
		})
		victims = append(victims, next(fullest))
		zoneSize[next(fullest).zone]--
		fullest.size--
		fullest.candidates = fullest.candidates[:len(fullest.candidates)-1]
	}
	return victims
}
