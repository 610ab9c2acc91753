package network

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
)

const (
	instanceInterfaceType = "Microsoft.Compute/virtualMachineScaleSets/virtualMachines/networkInterfaces"
	natRulesPath          = "properties.loadBalancerInboundNatRules"
)

func checkInterface(c *change) *cloud.Error {
	if len(c.children) == 0 {
		return cloud.BadRequest("NetworkInterfaceMustHaveAtLeastOneIpConfiguration",
			"Network interface %s must have at least one IP configuration.", c.id)
	}
	var configurations []doc.Object
	for _, child := range c.children {
		configurations = append(configurations, child.doc)
	}
	if !completeConfigurations(configurations) {
		return cloud.BadRequest("SubnetIsRequired", "Subnet reference is required for the IP configurations of %s.", c.id)
	}
	return nil
}

// completeConfigurations chooses the primary configuration of an interface, and
// gives its subnet to those that name none. It reports false if there is no subnet.
func completeConfigurations(all []doc.Object) bool {
	primary := max(0, slices.IndexFunc(all, func(c doc.Object) bool { return c.Bool("properties.primary") }))
	subnet := all[primary].Text("properties.subnet.id")
	for i, configuration := range all {
		configuration.Set("properties.primary", i == primary)
		configuration.Default("properties.subnet.id", subnet)
		// Clients send back whole subnets and addresses; only the reference counts.
		for _, member := range []string{"properties.subnet", "properties.publicIPAddress"} {
			if id := configuration.Text(member + ".id"); id != "" {
				configuration.Set(member, doc.Ref(id))
			}
		}
	}
	return subnet != ""
}

func renderInterface(r *cloud.Resource, view doc.Object) {
	view.Fill(rowOf("networkInterfaces").defaults) // a thousand stamped interfaces need not each store them
	properties := view.Ensure("properties")
	properties.Set("dnsSettings.internalDomainNameSuffix",
		strings.ReplaceAll(r.GUID("dns"), "-", "")[:26]+r.Cloud().Domain(".bx.internal.cloudapp.net"))
	if r.Namespace != namespace {
		properties["virtualMachine"], properties["resourceGuid"] = doc.Ref(r.Parent.ID), r.GUID("resource")
		view["location"] = r.Region()
	}
	if properties.Has("virtualMachine") {
		bits := r.Cloud().Draw(r.GUID("mac")).Uint32()
		properties["macAddress"] = fmt.Sprintf("00-0D-3A-%02X-%02X-%02X", byte(bits>>16), byte(bits>>8), byte(bits))
		properties.Default("primary", true)
	}
}

func registerInstanceInterfaces(c *cloud.Cloud) {
	c.Register(&cloud.Kind{
		Type: instanceInterfaceType, Dialect: dialect, Hidden: true,
		Put: cloud.Unsupported, Delete: cloud.Unsupported, Render: rowOf("networkInterfaces").view,
	}, &cloud.Kind{
		Type: instanceInterfaceType + "/ipConfigurations", Dialect: dialect, Hidden: true,
		Put: cloud.Unsupported, Delete: cloud.Unsupported,
		Removed: func(r *cloud.Resource) {
			release(r)
			removeNATRules(r)
		},
	})
}

// CheckTemplates checks a scale set's networkInterfaceConfigurations, and that
// their subnets have room for so many more machines.
func CheckTemplates(c *cloud.Cloud, templates []doc.Object, machines int) *cloud.Error {
	type family struct {
		subnet *cloud.Resource
		v6     bool
	}
	wanted, names := map[family]int{}, map[string]bool{}
	named := func(scope string, item doc.Object) bool {
		name := strings.ToLower(item.Text("name"))
		fresh := !names[scope+"/"+name]
		names[scope+"/"+name] = true
		return name != "" && !strings.Contains(name, "/") && fresh
	}
	for _, template := range templates {
		configurations := template.Clone().Objects("properties.ipConfigurations")
		if !named("", template) || len(configurations) == 0 || !completeConfigurations(configurations) {
			return cloud.BadRequest("InvalidParameter",
				"A network interface configuration needs a name of its own, and an IP configuration with a subnet.").
				At("networkInterfaceConfigurations")
		}
		for _, configuration := range configurations {
			key := family{findSubnet(c, configuration), isV6(configuration)}
			if !named("/"+strings.ToLower(template.Text("name")), configuration) {
				return cloud.BadRequest("InvalidParameter", "An IP configuration needs a name of its own.").At("ipConfigurations")
			}
			if key.subnet == nil {
				return invalidReference(configuration.Text("properties.subnet.id"), template.Text("name"))
			}
			wanted[key] += machines
			if err := checkRoom(key.subnet, key.v6, wanted[key]); err != nil {
				return err
			}
		}
	}
	return nil
}

