// Package graph is the little of Azure Resource Graph that controllers use to find
// their resources: the table Resources, filtered, extended and projected. It is
// always current, whereas Azure's lags.
package graph

import (
	"slices"
	"strconv"
	"strings"

	"github.com/azsim/azsim/fakearm/internal/armpath"
	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
)

// Path is where queries are posted.
const Path = "/providers/Microsoft.ResourceGraph/resources"

const maxPage = 1000

// Query answers the body of a POST to [Path], with at most pageSize rows.
func Query(c *cloud.Cloud, request doc.Object, pageSize int) (*cloud.Response, *cloud.Error) {
	if request.Is("options.resultFormat", "table") || len(request.List("facets")) > 0 {
		return nil, cloud.NotModelled("tables and facets as results of Resource Graph")
	}
	stages, err := parse(request.Text("query"))
	if err != nil {
		return nil, err
	}
	rows := resources(c, request.Texts("subscriptions"))
	for _, stage := range stages {
		rows = stage(rows)
	}

	// Like Azure's, the skip token is a position, so a change between pages can hide a row.
	options := request.Object("options")
	first, given := options.Int("$skip")
	if token := options.Text("$skipToken"); token != "" && !given {
		if first, given = options.Int("$skipToken"); !given {
			return nil, cloud.BadRequest("BadRequest", "The skip token '%.40s' is not valid.", token)
		}
	}
	size := min(pageSize, maxPage)
	if top, _ := options.Int("$top"); top > 0 {
		size = min(size, top)
	}
	first = min(max(first, 0), len(rows))
	page := rows[first:min(first+size, len(rows))]
	answer := doc.Object{
		"totalRecords": len(rows), "count": len(page), "data": doc.Array(page), "facets": []any{}, "resultTruncated": "false",
	}
	if next := first + len(page); next < len(rows) {
		answer["$skipToken"] = strconv.Itoa(next)
	}
	return cloud.OK(answer), nil
}

// resources returns the table's rows: the top-level resources of some subscriptions,
// or of all. Types and groups are in lower case, as Karpenter's queries expect.
func resources(c *cloud.Cloud, subscriptions []string) []doc.Object {
	var rows []doc.Object
	for _, r := range c.All() {
		chosen := len(subscriptions) == 0 || slices.ContainsFunc(subscriptions, func(id string) bool {
			return strings.EqualFold(id, r.Subscription)
		})
		if !chosen || r.Parent.Type != armpath.GroupType || !r.Doc.Has("location") {
			continue
		}
		view := r.View()
		row := doc.Object{
			"type": strings.ToLower(r.FullType()), "resourceGroup": strings.ToLower(r.Group),
			"subscriptionId": r.Subscription, "tenantId": cloud.Tenant,
		}
		for _, column := range copiedColumns {
			row[column] = view.Get(column)
		}
		if power := r.Facts().PowerState; power != "" {
			row.Set("properties.extended.instanceView.powerState.code", "PowerState/"+power)
		}
		rows = append(rows, row)
	}
	return rows
}

var (
	copiedColumns = strings.Fields("id name kind location managedBy sku plan properties tags identity zones extendedLocation")
	allColumns    = slices.Concat(copiedColumns, []string{"type", "resourceGroup", "subscriptionId", "tenantId"})
)
