package invariant

import (
	"fmt"
	"strings"
)

func (r *records) managedClusterID(plane key) string {
	return groupID(r.field(plane, "spec.subscriptionID"), r.field(plane, "spec.resourceGroupName")) +
		"/providers/Microsoft.ContainerService/managedClusters/" + plane.name
}

func (s *survey) checkManagedCluster() {
	if !s.holdsDefaults(s.object) {
		return
	}
	k, spec := s.object, s.field(s.object, "spec")
	subscription, vnet := spec.Get("subscriptionID"), spec.Get("virtualNetwork")
	s.owned(groupID(subscription, spec.Get("resourceGroupName")))
	network := groupID(subscription, vnet.Get("resourceGroup")) + "/providers/Microsoft.Network/virtualNetworks/" + vnet.Get("name").Str
	s.owned(network).names("range", "properties.addressSpace", vnet.Get("cidrBlock").Str)
	s.part(network + "/subnets/" + vnet.Get("subnet.name").Str)

	cluster := s.owned(s.managedClusterID(k))
	if !spec.Get("autoUpgradeProfile").Exists() {
		cluster.expect("version", strings.TrimPrefix(spec.Get("version").Str, "v"), cluster.Get("properties.kubernetesVersion").Str)
	}
	cluster.has("properties.networkProfile.networkPlugin", spec.Get("networkPlugin"))
	cluster.has("properties.oidcIssuerProfile.enabled", spec.Get("oidcIssuerProfile.enabled"))
	cluster.has("properties.networkProfile.serviceCidr",
		s.field(key{k.cluster, clusterKind, k.namespace, s.current(k).ClusterName()}, "spec.clusterNetwork.services.cidrBlocks.0"))
}

func (s *survey) checkAgentPool() {
	plane, hasPlane := s.ofCluster(controlPlaneKind)
	owner, hasOwner := s.owner(s.object, machinePoolKind)
	if !hasPlane || !hasOwner || !s.holdsDefaults(plane) || !claims([]byte(s.document(s.managedClusterID(plane)).Raw)) {
		return
	}
	spec := s.field(s.object, "spec")
	pool := s.part(s.managedClusterID(plane) + "/agentPools/" + spec.Get("name").Str)
	for _, field := range [][2]string{
		{"mode", "mode"}, {"sku", "vmSize"}, {"scaling.minSize", "minCount"}, {"scaling.maxSize", "maxCount"},
		{"osDiskSizeGB", "osDiskSizeGB"}, {"scaleSetPriority", "scaleSetPriority"}, {"maxPods", "maxPods"},
	} {
		pool.has("properties."+field[1], spec.Get(field[0]))
	}
	pool.expect("autoscaler", choose(spec.Get("scaling").Exists(), "on", "off"),
		choose(pool.Get("properties.enableAutoScaling").Bool(), "on", "off"))
	if scaled := spec.Get("scaling").Exists(); scaled != s.current(owner).ExternallyScaled() {
		s.found = append(s.found, fmt.Sprintf("%s should %sbe marked as sized from outside", owner, choose(scaled, "", "not ")))
	}
	pool.expectTags(pool.Get("properties.tags"), s.object)
	// A pool that is ahead of its control plane waits for that.
	version := s.field(owner, "spec.template.spec.version").Str
	if version == s.field(plane, "spec.version").Str && !s.field(plane, "spec.autoUpgradeProfile").Exists() {
		pool.expect("version", strings.TrimPrefix(version, "v"), pool.Get("properties.orchestratorVersion").Str)
	}
}
