package passed

import (
	"fmt"
	"slices"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/tidwall/gjson"
)

var disk = moved("managedDisk.", "managedDisk.",
	same(text, "diskEncryptionSet.id", "securityProfile.diskEncryptionSet.id", "securityProfile.securityEncryptionType")...)

// profile holds what a machine's properties and a scale set's VM profile have in common.
var profile = slices.Concat(
	moved("osDisk.", "storageProfile.osDisk.", disk...),
	same(text, "securityProfile.securityType"),
	same(flag, "securityProfile.encryptionAtHost",
		"securityProfile.uefiSettings.secureBootEnabled", "securityProfile.uefiSettings.vTpmEnabled"),
	moved("diagnostics.boot.", "diagnosticsProfile.bootDiagnostics.",
		field{"storageAccountType", "enabled", text, func(kind, _ gjson.Result) any { return kind.Str != "Disabled" }},
		field{"userManaged.storageAccountURI", "storageUri", text, nil}),
)

// plan holds the three ways to name the terms of a paid image.
var plan = []field{
	{"image.marketplace.thirdPartyImage", "plan", flag, marketplacePlan},
	{"image.computeGallery.plan.publisher", "plan.publisher", text, nil},
	{"image.computeGallery.plan.offer", "plan.product", text, nil},
	{"image.computeGallery.plan.sku", "plan.name", text, nil},
	{"image.sharedGallery.publisher", "plan.publisher", text, nil},
	{"image.sharedGallery.offer", "plan.product", text, nil},
	{"image.sharedGallery.sku", "plan.name", text, nil},
}

var capabilities = same(flag, "additionalCapabilities.ultraSSDEnabled")

var (
	// DataDisk fills a data disk, of a machine or of a scale set, from its spec.
	DataDisk = table(disk)

	// Machine fills a virtual machine from the spec of an AzureMachine.
	Machine = table(plan, moved("", "properties.", slices.Concat(profile, capabilities, []field{
		{"capacityReservationGroupID", "capacityReservation.capacityReservationGroup.id", text, nil},
		{"disableExtensionOperations", "osProfile.allowExtensionOperations", flag, func(off, _ gjson.Result) any { return !off.Bool() }},
	})...))

	// ScaleSet fills the properties that a scale set gets only at its creation, from the spec of an AzureMachinePool.
	ScaleSet = table(same(number, "platformFaultDomainCount"), same(flag, "zoneBalance"), moved("template.", "", capabilities...))

	// ScaleSetPlan fills a scale set from the same spec.
	ScaleSetPlan = table(moved("template.", "", plan...))

	// ScaleSetProfile fills a scale set's VM profile from the same spec.
	ScaleSetProfile = table(moved("template.", "", profile...), []field{
		{"template.terminateNotificationTimeout", "scheduledEventsProfile.terminateNotificationProfile", number, terminateNotification},
	})
)

func marketplacePlan(thirdParty, image gjson.Result) any {
	if !thirdParty.Bool() {
		return nil
	}
	return armcompute.Plan{
		Publisher: new(image.Get("publisher").Str), Product: new(image.Get("offer").Str), Name: new(image.Get("sku").Str),
	}
}

func terminateNotification(minutes, _ gjson.Result) any {
	return armcompute.TerminateNotificationProfile{Enable: new(true), NotBeforeTimeout: new(fmt.Sprintf("PT%dM", minutes.Int()))}
}
