package compute

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
	"github.com/azsim/azsim/fakearm/internal/network"
)

// applyModel brings a member up to its set's latest model. It keeps the custom
// data that it booted with, and loses any network configuration of its own (assumed).
func (m *machine) applyModel() {
	if m.set == nil || m.model == nil || m.model == m.set.model {
		return
	}
	old := m.model
	m.model = m.set.model
	m.resize(m.model.size)
	retag(m.Resource)
	if !m.uniform() {
		m.Doc.Set(sizePath, m.size.Name)
		m.Doc.Ensure("properties").Keep(m.model.profile, "storageProfile.imageReference")
	} else if m.Doc.Has(ownNetwork) || !doc.Equal(old.profile.Get(templatesPath), m.model.profile.Get(templatesPath)) {
		m.Doc.Delete(ownNetwork)
		m.Link()
		network.Restamp(m.Resource, m.set.Doc.Objects(profilePath+"."+templatesPath))
	}
}

// outdated returns the members that a set-wide upgrade touches.
func (s *scaleSet) outdated() []*machine {
	return slices.DeleteFunc(s.live(), func(m *machine) bool {
		return m.model == nil || m.model == s.model || m.Doc.Bool(protection+".protectFromScaleSetActions")
	})
}

// rollOut follows a change of model as the upgrade policy says: Manual leaves
// the members alone, Automatic upgrades all at once, Rolling in batches (documented).
func (s *scaleSet) rollOut(op *cloud.Operation) {
	switch strings.ToLower(s.Doc.Text("properties.upgradePolicy.mode")) {
	case "automatic":
		for _, m := range s.outdated() {
			m.act(op, upgrade)
		}
	case "rolling":
		if outdated := s.outdated(); len(outdated) > 0 {
			s.roll(op, outdated)
		}
	}
}

func checkUpgradePolicy(properties doc.Object) *cloud.Error {
	if !properties.Is("upgradePolicy.mode", "Rolling") {
		return nil
	}
	properties.Ensure("upgradePolicy.rollingUpgradePolicy").Fill(rollingDefaults)
	profile := properties.Object("virtualMachineProfile")
	if profile.Has("networkProfile.healthProbe") || slices.ContainsFunc(profile.Objects(extensionsPath), func(extension doc.Object) bool {
		return strings.HasPrefix(strings.ToLower(extension.Text("properties.type")), "applicationhealth")
	}) {
		return nil
	}
	return cloud.BadRequest("BadRequest", "Rolling Upgrade mode is not supported for this Virtual Machine Scale Set "+
		"because a health probe or health extension was not provided.")
}

// rollingUpgrade is the progress of a set's latest rolling upgrade. Every
// machine that upgrades is healthy: the fake runs no probes.
type rollingUpgrade struct {
	pending, batch    []*machine
	succeeded, failed int
	status            string
	started           time.Time
}

func (s *scaleSet) rollingPolicy() doc.Object {
	policy := s.Doc.Object("properties.upgradePolicy.rollingUpgradePolicy").Clone()
	policy.Fill(rollingDefaults)
	return policy
}

func (s *scaleSet) roll(op *cloud.Operation, machines []*machine) {
	u := &rollingUpgrade{pending: machines, status: "RollingForward", started: s.Cloud().Now()}
	s.rolling = u
	percent, _ := s.rollingPolicy().Int("maxBatchInstancePercent")
	size := max(1, s.capacity*min(percent, 100)/100)
	// none if unreadable
	pause, _ := time.ParseDuration(strings.ToLower(strings.TrimPrefix(s.rollingPolicy().Text("pauseTimeBetweenBatches"), "PT")))

	var step func(*cloud.Operation)
	step = func(op *cloud.Operation) {
		if s.rolling != u {
			return
		}
		var last *cloud.Task
		for _, m := range u.batch {
			if m.task.Operation() == op {
				last = m.task
			}
		}
		if last != nil {
			op.After(last.Left(), step)
			return
		}
		if u.tally(); u.status != "RollingForward" || len(u.pending) == 0 {
			return
		}
		taken := min(size, len(u.pending))
		u.batch, u.pending = u.pending[:taken], u.pending[taken:]
		for _, m := range u.batch {
			if m.counted {
				m.act(op, upgrade)
			}
		}
		op.After(max(pause, time.Second), step)
	}
	step(op)
}

// tally counts a finished batch. A failure stops the upgrade.
func (u *rollingUpgrade) tally() {
	for _, m := range u.batch {
		if m.State == cloud.Failed {
			u.failed++
		} else {
			u.succeeded++
		}
	}
	switch u.batch = nil; {
	case u.status != "RollingForward":
	case u.failed > 0:
		u.status = "Faulted"
	case len(u.pending) == 0:
		u.status = "Completed"
	}
}

func startRollingUpgrade(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	s := scaleSetOf(q.Resource)
	machines, err := s.chosen(q, false)
	if err != nil {
		return nil, err
	}
	op := s.pad(s.begin(q))
	s.roll(op, machines)
	return q.Accepted(op), nil
}

func rollingUpgradeKind() *cloud.Kind {
	return &cloud.Kind{
		Type: namespace + "/virtualMachineScaleSets/rollingUpgrades", Dialect: dialect,
		Find: func(q *cloud.Request) (*cloud.Resource, *cloud.Error) { return q.Parent, nil },
		Get:  getRollingUpgrade, Put: cloud.Unsupported, Patch: cloud.Unsupported, Delete: cloud.Unsupported, Post: cancelRollingUpgrade,
	}
}

func getRollingUpgrade(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	s := scaleSetOf(q.Resource)
	u := s.rolling
	if u == nil {
		return nil, entityNotFound()
	}
	at, last := cloud.Timestamp(u.started), "Start"
	if u.status == "Cancelled" {
		last = "Cancel"
	}
	return cloud.OK(doc.Object{"type": q.Path.FullType(), "location": s.Region(), "properties": doc.Object{
		"policy":        s.rollingPolicy(),
		"runningStatus": doc.Object{"code": u.status, "startTime": at, "lastAction": last, "lastActionTime": at},
		"progress": doc.Object{
			"successfulInstanceCount": u.succeeded, "failedInstanceCount": u.failed,
			"inProgressInstanceCount": len(u.batch), "pendingInstanceCount": len(u.pending),
		},
	}}), nil
}

func cancelRollingUpgrade(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	s := scaleSetOf(q.Resource)
	switch {
	case !strings.EqualFold(q.Path.Leaf(), "cancel"):
		return nil, cloud.NotModelled(http.MethodPost + " rollingUpgrades/" + q.Path.Leaf())
	case s.rolling == nil || s.rolling.status != "RollingForward" || s.State == cloud.Deleting:
		return nil, notAllowed("There is no ongoing Rolling Upgrade to cancel.")
	}
	s.rolling.status = "Cancelled"
	return q.Accepted(s.pad(s.begin(q))), nil
}
