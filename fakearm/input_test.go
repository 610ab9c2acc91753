package fakearm_test

import (
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/azsim/azsim/fakearm"
)

func TestBadRequestsChangeNothing(t *testing.T) {
	const operations = subscription + "/providers/Microsoft.Compute/locations/eastus/operations/"
	a := newPool(t, 1, "", "")
	before := a.snapshot()
	for name, bad := range map[string]struct {
		method, url, body string
		status            int
		code              string
	}{
		"malformed JSON": {"PUT", pool, `{"sku":`, 400, "InvalidRequestContent"},
		"trailing text":  {"PUT", pool, `{} {}`, 400, "InvalidRequestContent"},
		"not an object":  {"PUT", pool, `[]`, 400, "InvalidRequestContent"},
		"no body":        {"PATCH", pool, ``, 400, "InvalidRequestContent"},
		"over 4 MiB":     {"PUT", pool, `{"tags":{"a":"` + strings.Repeat("x", 4<<20) + `"}}`, 413, "RequestContentTooLarge"},
		"deep": {"PUT", pool,
			strings.Repeat(`{"properties":`, 100) + "1" + strings.Repeat("}", 100), 400, "InvalidRequestContent"},
		"very deep":            {"PUT", pool, strings.Repeat("[", 1<<20), 400, "InvalidRequestContent"},
		"unknown member":       {"PUT", pool, `{"colour":"red"}`, 400, "InvalidRequestContent"},
		"tags of another type": {"PATCH", pool, `{"tags":{"a":{}}}`, 400, "InvalidRequestContent"},
		"no api-version":       {"DELETE", "https://" + fakearm.Host + pool, "", 400, "MissingApiVersionParameter"},
		"unknown operation":    {"GET", operations + "0", "", 404, "NotFound"},
		"a billion":            {"PUT", pool, capacity(1e9), 400, "InvalidParameter"},
		"beyond 64 bits":       {"PUT", pool, `{"sku":{"capacity":1e40}}`, 400, "InvalidParameter"},
		"negative":             {"PATCH", pool, capacity(-1), 400, "InvalidParameter"},
		"a billion, new":       {"PUT", pool + "2", scaleSetBody(1e9, "", ""), 400, "InvalidParameter"},
		"unknown region":       {"PUT", group + "2", `{"location":"mars"}`, 400, "LocationNotAvailableForResourceGroup"},
		"another region":       {"PUT", vnet, `{"location":"westus"}`, 409, "InvalidResourceLocation"},
		"unknown method":       {"TRACE", pool, "", 405, "MethodNotAllowed"},
		"an empty deployment":  {"PUT", group + "/providers/Microsoft.Resources/deployments/d", "{}", 400, "InvalidRequestContent"},
		"unknown path":         {"GET", "/nothing", "", 404, "NotFound"},
	} {
		t.Run(name, func(t *testing.T) {
			a.t = t
			a.send(bad.method, bad.url, bad.body).refused(bad.status, bad.code)
			if after := a.snapshot(); after != before {
				t.Errorf("Azure changed from\n%s\nto\n%s", before, after)
			}
		})
	}
}

func TestTokens(t *testing.T) {
	a := newAzure(t, fakearm.Options{Secrets: map[string]string{"app": "right"}})
	login := func(form string) reply {
		return a.post("/tenant/oauth2/v2.0/token", "grant_type=client_credentials&client_id=app&"+form)
	}
	login("").is(401).has("error", "invalid_client")
	login("client_secret=wrong").is(401).has("error", "invalid_client")
	login("client_assertion=a.federated.token").is(200)
	token := login("client_secret=right").is(200).text("access_token")

	with := func(authorization string) reply {
		return a.send("GET", subscription, "", "Authorization", authorization)
	}
	with("").refused(401, "AuthenticationFailed")
	with(token).refused(401, "AuthenticationFailedInvalidHeader")
	with("Bearer "+token+"x").refused(401, "InvalidAuthenticationToken")
	with("Bearer " + token).is(200)
	a.advance(time.Hour)
	with("Bearer "+token).refused(401, "ExpiredAuthenticationToken")

	a.get("https://arm.test/metadata/endpoints?api-version=2015-01-01").has("authentication.loginEndpoint", "https://arm.test/adfs")
	a.get("https://arm.test/metadata/endpoints?api-version=2019-05-01").has("0.authentication.loginEndpoint", "https://arm.test")
}

