package compute

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/azsim/azsim/fakearm/internal/catalog"
	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
	"github.com/azsim/azsim/fakearm/internal/network"
	"github.com/azsim/azsim/fakearm/internal/rules"
)

const (
	profilePath   = "properties.virtualMachineProfile"
	templatesPath = "networkProfile.networkInterfaceConfigurations"
	protection    = "properties.protectionPolicy"
	// maxCapacity is documented. With a single placement group it is a tenth of that.
	maxCapacity = 1000
)

// scaleSet's capacity is not stored: it is the number of members that are not
// being deleted, so the two cannot drift apart.
type scaleSet struct {
	*cloud.Resource
	provider  *provider
	model     *model
	members   map[*machine]struct{}
	capacity  int
	nextIndex int
	// nextID is above every instance ID so far.
	nextID int
	// lagging are the machines that the shown capacity still includes, though they are going or gone.
	lagging map[*machine]struct{}
	// batched is true while several changes of capacity are reported as one.
	batched bool
	failure *cloud.Error
	rolling *rollingUpgrade
	// repairs is the state of the automatic repairs service, once a client has set it.
	repairs string
}

// model is one revision of what a set's machines are built from. It never changes.
type model struct {
	profile doc.Object
	size    catalog.Size
}

func scaleSetOf(r *cloud.Resource) *scaleSet {
	s, _ := r.Data.(*scaleSet)
	return s
}

// Facts implements the cloud's inspection.
func (s *scaleSet) Facts() cloud.Facts {
	return cloud.Facts{Capacity: s.capacity, Size: s.model.size.Name}
}

func (s *scaleSet) flexible() bool { return s.Doc.Is("properties.orchestrationMode", "Flexible") }

// machines returns all members, oldest first.
func (s *scaleSet) machines() []*machine {
	return slices.SortedFunc(maps.Keys(s.members), func(a, b *machine) int { return cmp.Compare(a.index, b.index) })
}

// live returns the members that make up the capacity, oldest first.
func (s *scaleSet) live() []*machine {
	return slices.DeleteFunc(s.machines(), func(m *machine) bool { return !m.counted })
}

// member returns the machine with an instance ID, or nil. A flexible set's IDs are names.
func (s *scaleSet) member(id string) *machine {
	r := s.Child("virtualMachines", id)
	if s.flexible() {
		r = s.Cloud().Find(s.Parent.ID + "/providers/" + namespace + "/virtualMachines/" + id)
	}
	if r == nil || machineOf(r) == nil || machineOf(r).set != s {
		return nil
	}
	return machineOf(r)
}

func (s *scaleSet) enrol(m *machine) {
	m.set, m.index, s.members[m] = s, s.nextIndex, struct{}{}
	s.nextIndex++
	m.count(true)
}

func (s *scaleSet) adjust(change int) { s.resizing(func() { s.capacity += change }) }

// resizing reports the changes of capacity that edit makes as one.
func (s *scaleSet) resizing(edit func()) {
	before, outer := s.capacity, s.batched
	s.batched = true
	edit()
	if s.batched = outer; !outer && s.capacity != before && !s.Gone() {
		retag(s.Resource)
		s.Cloud().Emit(cloud.Event{Kind: cloud.CapacityChanged, Path: s.Path, Capacity: s.capacity, PreviousCapacity: before})
	}
}

func (p *provider) scaleSetKind() *cloud.Kind {
	return &cloud.Kind{
		Type: namespace + "/virtualMachineScaleSets", Dialect: dialect, Actions: scaleSetActions(),
		Put: p.putScaleSet, Patch: p.putScaleSet, Delete: deleteScaleSet, Render: renderScaleSet,
		Removed: func(r *cloud.Resource) {
			for _, m := range scaleSetOf(r).machines() {
				r.Cloud().Remove(m.Resource)
			}
		},
	}
}

// begin starts an operation during which the set is Updating.
func (s *scaleSet) begin(q *cloud.Request) *cloud.Operation {
	op := q.Begin(s.Resource, retryAfter)
	if s.State != cloud.Creating {
		s.State = cloud.Updating
	}
	op.Settle()
	op.Finally(func(op *cloud.Operation) { s.failure = op.Err })
	return op
}

// pad gives an operation something to do, in case it touches no machine.
func (s *scaleSet) pad(op *cloud.Operation) *cloud.Operation {
	op.After(s.Duration("scaleSet.write"), nil)
	return op
}

