package fakearm_test

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/azsim/azsim/fakearm"
)

// step is one request, a wait or a fault.
type step struct {
	method, url, body string
	wait              time.Duration
	rule              *fakearm.Rule
}

const (
	flexible = pool + "flex"
	balancer = networks + "loadBalancers/lb"
	aks      = group + "/providers/Microsoft.ContainerService/managedClusters/aks"
)

func drawStep(t *rapid.T) step {
	pick := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "choice") }
	n, name := rapid.IntRange(0, 4).Draw(t, "n"), pick("a", "b")
	set, instance := pick(pool, pool, flexible), fmt.Sprint(instancesURL, "/", n)
	vm, nic, nsg := computes+"virtualMachines/"+name, networks+"networkInterfaces/"+name, networks+"networkSecurityGroups/"+name
	action := pick("start", "powerOff", "deallocate", "restart", "reimage", "simulateEviction")
	inPool := `"loadBalancerBackendAddressPools":[{"id":"` + balancer + `/backendAddressPools/` + name + `"}],"subnet":`
	s := rapid.SampledFrom([]step{
		{method: "PUT", url: group, body: eastus},
		{method: "PUT", url: vnet, body: vnetBody},
		{method: "PUT", url: subnet, body: subnetBody("10.0.0.0/16", `"networkSecurityGroup":{"id":"`+nsg+`"},`)},
		{method: "PUT", url: nsg, body: eastus},
		{method: "PUT", url: balancer, body: `{"location":"eastus","properties":{"backendAddressPools":[{"name":"` + name + `"}]}}`},
		{method: "PUT", url: nic, body: strings.Replace(nicBody, `"subnet":`, pick(`"subnet":`, inPool), 1)},
		{method: "PUT", url: vm, body: vmBody(name, pick("", `"virtualMachineScaleSet":{"id":"`+flexible+`"},`))},
		{method: "PUT", url: pool, body: strings.Replace(scaleSetBody(n, "", spot), `"subnet":`, pick(`"subnet":`, inPool), 1)},
		{method: "PUT", url: flexible, body: scaleSetBody(n, `"orchestrationMode":"Flexible",`, spot)},
		{method: "PUT", url: set, body: capacity(n)},
		{method: "PATCH", url: set, body: capacity(n)},
		{
			method: "PATCH", url: set,
			body: `{"properties":{"overprovision":true,"upgradePolicy":{"mode":"` + pick("Automatic", "Rolling") + `"}}}`,
		},
		{method: "PATCH", url: set, body: strings.Replace(newImage, "2", fmt.Sprint(n), 1)},
		{method: "PUT", url: set + "/extensions/e", body: `{"properties":{"type":"ApplicationHealthLinux"}}`},
		{method: "PUT", url: instance, body: `{"properties":{"protectionPolicy":{"protectFromScaleIn":true}}}`},
		{method: "PUT", url: instance, body: `{"properties":{"networkProfileConfiguration":{"networkInterfaceConfigurations":[
			{"name":"nic","properties":{"ipConfigurations":[{"name":"` + pick("ip", "other") + `","properties":{` +
			pick(`"subnet":`, inPool) + `{"id":"` + subnet + `"}}}]}}]}}}`},
		{method: "PUT", url: aks, body: with(clusterBody, firstPool+"vnetSubnetID", quote(subnet),
			"properties.networkProfile.serviceCidr", `"172.16.0.0/16"`, firstPool+"orchestratorVersion", quote(pick("1.33.1", "1.33.2")))},
		{method: "PUT", url: aks + "/agentPools/" + name, body: fmt.Sprintf(`{"properties":{"count":%d}}`, n)},
		{method: "POST", url: set + "/" + pick("delete", "manualupgrade"), body: `{"instanceIds":["` + pick(fmt.Sprint(n), "*") + `"]}`},
		{method: "POST", url: pick(set, instance, vm) + "/" + action},
		{method: "DELETE", url: pick(instance, instance, set, vm, nic, set+"/extensions/e")},
		{method: "DELETE", url: pick(vnet, subnet, nsg, balancer, aks, aks+"/agentPools/"+name, group)},
		{
			rule: &fakearm.Rule{
				Effect: fakearm.FailOperation, Count: 1, Instances: n % 2,
				Code: pick("", "OperationPreempted", "VMExtensionProvisioningError"),
			},
		},
		{
			rule: &fakearm.Rule{
				Effect: fakearm.Effect(pick("hold", "stuck", "slow", "delete", "evict", "lose-reply")), Count: 1, Delay: time.Minute,
			},
		},
		{rule: &fakearm.Rule{Effect: fakearm.Effect(pick("reuse-ids", "capacity-lag", "preempt-deletion"))}},
	}).Draw(t, "step")
	s.wait = rapid.SampledFrom([]time.Duration{0, 0, 3 * time.Second, 20 * time.Second, time.Minute, 10 * time.Minute}).Draw(t, "wait")
	return s
}

