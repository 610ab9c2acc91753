package dns

import (
	"time"

	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
)

const (
	links      = "virtualNetworkLinks"
	retryAfter = 10 * time.Second
)

var private = family{
	zoneType: "Microsoft.Network/privateDnsZones", recordTypes: []string{"A", "AAAA", "CNAME", "MX", "PTR", "SOA", "SRV", "TXT"},
}

func registerPrivate(c *cloud.Cloud) {
	private.register(c, &cloud.Kind{Put: putPrivateZone, Delete: deletePrivate, Render: renderPrivateZone})
	c.Register(&cloud.Kind{
		Type: private.zoneType + "/" + links, Dialect: dialect, Missing: cloud.ResourceNotFound, Orphaned: orphaned,
		Put: putLink, Delete: deletePrivate,
	})
}

func putPrivateZone(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	response, err := putPrivate(q)
	if err == nil && q.Resource == nil {
		addRecordSet(response.Resource, "SOA", doc.Object{"ttl": 3600, "soaRecord": authority(
			q.Cloud.Domain("azureprivatedns.net"), q.Cloud.Domain("azureprivatedns-host.microsoft.com"), "minimumTtl", 10)})
	}
	return response, err
}

// putPrivate writes a zone or a link.
func putPrivate(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	if q.Resource != nil && q.Resource.Busy() != nil {
		return nil, cloud.Conflict("Conflict", "Another operation is pending for requested object %s.", q.Resource.ID)
	}
	r := q.Store(q.Body)
	r.State = cloud.Updating
	op := q.Begin(r, retryAfter)
	op.Settle()
	op.After(r.Duration("privateDNS.write"), nil)
	return q.Written(r), nil
}

func putLink(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	id := q.Body.Text("properties.virtualNetwork.id")
	if network := q.Cloud.Find(id); network == nil || network.Type != "virtualNetworks" {
		return nil, cloud.BadRequest("InvalidResourceReference", "Resource %s referenced by resource %s was not found.", id, q.Path.ID)
	}
	for _, other := range q.Parent.Children(links) {
		if other != q.Resource && other.Doc.Is("properties.virtualNetwork.id", id) {
			return nil, cloud.Conflict("Conflict", "Private zone '%s' is already linked to the virtual network '%s'.", q.Parent.Name, id)
		}
	}
	q.Body.Default("properties.registrationEnabled", false)
	q.Body.Set("properties.virtualNetworkLinkState", "Completed")
	return putPrivate(q)
}

func deletePrivate(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	if nested := q.Resource.Children(links); len(nested) > 0 {
		return nil, cloud.NestedResourcesExist(nested[0])
	}
	return q.BeginDelete("privateDNS.write", retryAfter), nil
}

func renderPrivateZone(zone *cloud.Resource, view doc.Object) {
	properties := view.Ensure("properties")
	properties["maxNumberOfRecordSets"], properties["numberOfRecordSets"] = 25000, len(private.recordSets(zone))
	properties["maxNumberOfVirtualNetworkLinks"], properties["numberOfVirtualNetworkLinks"] = 1000, len(zone.Children(links))
}