func (p *provider) putScaleSet(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	old, updated := q.Old(), merge(q, profilePath)
	s := &scaleSet{provider: p, members: map[*machine]struct{}{}, model: &model{}}
	if q.Resource != nil {
		s = scaleSetOf(q.Resource)
	}
	capacity, size, err := s.check(q, updated)
	if err != nil {
		return nil, err
	}
	retry := q.Method == http.MethodPut && old != nil && s.State == cloud.Failed && capacity == s.capacity
	if s.Resource = q.Store(updated); old == nil {
		s.Data, s.State = s, cloud.Creating
	}
	p.directory.Identify(s.Resource, old)
	if !doc.Equal(old, s.Doc) && capacity == s.capacity {
		retag(s.Resource)
	}

	capacity = s.preemptDeletions(q, capacity)
	if q.Body.Has("sku.capacity") {
		s.lagging = nil
	}

	earlier := s.Operations()
	op := s.pad(s.begin(q))
	// A write preempts an earlier one, and carries on its work. Exactly which pairs do so is assumed.
	for _, other := range earlier {
		if other.Method == http.MethodPut || other.Method == http.MethodPatch {
			op.Supersede(other)
		}
	}
	before := s.capacity
	changed := s.revise(size)
	s.resizing(func() { s.scale(q, op, capacity) })
	if changed {
		s.rollOut(op)
	}
	if retry {
		s.retryFailed(op)
	}
	return charged(q.Written(s.Resource), max(capacity-before, before-capacity)), nil
}

// revise makes the stored document the set's model, and reports whether that changed it.
func (s *scaleSet) revise(size catalog.Size) bool {
	s.Link()
	s.syncExtensions()
	profile := s.Doc.Object(profilePath)
	if s.model.size == size && doc.Equal(s.model.profile, profile) {
		return false
	}
	s.model = &model{profile: profile.Clone(), size: size}
	return true
}

func (s *scaleSet) retryFailed(op *cloud.Operation) {
	for _, m := range s.live() {
		if m.State == cloud.Failed {
			m.act(op, update)
		}
	}
}

var (
	uniformDefaults = doc.Must(`{"orchestrationMode":"Uniform","singlePlacementGroup":true,"overprovision":true,
		"doNotRunExtensionsOnOverprovisionedVMs":false,"upgradePolicy":{"mode":"Manual"}}`)
	flexibleDefaults = doc.Must(`{"singlePlacementGroup":false,"platformFaultDomainCount":1,"upgradePolicy":{"mode":"Manual"},
		"constrainedMaximumCapacity":false}`)
	rollingDefaults = doc.Must(`{"maxBatchInstancePercent":20,"maxUnhealthyInstancePercent":20,
		"maxUnhealthyUpgradedInstancePercent":20,"pauseTimeBetweenBatches":"PT0S"}`)
)

// check validates and completes a set's next document, and takes the capacity out of it.
func (s *scaleSet) check(q *cloud.Request, updated doc.Object) (capacity int, size catalog.Size, err *cloud.Error) {
	capacity, whole := updated.Int("sku.capacity")
	if !updated.Has("sku.capacity") {
		capacity, whole = s.capacity, true
	}
	if !whole || capacity < 0 || capacity > maxCapacity {
		return 0, size, invalid("sku.capacity", "The value '%s' of parameter 'sku.capacity' is out of range. "+
			"The value must be between '0' and '%d', inclusive.", doc.Scalar(updated.Get("sku.capacity")), maxCapacity)
	}
	updated.Delete("sku.capacity", "properties.uniqueId", profilePath+".timeCreated")
	properties := updated.Ensure("properties")
	if err = cmp.Or(checkNotDeleting(q.Resource, "update"), completeSet(q, updated, capacity)); err != nil {
		return 0, size, err
	}
	profile := properties.Object("virtualMachineProfile")
	if profile == nil {
		err = rules.CheckDocument(q, updated)
		if err == nil && (!properties.Is("orchestrationMode", "Flexible") || capacity > s.capacity) {
			err = invalid("virtualMachineProfile", "Required parameter 'virtualMachineProfile' is missing (null).")
		}
		return capacity, size, err
	}
	region, more := updated.Text("location"), max(0, capacity-s.capacity)
	if size, err = s.provider.checkPlacement(region, updated.Text("sku.name"), updated.Texts("zones")); err != nil {
		return 0, size, err
	}
	updated.Default("sku.tier", "Standard")
	return capacity, size, cmp.Or(
		completeProfile(profile, size.Premium),
		checkExtensions(profile),
		rules.CheckDocument(q, updated),
		checkUpgradePolicy(properties),
		network.CheckReferences(q.Cloud, q.Path.ID, region, profile),
		network.CheckTemplates(q.Cloud, profile.Objects(templatesPath), more),
		s.provider.checkQuota(q.Path.Subscription, region, more*size.Cores),
	)
}

