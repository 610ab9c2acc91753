package compute

import (
	"cmp"
	"strings"
	"time"

	"github.com/azsim/azsim/fakearm/internal/catalog"
	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
	"github.com/azsim/azsim/fakearm/internal/rules"
)

// Power states.
const (
	starting     = "starting"
	running      = "running"
	stopping     = "stopping"
	stopped      = "stopped"
	deallocating = "deallocating"
	deallocated  = "deallocated"
)

// machine is a virtual machine or a scale set instance. It does one thing at a
// time: new work cancels or takes over its task.
type machine struct {
	*cloud.Resource
	provider *provider
	set      *scaleSet // nil outside a scale set
	// model is what an instance was last built from. It is nil for a virtual machine.
	model *model

	// index orders the members of a set by age. id is a uniform instance's, which a fault may have reused.
	index, id, faultDomain         int
	zone, computerName, customData string
	size                           catalog.Size
	// spare marks an instance that overprovisioning added, and that will not stay.
	spare bool
	// counted is whether the machine is part of its set's capacity.
	counted bool
	// booted is false until the machine has first been provisioned.
	booted      bool
	allocated   bool
	generalized bool

	power   string
	failure *cloud.Error
	changed time.Time
	task    *cloud.Task
	// rest is the state that the machine returns to if its work is called off.
	rest struct {
		state, power string
		failure      *cloud.Error
	}
}

func machineOf(r *cloud.Resource) *machine {
	m, _ := r.Data.(*machine)
	return m
}

func (p *provider) newMachine(r *cloud.Resource, size catalog.Size, zone string) *machine {
	m := &machine{Resource: r, provider: p, zone: zone}
	r.Data = m
	retag(r)
	m.resize(size)
	return m
}

// Facts implements the cloud's inspection.
func (m *machine) Facts() cloud.Facts {
	facts := cloud.Facts{PowerState: m.power, ComputerName: m.computerName, Size: m.size.Name, Zone: m.zone, CustomData: m.customData}
	if m.set != nil {
		facts.ScaleSetID = m.set.ID
	}
	return facts
}

func (m *machine) uniform() bool { return m.Type != "virtualMachines" }

// profile is the machine's storageProfile, osProfile, priority and the like.
func (m *machine) profile() doc.Object {
	if m.uniform() {
		return m.model.profile
	}
	return m.Doc.Object("properties")
}

func (m *machine) resize(size catalog.Size) {
	add(m.provider.cores, quotaKey(m.Subscription, m.Region()), size.Cores-m.size.Cores)
	m.size = size
}

func (m *machine) place() string { return strings.TrimSuffix(m.Region()+"/"+m.zone, "/") }

// allocate finds the machine a host, unless its zone is full.
func (m *machine) allocate() *cloud.Error {
	if m.allocated || m.spare {
		return nil
	}
	if limit, limited := m.provider.ZoneCapacity[m.place()]; limited && m.provider.allocated[m.place()] >= limit {
		if m.zone != "" {
			return cloud.Conflict("ZonalAllocationFailed",
				"Allocation failed. We do not have sufficient capacity for the requested VM size in this zone.")
		}
		return cloud.Conflict("AllocationFailed",
			"Allocation failed. We do not have sufficient capacity for the requested VM size in this region.")
	}
	m.allocated = true
	add(m.provider.allocated, m.place(), 1)
	return nil
}

func (m *machine) vacate() {
	if m.allocated {
		m.allocated = false
		add(m.provider.allocated, m.place(), -1)
	}
}

// become changes the machine's states, and says so.
func (m *machine) become(op *cloud.Operation, state, power string, failure *cloud.Error) {
	if power == deallocated {
		m.vacate()
	}
	if m.State == state && m.power == power && m.failure == failure {
		return
	}
	m.State, m.power, m.failure, m.changed = state, power, failure, m.Cloud().Now()
	if state == cloud.Succeeded || state == cloud.Failed {
		m.rest.state, m.rest.power, m.rest.failure = state, power, failure
	}
	event := cloud.Event{
		Kind: cloud.InstanceChanged, Path: m.Path, Cause: op.Cause, OperationID: op.ID, ProvisioningState: state, PowerState: power,
	}
	if failure != nil {
		event.ErrorCode = failure.Code
	}
	m.Cloud().Emit(event)
}

