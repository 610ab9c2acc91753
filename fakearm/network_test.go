package fakearm_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/azsim/azsim/fakearm"
)

const privateAddress = "properties.ipConfigurations.0.properties.privateIPAddress"

func subnetBody(prefix, members string) string {
	return fmt.Sprintf(`{"properties":{%s"addressPrefix":%q}}`, members, prefix)
}

func nicWith(members string) string {
	return strings.Replace(nicBody, `"subnet":`, members+`"subnet":`, 1)
}

func TestInlineAndChildSubnetsAreOneTruth(t *testing.T) {
	a := newNetwork(t, fakearm.Options{})
	a.create(vnet+"/subnets/extra", subnetBody("10.1.0.0/24", ""))
	read := a.get(vnet).has("properties.subnets.#.name", `["nodes","extra"]`)
	a.put(vnet, read.body).state("Succeeded") // nothing changes, so it takes no time
	a.create(vnet, vnetBody)
	a.get(vnet+"/subnets/extra").refused(404, "NotFound")
	a.get(networks+"virtualNetworks/none/subnets/extra").refused(404, "ResourceNotFound")
	a.put(vnet+"/subnets/extra", subnetBody("10.0.1.0/24", "")).refused(400, "NetcfgSubnetRangesOverlap")
	a.put(vnet+"/subnets/extra", subnetBody("11.0.0.0/24", "")).refused(400, "NetcfgSubnetRangeOutsideVnet")
}

func TestAddressesAreTheLowestFreeOnes(t *testing.T) {
	static := func(address string) string {
		return nicWith(`"privateIPAllocationMethod":"Static","privateIPAddress":"` + address + `",`)
	}
	const nic = networks + "networkInterfaces/"
	a := newNetwork(t, fakearm.Options{})
	a.create(subnet, subnetBody("10.0.0.0/29", ""))
	a.put(nic+"a", static("10.0.0.5")).is(201)
	a.put(nic+"b", nicBody).has(privateAddress, "10.0.0.4")
	a.put(nic+"b", nicBody).has(privateAddress, "10.0.0.4")
	a.put(nic+"c", static("10.0.0.5")).refused(400, "PrivateIPAddressInUse")
	a.put(nic+"c", static("10.0.0.7")).refused(400, "PrivateIPAddressInReservedRange")
	a.put(nic+"c", nicBody).has(privateAddress, "10.0.0.6")
	a.put(nic+"d", nicBody).refused(400, "SubnetIsFull")
	a.put(pool, scaleSetBody(1, "", "")).refused(400, "SubnetIsFull")
	a.delete(nic + "b").ends("Succeeded")
	a.put(nic+"d", nicBody).has(privateAddress, "10.0.0.4")
}

func TestDualStack(t *testing.T) {
	a := newNetwork(t, fakearm.Options{})
	a.create(vnet, `{"properties":{"addressSpace":{"addressPrefixes":["10.0.0.0/8","2001:db8::/56"]},
		"subnets":[{"name":"nodes","properties":{"addressPrefixes":["10.0.0.0/16","2001:db8::/64"]}}]}}`)
	a.put(networks+"networkInterfaces/nic", nicWith(`"privateIPAddressVersion":"IPv6",`)).has(privateAddress, "2001:db8::4")
}

func TestASubnetIsOfNoUseInAnotherRegion(t *testing.T) {
	a := newNetwork(t, fakearm.Options{})
	for address, body := range map[string]string{networks + "networkInterfaces/nic": nicBody, pool: scaleSetBody(1, "", "")} {
		a.put(address, strings.Replace(body, `"eastus"`, `"westus2"`, 1)).refused(400, "InvalidResourceReference")
		a.put(address, strings.Replace(body, `"eastus"`, `"East US"`, 1)).is(201)
	}
}

func TestReferencesMustResolveAndBlockDeletion(t *testing.T) {
	const nsg = networks + "networkSecurityGroups/nsg"
	a := newNetwork(t, fakearm.Options{})
	secured := subnetBody("10.0.0.0/16", `"networkSecurityGroup":{"id":"`+nsg+`"},`)
	a.put(subnet, secured).refused(400, "InvalidResourceReference")
	creation := a.put(nsg, eastus)
	a.put(subnet, secured).refused(429, "RetryableError").has("error.details.0.code", "ReferencedResourceNotProvisioned")
	creation.ends("Succeeded")
	a.create(subnet, secured)
	a.get(nsg).has("properties.subnets.#.id", `["`+subnet+`"]`).has("properties.defaultSecurityRules.#", "6")
	a.delete(nsg).refused(400, "InUseNetworkSecurityGroupCannotBeDeleted")

	a.create(pool, scaleSetBody(0, "", ""))
	a.delete(vnet).refused(400, "InUseSubnetCannotBeDeleted")
	a.put(vnet, `{"properties":{"subnets":[]}}`).refused(400, "InUseSubnetCannotBeDeleted")
	for _, id := range []string{pool, vnet, nsg} {
		a.delete(id).ends("Succeeded")
	}
	a.delete(vnet).is(204)
}

func TestANATGatewayOutlastsItsSubnet(t *testing.T) {
	const gateway = networks + "natGateways/out"
	a := newNetwork(t, fakearm.Options{})
	a.create(gateway, eastus)
	a.create(subnet, subnetBody("10.0.0.0/16", `"natGateway":{"id":"`+gateway+`"},`))
	a.delete(gateway).refused(400, "CannotDeleteNatGatewayAssociatedToSubnet")
	a.delete(subnet).ends("Succeeded")
	a.delete(gateway).ends("Succeeded")
}

