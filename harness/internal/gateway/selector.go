package gateway

import (
	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

// A selector picks objects for a list or a watch. The zero selector picks all.
type selector struct {
	namespace string
	labels    labels.Selector
	fields    fields.Requirements
}

func (q *request) selector() (selector, error) {
	byLabel, err := labels.Parse(q.query.Get("labelSelector"))
	if err != nil {
		return selector{}, err
	}
	byField, err := fields.ParseSelector(q.query.Get("fieldSelector"))
	if err != nil {
		return selector{}, err
	}
	return selector{namespace: q.namespace, labels: byLabel, fields: byField.Requirements()}, nil
}

func (s selector) matches(o *object) bool {
	if o == nil || s.namespace != "" && s.namespace != o.namespace || s.labels != nil && !s.labels.Matches(o.labels) {
		return false
	}
	for _, want := range s.fields {
		field := gjson.GetBytes(o.document, want.Field)
		// JSON leaves out the zero values that a selector spells out.
		equal := field.String() == want.Value || !field.Exists() && (want.Value == "false" || want.Value == "0")
		if equal == (want.Operator == selection.NotEquals) {
			return false
		}
	}
	return true
}
