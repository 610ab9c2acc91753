package fakearm_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/fakearm"
)

const (
	subscription = "/subscriptions/" + fakearm.Subscription
	group        = subscription + "/resourceGroups/g"
	networks     = group + "/providers/Microsoft.Network/"
	computes     = group + "/providers/Microsoft.Compute/"
	vnet         = networks + "virtualNetworks/vnet"
	subnet       = vnet + "/subnets/nodes"
	pool         = computes + "virtualMachineScaleSets/pool"

	eastus   = `{"location":"eastus"}`
	vnetBody = `{"location":"eastus","properties":{"addressSpace":{"addressPrefixes":["10.0.0.0/8"]},
		"subnets":[{"name":"nodes","properties":{"addressPrefix":"10.0.0.0/16"}}]}}`
	nicBody = `{"location":"eastus","properties":{"ipConfigurations":[{"name":"ip","properties":{"subnet":{"id":"` + subnet + `"}}}]}}`
)

// scaleSetBody takes further members of properties and of the profile, each with a comma after it.
func scaleSetBody(capacity int, properties, profile string) string {
	return fmt.Sprintf(`{"location":"eastus","sku":{"name":"Standard_D2s_v3","capacity":%d},"properties":{"overprovision":false,%s
		"virtualMachineProfile":{%s"osProfile":{"computerNamePrefix":"pool","adminUsername":"u","customData":"Ym9vdA=="},
		"storageProfile":{"imageReference":{"publisher":"p","offer":"o","sku":"s","version":"1"}},
		"networkProfile":{"networkInterfaceConfigurations":[{"name":"nic","properties":{"ipConfigurations":[
			{"name":"ip","properties":{"subnet":{"id":%q}}}]}}]}}}}`, capacity, properties, profile, subnet)
}

func vmBody(nic, properties string) string {
	return fmt.Sprintf(`{"location":"eastus","properties":{%s"hardwareProfile":{"vmSize":"Standard_D2s_v3"},"osProfile":{"adminUsername":"u"},
		"storageProfile":{"imageReference":{"publisher":"p","offer":"o","sku":"s","version":"1"}},
		"networkProfile":{"networkInterfaces":[{"id":"%snetworkInterfaces/%s"}]}}}`, properties, networks, nic)
}

func capacity(n int) string { return fmt.Sprintf(`{"sku":{"capacity":%d}}`, n) }

// failer is what a fixture needs of testing.T, testing.B and rapid.T.
type failer interface {
	Helper()
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// azure is a server on a manual clock, with a plain HTTP client.
type azure struct {
	*fakearm.Server
	t      failer
	now    time.Time
	events []fakearm.Event
}

func newAzure(t failer, options fakearm.Options) *azure {
	a := &azure{t: t, now: time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)}
	options.Now = func() time.Time { return a.now }
	if _, benchmark := t.(*testing.B); !benchmark {
		options.OnEvent = func(event fakearm.Event) { a.events = append(a.events, event) }
	}
	a.Server = fakearm.New(options)
	return a
}

// newNetwork returns an Azure that has a group with a subnet.
func newNetwork(t failer, options fakearm.Options) *azure {
	a := newAzure(t, options)
	a.create(group, eastus)
	a.create(vnet, vnetBody)
	return a
}

// newPool returns an Azure that has a scale set too.
func newPool(t failer, instances int, properties, profile string) *azure {
	a := newNetwork(t, fakearm.Options{NoThrottle: true})
	a.create(pool, scaleSetBody(instances, properties, profile))
	return a
}

type reply struct {
	a      *azure
	status int // zero if the reply was lost
	header http.Header
	body   string
}

// send takes headers as pairs of a name and a value.
func (a *azure) send(method, address, body string, headers ...string) reply {
	a.t.Helper()
	if !strings.HasPrefix(address, "https://") {
		path, query, _ := strings.Cut(address, "?")
		address = "https://" + fakearm.Host + path + "?api-version=2024-03-01&" + strings.ReplaceAll(query, " ", "%20")
	}
	request, err := http.NewRequest(method, address, strings.NewReader(body))
	if err != nil {
		a.t.Fatalf("%v", err)
	}
	request.Header.Set("Authorization", "Bearer fake_token")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := a.RoundTrip(request)
	if err != nil {
		return reply{a: a}
	}
	defer func() { _ = response.Body.Close() }()
	data, _ := io.ReadAll(response.Body)
	return reply{a, response.StatusCode, response.Header, string(data)}
}