func heapInUse() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestAServerLeftRunningDoesNotGrow(t *testing.T) {
	a := newAzure(t, fakearm.Options{})
	var oldest string
	churn := func(round int) int64 {
		for i := range 11_000 {
			id := fmt.Sprintf("/subscriptions/%d-%05d/resourceGroups/g", round, i)
			a.put(id, eastus)
			if location := a.delete(id).header.Get("Location"); oldest == "" {
				oldest = location
			}
			a.advance(time.Minute)
			a.events = nil
		}
		return heapInUse()
	}
	full := churn(1)
	if later := churn(2); later-full > 1<<20 {
		t.Errorf("the heap grew from %d to %d bytes", full, later)
	}
	a.get(oldest).refused(404, "NotFound")
	if got := len(a.Requests()); got != 10_000 {
		t.Errorf("the log has %d requests", got)
	}
}

func FuzzRequest(f *testing.F) {
	methods := []string{"GET", "PUT", "PATCH", "POST", "DELETE", "HEAD"}
	for _, seed := range [][2]string{
		{group, eastus}, {vnet, vnetBody}, {subnet, subnetBody("10.0.0.0/16", "")}, {networks + "networkInterfaces/nic", nicBody},
		{pool, scaleSetBody(2, "", "")}, {pool + "2", scaleSetBody(2, `"orchestrationMode":"Flexible",`, "")},
		{pool + "/delete", `{"instanceIds":["0"]}`}, {instancesURL + "/0", "{}"}, {instancesURL + "/*/restart", ""},
		{pool + "/extensions/e", "{}"}, {pool + "/rollingUpgrades/latest", "{}"}, {instancesURL + "/0/networkInterfaces/nic", "{}"},
		{computes + "virtualMachines/vm", vmBody("nic", "")},
		{computes + "disks/d", `{"location":"eastus","properties":{"creationData":{"createOption":"Empty"}}}`},
		{group + "/providers/Microsoft.ContainerService/managedClusters/aks",
			`{"location":"eastus","properties":{"agentPoolProfiles":[{"name":"a","mode":"System"}]}}`},
		{pool + "/providers/Microsoft.Resources/tags/default", `{"operation":"merge"}`},
		{"/adfs/oauth2/token", "grant_type=client_credentials"},
	} {
		for method := range methods {
			f.Add(uint8(method), seed[0], seed[1])
		}
	}
	f.Fuzz(func(t *testing.T, method uint8, path, body string) {
		a := newPool(t, 1, "", "")
		a.create(networks+"networkInterfaces/nic", nicBody)
		a.answersSafely(methods[int(method)%len(methods)], "/"+escape(strings.TrimPrefix(path, "/")), body)
	})
}

// answersSafely checks what must hold for any request at all.
func (a *azure) answersSafely(method, address, body string) {
	a.t.Helper()
	before := a.snapshot()
	r := a.send(method, address, body)
	if r.status >= 500 && r.status != http.StatusNotImplemented || r.status == 0 || r.body != "" && !gjson.Valid(r.body) {
		a.t.Fatalf("%s %s: the answer is %d %s", method, address, r.status, r.body)
	}
	if r.status >= 400 && a.snapshot() != before {
		a.t.Fatalf("%s %s was refused, and changed Azure: %s", method, address, r.body)
	}
	a.rest()
	a.snapshot()
	if running := a.Operations(); len(running) > 0 {
		a.t.Fatalf("%s %s: these never end: %v", method, address, running)
	}
}

// leaves returns the gjson path of every value in a document.
func leaves(prefix string, value gjson.Result) (paths []string) {
	if value.IsObject() || value.IsArray() {
		value.ForEach(func(key, child gjson.Result) bool {
			path := prefix + key.String()
			paths = append(append(paths, path), leaves(path+".", child)...)
			return true
		})
	}
	return paths
}

// Random bytes seldom make a document that is nearly right, so this makes them all.
func TestEveryMemberCanBeWrong(t *testing.T) {
	vm := with(vmBody("nic", ""), "properties.storageProfile.osDisk.name", `"os"`,
		"properties.storageProfile.dataDisks", `[{"lun":0,"diskSizeGB":1,"createOption":"Empty"}]`)
	for address, body := range map[string]string{
		vnet: vnetBody, networks + "networkInterfaces/new": nicBody, computes + "virtualMachines/vm": vm,
		pool:     scaleSetBody(2, `"upgradePolicy":{"mode":"Automatic"},`, `"extensionProfile":{"extensions":[{"name":"e"}]},`),
		flexible: scaleSetBody(1, `"orchestrationMode":"Flexible",`, ""),
		aks:      `{"location":"eastus","identity":{"type":"SystemAssigned"},"properties":{"agentPoolProfiles":[{"name":"a","mode":"System","count":1}]}}`,
	} {
		for _, path := range leaves("", gjson.Parse(body)) {
			for _, wrong := range []string{`null`, `-1`, `"a/b"`, `[{}]`, `{"id":"` + pool + `"}`, `"` + vnet + `"`} {
				a := newPool(t, 1, "", "")
				a.create(networks+"networkInterfaces/nic", nicBody)
				a.answersSafely("PUT", address, must(sjson.SetRaw(body, path, wrong)))
			}
		}
	}
}
