package fakearm_test

import (
	"net/http"
	"slices"
	"testing"

	"github.com/azsim/azsim/fakearm"
)

func TestWhatIsNotModelledIsRefusedByName(t *testing.T) {
	const providers = subscription + "/providers/"
	a := newPool(t, 1, "", "")
	for _, c := range []struct{ method, url, what string }{
		{"POST", instancesURL + "/0/runCommand", "Microsoft.Compute/virtualMachineScaleSets/virtualMachines/runCommand"},
		{"PUT", instancesURL + "/0/runCommands/c", "Microsoft.Compute/virtualMachineScaleSets/virtualMachines/runCommands"},
		{"GET", providers + "Microsoft.Web/locations/eastus/webAppStacks", "Microsoft.Web/locations/webAppStacks"},
		{"GET", providers + "Microsoft.Sql/locations/eastus/usages/ServerQuota", "Microsoft.Sql/locations/usages"},
		{"GET", providers + "Microsoft.Insights/eventtypes/management/values", "Microsoft.Insights/eventtypes/values"},
		{"GET", providers + "Microsoft.Web/skus", "Microsoft.Web/skus"},
		{"GET", pool + "/providers/Microsoft.Insights/metrics", "Microsoft.Insights/metrics"},
		{"PUT", group + "/things/t", "Microsoft.Resources/things"},
	} {
		what := c.method + " " + c.what
		a.send(c.method, c.url, "{}").refused(501, "NotImplemented").has("error.message", "fakearm does not model "+what+".")
		if gaps := a.Gaps(); gaps[len(gaps)-1] != (fakearm.Gap{What: what, Requests: 1}) {
			t.Errorf("after %s the gaps are %v", what, gaps)
		}
	}
}

func TestStoredTypesAndUnknownProvidersAreReported(t *testing.T) {
	const sites = "/providers/Microsoft.Web/sites"
	a := newPool(t, 1, "", "")
	a.get(instancesURL).is(200)
	a.get(group+sites).has("value.#", "0")
	looked := must(a.Observer().RoundTrip(must(http.NewRequest("GET", "https://arm"+group+sites+"/s?api-version=1", nil))))
	if err := looked.Body.Close(); err != nil || len(a.Gaps()) > 0 {
		t.Fatalf("the gaps are %v, and the error %v; want neither", a.Gaps(), err)
	}
	a.put(group+sites+"/s", eastus).is(201)
	a.delete(group + sites + "/s").is(200)
	a.get(subscription+sites).has("value.#", "0")
	a.put(group+"/providers/Microsoft.Nonsense/things/t", eastus).refused(404, "InvalidResourceNamespace")
	a.post(subscription+"/providers/Microsoft.Nonsense/register", "").refused(404, "InvalidResourceNamespace")

	want := []fakearm.Gap{
		{What: "Microsoft.Web/sites", Stored: true, Requests: 2},
		{What: "the provider Microsoft.Nonsense", Requests: 2},
	}
	if got := a.Gaps(); !slices.Equal(got, want) {
		t.Errorf("the gaps are %v; want %v", got, want)
	}
	var told []fakearm.EventKind
	for _, event := range a.events {
		if event.Gap != "" {
			told = append(told, event.Kind)
		}
	}
	if want := []fakearm.EventKind{fakearm.StoredOnly, fakearm.NotModelled}; !slices.Equal(told, want) {
		t.Errorf("the events are %v; want %v", told, want)
	}
}
