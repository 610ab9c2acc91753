package fakearm_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/azsim/azsim/fakearm"
)

const (
	account     = group + "/providers/Microsoft.Storage/storageAccounts/logs"
	accountBody = `{"location":"eastus","kind":"StorageV2","sku":{"name":"Standard_LRS"}}`
	vault       = group + "/providers/Microsoft.KeyVault/vaults/secrets"
	vaultBody   = `{"location":"eastus","properties":{"tenantId":"` + fakearm.Tenant + `","sku":{"family":"A","name":"standard"}}}`
)

func TestStorageAccounts(t *testing.T) {
	const check = subscription + "/providers/Microsoft.Storage/checkNameAvailability"
	a := newNetwork(t, fakearm.Options{})
	a.put(account+"_1", accountBody).refused(400, "AccountNameInvalid")
	a.post(check, `{"name":"logs"}`).has("nameAvailable", "true")
	result := a.put(account, accountBody).is(202).header.Get("Location")
	a.get(result).is(202)
	a.rest()
	a.get(result).is(200).state("Succeeded").has("properties.primaryEndpoints.blob", "https://logs.blob.core.windows.net/")
	a.patch(account, `{"properties":{"accessTier":"Cool"}}`).is(200).has("[properties.accessTier,sku.tier]", `["Cool","Standard"]`)
	a.post(check, `{"name":"logs"}`).has("reason", "AlreadyExists")
	a.create("/subscriptions/other/resourceGroups/g", eastus)
	a.put(strings.Replace(account, fakearm.Subscription, "other", 1), accountBody).refused(409, "StorageAccountAlreadyTaken")

	before := a.post(account+"/listKeys", "").is(200)
	after := a.post(account+"/regenerateKey", `{"keyName":"key2"}`).has("keys.0.value", before.text("keys.0.value"))
	if after.text("keys.1.value") == before.text("keys.1.value") {
		t.Error("the regenerated key is the same")
	}
	a.put(account+"/blobServices/default/containers/c", `{}`).is(201)
	a.get(account+"/blobServices/default/containers").has("value.#.name", `["c"]`)
	a.delete(account).is(200)
}

func TestKeyVaults(t *testing.T) {
	const deleted = subscription + "/providers/Microsoft.KeyVault/locations/eastus/deletedVaults/secrets"
	policy := func(permissions string) string {
		return `{"properties":{"accessPolicies":[{"objectId":"o","permissions":{"secrets":[` + permissions + `]}}]}}`
	}
	a := newNetwork(t, fakearm.Options{})
	a.put(vault+"--1", vaultBody).refused(400, "VaultNameNotValid")
	a.put(vault, vaultBody).has("properties.vaultUri", "https://secrets.vault.azure.net/").ends("Succeeded")
	a.put(vault+"/accessPolicies/add", policy(`"get"`)).is(200)
	a.put(vault+"/accessPolicies/add", policy(`"list","set"`)).is(200)
	a.put(vault+"/accessPolicies/remove", policy(`"Set"`)).is(200)

	a.delete(vault).is(200)
	a.get(deleted).has("properties.vaultId", vault)
	a.put(vault, vaultBody).refused(409, "ConflictError")
	a.create(vault, `{"location":"eastus","properties":{"createMode":"recover"}}`)
	a.get(vault).has("properties.accessPolicies.#.permissions.secrets", `[["get","list"]]`)
	a.delete(vault).is(200)
	a.post(deleted+"/purge", "").is(200)
	a.get(deleted).is(404)
	a.create(vault, vaultBody)
	a.patch(vault, `{"properties":{"enablePurgeProtection":true}}`).is(200)
	a.delete(vault).is(200)
	a.post(deleted+"/purge", "").refused(400, "MethodNotAllowed")
}

