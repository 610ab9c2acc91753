package workload

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/azsim/azsim/internal/script"
	"github.com/azsim/azsim/scenarios/internal/leaves"
)

// ownKinds is the world of a user's own controllers. Its actions come from their
// sample objects, and from the schemas of those objects' kinds.
type ownKinds struct {
	*generator
	samples []*sample
}

// A sample is one of the user's objects, or a copy of one under another name.
type sample struct {
	*unstructured.Unstructured
	fields []*field
	exists bool
}

func newOwnKinds(g *generator, own *Own) (*ownKinds, error) {
	if len(own.Processes) == 0 {
		return nil, errors.New("there is no controller to test: start one with `program` or `install`")
	}
	w := &ownKinds{generator: g}
	for _, name := range own.Processes {
		g.processes = append(g.processes, script.Join([]string{name}))
	}
	var copies []*sample
	for _, o := range own.Objects {
		schema := schemaOf(o, own.CRDs)
		selector := (&sample{Unstructured: o}).selector()
		if schema == nil || slices.ContainsFunc(w.samples, func(s *sample) bool { return s.selector() == selector }) {
			continue
		}
		peers := slices.DeleteFunc(slices.Clone(own.Objects), func(peer *unstructured.Unstructured) bool {
			return peer.GroupVersionKind() != o.GroupVersionKind()
		})
		w.samples = append(w.samples, &sample{o, fieldsOf(o, schema, peers), true})
		if another := renamed(o, o.GetName()+"-copy"); another != nil {
			copies = append(copies, &sample{another, fieldsOf(another, schema, peers), false})
		}
	}
	if len(w.samples) == 0 {
		return nil, errors.New("there is nothing to act on: apply a CRD whose kind has a status, and an object of that kind")
	}
	w.samples = append(w.samples, copies...)
	return w, nil
}

// schemaOf returns the schema of an object's kind. It returns nil for a kind
// without a status, which is configuration and asks for nothing.
func schemaOf(o *unstructured.Unstructured, crds []*apiextensionsv1.CustomResourceDefinition) *apiextensionsv1.JSONSchemaProps {
	if isLoadBalancer(o) {
		return serviceSchema()
	}
	kind := o.GroupVersionKind()
	for _, crd := range crds {
		for _, version := range crd.Spec.Versions {
			if crd.Spec.Group != kind.Group || crd.Spec.Names.Kind != kind.Kind || version.Name != kind.Version ||
				version.Schema == nil || version.Schema.OpenAPIV3Schema == nil {
				continue
			}
			_, hasStatus := version.Schema.OpenAPIV3Schema.Properties["status"]
			if hasStatus || version.Subresources != nil && version.Subresources.Status != nil {
				return version.Schema.OpenAPIV3Schema
			}
		}
	}
	return nil
}

var (
	namingField = regexp.MustCompile(`(?i)name$`)
	// notItsName matches the paths at which a name is that of something else.
	notItsName = regexp.MustCompile(`(?i)ref|owner|group|sku|secret|\[`)
)

// renamed returns a copy of an object under another name. It returns nil if the
// two might then ask for the same resource in Azure, and fight over it.
func renamed(o *unstructured.Unstructured, name string) *unstructured.Unstructured {
	document, _ := o.MarshalJSON() // it was read from JSON
	for path, value := range leaves.Of(gjson.GetBytes(document, "[spec,metadata.annotations]")) {
		path = path[len("[0]"):]
		if namingField.MatchString(path) && !notItsName.MatchString(path) && gjson.Parse(value).Str != o.GetName() {
			return nil
		}
	}
	another := o.DeepCopy()
	another.SetName(name)
	renameIn(another.Object["spec"], o.GetName(), name)
	return another
}

func renameIn(document any, from, to string) {
	fields, _ := document.(map[string]any)
	for key, value := range fields {
		if notItsName.MatchString(key) {
			continue
		}
		if text, _ := value.(string); text == from {
			fields[key] = to
		}
		renameIn(value, from, to)
	}
}

// selector returns the words by which a script names the object.
func (s *sample) selector() string {
	words := []string{s.GroupVersionKind().GroupKind().String() + "/" + s.GetName()}
	if namespace := s.GetNamespace(); namespace != "" && namespace != "default" {
		words = append(words, "namespace="+namespace)
	}
	return script.Join(words)
}

