package explore

import (
	"bytes"
	"cmp"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/internal/armselect"
)

// A class is a sort of event that some kinds of fault can hit.
type class int

const (
	azureRequests class = iota
	azureWrites
	azureOperations // writes that started a long-running operation
	azurePuts
	changedReads // reads whose reply differed from the one before
	longLists    // lists of two resources or more
	ownResources // reads and PUTs of a resource that a process made
	spotReads    // reads of a spot machine or scale set
	kubeRequests
	kubeWrites
	watches
	processWrites // the writes that a crash can be placed at

	lists // lists of one resource or more
	instanceDeletions
	machineReads   // reads of a virtual machine or an instance
	laterSetWrites // writes of a scale set, once some set has begun to lose an instance
	classes
)

// A selector picks out requests. It names no resource, because names may be
// generated and differ from seed to seed.
type selector struct {
	caller, method, target, action string
}

// A site is a selector and the times at which the fault-free run matched it.
type site struct {
	selector
	times []time.Duration
}

// A survey lists the sites of a run by class, in order of first appearance.
type survey struct {
	// lostInstance is true once an instance of a scale set has begun to go.
	lostInstance bool

	sites   [classes][]*site
	replies map[string][]byte // the last body read from each URL
	// foreign holds the types of which someone other than a process made a resource.
	foreign map[string]bool
}

// takeSurvey covers the processes that the run started, less those in spare.
func takeSurvey(events []trace.Event, spare []string) *survey {
	s := &survey{replies: map[string][]byte{}, foreign: map[string]bool{}}
	started := map[string]bool{}
	for _, e := range events {
		switch {
		case e.Kind == trace.KindProcess && e.Verb == trace.VerbStart:
			started[e.Actor] = !matchesAny(spare, e.Actor)
		case e.Kind == trace.KindAzure:
			s.lostInstance = s.lostInstance || e.Azure.Capacity < e.Azure.PreviousCapacity
			if a := e.Azure; a.Kind == fakearm.OperationStarted && started[a.Caller] {
				s.add(azureOperations, e, selector{a.Caller, a.Method, anyName(a.Type), cmp.Or(a.Action, armselect.None)})
			} else if a.Kind == fakearm.ResourceCreated && !started[a.Caller] {
				s.foreign[anyName(a.Type)] = true
			}
		case !started[e.Actor]:
		case e.Kind == trace.KindARM:
			s.addAzure(e)
		case e.Kind == trace.KindKube:
			s.addKube(e)
		case e.Kind == trace.KindWatch && len(e.Kube.Changes) > 0 && !isBookkeeping(e):
			s.add(watches, e, selector{caller: e.Actor, target: e.Kube.Resource})
		}
		if started[e.Actor] && e.IsWriteRequest() {
			s.add(processWrites, e, selector{target: e.Actor})
		}
	}
	// To lose a whole group, or what the test itself provided, is the end of any test.
	s.sites[ownResources] = slices.DeleteFunc(s.sites[ownResources], func(at *site) bool {
		return at.target == "resourceGroups" || s.foreign[at.target]
	})
	s.replies = nil
	return s
}

// without returns the sites whose requests another survey has not seen at all.
func (s *survey) without(known *survey) *survey {
	seen := map[selector]bool{}
	for _, sites := range known.sites {
		for _, at := range sites {
			seen[at.selector] = true
		}
	}
	fresh := &survey{}
	for c, sites := range s.sites {
		fresh.sites[c] = slices.DeleteFunc(slices.Clone(sites), func(at *site) bool { return seen[at.selector] })
	}
	return fresh
}

func (s *survey) addAzure(e trace.Event) {
	target := e.Target()
	if target.Type == "" || target.Type == "login" {
		return
	}
	at := selector{e.Actor, e.Verb, anyName(target.Type), cmp.Or(target.Action, armselect.None)}
	s.add(azureRequests, e, at)
	if e.IsWrite() {
		s.add(azureWrites, e, at)
		s.addScaling(e, at, target)
	}
	switch {
	case e.ARM.Status == 0 || e.ARM.Status >= http.StatusBadRequest || target.Poll:
	case e.Verb == http.MethodPut && target.Type != "tags":
		s.add(azurePuts, e, at)
		s.add(ownResources, e, at)
	case e.Verb == http.MethodGet:
		s.addRead(e, at, target)
	}
}

func (s *survey) addRead(e trace.Event, at selector, target fakearm.Target) {
	body := e.ARM.ReplyBody
	if last, ok := s.replies[e.ARM.URL]; ok && !bytes.Equal(last, body) {
		s.add(changedReads, e, at)
	}
	s.replies[e.ARM.URL] = body
	if gjson.GetBytes(body, "value.0.id").Exists() {
		s.add(lists, e, at)
	}
	if gjson.GetBytes(body, "value.1.id").Exists() {
		s.add(longLists, e, at)
	}
	if target.Action == "" && target.Group != "" && target.Type != "tags" {
		s.add(ownResources, e, at)
	}
	if target.Action == "" && strings.HasSuffix(target.Type, "virtualMachines") {
		s.add(machineReads, e, at)
	}
	for _, priority := range gjson.GetManyBytes(body, "properties.priority", "properties.virtualMachineProfile.priority") {
		if priority.Str == "Spot" {
			s.add(spotReads, e, at)
		}
	}
}

func (s *survey) addScaling(e trace.Event, at selector, target fakearm.Target) {
	const set = "virtualMachineScaleSets"
	switch {
	case target.Type == set+"/virtualMachines" && e.Verb == http.MethodDelete, target.Type == set && target.Action == "delete":
		s.add(instanceDeletions, e, at)
	case target.Type == set && (e.Verb == http.MethodPut || e.Verb == http.MethodPatch) && s.lostInstance:
		s.add(laterSetWrites, e, at)
	}
}

func (s *survey) addKube(e trace.Event) {
	if isBookkeeping(e) {
		return
	}
	at := selector{caller: e.Actor, method: e.Verb, target: e.Kube.Resource}
	// Every informer lists and watches once at the start. They are many and alike,
	// and watch-break covers them.
	if e.Verb != "watch" && (e.Verb != "list" || e.Reconcile != nil) {
		s.add(kubeRequests, e, at)
	}
	if e.IsWrite() {
		s.add(kubeWrites, e, at)
	}
}

func (s *survey) add(c class, e trace.Event, at selector) {
	i := slices.IndexFunc(s.sites[c], func(known *site) bool { return known.selector == at })
	if i < 0 {
		i, s.sites[c] = len(s.sites[c]), append(s.sites[c], &site{selector: at})
	}
	s.sites[c][i].times = append(s.sites[c][i].times, e.At)
}

func (at selector) fault(kind harness.FaultKind) harness.Fault {
	return harness.Fault{Kind: kind, Caller: at.caller, Method: at.method, Target: at.target, Action: at.action}
}

func isBookkeeping(e trace.Event) bool {
	return e.Kube.Resource == "leases" || e.Kube.Resource == "events"
}

// anyName turns a type such as "a/b" into the target "a/*/b".
func anyName(resourceType string) string { return strings.ReplaceAll(resourceType, "/", "/*/") }

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name) // NewPlanner has checked the patterns
		return matched
	})
}
