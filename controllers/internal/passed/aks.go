package passed

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/tidwall/gjson"
)

// ManagedCluster fills an AKS cluster from the spec of an AzureManagedControlPlane.
var ManagedCluster = table(
	same(text, "sku.tier", "identity.type"),
	[]field{
		{"sku.tier", "sku.name", text, func(_, _ gjson.Result) any { return "Base" }},
		{"identity.userAssignedIdentityResourceID", "identity.userAssignedIdentities", text,
			func(id, _ gjson.Result) any { return map[string]struct{}{id.Str: {}} }},
	},
	moved("", "properties.", clusterProperties...),
	moved("", "properties.networkProfile.", networkProfile...),
	moved("autoscalerProfile.", "properties.autoScalerProfile.", hyphenated(
		"balanceSimilarNodeGroups", "expander", "maxEmptyBulkDelete", "maxGracefulTerminationSec", "maxNodeProvisionTime",
		"maxTotalUnreadyPercentage", "newPodScaleUpDelay", "okTotalUnreadyCount", "scaleDownDelayAfterAdd",
		"scaleDownDelayAfterDelete", "scaleDownDelayAfterFailure", "scaleDownUnneededTime", "scaleDownUnreadyTime",
		"scaleDownUtilizationThreshold", "scanInterval", "skipNodesWithLocalStorage", "skipNodesWithSystemPods")...),
)

var clusterProperties = slices.Concat(
	same(flag, "aadProfile.managed", "disableLocalAccounts",
		"apiServerAccessProfile.enablePrivateCluster", "apiServerAccessProfile.enablePrivateClusterPublicFQDN",
		"securityProfile.azureKeyVaultKms.enabled", "securityProfile.defender.securityMonitoring.enabled",
		"securityProfile.imageCleaner.enabled", "securityProfile.workloadIdentity.enabled"),
	same(text, "apiServerAccessProfile.privateDNSZone", "autoUpgradeProfile.upgradeChannel",
		"httpProxyConfig.httpProxy", "httpProxyConfig.httpsProxy", "httpProxyConfig.trustedCa",
		"securityProfile.azureKeyVaultKms.keyVaultNetworkAccess"),
	same(texts, "aadProfile.adminGroupObjectIDs", "apiServerAccessProfile.authorizedIPRanges", "httpProxyConfig.noProxy"),
	same(number, "securityProfile.imageCleaner.intervalHours"),
	moved("securityProfile.", "securityProfile.",
		field{"azureKeyVaultKms.keyID", "azureKeyVaultKms.keyId", text, nil},
		field{"azureKeyVaultKms.keyVaultResourceID", "azureKeyVaultKms.keyVaultResourceId", text, nil},
		field{"defender.logAnalyticsWorkspaceResourceID", "defender.logAnalyticsWorkspaceResourceId", text, nil}),
	[]field{
		{"addonProfiles", "addonProfiles", listOf(object(map[string]schema{"name": text, "enabled": flag, "config": textMap})), addons},
		{"kubeletUserAssignedIdentity", "identityProfile.kubeletidentity.resourceId", text, nil},
	},
)

var networkProfile = slices.Concat(
	same(text, "dnsServiceIP", "networkDataplane", "networkPluginMode", "networkPolicy", "outboundType"),
	[]field{{"loadBalancerSKU", "loadBalancerSku", text, func(sku, _ gjson.Result) any { return strings.ToLower(sku.Str) }}},
	moved("loadBalancerProfile.", "loadBalancerProfile.", append(same(number, "allocatedOutboundPorts", "idleTimeoutInMinutes"),
		field{"managedOutboundIPs", "managedOutboundIPs.count", number, nil},
		field{"outboundIPs", "outboundIPs.publicIPs", texts, references},
		field{"outboundIPPrefixes", "outboundIPPrefixes.publicIPPrefixes", texts, references})...),
)