func TestDNSZones(t *testing.T) {
	const public, private = networks + "dnsZones/example.org", networks + "privateDnsZones/example.internal"
	a := newNetwork(t, fakearm.Options{})
	a.put(public, `{"location":"global"}`).is(201).has("[properties.numberOfRecordSets,properties.nameServers.#]", "[2,4]")
	etag := a.put(public+"/A/www.eu", `{"properties":{"TTL":60}}`).is(201).has("properties.fqdn", "www.eu.example.org.").text("etag")
	for _, all := range []string{"/all", "/recordsets"} {
		a.get(public+all).has("value.#.name", `["@","@","www.eu"]`).has("value.2.type", "Microsoft.Network/dnszones/A")
	}
	a.get(public+"/all?$recordsetnamesuffix=eu").has("value.#", "1")
	a.get(public+"/NS").has("value.#", "1")
	a.send("PUT", public+"/A/www.eu", `{}`, "If-Match", etag).is(200)
	a.send("PUT", public+"/A/www.eu", `{}`, "If-Match", etag).is(412)
	a.put(public+"/CNAME/www.eu", `{}`).refused(409, "Conflict")
	a.delete(public+"/NS/@").refused(400, "BadRequest")
	a.delete(public).ends("Succeeded")
	a.get(public+"/A/www.eu").refused(404, "ParentResourceNotFound")

	a.create(private, `{"location":"global"}`)
	a.get(private).has("properties.numberOfRecordSets", "1")
	a.get(private+"/SOA/@").has("properties.soaRecord.serialNumber", "1")
}

func TestImagesAndGalleries(t *testing.T) {
	const region = subscription + "/providers/Microsoft.Compute/locations/eastus"
	const sku = region + "/publishers/MicrosoftWindowsServer/artifacttypes/vmimage/offers/o/skus/s/versions"
	const gallery = computes + "galleries/own"
	a := newNetwork(t, fakearm.Options{})
	a.get(sku+"/"+a.get(sku).is(200).text("0.name")).has("properties.osDiskImage.operatingSystem", "Windows")
	a.get(region+"/communityGalleries/c/images/i/versions/1.34.1").has("identifier.uniqueId",
		"/CommunityGalleries/c/Images/i/Versions/1.34.1")
	a.get(region+"/sharedGalleries/s/images/i/versions").has("value.#", "1")
	a.get(region+"/publishers").refused(501, "NotImplemented")

	a.create(gallery, eastus)
	a.put(gallery+"/images/i", eastus).refused(400, "InvalidParameter")
	a.create(gallery+"/images/i", `{"location":"eastus","properties":{"osType":"Linux","osState":"Generalized",
		"identifier":{"publisher":"p","offer":"o","sku":"s"}}}`)
	a.put(gallery+"/images/i/versions/first", eastus).refused(400, "InvalidParameter")
	a.create(gallery+"/images/i/versions/1.2.3", eastus)
	a.get(gallery+"/images/i/versions").has("value.#.name", `["1.2.3"]`)
	a.delete(gallery).refused(409, "CannotDeleteResource")
}

func TestProvidersHaveTypesVersionsAndZones(t *testing.T) {
	a := newAzure(t, fakearm.Options{})
	a.get(subscription+"/providers/Microsoft.Compute").
		has(`resourceTypes.#(resourceType=="virtualMachines").zoneMappings.#(location=="eastus").zones`, `["1","2","3"]`).
		has(`resourceTypes.#(resourceType=="disks").apiVersions.0`, "2024-03-02")
	a.get(subscription+"/providers").has(`value.#(namespace=="Microsoft.Storage")#.registrationState`, `["Registered"]`)
	a.get("/providers/Microsoft.Management/managementGroups").refused(501, "NotImplemented")
}

func TestRoleDefinitions(t *testing.T) {
	const roles, reader = "/providers/Microsoft.Authorization/roleDefinitions", "acdd72a7-3385-48ef-bd42-f606fba81ae7"
	a := newNetwork(t, fakearm.Options{})
	a.get(group+roles+"?$filter=roleName eq 'Reader'").has("value.#.id", `["`+subscription+roles+"/"+reader+`"]`)
	a.get(subscription+roles+"/"+reader).has("properties.roleName", "Reader")
	a.get(roles+"/"+reader).has("id", roles+"/"+reader)
	a.get(subscription+roles+"/mine").refused(404, "RoleDefinitionDoesNotExist")
	a.put(subscription+roles+"/mine", `{"properties":{"roleName":"Reader"}}`).refused(409, "RoleDefinitionWithSameNameExists")
	a.put(subscription+roles+"/mine", `{"properties":{"roleName":"Mine"}}`).is(201)
	a.get(group+roles+"?$filter=type eq 'CustomRole'").has("value.#.name", `["mine"]`)
	a.delete(subscription + roles + "/mine").is(200)
}

