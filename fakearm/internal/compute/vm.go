package compute

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/azsim/azsim/fakearm/internal/catalog"
	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
	"github.com/azsim/azsim/fakearm/internal/network"
	"github.com/azsim/azsim/fakearm/internal/rules"
)

const (
	interfacesPath = "properties.networkProfile.networkInterfaces"
	scaleSetPath   = "properties.virtualMachineScaleSet.id"
	sizePath       = "properties.hardwareProfile.vmSize"
)

func (p *provider) virtualMachineKind() *cloud.Kind {
	handlers := machineActions()
	handlers["post converttomanageddisks"] = func(q *cloud.Request) (*cloud.Response, *cloud.Error) {
		if !q.Resource.Doc.Has("properties.storageProfile.osDisk.managedDisk") {
			return nil, cloud.NotModelled("the conversion of unmanaged disks")
		}
		return nil, notAllowed("VM '%s' is already using managed disks.", q.Resource.Name)
	}
	handlers["get vmsizes"], handlers["post generalize"] = listSizes, generalize
	return &cloud.Kind{
		Type: namespace + "/virtualMachines", Dialect: dialect, Actions: handlers,
		Get: getMachine, List: listVirtualMachines, Put: p.putVirtualMachine, Patch: p.putVirtualMachine, Delete: deleteMachine,
		Render: renderVirtualMachine, Removed: machineRemoved,
	}
}

func (p *provider) putVirtualMachine(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	old, updated := q.Old(), merge(q, "properties")
	updated.Delete("properties.vmId")
	size, err := p.checkVirtualMachine(q, updated)
	if err != nil {
		return nil, err
	}
	r := q.Store(updated)
	p.directory.Identify(r, old)
	op := q.Begin(r, retryAfter)
	if old == nil {
		reserveInterfaces(q.Cloud, updated, "")
		m := p.newVirtualMachine(r, size)
		if set := q.Cloud.Find(updated.Text(scaleSetPath)); set != nil {
			scaleSetOf(set).enrol(m)
		}
		m.boot(op, r.Duration("vm.create"))
		return q.Written(r), nil
	}
	m := machineOf(r)
	m.resize(size)
	m.attach()
	if !doc.Equal(old, r.Doc) {
		retag(r)
	}
	m.act(op, update)
	return q.Written(r), nil
}

func (p *provider) newVirtualMachine(r *cloud.Resource, size catalog.Size) *machine {
	m := p.newMachine(r, size, strings.Join(r.Doc.Texts("zones"), ""))
	m.computerName = cmp.Or(r.Doc.Text("properties.osProfile.computerName"), r.Name)
	m.customData = r.Doc.Text("properties.osProfile.customData")
	if osProfile := r.Doc.Object("properties.osProfile"); osProfile != nil {
		osProfile.Set("computerName", m.computerName)
	}
	m.attach()
	return m
}

func (p *provider) checkVirtualMachine(q *cloud.Request, updated doc.Object) (size catalog.Size, err *cloud.Error) {
	old, region, zones := q.Old(), updated.Text("location"), updated.Texts("zones")
	if err = checkNotDeleting(q.Resource, "update"); err != nil {
		return size, err
	}
	if size, err = p.checkPlacement(region, updated.Text(sizePath), zones); err != nil {
		return size, err
	}
	if len(zones) > 1 {
		return size, invalid("zones", "A virtual machine can be in only one zone.")
	}
	keepDisks(q.Cloud, old, updated)
	more := size.Cores
	if q.Resource != nil {
		m := machineOf(q.Resource)
		more -= m.size.Cores
		if m.power != deallocated && rules.Differs(old, updated, "properties.billingProfile") {
			const message = "Billing Profile change is not allowed when the VM '%s' is currently allocated. Please deallocate and try again."
			err = notAllowed(message, m.Name).Because("OperationNotAllowed", message, m.Name).At(m.Name)
			err.Details[0].Target = m.Name
			return size, err
		}
	}
	if err = cmp.Or(
		completeProfile(updated.Ensure("properties"), size.Premium),
		checkAttachments(q, updated),
		rules.CheckDocument(q, updated),
		checkDisks(q, q.Parent, disksOf(updated)),
	); err != nil {
		return size, err
	}
	if err = p.checkQuota(q.Path.Subscription, region, more); err != nil && q.Resource == nil {
		reserveInterfaces(q.Cloud, updated, q.Path.ID)
	}
	return size, err
}

