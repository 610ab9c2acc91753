package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/cmd/sim/internal/serve"
	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/scenarios"
)

const (
	sets      = "virtualMachineScaleSets"
	instances = sets + "/virtualMachines"
)

// traffic is sent once each way. That nothing exists makes no difference to a selector.
var traffic = []string{
	"GET a/" + sets,
	"GET a/" + sets + "/x",
	"PUT a/" + sets + "/x",
	"POST a/" + sets + "/x/restart",
	"POST b/" + sets + "/y/reimage",
	"GET a/" + sets + "/x/virtualMachines",
	"GET a/" + sets + "/x/virtualMachines/0",
	"DELETE a/" + sets + "/x/virtualMachines/1",
	"GET b/" + sets + "/y/virtualMachines/0/instanceView",
	"GET b/virtualMachines/z",
}

// Each selector is given as a script's words and as a rule.
var selectors = []struct {
	words string
	rule  fakearm.Rule
	hits  int
}{
	{"", fakearm.Rule{}, 10},
	{"get", fakearm.Rule{Method: "get"}, 6},
	{"WRITE", fakearm.Rule{Method: "WRITE"}, 4},
	{"action=re*", fakearm.Rule{Action: "re*"}, 2},
	{"action=list", fakearm.Rule{Action: "list"}, 2},
	{"action=", fakearm.Rule{Action: "-"}, 5},
	{"group=B*", fakearm.Rule{Group: "B*"}, 3},
	{"caller=provider", fakearm.Rule{Caller: "provider"}, 0},
	{"virtualMachine*", fakearm.Rule{Type: "virtualMachine*"}, 6},
	{"*/x", fakearm.Rule{Type: "*", Name: "x"}, 4},
	{sets, fakearm.Rule{Type: sets}, 5},
	{sets + "/X", fakearm.Rule{Type: sets, Name: "X"}, 3},
	{sets + "/*/virtualMachines", fakearm.Rule{Type: instances}, 4},
	{sets + "/x/virtualMachines", fakearm.Rule{Type: instances, Name: "x"}, 3},
	{"GET " + sets + "/x/virtualMachines", fakearm.Rule{Method: "GET", Type: instances, Name: "x"}, 2},
	{sets + "/x/virtualMachines/*", fakearm.Rule{Type: instances, Name: "x/*"}, 2},
	{sets + "/*/virtualMachines/0", fakearm.Rule{Type: instances, Name: "*/0"}, 2},
}

// Every fault here is a latency, because each of those counts its hits whatever the others do.
func TestASelectorHitsTheSameRequestsEverywhere(t *testing.T) {
	for way, count := range map[string]func(*testing.T) []int{"Go": hitsInGo, "_sim": hitsThroughSim, "script": hitsInAScript} {
		t.Run(way, func(t *testing.T) {
			hits := count(t)
			for i, selector := range selectors {
				if hits[i] != selector.hits {
					t.Errorf("%q hit %d requests; want %d", selector.words, hits[i], selector.hits)
				}
			}
		})
	}
}

func hitsInGo(t *testing.T) (hits []int) {
	azure := fakearm.New(fakearm.Options{})
	var faults []*fakearm.Fault
	for _, selector := range selectors {
		selector.rule.Effect, selector.rule.Delay = fakearm.Latency, time.Nanosecond
		fault, err := azure.Inject(selector.rule)
		if faults = append(faults, fault); err != nil {
			t.Fatal(err)
		}
	}
	if err := (endpoint{"https://" + fakearm.Host, "fake_token", azure}).sendTraffic(t.Context()); err != nil {
		t.Fatal(err)
	}
	for _, fault := range faults {
		hits = append(hits, fault.Hits())
	}
	return hits
}

