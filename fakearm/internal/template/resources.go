package template

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
)

// DeploymentType is the type of a deployment, which a template may have among its resources.
const DeploymentType = "Microsoft.Resources/deployments"

// Resource is one resource of a template, or one turn of its copy loop.
type Resource struct {
	// Type has its provider, and Name the names of its parents.
	ID, Type, Name, APIVersion string
	// DependsOn are the resources to deploy before this one.
	DependsOn []*Resource

	definition doc.Object
	scope      scope
	place      string
	// aliases are what dependsOn and reference may call it, beside its ID and the ends of that.
	aliases []string
	// skipped resources exist already, or have a false condition.
	skipped bool
}

// directives are the members of a resource's definition that are not sent.
var directives = strings.Fields(`type name apiversion condition copy dependson resources comments metadata
	scope resourcegroup subscriptionid existing`)

// Body evaluates what to send, once the resources that it depends on have been deployed.
func (r *Resource) Body() (doc.Object, *cloud.Error) {
	s := r.scope
	s.deployed = true
	return r.body(s)
}

func (r *Resource) body(s scope) (doc.Object, *cloud.Error) {
	sent := maps.Clone(r.definition)
	maps.DeleteFunc(sent, func(name string, _ any) bool { return slices.Contains(directives, strings.ToLower(name)) })
	var nested doc.Object
	if strings.EqualFold(r.Type, DeploymentType) {
		// The nested template's expressions are its own to evaluate.
		sent = sent.Clone()
		if nested = sent.Object("properties.template"); nested == nil || !sent.Is("properties.expressionEvaluationOptions.scope", "inner") {
			return nil, cloud.NotModelled("nested templates that are linked, or are evaluated in the outer scope")
		}
		sent.Delete("properties.template")
	}
	body, err := s.object(sent)
	if err != nil {
		return nil, at(r.place, err)
	}
	if nested != nil {
		body.Set("properties.template", nested)
	}
	return body.Clone(), nil // which shares nothing with the variables
}

// plan finds the resources and their order.
func (t *Template) plan() *cloud.Error {
	top := scope{Template: t}
	symbolic := t.source.Object("resources") // language version 2.0 names them
	for _, symbol := range symbolic.Names() {
		if err := top.declare(objectNamed(symbolic, symbol), "resources."+symbol, symbol, nil); err != nil {
			return err
		}
	}
	if err := top.declareAll(t.source, "", nil); err != nil {
		return err
	}
	for _, r := range t.declared {
		if r.skipped {
			continue
		}
		if slices.ContainsFunc(t.Resources, func(other *Resource) bool { return strings.EqualFold(other.ID, r.ID) }) {
			return at(r.place, invalid("the resource '%s' is defined more than once", r.ID))
		}
		if err := t.link(r); err != nil {
			return at(r.place, err)
		}
		t.Resources = append(t.Resources, r)
	}
	return t.checkOrder()
}

// declareAll adds the resources in the array of a template, or of the parent that holder defines.
func (s scope) declareAll(holder doc.Object, place string, parent *Resource) *cloud.Error {
	for i, item := range holder.List("resources") {
		definition, _ := item.(doc.Object)
		if err := s.declare(definition, fmt.Sprintf("%sresources[%d]", place, i), "", parent); err != nil {
			return err
		}
	}
	return nil
}

// declare adds a resource, or each turn of its loop, and their children.
func (s scope) declare(definition doc.Object, place, symbol string, parent *Resource) *cloud.Error {
	copied, scopes := definition.Object("copy"), []scope{s}
	batch := 0
	if copied != nil {
		settings, err := s.object(doc.Object{"mode": copied.Get("mode"), "batchSize": copied.Get("batchSize")})
		if err == nil {
			scopes, err = s.iterations(copied, true)
		}
		if err != nil {
			return at(place, err)
		}
		if size, _ := settings.Int("batchSize"); settings.Is("mode", "serial") {
			batch = max(size, 1)
		}
	}
	if len(scopes) == 0 { // others may still depend on the loop
		s.declared = append(s.declared, &Resource{aliases: []string{symbol, copied.Text("name")}, skipped: true})
	}
	var turns []*Resource
	for i, turn := range scopes {
		r, err := turn.identify(definition, parent)
		if err != nil {
			return at(place, err)
		}
		if len(s.declared) >= maxCopies {
			return invalid("the template has more than %d resources", maxCopies)
		}
		r.place, r.aliases = place, append(r.aliases, symbol, fmt.Sprintf("%s[%d]", symbol, i), copied.Text("name"))
		if batch > 0 {
			r.dependOn(turns[:i/batch*batch])
		}
		s.declared, turns = append(s.declared, r), append(turns, r)
		if err := turn.declareAll(definition, place+".", r); err != nil {
			return err
		}
	}
	return nil
}

