package cluster

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/controllers/internal/async"
	"github.com/azsim/azsim/controllers/internal/azure"
	"github.com/azsim/azsim/controllers/internal/passed"
)

func securityGroupName(subnet *infrav1.Subnet) string { return subnet.SecurityGroup.Name }

func (c cluster) securityGroups() []async.Resource[armnetwork.SecurityGroup] {
	var groups []async.Resource[armnetwork.SecurityGroup]
	for _, subnet := range c.attachments(securityGroupName) {
		name := subnet.SecurityGroup.Name
		tags, rules := c.Tags(name, ""), c.securityRules(name)
		groups = append(groups, async.Resource[armnetwork.SecurityGroup]{
			Target: async.Target{Service: "securitygroups", ID: c.NetworkID("networkSecurityGroups", name)},
			Tags:   tags,
			Create: func() (*armnetwork.SecurityGroup, error) {
				return &armnetwork.SecurityGroup{
					Location: c.location(), Tags: azure.ModelTags(tags),
					Properties: &armnetwork.SecurityGroupPropertiesFormat{SecurityRules: rules},
				}, nil
			},
			Update: func(actual *armnetwork.SecurityGroup) bool {
				actual.Properties = cmp.Or(actual.Properties, &armnetwork.SecurityGroupPropertiesFormat{})
				return securityRulePart.sync(name, &actual.Properties.SecurityRules, rules, appliedParts.Names(c.Object))
			},
		})
	}
	return groups
}

// securityRules returns the rules of all the subnets that share a group. A
// control plane without any lets in SSH and the API server's port.
func (c cluster) securityRules(group string) []*armnetwork.SecurityRule {
	var models []*armnetwork.SecurityRule
	controlPlane := false
	add := func(rule infrav1.SecurityRule) {
		if !slices.ContainsFunc(models, func(m *armnetwork.SecurityRule) bool { return strings.EqualFold(*m.Name, rule.Name) }) {
			models = append(models, securityRule(rule))
		}
	}
	for _, subnet := range c.subnets() {
		if subnet.SecurityGroup.Name == group {
			controlPlane = controlPlane || subnet.Serves(infrav1.SubnetControlPlane)
			for _, rule := range subnet.SecurityGroup.SecurityRules {
				add(rule)
			}
		}
	}
	if len(models) == 0 && controlPlane && c.Network.APIServerLB != nil {
		port := strconv.Itoa(int(c.apiServerPort()))
		add(infrav1.SecurityRule{Name: "allow_ssh", Description: "Allow SSH", Protocol: "Tcp", Priority: 2200, DestinationPorts: "22"})
		add(infrav1.SecurityRule{
			Name: "allow_apiserver", Description: "Allow K8s API Server", Protocol: "Tcp", Priority: 2201, DestinationPorts: port,
		})
	}
	return models
}

func securityRule(rule infrav1.SecurityRule) *armnetwork.SecurityRule {
	properties := &armnetwork.SecurityRulePropertiesFormat{
		Description:              &rule.Description,
		Priority:                 &rule.Priority,
		Access:                   new(armnetwork.SecurityRuleAccess(cmp.Or(rule.Action, "Allow"))),
		Direction:                new(armnetwork.SecurityRuleDirection(cmp.Or(rule.Direction, "Inbound"))),
		Protocol:                 new(armnetwork.SecurityRuleProtocol(cmp.Or(rule.Protocol, "*"))),
		SourcePortRange:          new(cmp.Or(rule.SourcePorts, "*")),
		DestinationAddressPrefix: new(cmp.Or(rule.Destination, "*")),
		DestinationPortRange:     new(cmp.Or(rule.DestinationPorts, "*")),
	}
	passed.SecurityRule.Into(properties, rule.Source)
	if len(properties.SourceAddressPrefixes) == 0 || rule.SourcePrefix != "" { // Azure refuses both together
		properties.SourceAddressPrefix = new(cmp.Or(rule.SourcePrefix, "*"))
	}
	return &armnetwork.SecurityRule{Name: &rule.Name, Properties: properties}
}
