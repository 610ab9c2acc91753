package admission

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// needsLiveWebhook reports whether upstream's webhook reads other objects to judge
// this one. It is then left to the capi process, which serves that webhook.
func needsLiveWebhook(doc, old *unstructured.Unstructured) bool {
	hasTopology := func(o *unstructured.Unstructured) bool {
		return o != nil && fieldsAt(o.Object, "spec", "topology") != nil
	}
	return hasTopology(doc) || hasTopology(old) || doc.GetKind() == "ClusterClass" && old != nil
}

// filesPath matches the part of a kubeadm template that the stand-ins read, and that is the same in every version.
var filesPath = regexp.MustCompile(`^/spec/template/spec(/kubeadmConfigSpec)?/files(/|$)`)

// useStoredTemplates fits a ClusterClass that names kubeadm's v1beta1 templates to the
// v1beta2 ones that are served. Of its patches to them, only those of files are kept.
func useStoredTemplates(doc *unstructured.Unstructured) {
	switch doc.GetKind() {
	case "KubeadmConfigTemplate": // a patch needs the spec to be there, and conversion drops an empty one
		setFormat(doc, "spec", "template", "spec")
	case "KubeadmControlPlaneTemplate":
		setFormat(doc, "spec", "template", "spec", "kubeadmConfigSpec")
	case "ClusterClass":
		keepDefinitions(doc, func(definition map[string]any) bool {
			if !isOldKubeadm(fieldsAt(definition, "selector")) {
				return true
			}
			return keepItems(definition, "jsonPatches", func(patch map[string]any) bool {
				path, _ := patch["path"].(string)
				if patch["op"] == "replace" && strings.HasSuffix(path, "/files") {
					patch["op"] = "add" // conversion also drops an empty list
				}
				return filesPath.MatchString(path)
			})
		})
		eachMapping(doc.Object["spec"], func(reference map[string]any) {
			if isOldKubeadm(reference) {
				reference["apiVersion"] = kindOf(reference).Group + "/" + storedVersion
			}
		})
	}
}

func setFormat(doc *unstructured.Unstructured, spec ...string) {
	if fieldsAt(doc.Object, spec...)["format"] == nil {
		// This fails for a spec that is no mapping, which decoding then reports.
		_ = unstructured.SetNestedField(doc.Object, "cloud-config", append(spec, "format")...)
	}
}

func isOldKubeadm(reference map[string]any) bool {
	kind := kindOf(reference)
	return strings.HasPrefix(kind.Kind, "Kubeadm") && kind.Version == "v1beta1"
}

// keepDefinitions filters the definitions of a ClusterClass's patches, and drops a patch that loses all.
func keepDefinitions(class *unstructured.Unstructured, keep func(definition map[string]any) bool) {
	keepItems(fieldsAt(class.Object, "spec"), "patches", func(patch map[string]any) bool {
		return patch["definitions"] == nil || keepItems(patch, "definitions", keep)
	})
}

// keepItems filters a list of mappings, removes it if none is left, and reports whether any is.
func keepItems(parent map[string]any, name string, keep func(map[string]any) bool) bool {
	items, isList := parent[name].([]any)
	if !isList {
		return true
	}
	items = slices.DeleteFunc(items, func(item any) bool {
		fields, ok := item.(map[string]any)
		return ok && !keep(fields)
	})
	if parent[name] = items; len(items) == 0 {
		delete(parent, name)
	}
	return len(items) > 0
}

// fieldsAt returns the mapping at a path, not a copy, or nil.
func fieldsAt(object map[string]any, path ...string) map[string]any {
	value, _, _ := unstructured.NestedFieldNoCopy(object, path...)
	fields, _ := value.(map[string]any)
	return fields
}

// eachMapping visits every mapping within a value.
func eachMapping(value any, visit func(map[string]any)) {
	switch value := value.(type) {
	case map[string]any:
		visit(value)
		for _, field := range value {
			eachMapping(field, visit)
		}
	case []any:
		for _, item := range value {
			eachMapping(item, visit)
		}
	}
}

// kindOf reads a reference of either form, with an apiVersion or with an apiGroup.
func kindOf(reference map[string]any) schema.GroupVersionKind {
	text := func(name string) string {
		value, _ := reference[name].(string)
		return value
	}
	kind := schema.FromAPIVersionAndKind(text("apiVersion"), text("kind"))
	kind.Group = cmp.Or(kind.Group, text("apiGroup"))
	return kind
}
