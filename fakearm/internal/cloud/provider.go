package cloud

import (
	"maps"
	"slices"
	"strings"
)

// Kinds returns the types that have a row of their own, sorted.
func (c *Cloud) Kinds() []*Kind {
	kinds := slices.DeleteFunc(slices.Collect(maps.Values(c.kinds)), func(k *Kind) bool { return !k.Modelled() })
	slices.SortFunc(kinds, func(a, b *Kind) int { return strings.Compare(a.Type, b.Type) })
	return kinds
}

// Named returns the resource of a full type that has a name, in whichever
// subscription, or nil. It is for types whose names are unique in all of Azure.
func (c *Cloud) Named(fullType, name string) *Resource {
	for key, ofType := range c.byType {
		if !strings.EqualFold(key.fullType, fullType) {
			continue
		}
		for _, r := range ofType.list() {
			if strings.EqualFold(r.Name, name) {
				return r
			}
		}
	}
	return nil
}

// Domain returns one of Azure's domains, such as "azmk8s.io", as clients are to see it.
func (c *Cloud) Domain(name string) string {
	if c.config.InvalidDomains {
		return name + ".invalid"
	}
	return name
}

// LookUp returns the row of a type that stands for one of Azure's own catalogues, and
// stores nothing. Every name is found. With a nil get, only the actions are modelled.
func LookUp(fullType string, get Handler, actions map[string]Handler) *Kind {
	return &Kind{
		Type: fullType, Actions: actions,
		Find: func(q *Request) (*Resource, *Error) { return q.Cloud.subscription(q.Path.Subscription), nil },
		Get:  either(get, Unmodelled), List: Unmodelled, Put: Unsupported, Patch: Unsupported, Delete: Unsupported,
	}
}

// Forward answers a request that Azure makes for a client, in the middle of an
// operation. Unlike [Cloud.Serve] it leaves the clock alone, and renders no resource.
func (c *Cloud) Forward(q *Request) (*Response, *Error) {
	cause := c.cause
	defer func() { c.cause = cause }()
	response, _, err := c.handle(q)
	if err == nil && q.begun != nil && q.OnBegin != nil {
		q.OnBegin(q.begun)
	}
	return response, err
}

// NestedResourcesExist refuses to delete a resource that has a child which must be deleted first.
func NestedResourcesExist(child *Resource) *Error {
	return Conflict("CannotDeleteResource", "Cannot delete resource while nested resources exist. Some existing nested resource IDs "+
		"include: '%s'. Please delete all nested resources before deleting this resource.", child.ID).FromGateway()
}

// ProviderActions returns the row for requests to a provider itself, such as checkNameAvailability.
func ProviderActions(namespace string, actions map[string]Handler) *Kind {
	return &Kind{Type: namespace + "/", Hidden: true, Actions: actions}
}
