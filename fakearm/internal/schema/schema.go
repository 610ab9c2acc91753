// Package schema checks documents against the models of the Azure SDK: the types of their
// members, and the values of enumerations.
package schema

//go:generate go run generate.go

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/azsim/azsim/fakearm/internal/armpath"
	"github.com/azsim/azsim/fakearm/internal/doc"
	"github.com/azsim/azsim/internal/input"
)

//go:embed zz_generated.models.json
var generated []byte

// provider is what the SDK says of one namespace. A shape is "string", "boolean", "number", "any",
// the name of an object or an enumeration, or another shape after "[]" (an array) or "{}" (a map).
type provider struct {
	// APIVersion is the one that the models describe.
	APIVersion string
	// Types are the provider's top-level types, in lower case.
	Types []string
	// Resources holds the shape of each modelled type, and Objects the shape of each member.
	Resources map[string]string
	Objects   map[string]map[string]string
	Enums     map[string][]string
}

var providers = sync.OnceValue(func() (all map[string]*provider) {
	if err := json.Unmarshal(generated, &all); err != nil {
		panic(err)
	}
	return all
})

// otherModules are the top-level types that the SDK keeps in modules which the generator does not read.
var otherModules = strings.Fields(`cloudservices deploymentsafeguards dnsforwardingrulesets dnsresolverdomainlists
	dnsresolverpolicies dnsresolvers dnszones fleetmemberships fleets frontdoors frontdoorwebapplicationfirewallpolicies
	managedclustersnapshots networkexperimentprofiles privatednszones trafficmanagerprofiles`)

// LacksType reports whether the SDK describes a namespace, and has no such top-level type in it.
func LacksType(namespace, name string) bool {
	p, name := providers()[namespace], strings.ToLower(name)
	return p != nil && !slices.Contains(p.Types, name) && !slices.Contains(otherModules, name)
}

// maxUnknown bounds the work that a body of nothing but unknown members causes.
const maxUnknown = 20

// Findings are what is wrong with a document, or new to the models.
type Findings struct {
	// Invalid describes the first member whose value does not fit, and Path says where it is.
	Invalid, Path string
	// Unknown are the first members that the models lack.
	Unknown []Member
}

// Member is a member that the models lack.
type Member struct {
	// Path ends with its name.
	Path string
	// Hint is a clause that offers the member which this is a misspelling of, if there is one.
	Hint string
}

// Check checks a document that is sent to a path. Like Azure, it takes a number or a boolean in quotes,
// and gives it its proper type. With respell, it also puts the values of enumerations in their usual case.
// A version that the models do not describe may have more values, so there any is accepted.
func Check(path armpath.Path, apiVersion string, document doc.Object, respell bool) Findings {
	p := providers()[path.Namespace]
	if p == nil || p.Resources[path.Type] == "" {
		return Findings{}
	}
	c := checker{provider: p, respell: respell}
	c.closed = apiVersion <= p.APIVersion && !strings.Contains(apiVersion, "preview")
	c.check("", p.Resources[path.Type], document)
	return c.Findings
}

type checker struct {
	*provider
	Findings
	// closed is true if the models list every value of an enumeration.
	respell, closed bool
}

// check returns the value in its proper form.
func (c *checker) check(path, shape string, value any) any {
	if value == nil || shape == "any" || c.Invalid != "" {
		return value
	}
	list, isList := value.([]any)
	object, isObject := value.(doc.Object)
	switch {
	case strings.HasPrefix(shape, "[]") && isList:
		for i, item := range list {
			list[i] = c.check(path+"[]", shape[2:], item)
		}
	case strings.HasPrefix(shape, "[]"):
		c.refuse(path, value, "an array")
	case strings.HasPrefix(shape, "{}") && isObject:
		for _, name := range object.Names() {
			object[name] = c.check(path+"."+name, shape[2:], object[name])
		}
	case c.Objects[shape] != nil && isObject:
		c.checkMembers(path, c.Objects[shape], object)
	case strings.HasPrefix(shape, "{}") || c.Objects[shape] != nil:
		c.refuse(path, value, "an object")
	case isList || isObject:
		c.refuse(path, value, "a single value")
	default:
		return c.checkScalar(path, shape, value)
	}
	return value
}

func (c *checker) checkMembers(path string, members map[string]string, object doc.Object) {
	for _, name := range object.Names() {
		inner := strings.TrimPrefix(path+"."+name, ".")
		if shape := shapeOf(members, name); shape != "" {
			object[name] = c.check(inner, shape, object[name])
		} else if object[name] != nil && path != "" && len(c.Unknown) < maxUnknown { // the top level is ARM's to judge
			c.Unknown = append(c.Unknown, Member{Path: inner, Hint: input.Suggest(name, slices.Sorted(maps.Keys(members)))})
		}
	}
}

func shapeOf(members map[string]string, name string) string {
	if shape, ok := members[name]; ok {
		return shape
	}
	for member, shape := range members {
		if strings.EqualFold(member, name) {
			return shape
		}
	}
	return ""
}

func (c *checker) checkScalar(path, shape string, value any) any {
	switch text := doc.Scalar(value); {
	case shape == "string":
		return text
	case text == "": // some clients send it for what is not set
	case shape == "boolean":
		if truth, err := strconv.ParseBool(strings.ToLower(text)); err == nil {
			return truth
		}
		c.refuse(path, value, "true or false")
	case shape == "number":
		var number json.Number
		if _, isInt := value.(int); isInt {
			return value
		} else if json.Unmarshal([]byte(text), &number) == nil && number != "" {
			return number
		}
		c.refuse(path, value, "a number")
	default:
		return c.checkEnum(path, c.Enums[shape], text)
	}
	return value
}

func (c *checker) checkEnum(path string, values []string, text string) string {
	bare := strings.ReplaceAll(text, " ", "") // as in "SystemAssigned, UserAssigned"
	i := slices.IndexFunc(values, func(v string) bool { return strings.EqualFold(strings.ReplaceAll(v, " ", ""), bare) })
	if i >= 0 && c.respell {
		return values[i]
	} else if i < 0 && c.closed {
		c.refuse(path, text, "one of "+strings.Join(values, ", "))
	}
	return text
}

func (c *checker) refuse(path string, value any, want string) {
	text := doc.Object{"": value}.JSON()
	c.Path, c.Invalid = path, fmt.Sprintf("The value %.100s of '%s' is invalid. It must be %s.", text[4:len(text)-1], path, want)
}