// Stamp makes a network interface from a scale set's checked template. Its ID is holder's,
// followed by suffix. One that is there already is updated, and its IP configurations keep
// their addresses.
func Stamp(holder *cloud.Resource, suffix string, template doc.Object) *cloud.Resource {
	document := doc.Object{"properties": template.Object("properties").Clone()}
	configurations := document.Objects("properties.ipConfigurations")
	document.Delete("properties.ipConfigurations", "properties.deleteOption")
	nic := addOrReplace(holder, suffix, document)
	nic.State, nic.Etag = cloud.Succeeded, `W/"`+nic.GUID("etag"+nic.Etag)+`"`
	nic.Link()
	if len(configurations) > 0 {
		completeConfigurations(configurations)
	}
	removeUnnamed(nic.Children("ipConfigurations"), configurations)
	for _, configuration := range configurations {
		name := configuration.Text("name")
		pools := configuration.Objects("properties.loadBalancerInboundNatPools")
		configuration.Delete("name", "id", "properties.publicIPAddressConfiguration", "properties.loadBalancerInboundNatPools",
			"properties.privateIPAllocationMethod", natRulesPath)
		if old := nic.Child("ipConfigurations", name); old != nil {
			removeNATRules(old)
		}
		for _, pool := range pools {
			if rule := addNATRule(holder, pool.Text("id")); rule != nil {
				configuration.Set(natRulesPath, append(configuration.List(natRulesPath), doc.Ref(rule.ID)))
			}
		}
		configuration.Fill(rowOf("networkInterfaces/ipConfigurations").defaults)
		r := addOrReplace(nic, "/ipConfigurations/"+name, configuration)
		r.State, r.Etag = nic.State, nic.Etag
		r.Link()
		allocate(r, nil)
	}
	return nic
}

// Restamp makes the interfaces of a uniform instance agree with checked templates.
func Restamp(instance *cloud.Resource, templates []doc.Object) {
	removeUnnamed(instance.Children("networkInterfaces"), templates)
	for _, template := range templates {
		Stamp(instance, "/networkInterfaces/"+template.Text("name"), template)
	}
}

func addOrReplace(holder *cloud.Resource, suffix string, document doc.Object) *cloud.Resource {
	if r := holder.Cloud().Find(holder.ID + suffix); r != nil {
		r.Doc = document
		return r
	}
	return holder.Add(suffix, document)
}

// removeUnnamed removes the resources whose names none of the documents has.
func removeUnnamed(resources []*cloud.Resource, documents []doc.Object) {
	for _, r := range resources {
		if !slices.ContainsFunc(documents, func(document doc.Object) bool { return document.Is("name", r.Leaf()) }) {
			r.Cloud().Remove(r)
		}
	}
}

// removeNATRules removes the rules that addNATRule made for an instance's IP configuration.
func removeNATRules(configuration *cloud.Resource) {
	for _, rule := range configuration.Doc.Objects(natRulesPath) {
		configuration.Cloud().Remove(configuration.Cloud().Find(rule.Text("id")))
	}
}

// addNATRule gives a uniform instance its port of an inbound NAT pool, as a rule
// named after both (recorded). It returns nil if there is no such port.
func addNATRule(instance *cloud.Resource, poolID string) *cloud.Resource {
	pool := instance.Cloud().Find(poolID)
	index, err := strconv.Atoi(instance.Leaf())
	if err != nil || instance.Namespace == "" || pool == nil || pool.Type != "loadBalancers/inboundNatPools" {
		return nil
	}
	name := pool.Leaf() + "." + instance.Leaf()
	first, _ := pool.Doc.Int("properties.frontendPortRangeStart")
	if last, _ := pool.Doc.Int("properties.frontendPortRangeEnd"); first+index > last || pool.Parent.Child("inboundNatRules", name) != nil {
		return nil
	}
	properties := pool.Doc.Object("properties").Merged(doc.Object{
		"frontendPort": first + index, "frontendPortRangeStart": nil, "frontendPortRangeEnd": nil,
	})
	rule := pool.Parent.Add("/inboundNatRules/"+name, doc.Object{"properties": properties})
	rule.State, rule.Etag = cloud.Succeeded, pool.Etag
	rule.Link()
	return rule
}
