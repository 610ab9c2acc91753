package throttle

import (
	"net/http"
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
}

// Defaults returns Azure's limits. Compute's refill by a third each minute.
func Defaults() map[string]Limit {
	limits := map[string]Limit{
		reads.own: {250, 25, time.Second}, reads.global: {3750, 375, time.Second},
		writes.own: {200, 10, time.Second}, writes.global: {3000, 150, time.Second},
		deletes.own: {200, 10, time.Second}, deletes.global: {3000, 150, time.Second},
		reads.network: {10000, 10000, 5 * time.Minute}, writes.network: {1000, 1000, 5 * time.Minute},
	}
	for name, capacities := range computeCapacities {
		for i, bucket := range []string{policies[name].resource, policies[name].subscription} {
			if bucket != "" {
				limits[bucket] = Limit{capacities[i], capacities[i] / 3, time.Minute}
			}
		}
	}
	return limits
}

// policy names the buckets that a Compute request draws on. Either may be empty.
type policy struct{ resource, subscription string }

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
	return p
}

func policyName(method string, path armpath.Path) string {
	var (
		machine  = path.Type == "virtualMachines" || path.Type == "virtualMachines/extensions"
		set      = path.Type == "virtualMachineScaleSets"
		instance = path.Type == "virtualMachineScaleSets/virtualMachines"
		read     = classOf(method) == reads
		removes  = method == http.MethodDelete || path.Tail == "deallocate" || path.Tail == "simulateEviction"
	)
	switch {
	case path.Type == "locations/operations":
		return "GetOperation"
	case path.Type == "" && path.Tail == "virtualMachines":
		return "HighCostGet"
	case path.Type == "" && path.Tail == "virtualMachineScaleSets", set && read && path.Tail != "":
		return "HighCostGetVMScaleSet"
	case machine && read:
		return "LowCostGet"
	case machine && removes:
		return "DeleteVM"
	case machine && method == http.MethodPut:
		return "PutVM"
	case machine:
		return "UpdateVM"
	case set && read:
		return "GetVMScaleSet"
	case set && (removes || path.Tail == "powerOff"):
		return "DeleteVMScaleSet"
	case set && method == http.MethodPut:
		return "CreateVMScaleSet"
	case set:
		return "VMScaleSetActions"
	case instance && read:
		return "GetVMScaleSetVM"
	case instance && removes:
		return "DeleteVMScaleSetVM"
	case instance:
		return "VMScaleSetVMActions"
	}
	return ""
}
