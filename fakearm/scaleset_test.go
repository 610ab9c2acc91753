package fakearm_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/azsim/azsim/fakearm"
)

const (
	instancesURL = pool + "/virtualMachines"
	newImage     = `{"properties":{"virtualMachineProfile":{"storageProfile":{"imageReference":{"version":"2"}}}}}`
)

func TestInstancesBootOneByOne(t *testing.T) {
	a := newNetwork(t, fakearm.Options{})
	put := a.put(pool, scaleSetBody(2, "", "")).is(201).state("Creating").has("sku.capacity", "2")
	a.instances("0 Creating starting, 1 Creating starting")
	if got := put.poll().has("status", "InProgress").header.Get("Retry-After"); got != "10" {
		t.Errorf("Retry-After is %q", got)
	}
	put.ends("Succeeded")
	a.instances("0 Succeeded running, 1 Succeeded running")
	var ready []time.Time
	for _, event := range a.events {
		if event.Kind == fakearm.InstanceChanged && event.ProvisioningState == "Succeeded" {
			ready = append(ready, event.Time)
		}
	}
	if len(ready) != 2 || ready[0].Equal(ready[1]) {
		t.Errorf("instances became ready at %v; want two different times", ready)
	}
	a.get(instancesURL+"?$expand=instanceView").has("value.#.properties.osProfile.computerName", `["pool000000","pool000001"]`).
		has("value.0.properties.instanceView.statuses.#.code", `["ProvisioningState/succeeded","PowerState/running"]`).
		has("value.0.properties.osProfile.customData", "")
	a.get(pool+"/networkInterfaces").has("value.#.properties.ipConfigurations.0.properties.privateIPAddress", `["10.0.0.4","10.0.0.5"]`)
	if r, _ := a.Resource("azure://" + strings.ToLower(instancesURL) + "/1"); r.CustomData != "Ym9vdA==" {
		t.Errorf("instance 1 booted with %q", r.CustomData)
	}
}

func TestPutKeepsWhatItLeavesOut(t *testing.T) {
	a := newPool(t, 1, "", "")
	a.put(pool, capacity(2)).is(200).state("Updating").ends("Succeeded")
	a.get(pool).has("sku.name", "Standard_D2s_v3").has("properties.virtualMachineProfile.osProfile.computerNamePrefix", "pool")
	a.get(instancesURL).has("value.#.properties.latestModelApplied", "[true,true]")
}

func TestOverprovisioningLeavesGaps(t *testing.T) {
	a := newNetwork(t, fakearm.Options{CoreQuota: 20})
	put := a.put(pool, strings.Replace(scaleSetBody(10, "", ""), `"overprovision":false,`, "", 1))
	a.get(instancesURL).has("value.#", "15")
	for id := range 14 { // some of these are spares, which must go all the same
		a.post(fmt.Sprint(instancesURL, "/", id, "/restart"), "").is(202)
	}
	put.ends("Succeeded")
	if ids := a.get(instancesURL).has("value.#", "10").text("value.#.instanceId"); ids == `["0","1","2","3","4","5","6","7","8","9"]` {
		t.Errorf("IDs %s have no gap", ids)
	}
	a.get(pool).has("sku.capacity", "10")
}

func TestScaleInPolicies(t *testing.T) {
	for rule, want := range map[string]string{"Default": `["0","1","2"]`, "NewestVM": `["0","1","2"]`, "OldestVM": `["3","4","5"]`} {
		t.Run(rule, func(t *testing.T) {
			a := newNetwork(t, fakearm.Options{})
			a.create(pool, `{"zones":["1","2","3"],`+scaleSetBody(6, `"scaleInPolicy":{"rules":["`+rule+`"]},`, "")[1:])
			a.create(pool, capacity(3))
			a.get(instancesURL).has("value.#.instanceId", want).has("value.#.zones.0", `["1","2","3"]`)
		})
	}
}

