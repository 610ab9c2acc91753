package apiserver

import (
	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A selectable says where a field selector's label finds its value.
type selectable struct {
	// paths are tried in order. None means that the label is the path.
	paths []string
	// zero is the value when JSON leaves the field out.
	zero string
}

func at(paths ...string) selectable { return selectable{paths: paths} }

// selectableFields holds, for the built-in kinds, the labels that kube-apiserver
// takes beside metadata.name and metadata.namespace.
var selectableFields = map[schema.GroupKind]map[string]selectable{
	{Kind: "Event"}: {
		"involvedObject.apiVersion": {}, "involvedObject.fieldPath": {}, "involvedObject.kind": {}, "involvedObject.name": {},
		"involvedObject.namespace": {}, "involvedObject.resourceVersion": {}, "involvedObject.uid": {},
		"reason": {}, "reportingComponent": {}, "source": at("source.component", "reportingComponent"), "type": {},
	},
	{Group: "events.k8s.io", Kind: "Event"}: {
		"regarding.apiVersion": {}, "regarding.fieldPath": {}, "regarding.kind": {}, "regarding.name": {},
		"regarding.namespace": {}, "regarding.resourceVersion": {}, "regarding.uid": {},
		"reason": {}, "reportingController": {}, "type": {},
	},
	{Group: "batch", Kind: "Job"}: {"status.successful": {paths: []string{"status.succeeded"}, zero: "0"}},
	{Kind: "Namespace"}:           {"status.phase": {}},
	{Kind: "Node"}:                {"spec.unschedulable": {zero: "false"}},
	{Kind: "Pod"}: {
		"spec.host": at("spec.nodeName"), "spec.hostNetwork": {zero: "false"}, "spec.nodeName": {}, "spec.restartPolicy": {},
		"spec.schedulerName": {}, "spec.serviceAccountName": {},
		"status.nominatedNodeName": {}, "status.phase": {}, "status.podIP": {},
	},
	{Kind: "Secret"}:  {"type": {}},
	{Kind: "Service"}: {"spec.clusterIP": {}, "spec.type": {}},
}

// FieldLabels returns the labels by which a built-in kind can be selected.
func FieldLabels(kind schema.GroupKind) []string {
	labels := []string{"metadata.name", "metadata.namespace"}
	for label := range selectableFields[kind] {
		labels = append(labels, label)
	}
	return labels
}

// FieldValue returns what a field selector compares with in an object's JSON. The
// label of a custom resource's field is its path, and an absent one is "".
func FieldValue(kind schema.GroupKind, label string, document []byte) string {
	field := selectableFields[kind][label]
	if field.paths == nil {
		field.paths = []string{label}
	}
	for _, path := range field.paths {
		if value := gjson.GetBytes(document, path).String(); value != "" {
			return value
		}
	}
	return field.zero
}
