package autoscaler_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/tidwall/sjson"

	"github.com/azsim/azsim/controllers/autoscaler"
	"github.com/azsim/azsim/controllers/defect"
	"github.com/azsim/azsim/fakearm"
)

const (
	subscription = "00000000-0000-0000-0000-000000000001"
	groupID      = "/subscriptions/" + subscription + "/resourceGroups/demo"
	setID        = groupID + "/providers/Microsoft.Compute/virtualMachineScaleSets/workers"
	vnetID       = groupID + "/providers/Microsoft.Network/virtualNetworks/demo"
	scaleSets    = "virtualMachineScaleSets"
	instances    = scaleSets + "/virtualMachines"
	profile      = "properties.virtualMachineProfile."

	workers = `{"location": "eastus", "sku": {"name": "Standard_D2s_v3", "capacity": 4}, "properties": {
		"overprovision": false, "upgradePolicy": {"mode": "Manual"}, "virtualMachineProfile": {
			"osProfile": {"computerNamePrefix": "workers", "adminUsername": "capi"},
			"storageProfile": {"imageReference": {"communityGalleryImageId": "/CommunityGalleries/g/Images/i/Versions/1.0.0"}},
			"networkProfile": {"networkInterfaceConfigurations": [{"name": "nic", "properties": {"primary": true,
				"ipConfigurations": [{"name": "ip", "properties": {"subnet": {"id": "` + vnetID + `/subnets/nodes"}}}]}}]}}}}`
)

// A setup describes a scale set of four instances, and a client that keeps it between two and ten.
type setup struct {
	model  map[string]any // fields to set in the scale set, by path
	config autoscaler.Config
	defect defect.Name
}

type world struct {
	*testing.T
	azure  *fakearm.Server
	client *autoscaler.Client
	set    *autoscaler.ScaleSet
	writes []string // the method, the query's forceDeletion and the body of each of the client's writes
}

func (s setup) run(t *testing.T, test func(w *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t, azure: fakearm.New(fakearm.Options{Seed: 1})}
		model := workers
		for path, value := range s.model {
			var err error
			model, err = sjson.Set(model, path, value)
			w.must(err)
		}
		w.outside(http.MethodPut, groupID, `{"location": "eastus"}`)
		w.outside(http.MethodPut, vnetID, `{"location": "eastus", "properties": {"addressSpace": {"addressPrefixes": ["10.0.0.0/8"]},
			"subnets": [{"name": "nodes", "properties": {"addressPrefix": "10.1.0.0/16"}}]}}`)
		time.Sleep(time.Minute)
		w.outside(http.MethodPut, setID, model)
		time.Sleep(10 * time.Minute)

		options := w.options()
		options.Defects = defect.Set{s.defect: true}
		client, err := w.connect(s.config, options)
		w.must(err)
		w.client = client
		w.set, err = client.ScaleSet(t.Context(), "workers")
		w.must(err)
		test(w)
	})
}

func (w *world) options() autoscaler.Options {
	options := autoscaler.Options{
		Groups:        []autoscaler.Group{{Name: "workers", Min: 2, Max: 10}},
		Credential:    w.azure.Credential("autoscaler"),
		ClientOptions: w.azure.ClientOptions(),
	}
	options.ClientOptions.PerCallPolicies = []policy.Policy{w}
	return options
}

func (w *world) connect(config autoscaler.Config, options autoscaler.Options) (*autoscaler.Client, error) {
	config.SubscriptionID, config.ResourceGroup = subscription, "demo"
	return autoscaler.New(w.Context(), config, options)
}

// Do records the client's writes.
func (w *world) Do(request *policy.Request) (*http.Response, error) {
	if raw := request.Raw(); raw.Method != http.MethodGet && raw.URL.Host == fakearm.Host {
		body, err := io.ReadAll(request.Body())
		if err = errors.Join(err, request.RewindBody()); err != nil {
			return nil, err
		}
		method := raw.Method
		if raw.URL.Query().Get("forceDeletion") == "true" {
			method += " forced"
		}
		w.writes = append(w.writes, method+" "+string(body))
	}
	return request.Next()
}

// outside sends a request behind the client's back.
func (w *world) outside(method, id, body string) {
	w.Helper()
	request, err := http.NewRequestWithContext(context.Background(), method,
		"https://"+fakearm.Host+id+"?api-version=2024-03-01", strings.NewReader(body))
	w.must(err)
	request.Header.Set("Content-Type", "application/json")
	reply, err := w.azure.Outsider().RoundTrip(request)
	w.must(err)
	data, err := io.ReadAll(reply.Body)
	w.must(errors.Join(err, reply.Body.Close()))
	if reply.StatusCode >= http.StatusBadRequest {
		w.Fatalf("%s %s: %s", method, id, data)
	}
}

func (w *world) resizeOutside(capacity int) {
	w.Helper()
	body, err := sjson.Set(`{"location": "eastus", "sku": {"name": "Standard_D2s_v3"}}`, "sku.capacity", capacity)
	w.must(err)
	w.outside(http.MethodPut, setID, body)
}

// inject adds a rule that must have fired by the end of the test.
func (w *world) inject(rule fakearm.Rule) {
	w.Helper()
	fault, err := w.azure.Inject(rule)
	w.must(err)
	w.Cleanup(func() {
		if fault.Hits() == 0 {
			w.Errorf("fault %+v never fired", rule)
		}
	})
}

func (w *world) deleteNodes(ids ...string) error {
	var nodes []autoscaler.Node
	for _, id := range ids {
		nodes = append(nodes, autoscaler.Node{ProviderID: "azure://" + setID + "/virtualMachines/" + id})
	}
	return w.set.DeleteNodes(w.Context(), nodes...)
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) wantError(err error, text string) {
	w.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		w.Errorf("error = %v; want %q", err, text)
	}
}

func (w *world) wantSizes(cached, actual int) {
	w.Helper()
	size, err := w.set.TargetSize(w.Context())
	w.must(err)
	set, _ := w.azure.Resource(setID)
	if size != cached || set.Capacity != actual {
		w.Errorf("the client has size %d and Azure %d; want %d and %d", size, set.Capacity, cached, actual)
	}
}

// wantStates compares each instance's state, with the code of its failure if it has one.
func (w *world) wantStates(want string) []autoscaler.Instance {
	w.Helper()
	list, err := w.set.Instances(w.Context())
	w.must(err)
	var states []string
	for _, instance := range list {
		state := string(instance.State)
		if instance.Failure != nil {
			state += ":" + instance.Failure.Code
		}
		states = append(states, state)
	}
	if got := strings.Join(states, " "); got != want {
		w.Fatalf("states = %s; want %s", got, want)
	}
	return list
}

func (w *world) wantWrites(want ...string) {
	w.Helper()
	if got, want := strings.Join(w.writes, "\n"), strings.Join(want, "\n"); got != want {
		w.Errorf("writes:\n%s\nwant:\n%s", got, want)
	}
}

func (w *world) wantReads(resourceType, action string, want int) {
	w.Helper()
	got := 0
	for _, request := range w.azure.Requests() {
		if request.Caller == "autoscaler" && request.Method == http.MethodGet && request.Type == resourceType && request.Action == action {
			got++
		}
	}
	if got != want {
		w.Errorf("%d reads of %s %s; want %d", got, resourceType, action, want)
	}
}
