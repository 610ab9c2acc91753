package network

import (
	"slices"
	"time"

	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
)

// These answers are worked out from references, and change nothing.

func distinct(resources []*cloud.Resource) []*cloud.Resource {
	return slices.Compact(cloud.ByAge(resources))
}

func listBalancerInterfaces(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	var interfaces []*cloud.Resource
	for part := range q.Resource.Tree() {
		for _, configuration := range part.ReferrersOfType("ipConfigurations") {
			interfaces = append(interfaces, configuration.Parent)
		}
	}
	return q.Page(distinct(interfaces), (*cloud.Resource).JSON)
}

func listInterfaceBalancers(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	var balancers []*cloud.Resource
	for _, configuration := range q.Resource.Children("ipConfigurations") {
		for _, id := range configuration.Doc.References() {
			if target := q.Cloud.Find(id); target != nil && target.Root().Type == "loadBalancers" {
				balancers = append(balancers, target.Root())
			}
		}
	}
	return q.Page(distinct(balancers), (*cloud.Resource).JSON)
}

func listUsages(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	var usages []doc.Object
	for _, subnet := range q.Resource.Children("subnets") {
		if prefix, ok := prefixOf(subnet, false); ok {
			usages = append(usages, doc.Object{
				"id": subnet.ID, "currentValue": poolOf(subnet).count[false], "limit": room(prefix), "unit": "Count",
				"name": doc.Object{"value": "SubnetSpace", "localizedValue": "Subnet size and usage"},
			})
		}
	}
	return cloud.Values(usages), nil
}

// subnetOf returns the subnet of an interface, or nil.
func subnetOf(nic *cloud.Resource) *cloud.Resource {
	for _, configuration := range nic.Children("ipConfigurations") {
		return findSubnet(nic.Cloud(), configuration.Doc)
	}
	return nil
}

// report answers with a list that only the Location URL gives (recorded).
func report(q *cloud.Request, items []doc.Object) (*cloud.Response, *cloud.Error) {
	if len(q.Resource.ReferrersOfType("virtualMachines")) == 0 {
		return nil, cloud.BadRequest("NicMustBeAttachedToRunningVm",
			"Network interface %s must be attached to a running virtual machine.", q.Resource.ID)
	}
	op := q.Begin(q.Resource, 10*time.Second)
	op.Output = doc.Object{"value": doc.Array(items)}
	op.After(q.Resource.Duration("network.write"), nil)
	response := q.Accepted(op)
	response.Header.Del("Azure-AsyncOperation")
	return response, nil
}

func effectiveSecurityGroups(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	var groups []doc.Object
	for i, holder := range []*cloud.Resource{q.Resource, subnetOf(q.Resource)} {
		if holder == nil {
			continue
		}
		group := q.Cloud.Find(holder.Doc.Text("properties.networkSecurityGroup.id"))
		if group == nil {
			continue
		}
		rules := []any{}
		for _, rule := range slices.Concat(group.Children("securityRules"), group.Children("defaultSecurityRules")) {
			rules = append(rules, rule.Doc.Object("properties").Merged(doc.Object{"name": rule.ID[len(group.ID)+1:]}))
		}
		groups = append(groups, doc.Object{
			"networkSecurityGroup": doc.Ref(group.ID), "effectiveSecurityRules": rules,
			"association": doc.Object{[]string{"networkInterface", "subnet"}[i]: doc.Ref(holder.ID)},
		})
	}
	return report(q, groups)
}

// effectiveRoutes lists the network's own routes, the default one, and the user's.
func effectiveRoutes(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	route := func(source, prefix, hop string, addresses ...string) doc.Object {
		return doc.Object{
			"source": source, "state": "Active", "addressPrefix": []any{prefix}, "nextHopType": hop,
			"nextHopIpAddress":           doc.Array(slices.DeleteFunc(addresses, func(a string) bool { return a == "" })),
			"disableBgpRoutePropagation": false,
		}
	}
	routes := []doc.Object{route("Default", "0.0.0.0/0", "Internet")}
	if subnet := subnetOf(q.Resource); subnet != nil {
		for _, prefix := range subnet.Parent.Doc.Texts(addressSpace) {
			routes = append(routes, route("Default", prefix, "VnetLocal"))
		}
		if table := q.Cloud.Find(subnet.Doc.Text("properties.routeTable.id")); table != nil {
			for _, r := range table.Children("routes") {
				properties := r.Doc.Object("properties")
				routes = append(routes,
					route("User", properties.Text("addressPrefix"), properties.Text("nextHopType"), properties.Text("nextHopIpAddress")))
			}
		}
	}
	return report(q, routes)
}
