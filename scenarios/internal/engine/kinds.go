package engine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/azsim/azsim/controllers"
	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/scenarios/internal/capi"
)

var (
	clusterKind = schema.GroupKind{Group: "cluster.x-k8s.io", Kind: "Cluster"}
	nodeKind    = schema.GroupKind{Kind: "Node"}
	secretKind  = schema.GroupKind{Kind: "Secret"}
)

// bundledCRDs are Cluster API's, the provider's and ASO's. They are shared.
var bundledCRDs = sync.OnceValues(func() ([]*apiextensionsv1.CustomResourceDefinition, error) {
	core, coreErr := capi.CRDs()
	provider, providerErr := controllers.CRDs()
	return slices.Concat(core, provider), errors.Join(coreErr, providerErr)
})

// bundledCRD returns the definition of a kind, or nil.
func bundledCRD(kind schema.GroupKind) *apiextensionsv1.CustomResourceDefinition {
	crds, _ := bundledCRDs() // no run starts if this fails
	return findCRD(crds, kind)
}

// crd returns the definition that the script has brought for a kind, or nil.
func (v *vocabulary) crd(kind schema.GroupKind) *apiextensionsv1.CustomResourceDefinition {
	return findCRD(v.crds, kind)
}

func findCRD(crds []*apiextensionsv1.CustomResourceDefinition, kind schema.GroupKind) *apiextensionsv1.CustomResourceDefinition {
	for _, crd := range crds {
		if crd.Spec.Group == kind.Group && crd.Spec.Names.Kind == kind.Kind {
			return crd
		}
	}
	return nil
}

// builtInKinds are those that a script can name without their group, with their short names.
var builtInKinds = map[schema.GroupKind][]string{
	nodeKind:                 {"no"},
	secretKind:               nil,
	{Kind: "ConfigMap"}:      {"cm"},
	{Kind: "Event"}:          {"ev"},
	{Kind: "Namespace"}:      {"ns"},
	{Kind: "Pod"}:            {"po"},
	{Kind: "Service"}:        {"svc"},
	{Kind: "ServiceAccount"}: {"sa"},
	crdKind:                  {"crd"},

	{Group: "apps", Kind: "DaemonSet"}:             {"ds"},
	{Group: "apps", Kind: "Deployment"}:            {"deploy"},
	{Group: "coordination.k8s.io", Kind: "Lease"}:  nil,
	{Group: "policy", Kind: "PodDisruptionBudget"}: {"pdb"},
}

// kindsByName returns every way to write a kind, in lower case. The script's own
// kinds take a name from any other.
func (v *vocabulary) kindsByName() (map[string]schema.GroupKind, error) {
	var crds []*apiextensionsv1.CustomResourceDefinition
	var err error
	if !v.bare {
		crds, err = bundledCRDs()
	}
	kinds := map[string]schema.GroupKind{}
	add := func(kind schema.GroupKind, plural string, short []string) {
		for _, name := range append([]string{strings.ToLower(kind.Kind), plural}, short...) {
			kinds[name], kinds[name+"."+kind.Group] = kind, kind
		}
	}
	for kind, short := range builtInKinds {
		plural, _ := meta.UnsafeGuessKindToResource(kind.WithVersion(""))
		add(kind, plural.Resource, short)
	}
	for _, crd := range slices.Concat(crds, v.crds) {
		add(schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}, crd.Spec.Names.Plural, crd.Spec.Names.ShortNames)
	}
	return kinds, err
}

// parseKind reads a kind as kubectl does. One that is neither built in, bundled
// nor brought by the script is written exactly, as Kind.group.
func (v *vocabulary) parseKind(word string) (schema.GroupKind, error) {
	kinds, err := v.kindsByName()
	if kind, ok := kinds[strings.ToLower(word)]; ok || err != nil {
		return kind, err
	}
	if kind := schema.ParseGroupKind(word); kind.Group != "" && kind.Kind != strings.ToLower(kind.Kind) {
		return kind, nil
	}
	return schema.GroupKind{}, fmt.Errorf("unknown kind %.40q%s", word,
		input.Suggest(word, slices.Concat(slices.Sorted(maps.Keys(kinds)), subjectWords, tableWords())))
}

// checkResource takes the resource of a fault, which is a plural.
func (v *vocabulary) checkResource(word string) error {
	return v.checkSpelling("resource", word, func(kind schema.GroupKind) string {
		if crd := cmp.Or(v.crd(kind), bundledCRD(kind)); crd != nil {
			return crd.Spec.Names.Plural
		}
		plural, _ := meta.UnsafeGuessKindToResource(kind.WithVersion(""))
		return plural.Resource
	})
}

// checkController takes the name of a controller, which is by custom that of its kind.
func (v *vocabulary) checkController(word string) error {
	return v.checkSpelling("controller", word, func(kind schema.GroupKind) string { return strings.ToLower(kind.Kind) })
}

// checkSpelling refuses a word that is a known kind, or nearly one, unless it is in the
// form that spell gives. Any other word may be about a kind of the user's own.
func (v *vocabulary) checkSpelling(what, word string, spell func(schema.GroupKind) string) error {
	kinds, err := v.kindsByName()
	if err != nil {
		return err
	}
	var right []string
	for _, kind := range kinds {
		right = append(right, spell(kind))
	}
	slices.Sort(right)
	if word = strings.ToLower(word); slices.Contains(right, word) {
		return nil
	}
	var hint string
	if kind, known := kinds[word]; known {
		hint = fmt.Sprintf("; did you mean %q?", spell(kind))
	} else if !v.anyKind {
		hint = input.Suggest(word, slices.Compact(right))
	}
	if hint == "" {
		return nil
	}
	return fmt.Errorf("unknown %s %.40q%s", what, word, hint)
}
