package compute

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
)

// A profile is the properties of a virtual machine, or a scale set's
// virtualMachineProfile. The defaults here are recorded.

// Documented limits.
const (
	maxDataDisks  = 64
	maxInterfaces = 8
	maxCustomData = 87380
)

var (
	osDefaults      = doc.Must(`{"secrets":[],"allowExtensionOperations":true,"requireGuestProvisionSignal":true}`)
	linuxDefaults   = doc.Must(`{"linuxConfiguration":{"disablePasswordAuthentication":false,"provisionVMAgent":true,"enableVMAgentPlatformUpdates":false}}`)
	windowsDefaults = doc.Must(`{"windowsConfiguration":{"provisionVMAgent":true,"enableAutomaticUpdates":true,"enableVMAgentPlatformUpdates":false}}`)
	nicDefaults     = doc.Must(`{"properties":{"enableAcceleratedNetworking":false,"disableTcpStateTracking":false,
		"dnsSettings":{"dnsServers":[]},"enableIPForwarding":false}}`)
)

func isWindows(profile doc.Object) bool {
	if osType := profile.Text("storageProfile.osDisk.osType"); osType != "" {
		return strings.EqualFold(osType, "Windows")
	}
	return profile.Has("osProfile.windowsConfiguration") ||
		strings.Contains(strings.ToLower(profile.Text("storageProfile.imageReference.publisher")), "windows")
}

func completeProfile(profile doc.Object, premium bool) *cloud.Error {
	osType, diskSize, configuration := "Linux", 30, linuxDefaults
	if isWindows(profile) {
		osType, diskSize, configuration = "Windows", 127, windowsDefaults
	}
	profile.Object("osProfile").Fill(osDefaults)
	profile.Object("osProfile").Fill(configuration)
	storage := "Standard_LRS"
	if premium {
		storage = "Premium_LRS"
	}
	osDisk := profile.Ensure("storageProfile.osDisk")
	osDisk.Fill(doc.Object{"osType": osType, "createOption": "FromImage", "caching": "ReadWrite", "diskSizeGB": diskSize})
	dataDisks := profile.Objects("storageProfile.dataDisks")
	if len(dataDisks) > maxDataDisks {
		return notAllowed("The maximum number of data disks allowed to be attached to a VM is %d.", maxDataDisks)
	}
	if len(profile.List(templatesPath)) > maxInterfaces {
		return invalid("networkProfile", "A virtual machine can have at most %d network interfaces.", maxInterfaces)
	}
	if len(profile.Text("osProfile.customData")) > maxCustomData {
		return invalid("customData",
			"Custom data in OSProfile must be in Base64 encoding and with a maximum length of %d characters.", maxCustomData)
	}
	for _, disk := range append(dataDisks, osDisk) {
		disk.Default("caching", "None")
		if !disk.Has("vhd") && !disk.Has("vhdContainers") {
			disk.Default("managedDisk.storageAccountType", storage)
		}
	}
	if profile.Is("priority", "Spot") {
		profile.Default("evictionPolicy", "Deallocate")
	}
	completeTemplates(profile.Objects(templatesPath))
	return nil
}

func completeTemplates(templates []doc.Object) {
	for _, nic := range templates {
		nic.Fill(nicDefaults)
		for _, configuration := range nic.Objects("properties.ipConfigurations") {
			configuration.Default("properties.privateIPAddressVersion", "IPv4")
		}
	}
}

// merge applies a PUT or a PATCH. Compute keeps what either leaves out
// (recorded), but an image is named whole, in one of several ways.
func merge(q *cloud.Request, profilePath string) doc.Object {
	merged := q.Old().Merged(q.Body)
	path := profilePath + ".storageProfile.imageReference"
	waysToName := []string{"id", "publisher", "communityGalleryImageId", "sharedGalleryImageId"}
	if image := q.Body.Object(path); slices.ContainsFunc(waysToName, image.Has) {
		merged.Set(path, image.Clone())
	}
	merged.Delete(path+".exactVersion", "resources", "properties.timeCreated", "properties.instanceView")
	// Terraform always sends this, and takes an empty one that comes back for a change (inferred).
	if len(merged.Object("properties.additionalCapabilities")) == 0 {
		merged.Delete("properties.additionalCapabilities")
	}
	return merged
}

