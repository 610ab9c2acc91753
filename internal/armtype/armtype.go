// Package armtype catches the misspellings of Azure's resource types and actions
// that would make a fault never fire, or an expectation hold for no reason.
package armtype

import (
	"fmt"
	"slices"
	"strings"

	"github.com/azsim/azsim/internal/input"
)

// Azure has many more than these, so only what nearly spells one is refused.
var (
	types = []string{
		"agentPools", "availabilitySets", "backendAddressPools", "bastionHosts", "disks", "extensions", "inboundNatRules",
		"loadBalancers", "managedClusters", "natGateways", "networkInterfaces", "networkSecurityGroups", "operations",
		"privateDnsZones", "privateEndpoints", "publicIPAddresses", "resourceGroups", "roleAssignments", "routeTables",
		"subnets", "virtualMachineScaleSets", "virtualMachines", "virtualNetworkLinks", "virtualNetworkPeerings", "virtualNetworks",
	}
	actions = []string{
		"abort", "deallocate", "delete", "instanceView", "list", "manualUpgrade", "powerOff", "reapply", "redeploy", "reimage",
		"restart", "restore", "start", "stop",
	}
)

// Common returns the well-known types.
func Common() []string { return slices.Clone(types) }

// IsCommon reports whether word is a well-known type, in any case.
func IsCommon(word string) bool { return contains(types, word) }

// Check takes one word of a type, such as "subnets".
func Check(word string) error {
	if hint := input.Suggest(word, types); !IsCommon(word) && hint != "" && len(word) > len("disks") {
		return fmt.Errorf("unknown resource type %.40q%s", word, hint)
	}
	return nil
}

// CheckAction takes an action, such as "instanceView".
func CheckAction(word string) error {
	if hint := input.Suggest(word, actions); !contains(actions, word) && hint != "" {
		return fmt.Errorf("unknown action %.40q%s", word, hint)
	}
	return nil
}

func contains(known []string, word string) bool {
	return slices.ContainsFunc(known, func(k string) bool { return strings.EqualFold(k, word) })
}
