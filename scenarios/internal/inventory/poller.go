package inventory

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness/trace"
)

// A poller builds the inventory from ARM's own answers. The trace supplies what
// no answer reveals: where to look, who made what, and each machine's custom data.
// Its maps are keyed by ID in lower case.
type poller struct {
	reading sync.Mutex                    // held for a whole read, so that an older one cannot finish last
	last    map[string][]fakearm.Resource // what each group or unlisted resource last gave

	mu          sync.Mutex
	groupIDs    map[string]string
	unlistedIDs map[string]string
	creators    map[string]string
	customData  map[string]string
}

func newPoller() *poller {
	return &poller{
		last: map[string][]fakearm.Resource{}, unlistedIDs: map[string]string{},
		groupIDs: map[string]string{}, creators: map[string]string{}, customData: map[string]string{},
	}
}

func (p *poller) learn(e trace.Event) {
	target, ok := fakearm.ParseID(e.Object)
	if !ok || e.ARM.Status != 0 && !Accepted(e.ARM) {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	follow := func(group string) {
		id := "/subscriptions/" + target.Subscription + "/resourceGroups/" + group
		p.groupIDs[strings.ToLower(id)] = id
	}
	if target.Type == ManagedCluster {
		if group := gjson.GetBytes(e.ARM.ReplyBody, "properties.nodeResourceGroup").Str; group != "" {
			follow(group)
		}
	}
	if e.Verb != http.MethodPut && e.Verb != http.MethodPatch {
		return
	}
	if target.Group != "" {
		follow(target.Group)
	}
	id := strings.ToLower(target.ID)
	if isUnlisted(target) {
		p.unlistedIDs[id] = target.ID
	}
	// A lost reply does not say whether the resource is new. Assume so.
	if e.ARM.Status == http.StatusCreated || e.ARM.Status == 0 {
		p.creators[id] = cmp.Or(p.creators[id], e.Actor)
	}
	for _, data := range gjson.GetManyBytes(e.ARM.Body, "properties.osProfile.customData",
		"properties.virtualMachineProfile.osProfile.customData") {
		if data.Str != "" {
			p.customData[id] = data.Str
		}
	}
}

// read returns the resources of every group. One that cannot be read just now
// keeps those it had, or its Nodes would go.
func (p *poller) read(ctx context.Context, azure reader) []fakearm.Resource {
	p.mu.Lock()
	ids := slices.Sorted(maps.Values(p.groupIDs))
	p.mu.Unlock()
	var all []fakearm.Resource
	for _, id := range ids {
		if documents, err := readGroup(ctx, azure, id); err == nil {
			p.last[id] = p.describe(documents, p.last[id])
		}
		all = append(all, p.last[id]...)
	}
	return append(all, p.readUnlisted(ctx, azure)...)
}

// readGroup returns the documents of a group and of what it holds. Those of
// machines include their instance views.
func readGroup(ctx context.Context, azure reader, id string) ([]gjson.Result, error) {
	group, err := azure.get(ctx, azure.url(id))
	if err != nil {
		return nil, ignoreNotFound(err)
	}
	documents, err := azure.list(ctx, azure.url(id+"/resources"))
	if err != nil {
		return nil, err
	}
	// That list lags by minutes, so Compute is asked about machines.
	documents = slices.DeleteFunc(documents, func(document gjson.Result) bool {
		target, _ := fakearm.ParseID(document.Get("id").Str)
		return target.Type == VirtualMachine || target.Type == ScaleSet
	})
	machines, err := readMachines(ctx, azure, id+"/providers/Microsoft.Compute/")
	if err != nil {
		return nil, err
	}
	documents = append(documents, machines...)
	children, err := readChildren(ctx, azure, documents)
	return slices.Concat([]gjson.Result{gjson.ParseBytes(group)}, documents, children), err
}

func readMachines(ctx context.Context, azure reader, compute string) ([]gjson.Result, error) {
	const expand = "&$expand=instanceView"
	sets, err := azure.list(ctx, azure.url(compute+ScaleSet))
	if err != nil {
		return nil, err
	}
	documents := slices.Clone(sets)
	for _, set := range sets {
		if set.Get("properties.orchestrationMode").Str == "Flexible" {
			continue // its machines are among the group's
		}
		instances, err := azure.list(ctx, azure.url(set.Get("id").Str+"/"+VirtualMachine)+expand)
		if err != nil {
			return nil, err
		}
		documents = append(documents, instances...)
	}
	machines, err := azure.list(ctx, azure.url(compute+VirtualMachine))
	if err != nil {
		return nil, err
	}
	for _, machine := range machines {
		if document, err := azure.get(ctx, azure.url(machine.Get("id").Str)+expand); err == nil {
			documents = append(documents, gjson.ParseBytes(document))
		} else if ignoreNotFound(err) != nil {
			return nil, err
		}
	}
	return documents, nil
}

func (p *poller) describe(documents []gjson.Result, before []fakearm.Resource) []fakearm.Resource {
	bootedWith := map[string]string{}
	for _, resource := range before {
		bootedWith[resource.ID] = resource.CustomData
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	var resources []fakearm.Resource
	for _, document := range documents {
		resource, ok := summarise(document)
		if !ok {
			continue
		}
		// An instance is taken to have the model that was current when it was first seen.
		id, set := strings.ToLower(resource.ID), strings.ToLower(resource.ScaleSetID)
		resource.Creator = cmp.Or(p.creators[id], p.creators[set])
		resource.CustomData = cmp.Or(bootedWith[resource.ID], p.customData[id], p.customData[set])
		resources = append(resources, resource)
	}
	slices.SortFunc(resources, func(a, b fakearm.Resource) int { return cmp.Compare(a.ID, b.ID) })
	return resources
}

func summarise(document gjson.Result) (fakearm.Resource, bool) {
	target, ok := fakearm.ParseID(document.Get("id").Str)
	resource := fakearm.Resource{
		ID: target.ID, Group: target.Group, Type: target.Type, Name: target.Name,
		Location:          document.Get("location").Str,
		ProvisioningState: document.Get("properties.provisioningState").Str,
		Tags:              map[string]string{},
		ComputerName:      document.Get("properties.osProfile.computerName").Str,
		Size:              cmp.Or(document.Get("properties.hardwareProfile.vmSize").Str, document.Get("sku.name").Str),
		Zone:              document.Get("zones.0").Str,
		ScaleSetID:        document.Get("properties.virtualMachineScaleSet.id").Str,
		Capacity:          int(document.Get("sku.capacity").Int()),
	}
	for name, value := range document.Get("tags").Map() {
		resource.Tags[name] = value.Str
	}
	if target.Type == Instance {
		resource.ScaleSetID = target.ID[:strings.LastIndex(target.ID, "/"+VirtualMachine+"/")]
	}
	for _, code := range document.Get("properties.instanceView.statuses.#.code").Array() {
		if state, ok := strings.CutPrefix(code.Str, "PowerState/"); ok {
			resource.PowerState = state
		}
	}
	return resource, ok
}
