package fakearm_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/sjson"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/fakearm/internal/rules"
)

var update = flag.Bool("update", false, "rewrite the table in docs/refusals.md")

const (
	machine   = computes + "virtualMachines/vm"
	publicIP  = networks + "publicIPAddresses/ip"
	otherNet  = networks + "virtualNetworks/other"
	locks     = "/providers/Microsoft.Authorization/locks/"
	inProfile = "properties.virtualMachineProfile."
	setIP     = inProfile + "networkProfile.networkInterfaceConfigurations.0.properties.ipConfigurations.0.properties."
	nicIP     = "properties.ipConfigurations.0.properties."
	firstPool = "properties.agentPoolProfiles.0."

	standardIP = `{"location":"eastus","zones":["1"],"sku":{"name":"Standard"},
		"properties":{"publicIPAllocationMethod":"Static","dnsSettings":{"domainNameLabel":"taken"}}}`
	natRuleBody = `{"name":"ssh","properties":{"protocol":"Tcp","frontendPort":22,"backendPort":22,
		"frontendIPConfiguration":{"id":"` + balancer + `/frontendIPConfigurations/f"}}}`
	balancerBody = `{"location":"eastus","sku":{"name":"Standard"},"properties":{"backendAddressPools":[{"name":"p"}],
		"frontendIPConfigurations":[{"name":"f","properties":{"publicIPAddress":{"id":"` + publicIP + `"}}}],
		"inboundNatRules":[` + natRuleBody + `]}}`
	clusterBody = `{"location":"eastus","properties":{"kubernetesVersion":"1.33.2",
		"agentPoolProfiles":[{"name":"system","mode":"System","count":1}]}}`
	inBackendPool = `[{"id":"` + balancer + `/backendAddressPools/p"}]`
	onNATRule     = `[{"id":"` + balancer + `/inboundNatRules/ssh"}]`
)

// with sets members of a document. It takes pairs of an sjson path and JSON.
func with(document string, pairs ...string) string {
	for i := 0; i < len(pairs); i += 2 {
		document = must(sjson.SetRaw(document, pairs[i], pairs[i+1]))
	}
	return document
}

func quote(text string) string { return `"` + text + `"` }

func long(n int) string { return strings.Repeat("x", n) }

// newEstate returns an Azure that has one of each thing that the rules are about.
func newEstate(t failer) *azure {
	a := newNetwork(t, fakearm.Options{NoThrottle: true, CoreQuota: 100})
	a.create(otherNet, strings.ReplaceAll(vnetBody, "10.0.0.0/8", "10.0.0.0/15"))
	a.create(publicIP, standardIP)
	a.create(balancer, balancerBody)
	a.create(networks+"networkInterfaces/nic", with(nicBody,
		nicIP+"loadBalancerBackendAddressPools", inBackendPool, nicIP+"loadBalancerInboundNatRules", onNATRule))
	a.create(networks+"networkInterfaces/spare", nicBody)
	a.create(machine, vmBody("nic", ""))
	a.create(pool, with(scaleSetBody(2, `"singlePlacementGroup":false,`, ""), "zones", `["1","2"]`))
	a.create(aks, clusterBody)
	return a
}

// breach is a request that one rule refuses, once others have been made.
type breach struct {
	before            []step
	method, url, body string
	status            int
	code              string
}

func (b breach) after(method, url, body string) breach {
	b.before = append(slices.Clip(b.before), step{method: method, url: url, body: body})
	return b
}

func (b breach) later(wait time.Duration) breach {
	b.before[len(b.before)-1].wait = wait
	return b
}

// answer makes the earlier requests, and then the one that is to be refused.
func (b breach) answer(t *testing.T) reply {
	a := newEstate(t)
	for _, s := range b.before {
		a.send(s.method, s.url, s.body)
		a.advance(s.wait)
	}
	return a.send(b.method, b.url, b.body)
}

func refusedPut(code, url, body string, pairs ...string) breach {
	return breach{method: "PUT", url: url, body: with(body, pairs...), status: 400, code: code}
}

func invalidPut(url, body string, pairs ...string) breach {
	return refusedPut("InvalidParameter", url, body, pairs...)
}

