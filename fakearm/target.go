package fakearm

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/azsim/azsim/fakearm/internal/armpath"
)

// Target says what a request or a resource ID points at, in the words that
// rules, events and the request log use.
type Target struct {
	// ID is the resource's ID; for a list, that of whatever holds the items.
	ID string `json:"id,omitempty"`
	// Subscription is the ID of the subscription.
	Subscription string `json:"subscription,omitempty"`
	// Group is the name of the resource group, if there is one.
	Group string `json:"group,omitempty"`
	// Type leaves out the provider: "resourceGroups", "virtualMachineScaleSets",
	// "virtualMachineScaleSets/virtualMachines". Polls have type "operations", and
	// queries "resourceGraph". Whatever else is outside a subscription, such as logging in, has "login".
	Type string `json:"type,omitempty"`
	// Name includes the names of parents: "workers/3". A list of children has
	// the parent's name, and tags have the name of what they are on.
	Name string `json:"name,omitempty"`
	// Action is "list", a view such as "instanceView", the action of a POST,
	// or empty for the resource itself.
	Action string `json:"action,omitempty"`
	// Poll is true for a request about a long-running operation.
	Poll bool `json:"poll,omitempty"`
}

// String puts each name after its type, as a resource ID does: for example,
// "virtualMachineScaleSets/workers/virtualMachines/3 start".
func (t Target) String() string {
	var parts []string
	names := t.Name
	for kind := range strings.SplitSeq(t.Type, "/") {
		var name string
		name, names, _ = strings.Cut(names, "/")
		parts = append(parts, kind, name)
	}
	text := strings.TrimRight(strings.Join(append(parts, names), "/"), "/")
	if t.Action != "" {
		text += " " + t.Action
	}
	return text
}

// ParseID describes a resource ID, with or without the "azure://" that a
// Kubernetes provider ID puts before it. It reports false for anything else.
func ParseID(id string) (Target, bool) {
	path, ok := armpath.Parse(strings.TrimPrefix(id, "azure://"))
	if !ok || path.Tail != "" || path.Type == "" {
		return Target{}, false
	}
	return describe(http.MethodGet, path), true
}

// Describe says what a request points at. It reads only the URL's path, so it
// serves for requests to real Azure too.
func Describe(method string, u *url.URL) Target {
	path, ok := armpath.Parse(u.Path)
	if !ok && isGraph(u.Path) {
		return Target{Type: "resourceGraph", Action: "list"}
	} else if !ok {
		return Target{Type: "login", Action: armpath.Last(u.Path)}
	}
	return describe(method, path)
}

func describe(method string, path armpath.Path) Target {
	target := Target{ID: path.ID, Subscription: path.Subscription, Group: path.Group, Type: path.Type, Name: path.Name}
	switch {
	case path.IsPoll():
		target.Type, target.Name, target.Poll = "operations", path.Leaf(), true
	case path.Tail == "" && path.Type == "tags":
		scope, _ := armpath.Parse(path.Scope)
		target.Name = scope.Name
	case path.Tail == "":
	case method == http.MethodPost || path.Tail == "instanceView":
		target.Action = path.Tail
	case path.Namespace == "" || path.Type == "":
		target.Type, target.Name, target.Action = path.Tail, "", "list"
	default:
		target.Type, target.Action = path.Type+"/"+path.Tail, "list"
	}
	return target
}
