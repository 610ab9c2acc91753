package engine

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/internal/armtype"
)

// target is TYPE/NAME/TYPE/NAME. The zero value matches everything.
type target struct {
	text  string
	kind  string // the types alone, as fakearm writes them
	names []pattern
}

var (
	typeWord   = regexp.MustCompile(`^[A-Za-z]\w*$`)
	methodWord = regexp.MustCompile(`^[A-Z]{2,7}$`)
)

func parseTarget(text string) (target, error) {
	t := target{text: text}
	var types []string
	for pair := range slices.Chunk(strings.Split(text, "/"), 2) {
		if !typeWord.MatchString(pair[0]) || slices.Contains(pair, "") {
			return t, fmt.Errorf("%.80q is not TYPE/NAME/TYPE/NAME, such as virtualMachineScaleSets/demo-mp-0", text)
		}
		if err := armtype.Check(pair[0]); err != nil {
			return t, err
		}
		// A misspelt method would pass for a type, and match nothing.
		if !armtype.IsCommon(pair[0]) && methodWord.MatchString(text) {
			return t, fmt.Errorf("%.40q is neither a method nor a resource type", text)
		}
		if types = append(types, pair[0]); len(pair) == 2 {
			name, err := parsePattern(pair[1])
			if err != nil {
				return t, err
			}
			t.names = append(t.names, name)
		}
	}
	t.kind = strings.Join(types, "/")
	return t, nil
}

// matches takes a type and a name in the words of fakearm.Target.
func (t target) matches(kind, name string) bool {
	if t.kind != "" && !strings.EqualFold(t.kind, kind) {
		return false
	}
	for _, want := range t.names {
		var got string
		if got, name, _ = strings.Cut(name, "/"); !want.matches(got) {
			return false
		}
	}
	return true
}

// pathOf writes a type and a name as a target.
func pathOf(kind, name string) string { return fakearm.Target{Type: kind, Name: name}.String() }

// resources selects Azure resources: a target and its options.
type resources struct {
	target
	group pattern
	filter
}

func (a *arguments) resources() resources {
	selected := resources{group: a.pattern("group"), filter: a.filter()}
	var err error
	selected.target, err = parseTarget(a.word("the target"))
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
		if len(found) == selected.first || !selected.matches(resource.Type, resource.Name) || !selected.group.matches(resource.Group) {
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
