package manifest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drone/envsubst/v2"
	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/azsim/azsim/internal/input"
)

const (
	head  = "apiVersion: v1\nkind: A\nmetadata:\n  name: a\n"
	first = head + "spec:\n  size: 3\n  zone: \"1\"\n"
	other = "apiVersion: v1\nkind: B\nmetadata:\n  name: b\n"

	firstJSON = "{\n\t\"apiVersion\": \"v1\", \"kind\": \"A\",\n\t\"metadata\": {\"name\": \"a\"},\n\t\"spec\": {\"size\": 3, \"zone\": \"1\"}\n}"
	otherJSON = `{"apiVersion":"v1","kind":"B","metadata":{"name":"b"}}`
)

var variables = input.Overlay(map[string]string{"NAME": "demo", "EMPTY": "", "LINES": "one\n    two\n    three"}, nil)

func parse(t *testing.T, text string, lookup input.Lookup) []map[string]any {
	t.Helper()
	objects, err := Parse("m.yaml", 1, []byte(text), lookup)
	if err != nil {
		t.Fatal(err)
	}
	var contents []map[string]any
	for _, object := range objects {
		contents = append(contents, object.DeepCopy().Object) // DeepCopy panics on a type that JSON lacks
	}
	return contents
}

func TestEveryFormGivesTheSameObjects(t *testing.T) {
	want := []map[string]any{
		{"apiVersion": "v1", "kind": "A", "metadata": map[string]any{"name": "a"}, "spec": map[string]any{"size": int64(3), "zone": "1"}},
		{"apiVersion": "v1", "kind": "B", "metadata": map[string]any{"name": "b"}},
	}
	for name, text := range map[string]string{
		"clean":           first + "---\n" + other,
		"Windows":         "\uFEFF" + strings.ReplaceAll(first+"---\n"+strings.TrimSpace(other), "\n", "\r\n"),
		"empty documents": "---\n---\n# nothing\n---  \n" + first + "...\n--- # next\n" + other + "---\n{}\n---\n",
		"comments":        "# set ${UNSET} or ${ first\n" + first + "  # old: ${UNSET}\n---\n" + other,
		"JSON stream":     firstJSON + "\n" + otherJSON,
		"JSON array":      "[" + firstJSON + "," + otherJSON + "]",
		"JSON documents":  firstJSON + "\n---\n" + otherJSON,
		"JSON list":       `{"apiVersion":"v1","kind":"List","items":[` + firstJSON + "," + otherJSON + "]}",
		"anchors": `kind: List
x: [&core {apiVersion: v1, kind: B}, &size 3]
items:
- {kind: A, <<: *core, metadata: {name: a}, spec: {size: *size, zone: "1"}}
- {<<: [*core], metadata: {name: b}}`,
		"kubectl get": `apiVersion: v1
items:
- apiVersion: v1
  kind: A
  metadata:
    annotations:
      kubectl.kubernetes.io/last-applied-configuration: |
        {"kind":"A"}
    creationTimestamp: "2026-01-02T03:04:05Z"
    finalizers: [example.com/keep]
    generation: 4
    managedFields: [{manager: kubectl}]
    name: a
    ownerReferences: [{kind: B, name: b, uid: gone}]
    resourceVersion: "812"
    uid: 0b1c
  spec: {size: 3, zone: "1"}
  status: {ready: true}
- {apiVersion: v1, kind: B, metadata: {name: b, creationTimestamp: null}}
kind: List
metadata: {resourceVersion: ""}`,
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(want, parse(t, text, nil)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

// asClusterctl reads text with the libraries that clusterctl uses.
func asClusterctl(t *testing.T, text string, lookup input.Lookup) []map[string]any {
	t.Helper()
	text, err := envsubst.Eval(text, func(name string) string { value, _ := lookup(name); return value })
	if err != nil {
		t.Fatal(err)
	}
	var objects []map[string]any
	for document := range strings.SplitSeq(text, "\n---\n") {
		var object map[string]any
		if err := yaml.Unmarshal([]byte(document), &object); err != nil {
			t.Fatal(err)
		}
		objects = append(objects, object)
	}
	return objects
}

func TestValuesAreReadAsClusterctlReadsThem(t *testing.T) {
	for _, value := range []string{
		"yes", "Off", `"yes"`, "0644", "0x10", "1_000", "1.0", "1.5", "1e3",
		"2026-01-02", "~", "!!str 3", "!!binary aGk=", "12:30", "1.34.1",
		"${NAME}", "${UNSET:=x}", "${EMPTY:-x}", `${UNSET:=""}`,
		"${UNSET:=${NAME}-vnet}", "${UNSET:=a}${UNSET}", "${NAME^^}", "${NAME/e/a}",
		"${#NAME}", "${NAME:1:2}", "$$${NAME}", "$${NAME}", "$NAME $(date)", `'${UNSET:={"a":1}}'`, "|\n    ${LINES}",
	} {
		text := head + "spec:\n  value: " + value + "\n"
		if diff := cmp.Diff(asClusterctl(t, text, variables), parse(t, text, variables)); diff != "" {
			t.Errorf("%s: %s", value, diff)
		}
	}
	if got := parse(t, head+"value: ${ NAME }${UNSET:-}", variables)[0]["value"]; got != "demo" {
		t.Errorf("value = %v; want demo", got)
	}
}

func TestUpstreamTemplatesAreReadAsClusterctlReadsThem(t *testing.T) {
	const dir = "../../../../shared/templates"
	paths, _ := filepath.Glob(dir + "/*.yaml")
	if len(paths) == 0 {
		t.Skip("no upstream templates in " + dir)
	}
	lookup, err := input.Variables(dir + "/values.env")
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(asClusterctl(t, string(text), lookup), parse(t, string(text), lookup)); diff != "" {
			t.Errorf("%s: %s", path, diff)
		}
	}
}

func TestLinesAreThoseOfTheFile(t *testing.T) {
	text := head + "note: |\n    ${LINES}\n---\n" + other +
		"  labels:\n    a.b/c: d\nspec:\n  subnets:\n  - name: x\n  - role: node\n    name: z\n"
	objects, err := Parse("s.txtar", 101, []byte(text), variables)
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]int{
		"": 108, "kind": 109, "metadata.labels[a.b/c]": 113, "spec.subnets[1].name": 118,
		"spec.subnets[1].absent": 117, "spec.subnets[7]": 115,
	} {
		if got := objects[1].LineOf(path); got != want {
			t.Errorf("LineOf(%q) = %d; want %d", path, got, want)
		}
	}
}

func TestBadManifests(t *testing.T) {
	bomb := head + "l0: &l0 [a, a, a, a, a, a, a, a]\n"
	for i := range 12 {
		bomb += fmt.Sprintf("l%d: &l%d [%s]\n", i+1, i+1, strings.Repeat(fmt.Sprintf("*l%d, ", i), 8))
	}
	for _, test := range []struct{ file, text, want string }{
		{"m.yaml", "# nothing\n", "m.yaml:1: the manifest holds no objects"},
		{"m.yaml", "hello\n", "m.yaml:1: expected a Kubernetes object"},
		{"m.yaml", head + "a: ${ONE}\nb: ${ONE}\nc: x${TWO}\n",
			"m.yaml:5: variable ONE is not set; give it a value with --env-file or in the environment\nm.yaml:7: variable TWO"},
		{"m.yaml", head + "a: |\n  # ${ONE}\n", "m.yaml:6: variable ONE is not set"},
		{"m.yaml", head + "a: ${ONE\n", `m.yaml:5: "${" is never closed`},
		{"m.yaml", head + "a: ${ONE[0]}\n", "m.yaml:5: bad variable expression"},
		{"m.yaml", head + "a: ${NAME:3:-9}\n", "m.yaml:5: "},
		{"m.yaml", head + "a: " + strings.Repeat("${LINES//e/", 30) + "x" + strings.Repeat("}", 30), "may expand past the limit"},
		{"m.yaml", head + "a: |\n    ${LINES}\nb:\n  c: 1\n  d: 2\n e: 3\nf: 4\n", "m.yaml:10: invalid YAML: did not find expected key"},
		{"m.yaml", head + "a:\n\tb: 1\n",
			"m.yaml:6: invalid YAML: found character that cannot start any token (the line is indented with a tab"},
		{"m.yaml", head + "a:\n\u00a0\u00a0b: 1\n", "m.yaml:6: invalid YAML (the line is indented with no-break spaces"},
		{"m.yaml", head + "a: \"open\nb: 1\n", "m.yaml:5: invalid YAML"},
		{"m.yaml", head + "a: *absent\nb: 1\n", "m.yaml:5: invalid YAML: unknown anchor"},
		{"m.yaml", head + "a: {{ .Values.a }}\n", "m.yaml:5: a key must be text"},
		{"m.yaml", head + other, `m.yaml:5: key "apiVersion" is already set on line 1; is a "---" missing`},
		{"m.yaml", head + "---\napiVersion: v1\nmetadata: {name: b}\n", "m.yaml:6: the object has no kind"},
		{"m.yaml", "apiVersion: v1\nkind: A\nmetadata:\n  name: 12\n", "m.yaml:4: metadata.name must be a string"},
		{"m.yaml", head + "  labels:\n    spot: true\n", "m.yaml:6: metadata.labels[spot] must be a string"},
		{"m.yaml", head + "a: &a [*a]\n", "an alias refers to itself"},
		{"m.yaml", bomb, "expands past the limit"},
		{"m.json", "{\n\"kind\": \"A\",\n\"a\": 1\n\"b\": 2}", "m.json:4: invalid JSON"},
		{"m.json", strings.Repeat("[", 100_000), "nested more than 200 deep"},
	} {
		_, err := Parse(test.file, 1, []byte(test.text), variables)
		if !input.IsError(err) || !strings.Contains(err.Error(), test.want) {
			t.Errorf("error = %v; want an input error with %q", err, test.want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(first + "a: &a {b: ${NAME:=x}}\nc: {<<: *a}\n---\n" + other)
	f.Add(firstJSON)
	f.Fuzz(func(t *testing.T, text string) {
		objects, err := Parse("m.yaml", 1, []byte(text), variables)
		if err != nil && !input.IsError(err) {
			t.Errorf("%v is not an input error", err)
		}
		for _, object := range objects {
			if object.DeepCopy().GetKind() == "" || object.LineOf("metadata.name") < 1 {
				t.Errorf("accepted %v", object)
			}
		}
	})
}