// AgentPool fills the properties of an agent pool from the spec of an AzureManagedMachinePool.
var AgentPool = table(
	same(flag, "enableEncryptionAtHost", "enableFIPS", "enableNodePublicIP", "enableUltraSSD",
		"kubeletConfig.cpuCfsQuota", "kubeletConfig.failSwapOn"),
	same(text, "kubeletDiskType", "nodePublicIPPrefixID", "osDiskType", "scaleDownMode",
		"kubeletConfig.cpuCfsQuotaPeriod", "kubeletConfig.cpuManagerPolicy", "kubeletConfig.topologyManagerPolicy",
		"linuxOSConfig.transparentHugePageDefrag", "linuxOSConfig.transparentHugePageEnabled"),
	same(number, "maxPods", "linuxOSConfig.swapFileSizeMB", "kubeletConfig.containerLogMaxFiles", "kubeletConfig.containerLogMaxSizeMB",
		"kubeletConfig.imageGcHighThreshold", "kubeletConfig.imageGcLowThreshold", "kubeletConfig.podMaxPids"),
	same(texts, "kubeletConfig.allowedUnsafeSysctls"),
	same(textMap, "nodeLabels"),
	moved("linuxOSConfig.sysctls.", "linuxOSConfig.sysctls.", sysctls...),
	[]field{
		{"taints", "nodeTaints", listOf(object(map[string]schema{"key": text, "value": text, "effect": text})), taints},
		{"spotMaxPrice", "spotMaxPrice", quantity, func(price, _ gjson.Result) any { return price.Float() }},
	},
)

var sysctls = append(
	same(number, "fsAioMaxNr", "fsFileMax", "fsInotifyMaxUserWatches", "fsNrOpen", "kernelThreadsMax",
		"netCoreNetdevMaxBacklog", "netCoreOptmemMax", "netCoreRmemDefault", "netCoreRmemMax", "netCoreSomaxconn",
		"netCoreWmemDefault", "netCoreWmemMax",
		"netIpv4NeighDefaultGcThresh1", "netIpv4NeighDefaultGcThresh2", "netIpv4NeighDefaultGcThresh3",
		"netNetfilterNfConntrackBuckets", "netNetfilterNfConntrackMax", "vmMaxMapCount", "vmSwappiness", "vmVfsCachePressure"),
	field{"netIpv4IPLocalPortRange", "netIpv4IpLocalPortRange", text, nil},
	field{"netIpv4TCPFinTimeout", "netIpv4TcpFinTimeout", number, nil},
	field{"netIpv4TCPKeepaliveProbes", "netIpv4TcpKeepaliveProbes", number, nil},
	field{"netIpv4TCPKeepaliveTime", "netIpv4TcpKeepaliveTime", number, nil},
	field{"netIpv4TCPMaxSynBacklog", "netIpv4TcpMaxSynBacklog", number, nil},
	field{"netIpv4TCPMaxTwBuckets", "netIpv4TcpMaxTwBuckets", number, nil},
	field{"netIpv4TCPTwReuse", "netIpv4TcpTwReuse", flag, nil},
	field{"netIpv4TCPkeepaliveIntvl", "netIpv4TcpkeepaliveIntvl", number, nil},
)

var capital = regexp.MustCompile(`[A-Z]`)

// hyphenated returns text fields that Azure spells as flags: scanInterval is scan-interval.
func hyphenated(paths ...string) []field {
	fields := same(text, paths...)
	for i := range fields {
		fields[i].property = strings.ToLower(capital.ReplaceAllString(fields[i].path, "-$0"))
	}
	return fields
}

func addons(list, _ gjson.Result) any {
	byName := map[string]json.RawMessage{}
	for _, addon := range list.Array() {
		byName[addon.Get("name").Str] = json.RawMessage(addon.Get("{enabled,config}").Raw)
	}
	return byName
}

func references(ids, _ gjson.Result) any {
	list := []armcompute.SubResource{}
	for _, id := range ids.Array() {
		list = append(list, armcompute.SubResource{ID: &id.Str})
	}
	return list
}

func taints(list, _ gjson.Result) any {
	written := []string{}
	for _, taint := range list.Array() {
		written = append(written, taint.Get("key").Str+"="+taint.Get("value").Str+":"+taint.Get("effect").Str)
	}
	return written
}
