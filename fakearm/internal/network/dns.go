package network

import (
	"net/http"
	"strings"
	"time"

	"github.com/azsim/azsim/fakearm/internal/armpath"
	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
)

// Private DNS shares only its namespace with the rest of Network. Its rules are
// documented; no recording shows them.

const (
	zoneType = namespace + "/privateDnsZones"
	links    = "virtualNetworkLinks"
)

var recordTypes = []string{"A", "AAAA", "CNAME", "MX", "PTR", "SOA", "SRV", "TXT"}

func registerPrivateDNS(c *cloud.Cloud) {
	orphaned := func(path armpath.Path) *cloud.Error {
		zone, _, _ := strings.Cut(path.Name, "/")
		return cloud.Errorf(http.StatusNotFound, "ParentResourceNotFound",
			"Can not perform requested operation on nested resource. Parent resource '%s' not found.", zone).FromGateway()
	}
	listAll := func(q *cloud.Request) (*cloud.Response, *cloud.Error) {
		return q.Page(recordSets(q.Resource), (*cloud.Resource).JSON)
	}
	c.Register(&cloud.Kind{
		Type: zoneType, Dialect: dialect, Put: putDNS, Delete: deleteDNS, Render: renderZone,
		Actions: map[string]cloud.Handler{"get all": listAll},
	}, &cloud.Kind{
		Type: zoneType + "/" + links, Dialect: dialect, Missing: cloud.ResourceNotFound, Orphaned: orphaned, Put: putLink, Delete: deleteDNS,
	})
	for _, name := range recordTypes {
		c.Register(&cloud.Kind{Type: zoneType + "/" + name, Dialect: dialect, Stateless: true, Orphaned: orphaned, Render: renderRecordSet})
	}
}

func putDNS(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	if q.Resource != nil && q.Resource.Busy() != nil {
		return nil, cloud.Conflict("Conflict", "Another operation is pending for requested object %s.", q.Resource.ID)
	}
	r := q.Store(q.Body)
	r.State = cloud.Updating
	op := q.Begin(r, 10*time.Second)
	op.Settle()
	op.After(r.Duration("privateDNS.write"), nil)
	return q.Written(r), nil
}

func putLink(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	id := q.Body.Text("properties.virtualNetwork.id")
	if network := q.Cloud.Find(id); network == nil || network.Type != "virtualNetworks" {
		return nil, invalidReference(id, q.Path.ID)
	}
	for _, other := range q.Parent.Children(links) {
		if other != q.Resource && other.Doc.Is("properties.virtualNetwork.id", id) {
			return nil, cloud.Conflict("Conflict", "Private zone '%s' is already linked to the virtual network '%s'.", q.Parent.Name, id)
		}
	}
	q.Body.Default("properties.registrationEnabled", false)
	q.Body.Set("properties.virtualNetworkLinkState", "Completed")
	return putDNS(q)
}

func deleteDNS(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	if nested := q.Resource.Children(links); len(nested) > 0 {
		return nil, cloud.Conflict("CannotDeleteResource", "Cannot delete resource while nested resources exist. Some existing nested resource IDs "+
			"include: '%s'. Please delete all nested resources before deleting this resource.", nested[0].ID).FromGateway()
	}
	return q.BeginDelete("privateDNS.write", 10*time.Second), nil
}

func recordSets(zone *cloud.Resource) []*cloud.Resource {
	var all []*cloud.Resource
	for _, name := range recordTypes {
		all = append(all, zone.Children(name)...)
	}
	return cloud.ByAge(all)
}

func renderZone(zone *cloud.Resource, view doc.Object) {
	properties := view.Ensure("properties")
	properties["maxNumberOfRecordSets"], properties["numberOfRecordSets"] = 25000, len(recordSets(zone))
	properties["maxNumberOfVirtualNetworkLinks"], properties["numberOfVirtualNetworkLinks"] = 1000, len(zone.Children(links))
}

func renderRecordSet(r *cloud.Resource, view doc.Object) {
	view.Set("properties.fqdn", strings.TrimPrefix(r.Leaf()+"."+r.Parent.Name+".", "@."))
	view.Set("properties.isAutoRegistered", false)
}