func TestProtectionStopsScaleInButNotDeletion(t *testing.T) {
	a := newPool(t, 3, "", "")
	a.create(instancesURL+"/2", `{"properties":{"protectionPolicy":{"protectFromScaleSetActions":true}}}`)
	a.post(pool+"/powerOff", "").is(202).ends("Succeeded")
	a.instances("0 Succeeded stopped, 1 Succeeded stopped, 2 Succeeded running")
	a.create(pool, capacity(0))
	a.instances("2 Succeeded running")
	a.delete(instancesURL + "/2").ends("Succeeded")
	a.get(pool).has("sku.capacity", "0")
}

func TestDeletedInstancesStayListedForAWhile(t *testing.T) {
	a := newPool(t, 3, "", "")
	etag := a.get(pool).header.Get("ETag")
	a.post(pool+"/delete", `{"instanceIds":["1","7"]}`).refused(400, "InvalidParameter")
	deletion := a.post(pool+"/delete", `{"instanceIds":["1"]}`).is(202)
	a.instances("0 Succeeded running, 1 Deleting running, 2 Succeeded running")
	a.get(pool).has("sku.capacity", "2")
	a.send("PUT", pool, capacity(4), "If-Match", etag).refused(412, "PreconditionFailed")
	a.get(deletion.header.Get("Location")).is(202)
	deletion.ends("Succeeded")
	a.get(deletion.header.Get("Location")).is(200)
	a.get(instancesURL+"/1").refused(404, "NotFound")
	a.get(instancesURL+"/x").refused(400, "InvalidParameter")
}

func TestUpgradePolicies(t *testing.T) {
	const versions = "value.#.properties.storageProfile.imageReference.version"
	t.Run("manual", func(t *testing.T) {
		a := newPool(t, 2, "", "")
		a.patch(pool, newImage).ends("Succeeded")
		a.get(instancesURL+"?$filter=properties/latestModelApplied eq false").has(versions, `["1","1"]`)
		a.post(pool+"/manualupgrade", `{"instanceIds":["1"]}`).ends("Succeeded")
		a.get(instancesURL).has(versions, `["1","2"]`).has("value.#.properties.latestModelApplied", "[false,true]")
	})
	t.Run("automatic", func(t *testing.T) {
		a := newPool(t, 2, `"upgradePolicy":{"mode":"Automatic"},`, "")
		patch := a.patch(pool, newImage)
		a.instances("0 Updating running, 1 Updating running")
		patch.ends("Succeeded")
		a.get(instancesURL).has(versions, `["2","2"]`)
	})
	t.Run("rolling", func(t *testing.T) {
		const rolling = `"upgradePolicy":{"mode":"Rolling"},`
		a := newPool(t, 3, rolling, `"extensionProfile":{"extensions":[{"name":"h","properties":{"type":"ApplicationHealthLinux"}}]},`)
		a.put(pool+"2", scaleSetBody(1, rolling, "")).refused(400, "BadRequest")
		patch := a.patch(pool, newImage)
		a.instances("0 Updating running, 1 Succeeded running, 2 Succeeded running")
		patch.ends("Succeeded")
		a.get(instancesURL).has(versions, `["2","2","2"]`)
		a.get(pool+"/rollingUpgrades/latest").has("properties.runningStatus.code",
			"Completed").has("properties.progress.successfulInstanceCount", "3")
		a.post(pool+"/rollingUpgrades/cancel", "").refused(409, "OperationNotAllowed")
	})
}

func TestALaterWritePreemptsAnEarlierOne(t *testing.T) {
	a := newPool(t, 1, "", "")
	first := a.put(pool, capacity(2))
	a.advance(20 * time.Second)
	second := a.put(pool, capacity(3))
	first.poll().has("status", "Canceled").has("error.code", "OperationPreempted")
	second.ends("Succeeded")
	a.instances("0 Succeeded running, 1 Succeeded running, 2 Succeeded running")
}

