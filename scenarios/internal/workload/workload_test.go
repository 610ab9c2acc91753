package workload

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/azsim/azsim/internal/faultspec"
	"github.com/azsim/azsim/internal/script"
)

const diskCRD = `
spec:
  group: example.test
  names: {kind: Disk}
  versions:
  - name: v1
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        properties:
          spec:
            type: object
            properties:
              tier: {type: string, enum: [Hot, Cool]}
              size: {type: integer, minimum: 4, maximum: 5}
              shared: {type: boolean, x-kubernetes-validations: [{rule: self == oldSelf}]}
              tags: {type: object, additionalProperties: {type: string}}
              image: {type: string}
              location: {type: string}
              parentRef: {type: object, properties: {name: {type: string}}}
`

func disks(t *testing.T, specs ...string) *Own {
	t.Helper()
	own := &Own{Processes: []string{"operator"}, CRDs: []*apiextensionsv1.CustomResourceDefinition{{}}}
	if err := yaml.Unmarshal([]byte(diskCRD), own.CRDs[0]); err != nil {
		t.Fatal(err)
	}
	for i, spec := range specs {
		o := &unstructured.Unstructured{}
		text := "{apiVersion: example.test/v1, kind: Disk, metadata: {name: " + "abc"[i:i+1] + "}, spec: " + spec + "}"
		if err := yaml.Unmarshal([]byte(text), o); err != nil {
			t.Fatal(err)
		}
		own.Objects = append(own.Objects, o)
	}
	return own
}

// linesOf returns the lines of the first 200 seeds.
func linesOf(t *testing.T, o Options) (seeds [][]string) {
	t.Helper()
	for seed := range uint64(200) {
		file, err := Generate(seed, o)
		if err != nil {
			t.Fatal(err)
		}
		if again, _ := Generate(seed, o); string(script.Format(file)) != string(script.Format(again)) {
			t.Fatalf("seed %d made two different scripts", seed)
		}
		var lines []string
		for _, line := range file.Lines {
			lines = append(lines, line.String())
		}
		seeds = append(seeds, lines)
	}
	return seeds
}

func TestEveryActionAndFaultIsDrawn(t *testing.T) {
	text := strings.Join(slices.Concat(linesOf(t, Options{})...), " \n")
	want := []string{
		"aks.yaml", "CLUSTER=second", "MODE=Flexible", "scale machinepool", "version:", "vmSize", "additionalTags", "delete-machine",
		"paused: true", "\nmove", "delete machine/", "delete machinepool", "await gone", "advance 1h", "restart", "twin",
		"outside delete", "outside evict", "outside tag", "outside patch", "powerOff", "autoscaler increase", "autoscaler cleanup",
		"budget.yaml", "delete.hook", "delete node", "peerings: null", "bastionSpec", "securityRules", "per=request", "at=end",
	}
	for _, kind := range faultspec.Names() {
		want = append(want, "fault "+kind+" ")
	}
	for _, part := range want {
		if !strings.Contains(text, part) {
			t.Errorf("no seed has %q", part)
		}
	}
}

func TestOnlyTheWantedFaultsAreDrawn(t *testing.T) {
	for _, line := range slices.Concat(linesOf(t, Options{Faults: []string{"slow"}})...) {
		if strings.HasPrefix(line, "fault ") && !strings.HasPrefix(line, "fault slow ") {
			t.Fatal(line)
		}
	}
}

func TestFieldsComeFromTheSchemaAndFromOtherSamples(t *testing.T) {
	own := disks(t, "{tier: Hot, size: 4, tags: {team: x}, image: one, location: eastus}", "{image: two, location: westus}")
	got := map[string][]string{}
	for _, f := range fieldsOf(own.Objects[0], schemaOf(own.Objects[0], own.CRDs), own.Objects) {
		got[strings.Join(f.path, ".")] = f.values
	}
	want := map[string][]string{
		"spec.tier": {`"Cool"`}, "spec.size": {"5"}, "spec.image": {`"two"`},
		"spec.tags.generated": {`"blue"`, `"green"`}, "spec.tags.team": {`"changed"`, "null"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAnObjectOutlivesThoseThatNameIt(t *testing.T) {
	deletions := 0
	for _, lines := range linesOf(t, Options{Own: disks(t, "{}", "{parentRef: {name: a}}")}) {
		childExists := true
		for _, line := range lines {
			switch line {
			case "try apply disk-2.yaml":
				childExists = true
			case "await Disk.example.test/b count=0":
				childExists = false
			case "try delete Disk.example.test/a":
				if deletions++; childExists {
					t.Fatalf("a is deleted before b has gone:\n%s", strings.Join(lines, "\n"))
				}
			}
		}
	}
	if deletions == 0 {
		t.Error("a was never deleted")
	}
}

func TestACopyAsksForAResourceOfItsOwn(t *testing.T) {
	own := disks(t, "{azureName: a, parentRef: {name: a}}", "{azureName: other}")
	want := map[string]any{"azureName": "x", "parentRef": map[string]any{"name": "a"}}
	if diff := cmp.Diff(want, renamed(own.Objects[0], "x").Object["spec"]); diff != "" {
		t.Error(diff)
	}
	if another := renamed(own.Objects[1], "x"); another != nil {
		t.Errorf("got a copy that names the same resource: %v", another)
	}
}

func TestAWorldWithNothingToTestIsRefused(t *testing.T) {
	for want, own := range map[string]*Own{"no controller": {}, "nothing to act on": disks(t)} {
		if _, err := Generate(1, Options{Own: own}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v; want %q", err, want)
		}
	}
}
