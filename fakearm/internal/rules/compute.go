package rules

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
)

const (
	interfacesPath = "properties.networkProfile.networkInterfaces"
	templatesPath  = "networkProfile.networkInterfaceConfigurations"
	ownNetwork     = "properties.networkProfileConfiguration.networkInterfaceConfigurations"
)

// profile is a virtual machine's properties, or a scale set's virtualMachineProfile, which may be nil.
func (w *Write) profile() doc.Object {
	if w.Type == scaleSet {
		return w.New.Object(setProfile)
	}
	return w.New.Object("properties")
}

func (w *Write) flexible() bool { return w.New.Is("properties.orchestrationMode", "Flexible") }

// configurationsOf returns the IP configurations in the document of a scale set or of an instance.
func configurationsOf(document doc.Object) (all []doc.Object) {
	for _, template := range slices.Concat(document.Objects(setProfile+"."+templatesPath), document.Objects(ownNetwork)) {
		all = append(all, template.Objects("properties.ipConfigurations")...)
	}
	return all
}

func movedNetwork(w *Write) *cloud.Error {
	before := configurationsOf(w.Old)
	for _, configuration := range configurationsOf(w.New) {
		if len(before) > 0 && inDifferentNetworks(before[0], configuration) {
			return cloud.BadRequest("VMScaleSetCannotBeUpdatedToReferenceSubnetsFromDifferentVirtualNetworks",
				"VM scale set %s cannot be updated to reference subnets from different virtual networks.", w.ID)
		}
	}
	return nil
}

func notForFlexible(w *Write) *cloud.Error {
	switch {
	case !w.flexible():
	case strings.Contains(strings.ToLower(w.New.Text("identity.type")), "systemassigned"):
		return invalid("identity", "A system-assigned identity is not supported in Flexible orchestration mode.")
	case w.New.Bool("properties.overprovision"):
		return invalid("overprovision", "Overprovisioning is not supported in Flexible orchestration mode.")
	}
	return nil
}

func shrunkDisk(w *Write) *cloud.Error {
	const path = "properties.storageProfile.osDisk.diskSizeGB"
	before, _ := w.Old.Int(path)
	if size, _ := w.New.Int(path); size < before {
		return cloud.BadRequest("BadRequest", "Disk size can only be increased; it is %d GB.", before).At("osDisk.diskSizeGB")
	}
	return nil
}

func changedInterfaces(w *Write) *cloud.Error {
	names := func(machine doc.Object) (all []string) {
		for _, item := range slices.Concat(machine.Objects(interfacesPath), machine.Objects(ownNetwork)) {
			all = append(all, strings.ToLower(cmp.Or(item.Text("name"), strings.Trim(item.Text("id"), "/"))))
		}
		slices.Sort(all)
		return all
	}
	if w.Old == nil || w.Request.Resource.Facts().PowerState == "deallocated" || slices.Equal(names(w.Old), names(w.New)) {
		return nil
	}
	return cloud.BadRequest("AddingOrDeletingNetworkInterfacesOnARunningVirtualMachineNotSupported",
		"Virtual machine %s must be stopped-deallocated before its network interfaces can be added or deleted.", w.ID)
}

func longName(w *Write) *cloud.Error {
	most := 64
	if w.flexible() {
		most = 44
	}
	if utf8.RuneCountInString(w.Name) > most {
		return invalid("name", "The name '%s' is longer than %d characters.", w.Name, most)
	}
	return nil
}

func longComputerName(w *Write) *cloud.Error {
	profile, member, most := w.profile(), "computerName", 64
	osType := profile.Text("storageProfile.osDisk.osType")
	if strings.EqualFold(osType, "Windows") {
		most = 15
	}
	if w.Type == scaleSet {
		member, most = "computerNamePrefix", most-6
	}
	if name := cmp.Or(profile.Text("osProfile."+member), w.Name); profile.Has("osProfile") && utf8.RuneCountInString(name) > most {
		return invalid(member, "%s %s '%s' cannot be more than %d characters long.", osType, member, name, most)
	}
	return nil
}

var reservedUsers = strings.Fields(`1 123 a actuser adm admin admin1 admin2 administrator aspnet backup console david
	guest john owner root server sql support support_388945a0 sys test test1 test2 test3 user user1 user2 user3 user4 user5`)

