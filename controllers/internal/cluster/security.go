package cluster

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"
	"k8s.io/utils/ptr"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/controllers/internal/async"
	"github.com/azsim/azsim/controllers/internal/azure"
)

func (c cluster) securityGroups() []async.Resource[armnetwork.SecurityGroup] {
	var groups []async.Resource[armnetwork.SecurityGroup]
	for _, subnet := range c.attachments(func(s *infrav1.Subnet) string { return s.SecurityGroup.Name }) {
		tags, rules := c.Tags(subnet.SecurityGroup.Name, ""), c.securityRules(subnet)
		groups = append(groups, async.Resource[armnetwork.SecurityGroup]{
			Target: async.Target{Service: "securitygroups", ID: c.NetworkID("networkSecurityGroups", subnet.SecurityGroup.Name)},
			Tags:   tags,
			Create: func() (*armnetwork.SecurityGroup, error) {
				return &armnetwork.SecurityGroup{
					Location: c.location(), Tags: azure.ModelTags(tags),
					Properties: &armnetwork.SecurityGroupPropertiesFormat{SecurityRules: rules},
				}, nil
			},
			Update: func(actual *armnetwork.SecurityGroup) bool {
				actual.Properties = cmp.Or(actual.Properties, &armnetwork.SecurityGroupPropertiesFormat{})
				had := len(actual.Properties.SecurityRules)
				actual.Properties.SecurityRules = slices.DeleteFunc(actual.Properties.SecurityRules, func(rule *armnetwork.SecurityRule) bool {
					return slices.ContainsFunc(rules, func(wanted *armnetwork.SecurityRule) bool { return outdates(wanted, rule) })
				})
				changed := len(actual.Properties.SecurityRules) < had
				return addMissing(&actual.Properties.SecurityRules, rules, func(r *armnetwork.SecurityRule) *string { return r.Name }) || changed
			},
		})
	}
	return groups
}

// securityRules returns a subnet's rules. A control plane without any lets in SSH and the API server's port.
func (c cluster) securityRules(subnet *infrav1.Subnet) []*armnetwork.SecurityRule {
	rules := subnet.SecurityGroup.SecurityRules
	if len(rules) == 0 && subnet.Serves(infrav1.SubnetControlPlane) {
		rules = []infrav1.SecurityRule{
			{Name: "allow_ssh", Description: "Allow SSH", Protocol: "Tcp", Priority: 2200, DestinationPorts: "22"},
			{Name: "allow_apiserver", Description: "Allow K8s API Server", Protocol: "Tcp", Priority: 2201, DestinationPorts: strconv.Itoa(int(c.apiServerPort()))},
		}
	}
	var models []*armnetwork.SecurityRule
	for _, rule := range rules {
		models = append(models, &armnetwork.SecurityRule{Name: &rule.Name, Properties: &armnetwork.SecurityRulePropertiesFormat{
			Description:              &rule.Description,
			Priority:                 &rule.Priority,
			Access:                   new(armnetwork.SecurityRuleAccess(cmp.Or(rule.Action, "Allow"))),
			Direction:                new(armnetwork.SecurityRuleDirection(cmp.Or(rule.Direction, "Inbound"))),
			Protocol:                 new(armnetwork.SecurityRuleProtocol(cmp.Or(rule.Protocol, "*"))),
			SourceAddressPrefix:      new(cmp.Or(rule.SourcePrefix, "*")),
			SourcePortRange:          new(cmp.Or(rule.SourcePorts, "*")),
			DestinationAddressPrefix: new(cmp.Or(rule.Destination, "*")),
			DestinationPortRange:     new(cmp.Or(rule.DestinationPorts, "*")),
		}})
	}
	return models
}

// outdates reports whether actual has wanted's name but another meaning.
func outdates(wanted, actual *armnetwork.SecurityRule) bool {
	if !sameName(wanted.Name, actual.Name) {
		return false
	}
	w, a := wanted.Properties, actual.Properties
	return a == nil || !ptr.Equal(w.Priority, a.Priority) || !sameName(w.Access, a.Access) ||
		!sameName(w.Direction, a.Direction) || !sameName(w.Protocol, a.Protocol) ||
		!sameName(w.SourceAddressPrefix, a.SourceAddressPrefix) || !sameName(w.SourcePortRange, a.SourcePortRange) ||
		!sameName(w.DestinationAddressPrefix, a.DestinationAddressPrefix) || !sameName(w.DestinationPortRange, a.DestinationPortRange)
}

func sameName[S ~string](a, b *S) bool {
	return strings.EqualFold(string(ptr.Deref(a, "")), string(ptr.Deref(b, "")))
}

// addMissing appends the wanted items whose names the list lacks, and reports whether there were any.
func addMissing[T any](list *[]T, wanted []T, name func(T) *string) bool {
	had := len(*list)
	for _, item := range wanted {
		if !slices.ContainsFunc(*list, func(other T) bool { return sameName(name(item), name(other)) }) {
			*list = append(*list, item)
		}
	}
	return len(*list) > had
}
