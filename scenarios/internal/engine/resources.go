package engine

import (
	"cmp"
	"fmt"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/internal/armselect"
)

// parseTarget reads TYPE/NAME/TYPE/NAME, and checks its spelling.
func parseTarget(text string) (armselect.Selector, error) {
	selector, err := armselect.ParseTarget(text)
	return selector, cmp.Or(err, selector.CheckSpelling())
}

// pathOf writes a type and a name as a target.
func pathOf(kind, name string) string { return fakearm.Target{Type: kind, Name: name}.String() }

// resources selects Azure resources: a target and its options.
type resources struct {
	text   string // the target as it was written
	target armselect.Selector
	group  pattern
	filter
}

func (a *arguments) resources() resources {
	selected := resources{group: a.pattern("group"), filter: a.filter()}
	var err error
	selected.text = a.word("the target")
	selected.target, err = parseTarget(selected.text)
	a.check(err)
	return selected
}

// findAzure looks outside the trace, and is never throttled.
func (r *Run) findAzure(selected resources) ([]fakearm.Resource, error) {
	if !r.azureRead {
		r.Azure.Refresh(r.World.Context())
		r.azureRead = true
	}
	var found []fakearm.Resource
	for _, resource := range r.Azure.Resources() {
		named := selected.target.Matches(armselect.Call{Type: resource.Type, Name: resource.Name})
		if len(found) == selected.first || !named || !selected.group.matches(resource.Group) {
			continue
		}
		if selected.where != nil {
			fields, err := r.readAzure(resource)
			if err != nil {
				return nil, err
			}
			if ok, err := selected.where.Holds(fields); err != nil {
				return nil, err
			} else if !ok {
				continue
			}
		}
		found = append(found, resource)
	}
	return found, nil
}

func (r *Run) readAzure(resource fakearm.Resource) (map[string]any, error) {
	body, err := r.Azure.Get(r.World.Context(), resource.ID)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", pathOf(resource.Type, resource.Name), err)
	}
	var fields map[string]any
	return fields, utiljson.Unmarshal(body, &fields)
}

func (selected resources) documents(r *Run, withFields bool) ([]document, error) {
	found, err := r.findAzure(selected)
	if err != nil {
		return nil, err
	}
	all := make([]document, len(found))
	for i, resource := range found {
		if all[i].name = pathOf(resource.Type, resource.Name); withFields {
			if all[i].fields, err = r.readAzure(resource); err != nil {
				return nil, err
			}
		}
	}
	return all, nil
}
