package apiserver_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	gocmp "github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"
	admissionv1 "k8s.io/api/admission/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/yaml"

	"github.com/azsim/azsim/harness/internal/apiserver"
	"github.com/azsim/azsim/harness/internal/embedded"
	"github.com/azsim/azsim/harness/internal/envtest"
)

var backends = map[string]apiserver.Backend{}

func TestMain(m *testing.M) {
	ctrllog.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	definitions := []*apiextensionsv1.CustomResourceDefinition{widgetCRD()}
	var err1, err2 error
	backends["embedded"], err1 = embedded.New(definitions)
	backends["envtest"], err2 = envtest.New(definitions, os.Stderr)
	if err := errors.Join(err1, err2); err != nil {
		log.Fatal(err)
	}
	m.Run()
	if err := errors.Join(backends["embedded"].Close(), backends["envtest"].Close()); err != nil {
		log.Fatal(err)
	}
}

func widgetCRD() *apiextensionsv1.CustomResourceDefinition {
	crd := &apiextensionsv1.CustomResourceDefinition{}
	data, err := os.ReadFile("testdata/crds.yaml")
	if err = errors.Join(err, yaml.UnmarshalStrict(data, crd)); err != nil {
		log.Fatal(err)
	}
	return crd
}

func open(t *testing.T, backend string) apiserver.Cluster {
	t.Helper()
	cluster, err := backends[backend].Open()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := cluster.Close(); err != nil {
			t.Error(err)
		}
	})
	return cluster
}

func onBoth(t *testing.T, test func(t *testing.T, backend string)) {
	for _, backend := range []string{"embedded", "envtest"} {
		t.Run(backend, func(t *testing.T) { test(t, backend) })
	}
}

var patchTypes = map[string]string{
	"MERGE": "application/merge-patch+json", "JSON": "application/json-patch+json",
	"STRATEGIC": "application/strategic-merge-patch+json", "APPLY": "application/apply-patch+yaml",
}

// do sends a step's request and checks its status.
func do(t *testing.T, cluster apiserver.Cluster, s step, admit apiserver.AdmitFunc) apiserver.Response {
	t.Helper()
	request := apiserver.Request{
		Method: s.verb, URI: s.uri, Accept: "application/json", ContentType: "application/json", UserAgent: "test", Admit: admit,
	}
	if patchType := patchTypes[s.verb]; patchType != "" {
		request.Method, request.ContentType = http.MethodPatch, patchType
	}
	var err error
	if s.body != "" {
		if request.Body, err = yaml.YAMLToJSON([]byte(strings.ReplaceAll(s.body, "\t", " "))); err != nil {
			t.Errorf("%s: %v", s.name, err)
		}
	}
	response, err := cluster.Do(request)
	if err != nil || response.Status != s.status {
		t.Errorf("%s: %s %s = %d, %v; want %d\n%s", s.name, s.verb, s.uri, response.Status, err, s.status, response.Body)
	}
	return response
}

// An outcome is what both servers must agree on.
type outcome struct {
	Warnings []string
	Reviews  []string
	Body     any
}