func TestAFullZoneLeavesFailedInstances(t *testing.T) {
	a := newNetwork(t, fakearm.Options{ZoneCapacity: map[string]int{"eastus": 2}})
	a.create(pool, scaleSetBody(2, "", ""))
	a.put(pool, capacity(3)).ends("Failed").has("error.code", "AllocationFailed")
	a.instances("0 Succeeded running, 1 Succeeded running, 2 Failed deallocated")
	a.get(pool).state("Failed").has("sku.capacity", "3")
	a.get(instancesURL+"/2/instanceView").has("statuses.0.code", "ProvisioningState/failed/AllocationFailed")
	a.post(instancesURL+"/0/deallocate", "").ends("Succeeded")
	a.create(pool, capacity(3))
	a.instances("0 Succeeded deallocated, 1 Succeeded running, 2 Succeeded running")
}

func TestQuotaAndRestrictionsRefuseAtOnce(t *testing.T) {
	a := newNetwork(t, fakearm.Options{CoreQuota: 4, RestrictedSizes: []string{"Standard_D4s_v3"}})
	a.create(pool, scaleSetBody(2, "", ""))
	a.put(pool, capacity(3)).refused(409, "OperationNotAllowed")
	a.patch(pool, `{"sku":{"name":"Standard_D4s_v3"}}`).refused(409, "SkuNotAvailable")
	a.get(subscription+"/providers/Microsoft.Compute/locations/eastus/usages").has("value.0.currentValue", "4")
	a.get(subscription+"/providers/Microsoft.Compute/skus?$filter=location eq 'eastus'").
		has(`value.#(name=="Standard_D4s_v3").restrictions.0.reasonCode`, "NotAvailableForSubscription").
		has(`value.#(name=="Standard_D2s_v3").locationInfo.0.zones`, `["1","2","3"]`)
}

func TestSpotEviction(t *testing.T) {
	for policy, want := range map[string]string{
		"Delete": "1 Succeeded running", "Deallocate": "0 Succeeded deallocated, 1 Succeeded running",
	} {
		a := newPool(t, 2, "", `"priority":"Spot","evictionPolicy":"`+policy+`",`)
		a.post(instancesURL+"/0/simulateEviction", "").is(204)
		a.advance(20 * time.Second)
		a.instances("0 Succeeded running, 1 Succeeded running")
		a.rest()
		a.instances(want)
	}
	a := newPool(t, 1, "", "")
	a.post(instancesURL+"/0/simulateEviction", "").refused(409, "OperationNotAllowed")
	if a.Evict(pool) == nil {
		t.Error("a regular scale set was evicted")
	}
}

func TestMaintenanceControlRefusesForcedDeletion(t *testing.T) {
	a := newPool(t, 2, "", "")
	a.post(pool+"/delete?forceDeletion=true", `{"instanceIds":["0"]}`).ends("Succeeded")
	a.create(pool+"/providers/Microsoft.Maintenance/configurationAssignments/weekly", `{}`)
	a.post(pool+"/delete?forceDeletion=true", `{"instanceIds":["1"]}`).refused(409, "OperationNotAllowed")
	a.post(pool+"/delete", `{"instanceIds":["*"]}`).ends("Succeeded")
	a.instances("")
}

func TestExtensionsAreOneTruth(t *testing.T) {
	const inModel = "properties.virtualMachineProfile.extensionProfile.extensions.#.name"
	a := newPool(t, 1, "", `"extensionProfile":{"extensions":[{"name":"a","properties":{"protectedSettings":{"key":"secret"}}}]},`)
	a.create(pool+"/extensions/b", `{"properties":{"type":"CustomScript"}}`)
	a.get(pool).has(inModel, `["a","b"]`)
	if body := a.get(pool).body + a.get(pool+"/extensions").body + a.get(instancesURL).body; strings.Contains(body, `"secret"`) {
		t.Errorf("protected settings are shown: %s", body)
	}
	a.delete(pool + "/extensions/a").ends("Succeeded")
	a.get(pool).has(inModel, `["b"]`)

	a.inject(fakearm.Rule{Effect: fakearm.FailOperation, Code: "VMExtensionProvisioningError", Message: "exit status 7"})
	a.put(pool, capacity(2)).ends("Failed")
	a.instances("0 Succeeded running, 1 Failed running")
	a.get(instancesURL+"/1/instanceView").has("extensions.0.statuses.0.message", "exit status 7")
}

