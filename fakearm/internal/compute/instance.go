package compute

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
	"github.com/azsim/azsim/fakearm/internal/network"
	"github.com/azsim/azsim/fakearm/internal/rules"
)

// An instance of a uniform set stores only what a PUT can set on it: protection,
// tags, attached disks and a network configuration of its own. The rest of its view
// comes from its model.

const (
	instanceType  = namespace + "/virtualMachineScaleSets/virtualMachines"
	dataDisksPath = "properties.storageProfile.dataDisks"
	ownNetwork    = "properties.networkProfileConfiguration.networkInterfaceConfigurations"
)

func instanceKind() *cloud.Kind {
	return &cloud.Kind{
		Type: instanceType, Dialect: dialect, Find: findInstance, Actions: machineActions(),
		Get: getInstance, List: listInstances, Put: putInstance, Patch: cloud.Unsupported, Delete: deleteMachine,
		Render: renderInstance, Removed: machineRemoved,
	}
}

func findInstance(q *cloud.Request) (*cloud.Resource, *cloud.Error) {
	if q.Parent == nil {
		return nil, nil
	}
	s, id := scaleSetOf(q.Parent), q.Path.Leaf()
	if _, isAction := actions[strings.ToLower(q.Path.Tail)]; id == "*" && isAction && q.Method == http.MethodPost {
		return s.Resource, nil
	}
	if _, err := strconv.ParseUint(id, 10, 63); err != nil && !s.flexible() {
		return nil, invalid("instanceId", "Virtual Machine Scale Set VM instanceId must be a number.")
	}
	if m := s.member(id); m != nil {
		return m.Resource, nil
	}
	if q.Method == http.MethodPut && q.Path.Tail == "" {
		return nil, rules.InactiveInstance(id)
	}
	return nil, nil
}

// stub is all that a flexible set tells about a member (recorded).
func (m *machine) stub() doc.Object {
	view := doc.Object{"id": m.set.ID + "/virtualMachines/" + m.Name, "name": m.Name, "instanceId": m.Name, "type": instanceType}
	view.Keep(m.Doc, "location", "zones")
	return view
}

func getInstance(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	if m := machineOf(q.Resource); !m.uniform() {
		return cloud.OK(m.stub()), nil
	}
	return getMachine(q)
}

var (
	powerFilter = regexp.MustCompile(`(?i)^\s*startswith\(\s*instanceView/statuses/code\s*,\s*'([^']*)'\s*\)\s+eq\s+true\s*$`)
	modelFilter = regexp.MustCompile(`(?i)^\s*properties/latestModelApplied\s+eq\s+(true|false)\s*$`)
)

func listInstances(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	s, filter := scaleSetOf(q.Resource), q.Query.Get("$filter")
	keep := func(*machine) bool { return true }
	if match := powerFilter.FindStringSubmatch(filter); match != nil {
		keep = func(m *machine) bool { return strings.HasPrefix("powerstate/"+m.power, strings.ToLower(match[1])) }
	} else if match := modelFilter.FindStringSubmatch(filter); match != nil {
		keep = func(m *machine) bool { return (m.model == s.model) == strings.EqualFold(match[1], "true") }
	} else if filter != "" {
		return nil, invalid("$filter", "The filter '%s' is not supported.", filter)
	}
	var members []*cloud.Resource
	for _, m := range s.machines() {
		if keep(m) {
			members = append(members, m.Resource)
		}
	}
	return q.Page(members, func(r *cloud.Resource) []byte {
		if s.flexible() {
			return machineOf(r).stub().JSON()
		}
		return render(q, r)
	})
}

func listSetInterfaces(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	var interfaces []*cloud.Resource
	for _, m := range scaleSetOf(q.Resource).machines() {
		interfaces = append(interfaces, m.Children("networkInterfaces")...)
	}
	return q.Page(cloud.ByAge(interfaces), (*cloud.Resource).JSON)
}

func putInstance(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	m := machineOf(q.Resource)
	updated := m.Doc.Clone()
	updated.Keep(q.Body, "tags", protection)
	if q.Body.Has(dataDisksPath) && m.uniform() {
		// The model's own disks come back with every read-modify-write.
		attached := slices.DeleteFunc(q.Body.Objects(dataDisksPath), func(disk doc.Object) bool {
			return !disk.Is("createOption", "Attach") || disk.Bool("toBeDetached")
		})
		if err := checkDisks(q, groupOf(m.Resource), attached); err != nil {
			return nil, err
		}
		for _, disk := range attached {
			if existing := q.Cloud.Find(disk.Text("managedDisk.id")); existing != nil {
				describeAttached(disk, existing)
			}
		}
		updated.Set(dataDisksPath, doc.Array(attached))
	}
	reconnects, err := m.checkNetwork(q, updated)
	if err != nil {
		return nil, err
	}
	if !doc.Equal(m.Doc, updated) {
		retag(m.Resource)
	}
	m.Doc = updated
	m.Link()
	if reconnects {
		network.Restamp(m.Resource, m.templates())
	}
	m.act(q.Begin(m.Resource, retryAfter), update)
	return q.Written(m.Resource), nil
}