// reserveInterfaces keeps the interfaces in a document for a machine whose creation has failed, or
// with an empty ID frees them. Network hears of a machine before Compute has decided on it (reported).
func reserveInterfaces(c *cloud.Cloud, document doc.Object, machineID string) {
	for _, reference := range document.Objects(interfacesPath) {
		if nic := c.Find(reference.Text("id")); nic != nil {
			network.Reserve(nic, machineID)
		}
	}
}

// generalize marks a stopped machine as the source of an image. It cannot start again (documented).
func generalize(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	m := machineOf(q.Resource)
	if m.power != stopped && m.power != deallocated {
		return nil, notAllowed("Generalize operation could not be completed because VM power state is not Stopped.")
	}
	m.generalized = true
	return &cloud.Response{Status: http.StatusOK}, nil
}

func resourceNotFound(id string) *cloud.Error {
	return cloud.Errorf(http.StatusNotFound, "NotFound", "Resource %s not found.", id)
}

func checkAttachments(q *cloud.Request, updated doc.Object) *cloud.Error {
	interfaces := updated.Objects(interfacesPath)
	if len(interfaces) == 0 {
		if updated.Has("properties.networkProfile.networkInterfaceConfigurations") {
			return cloud.NotModelled("networkInterfaceConfigurations on a virtual machine")
		}
		return invalid("networkProfile", "Virtual machine %s must have at least one network interface.", q.Path.ID)
	}
	for _, reference := range interfaces {
		nic := q.Cloud.Find(reference.Text("id"))
		if nic == nil || nic.Type != "networkInterfaces" || nic.State == cloud.Deleting {
			return resourceNotFound(reference.Text("id"))
		}
		for _, user := range nic.ReferrersOfType("virtualMachines") {
			if user != q.Resource {
				return cloud.BadRequest("NicInUse", "Network Interface %s is used by existing resource %s.", nic.ID, user.ID)
			}
		}
	}
	if id := updated.Text("properties.availabilitySet.id"); id != "" {
		if set := q.Cloud.Find(id); set == nil || set.Type != "availabilitySets" {
			return resourceNotFound(id)
		}
	}
	if id := updated.Text(scaleSetPath); id != "" {
		set := q.Cloud.Find(id)
		if set == nil || scaleSetOf(set) == nil {
			return resourceNotFound(id)
		}
		if !scaleSetOf(set).flexible() {
			return notAllowed("A virtual machine can join only a scale set with Flexible orchestration mode.")
		}
		return checkNotDeleting(set, "update")
	}
	return nil
}

// disksOf returns the OS disk of a virtual machine's document, if it has one, and its data disks.
func disksOf(document doc.Object) []doc.Object {
	disks := document.Objects("properties.storageProfile.dataDisks")
	if osDisk := document.Object("properties.storageProfile.osDisk"); osDisk != nil {
		disks = append([]doc.Object{osDisk}, disks...)
	}
	return disks
}

// keepDisks lets an entry that describes how to make a disk stand for the disk
// that was made, unless it names another that exists (assumed).
func keepDisks(c *cloud.Cloud, old, updated doc.Object) {
	made := map[string]doc.Object{}
	for _, disk := range disksOf(old) {
		made[doc.Scalar(disk.Get("lun"))] = disk
	}
	for _, disk := range disksOf(updated) {
		if !disk.Is("createOption", "Attach") && c.Find(disk.Text("managedDisk.id")) == nil {
			disk.Delete("managedDisk.id")
			disk.Keep(made[doc.Scalar(disk.Get("lun"))], "name", "managedDisk.id")
		}
	}
}

