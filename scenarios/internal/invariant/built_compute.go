package invariant

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/azsim/azsim/fakearm"
)

// A build is a virtual machine or a scale set beside its object.
type build struct {
	*survey
	part
	cluster key // the AzureCluster
	// template and profile are the parts of the spec and of the document that describe a machine.
	template string
	profile  gjson.Result
	// owner is the Machine or MachinePool, and machine the path of its spec for a machine.
	owner   key
	machine string
}

func (s *survey) checkCompute() {
	resource, exists := s.named(s.object)
	cluster, hasCluster := s.ofCluster(azureClusterKind)
	if !exists || !hasCluster || s.current(s.object).Status.FailureReason != "" {
		return
	}
	b := &build{survey: s, part: s.part(resource.ID), cluster: cluster, template: "spec.", machine: "spec."}
	b.profile = b.Get("properties")
	b.owner, _ = s.owner(s.object, machineKind)
	if s.object.kind == poolKind {
		b.template, b.machine, b.profile = "spec.template.", "spec.template.spec.", b.profile.Get("virtualMachineProfile")
		b.owner, _ = s.owner(s.object, machinePoolKind)
	}
	b.checkMachine()
	b.checkPlacement()
	b.checkIdentity()
	b.checkInterfaces()
}

// asked returns a field of the spec, and whether Azure should have it by now.
func (b *build) asked(k key, path string, poolFollows bool) (gjson.Result, bool) {
	value, steady := b.steady(k, path)
	return value, steady || poolFollows && b.object.kind == poolKind
}

// copied lists the fields of a machine's spec that reach Azure as they are, if they
// are set, and whether a scale set follows a later change.
var copied = []struct {
	spec, azure string
	poolFollows bool
}{
	{"osDisk.osType", "storageProfile.osDisk.osType", false},
	{"osDisk.diskSizeGB", "storageProfile.osDisk.diskSizeGB", true},
	{"osDisk.cachingType", "storageProfile.osDisk.caching", true},
	{"osDisk.diffDiskSettings.option", "storageProfile.osDisk.diffDiskSettings.option", false},
	{"osDisk.managedDisk.storageAccountType", "storageProfile.osDisk.managedDisk.storageAccountType", false},
	{"dataDisks.#.diskSizeGB", "storageProfile.dataDisks.#.diskSizeGB", true},
	{"spotVMOptions.evictionPolicy", "evictionPolicy", false},
	{"securityProfile.securityType", "securityProfile.securityType", true},
	{"securityProfile.encryptionAtHost", "securityProfile.encryptionAtHost", true},
	{"image.marketplace.sku", "storageProfile.imageReference.sku", false},
}

func (b *build) checkMachine() {
	for _, field := range copied {
		if wanted, due := b.asked(b.object, b.template+field.spec, field.poolFollows); due && len(wanted.Array()) > 0 {
			b.expect(field.azure, wanted.String(), b.profile.Get(field.azure).String())
		}
	}
	if spot, due := b.steady(b.object, b.template+"spotVMOptions"); due {
		b.expect("priority", choose(spot.Exists(), "Spot", "Regular"), cmp.Or(b.profile.Get("priority").Str, "Regular"))
	}
	if image, due := b.steady(b.object, b.template+"image"); due && !image.Exists() {
		if version, due := b.asked(b.owner, b.machine+"version", true); due && version.Exists() {
			b.expect("image's version", strings.TrimPrefix(version.Str, "v"),
				path.Base(b.profile.Get("storageProfile.imageReference.communityGalleryImageId").Str))
		}
	}
	if extensions, due := b.asked(b.object, b.template+"vmExtensions.#.name", true); due {
		for _, name := range extensions.Array() {
			b.names("extension", "[properties.virtualMachineProfile.extensionProfile.extensions.#.name,resources.#.id]", name.Str)
		}
	}
	b.expectTags(b.Get("tags"), b.cluster, b.object)
}

// checkPlacement requires the zones that Cluster API chose. Where there are none to
// choose from, a control plane needs an availability set.
func (b *build) checkPlacement() {
	zones, due := b.asked(b.owner, choose(b.object.kind == poolKind, "spec.failureDomains", "spec.failureDomain"), true)
	for _, zone := range zones.Array() {
		if due {
			b.names("zone", "zones", zone.Str)
		}
	}
	if b.object.kind == poolKind {
		if mode, due := b.steady(b.object, "spec.orchestrationMode"); due && mode.Exists() {
			b.expect("orchestrationMode", mode.Str, b.Get("properties.orchestrationMode").Str)
		}
	} else if b.isControlPlane() && b.profile.Get("priority").Str != "Spot" && !b.Get("extendedLocation").Exists() {
		const spread = "a zone or an availability set"
		b.expect("placement", spread, choose(b.Get("zones.0").Exists() || b.profile.Get("availabilitySet.id").Exists(), spread, ""))
	}
}