func (a *azure) get(address string) reply { a.t.Helper(); return a.send(http.MethodGet, address, "") }
func (a *azure) put(address, body string) reply {
	a.t.Helper()
	return a.send(http.MethodPut, address, body)
}
func (a *azure) post(address, body string) reply {
	a.t.Helper()
	return a.send(http.MethodPost, address, body)
}
func (a *azure) delete(address string) reply {
	a.t.Helper()
	return a.send(http.MethodDelete, address, "")
}

func (a *azure) patch(address, body string) reply {
	a.t.Helper()
	return a.send(http.MethodPatch, address, body)
}

// create puts a resource and waits for it.
func (a *azure) create(address, body string) {
	a.t.Helper()
	a.put(address, body).ends("Succeeded")
}

func (a *azure) advance(d time.Duration) { a.now = a.now.Add(d) }

// rest moves the clock until nothing more is due.
func (a *azure) rest() {
	for due, ok := a.NextChange(); ok; due, ok = a.NextChange() {
		if due.After(a.now) {
			a.now = due
		}
		a.Sync()
	}
}

func (a *azure) inject(rule fakearm.Rule) *fakearm.Fault {
	a.t.Helper()
	fault, err := a.Inject(rule)
	if err != nil {
		a.t.Fatalf("%v", err)
	}
	return fault
}

// instances compares the pool's machines with "NAME STATE POWER, ...".
func (a *azure) instances(want string) {
	a.t.Helper()
	var got []string
	for _, r := range a.Resources() {
		if r.ScaleSetID == pool {
			got = append(got, strings.TrimPrefix(r.Name, "pool/")+" "+r.ProvisioningState+" "+r.PowerState)
		}
	}
	if strings.Join(got, ", ") != want {
		a.t.Errorf("instances are %q; want %q", strings.Join(got, ", "), want)
	}
}

func (r reply) text(path string) string { return gjson.Get(r.body, path).String() }

func (r reply) is(status int) reply {
	r.a.t.Helper()
	if r.status != status {
		r.a.t.Fatalf("status is %d; want %d: %s", r.status, status, r.body)
	}
	return r
}

func (r reply) refused(status int, code string) reply {
	r.a.t.Helper()
	return r.is(status).has("[error.code,code].0", code)
}

// has compares the value at a gjson path.
func (r reply) has(path, want string) reply {
	r.a.t.Helper()
	if got := r.text(path); got != want {
		r.a.t.Errorf("%s is %q; want %q in %s", path, got, want, r.body)
	}
	return r
}

func (r reply) state(want string) reply {
	r.a.t.Helper()
	return r.has("properties.provisioningState", want)
}

func (r reply) poll() reply {
	r.a.t.Helper()
	return r.a.get(r.header.Get("Azure-AsyncOperation")).is(http.StatusOK)
}

// ends lets Azure come to rest, and checks how the request's operation, if it has one, ended.
func (r reply) ends(status string) reply {
	r.a.t.Helper()
	if r.status < 200 || r.status > 299 {
		r.a.t.Fatalf("status is %d: %s", r.status, r.body)
	}
	r.a.rest()
	if r.header.Get("Azure-AsyncOperation") == "" {
		return r
	}
	return r.poll().has("status", status)
}

func tokenOf(server *fakearm.Server, principal string) string {
	return must(server.Credential(principal).GetToken(context.Background(), policy.TokenRequestOptions{})).Token
}

// snapshot is every resource as a GET shows it, and every running operation.
func (a *azure) snapshot() string {
	var all strings.Builder
	for _, r := range a.Resources() {
		all.WriteString(a.get(escape(r.ID)).body + "\n")
	}
	return all.String() + fmt.Sprint(a.Operations())
}

func escape(id string) string { return (&url.URL{Path: id}).EscapedPath() }