func TestFlexibleInstancesAreVirtualMachines(t *testing.T) {
	a := newPool(t, 2, `"orchestrationMode":"Flexible",`, "")
	name := a.get(instancesURL).has("value.#", "2").has("value.0.properties", "").text("value.0.instanceId")
	a.get(computes+"virtualMachines?$filter='virtualMachineScaleSet/id' eq '"+pool+"'").has("value.0.name", name).has("value.#", "2")
	a.get(networks+"networkInterfaces").has("value.#", "2")
	a.delete(computes + "virtualMachines/" + name).ends("Succeeded")
	a.get(pool).has("sku.capacity", "1")
	a.patch(pool, `{"properties":{"orchestrationMode":"Uniform"}}`).refused(409, "PropertyChangeNotAllowed")
	a.delete(pool).ends("Succeeded")
	a.get(group+"/resources").has("value.#.name", `["vnet"]`)
}

func TestPagesSurviveADeletion(t *testing.T) {
	a := newNetwork(t, fakearm.Options{PageSize: 2})
	a.create(pool, scaleSetBody(5, "", ""))
	page := a.get(instancesURL)
	a.delete(instancesURL + "/0").ends("Succeeded")
	pages := []string{page.text("value.#.instanceId")}
	for page.text("nextLink") != "" {
		page = a.get(page.text("nextLink"))
		pages = append(pages, page.text("value.#.instanceId"))
	}
	if want := []string{`["0","1"]`, `["2","3"]`, `["4"]`}; !slices.Equal(pages, want) {
		t.Errorf("pages are %v; want %v", pages, want)
	}
}

func TestVirtualMachineLeavesItsDiskAndInterface(t *testing.T) {
	const vm = computes + "virtualMachines/vm"
	a := newNetwork(t, fakearm.Options{})
	a.put(vm, vmBody("nic", "")).refused(404, "NotFound")
	a.create(networks+"networkInterfaces/nic", nicBody)
	a.create(vm, vmBody("nic", ""))
	a.put(vm+"2", vmBody("nic", "")).refused(400, "NicInUse")
	a.patch(vm, `{"properties":{"priority":"Spot"}}`).refused(409, "PropertyChangeNotAllowed")
	disk := a.get(vm).text("properties.storageProfile.osDisk.managedDisk.id")
	a.get(disk).has("managedBy", vm).has("properties.diskState", "Attached")
	a.delete(disk).refused(409, "OperationNotAllowed")
	a.delete(networks+"networkInterfaces/nic").refused(400, "NicInUse")
	a.post(vm+"/runCommand", "{}").refused(501, "NotImplemented")

	deletion := a.delete(vm)
	a.put(vm, vmBody("nic", "")).refused(409, "OperationNotAllowed")
	deletion.ends("Succeeded")
	a.get(disk).has("properties.diskState", "Unattached")
	a.get(networks+"networkInterfaces/nic").is(200).has("properties.virtualMachine", "")
}

func TestAKSKeepsScaleSetsInANodeGroup(t *testing.T) {
	const (
		cluster = group + "/providers/Microsoft.ContainerService/managedClusters/aks"
		sets    = subscription + "/resourceGroups/MC_g_aks_eastus/providers/Microsoft.Compute/virtualMachineScaleSets"
	)
	profiles := func(name string) string {
		return fmt.Sprintf(`{"location":"eastus","properties":{"agentPoolProfiles":[{"name":%q,"count":2,"mode":"System"}]}}`, name)
	}
	a := newNetwork(t, fakearm.Options{})
	creation := a.put(cluster, profiles("system")).is(201).state("Creating")
	a.put(cluster+"/agentPools/user", `{}`).refused(409, "OperationNotAllowed")
	creation.ends("Succeeded")
	a.put(cluster, profiles("other")).refused(400, "BadRequest")
	a.create(cluster+"/agentPools/user", `{"properties":{"count":1,"vnetSubnetID":"`+subnet+`"}}`)
	a.create(cluster, eastus)
	set := a.get(sets).has("value.#.tags.aks-managed-poolName", `["system","user"]`).has("value.#.sku.capacity", "[2,1]").text("value.1.id")

	a.create(set, capacity(3))
	a.get(cluster).has("properties.agentPoolProfiles.#.count", "[2,3]")
	a.put(cluster+"/agentPools/user", `{"properties":{"count":1}}`).state("Scaling").ends("Succeeded")
	a.get(set).has("sku.capacity", "1")
	a.post(cluster+"/listClusterAdminCredential", "").has("kubeconfigs.0.name", "clusterAdmin")
	a.delete(cluster+"/agentPools/system").refused(400, "OperationNotAllowed")

	a.delete(group).ends("Succeeded")
	if left := a.Resources(); len(left) > 0 {
		t.Errorf("left over: %v", left)
	}
}