func (b *build) isControlPlane() bool {
	_, labelled := b.current(b.object).Metadata.Labels[clusterv1.MachineControlPlaneLabel]
	return labelled
}

func (b *build) checkIdentity() {
	identity, due := b.steady(b.object, "spec.identity")
	if !due {
		return
	}
	b.expect("identity", cmp.Or(identity.Str, "None"), cmp.Or(b.Get("identity.type").Str, "None"))
	if principal := b.Get("identity.principalId").Str; identity.Str == "SystemAssigned" {
		assigned := slices.ContainsFunc(b.resources(), func(resource fakearm.Resource) bool {
			return resource.Type == "roleAssignments" && b.document(resource.ID).Get("properties.principalId").Str == principal
		})
		b.expect("identity's role", "an assignment", choose(assigned, "an assignment", ""))
	}
}

func (b *build) checkInterfaces() {
	nics := b.interfaces(b.Result)
	spec, due := b.steady(b.object, b.template+"{networkInterfaces,subnetName,allocatePublicIP}")
	if !due || len(nics) == 0 {
		return
	}
	b.expect("number of interfaces", fmt.Sprint(max(spec.Get("networkInterfaces.#").Int(), 1)), fmt.Sprint(len(nics)))
	if b.edited[strings.ToLower(nics[0].Get("id").Str)] {
		return
	}
	configs := nics[0].Get("properties.ipConfigurations.#.properties")
	primary, public := configs.Get("0"), spec.Get("allocatePublicIP").Bool()
	b.expect("public address", choose(public, "one", ""), choose(primary.Get("publicIPAddress.id").Exists(), "one", ""))

	network, due := b.steady(b.cluster,
		`spec.networkSpec.{"subnets":subnets.#.{name,role,natGateway},apiServerLB,nodeOutboundLB,controlPlaneOutboundLB}`)
	if !due || !b.holdsDefaults(b.cluster) {
		return
	}
	subnet := network.Get(fmt.Sprintf("subnets.#(role==%q)", choose(b.isControlPlane(), "control-plane", "node")))
	if name := spec.Get("[networkInterfaces.0.subnetName,subnetName].0"); name.Exists() {
		subnet = network.Get("subnets.#(name==" + name.Raw + ")")
	}
	if !subnet.Get("name").Exists() {
		return
	}
	b.expect("subnet", subnet.Get("name").Str, path.Base(primary.Get("subnet.id").Str))
	if ranges, due := b.steady(b.cluster, "spec.networkSpec.subnets.#(name=="+subnet.Get("name").Raw+").cidrBlocks"); due {
		b.expect("IPv6 address", choose(strings.Contains(ranges.Raw, ":"), "one", ""),
			choose(configs.Get(`#(privateIPAddressVersion=="IPv6")`).Exists(), "one", ""))
	}
	b.checkBalancers(network, primary, subnet.Get("natGateway.name").Exists() || public)
}

// checkBalancers requires that the API server's load balancer leads to the control
// plane and to no worker, and that a machine with no other way out has an outbound one.
func (b *build) checkBalancers(network, config gjson.Result, hasWayOut bool) {
	control, private := b.isControlPlane(), network.Get("apiServerLB.type").Str == "Internal"
	joined := strings.ToLower(config.Get("loadBalancerBackendAddressPools.#.id").Raw)
	for _, balancer := range []struct {
		field  string
		wanted bool
	}{{"apiServerLB", control}, {"controlPlaneOutboundLB", control && private}, {"nodeOutboundLB", !control && !hasWayOut}} {
		if pool := network.Get(balancer.field + ".backendPool.name").Str; pool != "" {
			b.expect("backend pool of "+balancer.field, choose(balancer.wanted, pool, ""),
				choose(strings.Contains(joined, "/"+strings.ToLower(pool)+`"`), pool, ""))
		}
	}
	b.expect("inbound NAT rule", choose(control && network.Get("apiServerLB.type").Str == "Public", "one", ""),
		choose(config.Get("loadBalancerInboundNatRules.0").Exists(), "one", ""))
}
