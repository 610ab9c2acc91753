package rules

const (
	vm       = "Microsoft.Compute/virtualMachines"
	scaleSet = "Microsoft.Compute/virtualMachineScaleSets"
	instance = scaleSet + "/virtualMachines"

	address         = "Microsoft.Network/publicIPAddresses"
	nic             = "Microsoft.Network/networkInterfaces"
	ipConfiguration = nic + "/ipConfigurations"
	subnet          = "Microsoft.Network/virtualNetworks/subnets"
	peering         = "Microsoft.Network/virtualNetworks/virtualNetworkPeerings"
	balancer        = "Microsoft.Network/loadBalancers"
	frontend        = balancer + "/frontendIPConfigurations"
	balancingRule   = balancer + "/loadBalancingRules"
	natRule         = balancer + "/inboundNatRules"
	probe           = balancer + "/probes"
	securityRule    = "Microsoft.Network/networkSecurityGroups/securityRules"

	cluster = "Microsoft.ContainerService/managedClusters"
	pool    = cluster + "/agentPools"
)

// Sources that several rules share.
const (
	contract    = "Resource provider contract, `resource-api-reference.md`"
	sdk         = "The SDK's comments"
	sdkModels   = "The SDK's models"
	upgradeDocs = "Compute docs, `virtual-machine-scale-sets-upgrade-scale-set.md`"
	modeDocs    = "Compute docs, `virtual-machine-scale-sets-orchestration-modes.md`"
	systemDocs  = "AKS docs, `use-system-pools.md`"
	quoted      = "Azure's reply, as users quote it"
)

func on(types ...string) []string { return types }