func TestASizeCanBeRestrictedInOneZone(t *testing.T) {
	a := newNetwork(t, fakearm.Options{RestrictedSizes: []string{"Standard_D2s_v3@eastus/1"}})
	a.put(pool, with(scaleSetBody(1, "", ""), "zones", `["1","2"]`)).refused(409, "SkuNotAvailable")
	a.create(pool, with(scaleSetBody(1, "", ""), "zones", `["2"]`))
	const skus, restriction = subscription + "/providers/Microsoft.Compute/skus?$filter=location eq ",
		`value.#(name=="Standard_D2s_v3").restrictions`
	a.get(skus+"'eastus'").has(restriction+".0.[type,restrictionInfo.zones]", `["Zone",["1"]]`)
	a.get(skus+"'westus2'").has(restriction, "[]")
	if err := (fakearm.Options{RestrictedSizes: []string{"Standard_D2s_v3@eastus/4"}}).Validate(); err == nil {
		t.Error("zone 4 was accepted")
	}
}

func TestEtagsMoveWithPowerAndTags(t *testing.T) {
	a := newPool(t, 1, "", "")
	for _, action := range []string{"manualupgrade", "powerOff", "start", "restart"} {
		a.post(pool+"/"+action, `{"instanceIds":["0"]}`).ends("Succeeded")
	}
	a.get(pool).has("etag", `"3"`) // two more than after its creation, as recorded

	for _, id := range []string{pool, vnet} {
		read := a.get(id)
		a.patch(id+"/providers/Microsoft.Resources/tags/default", `{"operation":"Merge","properties":{"tags":{"a":"1"}}}`).is(200)
		a.send("PUT", id, read.body, "If-Match", read.text("etag")).refused(412, "PreconditionFailed")
	}
}

func TestAnInstanceJoinsAndLeavesABackendPool(t *testing.T) {
	const (
		instance = instancesURL + "/1"
		pools    = "properties.networkProfileConfiguration.networkInterfaceConfigurations.0." + nicIP + "loadBalancerBackendAddressPools"
		members  = "properties.backendAddressPools.0.properties.backendIPConfigurations.#.id"
	)
	a := newPool(t, 2, "", "")
	a.delete(instancesURL + "/0").ends("Succeeded") // so that a new interface would get a lower address
	outside := a.get(instance).body
	a.put(instance, with(outside, pools, inBackendPool)).refused(400, "InvalidResourceReference")
	a.create(balancer, `{"location":"eastus","properties":{"backendAddressPools":[{"name":"p"}]}}`)
	join := func() {
		a.create(instance, with(outside, pools, inBackendPool))
		a.get(instance).has(pools, inBackendPool).has("properties.latestModelApplied", "true")
		a.get(balancer).has(members, `["`+instance+`/networkInterfaces/nic/ipConfigurations/ip"]`)
	}
	join()
	a.get(instance+"/networkInterfaces/nic").has(privateAddress, "10.0.0.5")
	a.delete(balancer).refused(400, "LoadBalancerInUseByVirtualMachineScaleSet")
	a.create(instance, outside)
	a.get(balancer).has(members, "")

	join()
	a.patch(pool, newImage).ends("Succeeded")
	a.post(pool+"/manualupgrade", `{"instanceIds":["1"]}`).ends("Succeeded")
	a.get(instance).has(pools, "")
	a.delete(balancer).ends("Succeeded")
}