func fixedIn(url, path, value string) breach {
	return breach{method: "PATCH", url: url, body: with("{}", path, value), status: 409, code: "PropertyChangeNotAllowed"}
}

// breaches are keyed by words that only their rule's description has.
func breaches() map[string][]breach {
	const (
		newSet, newVM, newNIC = pool + "2", machine + "2", networks + "networkInterfaces/new"
		system, user          = aks + "/agentPools/system", aks + "/agentPools/user"
		version, poolVersion  = "properties.kubernetesVersion", "properties.orchestratorVersion"
	)
	set, vm, flex := scaleSetBody(1, "", ""), vmBody("spare", ""), scaleSetBody(1, `"orchestrationMode":"Flexible",`, "")
	locked := func(method, url, body string) breach {
		return breach{method: method, url: url, body: body, status: 409, code: "ScopeLocked"}
	}
	level := func(name string) string { return with("{}", "properties.level", quote(name)) }
	whileDeleting := func(method, url, body string) breach {
		return breach{method: method, url: url, body: body, status: 400, code: "InvalidParameter"}.after("DELETE", instancesURL+"/0", "")
	}
	whileReserved := func(b breach) breach {
		b.status, b.code = 400, "NicReservedForAnotherVm"
		return b.after("PUT", machine+"big", with(vm, "properties.hardwareProfile.vmSize", `"Standard_M128s"`)).later(179 * time.Second)
	}
	whileStopped := func(method, url, body string) breach {
		b := breach{method: method, url: url, body: body, status: 400, code: "OperationNotAllowed"}
		return b.after("PUT", user, "{}").later(time.Hour).after("POST", aks+"/stop", "").later(time.Hour)
	}
	otherSubnet := quote(otherNet + "/subnets/nodes")
	return map[string][]breach{
		"An api-version": {
			{
				method: "GET", url: "https://" + fakearm.Host + pool + "?api-version=1999-01-01",
				status: 400, code: "NoRegisteredProviderFound",
			},
			refusedPut("NoRegisteredProviderFound", "https://"+fakearm.Host+vnet+"?api-version=latest", vnetBody),
		},
		"A top-level type": {{
			method: "PUT", url: computes + "virtualMachineScaleSet/a", body: set, status: 404, code: "InvalidResourceType",
		}},
		"under a lock": {
			locked("DELETE", instancesURL+"/0", "").after("PUT", group+locks+"l", level("CanNotDelete")),
			locked("DELETE", machine, "").after("PUT", subscription+locks+"l", level("CanNotDelete")),
			locked("DELETE", group, "").after("PUT", vnet+locks+"l", level("CanNotDelete")),
			locked("PUT", newNIC, nicBody).after("PUT", group+locks+"l", level("ReadOnly")),
			locked("POST", pool+"/restart", "").after("PUT", pool+locks+"l", level("ReadOnly")),
		},
		"A name with any": {refusedPut("InvalidResourceName", computes+"availabilitySets/a:b", eastus)},
		"A tag whose": {
			refusedPut("InvalidTagNameCharacters", pool, `{"tags":{"kubernetes.io/cluster/x":"owned"}}`),
			refusedPut("InvalidTagNameCharacters", user, `{"properties":{"tags":{"a/b":""}}}`),
			refusedPut("InvalidTagNameLength", group, eastus, "tags."+long(513), `""`),
			refusedPut("InvalidTagValueLength", vnet+"/providers/Microsoft.Resources/tags/default",
				"{}", "properties.tags.a", quote(long(257))),
		},
		"A member of the wrong type": {
			invalidPut(newSet, set, "properties.overprovision", `"maybe"`),
			invalidPut(newSet, set, "properties.upgradePolicy.mode", `"Sometimes"`),
			invalidPut(newVM, vm, "properties.storageProfile.dataDisks", `{}`),
			invalidPut(user, "{}", "properties.mode", `"Admin"`),
			refusedPut("BadRequest", newSet, set, "properties.overprovison", "false"),
			refusedPut("InvalidRequestFormat", newNIC, nicBody, nicIP+"privateIPAllocationMethod", `"Random"`),
		},
		"the orchestration mode": {
			fixedIn(pool, inProfile+"priority", `"Spot"`), fixedIn(pool, "properties.orchestrationMode", `"Flexible"`),
			fixedIn(pool, "extendedLocation.name", `"losangeles"`), fixedIn(pool, inProfile+"osProfile.computerNamePrefix", `"other"`),
		},
		"the OS disk's storage type": {
			fixedIn(pool, inProfile+"storageProfile.osDisk.managedDisk.storageAccountType", `"Standard_LRS"`),
			fixedIn(pool, "properties.platformFaultDomainCount", "1"), fixedIn(pool, "zones", `["1"]`),
		},
		"the OS type or the admin user": {
			fixedIn(pool, inProfile+"storageProfile.osDisk.osType", `"Windows"`), fixedIn(pool, inProfile+"osProfile.adminUsername", `"v"`),
		},
		"between a marketplace": {fixedIn(pool, inProfile+"storageProfile.imageReference.communityGalleryImageId",
			`"/CommunityGalleries/g/Images/i"`)},
		"singlePlacementGroup": {fixedIn(pool, "properties.singlePlacementGroup", "true")},
		"Moving to a subnet": {
			refusedPut("VMScaleSetCannotBeUpdatedToReferenceSubnetsFromDifferentVirtualNetworks",
				pool, set, setIP+"subnet.id", otherSubnet),
		},
		"A Flexible set with": {
			invalidPut(newSet, flex, "identity.type", `"SystemAssigned"`), invalidPut(newSet, flex, "properties.overprovision", "true"),
		},
		"availability set, scale set": {
			fixedIn(machine, "properties.priority", `"Spot"`), fixedIn(machine, "zones", `["1"]`),
			fixedIn(machine, "properties.osProfile.customData", `"Ym9vdA=="`),
		},
		"the SSH keys": {
			fixedIn(machine, "properties.osProfile.computerName", `"other"`),
			fixedIn(machine, "properties.storageProfile.imageReference.sku", `"t"`),
			fixedIn(machine, "properties.osProfile.linuxConfiguration.ssh.publicKeys", `[{"keyData":"k"}]`),
		},
		"OS disk smaller": {refusedPut("BadRequest", machine, "{}", "properties.storageProfile.osDisk.diskSizeGB", "20")},
		"Adding or removing": {
			refusedPut("AddingOrDeletingNetworkInterfacesOnARunningVirtualMachineNotSupported", machine, vmBody("nic", ""),
				"properties.networkProfile.networkInterfaces.1.id", quote(networks+"networkInterfaces/spare")),
		},
		"A name over 64": {invalidPut(pool+long(61), set), invalidPut(pool+long(41), flex)},
		"A computer name": {
			invalidPut(newSet, set, inProfile+"storageProfile.osDisk.osType",
				`"Windows"`, inProfile+"osProfile.computerNamePrefix", quote(long(10))),
			invalidPut(machine+long(14), vm, "properties.storageProfile.osDisk.osType", `"Windows"`),
		},
		"A reserved admin": {invalidPut(newSet, set, inProfile+"osProfile.adminUsername", `"admin"`)},
		"Having no image": {
			invalidPut(newSet, set, inProfile+"storageProfile", "null"), invalidPut(newSet, set, inProfile+"osProfile", "null"),
			invalidPut(newSet, set, inProfile+"networkProfile", "null"), invalidPut(newVM, vm, "properties.storageProfile", "null"),
		},
		"not base64": {invalidPut(newSet, set, inProfile+"osProfile.customData", `"#cloud-config"`)},
		"one LUN":    {invalidPut(newSet, set, inProfile+"storageProfile.dataDisks", `[{"lun":1},{"lun":1}]`)},
		"ephemeral": {
			invalidPut(newSet, set, inProfile+"priority", `"Spot"`, inProfile+"storageProfile.osDisk.diffDiskSettings.option", `"Local"`),
		},
		"going or gone": {
			whileDeleting("PUT", instancesURL+"/0", "{}"), whileDeleting("POST", instancesURL+"/0/restart", ""),
			whileDeleting("POST", pool+"/manualupgrade", `{"instanceIds":["0","1"]}`),
		},
		"180 seconds": {
			whileReserved(breach{method: "DELETE", url: networks + "networkInterfaces/spare"}),
			whileReserved(breach{method: "PUT", url: newVM, body: vm}),
		},
		"In Network, a name": {
			refusedPut("InvalidResourceName", networks+"routeTables/"+long(81), eastus),
			refusedPut("InvalidResourceName", otherNet, vnetBody, "properties.subnets.0.name", `"a b"`),
		},
		"longer than /29": {refusedPut("NetcfgInvalidSubnet", vnet+"/subnets/s", subnetBody("10.1.0.0/31", ""))},
		"Peering networks": {
			refusedPut("VnetAddressSpacesOverlap", vnet+"/virtualNetworkPeerings/p",
				"{}", "properties.remoteVirtualNetwork.id", quote(otherNet)),
		},
		"A DNS label": {
			refusedPut("DnsRecordInUse", publicIP+"2", standardIP),
			refusedPut("InvalidDomainNameLabel", publicIP+"2", standardIP, "properties.dnsSettings.domainNameLabel", `"1st"`),
		},
		"not static": {
			refusedPut("StandardAndStandardV2SkuPublicIPAddressesMustBeStatic", publicIP,
				standardIP, "properties.publicIPAllocationMethod", `"Dynamic"`),
		},
		"the zones or the SKU": {
			refusedPut("ResourceAvailabilityZonesCannotBeModified", publicIP, standardIP, "zones", `["2"]`),
			refusedPut("SkuCannotBeChangedOnUpdate", publicIP, standardIP, "sku.name", `"Basic"`),
		},
		"A Basic address on": {
			refusedPut("PublicIPAndLBSkuDoNotMatch", balancer, strings.Replace(balancerBody, publicIP, publicIP+"2", 1)).
				after("PUT", publicIP+"2", eastus).later(time.Minute),
		},
		"A port out of range": {
			refusedPut("PortValueOutOfRange", balancer+"/inboundNatRules/r", natRuleBody, "properties.frontendPort", "99999"),
			refusedPut("InvalidRequestFormat", balancer, balancerBody, "properties.loadBalancingRules", `[{"name":"r"}]`),
		},
		"names no source": {
			refusedPut("SecurityRuleParametersMissing", networks+"networkSecurityGroups/new", eastus, "properties.securityRules",
				`[{"name":"r","properties":{"priority":100,"destinationAddressPrefix":"*"}}]`),
			refusedPut("SecurityRuleParametersMissing", networks+"networkSecurityGroups/new", eastus, "properties.securityRules",
				`[{"name":"r","properties":{"priority":100,"sourceAddressPrefixes":["10.0.0.0/8"]}}]`),
		},
		"Two rules with": {
			refusedPut("RulesUseSameFrontendPortAndProtocol", balancer+"/inboundNatRules/r", natRuleBody),
			refusedPut("RulesUseSameFrontendPortAndProtocol", balancer, balancerBody, "properties.loadBalancingRules", "["+natRuleBody+"]"),
		},
		"An inbound NAT rule": {refusedPut("InboundNatRuleInUse", newNIC, nicBody, nicIP+"loadBalancerInboundNatRules", onNATRule)},
		"Joining a backend pool": {
			refusedPut("BackendIPConfigurationsDontUseSameVnet", newNIC, nicBody,
				nicIP+"subnet.id", otherSubnet, nicIP+"loadBalancerBackendAddressPools", inBackendPool),
			refusedPut("BackendIPConfigurationsDontUseSameVnet", newSet, set,
				setIP+"subnet.id", otherSubnet, setIP+"loadBalancerBackendAddressPools", inBackendPool),
		},
		"a stopped cluster": {
			whileStopped("PUT", aks, clusterBody), whileStopped("PUT", user, "{}"), whileStopped("DELETE", user, ""),
			whileStopped("POST", aks+"/stop", ""),
		},
		"A Kubernetes version": {
			refusedPut("K8sVersionNotSupported", aks+"2", clusterBody, version, `"9.99.9"`),
			refusedPut("K8sVersionNotSupported", user, "{}", poolVersion, `"newest"`),
		},
		"A downgrade": {
			refusedPut("OperationNotAllowed", aks, eastus, version, `"1.33.1"`),
			refusedPut("OperationNotAllowed", system, "{}", poolVersion, `"1.30"`),
		},
		"Skipping a minor": {refusedPut("OperationNotAllowed", aks, eastus, version, `"1.35.0"`)},
		"A pool newer": {
			refusedPut("NodePoolMcVersionIncompatible", system, "{}", poolVersion, `"1.33.3"`),
			refusedPut("NodePoolMcVersionIncompatible", user, "{}", poolVersion, `"1.29.0"`),
			refusedPut("NodePoolMcVersionIncompatible", aks, eastus, version, `"1.37.0"`, "properties.supportPlan", `"AKSLongTermSupport"`),
		},
		"service range": {refusedPut("ServiceCidrOverlapExistingSubnetsCidr",
			aks+"2", clusterBody, firstPool+"vnetSubnetID", quote(subnet))},
		"no System pool": {
			refusedPut("MustDefineAtLeastOneSystemPool", aks+"2", clusterBody, firstPool+"mode", `"User"`),
			refusedPut("MustDefineAtLeastOneSystemPool", system, "{}", "properties.mode", `"User"`),
		},
		"A System pool that": {
			invalidPut(aks+"2", clusterBody, firstPool+"scaleSetPriority", `"Spot"`), invalidPut(system, "{}", "properties.count", "0"),
			invalidPut(user, `{"properties":{"mode":"System","osType":"Windows"}}`),
			invalidPut(system, "{}", "properties.powerState.code", `"Stopped"`),
		},
		"a lowercase letter": {invalidPut(user+"-1", "{}"), invalidPut(user+"win", "{}", "properties.osType", `"Windows"`)},
		"`maxPods`": {
			refusedPut("PropertyChangeNotAllowed", system, "{}", "properties.vmSize", `"Standard_D4s_v3"`),
			refusedPut("PropertyChangeNotAllowed", system, "{}", "properties.availabilityZones", `["1"]`),
			refusedPut("PropertyChangeNotAllowed", aks, clusterBody, firstPool+"maxPods", "30"),
		},
	}
}