// schedule replaces the machine's task.
func (m *machine) schedule(op *cloud.Operation, delay time.Duration, run func(*cloud.Operation)) {
	previous := m.task
	m.task = op.After(delay, run)
	previous.Cancel()
}

// fail ends the machine's work without doing it. Work that was cancelled leaves no trace.
func (m *machine) fail(op *cloud.Operation, failure *cloud.Error) {
	op.Fail(failure)
	power := cmp.Or(m.rest.power, deallocated)
	if !m.allocated {
		power = deallocated
	}
	if failure.Cancels() && m.rest.state != "" {
		m.become(op, m.rest.state, power, m.rest.failure)
	} else {
		m.become(op, cloud.Failed, power, failure)
	}
}

// boot provisions the machine. It has power after three fifths of the time,
// and its extensions take the rest (assumed).
func (m *machine) boot(op *cloud.Operation, duration time.Duration) {
	m.become(op, cloud.Creating, starting, nil)
	m.schedule(op, duration*3/5, func(op *cloud.Operation) {
		var failure *cloud.Error
		if !m.spare {
			failure = op.Fault()
		}
		if failure == nil || failsInGuest(failure) {
			failure = cmp.Or(m.allocate(), failure)
		}
		switch {
		case failure.Cancels() && m.set != nil && m.rest.state == "":
			m.Cloud().Remove(m.Resource)
		case failure != nil && !failsInGuest(failure):
			reserveInterfaces(m.Cloud(), m.Doc, m.ID)
			m.fail(op, failure)
		default:
			m.become(op, cloud.Creating, running, nil)
			m.schedule(op, duration*2/5, func(op *cloud.Operation) { m.finishBoot(op, failure) })
		}
	})
}

func (m *machine) finishBoot(op *cloud.Operation, failure *cloud.Error) {
	switch {
	case m.spare:
		m.remove(op, "machine.forceDelete")
	case failure != nil:
		m.become(op, cloud.Failed, running, failure)
	default:
		m.booted = true
		m.become(op, cloud.Succeeded, running, nil)
	}
}

// failsInGuest reports whether a failure leaves the machine running.
func failsInGuest(failure *cloud.Error) bool {
	return strings.HasPrefix(failure.Code, "VMExtension") ||
		strings.HasPrefix(failure.Code, "VMAgent") || strings.HasPrefix(failure.Code, "OSProvisioning")
}

// action is something that a machine can be told to do.
type action struct {
	duration string
	// during and after are power states. An empty one is the present one.
	during, after string
	// upgrades applies the scale set's latest model.
	upgrades bool
}

var (
	update  = action{duration: "machine.update"}
	upgrade = action{duration: "machine.upgrade", upgrades: true}
	actions = map[string]action{
		"start":      {duration: "machine.start", during: starting, after: running},
		"poweroff":   {duration: "machine.powerOff", during: stopping, after: stopped},
		"restart":    {duration: "machine.restart", during: starting, after: running},
		"deallocate": {duration: "machine.deallocate", during: deallocating, after: deallocated},
		"redeploy":   {duration: "machine.redeploy", during: starting, after: running},
		"reimage":    {duration: "machine.reimage", upgrades: true},
		"reimageall": {duration: "machine.reimage", upgrades: true},
		"reapply":    update,
	}
)