// identify evaluates what a resource is and where it goes.
func (s scope) identify(definition doc.Object, parent *Resource) (*Resource, *cloud.Error) {
	header := doc.Object{}
	header.Keep(definition, "type", "name", "apiVersion", "scope", "resourceGroup", "subscriptionId")
	header, err := s.object(header)
	wanted, conditionErr := s.condition(definition)
	if err = cmp.Or(err, conditionErr); err != nil {
		return nil, err
	}
	r := &Resource{
		Type: header.Text("type"), Name: header.Text("name"), APIVersion: header.Text("apiVersion"), aliases: []string{header.Text("name")},
		definition: definition, scope: s, skipped: !wanted || definition.Bool("existing"),
	}
	if r.Type == "" || r.APIVersion == "" || r.Name == "" && wanted {
		return nil, invalid("a resource needs a type, a name and an apiVersion")
	}
	if first, _, _ := strings.Cut(r.Type, "/"); parent != nil && !strings.Contains(first, ".") {
		r.Type, r.Name = parent.Type+"/"+r.Type, parent.Name+"/"+r.Name
	}
	r.aliases = append(r.aliases, r.Name, r.Type+"/"+r.Name)

	holder, group := "/subscriptions/"+cmp.Or(header.Text("subscriptionId"), s.Holder.Subscription), header.Text("resourceGroup")
	if !header.Has("subscriptionId") {
		group = cmp.Or(group, s.Holder.Group)
	}
	if group != "" {
		holder += "/resourceGroups/" + group
	}
	if extended := header.Text("scope"); strings.HasPrefix(extended, "/") {
		holder = extended
	} else if extended != "" {
		holder += "/providers/" + extended
	}
	if r.ID, err = joinID(holder, r.Type, r.Name); err != nil && wanted {
		return nil, err
	}
	return r, nil
}

// find returns the resources that a name, an ID or a loop's name stands for.
func (t *Template) find(name string) []*Resource {
	var found []*Resource
	for _, r := range t.declared {
		end := r.ID[max(0, len(r.ID)-len("/providers/")-len(name)):]
		isAlias := slices.ContainsFunc(r.aliases, func(alias string) bool { return strings.EqualFold(alias, name) })
		if name != "" && (isAlias || strings.EqualFold(r.ID, name) || strings.EqualFold(end, "/providers/"+name)) {
			found = append(found, r)
		}
	}
	return found
}

func (r *Resource) dependOn(others []*Resource) {
	for _, other := range others {
		if other != r && !other.skipped && !slices.Contains(r.DependsOn, other) {
			r.DependsOn = append(r.DependsOn, other)
		}
	}
}

// link finds what a resource depends on: what it lists, and what it refers to in a way
// that only a resource of this template can be referred to.
func (t *Template) link(r *Resource) *cloud.Error {
	listed, err := r.scope.object(doc.Object{"names": r.definition.Get("dependsOn")})
	if err != nil {
		return err
	}
	for _, name := range listed.Texts("names") {
		found := t.find(name)
		if len(found) == 0 {
			return invalid("the resource '%.200s' is not defined in the template", name)
		}
		r.dependOn(found)
	}
	s := r.scope
	s.mentioned = func(name string, versioned bool) {
		if !versioned || !strings.HasPrefix(name, "/") {
			r.dependOn(t.find(name))
		}
	}
	_, err = r.body(s)
	return err
}

// checkOrder refuses resources that wait for each other.
func (t *Template) checkOrder() *cloud.Error {
	ordered := map[*Resource]bool{} // false while its dependencies are being visited
	var visit func(r *Resource) *cloud.Error
	visit = func(r *Resource) *cloud.Error {
		if done, seen := ordered[r]; done {
			return nil
		} else if seen {
			return at(r.place, invalid("circular dependency detected on resource '%s'", r.ID))
		}
		ordered[r] = false
		for _, other := range r.DependsOn {
			if err := visit(other); err != nil {
				return err
			}
		}
		ordered[r] = true
		return nil
	}
	for _, r := range t.Resources {
		if err := visit(r); err != nil {
			return err
		}
	}
	return nil
}
