package aks

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
)

// What a node resource group holds is documented; no recording shows one.

func nodeGroupID(cluster *cloud.Resource) string {
	return "/subscriptions/" + cluster.Subscription + "/resourceGroups/" + cluster.Doc.Text("properties.nodeResourceGroup")
}

// nodeGroup returns the group that the cluster has made, or nil.
func nodeGroup(cluster *cloud.Resource) *cloud.Resource {
	if group := cluster.Cloud().Find(nodeGroupID(cluster)); group != nil && group.Doc.Is("managedBy", cluster.ID) {
		return group
	}
	return nil
}

func serial(cluster *cloud.Resource) string {
	return fmt.Sprintf("%08d", cluster.Cloud().Draw(cluster.Key, "serial").IntN(100_000_000))
}

func outboundAddressID(cluster *cloud.Resource) string {
	return nodeGroupID(cluster) + "/providers/Microsoft.Network/publicIPAddresses/" + cluster.Cloud().GUID(cluster.Key, "outbound")
}

func kubeletIdentityID(cluster *cloud.Resource) string {
	return nodeGroupID(cluster) + "/providers/Microsoft.ManagedIdentity/userAssignedIdentities/" + cluster.Name + "-agentpool"
}

func networkID(cluster *cloud.Resource) string {
	return nodeGroupID(cluster) + "/providers/Microsoft.Network/virtualNetworks/aks-vnet-" + serial(cluster)
}

func scaleSetName(pool *cloud.Resource) string {
	if pool.Doc.Is("properties.osType", "Windows") { // its computer names must be short
		return "aks" + pool.Leaf()
	}
	return "aks-" + pool.Leaf() + "-" + serial(pool.Parent) + "-vmss"
}

func scaleSetID(pool *cloud.Resource) string {
	return nodeGroupID(pool.Parent) + "/providers/Microsoft.Compute/virtualMachineScaleSets/" + scaleSetName(pool)
}

func scaleSet(pool *cloud.Resource) *cloud.Resource { return pool.Cloud().Find(scaleSetID(pool)) }

// call makes a request as the service, and has op wait for it.
func call(op *cloud.Operation, near *cloud.Resource, method, id string, body doc.Object) *cloud.Error {
	inner, err := near.Cloud().Call(caller, method, id, body)
	op.Await(inner)
	return err
}

// provision makes whatever the node group lacks, and brings the pools' scale sets up to date.
func provision(op *cloud.Operation, cluster *cloud.Resource, pools []*cloud.Resource) *cloud.Error {
	ensure := func(id, literal string) *cloud.Error {
		if cluster.Cloud().Find(id) != nil {
			return nil
		}
		body := doc.Must(literal)
		body["location"] = cluster.Region()
		body["tags"] = doc.Object{"aks-managed-cluster-name": cluster.Name, "aks-managed-cluster-rg": cluster.Group}
		if id == nodeGroupID(cluster) {
			body["managedBy"] = cluster.ID
		}
		return call(op, cluster, http.MethodPut, id, body)
	}
	err := cmp.Or(
		ensure(nodeGroupID(cluster), `{}`),
		ensure(outboundAddressID(cluster), `{"sku":{"name":"Standard"},"properties":{"publicIPAllocationMethod":"Static"}}`),
	)
	if cluster.Doc.Has("identity") {
		err = cmp.Or(err, ensure(kubeletIdentityID(cluster), `{}`))
	}
	for _, pool := range pools {
		if pool.Doc.Text("properties.vnetSubnetID") == "" {
			err = cmp.Or(err, ensure(networkID(cluster), `{"properties":{"addressSpace":{"addressPrefixes":["10.224.0.0/12"]},
				"subnets":[{"name":"aks-subnet","properties":{"addressPrefix":"10.224.0.0/16"}}]}}`))
		}
		if err == nil && !pool.Gone() {
			err = putScaleSet(op, pool)
		}
	}
	return err
}

