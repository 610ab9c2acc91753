package resources

import (
	"regexp"
	"strings"

	"github.com/azsim/azsim/fakearm/internal/armpath"
	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
)

func listGroups(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	want, err := parseFilter(q)
	if err != nil {
		return nil, err
	}
	return q.Page(q.Members(), func(r *cloud.Resource) []byte {
		if !want.matches(r) {
			return nil
		}
		return r.JSON()
	})
}

// listResources lists the top-level resources of a group or a subscription, without their properties.
func listResources(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	want, err := parseFilter(q)
	if err != nil {
		return nil, err
	}
	return q.PageWithin(func(r *cloud.Resource) []byte {
		if r.Parent.Type != armpath.GroupType || !r.Doc.Has("location") || !want.matches(r) {
			return nil
		}
		view := doc.Object{"id": r.ID, "name": r.Name, "type": r.FullType()}
		view.Keep(r.Doc, "location", "tags", "sku", "kind", "zones", "managedBy", "identity", "plan", "extendedLocation")
		if q.Query.Has("$expand") {
			view["createdTime"], view["provisioningState"] = cloud.Timestamp(r.Created), r.State
		}
		return view.JSON()
	})
}

var (
	conjunction = regexp.MustCompile(`(?i)\s+and\s+`)
	comparison  = regexp.MustCompile(`(?i)^\s*(tagName|tagValue|resourceType|resourceGroup|name|location)\s+eq\s+'([^']*)'\s*$`)
)

// filter is a $filter of equalities joined by "and". Its keys are in lower case.
type filter map[string]string

func parseFilter(q *cloud.Request) (filter, *cloud.Error) {
	expression, want := q.Query.Get("$filter"), filter{}
	if expression == "" {
		return want, nil
	}
	for _, term := range conjunction.Split(expression, -1) {
		match := comparison.FindStringSubmatch(term)
		if match == nil {
			return nil, cloud.BadRequest("InvalidFilterInQueryString", "Invalid $filter '%s' specified in the query string.", expression)
		}
		want[strings.ToLower(match[1])] = match[2]
	}
	return want, nil
}

func (want filter) matches(r *cloud.Resource) bool {
	if len(want) == 0 {
		return true
	}
	have := filter{"resourcetype": r.FullType(), "resourcegroup": r.Group, "name": r.Name, "location": r.Region()}
	tags := r.Doc.Object("tags")
	for _, name := range tags.Names() {
		if strings.EqualFold(name, want["tagname"]) {
			have["tagname"], have["tagvalue"] = name, doc.Scalar(tags[name])
		}
	}
	for field, value := range want {
		if !strings.EqualFold(have[field], value) {
			return false
		}
	}
	return true
}
