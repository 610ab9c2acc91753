package throttle

import (
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/azsim/azsim/fakearm/internal/armpath"
)

// class is Resource Manager's view of a request: a read, a write or a delete.
type class struct {
	word, own, global, network string
	ownHeader, globalHeader    string
}

func newClass(word, name, network string) *class {
	const prefix = "X-Ms-Ratelimit-Remaining-Subscription-"
	return &class{word, "Subscription" + name, "SubscriptionGlobal" + name, network, prefix + name, prefix + "Global-" + name}
}

var (
	reads   = newClass("read", "Reads", "NetworkReads")
	writes  = newClass("write", "Writes", "NetworkWrites")
	deletes = newClass("delete", "Deletes", "NetworkWrites")
)

func classOf(method string) *class {
	switch method {
	case http.MethodGet, http.MethodHead:
		return reads
	case http.MethodDelete:
		return deletes
	}
	return writes
}

// computeCapacities are per resource and per subscription (recorded and documented).
var computeCapacities = map[string][2]int{
	"PutVM":                 {12, 1500},
	"UpdateVM":              {12, 1500},
	"DeleteVM":              {12, 1500},
	"LowCostGet":            {36, 24000},
	"HighCostGet":           {0, 900},
	"GetOperation":          {45, 15000},
	"CreateVMScaleSet":      {12, 375},
	"VMScaleSetActions":     {12, 1500},
	"DeleteVMScaleSet":      {12, 525},
	"GetVMScaleSet":         {36, 2400},
	"HighCostGetVMScaleSet": {30, 1080},
	"GetVMScaleSetVM":       {36, 6000},
	"VMScaleSetVMActions":   {12, 2000},
	"DeleteVMScaleSetVM":    {12, 2000},
	// These two count instances, not requests.
	instanceWrites: {0, 6000},
	instanceReads:  {0, 30000},
}

const instanceWrites, instanceReads = "VMScaleSetBatchedVMRequests", "VMScaleSetVMViews"

// aksLimits are documented. The names are the fake's own.
var aksLimits = map[string]Limit{
	"ListManagedClusters":        {500, 1, time.Second},
	"ListManagedClustersInGroup": {60, 1, time.Second},
	"PutManagedCluster":          {20, 1, time.Minute},
	"PutAgentPool":               {20, 1, time.Minute},
	"GetManagedCluster":          {60, 1, time.Second},
	"GetAKSOperation":            {200, 2, time.Second},
	"OtherAKSRequests":           {60, 1, time.Second},
}

// aksBucket returns the one bucket that a request to AKS draws on.
func aksBucket(method string, path armpath.Path) Key {
	subscription, own := strings.ToLower(path.Subscription), strings.ToLower(path.ID)
	switch list, whole := path.Type == "" && path.Tail == "managedClusters", path.Tail == ""; {
	case list && path.Group == "":
		return Key{Name: "ListManagedClusters", Scope: subscription}
	case list:
		return Key{Name: "ListManagedClustersInGroup", Scope: own}
	case path.IsPoll():
		return Key{Name: "GetAKSOperation", Scope: subscription}
	case whole && path.Type == "managedClusters" && method == http.MethodPut:
		return Key{Name: "PutManagedCluster", Scope: own}
	case whole && path.Type == "managedClusters/agentPools" && method == http.MethodPut:
		return Key{Name: "PutAgentPool", Scope: own}
	case whole && path.Type == "managedClusters" && method == http.MethodGet:
		return Key{Name: "GetManagedCluster", Scope: own}
	}
	return Key{Name: "OtherAKSRequests", Scope: subscription}
}

