package inventory

import (
	"bytes"
	"io"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness/trace"
)

// The poller sees the fake only as it would see real Azure, and must come to
// the same resources as the fake's own account.
func TestPollerAgreesWithTheFake(t *testing.T) {
	const group = "/subscriptions/00000000-0000-0000-0000-000000000001/resourceGroups/Demo"
	const sets = group + "/providers/Microsoft.Compute/virtualMachineScaleSets/"
	const vnet = group + "/providers/Microsoft.Network/virtualNetworks/v"
	now := time.Now()
	fake := fakearm.New(fakearm.Options{Now: func() time.Time { return now }, PageSize: 1})
	azure, err := newReader(fake.Credential("observer"), fake.ClientOptions(), &sync.Map{})
	if err != nil {
		t.Fatal(err)
	}
	p := newPoller()

	send := func(method, path, body string) {
		t.Helper()
		request, _ := http.NewRequestWithContext(t.Context(), method, azure.url(path), bytes.NewBufferString(body))
		response, err := fake.Outsider().RoundTrip(request)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = response.Body.Close() }()
		reply, _ := io.ReadAll(response.Body)
		call := &trace.ARM{Body: []byte(body), Status: response.StatusCode, ReplyBody: reply}
		if !Accepted(call) {
			t.Fatalf("%s %s: %s", method, path, reply)
		}
		p.learn(trace.Event{Actor: "outsider", Verb: method, Object: path, ARM: call})
		now = now.Add(time.Hour)
	}
	set := func(mode, capacity, data string) string {
		return `{"location":"eastus","sku":{"name":"Standard_D2s_v3","capacity":` + capacity + `},"properties":{
			"orchestrationMode":"` + mode + `","overprovision":false,"platformFaultDomainCount":1,"upgradePolicy":{"mode":"Manual"},
			"virtualMachineProfile":{"osProfile":{"computerNamePrefix":"w","customData":"` + data + `"},
				"storageProfile":{"imageReference":{"publisher":"p","offer":"o","sku":"s","version":"1"}},
				"networkProfile":{"networkInterfaceConfigurations":[{"name":"nic","properties":{"ipConfigurations":[
					{"name":"ip","properties":{"subnet":{"id":"` + vnet + `/subnets/s"}}}]}}]}}}}`
	}
	agree := func(machines int) {
		t.Helper()
		unread := cmpopts.IgnoreFields(fakearm.Resource{}, "Created", "Tags")
		byID := cmpopts.SortSlices(func(a, b fakearm.Resource) bool { return a.ID < b.ID })
		var got, want []fakearm.Resource
		var gotIDs, wantIDs []string
		for _, r := range p.read(t.Context(), azure) {
			if gotIDs = append(gotIDs, r.ID); IsMachine(r.Type) {
				got = append(got, r)
			}
		}
		for _, r := range fake.Resources() {
			if wantIDs = append(wantIDs, r.ID); IsMachine(r.Type) {
				want = append(want, r)
			}
		}
		if diff := cmp.Diff(want, got, unread, byID); diff != "" || len(got) != machines {
			t.Fatalf("read %d machines; want %d (-fake +read):\n%s", len(got), machines, diff)
		}
		if diff := cmp.Diff(wantIDs, gotIDs, cmpopts.SortSlices(func(a, b string) bool { return a < b })); diff != "" {
			t.Fatalf("the resources differ (-fake +read):\n%s", diff)
		}
	}

	send("PUT", group, `{"location":"eastus"}`)
	send("PUT", vnet, `{"location":"eastus","properties":{"addressSpace":{"addressPrefixes":["10.0.0.0/8"]},
		"subnets":[{"name":"s","properties":{"addressPrefix":"10.0.0.0/16"}}]}}`)
	send("PUT", sets+"uniform", set("Uniform", "1", "b2xk"))
	send("PUT", sets+"flexible", set("Flexible", "1", "b2xk"))
	agree(2)
	send("PUT", sets+"uniform", set("Uniform", "2", "bmV3")) // only the new instance gets the new data
	send("POST", sets+"uniform/virtualMachines/0/powerOff", "")
	agree(3)

	const networks = group + "/providers/Microsoft.Network/"
	const assignment = "/providers/Microsoft.Authorization/roleAssignments/"
	const role = `{"properties":{"principalId":"p","roleDefinitionId":"r"}}`
	send("PUT", networks+"virtualNetworks/second", `{"location":"eastus","properties":{"addressSpace":{"addressPrefixes":["10.0.0.0/8"]},
		"subnets":[{"name":"inline","properties":{"addressPrefix":"10.0.0.0/24"}}]}}`)
	send("PUT", networks+"virtualNetworks/second/subnets/own", `{"properties":{"addressPrefix":"10.0.1.0/24"}}`)
	send("PUT", networks+"privateDnsZones/z.test", `{"location":"global"}`)
	send("PUT", networks+"privateDnsZones/z.test/A/kept", `{}`)
	send("PUT", networks+"privateDnsZones/z.test/A/deleted", `{}`)
	send("PUT", group+assignment+"on-the-group", role)
	send("PUT", sets+"uniform"+assignment+"on-the-set", role)
	agree(3)
	send("DELETE", networks+"privateDnsZones/z.test/A/deleted", "")
	agree(3)
	send("DELETE", group, "")
	agree(0)
}
