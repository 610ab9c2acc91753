package differential

import (
	"fmt"
	"slices"
)

const (
	crds           = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
	configurations = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"
)

var extensionStories = []story{
	{"crd-life", func(s *session) {
		const crd, api = crds + "/things.$NS.example.com", "/apis/$NS.example.com/v1"
		const things, thing = api + "/namespaces/$NS/things", "{apiVersion: $NS.example.com/v1, kind: Thing, metadata: {%s}}"
		const version = "{name: %s, served: true, storage: %t, schema: {openAPIV3Schema: {type: object}}}"
		state := func() string {
			r := s.send("GET", crd, "")
			return fmt.Sprintln(r.status, r.get("metadata.[generation,finalizers]"), r.get("spec.conversion"),
				r.get("status.[acceptedNames,storedVersions]"), r.get(`status.conditions.#(status=="True")#.type`),
				s.send("GET", api, "").get("resources.#.[name,kind,namespaced]"),
				s.send("GET", things, "").get("items.#.metadata.name"))
		}
		s.must("POST", crds, `{metadata: {name: things.$NS.example.com}, spec: {group: $NS.example.com, scope: Namespaced,
			names: {kind: Thing, plural: things}, versions: [`+fmt.Sprintf(version, "v1", true)+"]}}")
		s.eventually("created", state)
		s.must("POST", things, fmt.Sprintf(thing, "name: a, finalizers: [example.com/f]"))
		s.must("POST", things, fmt.Sprintf(thing, "name: b"))
		s.must("MERGE", crd, fmt.Sprintf("{spec: {versions: ["+version+", "+version+"]}}", "v1", false, "v2", true))
		s.eventually("a new storage version", state)
		s.record("dropping a stored version", s.send("MERGE", crd, fmt.Sprintf("{spec: {versions: ["+version+"]}}", "v2", true)).status)
		s.must("DELETE", crd, "")
		s.eventually("deleting", state)
		s.must("MERGE", things+"/a", "{metadata: {finalizers: null}}")
		s.eventually("deleted", state)
	}},

	{"webhook-configurations", func(s *session) {
		const address = "clientConfig: {service: {namespace: $NS, name: s}}"
		const valid = "name: a.b.c, sideEffects: None, admissionReviewVersions: [v1], " + address
		for _, webhooks := range []string{
			"{" + valid + ", rules: [{apiGroups: [a], apiVersions: [v1], resources: [r], operations: [CREATE]}]}",
			"{" + valid + "}, {" + valid + "}",
			"{" + valid + ", timeoutSeconds: 0, failurePolicy: Never, matchPolicy: Close, reinvocationPolicy: Always}",
			"{" + valid + ", rules: [{operations: [PATCH], scope: World}]}",
			"{" + valid + ", objectSelector: {matchExpressions: [{key: k, operator: In}]}}",
			"{name: short, admissionReviewVersions: [v9], " + address + "}",
			`{name: a.b.c, sideEffects: Some, admissionReviewVersions: [v1], clientConfig: {url: "http://127.0.0.1/"}}`,
			"{name: a.b.c, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {}}",
		} {
			r := s.send("POST", configurations+"?dryRun=All", "{metadata: {name: $NS}, webhooks: ["+webhooks+"]}")
			var fields []string
			for _, field := range r.get("details.causes.#.field").Array() {
				fields = append(fields, field.Str)
			}
			s.record(webhooks, r.status, r.get("webhooks"), slices.Sorted(slices.Values(fields)))
		}
	}},
}