// Defaults returns Azure's limits. Compute's refill by a third each minute.
func Defaults() map[string]Limit {
	limits := map[string]Limit{
		reads.own: {250, 25, time.Second}, reads.global: {3750, 375, time.Second},
		writes.own: {200, 10, time.Second}, writes.global: {3000, 150, time.Second},
		deletes.own: {200, 10, time.Second}, deletes.global: {3000, 150, time.Second},
		reads.network: {10000, 10000, 5 * time.Minute}, writes.network: {1000, 1000, 5 * time.Minute},
	}
	maps.Copy(limits, aksLimits)
	for name, capacities := range computeCapacities {
		for i, bucket := range []string{policies[name].resource, policies[name].subscription} {
			if bucket != "" {
				limits[bucket] = Limit{capacities[i], capacities[i] / 3, time.Minute}
			}
		}
	}
	return limits
}

// policy names the buckets that a Compute request draws on. Any may be empty.
type policy struct{ resource, subscription, instances string }

var policies = func() map[string]policy {
	all := map[string]policy{}
	for name, capacities := range computeCapacities {
		p := policy{subscription: name + "SubscriptionMaximum"}
		if capacities[0] > 0 {
			p.resource = name + "Resource"
		}
		all[name] = p
	}
	return all
}()

// policyOf says which of Compute's policies a request falls under (recorded).
func policyOf(method string, path armpath.Path) policy {
	p := policies[policyName(method, path)]
	// Lists of a group and batches of instances are not charged to a resource.
	if path.Type == "" || path.Type == "virtualMachineScaleSets" && method == http.MethodPost {
		p.resource = ""
	}
	switch read := classOf(method) == reads; {
	case p.subscription == "" || !strings.HasPrefix(path.Type, "virtualMachineScaleSets"):
	case !read:
		p.instances = policies[instanceWrites].subscription
	case path.Type == instanceType || path.Tail == "virtualMachines":
		p.instances = policies[instanceReads].subscription
	}
	return p
}

const instanceType = "virtualMachineScaleSets/virtualMachines"

// chargedResource returns the ID whose bucket a request draws on. An extension's is its parent's (assumed).
func chargedResource(path armpath.Path) string {
	if strings.HasSuffix(path.Type, "/extensions") {
		return path.ParentID()
	}
	return path.ID
}

func policyName(method string, path armpath.Path) string {
	read := classOf(method) == reads
	switch path.Type {
	case "locations/operations":
		return "GetOperation"
	case "":
		return map[string]string{"virtualMachines": "HighCostGet", "virtualMachineScaleSets": "HighCostGetVMScaleSet"}[path.Tail]
	case "virtualMachines":
		return machinePolicy(method, path.Tail)
	case "virtualMachines/extensions":
		return choose(read, "LowCostGet", "UpdateVM")
	case "virtualMachineScaleSets":
		return setPolicy(method, path.Tail)
	case "virtualMachineScaleSets/extensions":
		return choose(read, "GetVMScaleSet", "VMScaleSetActions")
	case instanceType:
		return choose(read, "GetVMScaleSetVM", choose(stops(method, path.Tail), "DeleteVMScaleSetVM", "VMScaleSetVMActions"))
	}
	return ""
}

func choose(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

// stops reports whether a request to a scale set or an instance falls under its policy for deletions.
func stops(method, action string) bool {
	return method == http.MethodDelete || action == "deallocate" || action == "powerOff"
}

func machinePolicy(method, action string) string {
	switch {
	case classOf(method) == reads:
		return "LowCostGet"
	case method == http.MethodDelete || action == "deallocate" || action == "simulateEviction":
		return "DeleteVM"
	}
	return choose(method == http.MethodPut, "PutVM", "UpdateVM")
}

func setPolicy(method, action string) string {
	switch {
	case classOf(method) == reads:
		cheap := action == "" || action == "skus" || action == "extensions" || strings.EqualFold(action, "osUpgradeHistory")
		return choose(cheap, "GetVMScaleSet", "HighCostGetVMScaleSet")
	case stops(method, action):
		return "DeleteVMScaleSet"
	}
	return choose(method == http.MethodPut, "CreateVMScaleSet", "VMScaleSetActions")
}