func TestALoadBalancerGoesFromUnderAnInterface(t *testing.T) {
	const lb, nic = networks + "loadBalancers/lb", networks + "networkInterfaces/nic"
	a := newNetwork(t, fakearm.Options{})
	a.put(lb, `{"location":"eastus","properties":{"backendAddressPools":[{"name":"p"}]}}`).is(201).state("Succeeded")
	a.create(nic, nicWith(`"loadBalancerBackendAddressPools":[{"id":"`+lb+`/backendAddressPools/p"}],`))
	a.get(lb).has("properties.backendAddressPools.0.properties.backendIPConfigurations.0.id", nic+"/ipConfigurations/ip")
	a.delete(lb).ends("Succeeded")
	a.get(nic).has("properties.ipConfigurations.0.properties.loadBalancerBackendAddressPools", "[]")
}

func TestNetworkRunsOneOperationAtATime(t *testing.T) {
	a := newNetwork(t, fakearm.Options{})
	first := a.put(vnet+"/subnets/a", subnetBody("10.1.0.0/24", "")).is(201).state("Updating")
	a.put(vnet+"/subnets/a", subnetBody("10.1.0.0/24", "")).refused(409, "AnotherOperationInProgress")
	a.put(vnet+"/subnets/b", subnetBody("10.2.0.0/24", "")).refused(429,
		"RetryableError").has("error.details.0.code", "RetryableErrorDueToAnotherOperation")
	deletion := a.delete(vnet)
	first.poll().has("status", "Canceled")
	deletion.ends("Succeeded")
}

func TestPeeringsAndPrivateDNS(t *testing.T) {
	const other, zone = networks + "virtualNetworks/other", networks + "privateDnsZones/example.internal"
	a := newNetwork(t, fakearm.Options{})
	a.create(other, eastus)
	a.create(vnet+"/virtualNetworkPeerings/p", `{"properties":{"remoteVirtualNetwork":{"id":"`+other+`"}}}`)
	a.get(vnet).has("properties.virtualNetworkPeerings.0.properties.peeringState", "Initiated")
	a.create(other+"/virtualNetworkPeerings/p", `{"properties":{"remoteVirtualNetwork":{"id":"`+vnet+`"}}}`)
	a.get(vnet).has("properties.virtualNetworkPeerings.0.properties.peeringState", "Connected")

	a.create(zone, `{"location":"global"}`)
	a.create(zone+"/virtualNetworkLinks/l", `{"location":"global","properties":{"virtualNetwork":{"id":"`+vnet+`"}}}`)
	a.put(zone+"/A/api", `{"properties":{"aRecords":[{"ipv4Address":"10.0.0.100"}]}}`).is(201).has("properties.fqdn",
		"api.example.internal.")
	a.delete(zone).refused(409, "CannotDeleteResource")
}

func TestGroupDeletion(t *testing.T) {
	const elsewhere = subscription + "/resourceGroups/h"
	a := newPool(t, 2, "", "")
	a.create(elsewhere, eastus)
	a.create(elsewhere+"/providers/Microsoft.Network/networkInterfaces/nic", nicBody)
	blocked := a.delete(group).is(202)
	a.get(group).state("Deleting")
	a.put(networks+"routeTables/t", eastus).refused(409, "ResourceGroupBeingDeleted")
	a.rest()
	a.get(blocked.header.Get("Location")).refused(409, "ResourceGroupDeletionBlocked")
	a.get(group+"/resources").has("value.#.name", `["vnet"]`)

	a.delete(elsewhere).ends("Succeeded")
	a.delete(group).ends("Succeeded")
	a.get(pool).refused(404, "ResourceGroupNotFound")
}

func TestUnknownTypesFieldsAndCaseSurvive(t *testing.T) {
	const widget = group + "/providers/Microsoft.Web/sites/Mixed"
	a := newNetwork(t, fakearm.Options{})
	a.put(widget, `{"location":"East US","properties":{"big":12345678901234567890}}`).is(201).state("Succeeded")
	a.get(strings.ToUpper(widget)).has("id", widget).has("location", "eastus").has("properties.big", "12345678901234567890")
	a.patch(widget+"/providers/Microsoft.Resources/tags/default", `{"operation":"Merge","properties":{"tags":{"a":"1"}}}`).is(200)
	a.get(subscription+"/resources?$filter=tagName eq 'a' and tagValue eq '1'").has("value.#.name", `["Mixed"]`)
	a.post(widget+"/spin", "").refused(501, "NotImplemented")
}

func TestANewPrincipalTakesTimeToReplicate(t *testing.T) {
	const assignments = group + "/providers/Microsoft.Authorization/roleAssignments"
	a := newNetwork(t, fakearm.Options{})
	principal := a.put(pool, `{"identity":{"type":"SystemAssigned"},`+scaleSetBody(0, "", "")[1:]).text("identity.principalId")
	body := `{"properties":{"roleDefinitionId":"/providers/Microsoft.Authorization/roleDefinitions/r","principalId":"` + principal + `"}}`
	a.put(assignments+"/a", body).refused(400, "PrincipalNotFound")
	a.advance(time.Minute)
	a.put(assignments+"/a", body).is(201).has("properties.scope", group)
	a.put(assignments+"/b", body).refused(409, "RoleAssignmentExists")
	a.get(pool+"/providers/Microsoft.Authorization/roleAssignments").has("value.#.name", `["a"]`)
	a.delete(assignments + "/a").is(200)
	a.get(assignments+"/a").refused(404, "RoleAssignmentNotFound")
}