func completeSet(q *cloud.Request, updated doc.Object, capacity int) *cloud.Error {
	properties := updated.Object("properties")
	if properties.Is("orchestrationMode", "Flexible") {
		properties.Fill(flexibleDefaults)
	} else {
		// Left unsaid, it gives way as the set grows; Azure has changed this default between versions.
		if capacity > maxCapacity/10 && !q.Body.Has("properties.singlePlacementGroup") {
			properties.Set("singlePlacementGroup", false)
		}
		properties.Fill(uniformDefaults)
		if zones := len(updated.List("zones")); zones > 0 {
			properties.Default("platformFaultDomainCount", 5)
			if zones > 1 {
				properties.Default("zoneBalance", false)
			}
		}
	}
	if properties.Bool("singlePlacementGroup") && capacity > maxCapacity/10 {
		return invalid("sku.capacity",
			"A Virtual Machine Scale Set with a single placement group can have at most %d instances.", maxCapacity/10)
	}
	properties.Object("upgradePolicy.rollingUpgradePolicy").Fill(rollingDefaults)
	properties.Object("upgradePolicy.automaticOSUpgradePolicy").Fill(doc.Object{"useRollingUpgradePolicy": false})
	properties.Object("automaticRepairsPolicy").Fill(doc.Object{"repairAction": "Replace"})
	return nil
}

func deleteScaleSet(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	s := scaleSetOf(q.Resource)
	duration, err := deletionTime(q, s, "instance.delete")
	if err != nil {
		return nil, err
	}
	if op := s.Deletion(); op != nil {
		return q.Accepted(op), nil
	}
	if s.flexible() && !s.Doc.Has(profilePath) && len(s.members) > 0 {
		return nil, notAllowed("Virtual Machine Scale Set '%s' cannot be deleted while it contains virtual machines.", s.Name)
	}
	earlier := s.Operations()
	op := s.begin(q)
	s.State = cloud.Deleting
	s.resizing(func() {
		for _, m := range s.machines() {
			m.remove(op, duration)
		}
	})
	for _, other := range earlier {
		other.Abort(cloud.Preempted())
	}
	op.After(s.Duration("scaleSet.delete"), nil)
	op.Finally(func(op *cloud.Operation) {
		if op.Err == nil {
			s.Cloud().Remove(s.Resource)
		}
	})
	return charged(q.Accepted(op), len(s.members)), nil
}

func renderScaleSet(r *cloud.Resource, view doc.Object) {
	properties := view.Ensure("properties")
	properties["uniqueId"], properties["timeCreated"] = r.GUID("set"), cloud.Timestamp(r.Created)
	if profile := properties.Object("virtualMachineProfile"); profile != nil {
		profile["timeCreated"] = cloud.Timestamp(r.Created)
		hideSecrets(profile)
		view.Set("sku.capacity", scaleSetOf(r).shownCapacity())
	}
}

func setInstanceView(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	s := scaleSetOf(q.Resource)
	if s.flexible() {
		return nil, cloud.BadRequest("BadRequest",
			"Operation 'VirtualMachineScaleSets.instanceView.GET' is not allowed on Virtual Machine Scale Set '%s'.", s.Name)
	}
	counts := map[string]int{}
	for m := range s.members {
		counts["ProvisioningState/"+strings.ToLower(m.State)]++
	}
	summary := []any{}
	for _, code := range slices.Sorted(maps.Keys(counts)) {
		summary = append(summary, doc.Object{"code": code, "count": counts[code]})
	}
	var failure *cloud.Error
	if s.State == cloud.Failed {
		failure = s.failure
	}
	view := doc.Object{
		"virtualMachine": doc.Object{"statusesSummary": summary},
		"statuses":       []any{provisioningStatus(s.State, failure, cloud.Timestamp(s.Created))},
	}
	if s.repairs != "" || s.Doc.Bool("properties.automaticRepairsPolicy.enabled") {
		view["orchestrationServices"] = []any{doc.Object{"serviceName": "AutomaticRepairs", "serviceState": cmp.Or(s.repairs, "Running")}}
	}
	return cloud.OK(view), nil
}
