package compute

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
)

const (
	diskRetryAfter = 2 * time.Second
	maxDiskGB      = 65536
	diskPrefix     = "/providers/" + namespace + "/disks/"
)

var diskDefaults = doc.Must(`{"sku":{"name":"Standard_LRS"},"properties":{"diskSizeGB":30,"diskIOPSReadWrite":500,"diskMBpsReadWrite":60,
	"encryption":{"type":"EncryptionAtRestWithPlatformKey"},"networkAccessPolicy":"AllowAll","publicNetworkAccess":"Enabled"}}`)

func diskKind() *cloud.Kind {
	return &cloud.Kind{
		Type: namespace + "/disks", Dialect: &cloud.Dialect{Status: "DiskOperations", Timed: true},
		Put: putDisk, Render: renderDisk,
		Actions: map[string]cloud.Handler{"post begingetaccess": setAccess(true), "post endgetaccess": setAccess(false)},
		Delete: func(q *cloud.Request) (*cloud.Response, *cloud.Error) {
			if users := q.Resource.ReferrersOfType("virtualMachines"); len(users) > 0 {
				return nil, notAllowed("Disk %s is attached to VM %s.", q.Resource.Name, users[0].ID)
			}
			return q.BeginDelete("disk.delete", diskRetryAfter), nil
		},
	}
}

// putDisk answers 202 with a body, unlike every other PUT (recorded).
func putDisk(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	q.Body.Delete("managedBy", "properties.diskState", "properties.diskSizeBytes", "properties.uniqueId", "properties.timeCreated")
	q.Body.Ensure("properties").Fill(q.Old().Object("properties"))
	q.Body.Fill(diskDefaults)
	size, _ := q.Body.Int("properties.diskSizeGB")
	switch previous, _ := q.Old().Int("properties.diskSizeGB"); {
	case !q.Body.Has("properties.creationData.createOption"):
		return nil, invalid("creationData", "Required parameter 'creationData' is missing (null).")
	case size < 1 || size > maxDiskGB:
		return nil, invalid("diskSizeGB", "The disk size must be between 1 and %d GB.", maxDiskGB)
	case size < previous:
		return nil, cloud.BadRequest("BadRequest", "Disk size can only be increased; it is %d GB.", previous)
	}
	if err := checkNotDeleting(q.Resource, "update"); err != nil {
		return nil, err
	}
	r := q.Store(q.Body)
	earlier := r.Operations()
	op := q.Begin(r, diskRetryAfter)
	for _, other := range earlier {
		other.Abort(cloud.Preempted())
	}
	r.State = cloud.Updating
	op.Settle()
	op.Finally(func(op *cloud.Operation) { op.Output = r.View() })
	op.After(r.Duration("disk.write"), nil)
	response := q.Accepted(op)
	response.Resource = r
	return response, nil
}

// exported marks a disk that has a signed URL. Disks have no content, so the URL leads nowhere.
type exported struct{}

func setAccess(grant bool) cloud.Handler {
	return func(q *cloud.Request) (*cloud.Response, *cloud.Error) {
		r := q.Resource
		if err := checkNotDeleting(r, q.Path.Tail); err != nil {
			return nil, err
		}
		op := q.Begin(r, diskRetryAfter)
		op.After(r.Duration("disk.write"), nil)
		if r.Data = nil; grant {
			r.Data, op.Output = exported{}, doc.Object{"accessSAS": "https://" + hex(r, "access") + ".blob.invalid/abcd"}
		}
		return q.Accepted(op), nil
	}
}

func renderDisk(r *cloud.Resource, view doc.Object) {
	properties := view.Ensure("properties")
	size, _ := properties.Int("diskSizeGB")
	properties["diskSizeBytes"], properties["uniqueId"], properties["timeCreated"] = size<<30, r.GUID("disk"), cloud.Timestamp(r.Created)
	properties["diskState"] = "Unattached"
	if r.Data == (exported{}) {
		properties["diskState"] = "ActiveSAS"
	}
	for _, user := range r.ReferrersOfType("virtualMachines") {
		view["managedBy"], properties["diskState"] = user.ID, "Attached"
		if m := machineOf(user); m != nil && m.power == deallocated {
			properties["diskState"] = "Reserved"
		}
	}
	tier := "Standard"
	if name := view.Text("sku.name"); strings.HasPrefix(name, "Premium") {
		tier = "Premium"
		properties.Default("tier", performanceTier(size))
	} else if strings.HasPrefix(name, "Ultra") {
		tier = "Ultra"
	}
	view.Set("sku.tier", tier)
}

func performanceTier(sizeGB int) string {
	tiers := strings.Fields("P1 P2 P3 P4 P6 P10 P15 P20 P30 P40 P50 P60 P70 P80")
	for i, tier := range tiers {
		if sizeGB <= 4<<i {
			return tier
		}
	}
	return tiers[len(tiers)-1]
}

// checkDisks checks that the disks to attach are free, and that those to make can be made.
func checkDisks(q *cloud.Request, group *cloud.Resource, disks []doc.Object) *cloud.Error {
	for _, disk := range disks {
		id, name := disk.Text("managedDisk.id"), disk.Text("name")
		if strings.Contains(name, "/") {
			return invalid("name", "The disk name '%s' is not valid.", name)
		}
		existing := q.Cloud.Find(cmp.Or(id, group.ID+diskPrefix+name))
		switch {
		case existing == nil && id == "":
			continue
		case existing == nil || existing.Type != "disks" || existing.State == cloud.Deleting:
			return cloud.Errorf(http.StatusNotFound, "NotFound", "Disk %s is not found.", id)
		}
		users := existing.ReferrersOfType("virtualMachines")
		switch shares, _ := existing.Doc.Int("properties.maxShares"); {
		case len(users) > 0 && users[0] == q.Resource:
			disk.Set("managedDisk.id", existing.ID)
		case id == "":
			return cloud.Conflict("ConflictingUserInput",
				"Disk %s already exists in resource group %s. Only CreateOption.Attach is supported.", name, group.Name)
		case len(users) > 0 && shares < 2:
			return notAllowed("Cannot attach the disk '%s' because it is attached to VM '%s'.", existing.Name, users[0].ID)
		}
	}
	return nil
}

// describeAttached completes a machine's entry for a disk that exists.
func describeAttached(entry doc.Object, disk *cloud.Resource) {
	size, _ := disk.Doc.Int("properties.diskSizeGB")
	entry.Fill(doc.Object{"name": disk.Name, "diskSizeGB": size, "caching": "None"})
	entry.Set("managedDisk.storageAccountType", disk.Doc.Text("sku.name"))
}

// makeDisk makes the managed disk that a virtual machine's entry describes.
func (m *machine) makeDisk(entry doc.Object) *cloud.Resource {
	suffix := diskPrefix + entry.Text("name")
	if existing := m.Cloud().Find(m.Parent.ID + suffix); existing != nil {
		return existing // two entries with one name
	}
	properties := doc.Object{"creationData": doc.Object{"createOption": cmp.Or(entry.Text("createOption"), "Empty")}}
	properties.Keep(entry, "diskSizeGB", "osType")
	document := doc.Object{"sku": doc.Object{"name": entry.Text("managedDisk.storageAccountType")}, "properties": properties}
	document.Keep(m.Doc, "location", "zones", "tags")
	document.Fill(diskDefaults)
	disk := m.Parent.Add(suffix, document)
	disk.State = cloud.Succeeded
	return disk
}
