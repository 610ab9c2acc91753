package engine

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/azsim/azsim/internal/redact"
	"github.com/azsim/azsim/scenarios/internal/admission"
)

func parsePatch(c *checker, a *arguments) (action, error) {
	selected, patch := a.objects(), a.document(a.word("the patch"))
	var fields map[string]any
	_ = json.Unmarshal(patch, &fields) // document has reported anything but a mapping
	for _, slip := range unusedFields(selected.kind, fields) {
		c.warn(fmt.Sprintf("patch %s: %s", selected.text, slip))
	}
	switch subresource := a.option("subresource", ""); subresource {
	case "status":
		return selected.forEach(func(r *Run, o object) error {
			return r.user(o.cluster).Status().Patch(r.World.Context(), o.Unstructured, client.RawPatch(types.MergePatchType, patch))
		}), nil
	case "":
		return selected.forEach(func(r *Run, o object) error { return r.patch(o, patch) }), nil
	default:
		return nil, fmt.Errorf("unknown subresource %.40q; want status", subresource)
	}
}

// document turns a mapping in JSON or YAML into JSON.
func (a *arguments) document(text string) []byte {
	document, err := yaml.YAMLToJSONStrict([]byte(text))
	if secretData.MatchString(text) {
		text = redact.Mark
	}
	if err != nil {
		a.failf("%.60q is neither JSON nor YAML: %w", text, err)
	} else if !bytes.HasPrefix(document, []byte("{")) {
		a.failf("%.60q is not a mapping, such as '{spec: {paused: true}}'", text)
	}
	return document
}

func parseScale(_ *checker, a *arguments) (action, error) {
	selected := a.objects()
	patch := fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, a.number("the number of replicas"))
	return selected.forEach(func(r *Run, o object) error {
		if _, scales, _ := unstructured.NestedFieldNoCopy(o.Object, "spec", "replicas"); !scales {
			return errors.New("it has no spec.replicas")
		}
		return r.patch(o, patch)
	}), nil
}

// parseMetadata returns the parse function of annotate or label.
func parseMetadata(field string) func(*checker, *arguments) (action, error) {
	return func(_ *checker, a *arguments) (action, error) {
		selected := a.objects()
		entries := map[string]*string{}
		for _, word := range a.rest() {
			key, value, sets := strings.Cut(word, "=")
			if sets {
				entries[key] = &value
			} else if key, sets = strings.CutSuffix(word, "-"); sets {
				entries[key] = nil
			}
			if !sets || len(validation.IsQualifiedName(key)) > 0 {
				a.failf("%.60q is not KEY=VALUE or KEY- with a valid key", word)
			}
		}
		if len(entries) == 0 {
			a.failf("the key is missing")
		}
		patch, err := json.Marshal(map[string]map[string]map[string]*string{"metadata": {field: entries}})
		return selected.forEach(func(r *Run, o object) error { return r.patch(o, patch) }), err
	}
}

func parseDelete(_ *checker, a *arguments) (action, error) {
	return a.objects().forEach(func(r *Run, o object) error {
		// Deleting one object may have taken the next with it.
		return client.IgnoreNotFound(r.user(o.cluster).Delete(r.World.Context(), o.Unstructured))
	}), nil
}

// patch sends a merge patch, with what admission adds to it. It names no
// resource version, so it never conflicts with a controller.
func (r *Run) patch(o object, patch []byte) error {
	unstructured.RemoveNestedField(o.Object, "status")
	before, err := o.MarshalJSON()
	if err != nil {
		return err
	}
	after, err := jsonpatch.MergePatch(before, patch)
	if err != nil {
		return err
	}
	patched := &unstructured.Unstructured{}
	if err := patched.UnmarshalJSON(after); err != nil {
		return err
	}
	if patched.Object["status"] != nil {
		return errors.New("a status is changed with subresource=status")
	}
	admitted, err := r.admit(patched, o.Unstructured)
	if _, foreign := errors.AsType[*admission.Skipped](err); foreign {
		admitted = patched
	} else if err != nil {
		return err
	}
	return r.user(o.cluster).Patch(r.World.Context(), admitted, client.MergeFrom(o.Unstructured))
}
