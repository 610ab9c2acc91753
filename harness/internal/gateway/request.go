package gateway

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authentication/user"
	"sigs.k8s.io/yaml"
)

const (
	verbGet              = "get"
	verbList             = "list"
	verbWatch            = "watch"
	verbCreate           = "create"
	verbUpdate           = "update"
	verbPatch            = "patch"
	verbApply            = "apply"
	verbDelete           = "delete"
	verbDeleteCollection = "deletecollection"
)

// A target is what a resource path names. Its resource is empty for other paths.
type target struct {
	resource                     schema.GroupVersionResource
	namespace, name, subresource string
}

// A request is a parsed call to the Kubernetes API.
type request struct {
	target
	verb, method, path             string
	query                          url.Values
	accept, contentType, userAgent string
	generateName                   string
	body                           []byte         // always JSON
	sent                           runtime.Object // the body, if it came as protobuf
	malformed                      error          // why the body could not be turned into JSON

	// user is set once the request has been authorized. If it is refused, lacking
	// names the rules that would have allowed it.
	user    user.Info
	lacking []string
	// generated is set once name has been made from generateName.
	generated bool
	// asStored asks for whole objects in the version in which they are stored.
	asStored bool
}

func parseRequest(r *http.Request) (*request, error) {
	q := &request{
		target: parseTarget(r.URL.Path), method: r.Method, path: r.URL.Path, query: r.URL.Query(),
		accept: r.Header.Get("Accept"), contentType: r.Header.Get("Content-Type"), userAgent: r.UserAgent(),
	}
	body, err := readBody(r)
	if err != nil {
		return nil, fmt.Errorf("reading the body of %s %s: %w", r.Method, r.URL.Path, err)
	}
	q.malformed = q.setBody(body)
	q.verb = q.parseVerb()
	if q.verb == verbCreate && q.name == "" {
		metadata := gjson.GetBytes(q.body, "metadata")
		q.name, q.generateName = metadata.Get("name").Str, metadata.Get("generateName").Str
	}
	return q, nil
}

// setBody turns the protobuf and YAML that some clients send into JSON.
func (q *request) setBody(body []byte) (err error) {
	switch {
	case len(body) == 0:
	case strings.HasPrefix(q.contentType, runtime.ContentTypeProtobuf):
		err = q.setProtobufBody(body)
	case strings.Contains(q.contentType, "yaml") && !gjson.ValidBytes(body):
		q.body, err = yaml.YAMLToJSON(body)
	default:
		q.body = body
	}
	return err
}

func (q *request) parseVerb() string {
	switch collection := q.name == ""; {
	case q.method == http.MethodPost:
		return verbCreate
	case q.method == http.MethodPut:
		return verbUpdate
	case q.method == http.MethodPatch && strings.HasPrefix(q.contentType, string(types.ApplyYAMLPatchType)):
		return verbApply
	case q.method == http.MethodPatch:
		return verbPatch
	case q.method == http.MethodDelete && collection:
		return verbDeleteCollection
	case q.method == http.MethodDelete:
		return verbDelete
	case !collection:
		return verbGet
	case q.query.Get("watch") == "true" || q.query.Get("watch") == "1":
		return verbWatch
	default:
		return verbList
	}
}

// wantsMetadata reports whether the caller is a metadata-only client.
func (q *request) wantsMetadata() bool { return strings.Contains(q.accept, "as=PartialObjectMetadata") }

func parseTarget(path string) (t target) {
	parts := strings.Split(strings.Trim(path, "/"), "/")
	switch {
	case parts[0] == "api" && len(parts) > 2:
		t.resource.Version, parts = parts[1], parts[2:]
	case parts[0] == "apis" && len(parts) > 3:
		t.resource.Group, t.resource.Version, parts = parts[1], parts[2], parts[3:]
	default:
		return t
	}
	if parts[0] == "namespaces" && len(parts) > 2 && parts[2] != "status" && parts[2] != "finalize" {
		t.namespace, parts = parts[1], parts[2:]
	}
	t.resource.Resource = parts[0]
	if len(parts) > 1 {
		t.name, t.subresource = parts[1], strings.Join(parts[2:], "/")
	}
	return t
}

// urlPath is the reverse of parseTarget.
func (t target) urlPath() string {
	root := "/apis/" + t.resource.Group
	if t.resource.Group == "" {
		root = "/api"
	}
	scope := ""
	if t.namespace != "" {
		scope = "namespaces/" + t.namespace
	}
	return join(root, t.resource.Version, scope, t.resource.Resource, url.PathEscape(t.name), t.subresource)
}

// object names the target in the trace.
func (t target) object() string { return join(t.resource.Resource, t.namespace, t.name, t.subresource) }

// whole returns the object that t is, or is a part of.
func (t target) whole() target {
	t.subresource = ""
	return t
}

// of returns the object of t's resource that a document describes.
func (t target) of(document []byte) target {
	metadata := gjson.GetBytes(document, "metadata")
	return target{resource: t.resource, namespace: metadata.Get("namespace").Str, name: metadata.Get("name").Str}
}

func join(first string, rest ...string) string {
	for _, part := range rest {
		if part != "" {
			first += "/" + part
		}
	}
	return first
}
