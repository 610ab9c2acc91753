package resources

import (
	"maps"
	"net/http"
	"strings"

	"github.com/azsim/azsim/fakearm/internal/armpath"
	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
)

// tagsKind is a view of another resource's tags, and stores nothing itself.
func tagsKind() *cloud.Kind {
	return &cloud.Kind{
		Type: "Microsoft.Resources/tags",
		Find: func(q *cloud.Request) (*cloud.Resource, *cloud.Error) {
			if q.Path.Tail != "" || q.Path.Name != "default" {
				return nil, cloud.ResourceNotFound(q.Path)
			}
			return q.Parent, nil
		},
		Get: showTags, Put: writeTags, Patch: writeTags,
		Delete: func(q *cloud.Request) (*cloud.Response, *cloud.Error) {
			q.Resource.SetTags(nil)
			return &cloud.Response{Status: http.StatusOK}, nil
		},
	}
}

func showTags(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	return cloud.OK(doc.Object{
		"id": q.Resource.ID + "/providers/Microsoft.Resources/tags/default", "name": "default", "type": "Microsoft.Resources/tags",
		"properties": doc.Object{"tags": q.Resource.Doc.Object("tags").Clone()},
	}), nil
}

func writeTags(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	if err := cloud.CheckTags(q.Body, "properties.tags"); err != nil {
		return nil, err
	}
	sent, tags := q.Body.Object("properties.tags"), q.Resource.Doc.Object("tags").Clone()
	switch operation := strings.ToLower(q.Body.Text("operation")); {
	case q.Method == http.MethodPut || operation == "replace":
		tags = sent.Clone()
	case operation == "merge":
		tags = tags.Merged(sent)
	case operation == "delete":
		for name, value := range sent {
			maps.DeleteFunc(tags, func(have string, held any) bool {
				return strings.EqualFold(have, name) && (value == "" || value == held)
			})
		}
	default:
		return nil, cloud.InvalidContent("'operation' must be Merge, Replace or Delete")
	}
	if err := cloud.CheckTags(doc.Object{"tags": tags}, "tags"); err != nil {
		return nil, err
	}
	q.Resource.SetTags(tags)
	if q.Resource.Type == armpath.SubscriptionType {
		q.Cloud.Retain(q.Resource)
	}
	return showTags(q)
}