// putScaleSet brings a pool's scale set up to date. An upgrade has extra nodes until it ends, which need
// quota and addresses (documented).
func putScaleSet(op *cloud.Operation, pool *cloud.Resource) *cloud.Error {
	id, wanted := scaleSetID(pool), scaleSetOf(pool)
	nodes, _ := wanted.Int("sku.capacity")
	extra := surge(pool.Doc, nodes)
	if set := scaleSet(pool); extra == 0 || set == nil || set.Doc.Text(imageVersion) == wanted.Text(imageVersion) {
		return call(op, pool, http.MethodPut, id, wanted)
	}
	wanted.Set("sku.capacity", nodes+extra)
	upgrade, err := pool.Cloud().Call(caller, http.MethodPut, id, wanted)
	if err != nil {
		return err
	}
	op.Await(upgrade)
	upgrade.Finally(func(*cloud.Operation) {
		op.After(0, func(op *cloud.Operation) {
			if op.Err == nil && !pool.Gone() {
				op.Fail(call(op, pool, http.MethodPut, id, scaleSetOf(pool)))
			}
		})
	})
	return nil
}

// surge returns how many extra nodes an upgrade takes: maxSurge is a count, or a percentage that is rounded up.
func surge(pool doc.Object, nodes int) int {
	text, isPercentage := strings.CutSuffix(pool.Text("properties.upgradeSettings.maxSurge"), "%")
	extra, _ := strconv.Atoi(text) // none if unreadable
	if isPercentage {
		extra = (nodes*min(extra, 100) + 99) / 100
	}
	return max(0, min(extra, nodes, maxNodes-nodes))
}

const imageVersion = "properties.virtualMachineProfile.storageProfile.imageReference.version"

// scaleSetOf is the scale set that a pool should have. Its upgrade policy is
// Automatic, so a new version upgrades all nodes at once, where AKS would go in batches.
func scaleSetOf(pool *cloud.Resource) doc.Object {
	properties, cluster := pool.Doc.Object("properties"), pool.Parent
	nodes, _ := properties.Int("count")
	if stopped(pool.Doc) {
		nodes = 0
	}
	version, name := pool.Doc.Text(poolVersion), scaleSetName(pool)
	subnet := cmp.Or(properties.Text("vnetSubnetID"), networkID(cluster)+"/subnets/aks-subnet")
	profile := doc.Object{
		"osProfile": doc.Object{"computerNamePrefix": name, "adminUsername": "azureuser"},
		"storageProfile": doc.Object{
			"imageReference": doc.Object{
				"publisher": "microsoft-aks", "offer": "aks", "sku": "aks-ubuntu-containerd-22.04-gen2", "version": version,
			},
			"osDisk": doc.Object{"osType": properties.Text("osType")},
		},
		"networkProfile": doc.Object{"networkInterfaceConfigurations": []any{doc.Object{"name": name, "properties": doc.Object{
			"primary": true, "ipConfigurations": []any{
				doc.Object{"name": "ipconfig1", "properties": doc.Object{"subnet": doc.Ref(subnet)}},
			},
		}}}},
	}
	if properties.Is("scaleSetPriority", "Spot") {
		profile["priority"], profile["evictionPolicy"] = "Spot", cmp.Or(properties.Text("scaleSetEvictionPolicy"), "Delete")
	}
	set := doc.Object{
		"location": cluster.Region(), "sku": doc.Object{"name": properties.Text("vmSize"), "capacity": nodes},
		"tags": properties.Object("tags").Merged(doc.Object{
			"aks-managed-poolName": pool.Leaf(), "aks-managed-orchestrator": "Kubernetes:" + version,
		}),
		"properties": doc.Object{
			"overprovision": false, "singlePlacementGroup": false,
			"upgradePolicy": doc.Object{"mode": "Automatic"}, "virtualMachineProfile": profile,
		},
	}
	if zones := properties.Texts("availabilityZones"); len(zones) > 0 {
		set["zones"] = doc.Array(zones)
	}
	return set
}