func breachesOf(t *testing.T, rule rules.Rule) (found []breach) {
	for words, some := range breaches() {
		if strings.Contains(rule.Refuses, words) {
			if found != nil {
				t.Fatalf("two sets of requests are for the rule %q", rule.Refuses)
			}
			found = some
		}
	}
	if found == nil {
		t.Fatalf("no request breaks the rule %q", rule.Refuses)
	}
	return found
}

// Each write is sent again without its rule, to prove that it is the rule that refuses it.
func TestEveryRuleRefuses(t *testing.T) {
	table := rules.Table
	defer func() { rules.Table = table }()
	for i, rule := range table {
		t.Run(rule.Refuses, func(t *testing.T) {
			for _, b := range breachesOf(t, rule) {
				rules.Table = table
				refusal := b.answer(t).refused(b.status, b.code)
				rules.Table = slices.Delete(slices.Clone(table), i, i+1)
				if b.method != "GET" && b.answer(t).body == refusal.body {
					t.Errorf("%s %s is refused without the rule too: %s", b.method, b.url, refusal.body)
				}
			}
		})
	}
}

func TestTheManualListsEveryRule(t *testing.T) {
	const page, heading = "../docs/refusals.md", "| Types | Refused | Answer | Source |\n|---|---|---|---|\n"
	text := string(must(os.ReadFile(page)))
	want, _, _ := strings.Cut(text, heading)
	want += heading
	for _, rule := range rules.Table {
		var types, answers []string
		for _, fullType := range rule.Types {
			_, name, _ := strings.Cut(fullType, "/")
			types = append(types, name)
		}
		for _, b := range breachesOf(t, rule) {
			if answer := fmt.Sprintf("%d `%s`", b.status, b.code); !slices.Contains(answers, answer) {
				answers = append(answers, answer)
			}
		}
		want += fmt.Sprintf("| %s | %s | %s | %s |\n", strings.Join(types, ", "), rule.Refuses, strings.Join(answers, ", "), rule.Source)
	}
	if *update {
		if err := os.WriteFile(page, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(text, want); diff != "" {
		t.Errorf("%s is out of date; run this test with -update:\n%s", page, diff)
	}
}

func TestWhatIsReadCanBeWrittenBack(t *testing.T) {
	a := newEstate(t)
	for _, r := range a.Resources() {
		a.create(r.ID, a.get(r.ID).body)
	}
	if gaps := a.Gaps(); len(gaps) > 0 {
		t.Errorf("the fake does not know what it said itself: %v", gaps)
	}
}

func TestValuesGetTheirTypesAndNewMembersAreKept(t *testing.T) {
	a := newPool(t, 1, `"upgradePolicy":{"mode":"manual"},"additionalCapabilities":{},"teleportation":true,`, "")
	a.patch(pool, with("{}", inProfile+"storageProfile.osDisk.diskSizeGB", `"64"`, "properties.overprovision", `"True"`)).is(200)
	a.get(pool).has("properties.[upgradePolicy.mode,overprovision,teleportation,additionalCapabilities]", `["Manual",true,true]`).
		has("["+inProfile+"storageProfile.osDisk.diskSizeGB]", "[64]")
	want := fakearm.Gap{What: "Microsoft.Compute/virtualMachineScaleSets member properties.teleportation", Stored: true, Requests: 1}
	if gaps := a.Gaps(); !slices.Equal(gaps, []fakearm.Gap{want}) {
		t.Errorf("the gaps are %v; want %v", gaps, want)
	}
	a.patch("https://"+fakearm.Host+pool+"?api-version=2030-01-01", `{"properties":{"upgradePolicy":{"mode":"Clairvoyant"}}}`).is(200)
}

func TestALockGoesAndCoversOnlyItsScope(t *testing.T) {
	a := newEstate(t)
	a.put(pool+locks+"l", `{"properties":{"level":"Strict"}}`).refused(400, "InvalidLockLevel")
	a.put(pool+locks+"l", `{"properties":{"level":"CanNotDelete"}}`).is(201)
	a.get(group+locks).has("value.#.name", `["l"]`)
	a.get(vnet+locks).has("value.#", "0")
	a.create(pool, capacity(3))
	a.delete(machine).ends("Succeeded")
	a.delete(pool).refused(409, "ScopeLocked")
	a.delete(pool + locks + "l").is(200)
	a.delete(pool).ends("Succeeded")
}

func TestAReservationEnds(t *testing.T) {
	const nic = networks + "networkInterfaces/spare"
	a := newEstate(t)
	fault := a.inject(fakearm.Rule{Effect: fakearm.FailOperation, Code: "AllocationFailed", Count: 1})
	a.put(machine+"2", vmBody("spare", "")).ends("Failed")
	wantHits(t, fault, 1)
	a.delete(machine + "2").ends("Succeeded")
	a.delete(nic).refused(400, "NicReservedForAnotherVm")
	a.advance(180 * time.Second)
	a.create(machine+"3", vmBody("spare", ""))

	// The machine that an interface is kept for can have it, and that frees it.
	a.delete(machine + "3").ends("Succeeded")
	a.put(machine+"4", with(vmBody("spare", ""), "properties.hardwareProfile.vmSize", `"Standard_M128s"`)).refused(409,
		"OperationNotAllowed")
	a.create(machine+"4", vmBody("spare", ""))
	a.delete(machine + "4").ends("Succeeded")
	a.delete(nic).ends("Succeeded")
}

func TestAGoneInstanceIsNotActiveAndADeletionCanBeRepeated(t *testing.T) {
	a := newPool(t, 2, "", "")
	a.delete(instancesURL + "/0").is(202)
	a.delete(instancesURL + "/0").is(202)
	a.post(pool+"/delete", `{"instanceIds":["0"]}`).ends("Succeeded")
	a.put(instancesURL+"/0", "{}").refused(400, "InvalidParameter").
		has("error.message", "The provided instanceId 0 is not an active Virtual Machine Scale Set VM instanceId.")
}
