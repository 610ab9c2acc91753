package realazure

import (
	"context"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/report"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/scenarios"
)

const (
	subscriptionID = "11111111-2222-3333-4444-555555555555"
	root           = "/subscriptions/" + subscriptionID
	demo           = root + "/resourceGroups/demo"
	foreign        = root + "/resourceGroups/production"
	scaleSets      = "/providers/Microsoft.Compute/virtualMachineScaleSets/"
	inEastUS       = `{"location":"eastus"}`
)

// standIn is the fake on loopback, and the variables that lead to it.
type standIn struct {
	*fakearm.Server
	t         *testing.T
	variables map[string]string
}

func save(t *testing.T, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, data, 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func newStandIn(t *testing.T) *standIn { return newStandInWith(t, fakearm.Options{}) }

func newStandInWith(t *testing.T, options fakearm.Options) *standIn {
	options.Speed = 1000
	fake := fakearm.New(options)
	server := httptest.NewTLSServer(fake)
	t.Cleanup(server.Close)
	return &standIn{Server: fake, t: t, variables: map[string]string{
		"AZURE_RESOURCE_MANAGER_ENDPOINT": server.URL,
		"AZURE_AUTHORITY_HOST":            server.URL,
		"AZURE_TENANT_ID":                 "tenant",
		"AZURE_CLIENT_ID":                 "client",
		"AZURE_CLIENT_SECRET":             "a-secret",
		"SIM_CA_FILE": save(t, "ca.pem",
			pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
	}}
}

func (s *standIn) open() *Subscription {
	s.t.Helper()
	subscription, err := Open(Config{Subscription: subscriptionID, Variables: input.Overlay(s.variables, nil), MaxInstances: 5})
	if err != nil {
		s.t.Fatal(err)
	}
	return subscription
}

// send returns the status and body of the reply.
type send func(method, path, body string) (int, string)

func (s *standIn) sender(transport http.RoundTripper) send {
	token, _ := s.Credential("test").GetToken(s.t.Context(), policy.TokenRequestOptions{Scopes: []string{"scope"}})
	return func(method, path, body string) (int, string) {
		s.t.Helper()
		request, _ := http.NewRequest(method,
			s.variables["AZURE_RESOURCE_MANAGER_ENDPOINT"]+path+"?api-version=2024-03-01", strings.NewReader(body))
		request.Header = http.Header{"Authorization": {"Bearer " + token.Token}, "Content-Type": {"application/json"}}
		response, err := transport.RoundTrip(request)
		if err != nil {
			s.t.Fatal(err)
		}
		reply, _ := readAll(response.Body)
		return response.StatusCode, reply
	}
}

// run plays a run that has created the group demo.
func (s *standIn) run(body func(send send, realGroup string)) (*harness.Violation, error) {
	plan := &Plan{subscription: s.open(), runID: newRunID(), groups: []string{"demo"}}
	return plan.guarded(s.t.Context(), func(_ context.Context, options scenarios.Options) {
		send := s.sender(options.Real.Transport)
		if status, reply := send("PUT", demo, inEastUS); status != http.StatusCreated {
			s.t.Fatal(status, reply)
		}
		body(send, demo+suffixMark+plan.runID)
	})
}

func (s *standIn) wantGroups(want ...string) {
	s.t.Helper()
	_, reply := s.sender(s.Observer())("GET", root+"/resourceGroups", "")
	if got := gjson.Get(reply, "value.#.name").Array(); !slices.EqualFunc(got,
		want, func(a gjson.Result, b string) bool { return a.Str == b }) {
		s.t.Errorf("the subscription has the groups %v; want %v", got, want)
	}
}

func TestRunHasItsOwnNamesAndSeesOnlyThem(t *testing.T) {
	s := newStandIn(t)
	direct := s.sender(s.Outsider())
	direct("PUT", demo, `{"location":"eastus","tags":{"owner":"someone else"}}`)
	const address = "/providers/Microsoft.Network/publicIPAddresses/api"
	stop, err := s.run(func(send send, realGroup string) {
		send("PUT", demo+address, `{"location":"eastus","properties":{"dnsSettings":{"domainNameLabel":"api"}}}`)
		if _, stored := direct("GET", realGroup+address,
			""); !strings.HasPrefix(gjson.Get(stored, "properties.dnsSettings.domainNameLabel").Str, "api-azsim-") {
			t.Errorf("the DNS label is not the run's own: %s", stored)
		}
		// Each of these replaces all tags.
		for _, write := range [][3]string{
			{"PUT", demo, inEastUS},
			{"PATCH", demo, `{"tags":{"a":"b"}}`},
			{"PUT", demo + "/providers/Microsoft.Resources/tags/default", `{"properties":{"tags":{"a":"b"}}}`},
		} {
			status, reply := send(write[0], write[1], write[2])
			if _, stored := direct("GET", realGroup, ""); status != http.StatusOK ||
				gjson.Get(stored, "tags."+runTag).Str == "" || strings.Contains(reply, "azsim") {
				t.Errorf("%v: %d %s; the group is then %s", write, status, reply, stored)
			}
		}
		if _, list := send("GET", root+"/resourceGroups", ""); gjson.Get(list, "value.#.[name,tags]").Raw != `[["demo",{"a":"b"}]]` {
			t.Errorf("the run sees %s", list)
		}
		if _, seen := send("GET", demo+address, ""); strings.Contains(seen, "azsim") || gjson.Get(seen, "id").Str != demo+address {
			t.Errorf("the run sees %s", seen)
		}
	})
	if stop != nil || err != nil {
		t.Error(stop, err)
	}
	s.wantGroups("demo")
}

func TestGuardKeepsAForeignGroupFromAzureAndEndsTheRun(t *testing.T) {
	s := newStandIn(t)
	s.sender(s.Outsider())("PUT", foreign, inEastUS)
	stop, err := s.run(func(send send, _ string) {
		if status, reply := send("DELETE", foreign, ""); status != http.StatusForbidden {
			t.Error(status, reply)
		}
	})
	if stop == nil || stop.Invariant != "guard" || !strings.Contains(stop.Message, "production") || err != nil {
		t.Error(stop, err)
	}
	s.wantGroups("production")
}

func TestTimeLimitEndsTheRunAndCleansUp(t *testing.T) {
	s := newStandIn(t)
	subscription := s.open()
	subscription.config.MaxTime = time.Millisecond
	var progress strings.Builder
	subscription.config.Progress = &progress
	plan := &Plan{subscription: subscription, runID: "run", groups: []string{"demo"}}
	stop, err := plan.guarded(t.Context(), func(ctx context.Context, options scenarios.Options) {
		s.sender(options.Real.Transport)("PUT", demo, inEastUS)
		s.wantGroups("demo-azsim-run")
		<-ctx.Done()
	})
	if stop == nil || stop.Invariant != "time-limit" || err != nil || !strings.Contains(progress.String(), "demo-azsim-run is gone") {
		t.Error(stop, err, progress.String())
	}
	s.wantGroups()
}

func demoGuard() *guard {
	n := newNames("run", nil)
	n.add("demo")
	return newGuard(n, Config{Subscription: subscriptionID, MaxInstances: 5})
}

func TestGuard(t *testing.T) {
	const vm, outside = "/providers/Microsoft.Compute/virtualMachines/vm", "outside the resource groups"
	for _, test := range []struct{ method, path, body, refusal string }{
		{"GET", foreign + vm, "", ""},
		{"PUT", strings.ToUpper(demo) + vm, "{}", ""},
		{"PUT", demo + vm, `{"identity":{"` + foreign + `/providers/Microsoft.ManagedIdentity/userAssignedIdentities/i":{}}}`, ""},
		{"PUT", demo + vm, `{"image":"` + foreign + `/providers/Microsoft.Compute/galleries/g/images/i"}`, ""},
		{"PUT", demo + vm, `{"disk":"` + foreign + `/providers/Microsoft.Compute/disks/d"}`, outside},
		{"PUT", foreign, inEastUS, outside},
		{"PUT", demo + "2", inEastUS, outside},
		{"PUT", foreign + "-azsim-run", inEastUS, outside},
		{"POST", foreign + vm + "/powerOff", "", outside},
		{"PATCH", "/subscriptions/another/resourceGroups/demo", "{}", outside},
		{"POST", root + "/providers/Microsoft.Compute/register", "", outside},
		{"PUT", foreign + "/providers/Microsoft.Authorization/roleAssignments/r", "{}", outside},
		{"PUT", "/providers/Microsoft.Management/managementGroups/m", "{}", outside},
		{"DELETE", demo + "/../production", "", "two ways"},
		{"POST", demo + "/moveResources", "{}", "beyond"},
		{"PUT", demo + "/providers/Microsoft.Resources/deployments/d", "{}", "beyond"},
		{"PUT", demo + scaleSets + "s", `{"sku":{"capacity":6}}`, "6 virtual machines"},
		{"PUT", demo + "/providers/Microsoft.ContainerService/managedClusters/c",
			`{"properties":{"agentPoolProfiles":[{"name":"a","count":1,"maxCount":9}]}}`, "9 virtual machines"},
	} {
		_, err := demoGuard().admit(test.method, test.path, test.body)
		if (err == nil) != (test.refusal == "") || err != nil && !strings.Contains(err.Error(), test.refusal) {
			t.Errorf("%s %s %s: got %v; want refusal %q", test.method, test.path, test.body, err, test.refusal)
		}
	}
}

func TestRoleAssignmentIsScopedToTheRun(t *testing.T) {
	const assignment = "/providers/Microsoft.Authorization/roleAssignments/r"
	out, err := demoGuard().admit("PUT", root+assignment, `{"properties":{"scope":"`+root+`"}}`)
	if err != nil || out.path != demo+"-azsim-run"+assignment || strings.Contains(out.body, "scope") {
		t.Errorf("%+v, %v", out, err)
	}
}

func TestFiltersAreRenamedAndSignaturesLeftAlone(t *testing.T) {
	const query = "s=a+b%2f&%24filter=id%20eq%20%27%2FresourceGroups%2Fdemo%2Fx%27"
	if got, want := demoGuard().realQuery(query), strings.Replace(query, "demo", "demo-azsim-run", 1); got != want {
		t.Errorf("got %s; want %s", got, want)
	}
}

func TestInstancesAreCountedAcrossResources(t *testing.T) {
	g := demoGuard()
	for i, step := range []struct {
		method, set, body string
		status            int // zero if the guard must refuse
	}{
		{"PUT", "a", `{"sku":{"capacity":3}}`, 201},
		{"PUT", "b", `{"sku":{"capacity":3}}`, 0},
		{"PUT", "b", `{"sku":{"capacity":2}}`, 429}, // which takes no effect
		{"PATCH", "a", `{"sku":{"capacity":5}}`, 200},
		{"GET", "a", `{"sku":{"capacity":1},"properties":{"provisioningState":"Updating"}}`, 200}, // perhaps stale
		{"PUT", "b", `{"sku":{"capacity":1}}`, 0},
		{"GET", "a", `{"sku":{"capacity":4},"properties":{"provisioningState":"Succeeded"}}`, 200},
		{"PUT", "b", `{"sku":{"capacity":1}}`, 201},
		{"DELETE", "a", "", 202},
		{"PUT", "b", `{"sku":{"capacity":5}}`, 200},
	} {
		out, err := g.admit(step.method, demo+scaleSets+step.set, step.body)
		if (err != nil) != (step.status == 0) {
			t.Fatalf("step %d, %+v: %v", i, step, err)
		} else if err == nil {
			g.settle(out, step.status, step.body)
		}
	}
}

func TestPlan(t *testing.T) {
	s := newStandIn(t)
	rehearsal := &report.Run{Scenario: "s", Virtual: 2 * time.Hour, Trace: []trace.Event{
		requestEvent("PUT", demo, inEastUS, 201),
		requestEvent("PUT", demo+scaleSets+"a", `{"sku":{"name":"Standard_B2s","capacity":2}}`, 201),
		requestEvent("PUT", demo+scaleSets+"a", `{"sku":{"capacity":4}}`, 200),
	}}
	plan, err := s.open().planFrom(rehearsal)
	if err != nil {
		t.Fatal(err)
	}
	want := `s
  resource groups   demo-azsim-RUN
  resources         1 virtualMachineScaleSets
  virtual machines  4 at once (limit 5), Standard_B2s
  time              about 2h0m0s (limit 1h0m0s), and then cleanup
  note              it will probably reach the time limit; see --max-time`
	if got := strings.ReplaceAll(plan.String(), plan.runID, "RUN"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	rehearsal.Trace = append(rehearsal.Trace, requestEvent("DELETE", foreign, "", 202))
	if _, err := s.open().planFrom(rehearsal); err == nil || len(s.Requests()) > 0 {
		t.Errorf("error %v, after %d requests", err, len(s.Requests()))
	}
}

func TestCleanupReportsWhatItCouldNotDelete(t *testing.T) {
	s := newStandIn(t)
	lock, err := s.Inject(fakearm.Rule{Effect: fakearm.Refuse, Method: "DELETE", Status: http.StatusForbidden, Code: "ScopeLocked"})
	if err != nil {
		t.Fatal(err)
	}
	_, err = s.run(func(send send, _ string) {
		send("PUT", demo+"/providers/Microsoft.Network/routeTables/left", inEastUS)
	})
	for _, want := range []string{
		"could not delete resource group demo-azsim-", "ScopeLocked", "routeTables/left", "sim cleanup --subscription",
	} {
		if err == nil || lock.Hits() == 0 || !strings.Contains(err.Error(), want) {
			t.Errorf("after %d refusals, the error lacks %q: %v", lock.Hits(), want, err)
		}
	}
}

func TestCleanupDeletesANodeGroupThatOutlivedItsCluster(t *testing.T) {
	s := newStandIn(t)
	direct := s.sender(s.Outsider())
	managed := func(name, manager string) {
		direct("PUT", root+"/resourceGroups/"+name,
			`{"location":"eastus","managedBy":"`+manager+`/providers/Microsoft.ContainerService/managedClusters/c"}`)
	}
	managed("MC_earlier-azsim-abc", demo+"-azsim-abc")
	managed("MC_foreign-azsim-abc", foreign)
	if _, err := s.run(func(_ send, realGroup string) { managed("MC_demo"+suffixMark+runOf(realGroup), realGroup) }); err != nil {
		t.Fatal(err)
	}
	s.wantGroups("MC_earlier-azsim-abc", "MC_foreign-azsim-abc")

	groups, err := s.open().Groups(t.Context())
	if err != nil || len(groups) != 1 || !groups[0].Abandoned {
		t.Fatal(groups, err)
	}
	if err := s.open().Delete(t.Context(), groups[0], Group{Name: "production"}); err == nil {
		t.Error("a group that is no run's was accepted")
	}
	if err := s.open().Delete(t.Context(), groups...); err != nil {
		t.Error(err)
	}
	s.wantGroups("MC_foreign-azsim-abc")
}

func TestARunElsewhereIsSparedUntilItExpires(t *testing.T) {
	for offset, want := range map[time.Duration]bool{time.Hour: false, -time.Hour: true} {
		if abandoned, state := ownerState("elsewhere:1", time.Now().Add(offset).Format(time.RFC3339)); abandoned != want {
			t.Errorf("expiring in %v: %s", offset, state)
		}
	}
	if abandoned, state := ownerState("", ""); abandoned {
		t.Errorf("with no tags: %s", state)
	}
}

// requestEvent returns a request to Azure as a rehearsal's trace holds it.
func requestEvent(method, id, body string, status int) trace.Event {
	call := &trace.ARM{Method: method, URL: "https://" + fakearm.Host + id, Body: []byte(body), Status: status}
	return trace.Event{Kind: trace.KindARM, Actor: "provider", Verb: method, Object: id, ARM: call}
}
