package compute

import (
	"net/http"
	"slices"
	"strings"

	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
	"github.com/azsim/azsim/fakearm/internal/rules"
)

// machineActions serve virtual machines and instances alike.
func machineActions() map[string]cloud.Handler {
	handlers := map[string]cloud.Handler{
		"post simulateeviction": simulateEviction,
		"post performmaintenance": func(q *cloud.Request) (*cloud.Response, *cloud.Error) {
			return nil, notAllowed("Operation 'performMaintenance' is not allowed on VM '%s' since the Subscription of this VM is not eligible.", q.Resource.Leaf())
		},
		"get instanceview": func(q *cloud.Request) (*cloud.Response, *cloud.Error) {
			return cloud.OK(machineOf(q.Resource).instanceView()), nil
		},
	}
	for name := range actions {
		handlers["post "+name] = actOnMachine
	}
	return handlers
}

func actOnMachine(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	m, name := machineOf(q.Resource), strings.ToLower(q.Path.Tail)
	if m == nil { // the instance ID was "*"
		return actOnSet(q)
	}
	if err := checkNotDeleting(m.Resource, q.Path.Tail); err != nil {
		return nil, err
	}
	switch {
	case m.generalized && actions[name].after == running:
		return nil, notAllowed("Operation '%s' is not allowed on VM '%s' since the VM is generalized.", q.Path.Tail, m.Leaf())
	case name == "reimage" && m.set == nil && !m.profile().Has("storageProfile.osDisk.diffDiskSettings") && q.APIVersion() < "2022":
		return nil, notAllowed("The Reimage and OSUpgrade Virtual Machine actions require that the virtual machine has Automatic OS Upgrades enabled.")
	case (name == "restart" || name == "poweroff") && m.power == deallocated && m.set == nil:
		return nil, notAllowed("Operation '%s' is not allowed on VM '%s' since the VM is either deallocated or marked to be deallocated.", q.Path.Tail, m.Leaf())
	}
	op := q.Begin(m.Resource, retryAfter)
	m.act(op, actions[name])
	return q.Accepted(op), nil
}

func simulateEviction(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	m := machineOf(q.Resource)
	if !rules.IsSpot(m.profile()) {
		return nil, notAllowed("Operation 'simulateEviction' is allowed only for Spot Virtual Machines")
	}
	if m.evictable() {
		m.evict(q.Caller)
	}
	return &cloud.Response{Status: http.StatusNoContent}, nil
}

// deletionTime names the length of a deletion, or refuses a forced one. A set
// under maintenance control refuses (reported); which setting shows that is assumed.
func deletionTime(q *cloud.Request, set *scaleSet, usual string) (string, *cloud.Error) {
	if !strings.EqualFold(q.Query.Get("forceDeletion"), "true") {
		return usual, nil
	}
	if set != nil && set.maintenanceControlled() {
		return "", notAllowed("Operation 'ForceDelete' is not allowed on Virtual Machine Scale Set '%s' since it is under maintenance control.", set.Name)
	}
	return "machine.forceDelete", nil
}

const maintenanceType = "Microsoft.Maintenance/configurationAssignments"

func (s *scaleSet) maintenanceControlled() bool {
	return slices.ContainsFunc(s.AllChildren(), func(child *cloud.Resource) bool {
		return strings.EqualFold(child.FullType(), maintenanceType)
	})
}

func deleteMachine(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	m, usual := machineOf(q.Resource), "vm.delete"
	if m.uniform() {
		usual = "instance.delete"
	}
	duration, err := deletionTime(q, m.set, usual)
	if err != nil {
		return nil, err
	}
	if op := m.Deletion(); op != nil {
		return q.Accepted(op), nil
	}
	op := q.Begin(m.Resource, retryAfter)
	if m.set != nil {
		m.set.lagCapacity(q, op, m)
	}
	m.remove(op, duration)
	return q.Accepted(op), nil
}

func scaleSetActions() map[string]cloud.Handler {
	handlers := map[string]cloud.Handler{
		"post delete": deleteInstances, "post manualupgrade": actOnSet, "post osrollingupgrade": startRollingUpgrade,
		"post extensionrollingupgrade": startRollingUpgrade, "post setorchestrationservicestate": setServiceState, "get skus": listSetSKUs,
		"get instanceview": setInstanceView, "get networkinterfaces": listSetInterfaces,
		"get osupgradehistory": func(*cloud.Request) (*cloud.Response, *cloud.Error) { return cloud.Values(nil), nil },
	}
	for name := range actions {
		handlers["post "+name] = actOnSet
	}
	return handlers
}

// chosen returns the machines that a batch names. With no IDs, or "*", it is
// all but those that are protected from such actions (documented).
func (s *scaleSet) chosen(q *cloud.Request, required bool) ([]*machine, *cloud.Error) {
	if err := checkNotDeleting(s.Resource, q.Path.Tail); err != nil {
		return nil, err
	}
	ids := q.Body.Texts("instanceIds")
	if len(ids) == 0 && required {
		return nil, invalid("instanceIds", "Required parameter 'instanceIds' is missing (null).")
	}
	if len(ids) == 0 || slices.Contains(ids, "*") {
		return slices.DeleteFunc(s.live(), func(m *machine) bool { return m.Doc.Bool(protection + ".protectFromScaleSetActions") }), nil
	}
	var machines []*machine
	seen := map[*machine]bool{}
	for _, id := range ids {
		m := s.member(id)
		if m == nil {
			return nil, rules.InactiveInstance(id)
		}
		if !seen[m] {
			machines, seen[m] = append(machines, m), true
		}
	}
	return machines, nil
}

func actOnSet(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	s := scaleSetOf(q.Resource)
	a, ok := actions[strings.ToLower(q.Path.Tail)]
	if !ok {
		a = upgrade
	}
	machines, err := s.chosen(q, !ok)
	if err != nil {
		return nil, err
	}
	// One recording has the etag move by two over an upgrade with nothing to do, a stop, a start and a
	// restart. It is assumed that the two are those which change what power the machines are to have.
	if a.after != "" && a != actions["restart"] {
		retag(s.Resource)
	}
	op := s.begin(q)
	for _, m := range machines {
		if m.State != cloud.Deleting && !m.spare {
			m.act(op, a)
		}
	}
	return charged(q.Accepted(s.pad(op)), len(machines)), nil
}

func deleteInstances(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	s := scaleSetOf(q.Resource)
	duration, err := deletionTime(q, s, "instance.delete")
	if err != nil {
		return nil, err
	}
	machines, err := s.chosen(q, true)
	if err != nil {
		return nil, err
	}
	op := s.begin(q)
	s.lagCapacity(q, op, machines...)
	s.resizing(func() {
		for _, m := range machines {
			m.remove(op, duration)
		}
	})
	return charged(q.Accepted(s.pad(op)), len(machines)), nil
}

// setServiceState records whether automatic repairs are suspended. The fake repairs nothing either way.
func setServiceState(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	s := scaleSetOf(q.Resource)
	state := map[string]string{"suspend": "Suspended", "resume": "Running"}[strings.ToLower(q.Body.Text("action"))]
	if err := checkNotDeleting(s.Resource, q.Path.Tail); err != nil {
		return nil, err
	}
	if state == "" {
		return nil, invalid("action", "The action must be Suspend or Resume.")
	}
	s.repairs = state
	return q.Accepted(s.pad(s.begin(q))), nil
}

// charged says how many instances a request touched (recorded).
func charged(response *cloud.Response, instances int) *cloud.Response {
	response.Instances = instances
	response.SetHeader("X-Ms-Request-Charge", doc.Scalar(instances))
	return response
}