func TestResourceGraph(t *testing.T) {
	a := newNetwork(t, fakearm.Options{})
	for name, tags := range map[string]string{"a": `{"karpenter.sh_nodepool":"p"}`, "b": `{"cluster-x":"1","role-node":"1"}`, "c": `{}`} {
		a.create(networks+"networkInterfaces/"+name, strings.Replace(nicBody, "{", `{"tags":`+tags+",", 1))
	}
	ask := func(query, options string) reply {
		return a.post("/providers/Microsoft.ResourceGraph/resources",
			fmt.Sprintf(`{"subscriptions":[%q],"query":%q,"options":{%s}}`, fakearm.Subscription, query, options))
	}
	for query, want := range map[string]string{
		`| where type == "microsoft.network/networkinterfaces" | where resourceGroup == "g" | where tags has_cs "karpenter.sh_nodepool"`: `["a"]`,
		`| where type =~ 'Microsoft.Compute/disks' or type =~ 'Microsoft.Network/networkInterfaces' | extend tagKeys = bag_keys(tags)
		 | where tagKeys has 'cluster-x' and tagKeys has 'ROLE-node' | project type, name`: `["b"]`,
		`| where tags has 'nodep'`:                                                       `[]`,
		`| where not(tags has_cs 'nodepool') and name !in ('vnet', 'c')`:                 `["b"]`,
		`| where tags['role-node'] == '1'`:                                               `["b"]`,
		`| where isnotnull(properties.ipConfigurations[0]) | order by name asc | take 2`: `["a","b"]`,
	} {
		ask("Resources "+query, "").is(200).has("data.#.name", want)
	}
	token := ask("Resources | order by name", `"$top":3`).has("[count,totalRecords]", "[3,4]").text("$skipToken")
	ask("Resources | order by name", `"$skipToken":"`+token+`"`).has("data.#.name", `["a"]`).has("$skipToken", "")
	ask("Resources | summarize count() by type", "").refused(501, "NotImplemented").
		has("error.message", `fakearm does not model "summarize" at this place in a Resource Graph query.`)
	for _, query := range []string{"", "Resources | where", "Resources | where colour == 'a'", "Resources | where (name"} {
		ask(query, "").refused(400, "BadRequest")
	}
	fault := a.inject(fakearm.Rule{Effect: fakearm.Refuse, Type: "resourceGraph", Status: 429})
	if ask("Resources", "").is(429); fault.Hits() != 1 {
		t.Error("the fault did not fire")
	}
}

func TestInvalidDomainsLeaveNoRealOne(t *testing.T) {
	const cluster = group + "/providers/Microsoft.ContainerService/managedClusters/c"
	a := newNetwork(t, fakearm.Options{InvalidDomains: true, NoThrottle: true})
	a.create(account, accountBody)
	a.create(vault, vaultBody)
	a.create(networks+"dnsZones/example.test", `{"location":"global"}`)
	a.create(networks+"networkInterfaces/nic", nicBody)
	a.create(networks+"publicIPAddresses/ip", `{"location":"eastus","properties":{"dnsSettings":{"domainNameLabel":"label"}}}`)
	a.create(cluster, `{"location":"eastus","identity":{"type":"SystemAssigned"},"properties":{"dnsPrefix":"c","oidcIssuerProfile":{"enabled":true},
		"agentPoolProfiles":[{"name":"system","mode":"System","count":1,"vmSize":"Standard_D2s_v3"}]}}`)
	all := a.snapshot()
	if domains := regexp.MustCompile(`[\w.-]+\.(com|net|org|info|io|ms)\.?["/:]`).FindAllString(all, -1); len(domains) > 0 {
		t.Errorf("resources name %q", domains)
	}
	if !strings.Contains(all, ".azmk8s.io.invalid") {
		t.Errorf("the cluster has no address: %s", all)
	}
}