// Table holds every rule, in the order in which they are tried. docs/refusals.md is made from it.
var Table = []Rule{{
	Refuses: "An api-version of Compute, Network or AKS that is no date, or is before 2014",
	Source:  "Azure/vm-scale-sets#38", request: unknownVersion,
}, {
	Refuses: "A top-level type that Compute, Network or AKS does not have",
	Source:  "The SDK's clients", request: unknownType,
}, {
	Refuses: "A deletion under a lock, or of what holds a locked resource; any write or action under a `ReadOnly` lock",
	Source:  "kubernetes-sigs/cluster-api-provider-azure#3354, Azure/AKS#621", request: locked,
}, {
	Refuses: "A name with any of `<>%&:\\?` or a control character",
	Source:  contract, request: badName,
}, {
	Refuses: "A tag whose name has any of `<>%&\\?/` or over 512 characters, or whose value has over 256",
	Source:  contract, request: badTags,
}, {
	Refuses: "A member of the wrong type, a value outside an enumeration, and in Compute a misspelt member",
	Source:  sdkModels, request: badMembers,
}, {
	Types: on(scaleSet), Refuses: "Changing the priority, the orchestration mode, the extended location or the computer name prefix",
	Source: "Recorded for a VM's priority; " + modeDocs + "; the rest is assumed",
	write: fixed(priority(setProfile), member("properties.orchestrationMode"), member("extendedLocation"),
		inProfile("osProfile.computerNamePrefix")),
}, {
	Types: on(scaleSet), Refuses: "Changing the OS disk's storage type or the fault domain count, or dropping a zone",
	Source: upgradeDocs + "; MicrosoftDocs/azure-docs#108952",
	write:  fixed(inProfile("storageProfile.osDisk.managedDisk.storageAccountType"), faultDomains, lostZone),
}, {
	Types: on(scaleSet), Refuses: "Changing the OS type or the admin user",
	Source: "The SDK's models for updates, which lack both",
	write:  fixed(inProfile("storageProfile.osDisk.osType"), inProfile("osProfile.adminUsername")),
}, {
	Types: on(scaleSet), Refuses: "Changing between a marketplace image and any other",
	Source: "MicrosoftDocs/azure-docs#89791 and #92371, for a custom image", write: fixed(imageKind),
}, {
	Types: on(scaleSet), Refuses: "Turning `singlePlacementGroup` on",
	Source: sdk, write: fixed(regainedPlacementGroup),
}, {
	Types: on(scaleSet, instance), Refuses: "Moving to a subnet of another virtual network",
	Source: "hashicorp/terraform-provider-azurerm#14532", write: movedNetwork,
}, {
	Types: on(scaleSet), Refuses: "A Flexible set with a system-assigned identity or with overprovisioning",
	Source: modeDocs, write: notForFlexible,
}, {
	Types: on(vm), Refuses: "Changing the priority, zone, availability set, scale set, custom data, admin user, or how the OS disk was made",
	Source: "Recorded for the priority; Azure/azure-powershell#7621; the rest is assumed",
	write: fixed(priority("properties"), member("zones"), member("properties.availabilitySet.id"),
		member("properties.virtualMachineScaleSet.id"), member("properties.osProfile.customData"),
		member("properties.osProfile.adminUsername"), member("properties.storageProfile.osDisk.createOption")),
}, {
	Types: on(vm), Refuses: "Changing the computer name, the image, the OS type or the SSH keys",
	Source: sdk + "; Azure/RDS-Templates#223; MicrosoftDocs/azure-docs#45880; a comment in terraform-provider-azurerm",
	write: fixed(member("properties.osProfile.computerName"), member("properties.storageProfile.imageReference"),
		member("properties.storageProfile.osDisk.osType"), member("properties.osProfile.linuxConfiguration.ssh.publicKeys")),
}, {
	Types: on(vm), Refuses: "Making the OS disk smaller",
	Source: sdk + " on disks", write: shrunkDisk,
}, {
	Types: on(vm, instance), Refuses: "Adding or removing a network interface, unless the machine is deallocated",
	Source: quoted, write: changedInterfaces,
}, {
	Types: on(vm, scaleSet), Refuses: "A name over 64 characters, or over 44 for a Flexible set",
	Source: "Compute docs", write: longName,
}, {
	Types: on(vm, scaleSet), Refuses: "A computer name over 15 characters on Windows, or 64 on Linux. A scale set adds six to its prefix.",
	Source: sdk, write: longComputerName,
}, {
	Types: on(vm, scaleSet), Refuses: "A reserved admin user, such as `admin` or `root`",
	Source: sdk, write: reservedUser,
}, {
	Types: on(vm, scaleSet), Refuses: "Having no image or OS disk to start from, no network, or a marketplace image and no OS profile",
	Source: sdk + "; the last two are assumed", write: missingProfile,
}, {
	Types: on(vm, scaleSet), Refuses: "Custom data or user data that is not base64",
	Source: sdk, write: notBase64,
}, {
	Types: on(vm, scaleSet), Refuses: "Two data disks on one LUN",
	Source: sdk, write: sharedLUN,
}, {
	Types: on(vm, scaleSet), Refuses: "A spot machine on an ephemeral disk that is to be deallocated on eviction, which is the default",
	Source: "kubernetes-sigs/cluster-api-provider-azure#2579", write: ephemeralSpot,
}, {
	Types: on(scaleSet, instance), Refuses: "A PUT of an instance that is going or gone, and any action on one that is going, except deletion",
	Source: "kubernetes-sigs/cloud-provider-azure#2356, microsoft/onefuzz#2547", request: inactiveInstance,
}, {
	Types: on(nic, vm), Refuses: "Deleting an interface, or giving it to another VM, for 180 seconds after its VM's creation failed",
	Source: "Azure/karpenter-provider-azure#92, rancher/machine#359", request: reservedInterface,
}, {
	Refuses: "In Network, a name over 80 characters, or with anything but letters, digits and `_.-`, or with `.` or `-` at an end",
	Source:  quoted, write: badNetworkName,
}, {
	Types: on(subnet), Refuses: "An IPv4 prefix longer than /29, or an IPv6 one that is not /64",
	Source: "Virtual Network FAQ", write: badSubnetSize,
}, {
	Types: on(peering), Refuses: "Peering networks whose address spaces overlap",
	Source: quoted, write: overlappingPeers,
}, {
	Types: on(address), Refuses: "A DNS label that is malformed, or that another address in the subscription and region has",
	Source: quoted, write: badLabel,
}, {
	Types: on(address), Refuses: "A Standard address that is not static",
	Source: quoted, write: dynamicStandardAddress,
}, {
	Types: on(address, balancer), Refuses: "Changing the zones or the SKU, except to upgrade a Basic address that is not in use",
	Source: "Comments in Azure's Java SDK", write: changedZonesOrSKU,
}, {
	Types: on(frontend), Refuses: "A Basic address on a Standard load balancer, or the reverse",
	Source: quoted, write: mixedSKUs,
}, {
	Types: on(balancingRule, natRule, probe), Refuses: "A port out of range, or a balancing rule without a protocol",
	Source: sdk, write: badPort,
}, {
	Types: on(securityRule), Refuses: "A rule that names no source, or no destination",
	Source: "Azure/migAz#103; hashicorp/terraform-provider-azurerm#29675", write: ruleWithoutEnds,
}, {
	Types: on(balancingRule, natRule), Refuses: "Two rules with one frontend, protocol and port",
	Source: sdk + "; kubernetes-sigs/cluster-api-provider-azure#2502", write: sharedPort,
}, {
	Types: on(ipConfiguration), Refuses: "An inbound NAT rule that another interface has",
	Source: "kubernetes-sigs/cluster-api-provider-azure#245", write: sharedNATRule,
}, {
	Types: on(ipConfiguration, scaleSet, instance), Refuses: "Joining a backend pool whose members are in another virtual network",
	Source: "MicrosoftDocs/azure-docs#94896", write: poolAcrossNetworks,
}, {
	Types: on(cluster, pool), Refuses: "Any change to a stopped cluster or its pools, except to start or delete the cluster",
	Source: "AKS docs, `start-stop-cluster.md`", request: stoppedCluster,
}, {
	Types: on(cluster, pool), Refuses: "A Kubernetes version that is malformed, or far beyond the newest that the fake lists",
	Source: "kubernetes-sigs/cluster-api-provider-azure#5953, for one that is not offered", write: unknownKubernetes,
}, {
	Types: on(cluster, pool), Refuses: "A downgrade",
	Source: "AKS docs, `upgrade-node-pools.md`", write: downgrade,
}, {
	Types: on(cluster), Refuses: "Skipping a minor version, without long-term support",
	Source: "AKS docs, `upgrade-aks-control-plane.md`", write: skippedMinor,
}, {
	Types: on(cluster, pool), Refuses: "A pool newer than the control plane, or more than three minor versions older",
	Source: "AKS docs, `upgrade-node-pools.md` and `supported-kubernetes-versions.md`", write: versionSkew,
}, {
	Types: on(cluster), Refuses: "A new cluster whose service range overlaps a pool's subnet",
	Source: quoted, write: serviceRangeInSubnet,
}, {
	Types: on(cluster, pool), Refuses: "A new cluster with no System pool, or turning the last into a User pool",
	Source: systemDocs, write: noSystemPool,
}, {
	Types: on(pool), Refuses: "A System pool that is spot, Windows, empty or stopped",
	Source: systemDocs + " and `start-stop-nodepools.md`", write: badSystemPool,
}, {
	Types: on(pool), Refuses: "A name that is not a lowercase letter and then letters and digits, 12 in all, or 6 on Windows",
	Source: systemDocs, write: badPoolName,
}, {
	Types: on(pool), Refuses: "Changing the size, the zones, `maxPods` or the priority",
	Source: systemDocs + ", `create-node-pools.md` and `spot-node-pool.md`", write: changedPool,
}}
