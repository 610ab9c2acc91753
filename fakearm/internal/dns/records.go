// Package dns is Azure's public and private DNS, which share only their namespace
// with the rest of Network. Zones hold record sets, and answer no query.
package dns

import (
	"net/http"
	"strings"

	"github.com/azsim/azsim/fakearm/internal/armpath"
	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
)

// apex is the name of a record set that has the zone's own name.
const apex = "@"

var dialect = &cloud.Dialect{
	Status: "operations", Result: "operationResults",
	ChildMissing: func(path armpath.Path) *cloud.Error {
		return cloud.Errorf(http.StatusNotFound, "NotFound",
			"The resource record '%s' does not exist in resource group '%s' of subscription '%s'.",
			path.Leaf(), path.Group, path.Subscription)
	},
}

// Register adds the types to a cloud.
func Register(c *cloud.Cloud) {
	registerPrivate(c)
	registerPublic(c)
}

// family is what public and private zones differ in, as far as their record sets go.
type family struct {
	zoneType    string
	recordTypes []string
	public      bool
}

// register completes the zone's row, and adds it and the record sets.
func (f family) register(c *cloud.Cloud, zone *cloud.Kind) {
	zone.Type, zone.Dialect = f.zoneType, dialect
	zone.Actions = map[string]cloud.Handler{"get all": f.list, "get recordsets": f.list}
	c.Register(zone)
	for _, name := range f.recordTypes {
		c.Register(&cloud.Kind{
			Type: f.zoneType + "/" + name, Dialect: dialect, Stateless: !f.public, Hidden: name == "SOA", Orphaned: orphaned,
			Put: f.put, Delete: deleteRecordSet, List: f.list, Render: f.render,
		})
	}
}

func orphaned(path armpath.Path) *cloud.Error {
	zone, _, _ := strings.Cut(path.Name, "/")
	return cloud.Errorf(http.StatusNotFound, "ParentResourceNotFound",
		"Can not perform requested operation on nested resource. Parent resource '%s' not found.", zone).FromGateway()
}

func (f family) recordSets(zone *cloud.Resource) []*cloud.Resource {
	var all []*cloud.Resource
	for _, name := range f.recordTypes {
		all = append(all, zone.Children(name)...)
	}
	return cloud.ByAge(all)
}

// list answers for one type of record, or for all.
func (f family) list(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	sets := q.Members()
	if strings.EqualFold(q.Path.Tail, "all") || strings.EqualFold(q.Path.Tail, "recordsets") {
		sets = f.recordSets(q.Resource)
	}
	suffix := strings.ToLower(q.Query.Get("$recordsetnamesuffix"))
	return q.Page(sets, func(r *cloud.Resource) []byte {
		if suffix != "" && !strings.HasSuffix(strings.ToLower(r.Leaf()), "."+suffix) {
			return nil
		}
		return r.JSON()
	})
}

func (f family) put(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	recordType, name := strings.ToUpper(armpath.Last(q.Path.Type)), q.Path.Leaf()
	if recordType == "SOA" && name != apex {
		return nil, cloud.BadRequest("BadRequest", "An SOA record set must be named '@'.")
	}
	for _, other := range f.recordTypes {
		if other != recordType && (other == "CNAME" || recordType == "CNAME") && q.Parent.Child(other, name) != nil {
			return nil, cloud.Conflict("Conflict", "The %s record set '%s' cannot be created: a CNAME cannot share its name, "+
				"and there is a record set of type %s.", recordType, name, other)
		}
	}
	response, err := cloud.PlainPut(q)
	retag(response.Resource)
	return response, err
}

func deleteRecordSet(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	if recordType := strings.ToUpper(armpath.Last(q.Path.Type)); q.Path.Leaf() == apex && (recordType == "SOA" || recordType == "NS") {
		return nil, cloud.BadRequest("BadRequest", "RecordSets of type '%s' with name '@' cannot be deleted.", recordType)
	}
	return cloud.PlainDelete(q)
}

func (f family) render(r *cloud.Resource, view doc.Object) {
	view["type"] = r.Kind.Type
	view.Set("properties.fqdn", strings.TrimPrefix(r.Leaf()+"."+r.Parent.Name+".", apex+"."))
	if !f.public {
		view.Set("properties.isAutoRegistered", false)
	}
}

func retag(r *cloud.Resource) { r.Etag = r.GUID("etag after " + r.Etag) }

// addRecordSet gives a new zone a record set at its apex.
func addRecordSet(zone *cloud.Resource, recordType string, properties doc.Object) {
	r := zone.Add("/"+recordType+"/"+apex, doc.Object{"properties": properties})
	r.State = cloud.Succeeded
	retag(r)
}

// authority is an SOA record. Public and private zones spell the name of its minimum differently.
func authority(host, email, minimumName string, minimum int) doc.Object {
	return doc.Object{
		"host": host, "email": email, "serialNumber": 1, "refreshTime": 3600, "retryTime": 300, "expireTime": 2419200, minimumName: minimum,
	}
}