// hideSecrets removes what Azure never gives back.
func hideSecrets(profile doc.Object) {
	profile.Delete("osProfile.adminPassword", "osProfile.customData", "userData")
	for _, extension := range profile.Objects("extensionProfile.extensions") {
		extension.Delete("properties.protectedSettings")
	}
}

func showExactVersion(profile doc.Object) {
	image := profile.Object("storageProfile.imageReference")
	version := image.Text("version")
	imageID := image.Text("id") + image.Text("communityGalleryImageId") + image.Text("sharedGalleryImageId")
	if _, after, found := strings.Cut(strings.ToLower(imageID), "/versions/"); found {
		version = after
	}
	if strings.EqualFold(version, "latest") {
		version = "1.0.0" // the fake has no catalogue of images
	}
	if version != "" {
		image.Set("exactVersion", version)
	}
}

func status(code, display string) doc.Object {
	return doc.Object{"code": code, "level": "Info", "displayStatus": display}
}

// provisioningStatus is "ProvisioningState/{state}[/{error code}]" (documented).
func provisioningStatus(state string, failure *cloud.Error, at string) doc.Object {
	word := strings.ToLower(state)
	if state != cloud.Succeeded && state != cloud.Failed {
		return status("ProvisioningState/"+word, state)
	}
	result := status("ProvisioningState/"+word, "Provisioning "+word)
	result["time"] = at
	if failure != nil {
		result["code"], result["level"], result["message"] = "ProvisioningState/"+word+"/"+failure.Code, "Error", failure.Message
	}
	return result
}

func (m *machine) instanceView() doc.Object {
	at := cloud.Timestamp(m.changed)
	view := doc.Object{
		"hyperVGeneration": "V1", "platformUpdateDomain": m.index % 5, "platformFaultDomain": m.faultDomain,
		"statuses": []any{provisioningStatus(m.State, m.failure, at), status("PowerState/"+m.power, "VM "+m.power)},
	}
	if m.set != nil {
		view["placementGroupId"] = m.set.GUID("placement" + m.zone)
	}
	storage := m.storageProfile()
	for _, disk := range append([]doc.Object{storage.Object("osDisk")}, storage.Objects("dataDisks")...) {
		view["disks"] = append(view.List("disks"), doc.Object{
			"name": disk.Text("name"), "statuses": []any{provisioningStatus(cloud.Succeeded, nil, at)},
		})
	}
	if m.power != running {
		return view
	}
	ready := status("ProvisioningState/succeeded", "Ready")
	ready["message"], ready["time"] = "Guest Agent is running", at
	view["vmAgent"] = doc.Object{"vmAgentVersion": "2.11.1.4", "statuses": []any{ready}, "extensionHandlers": []any{}}
	view["computerName"], view["osName"], view["osVersion"] = m.computerName, "ubuntu", "24.04"
	if isWindows(m.profile()) {
		view["osName"], view["osVersion"] = "Windows Server 2022 Datacenter", "10.0.20348"
	}
	for _, extension := range m.extensions() {
		state, failure := extension.Text("properties.provisioningState"), (*cloud.Error)(nil)
		if state == cloud.Failed {
			failure = cmp.Or(m.failure, extensionFailure(extension.Text("name")))
		}
		view["extensions"] = append(view.List("extensions"), doc.Object{
			"name": extension.Text("name"), "type": extension.Text("properties.publisher") + "." + extension.Text("properties.type"),
			"typeHandlerVersion": extension.Text("properties.typeHandlerVersion"),
			"statuses":           []any{provisioningStatus(state, failure, at)},
		})
	}
	return view
}

func (m *machine) storageProfile() doc.Object {
	if m.uniform() {
		return m.instanceStorage()
	}
	return m.Doc.Object("properties.storageProfile")
}

// render encodes a machine with what the request's $expand adds.
func render(q *cloud.Request, r *cloud.Resource) []byte {
	withView := expands(q, "instanceView") || strings.EqualFold(q.Query.Get("statusOnly"), "true")
	if !withView && !expands(q, "userData") {
		return r.JSON()
	}
	m, view := machineOf(r), r.View()
	if withView {
		view.Set("properties.instanceView", m.instanceView())
	}
	if expands(q, "userData") {
		view.Ensure("properties").Keep(m.profile(), "userData")
	}
	return view.JSON()
}

func getMachine(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	response := &cloud.Response{Status: http.StatusOK, Body: render(q, q.Resource)}
	response.SetHeader("Etag", q.Resource.Etag)
	return response, nil
}