func hitsThroughSim(t *testing.T) (hits []int) {
	server, err := serve.Listen(serve.Config{})
	if err != nil {
		t.Fatal(err)
	}
	served := make(chan error, 1)
	go func() { served <- server.Serve(t.Context()) }()
	t.Cleanup(func() {
		if err := <-served; err != nil {
			t.Error(err)
		}
	})
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(load(t, server.CAFile)))
	to := endpoint{server.URL, server.Token, &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}}
	for _, selector := range selectors {
		r := selector.rule
		rule := fmt.Sprintf(`{"effect":"latency","delay":"1ns","method":%q,"group":%q,"type":%q,"name":%q,"action":%q,"caller":%q}`,
			r.Method, r.Group, r.Type, r.Name, r.Action, r.Caller)
		if reply, err := to.send(t.Context(), "POST", "/_sim/faults", rule); !reply.Get("id").Exists() {
			t.Fatalf("%s: %s %v", rule, reply, err)
		}
	}
	sendErr := to.sendTraffic(t.Context())
	faults, err := to.send(t.Context(), "GET", "/_sim/faults", "")
	if err := errors.Join(sendErr, err); err != nil {
		t.Fatal(err)
	}
	for _, n := range faults.Get("value.#.hits").Array() {
		hits = append(hits, int(n.Int()))
	}
	return hits
}

// hitsInAScript also holds `expect arm` to the same counts.
func hitsInAScript(t *testing.T) (hits []int) {
	var faults, expectations string
	for _, selector := range selectors {
		faults += fmt.Sprintf("fault latency %s delay=1ns\n", selector.words)
		expectations += fmt.Sprintf("expect arm %s count=%d\n", selector.words, selector.hits)
	}
	loader := scenarios.Loader{Verbs: map[string]scenarios.Verb{"traffic": func(w *harness.World, _ []string) error {
		user := w.Actor("user")
		return sendAs(w.Context(), user.AzureCredential(), user.AzureOptions().Transport)
	}}}
	scenario, parseErr := loader.Parse("selectors.txtar", []byte(faults+"traffic\n"+expectations+"stop\n"))
	simulator, err := scenarios.New(scenarios.Config{})
	if err := errors.Join(parseErr, err); err != nil {
		t.Fatal(err)
	}
	result := simulator.Run(t.Context(), scenario, scenarios.Options{Seed: 1})
	if err := errors.Join(result.Err, simulator.Close()); err != nil || result.Violation != nil {
		t.Fatal(err, result.Line, result.Violation)
	}
	for _, fault := range result.Faults {
		hits = append(hits, fault.Hits())
	}
	return hits
}

func sendAs(ctx context.Context, credential azcore.TokenCredential, transport policy.Transporter) error {
	token, err := credential.GetToken(ctx, policy.TokenRequestOptions{})
	return cmp.Or(err, endpoint{"https://" + fakearm.Host, token.Token, transport}.sendTraffic(ctx))
}

// An endpoint is a way to the fake.
type endpoint struct {
	url, token string
	transport  policy.Transporter
}

func (e endpoint) sendTraffic(ctx context.Context) error {
	for _, line := range traffic {
		method, target, _ := strings.Cut(line, " ")
		path := "/subscriptions/s/resourceGroups/" + strings.Replace(target, "/", "/providers/Microsoft.Compute/", 1)
		if _, err := e.send(ctx, method, path+"?api-version=2024-11-01", ""); err != nil {
			return err
		}
	}
	return nil
}

func (e endpoint) send(ctx context.Context, method, path, body string) (gjson.Result, error) {
	request, err := http.NewRequestWithContext(ctx, method, e.url+path, strings.NewReader(body))
	if err != nil {
		return gjson.Result{}, err
	}
	request.Header.Set("Authorization", "Bearer "+e.token)
	response, err := e.transport.Do(request)
	if err != nil {
		return gjson.Result{}, err
	}
	reply, err := io.ReadAll(response.Body)
	return gjson.ParseBytes(reply), errors.Join(err, response.Body.Close())
}