func play(t *testing.T, backend string, story story, webhooks bool) (outcomes []outcome) {
	cluster := open(t, backend)
	var version string
	versions := map[any][]any{}
	for _, s := range story.steps {
		var o outcome
		s.name, s.body = backend+": "+s.name, strings.ReplaceAll(s.body, "$VERSION", version)
		admit := func(phase apiserver.Phase, r *admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse {
			o.Reviews = append(o.Reviews,
				fmt.Sprint(phase, " ", r.Operation, " ", r.Kind, r.Resource, r.SubResource, " ", r.Namespace, "/", r.Name,
					" new:", len(r.Object.Raw) > 0, " old:", len(r.OldObject.Raw) > 0, " dry:", *r.DryRun, " by:", r.UserInfo))
			return nil
		}
		if !webhooks {
			admit = nil
		}
		response := do(t, cluster, s, admit)
		version = cmp.Or(gjson.GetBytes(response.Body, "metadata.resourceVersion").Str, version)
		body := volatile.ReplaceAll(response.Body, nil)
		if !story.loose {
			o.Warnings = response.Header["Warning"]
		} else if response.Status >= 400 {
			body = nil
		} else {
			body = []byte(gjson.GetBytes(body,
				"{kind,items.#,status.phase,metadata.name,metadata.resourceVersion,metadata.generation,metadata.finalizers,metadata.deletionTimestamp}").Raw)
		}
		if utiljson.Unmarshal(body, &o.Body) == nil {
			normalize(o.Body, versions)
		}
		outcomes = append(outcomes, o)
	}
	return outcomes
}

var volatile = regexp.MustCompile(`[0-9a-f]{8}-[0-9a-f-]{27}|\d{4}-\d\d-\d\dT[\d:]{8}Z`)

// normalize numbers each object's versions in order of appearance, so that a
// write that should have changed nothing still shows.
func normalize(document any, versions map[any][]any) {
	switch d := document.(type) {
	case []any:
		for _, element := range d {
			normalize(element, versions)
		}
	case map[string]any:
		if version, name := d["resourceVersion"], d["name"]; name == nil {
			delete(d, "resourceVersion") // a list's
		} else if version != nil {
			if !slices.Contains(versions[name], version) {
				versions[name] = append(versions[name], version)
			}
			d["resourceVersion"] = slices.Index(versions[name], version)
		}
		delete(d, "storageVersionHash")
		delete(d, "continue")
		for _, key := range []string{"managedFields", "resources"} { // in wall-time order and map order
			if list, ok := d[key].([]any); ok {
				slices.SortFunc(list, func(a, b any) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
			}
		}
		for _, value := range d {
			normalize(value, versions)
		}
	}
}

func TestServersAgree(t *testing.T) {
	for _, story := range stories {
		for _, webhooks := range []bool{false, true} { // the embedded server takes a shortcut without
			t.Run(fmt.Sprintf("%s, webhooks %t", story.name, webhooks), func(t *testing.T) {
				want, got := play(t, "envtest", story, webhooks), play(t, "embedded", story, webhooks)
				for i, s := range story.steps {
					if diff := gocmp.Diff(want[i], got[i]); diff != "" {
						t.Errorf("%s (-envtest +embedded):\n%s", s.name, diff)
					}
				}
			})
		}
	}
}

func TestClustersAreIsolatedAndStartEmpty(t *testing.T) {
	onBoth(t, func(t *testing.T, backend string) {
		create := step{"create", "POST", widgets, "{" + widget + "metadata: {name: a, finalizers: [x.io/f]}}", 201}
		first := open(t, backend)
		do(t, first, create, nil)
		do(t, first, step{"label", "MERGE", "/api/v1/namespaces/default", "{metadata: {labels: {used: a}}}", 200}, nil)
		do(t, open(t, backend), create, nil)
		if err := first.Close(); err != nil {
			t.Fatal(err)
		}
		next := open(t, backend)
		do(t, next, create, nil)
		if body := do(t, next, step{"get", "GET", "/api/v1/namespaces/default", "", 200},
			nil).Body; strings.Contains(string(body), "used") {
			t.Errorf("a new cluster has an earlier one's label: %s", body)
		}
	})
}

func TestAdmitMutatesDeniesAndReenters(t *testing.T) {
	onBoth(t, func(t *testing.T, backend string) {
		cluster := open(t, backend)
		nested := 0
		admit := func(phase apiserver.Phase, r *admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse {
			switch {
			case r.Operation == admissionv1.Delete:
				return &admissionv1.AdmissionResponse{Result: &metav1.Status{Code: 403, Message: "in use"}}
			case phase == apiserver.Validating:
				return &admissionv1.AdmissionResponse{Allowed: true, Warnings: []string{"careful"}}
			}
			do(t, cluster, step{"nested write", "POST", core + "/configmaps", "{metadata: {name: c}}", 201},
				func(apiserver.Phase, *admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse {
					nested++
					return nil
				})
			return &admissionv1.AdmissionResponse{
				Allowed: true, Patch: json.RawMessage(`[{"op":"add","path":"/spec","value":{"zone":"z"}}]`),
			}
		}

		created := do(t, cluster, step{"create", "POST", widgets, "{" + widget + "metadata: {name: a}}", 201}, admit)
		if got, want := gjson.GetBytes(created.Body, "spec").Raw, `{"limit":10,"replicas":1,"zone":"z"}`; got != want {
			t.Errorf("spec = %s; want it patched, then defaulted: %s", got, want)
		}
		if got := created.Header.Get("Warning"); !strings.Contains(got, "careful") || nested != 2 {
			t.Errorf("warning = %q, nested reviews = %d; want the webhook's warning and 2", got, nested)
		}
		denied := do(t, cluster, step{"delete", "DELETE", widgets + "/a", "", 403}, admit)
		if got, want := gjson.GetBytes(denied.Body, "message").Str,
			`admission webhook "`+apiserver.WebhookName+`" denied the request: in use`; got != want {
			t.Errorf("message = %q; want %q", got, want)
		}
	})
}

func TestPatchStartsOverIfObjectChangesDuringAdmit(t *testing.T) {
	onBoth(t, func(t *testing.T, backend string) {
		cluster := open(t, backend)
		do(t, cluster, step{"create", "POST", widgets, "{" + widget + "metadata: {name: a}}", 201}, nil)
		reviews := 0
		patched := do(t, cluster, step{"outer", "MERGE", widgets + "/a", "{spec: {replicas: 2}}", 200},
			func(apiserver.Phase, *admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse {
				if reviews++; reviews == 1 {
					do(t, cluster, step{"inner", "MERGE", widgets + "/a", "{spec: {limit: 5}}", 200}, nil)
				}
				return nil
			})
		if got, want := gjson.GetBytes(patched.Body, "spec").Raw, `{"limit":5,"replicas":2}`; got != want || reviews != 4 {
			t.Errorf("spec = %s after %d reviews; want %s after 4", got, reviews, want)
		}
	})
}

func TestUnservableCRDsAreRefused(t *testing.T) {
	type crd = apiextensionsv1.CustomResourceDefinition
	for want, spoil := range map[string]func(*crd){
		"clientConfig is required": func(c *crd) {
			c.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{Strategy: apiextensionsv1.WebhookConverter}
		},
		"metadata.name must be": func(c *crd) { c.Name = "other" },
		`not "Widget."`:         func(c *crd) { c.Spec.Names.Kind += "." },
		"has no schema":         func(c *crd) { c.Spec.Versions[1].Schema = nil },
		"storage version":       func(c *crd) { c.Spec.Versions[0].Storage = false },
	} {
		spoiled := widgetCRD()
		spoil(spoiled)
		_, embeddedErr := embedded.New([]*crd{spoiled})
		_, envtestErr := envtest.New([]*crd{spoiled}, nil)
		for _, err := range []error{embeddedErr, envtestErr} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("error = %v; want %q", err, want)
			}
		}
	}
}