const spot = `"priority":"Spot","evictionPolicy":"Delete",`

// play runs the steps, lets Azure come to rest, and returns all that it said.
func play(t failer, seed uint64, steps []step) (*azure, string) {
	a := newNetwork(t, fakearm.Options{Seed: seed, NoThrottle: true, ZoneCapacity: map[string]int{"eastus": 8}})
	a.create(pool, scaleSetBody(2, "", spot))
	var faults []*fakearm.Fault
	var said strings.Builder
	for _, s := range steps {
		if s.rule != nil {
			faults = append(faults, a.inject(*s.rule))
		} else {
			r := a.send(s.method, s.url, s.body)
			fmt.Fprintln(&said, r.status, r.header, r.body)
		}
		a.advance(s.wait)
	}
	for _, fault := range faults {
		fault.Remove()
	}
	a.rest()
	return a, said.String() + a.snapshot() + fmt.Sprint(a.events)
}

var networkReference = regexp.MustCompile(`"id":"([^"]*/providers/Microsoft\.Network/[^"]*)"`)

// checkAtRest holds an Azure that has come to rest to what must always be true of it.
func (a *azure) checkAtRest() {
	a.t.Helper()
	if running := a.Operations(); len(running) > 0 {
		a.t.Fatalf("these operations never end: %+v", running)
	}
	members, cores := map[string]int{}, 0
	for _, r := range a.Resources() {
		members[r.ScaleSetID]++
		if state := r.ProvisioningState; state != "Succeeded" && state != "Failed" && state != "Canceled" ||
			strings.HasSuffix(r.PowerState, "ing") && r.PowerState != "running" {
			a.t.Fatalf("%s rests as %s %s", r.ID, state, r.PowerState)
		}
		if r.PowerState != "" {
			cores += 2
		}
	}
	for _, r := range a.Resources() {
		body := a.get(r.ID).is(200).body
		if got := int(gjson.Get(body, "sku.capacity").Int()); r.Type == "virtualMachineScaleSets" && got != members[r.ID] {
			a.t.Fatalf("%s has capacity %d and %d instances", r.ID, got, members[r.ID])
		}
		for _, match := range networkReference.FindAllStringSubmatch(body, -1) {
			if a.get(match[1]).status != 200 {
				a.t.Fatalf("%s refers to %s, which is gone", r.ID, match[1])
			}
		}
	}
	a.get(subscription+"/providers/Microsoft.Compute/locations/eastus/usages").has("value.0.currentValue", fmt.Sprint(cores))
}

func TestRandomSequences(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		seed, steps := rapid.Uint64().Draw(t, "seed"), rapid.SliceOfN(rapid.Custom(drawStep), 10, 60).Draw(t, "steps")
		a, said := play(t, seed, steps)
		a.checkAtRest()
		if _, again := play(t, seed, steps); again != said {
			t.Fatalf("one seed gave different bytes:\n%s\n%s", said, again)
		}
	})
}

func TestSeedsDiffer(t *testing.T) {
	_, one := play(t, 1, nil)
	if _, two := play(t, 2, nil); one == two {
		t.Error("two seeds gave the same bytes")
	}
}

func TestConcurrentClients(t *testing.T) {
	a := &azure{t: t, Server: fakearm.New(fakearm.Options{NoThrottle: true, Speed: 10_000})}
	var clients sync.WaitGroup
	for client := range 8 {
		steps := rapid.SliceOfN(rapid.Custom(drawStep), 100, 100).Example(client)
		clients.Go(func() {
			for _, s := range append([]step{
				{method: "PUT", url: group, body: eastus}, {method: "PUT", url: vnet, body: vnetBody},
			}, steps...) {
				if s.rule != nil {
					defer must(a.Inject(*s.rule)).Remove()
					continue
				}
				if status := a.send(s.method, s.url, s.body).status; status >= 500 && status != 501 {
					t.Errorf("%s %s: %d", s.method, s.url, status)
				}
				a.get(s.url)
				a.Resources()
				a.Buckets()
				a.Requests()
			}
		})
	}
	clients.Wait()
	for _, pending := a.NextChange(); pending; _, pending = a.NextChange() {
		a.Sync()
	}
	a.checkAtRest()
}