// needs reports whether one object's spec names another.
func (s *sample) needs(other *sample) bool {
	spec, _ := json.Marshal(s.Object["spec"]) // it was read from JSON
	sameName := s.GetName() == other.GetName()
	return s != other && bytes.Contains(spec, []byte(`"`+other.GetName()+`"`)) && (!sameName || s.GetKind() != other.GetKind())
}

// open has nothing to make, since the samples have just been applied.
func (w *ownKinds) open() {
	w.maybeFault()
	w.maybeSweep()
}

func (w *ownKinds) rested() {}

func (w *ownKinds) close() {
	for _, s := range slices.Backward(w.samples) {
		w.delete(s)
	}
}

func exists(s *sample) bool     { return s.exists }
func isMissing(s *sample) bool  { return !s.exists }
func isEditable(s *sample) bool { return s.exists && len(s.fields) > 0 }

func (w *ownKinds) mainstays() []action {
	return []action{
		w.onSample(3, exists, func(s *sample) { // delete, and make again
			w.delete(s)
			w.maybeFault()
			w.create(s)
		}),
		w.onSample(2, isMissing, w.create),
		w.onSample(6, isEditable, w.edit),
	}
}

func (w *ownKinds) actions() []action {
	edited := func(s *sample) []*field {
		return slices.DeleteFunc(slices.Clone(s.fields), func(f *field) bool { return f.current == f.original })
	}
	return []action{
		w.onSample(2, exists, w.delete),
		w.onSample(4, isMissing, func(s *sample) { // a change of mind
			w.create(s)
			w.moment()
			w.delete(s)
		}),
		w.onSample(3, isEditable, func(s *sample) { // twice in a row
			w.edit(s)
			w.moment()
			w.edit(s)
		}),
		w.onSample(3, func(s *sample) bool { return s.exists && len(edited(s)) > 0 }, func(s *sample) {
			f := oneOf(w.generator, edited(s)...)
			w.set(s, f, f.original)
		}),
		w.onSample(1, exists, func(s *sample) { w.add("try annotate %s touched=%d", s.selector(), len(w.file.Lines)) }),
		{1, nil, func() { w.add("try restart %s", oneOf(w.generator, w.processes...)) }},
	}
}

func (w *ownKinds) onSample(weight int, suits func(*sample) bool, do func(*sample)) action {
	candidates := func() []*sample {
		return slices.DeleteFunc(slices.Clone(w.samples), func(s *sample) bool { return !suits(s) })
	}
	return action{weight, func() bool { return len(candidates()) > 0 }, func() { do(oneOf(w.generator, candidates()...)) }}
}

// create makes an object, after those that it needs.
func (w *ownKinds) create(s *sample) {
	if s.exists {
		return
	}
	s.exists = true
	for _, other := range w.samples {
		if s.needs(other) {
			w.create(other)
		}
	}
	for _, f := range s.fields {
		f.current = f.original
	}
	name := fmt.Sprintf("%s-%d.yaml", strings.ToLower(s.GetKind()), slices.Index(w.samples, s)+1)
	// An object that is applied while its namesake is being deleted goes with it.
	w.add("await %s count=0", s.selector())
	manifest, _ := yaml.Marshal(s.Object)                            // it was read from JSON
	manifest = bytes.ReplaceAll(manifest, []byte("$"), []byte("$$")) // it has no variables
	w.attach(script.Attachment{Name: name, Data: manifest})
	w.add("try apply %s", name)
}

// delete removes an object, once those that need it are gone: the other order is
// the user's mistake, and a controller need not survive it.
func (w *ownKinds) delete(s *sample) {
	if !s.exists {
		return
	}
	s.exists = false
	for _, other := range w.samples {
		if other.needs(s) {
			w.delete(other)
			w.add("await %s count=0", other.selector())
		}
	}
	w.add("try delete %s", s.selector())
}

func (w *ownKinds) edit(s *sample) {
	f := oneOf(w.generator, s.fields...)
	others := slices.DeleteFunc(append([]string{f.original}, f.values...), func(value string) bool { return value == f.current })
	w.set(s, f, oneOf(w.generator, others...))
}

// set uses `try`, because the API server or a webhook may refuse the value.
func (w *ownKinds) set(s *sample, f *field, value string) {
	f.current = value
	w.add("try patch %s %s", s.selector(), script.Join([]string{f.patch(value)}))
}
