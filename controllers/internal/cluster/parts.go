package cluster

import (
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"
	"k8s.io/utils/ptr"

	"github.com/azsim/azsim/controllers/internal/azure"
	"github.com/azsim/azsim/controllers/internal/loop"
)

// appliedParts names the rules of security groups, and the parts of load
// balancers, that the provider may have written. Others add their own beside them.
const appliedParts loop.Record = "sigs.k8s.io/cluster-api-provider-azure-applied-parts"

// A part is a named member of one of a resource's lists.
type part[T any] struct {
	list string
	name func(*T) *string
}

var (
	securityRulePart = part[armnetwork.SecurityRule]{
		"rules", func(v *armnetwork.SecurityRule) *string { return v.Name },
	}
	frontendPart = part[armnetwork.FrontendIPConfiguration]{
		"frontends", func(v *armnetwork.FrontendIPConfiguration) *string { return v.Name },
	}
	backendPoolPart = part[armnetwork.BackendAddressPool]{
		"pools", func(v *armnetwork.BackendAddressPool) *string { return v.Name },
	}
	outboundRulePart = part[armnetwork.OutboundRule]{
		"outbound", func(v *armnetwork.OutboundRule) *string { return v.Name },
	}
	probePart = part[armnetwork.Probe]{
		"probes", func(v *armnetwork.Probe) *string { return v.Name },
	}
	balancingRulePart = part[armnetwork.LoadBalancingRule]{
		"balancing", func(v *armnetwork.LoadBalancingRule) *string { return v.Name },
	}
)

// key returns how the record names one part of a resource.
func (p part[T]) key(resource string, item *T) string {
	return strings.ToLower(resource + "/" + p.list + "/" + ptr.Deref(p.name(item), ""))
}

func (p part[T]) keys(resource string, items []*T) []string {
	keys := make([]string, len(items))
	for i, item := range items {
		keys[i] = p.key(resource, item)
	}
	return keys
}

// sync adds the wanted parts that a list lacks, replaces those that differ, and
// removes the recorded ones that are no longer wanted. It reports whether it did any.
func (p part[T]) sync(resource string, actual *[]*T, wanted []*T, recorded []string) bool {
	had, wantedKeys := len(*actual), p.keys(resource, wanted)
	*actual = slices.DeleteFunc(*actual, func(item *T) bool {
		key := p.key(resource, item)
		return slices.Contains(recorded, key) && !slices.Contains(wantedKeys, key)
	})
	changed, actualKeys := len(*actual) < had, p.keys(resource, *actual)
	for i, item := range wanted {
		switch at := slices.Index(actualKeys, wantedKeys[i]); {
		case at < 0:
			*actual, changed = append(*actual, item), true
		case !azure.Satisfies((*actual)[at], item):
			(*actual)[at], changed = item, true
		}
	}
	return changed
}

// wantedParts returns the keys of all the parts that the spec asks for.
func (c cluster) wantedParts() []string {
	var keys []string
	for _, subnet := range c.attachments(securityGroupName) {
		keys = append(keys, securityRulePart.keys(subnet.SecurityGroup.Name, c.securityRules(subnet.SecurityGroup.Name))...)
	}
	for _, lb := range c.balancers() {
		wanted := c.balancerProperties(lb)
		keys = slices.Concat(keys,
			frontendPart.keys(lb.Name, wanted.FrontendIPConfigurations),
			backendPoolPart.keys(lb.Name, wanted.BackendAddressPools),
			outboundRulePart.keys(lb.Name, wanted.OutboundRules),
			probePart.keys(lb.Name, wanted.Probes),
			balancingRulePart.keys(lb.Name, wanted.LoadBalancingRules))
	}
	return keys
}
