// Package template evaluates Resource Manager's deployment templates. It says which
// resources a template has, what each waits for, and what to send for it.
//
// The language is Microsoft's "ARM template" reference. A function that is not here
// is refused by name, as not modelled.
package template

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
)

// Deployment is where a template is deployed.
type Deployment struct {
	Name, Location string
	// Holder is the resource group or the subscription.
	Holder *cloud.Resource
	// Send makes a request for reference or a list function, and returns the answer.
	Send func(method, id, apiVersion string, body doc.Object) (doc.Object, *cloud.Error)
}

// Template is a template whose parameters have been given.
type Template struct {
	Deployment
	// Resources are those to deploy, in the template's order.
	Resources []*Resource

	source, given doc.Object
	// declared also has the resources that are not deployed.
	declared []*Resource
	// known holds parameters and variables, and pending marks those being evaluated.
	known   map[string]any
	pending map[string]bool
	// work and depth are held to maxWork and maxDepth.
	work, depth int
}

func invalid(format string, args ...any) *cloud.Error {
	return cloud.BadRequest("InvalidTemplate", "Deployment template validation failed: "+format+".", args...)
}

// at says where in the template an error arose.
func at(place string, err *cloud.Error) *cloud.Error {
	if err == nil || err.Target != "" {
		return err
	}
	located := *err
	located.Target, located.Message = place, err.Message+" This is in "+place+"."
	return &located
}

// New checks a template as far as can be done before anything is deployed.
// Each of the parameters is an object with a "value".
func New(deployment Deployment, source, parameters doc.Object) (*Template, *cloud.Error) {
	t := &Template{Deployment: deployment, source: source, given: parameters, known: map[string]any{}, pending: map[string]bool{}}
	if !source.Has("resources") {
		return nil, invalid("the template has no 'resources'")
	}
	for _, check := range []func() *cloud.Error{t.checkParameters, t.checkVariables, t.plan} {
		if err := check(); err != nil {
			return nil, err
		}
	}
	_, err := t.outputs(scope{Template: t, mentioned: func(string, bool) {}})
	return t, err
}

func (t *Template) checkParameters() *cloud.Error {
	declared := t.source.Object("parameters")
	for _, name := range t.given.Names() {
		if _, found := declared.Member(name); !found {
			return invalid("the template has no parameter '%.80s'; it has %.400s", name, strings.Join(declared.Names(), ", "))
		}
	}
	for _, name := range declared.Names() {
		if _, err := t.parameter(name); err != nil {
			return err
		}
	}
	return nil
}

func (t *Template) checkVariables() *cloud.Error {
	variables := t.source.Object("variables")
	names := slices.DeleteFunc(variables.Names(), func(name string) bool { return strings.EqualFold(name, "copy") })
	for _, copied := range variables.Objects("copy") {
		names = append(names, copied.Text("name"))
	}
	for _, name := range names {
		if _, err := t.variable(name); err != nil {
			return err
		}
	}
	return nil
}

// once evaluates a parameter or a variable when it is first needed.
func (t *Template) once(place string, evaluate func() (any, *cloud.Error)) (any, *cloud.Error) {
	key := strings.ToLower(place)
	if value, found := t.known[key]; found {
		return value, nil
	}
	if t.pending[key] {
		return nil, invalid("%s refers to itself", place)
	}
	t.pending[key] = true
	defer delete(t.pending, key)
	value, err := evaluate()
	if err == nil {
		t.known[key] = value
	}
	return value, at(place, err)
}

func (t *Template) variable(name string) (any, *cloud.Error) {
	return t.once("variables."+name, func() (any, *cloud.Error) {
		variables := t.source.Object("variables")
		for _, copied := range variables.Objects("copy") {
			if copied.Is("name", name) {
				return scope{Template: t}.repeat(copied, false)
			}
		}
		value, found := variables.Member(name)
		if !found {
			return nil, invalid("the variable '%.80s' is not defined", name)
		}
		return scope{Template: t}.value(value)
	})
}

func (t *Template) parameter(name string) (any, *cloud.Error) {
	return t.once("parameters."+name, func() (value any, err *cloud.Error) {
		definition, given := objectNamed(t.source.Object("parameters"), name), objectNamed(t.given, name)
		switch {
		case definition == nil:
			return nil, invalid("the parameter '%.80s' is not defined", name)
		case given.Has("reference"):
			return nil, cloud.NotModelled("template parameters that refer to a key vault's secret")
		case given.Has("value"):
			value = given.Get("value")
		case definition.Has("defaultValue"):
			if value, err = (scope{Template: t}).value(definition.Get("defaultValue")); err != nil {
				return nil, err
			}
		case definition.Bool("nullable"):
			return nil, nil
		default:
			return nil, invalid("the value for the template parameter '%.80s' is not provided", name)
		}
		return value, checkValue(definition, value)
	})
}

