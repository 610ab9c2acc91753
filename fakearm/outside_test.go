package fakearm_test

import (
	"testing"
	"time"

	"github.com/azsim/azsim/fakearm"
)

func TestSomeoneStopsOneInstanceAsItsOperationEnds(t *testing.T) {
	a := newPool(t, 1, "", "")
	fault := a.inject(fakearm.Rule{Effect: fakearm.StopResource, AtEnd: true, Count: 1})
	a.get(pool) // it starts no operation, and so does not count
	resize := a.send("PUT", pool, capacity(2))
	a.advance(10 * time.Second)
	wantHits(t, fault, 0)
	resize.ends("Succeeded")
	a.rest()
	wantHits(t, fault, 1)
	a.get(instancesURL+"/0/instanceView").has("statuses.1.code", "PowerState/stopped")
	a.get(instancesURL+"/1/instanceView").has("statuses.1.code", "PowerState/running")
}

func TestALockStandsUntilItsFaultIsReleased(t *testing.T) {
	for effect, writes := range map[fakearm.Effect]bool{fakearm.Lock: true, fakearm.LockReadOnly: false} {
		a := newPool(t, 2, "", "")
		fault := a.inject(fakearm.Rule{Effect: effect})
		a.get(instancesURL + "/0")
		a.get(pool)
		wantHits(t, fault, 1)
		a.delete(instancesURL+"/1").refused(409, "ScopeLocked")
		if write := a.send("PUT", pool, capacity(3)); writes {
			write.ends("Succeeded")
		} else {
			write.refused(409, "ScopeLocked")
		}
		fault.Release()
		a.delete(pool).ends("Succeeded")
	}
}

func TestSomeoneEditsWhatWasJustRead(t *testing.T) {
	const network, standard = group + "/providers/Microsoft.Network/", `{"location":"eastus","sku":{"name":"Standard"}`
	for id, test := range map[string]struct{ body, path, want string }{
		network + "networkSecurityGroups/e": {`{"location":"eastus"}`, "properties.securityRules.#.name", `["outside-0"]`},
		network + "routeTables/e":           {`{"location":"eastus"}`, "properties.routes.#.name", `["outside-0"]`},
		network + "loadBalancers/e":         {standard + "}", "properties.probes.#.name", `["outside-0"]`},
		network + "natGateways/e":           {standard + "}", "properties.idleTimeoutInMinutes", "10"},
		network + "publicIPAddresses/e": {
			standard + `,"properties":{"publicIPAllocationMethod":"Static"}}`, "properties.idleTimeoutInMinutes", "10",
		},
		network + "virtualNetworks/e": {
			`{"location":"eastus","properties":{"addressSpace":{"addressPrefixes":["10.9.0.0/16"]}}}`,
			"properties.dhcpOptions.dnsServers", `["192.168.0.1"]`,
		},
		network + "ddosProtectionPlans/e": {`{"location":"eastus","properties":{"on":true}}`, "properties.on", "false"},
		pool:                              {scaleSetBody(1, "", ""), "properties.virtualMachineProfile.diagnosticsProfile.bootDiagnostics.enabled", "true"},
	} {
		a := newNetwork(t, fakearm.Options{})
		a.send("PUT", id, test.body)
		a.rest()
		fault := a.inject(fakearm.Rule{Effect: fakearm.EditResource, Count: 1})
		a.get(id)
		a.rest()
		a.get(id).has(test.path, test.want)
		wantHits(t, fault, 1)
	}
}

func TestAFaultCanCountEachRequestApart(t *testing.T) {
	a := newPool(t, 1, "", "")
	fault := a.inject(fakearm.Rule{Effect: fakearm.Refuse, Nth: 2, PerRequest: true})
	for _, status := range []int{200, 500, 200} {
		a.get(pool).is(status)
		a.get(instancesURL).is(status)
	}
	wantHits(t, fault, 2)
}

func TestEveryChangeFromOutsideCanMeetTheInterfaceOfAnInstance(t *testing.T) {
	const nic = instancesURL + "/0/networkInterfaces/nic"
	for _, effect := range []fakearm.Effect{
		fakearm.AddTags, fakearm.DeleteResource, fakearm.EditResource, fakearm.StopResource, fakearm.Lock, fakearm.LockReadOnly,
	} {
		a, rule := newPool(t, 1, "", ""), fakearm.Rule{Effect: effect, Count: 1}
		if effect == fakearm.AddTags {
			rule.Tags = map[string]string{"owner": "finance"}
		}
		fault := a.inject(rule)
		a.get(nic).is(200)
		a.rest()
		a.get(nic).is(200)
		// It cannot be deleted or stopped by itself.
		wantHits(t, fault, map[bool]int{true: 1}[effect != fakearm.DeleteResource && effect != fakearm.StopResource])
	}
}
