package embedded

import (
	"encoding/json"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"
	"go.etcd.io/etcd/api/v3/mvccpb"
	admissionv1 "k8s.io/api/admission/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/klog/v2"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/azsim/azsim/harness/internal/apiserver"
)

const (
	widgets = "/apis/example.com/v1/namespaces/default/widgets"
	key     = apiserver.KeyPrefix + "/example.com/widgets/default/a"
)

func newBackend(t testing.TB) apiserver.Backend {
	klog.SetLogger(logr.Discard())
	crd := &apiextensionsv1.CustomResourceDefinition{}
	data, err := os.ReadFile("../apiserver/testdata/crds.yaml")
	if err == nil {
		err = yaml.Unmarshal(data, crd)
	}
	if err != nil {
		t.Fatal(err)
	}
	b, err := New([]*apiextensionsv1.CustomResourceDefinition{crd})
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// allow forces a request through the real handler.
func allow(apiserver.Phase, *admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse { return nil }

func write(method, uri, contentType, body string) apiserver.Request {
	return apiserver.Request{
		Method: method, URI: uri, ContentType: contentType, Body: []byte(body), Accept: "application/json", UserAgent: "creator/1",
	}
}

var create = write(http.MethodPost, widgets, "application/json",
	`{"apiVersion":"example.com/v1","kind":"Widget","metadata":{"name":"a"},"spec":{"zone":"z"}}`)

// members holds pieces of patches, good and bad, by the part that they go in.
var members = map[string][]string{
	"metadata": {
		`"labels":{"a":"1"}`, `"labels":{"a":null,"b":"2"}`, `"labels":null`, `"labels":{}`, `"labels":{"bad key":"1"}`, `"labels":{"a":1}`,
		`"annotations":{"x.io/é":"<&>"}`, `"annotations":{"note":"\"é\" <&>\n"}`,
		`"finalizers":["x.io/a"]`, `"finalizers":["x.io/b","x.io/a"]`,
		`"finalizers":[]`, `"finalizers":["unqualified"]`, `"resourceVersion":"7"`,
		`"resourceVersion":"8"`, `"resourceVersion":null`, `"name":"b"`,
		`"ownerReferences":[` + ownerRef + `]`, `"ownerReferences":[` + ownerRef + `,` + ownerRef + `]`,
		`"ownerReferences":null`, `"managedFields":[{}]`,
	},
	"spec": {
		`"replicas":2`, `"replicas":3`, `"replicas":null`, `"replicas":99`, `"replicas":"two"`,
		`"limit":20`, `"ratio":0.5`, `"ratio":2`, `"zone":"y"`, `"bogus":1`,
		`"sizes":{"a":1}`, `"sizes":{"a":2,"b":3}`, `"sizes":{"a":-1}`, `"sizes":{"a":1,"b":1,"c":1}`,
		`"tags":["a","too long to be a tag"]`, `"port":80`, `"port":"http"`, `"port":true`,
		`"tags":["a"]`, `"tags":[]`, `"tags":null`, `"tags":[null]`, `"free":{"a":{"b":1,"c":null}}`,
		`"free":{"a":[{"b":true}]}`, `"free":{"a":null}`, `"free":null`,
	},
	"status": {
		`"replicas":1`, `"replicas":2`, `"replicas":-1`, `"replicas":null`, `"conditions":null`, `"conditions":[]`,
		`"conditions":[{"type":"A","status":"Maybe"}]`, `"conditions":[{"type":"A"},{"type":"A"}]`,
		`"conditions":[{"type":"A","status":"True"}]`, `"conditions":[{"type":"B"},{"type":"A","status":"False"}]`,
		`"conditions":[{"type":"A","status":"False"},{"type":"B"}]`,
	},
}

const ownerRef = `{"apiVersion":"v1","kind":"Secret","name":"s","uid":"u"}`

func drawRequest(t *rapid.T) apiserver.Request {
	uri := widgets + "/a" + rapid.SampledFrom([]string{"", "/status"}).Draw(t, "subresource") +
		"?fieldManager=" + rapid.SampledFrom([]string{"", "m", "n"}).Draw(t, "manager")
	var parts []string
	for _, name := range []string{"metadata", "spec", "status"} {
		switch rapid.IntRange(0, 9).Draw(t, name) {
		case 0, 1, 2, 3:
			parts = append(parts, `"`+name+`":{`+
				strings.Join(rapid.SliceOfN(rapid.SampledFrom(members[name]), 0, 2).Draw(t, "members"), ",")+`}`)
		case 5:
			parts = append(parts, `"`+name+`":null`)
		}
	}
	switch rapid.IntRange(0, 15).Draw(t, "verb") {
	case 7:
		return write(http.MethodDelete, widgets+"/a", "", "")
	case 8:
		return create
	case 9:
		return write(http.MethodPatch, uri+"&force=true", "application/apply-patch+yaml",
			`{"apiVersion":"example.com/v1","kind":"Widget","metadata":{"name":"a","labels":{"a":"3"}},"spec":{"tags":["b"]},"status":{"conditions":[{"type":"A"}]}}`)
	case 1, 2, 10, 15:
		return write(http.MethodPatch, widgets+"/a?fieldManager=m&force=true", "application/apply-patch+yaml",
			`{"apiVersion":"example.com/v1","kind":"Widget","metadata":{"name":"a","labels":{"a":"3"}},"spec":{"replicas":5}}`)
	}
	return write(http.MethodPatch, uri, "application/merge-patch+json", "{"+strings.Join(parts, ",")+"}")
}

var volatile = regexp.MustCompile(`[0-9a-f]{8}-[0-9a-f-]{27}|\d{4}-\d\d-\d\dT[\d:]{8}Z`)

// stable returns a document without UIDs and times, and with its managed fields,
// whose order follows their times, sorted.
func stable(document []byte) string {
	text := volatile.ReplaceAllString(string(document), "")
	managed := gjson.Get(text, "metadata.managedFields")
	var entries []string
	for _, entry := range managed.Array() {
		entries = append(entries, entry.Raw)
	}
	slices.Sort(entries)
	return strings.Replace(text, managed.Raw, "["+strings.Join(entries, ",")+"]", len(entries))
}

type result struct {
	Status   int
	Warnings []string
	Reply    any
	Stored   string
}

func send(t rapid.TB, c apiserver.Cluster, request apiserver.Request) result {
	response, err := c.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	r := result{Status: response.Status, Warnings: response.Header["Warning"]}
	if response.Status == http.StatusUnprocessableEntity { // its causes come in map order
		response.Body = []byte("null")
	}
	if err := json.Unmarshal([]byte(stable(response.Body)), &r.Reply); err != nil {
		t.Fatal(err)
	}
	if entry, found := c.(*cluster).data.keys.Get(&mvccpb.KeyValue{Key: []byte(key)}); found {
		r.Stored = stable(entry.Value)
	}
	return r
}

func TestShortcutAgreesWithHandler(t *testing.T) {
	b := newBackend(t)
	shortcuts := 0
	rapid.Check(t, func(t *rapid.T) {
		fast, _ := b.Open()
		slow, _ := b.Open()
		for _, request := range append([]apiserver.Request{create},
			rapid.SliceOfN(rapid.Custom(drawRequest), 10, 30).Draw(t, "requests")...) {
			got := send(t, fast, request)
			request.Admit = allow
			if diff := cmp.Diff(send(t, slow, request), got); diff != "" {
				t.Fatalf("%s %s %s (-handler +shortcut):\n%s", request.Method, request.URI, request.Body, diff)
			}
			if known, ok := fast.(*cluster).decoded.Load(key); ok && known.(*decoded).revision == fast.(*cluster).data.revision {
				shortcuts++
			}
		}
	})
	if shortcuts == 0 {
		t.Error("no request took the shortcut")
	}
}

func BenchmarkStatusPatch(b *testing.B) {
	for name, admit := range map[string]apiserver.AdmitFunc{"shortcut": nil, "handler": allow} {
		b.Run(name, func(b *testing.B) {
			c, _ := newBackend(b).Open()
			send(b, c, create)
			for i := 0; b.Loop(); i++ {
				patch := write(http.MethodPatch, widgets+"/a/status", "application/merge-patch+json",
					`{"status":{"conditions":[{"type":"A"},{"type":"B","status":"`+[]string{"True", "False"}[i%2]+`"}]}}`)
				patch.Admit = admit
				if response, err := c.Do(patch); err != nil || response.Status != http.StatusOK {
					b.Fatal(string(response.Body), err)
				}
			}
		})
	}
}