func reservedUser(w *Write) *cloud.Error {
	if name := w.profile().Text("osProfile.adminUsername"); slices.Contains(reservedUsers, strings.ToLower(name)) {
		return invalid("adminUsername", "The Admin Username '%s' is not allowed.", name)
	}
	return nil
}

// missingProfile lets other images go without an OS profile, because a specialized one must.
func missingProfile(w *Write) *cloud.Error {
	profile, missing := w.profile(), ""
	storage := profile.Object("storageProfile")
	switch {
	case profile == nil:
		return nil
	case len(storage.Object("imageReference")) == 0 && !storage.Has("osDisk.image") && storage.Is("osDisk.createOption", "FromImage"):
		missing = "storageProfile.imageReference"
	case storage.Text("imageReference.publisher") != "" && storage.Is("osDisk.createOption", "FromImage") && !profile.Has("osProfile"):
		missing = "osProfile"
	case w.Type == scaleSet && len(profile.List(templatesPath)) == 0:
		missing = "networkProfile"
	default:
		return nil
	}
	return invalid(missing, "Required parameter '%s' is missing (null).", missing)
}

func notBase64(w *Write) *cloud.Error {
	for _, path := range []string{"osProfile.customData", "userData"} {
		if _, err := base64.StdEncoding.DecodeString(w.profile().Text(path)); err != nil {
			return invalid(path, "Parameter '%s' must be in Base64 encoding.", path)
		}
	}
	return nil
}

func sharedLUN(w *Write) *cloud.Error {
	used := map[int]bool{}
	for _, disk := range w.profile().Objects("storageProfile.dataDisks") {
		lun, _ := disk.Int("lun")
		if used[lun] {
			return invalid("dataDisk.lun", "A disk at LUN %d already exists.", lun)
		}
		used[lun] = true
	}
	return nil
}

func ephemeralSpot(w *Write) *cloud.Error {
	profile := w.profile()
	if IsSpot(profile) && profile.Has("storageProfile.osDisk.diffDiskSettings") && !profile.Is("evictionPolicy", "Delete") {
		return invalid("evictionPolicy", "Azure Spot Virtual Machines with an ephemeral OS disk support only the eviction policy 'Delete'.")
	}
	return nil
}

// InactiveInstance refuses an instance that is going or gone. Clients recognise it by its message.
func InactiveInstance(id string) *cloud.Error {
	return invalid("instanceIds", "The provided instanceId %s is not an active Virtual Machine Scale Set VM instanceId.", id)
}

// inactiveInstance lets a deletion be repeated, since that is the way out of one that is stuck (assumed).
func inactiveInstance(q *cloud.Request) *cloud.Error {
	going := func(r *cloud.Resource) bool { return r != nil && r.State == cloud.Deleting }
	switch {
	case q.Method == http.MethodDelete || q.Path.Tail == "delete":
	case q.Path.FullType() == instance:
		if going(q.Resource) && q.Path.Leaf() != "*" {
			return InactiveInstance(q.Path.Leaf())
		}
	case q.Method == http.MethodPost && !going(q.Resource):
		for _, id := range q.Body.Texts("instanceIds") {
			if going(q.Resource.Child("virtualMachines", id)) {
				return InactiveInstance(id)
			}
		}
	}
	return nil
}

func reservedInterface(q *cloud.Request) *cloud.Error {
	var interfaces []*cloud.Resource
	if q.Path.Namespace == network && q.Method == http.MethodDelete {
		interfaces = append(interfaces, q.Resource)
	} else if writesDocument(q) {
		for _, reference := range q.Body.Objects(interfacesPath) {
			interfaces = append(interfaces, q.Cloud.Find(reference.Text("id")))
		}
	}
	for _, r := range interfaces {
		if r == nil {
			continue
		}
		if holder := r.Facts().ReservedFor; holder != "" && !strings.EqualFold(holder, q.Path.ID) {
			return cloud.BadRequest("NicReservedForAnotherVm",
				"Nic(s) in request is reserved for another Virtual Machine for 180 seconds. "+
					"Please provide another nic(s) or retry after 180 seconds. Reserved VM: %s", holder)
		}
	}
	return nil
}
