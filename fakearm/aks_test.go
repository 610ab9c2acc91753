package fakearm_test

import (
	"testing"
	"time"

	"github.com/azsim/azsim/fakearm"
)

const nodeSets = subscription + "/resourceGroups/MC_g_aks_eastus/providers/Microsoft.Compute/virtualMachineScaleSets"

func TestKubernetesVersions(t *testing.T) {
	const location = subscription + "/providers/Microsoft.ContainerService/locations/eastus/"
	a := newNetwork(t, fakearm.Options{})
	a.get(location+"kubernetesVersions").has("values.#(isDefault==true).version", "1.33").
		has(`values.#(version=="1.36").patchVersions.1\.36\.1.upgrades`, `["1.36.2","1.37.0"]`)
	a.get(location+"orchestrators").has("properties.orchestrators.#(default==true).orchestratorVersion", "1.33.6")

	a.create(aks, clusterBody)
	a.put(aks, with(eastus, "properties.kubernetesVersion", `"1.33"`)).has("properties.currentKubernetesVersion",
		"1.33.2").ends("Succeeded")
	a.get(aks+"/upgradeProfiles/default").has("properties.controlPlaneProfile.upgrades.@reverse.0.kubernetesVersion", "1.34.2")
	a.put(aks, with(eastus, "properties.kubernetesVersion", `"1.34"`)).state("Upgrading").
		has("properties.currentKubernetesVersion", "1.34.2").ends("Succeeded")
	a.get(aks+"/availableAgentPoolVersions").has("properties.agentPoolVersions.#(default==true).kubernetesVersion", "1.34.2")
	a.get(aks+"/agentPools/system/upgradeProfiles/default").has("properties.upgrades.0.kubernetesVersion", "1.33.3")
}

func TestAClusterMadeWithoutAVersionTakesAnOlderDefault(t *testing.T) {
	a := newNetwork(t, fakearm.Options{})
	a.create(aks, with(clusterBody, "properties.kubernetesVersion", `""`))
	a.put(aks+"/agentPools/system", `{"properties":{"orchestratorVersion":"1.32.0"}}`).refused(400, "OperationNotAllowed")
	a.create(aks+"/agentPools/system", `{"properties":{"orchestratorVersion":"1.25.6"}}`)
}

func TestAPoolUpgradeSurges(t *testing.T) {
	upgrade := func(quota int) (*azure, reply) {
		a := newNetwork(t, fakearm.Options{CoreQuota: quota})
		a.create(aks, with(clusterBody, firstPool+"count", "2", firstPool+"orchestratorVersion", `"1.33.1"`))
		return a, a.put(aks+"/agentPools/system", `{"properties":{"orchestratorVersion":"1.33.2"}}`)
	}
	a, roomy := upgrade(6)
	a.advance(time.Minute)
	a.get(nodeSets).has("value.0.sku.capacity", "3")
	a.get(aks+"/agentPools/system").state("Upgrading").has("properties.count", "2")
	roomy.ends("Succeeded")
	a.get(nodeSets).has("value.0.sku.capacity", "2")

	_, tight := upgrade(4)
	tight.ends("Failed").has("error.code", "OperationNotAllowed")
}

func TestAStoppedClusterStartsAndAWindowsPoolFits(t *testing.T) {
	a := newNetwork(t, fakearm.Options{InvalidDomains: true})
	a.create(aks, with(clusterBody, "properties.oidcIssuerProfile.enabled", "true"))
	a.post(aks+"/stop", "").ends("Succeeded")
	a.post(aks+"/start", "").ends("Succeeded")
	a.create(aks+"/agentPools/window", `{"properties":{"osType":"Windows"}}`)
	a.get(nodeSets).has("value.#.sku.capacity", "[1,1]").has("value.1.name", "akswindow")
	a.get(aks).has(`[properties.oidcIssuerProfile].#(issuerURL%"https://eastus.oic.prod-aks.azure.com.invalid/*").enabled`, "true")
}
