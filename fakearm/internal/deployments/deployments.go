// Package deployments is Microsoft.Resources/deployments: an operation that makes
// a template's resources, each by a request of its own, in the order of their dependencies.
package deployments

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/azsim/azsim/fakearm/internal/armpath"
	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
	"github.com/azsim/azsim/fakearm/internal/template"
)

const retryAfter = 5 * time.Second

// provider has the means to make a deployment's requests.
type provider struct{ forward cloud.Handler }

// Register adds the type to a cloud. Forward answers the requests that a deployment makes.
func Register(c *cloud.Cloud, forward cloud.Handler) {
	p := provider{forward}
	c.Register(&cloud.Kind{
		Type: template.DeploymentType, Dialect: &cloud.Dialect{Status: "operationStatuses"},
		Put: p.put, Patch: cloud.Unsupported, Delete: remove,
		Find: func(q *cloud.Request) (*cloud.Resource, *cloud.Error) {
			if tail := strings.ToLower(q.Path.Tail); tail == "validate" || tail == "whatif" { // which need no deployment
				return q.Parent, nil
			}
			return q.Resource, nil
		},
		Actions: map[string]cloud.Handler{"post validate": p.validate, "post cancel": cancel, "post exporttemplate": export},
	})
}

// prepare checks a deployment's request, and returns its template and its document.
func (p provider) prepare(q *cloud.Request) (*template.Template, doc.Object, *cloud.Error) {
	sent := q.Body.Object("properties")
	switch {
	case sent.Has("templateLink") || sent.Has("parametersLink"):
		return nil, nil, cloud.NotModelled("templates and parameters that are given by a link")
	case sent.Is("mode", "Complete"):
		return nil, nil, cloud.NotModelled("deployments in the mode Complete")
	case !sent.Is("mode", "Incremental") || sent.Object("template") == nil:
		return nil, nil, cloud.InvalidContent("a deployment needs properties.mode and properties.template")
	}
	deployment := template.Deployment{
		Name: q.Path.Name, Location: cmp.Or(q.Body.Text("location"), q.Parent.Region()), Holder: q.Parent,
		Send: func(method, id, apiVersion string, body doc.Object) (doc.Object, *cloud.Error) {
			return document(p.send(q.Caller, method, id, apiVersion, body))
		},
	}
	t, err := template.New(deployment, sent.Object("template"), sent.Object("parameters"))
	if err != nil {
		return nil, nil, err
	}
	dependencies := []any{}
	for _, r := range t.Resources {
		path, _ := armpath.Parse(r.ID)
		if err := q.Cloud.CheckNamespace(cmp.Or(path.Namespace, "Microsoft.Resources")); err != nil {
			return nil, nil, err
		}
		if len(r.DependsOn) > 0 {
			dependency := describe(r)
			dependency["dependsOn"] = each(r.DependsOn, describe)
			dependencies = append(dependencies, dependency)
		}
	}
	shown := doc.Object{"properties": doc.Object{
		"mode": "Incremental", "parameters": t.Parameters(), "dependencies": dependencies,
		"timestamp": cloud.Timestamp(q.Cloud.Now()), "duration": "PT0S",
		"correlationId": q.Cloud.GUID(strings.ToLower(q.Path.ID), cloud.Timestamp(q.Cloud.Now())),
	}}
	shown.Keep(q.Body, "location", "tags")
	return t, shown, nil
}

func describe(r *template.Resource) doc.Object {
	return doc.Object{"id": r.ID, "resourceType": r.Type, "resourceName": r.Name}
}

func reference(r *template.Resource) doc.Object { return doc.Ref(r.ID) }

func each(resources []*template.Resource, show func(*template.Resource) doc.Object) []any {
	shown := []any{}
	for _, r := range resources {
		shown = append(shown, show(r))
	}
	return shown
}

// send makes a request in the name of the client that began the deployment.
func (p provider) send(caller, method, id, apiVersion string, body doc.Object) (*cloud.Response, *cloud.Error) {
	path, ok := armpath.Parse(id)
	if !ok {
		return nil, cloud.NotModelled("resources outside subscriptions in a template")
	}
	return p.forward(&cloud.Request{
		Cause: cloud.Cause{Caller: caller, Method: method, Action: path.Tail},
		Path:  path, Query: url.Values{"api-version": {apiVersion}}, Body: body,
	})
}

// document returns the JSON object that a response holds, if it holds one.
func document(response *cloud.Response, err *cloud.Error) (doc.Object, *cloud.Error) {
	if err != nil {
		return nil, err
	}
	if response.Resource != nil {
		return response.Resource.View(), nil
	}
	body, _ := doc.Parse(response.Body)
	return body, nil
}

// validate checks the template. Unlike Azure, it asks no provider about the resources.
func (p provider) validate(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	t, shown, err := p.prepare(q)
	if err != nil {
		return nil, err
	}
	shown["id"], shown["name"], shown["type"] = q.Path.ID, q.Path.Name, template.DeploymentType
	shown.Set("properties.provisioningState", cloud.Succeeded)
	shown.Set("properties.validatedResources", each(t.Resources, reference))
	return cloud.OK(shown), nil
}

func (p provider) put(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	if err := checkIdle(q.Resource); err != nil {
		return nil, err
	}
	t, shown, err := p.prepare(q)
	if err != nil {
		return nil, err
	}
	r := q.Store(shown)
	r.State, r.Data = "Accepted", q.Body.Object("properties.template")
	op := q.Begin(r, retryAfter)
	newRun(p, r, t, op).schedule()
	response := q.Written(r)
	status := url.URL{Path: r.ID + "/operationStatuses/" + op.ID, RawQuery: "api-version=" + url.QueryEscape(q.APIVersion())}
	response.SetHeader("Azure-Asyncoperation", q.Base+status.String()) // it lies below the deployment (recorded)
	return response, nil
}

func checkIdle(r *cloud.Resource) *cloud.Error {
	if r == nil || r.Busy() == nil {
		return nil
	}
	return cloud.Conflict("DeploymentActive", "The deployment '%s' is still active. Wait for it, or cancel it.", r.Name)
}

// remove forgets a deployment, and leaves what it made.
func remove(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	if err := checkIdle(q.Resource); err != nil {
		return nil, err
	}
	q.Cloud.Remove(q.Resource)
	return &cloud.Response{Status: http.StatusNoContent}, nil
}

// cancel starts no further resource. Those that are under way go on.
func cancel(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	op := q.Resource.Busy()
	if op == nil {
		return nil, cloud.Conflict("DeploymentCannotBeCancelled", "The deployment '%s' is %s.", q.Resource.Name, q.Resource.State)
	}
	op.Abort(cloud.Conflict(cloud.Canceled, "The deployment was canceled."))
	return &cloud.Response{Status: http.StatusNoContent}, nil
}

func export(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	return cloud.OK(doc.Object{"template": q.Resource.Data}), nil
}
