package realazure

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness/report"
	"github.com/azsim/azsim/harness/trace"
)

const communityImage = "/CommunityGalleries/g/Images/i/Versions/1.2.3"

// plan is that of a run with 12 vCPUs at most, of two sizes and from two images, and a spot machine.
func (s *standIn) plan() *Plan {
	s.t.Helper()
	set := func(size string, capacity int, profile string) string {
		return fmt.Sprintf(`{"sku":{"name":%q,"capacity":%d},"properties":{"virtualMachineProfile":{%s}}}`, size, capacity, profile)
	}
	plan, err := s.open().planFrom(&report.Run{Scenario: "s", Trace: []trace.Event{
		requestEvent("PUT", demo, inEastUS, 201),
		requestEvent("PUT", demo+"/providers/Microsoft.Network/networkSecurityGroups/n", `{"properties":{"securityRules":[{"properties":
			{"access":"Allow","direction":"Inbound","sourceAddressPrefix":"*","destinationPortRange":"22"}}]}}`, 201),
		requestEvent("PUT", demo+scaleSets+"a", set("Standard_D2s_v3", 4,
			`"storageProfile":{"imageReference":{"communityGalleryImageId":"`+communityImage+`"}}`), 201),
		requestEvent("PATCH", demo+scaleSets+"a", `{"sku":{"capacity":2}}`, 200),
		requestEvent("PUT", demo+scaleSets+"b", set("Standard_D4s_v3", 2,
			`"storageProfile":{"imageReference":{"publisher":"p","offer":"o","sku":"s","version":"latest"}}`), 201),
		requestEvent("PUT", demo+scaleSets+"c", set("Standard_D8s_v3", 1, `"priority":"Spot"`), 201),
	}})
	if err != nil {
		s.t.Fatal(err)
	}
	plan.options.Location = "eastus"
	return plan
}

func TestCheckPassesWithJustEnoughAndThePlanWarns(t *testing.T) {
	s := newStandInWith(t, fakearm.Options{CoreQuota: 12})
	plan := s.plan()
	if err := plan.Check(t.Context()); err != nil {
		t.Error(err)
	}
	for _, want := range []string{"Standard_D8s_v3 (spot)", "Azure may evict", "open to anyone    port 22"} {
		if !strings.Contains(plan.String(), want) {
			t.Errorf("the plan lacks %q:\n%s", want, plan)
		}
	}
}

func TestRunNamesAllThatIsMissingAndCreatesNothing(t *testing.T) {
	s := newStandInWith(t, fakearm.Options{CoreQuota: 11, RestrictedSizes: []string{"Standard_D8s_v3"}})
	var withdrawn []*fakearm.Fault
	for _, versions := range []string{"locations/CommunityGalleries/*/*", "locations/publishers/*/*/*/versions"} {
		withdrawn = append(withdrawn, must(s.Inject(fakearm.Rule{Effect: fakearm.Refuse, Type: versions, Status: 404})))
	}
	plan := s.plan()
	plan.needs.providers["Microsoft.Nonsense"] = true
	result, err := plan.Run(t.Context())
	for _, want := range []string{
		"az provider register --namespace Microsoft.Nonsense", "the image " + communityImage + ", which is not available in eastus",
		"the image p:o:s:latest", "the size Standard_D8s_v3", `needs 12 vCPUs of the quota "cores" in eastus, and 11 are free`,
	} {
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("the error lacks %q: %v", want, err)
		}
	}
	wrote := slices.ContainsFunc(s.Requests(), func(r fakearm.Request) bool { return r.Method != "GET" && r.Type != "login" })
	if result != nil || wrote || withdrawn[0].Hits() != 1 || withdrawn[1].Hits() != 1 {
		t.Errorf("the result is %v, after the requests %v", result, s.Requests())
	}
}

func TestOnlyAPermanentRefusalInARowEndsARun(t *testing.T) {
	answer := func(status int, code, message string) trace.Event {
		e := requestEvent("PUT", demo+scaleSets+"a", "{}", status)
		e.ARM.ReplyBody = fmt.Appendf(nil, `{"error":{"code":%q,"message":%q}}`, code, message)
		return e
	}
	noImage, injected := answer(404, "GalleryImageNotFound", "No image."), answer(403, "AuthorizationFailed", "")
	for name, test := range map[string]struct {
		repeated []trace.Event
		ends     bool
	}{
		"a missing image":         {[]trace.Event{noImage}, true},
		"and throttling":          {[]trace.Event{noImage, answer(429, "TooManyRequests", "")}, true},
		"quota":                   {[]trace.Event{answer(409, "OperationNotAllowed", "It exceeds the Cores quota.")}, true},
		"with successes between":  {[]trace.Event{noImage, answer(200, "", "")}, false},
		"a busy resource":         {[]trace.Event{answer(409, "OperationNotAllowed", "It is busy.")}, false},
		"a server's error":        {[]trace.Event{answer(500, "InternalServerError", "")}, false},
		"what the rehearsal bore": {[]trace.Event{injected}, false},
	} {
		r := &refusals{endured: map[refusedWrite]bool{refusalOf(injected): true}, streaks: map[refusedWrite]streak{}}
		ended := slices.ContainsFunc(slices.Repeat(test.repeated, mostRefusals), func(e trace.Event) bool { return r.observe(e) != nil })
		if ended != test.ends {
			t.Errorf("%s: ended is %v", name, ended)
		}
	}
}