// templates returns what an instance's network interfaces are made from.
func (m *machine) templates() []doc.Object {
	if m.Doc.Has(ownNetwork) {
		return m.Doc.Objects(ownNetwork)
	}
	return m.model.profile.Objects(templatesPath)
}

// checkNetwork puts the request's network configuration in the instance's next document, and reports
// whether it is a change. This is how the cloud provider has a node join and leave a backend pool.
func (m *machine) checkNetwork(q *cloud.Request, updated doc.Object) (bool, *cloud.Error) {
	templates := q.Body.Objects(ownNetwork)
	if len(templates) == 0 {
		return false, nil
	} else if !m.uniform() {
		return false, cloud.NotModelled("networkProfileConfiguration on a member of a Flexible scale set")
	}
	completeTemplates(templates)
	if doc.Equal(templates, m.templates()) {
		return false, nil
	}
	updated.Set(ownNetwork, doc.Array(templates))
	old := doc.Object{}
	old.Set(ownNetwork, doc.Array(m.templates()))
	return true, cmp.Or(
		network.CheckReferences(q.Cloud, m.ID, m.Region(), updated),
		network.CheckTemplates(q.Cloud, templates, 0),
		rules.Check(rules.Write{Request: q, Type: instanceType, ID: m.ID, Name: m.Leaf(), Old: old, New: updated}),
	)
}

func (m *machine) instanceName() string { return m.set.Name + "_" + m.Leaf() }

// instanceStorage names the disks of the instance's model, and adds those attached to it.
func (m *machine) instanceStorage() doc.Object {
	storage := m.model.profile.Object("storageProfile").Clone()
	name := func(disk doc.Object, role string) {
		disk.Set("name", m.set.Name+"_"+m.instanceName()+"_"+role+"_"+hex(m.Resource, role))
		if disk.Has("managedDisk") {
			disk.Set("managedDisk.id", groupOf(m.Resource).ID+diskPrefix+disk.Text("name"))
		}
	}
	name(storage.Ensure("osDisk"), "OsDisk_1")
	disks := storage.Objects("dataDisks")
	for i, disk := range disks {
		name(disk, fmt.Sprint("disk", i+2))
	}
	disks = append(disks, m.Doc.Clone().Objects(dataDisksPath)...)
	for _, disk := range disks {
		disk.Default("toBeDetached", false)
	}
	storage.Set("dataDisks", doc.Array(disks))
	return storage
}

func renderInstance(r *cloud.Resource, view doc.Object) {
	m := machineOf(r)
	view["name"], view["instanceId"], view["sku"] = m.instanceName(), r.Leaf(), doc.Object{"name": m.size.Name, "tier": "Standard"}
	view.Keep(m.set.Doc, "location", "plan", "identity")
	if tags := m.set.Doc.Object("tags"); tags != nil {
		view.Set("tags", tags.Merged(view.Object("tags")))
	}
	if m.zone != "" {
		view["zones"] = []any{m.zone}
	}
	if extensions := m.extensions(); len(extensions) > 0 {
		view["resources"] = doc.Array(extensions)
	}

	properties := view.Ensure("properties")
	properties.Keep(m.model.profile, "osProfile", "securityProfile", "diagnosticsProfile",
		"licenseType", "priority", "evictionPolicy", "billingProfile")
	properties["latestModelApplied"] = m.model == m.set.model
	properties["modelDefinitionApplied"] = "VirtualMachineScaleSet"
	if properties.Bool("protectionPolicy.protectFromScaleSetActions") {
		properties["modelDefinitionApplied"] = "VirtualMachine"
	}
	properties["vmId"], properties["timeCreated"] = r.GUID("vm"), cloud.Timestamp(r.Created)
	properties["hardwareProfile"], properties["storageProfile"] = doc.Object{"vmSize": m.size.Name}, m.instanceStorage()
	properties["resilientVMDeletionStatus"] = "Disabled"
	view.Set(ownNetwork, doc.Array(m.templates()))
	interfaces := []any{}
	for _, nic := range r.Children("networkInterfaces") {
		interfaces = append(interfaces, doc.Ref(nic.ID))
	}
	properties.Set("networkProfile.networkInterfaces", interfaces)
	properties.Delete("osProfile.computerNamePrefix")
	properties.Set("osProfile.computerName", cmp.Or(m.computerName, m.instanceName()))
	hideSecrets(properties)
	showExactVersion(properties)
}
