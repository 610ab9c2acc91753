// Package armpath splits Azure Resource Manager URL paths and resource IDs.
//
// The SDK's arm.ParseResourceID knows neither collections nor actions, and the
// fake parses a path on every request, so this does both in one pass.
package armpath

import "strings"

// Types that have no provider segment in their paths.
const (
	SubscriptionType = "subscriptions"
	GroupType        = "resourceGroups"
)

// Path is a resource ID and, after it, at most one more word.
type Path struct {
	// ID is the longest resource ID that the path starts with. Fixed words
	// are in their usual case; names are as the client wrote them.
	ID           string
	Subscription string
	Group        string
	// Namespace is the last provider in the path, such as "Microsoft.Compute".
	Namespace string
	// Scope is the part of ID before that provider.
	Scope string
	// Type and Name join the segments after that provider with slashes. They
	// are empty when the provider is followed only by Tail.
	Type, Name string
	// Tail is the unpaired last segment: a collection, a view or an action.
	Tail string
}

// Parse splits a path. It reports false if the path is not Resource Manager's.
func Parse(path string) (Path, bool) {
	var p Path
	var buffer [256]byte
	id := buffer[:0]
	for rest := path; ; {
		var word, name string
		word, rest = cut(rest)
		name, rest = cut(rest)
		word = Spell(word)
		if len(id) == 0 && word != SubscriptionType {
			return Path{}, false
		}
		if name == "" {
			p.Tail = word
			break
		}
		p.add(word, name, id)
		if word == "providers" {
			name = p.Namespace
		}
		id = append(append(append(append(id, '/'), word...), '/'), name...)
	}
	if p.ID = string(id); p.Namespace != "" && p.Type == "" {
		p.ID = p.Scope
	}
	return p, true
}

func (p *Path) add(word, name string, before []byte) {
	switch {
	case len(before) == 0:
		p.Subscription, p.Type, p.Name = name, SubscriptionType, name
	case word == GroupType && p.Type == SubscriptionType:
		p.Group, p.Type, p.Name = name, GroupType, name
	case word == "providers":
		p.Scope, p.Namespace, p.Type, p.Name = string(before), Spell(name), "", ""
	case p.Type == "" || p.Namespace == "":
		p.Type, p.Name = word, name
	default:
		p.Type, p.Name = p.Type+"/"+word, p.Name+"/"+name
	}
}

// cut returns the first segment. Clients that join a scope to a base URL send
// doubled slashes, which Azure ignores.
func cut(path string) (segment, rest string) {
	segment, rest, _ = strings.Cut(strings.TrimLeft(path, "/"), "/")
	return segment, rest
}

// FullType is Type with its namespace, as the "type" member of a resource has it.
func (p Path) FullType() string {
	if p.Namespace == "" {
		return "Microsoft.Resources/" + p.Type
	}
	return p.Namespace + "/" + p.Type
}

// Leaf is the resource's own name, without those of its parents.
func (p Path) Leaf() string { return Last(p.Name) }

// ParentID is the ID of the resource, group or subscription that holds this one.
func (p Path) ParentID() string {
	if p.Namespace != "" && !strings.Contains(p.Type, "/") {
		return p.Scope
	}
	return p.ID[:max(0, len(p.ID)-len(p.Leaf())-len(Last(p.Type))-2)]
}

// IsPoll reports whether the path is an operation's status or result.
func (p Path) IsPoll() bool {
	switch Last(p.Type) {
	case "operations", "operationResults", "operationStatuses", "DiskOperations":
		return p.Tail == ""
	}
	return false
}

// Last returns what follows the last slash.
func Last(path string) string { return path[strings.LastIndexByte(path, '/')+1:] }

// Spell returns a fixed word of a path in its usual case, and any other word unchanged.
func Spell(word string) string {
	if spelled, ok := spellings[word]; ok {
		return spelled
	}
	if spelled, ok := spellings[strings.ToLower(word)]; ok {
		return spelled
	}
	return word
}

var spellings = func() map[string]string {
	words := map[string]string{}
	for word := range strings.FieldsSeq(`
		subscriptions resourceGroups providers resources locations tags skus usages
		operations operationResults operationStatuses DiskOperations
		Microsoft.Authorization Microsoft.Compute Microsoft.ContainerService
		Microsoft.ManagedIdentity Microsoft.Network Microsoft.Resources
		roleAssignments userAssignedIdentities managedClusters agentPools
		virtualMachines virtualMachineScaleSets extensions disks availabilitySets
		instanceView rollingUpgrades vmSizes
		virtualNetworks subnets virtualNetworkPeerings networkSecurityGroups securityRules
		defaultSecurityRules routeTables routes publicIPAddresses publicIPPrefixes natGateways
		networkInterfaces ipConfigurations loadBalancers frontendIPConfigurations
		backendAddressPools loadBalancingRules probes inboundNatRules inboundNatPools outboundRules
		applicationSecurityGroups bastionHosts privateEndpoints privateDnsZones virtualNetworkLinks
		A AAAA CNAME MX PTR SOA SRV TXT
		start restart powerOff deallocate redeploy reimage reimageall reapply delete
		manualupgrade simulateEviction stop abort`) {
		words[word], words[strings.ToLower(word)] = word, word
	}
	return words
}()
