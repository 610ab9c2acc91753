package inventory

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/fakearm"
)

// inlineChildren holds, for a type whose children can come to be without a request
// of their own, the members of its properties that have them.
var inlineChildren = map[string][]string{
	"virtualNetworks":       {"subnets", "virtualNetworkPeerings"},
	"networkSecurityGroups": {"securityRules"},
	"routeTables":           {"routes"},
	"loadBalancers":         {"backendAddressPools", "inboundNatRules"},
}

// readChildren returns the children that a group's list leaves out and that their parents account for.
func readChildren(ctx context.Context, azure reader, parents []gjson.Result) ([]gjson.Result, error) {
	var children []gjson.Result
	for _, parent := range parents {
		switch target, _ := fakearm.ParseID(parent.Get("id").Str); {
		case target.Type == VirtualMachine:
			children = append(children, parent.Get("resources").Array()...) // its extensions
		case target.Type == ManagedCluster:
			pools, err := azure.list(ctx, azure.url(target.ID+"/agentPools"))
			if err != nil {
				return nil, err
			}
			children = append(children, pools...)
		case inlineChildren[target.Type] != nil:
			document, err := azure.get(ctx, azure.url(target.ID))
			if ignoreNotFound(err) != nil {
				return nil, err
			}
			for _, member := range inlineChildren[target.Type] {
				children = append(children, gjson.GetBytes(document, "properties."+member).Array()...)
			}
		}
	}
	return children, nil
}

// isUnlisted reports whether nothing but a request for it would show a resource: a child,
// such as a DNS record, or one that extends another, such as a role assignment.
func isUnlisted(target fakearm.Target) bool {
	parent, child, isChild := strings.Cut(target.Type, "/")
	switch {
	case target.Type == Instance || target.Type == ManagedCluster+"/agentPools" || target.Type == VirtualMachine+"/extensions":
		return false
	case isChild:
		return !slices.Contains(inlineChildren[parent], child)
	}
	lower := strings.ToLower(target.ID)
	extends := strings.Count(lower, "/providers/") > 1 || strings.Contains(lower, "/providers/microsoft.authorization/")
	return extends && target.Type != "tags"
}

// readUnlisted returns those of the unlisted resources that the run has written and that
// still exist. One that cannot be read just now stays as it was.
func (p *poller) readUnlisted(ctx context.Context, azure reader) []fakearm.Resource {
	p.mu.Lock()
	ids := slices.Sorted(maps.Values(p.unlistedIDs))
	p.mu.Unlock()
	var all []fakearm.Resource
	for _, id := range ids {
		if document, err := azure.get(ctx, azure.url(id)); err == nil {
			p.last[id] = p.describe([]gjson.Result{gjson.ParseBytes(document)}, nil)
		} else if ignoreNotFound(err) == nil {
			delete(p.last, id)
		}
		all = append(all, p.last[id]...)
	}
	return all
}