// attach makes the disks that the machine's document asks for, and records what it uses.
func (m *machine) attach() {
	for i, disk := range disksOf(m.Doc) {
		name := m.Name + "_OsDisk_1_" + hex(m.Resource, "osDisk")
		if i > 0 {
			lun, _ := disk.Int("lun")
			name = fmt.Sprintf("%s_disk%d_%s", m.Name, lun+2, hex(m.Resource, fmt.Sprint("disk", lun)))
			disk.Default("toBeDetached", false)
		}
		disk.Default("deleteOption", "Detach")
		if attached := m.Cloud().Find(disk.Text("managedDisk.id")); attached != nil {
			describeAttached(disk, attached)
			continue
		}
		disk.Default("name", name)
		if disk.Has("managedDisk") && !disk.Has("diffDiskSettings") {
			disk.Set("managedDisk.id", m.makeDisk(disk).ID)
		}
	}
	m.Doc.Default("properties.storageProfile.dataDisks", []any{})
	m.Link()
}

// deleteAttachments deletes the interfaces and disks that are to go with the machine (documented).
func (m *machine) deleteAttachments() {
	for _, nic := range m.Doc.Objects(interfacesPath) {
		if nic.Is("properties.deleteOption", "Delete") {
			m.Cloud().Remove(m.Cloud().Find(nic.Text("id")))
		}
	}
	for _, disk := range disksOf(m.Doc) {
		if disk.Is("deleteOption", "Delete") {
			m.Cloud().Remove(m.Cloud().Find(disk.Text("managedDisk.id")))
		}
	}
}

var patchSettings = map[string]doc.Object{
	"linuxConfiguration":   doc.Must(`{"patchSettings":{"patchMode":"ImageDefault","assessmentMode":"ImageDefault"}}`),
	"windowsConfiguration": doc.Must(`{"patchSettings":{"patchMode":"AutomaticByOS","assessmentMode":"ImageDefault"}}`),
}

func renderVirtualMachine(r *cloud.Resource, view doc.Object) {
	properties := view.Ensure("properties")
	properties["vmId"], properties["timeCreated"] = r.GUID("vm"), cloud.Timestamp(r.Created)
	hideSecrets(properties)
	showExactVersion(properties)
	for name, settings := range patchSettings {
		properties.Object("osProfile." + name).Fill(settings)
	}
	if extensions := machineOf(r).extensions(); len(extensions) > 0 {
		view["resources"] = doc.Array(extensions)
	}
}

var scaleSetFilter = regexp.MustCompile(`(?i)^\s*'?virtualMachineScaleSet/id'?\s+eq\s+'?([^']+?)'?\s*$`)

func listVirtualMachines(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	members := q.Members()
	if filter := q.Query.Get("$filter"); filter != "" {
		match := scaleSetFilter.FindStringSubmatch(filter)
		if match == nil {
			return nil, invalid("$filter", "The filter '%s' is not supported.", filter)
		}
		members = slices.DeleteFunc(members, func(r *cloud.Resource) bool { return !r.Doc.Is(scaleSetPath, match[1]) })
	}
	return q.Page(members, func(r *cloud.Resource) []byte { return render(q, r) })
}

func availabilitySetKind() *cloud.Kind {
	return &cloud.Kind{
		Type: namespace + "/availabilitySets", Dialect: dialect, Stateless: true,
		Put: func(q *cloud.Request) (*cloud.Response, *cloud.Error) {
			q.Body.Delete("properties.virtualMachines")
			q.Body.Fill(doc.Must(`{"sku":{"name":"Classic"},"properties":{"platformUpdateDomainCount":5,"platformFaultDomainCount":3}}`))
			response, err := cloud.PlainPut(q)
			response.Status = http.StatusOK // even for a new one (recorded)
			return response, err
		},
		Delete: func(q *cloud.Request) (*cloud.Response, *cloud.Error) {
			if len(q.Resource.Referrers()) > 0 {
				return nil, notAllowed("Availability Set '%s' cannot be deleted. Before deleting an Availability Set "+
					"please ensure that it does not contain any VM.", q.Resource.Name)
			}
			return cloud.PlainDelete(q)
		},
		Render: func(r *cloud.Resource, view doc.Object) {
			machines := []any{}
			for _, m := range r.Referrers() {
				machines = append(machines, doc.Ref(m.ID))
			}
			view.Set("properties.virtualMachines", machines)
		},
		Actions: map[string]cloud.Handler{"get vmsizes": listSizes},
	}
}