// act starts an action. The machine is Updating meanwhile (documented).
func (m *machine) act(op *cloud.Operation, a action) {
	switch keepsPower := a.after == ""; {
	case m.spare && m.task.Pending(): // it is going, whatever it is told
		op.Adopt(m.task)
		return
	case keepsPower && m.task.Pending():
		if a.upgrades {
			m.applyModel()
		}
		op.Adopt(m.task)
		return
	case !m.booted && m.failure != nil && (keepsPower || a.after == running):
		if a.upgrades {
			m.applyModel()
		}
		m.boot(op, m.Duration("vm.create"))
		return
	case a.after == stopped && m.power == deallocated:
		a.during, a.after = "", ""
	}
	m.become(op, cloud.Updating, cmp.Or(a.during, m.power), nil)
	m.schedule(op, m.Duration(a.duration), func(op *cloud.Operation) {
		failure := op.Fault()
		if failure == nil && (a.after == running || a.after == stopped) {
			failure = m.allocate()
		}
		if failure != nil {
			m.fail(op, failure)
			return
		}
		if a.upgrades {
			m.applyModel()
		}
		m.booted = true
		m.become(op, cloud.Succeeded, cmp.Or(a.after, m.power), nil)
	})
}

// remove starts to delete the machine. Its set's capacity drops as soon as the
// request is accepted, which is assumed: no recording shows a read during a deletion. A fault can make it lag.
func (m *machine) remove(op *cloud.Operation, duration string) {
	if m.State == cloud.Deleting && m.task.Pending() {
		op.Adopt(m.task)
		return
	}
	m.become(op, cloud.Deleting, m.power, nil)
	m.count(false)
	m.schedule(op, m.Duration(duration), func(op *cloud.Operation) {
		if !m.spare {
			if failure := op.Fault(); failure != nil {
				m.fail(op, failure)
				m.count(true)
				return
			}
		}
		m.Cloud().Remove(m.Resource)
	})
}

// count makes the machine part of its set's capacity, or not.
func (m *machine) count(counted bool) {
	if m.set == nil || m.spare || m.counted == counted {
		return
	}
	if m.counted = counted; counted {
		m.set.adjust(1)
	} else {
		m.set.adjust(-1)
	}
}

func machineRemoved(r *cloud.Resource) {
	m := machineOf(r)
	m.vacate()
	m.resize(catalog.Size{})
	m.count(false)
	if m.set != nil {
		delete(m.set.members, m)
	}
	if !m.uniform() {
		m.deleteAttachments()
	}
	m.task.Cancel()
}

// evict takes a spot machine away once its notice has run out (documented).
func (m *machine) evict(caller string) {
	op := m.Cloud().Begin(m.Resource, cloud.Cause{Caller: caller, Method: "POST", Action: "evict"})
	op.After(m.Duration("spot.notice"), func(op *cloud.Operation) {
		switch {
		case m.State == cloud.Deleting:
		case m.profile().Is("evictionPolicy", "Delete"):
			m.remove(op, "machine.forceDelete")
		default:
			m.act(op, actions["deallocate"])
		}
	})
}

func (m *machine) evictable() bool {
	for _, op := range m.Operations() {
		if op.Action == "evict" {
			return false
		}
	}
	return rules.IsSpot(m.profile()) && !m.spare && m.State != cloud.Deleting && m.power != deallocated
}

// Evict evicts a spot machine, or up to count machines of a spot scale set, chosen by the seed.
func Evict(r *cloud.Resource, count int) *cloud.Error {
	var candidates []*machine
	switch data := r.Data.(type) {
	case *machine:
		candidates = []*machine{data}
	case *scaleSet:
		candidates = data.machines()
		r.Cloud().Draw(r.Key, "evict", r.Etag).Shuffle(len(candidates), func(i, j int) {
			candidates[i], candidates[j] = candidates[j], candidates[i]
		})
	}
	evicted := 0
	for _, m := range candidates {
		if evicted < count && m.evictable() {
			m.evict("azure")
			evicted++
		}
	}
	if evicted == 0 {
		return notAllowed("%s has no allocated spot machine to evict.", r.ID)
	}
	return nil
}