func objectNamed(holder doc.Object, name string) doc.Object {
	value, _ := holder.Member(name)
	object, _ := value.(doc.Object)
	return object
}

// typeNames holds each type as a deployment shows it, by its name in lower case.
var typeNames = map[string]string{
	"string": "String", "securestring": "SecureString", "int": "Int", "bool": "Bool",
	"object": "Object", "secureobject": "SecureObject", "array": "Array",
}

// checkValue holds a parameter to its definition. It never quotes the value, which may be a secret.
func checkValue(definition doc.Object, value any) *cloud.Error {
	kind, bound, measure := "", "Length", 0
	switch value := value.(type) {
	case string:
		kind, measure = "string", len([]rune(value))
	case []any:
		kind, measure = "array", len(value)
	case bool:
		kind = "bool"
	case doc.Object:
		kind = "object"
	default:
		if n, ok := integer(value); ok {
			kind, bound, measure = "int", "Value", n
		}
	}
	if want := strings.TrimPrefix(strings.ToLower(definition.Text("type")), "secure"); want != "" && want != kind && value != nil {
		return invalid("the value is not of type '%.40s'", definition.Text("type"))
	}
	if least, ok := definition.Int("min" + bound); ok && measure < least {
		return invalid("the value is below the min%s of %d", bound, least)
	}
	if most, ok := definition.Int("max" + bound); ok && measure > most {
		return invalid("the value is above the max%s of %d", bound, most)
	}
	items, isArray := value.([]any)
	if !isArray {
		items = []any{value}
	}
	allowed := definition.List("allowedValues")
	for _, item := range items {
		if allowed != nil && !slices.ContainsFunc(allowed, func(a any) bool { return strings.EqualFold(display(a), display(item)) }) {
			return invalid("the value is not among the allowed values %.400s", doc.Encode(allowed))
		}
	}
	return nil
}

// typed is a parameter or an output as a deployment shows it, which is without a secret's value.
func typed(definition doc.Object, value any) doc.Object {
	kind := strings.ToLower(definition.Text("type"))
	if strings.HasPrefix(kind, "secure") {
		return doc.Object{"type": typeNames[kind]}
	}
	return doc.Object{"type": typeNames[kind], "value": value}
}

// Parameters returns the parameters as a deployment shows them.
func (t *Template) Parameters() doc.Object {
	shown, declared := doc.Object{}, t.source.Object("parameters")
	for name := range declared {
		value, _ := t.parameter(name) // New has checked it
		shown[name] = typed(objectNamed(declared, name), value)
	}
	return shown
}

// Outputs evaluates the outputs, once every resource has been deployed.
func (t *Template) Outputs() (doc.Object, *cloud.Error) {
	return t.outputs(scope{Template: t, deployed: true})
}

func (t *Template) outputs(s scope) (doc.Object, *cloud.Error) {
	shown, declared := doc.Object{}, t.source.Object("outputs")
	for _, name := range declared.Names() {
		definition := objectNamed(declared, name)
		wanted, err := s.condition(definition)
		var value any
		switch {
		case err != nil || !wanted:
		case definition.Has("copy"):
			value, err = s.repeat(definition.Object("copy"), true)
		default:
			value, err = s.value(definition.Get("value"))
		}
		if err != nil {
			return nil, at("outputs."+name, err)
		}
		if wanted {
			shown[camelCase(name)] = typed(definition, value)
		}
	}
	return shown, nil
}

var leadingCapitals = regexp.MustCompile(`^[A-Z]+[^A-Z]?`)

// camelCase is how a deployment shows the name of an output: "VMSS" as "vmss" (recorded), and so,
// by the rule of .NET's serializer, "VMName" as "vmName" (assumed).
func camelCase(name string) string {
	n := len(leadingCapitals.FindString(name))
	if n > 2 && unicode.IsLower(rune(name[n-1])) {
		n -= 2 // the last capital starts the next word
	}
	return strings.ToLower(name[:n]) + name[n:]
}

// condition evaluates that of a resource or an output.
func (s scope) condition(definition doc.Object) (bool, *cloud.Error) {
	if !definition.Has("condition") {
		return true, nil
	}
	value, err := s.early().value(definition.Get("condition"))
	holds, isBool := value.(bool)
	if err == nil && !isBool {
		err = invalid("the condition must be a boolean")
	}
	return holds, err
}
