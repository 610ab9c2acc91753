package aks

import (
	"context"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"

	"github.com/azsim/azsim/controllers/internal/asoclient"
	"github.com/azsim/azsim/controllers/internal/asokind"
	"github.com/azsim/azsim/controllers/internal/azure"
	"github.com/azsim/azsim/controllers/internal/passed"
	"github.com/azsim/azsim/controllers/internal/requeue"
)

func (c *controlPlane) tags(name string) map[string]*string {
	return azure.ModelTags(azure.OwnedTags(c.Cluster.Name, name, commonRole, c.plane.Spec.AdditionalTags))
}

// applyGroups asks for the cluster's resource group and, if that is another, the network's.
func (c *controlPlane) applyGroups(ctx context.Context) error {
	spec := &c.plane.Spec
	names := slices.CompactFunc([]string{spec.ResourceGroupName, spec.VirtualNetwork.ResourceGroup}, strings.EqualFold)
	return requeue.Each(names, func(name string) error {
		_, err := asoclient.Apply(ctx, c.Pass, asoclient.Resource{
			Kind: asokind.ResourceGroup, Name: name, OwnerID: azure.SubscriptionID(spec.SubscriptionID),
			Model: armresources.ResourceGroup{Location: &spec.Location, Tags: c.tags(name)},
		})
		return err
	})
}

func (c *controlPlane) applyNetwork(ctx context.Context) error {
	spec := &c.plane.Spec
	vnet := &spec.VirtualNetwork
	object, err := asoclient.Apply(ctx, c.Pass, asoclient.Resource{
		Kind: asokind.VirtualNetwork, Name: vnet.Name, OwnerID: azure.GroupID(spec.SubscriptionID, vnet.ResourceGroup),
		Model: armnetwork.VirtualNetwork{
			Location: &spec.Location, Tags: c.tags(vnet.Name),
			Properties: &armnetwork.VirtualNetworkPropertiesFormat{
				AddressSpace: &armnetwork.AddressSpace{AddressPrefixes: []*string{&vnet.CIDRBlock}},
			},
		},
	})
	c.ownsNetwork = err == nil && azure.Owned(object.GetResource().Status.Tags, c.Cluster.Name)
	return err
}

func (c *controlPlane) applySubnet(ctx context.Context) error {
	vnet := &c.plane.Spec.VirtualNetwork
	properties := &armnetwork.SubnetPropertiesFormat{AddressPrefix: &vnet.Subnet.CIDRBlock}
	passed.ManagedSubnet.Into(properties, c.plane.Spec.Source)
	_, err := asoclient.Apply(ctx, c.Pass, asoclient.Resource{
		Kind: asokind.Subnet, Name: vnet.Subnet.Name, Prefix: vnet.Name, OwnerID: vnetID(c.plane), Adopt: c.ownsNetwork,
		Model: armnetwork.Subnet{Properties: properties},
	})
	return err
}
