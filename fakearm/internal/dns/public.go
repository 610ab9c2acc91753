package dns

import (
	"fmt"
	"strings"

	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
)

// Azure writes this type in lower case, and external-dns trims it from a record set's type as it is.
var public = family{
	zoneType: "Microsoft.Network/dnszones", public: true,
	recordTypes: []string{"A", "AAAA", "CAA", "CNAME", "MX", "NS", "PTR", "SOA", "SRV", "TXT"},
}

func registerPublic(c *cloud.Cloud) {
	public.register(c, &cloud.Kind{
		Stateless: true, Put: putPublicZone, Render: renderPublicZone,
		Delete: func(q *cloud.Request) (*cloud.Response, *cloud.Error) {
			return q.BeginDelete("network.delete", retryAfter), nil
		},
	})
}

func nameServers(c *cloud.Cloud) []string {
	var servers []string
	for i, top := range []string{"com", "net", "org", "info"} {
		servers = append(servers, fmt.Sprintf("ns%d-01.%s.", i+1, c.Domain("azure-dns."+top)))
	}
	return servers
}

func putPublicZone(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	if !strings.Contains(strings.Trim(q.Path.Name, "."), ".") {
		return nil, cloud.BadRequest("BadRequest", "The zone name '%s' does not have enough labels.", q.Path.Name)
	}
	response, err := cloud.PlainPut(q)
	zone, servers := response.Resource, nameServers(q.Cloud)
	if retag(zone); q.Resource == nil {
		var records []any
		for _, server := range servers {
			records = append(records, doc.Object{"nsdname": server})
		}
		addRecordSet(zone, "NS", doc.Object{"TTL": 172800, "NSRecords": records})
		addRecordSet(zone, "SOA", doc.Object{"TTL": 3600, "SOARecord": authority(
			servers[0], q.Cloud.Domain("azuredns-hostmaster.microsoft.com"), "minimumTTL", 300)})
	}
	return response, err
}

func renderPublicZone(zone *cloud.Resource, view doc.Object) {
	view["type"] = public.zoneType
	properties := view.Ensure("properties")
	properties["maxNumberOfRecordSets"], properties["numberOfRecordSets"] = 10000, len(public.recordSets(zone))
	properties["zoneType"], properties["nameServers"] = "Public", doc.Array(nameServers(zone.Cloud()))
}
