package gateway

import (
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/azsim/azsim/harness/internal/apiserver"
)

// A selector picks objects for a list or a watch. The zero selector picks all.
type selector struct {
	namespace string
	labels    labels.Selector
	fields    fields.Requirements
}

// newSelector takes nil for a selector that was not given.
func newSelector(namespace string, byLabel labels.Selector, byField fields.Selector) selector {
	s := selector{namespace: namespace, labels: byLabel}
	if byField != nil {
		s.fields = byField.Requirements()
	}
	return s
}

// takesAll reports whether s picks every object of its namespace.
func (s selector) takesAll() bool { return (s.labels == nil || s.labels.Empty()) && len(s.fields) == 0 }

func (s selector) matches(o *object) bool {
	if o == nil || s.namespace != "" && s.namespace != o.namespace || s.labels != nil && !s.labels.Matches(o.labels) {
		return false
	}
	kind := schema.GroupKind{Group: o.resource.Group, Kind: o.kind}
	for _, want := range s.fields {
		if equal := apiserver.FieldValue(kind, want.Field, o.document) == want.Value; equal == (want.Operator == selection.NotEquals) {
			return false
		}
	}
	return true
}

// find returns the objects of a resource that s picks.
func (c *Cluster) find(resource schema.GroupVersionResource, s selector) []*object {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.table(resource).list(s)
}
