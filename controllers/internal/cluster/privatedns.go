package cluster

import (
	"context"
	"path"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/controllers/internal/async"
	"github.com/azsim/azsim/controllers/internal/azure"
)

const (
	apiServerRecord = "apiserver"
	privateDNS      = "privatedns"
)

// dnsResource is as much of a private zone, link or record as the provider
// needs. Their SDK module is not a dependency.
type dnsResource struct {
	Location   string            `json:"location,omitempty"`
	Tags       map[string]string `json:"tags,omitempty"`
	Properties dnsProperties     `json:"properties"`
}

type dnsProperties struct {
	// A link has these.
	VirtualNetwork      dnsReference `json:"virtualNetwork,omitzero"`
	RegistrationEnabled *bool        `json:"registrationEnabled,omitempty"`
	// A record has these. Metadata is its form of tags.
	TTL      int               `json:"ttl,omitempty"`
	ARecords []aRecord         `json:"aRecords,omitempty"`
	Metadata map[string]string `json:"metadata,omitempty"`
}

type dnsReference struct {
	ID string `json:"id"`
}

type aRecord struct {
	Address string `json:"ipv4Address"`
}

func dns(id string, model dnsResource) async.Resource[dnsResource] {
	return async.Resource[dnsResource]{
		Target: async.Target{Service: privateDNS, ID: id},
		Tags:   model.Tags,
		Create: func() (*dnsResource, error) { return &model, nil },
	}
}

func (c cluster) zoneID() string { return c.NetworkID("privateDnsZones", c.Network.PrivateDNSZoneName) }

func (c cluster) privateZones() []async.Resource[dnsResource] {
	if !c.APIServerIs(infrav1.Internal) {
		return nil
	}
	return []async.Resource[dnsResource]{dns(c.zoneID(), dnsResource{Location: "global", Tags: c.Tags(c.Network.PrivateDNSZoneName, "")})}
}

// privateLinks lets the cluster's network, and those peered with it, resolve the zone.
func (c cluster) privateLinks() []async.Resource[dnsResource] {
	if !c.APIServerIs(infrav1.Internal) {
		return nil
	}
	networks := []string{c.VnetID()}
	for _, peering := range c.Network.Vnet.Peerings {
		networks = append(networks, c.remoteVnetID(peering))
	}
	var links []async.Resource[dnsResource]
	for _, network := range networks {
		name := path.Base(network) + "-link"
		links = append(links, dns(c.zoneID()+"/virtualNetworkLinks/"+name, dnsResource{
			Location: "global", Tags: c.Tags(name, ""),
			Properties: dnsProperties{VirtualNetwork: dnsReference{network}, RegistrationEnabled: new(false)},
		}))
	}
	return links
}

// recordOwner is the key of the metadata that names a record's cluster. The owned tag is not a valid key.
const recordOwner = "cluster"

func (c cluster) record() async.Resource[dnsResource] {
	return dns(c.zoneID()+"/A/"+apiServerRecord, dnsResource{Properties: dnsProperties{
		TTL:      300,
		ARecords: []aRecord{{c.Network.APIServerLB.FrontendIPs[0].PrivateIP}},
		Metadata: map[string]string{recordOwner: c.Cluster.Name},
	}})
}

func (c cluster) reconcileRecord(ctx context.Context) error {
	_, err := async.Ensure(ctx, c.Ops, c.record())
	return err
}

func (c cluster) deleteRecord(ctx context.Context) error {
	target := c.record().Target
	found, err := azure.Get[dnsResource](ctx, c.ARM, target.ID, nil)
	if err != nil || found != nil && found.Properties.Metadata[recordOwner] != c.Cluster.Name {
		return err
	}
	return c.Ops.Delete(ctx, target, false)
}
