package admission

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/scenarios/internal/manifest"
)

const deployment = `
apiVersion: cluster.x-k8s.io/v1beta1
kind: MachineDeployment
metadata: {name: md, namespace: default}
spec:
  clusterName: demo
  selector: {}
  template:
    spec:
      clusterName: demo
      version: 1.34.1
      bootstrap: {dataSecretName: data}
      infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureMachineTemplate, name: md}
`

// edited returns the deployment with each old text replaced by the new one after it.
func edited(t *testing.T, pairs ...string) *unstructured.Unstructured {
	t.Helper()
	doc := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(strings.NewReplacer(pairs...).Replace(deployment)), doc); err != nil {
		t.Fatal(err)
	}
	return doc
}

func mustAdmit(t *testing.T, doc, old *unstructured.Unstructured) (*unstructured.Unstructured, gjson.Result) {
	t.Helper()
	stored, err := Admit(t.Context(), doc, old)
	if err != nil {
		t.Fatal(err)
	}
	data, err := stored.MarshalJSON()
	if err != nil {
		t.Fatal(err)
	}
	return stored, gjson.ParseBytes(data)
}

func TestConvertsAndDefaults(t *testing.T) {
	_, stored := mustAdmit(t, edited(t), nil)
	for path, want := range map[string]string{
		"apiVersion":                                    "cluster.x-k8s.io/v1beta2",
		"spec.replicas":                                 "1",
		"spec.rollout.strategy.type":                    "RollingUpdate",
		"spec.template.spec.version":                    "v1.34.1",
		"spec.template.spec.infrastructureRef.apiGroup": "infrastructure.cluster.x-k8s.io",
	} {
		if got := stored.Get(path).String(); got != want {
			t.Errorf("%s = %q; want %q", path, got, want)
		}
	}
}

func TestUpdates(t *testing.T) {
	old, _ := mustAdmit(t, edited(t, "selector: {}", "replicas: 5"), nil)
	if _, stored := mustAdmit(t, edited(t), old); stored.Get("spec.replicas").Int() != 5 {
		t.Errorf("a manifest without replicas set them to %s; want 5 kept", stored.Get("spec.replicas"))
	}
	_, err := Admit(t.Context(), edited(t, "clusterName: demo", "clusterName: other"), old)
	if err == nil || !strings.Contains(err.Error(), "immutable") {
		t.Errorf("changing clusterName: %v; want it refused as immutable", err)
	}
}

func TestRefuses(t *testing.T) {
	for _, test := range []struct{ from, to, path, cause string }{
		{"kind: MachineDeployment", "kind: MachineDeploymnet", "kind", "MachineDeployment,"},
		{"apiVersion: cluster.x-k8s.io/v1beta1", "apiVersion: cluster.x-k8s.io/v1alpha4", "apiVersion", "v1beta2"},
		{"selector: {}", "replica: 3", "spec.replica", "unknown field"},
		{"selector: {}", "replicas: three", "spec.replicas", "whole number"},
		{"version: 1.34.1", "version: latest", "spec.template.spec.version", "semantic version"},
		{"AzureMachineTemplate", "AzureMachineTemplat", "spec.template.spec.infrastructureRef.kind", "unknown kind"},
	} {
		_, err := Admit(t.Context(), edited(t, test.from, test.to), nil)
		refusal, ok := errors.AsType[*Error](err)
		if !ok || refusal.Path != test.path || !strings.Contains(refusal.Cause, test.cause) {
			t.Errorf("%s: got %#v; want a refusal of %s that mentions %q", test.to, err, test.path, test.cause)
		}
	}
}

func TestSkipsUnknownGroups(t *testing.T) {
	addOn := edited(t, "apiVersion: cluster.", "apiVersion: addons.cluster.", "MachineDeployment", "HelmChartProxy")
	_, err := Admit(t.Context(), addOn, nil)
	if skipped, ok := errors.AsType[*Skipped](err); !ok || !strings.Contains(skipped.Error(), "HelmChartProxy md") {
		t.Errorf("got %v; want it skipped by name", err)
	}
}

func TestUpstreamTemplates(t *testing.T) {
	const folder = "../../../../shared/templates"
	paths, _ := filepath.Glob(folder + "/*.yaml")
	if len(paths) == 0 {
		t.Skip("upstream's templates are not beside this checkout")
	}
	values, err := input.Variables(folder + "/values.env")
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		objects, err := manifest.Parse(path, 1, data, values)
		if err != nil {
			t.Fatal(err)
		}
		for _, object := range objects {
			stored, _ := mustAdmit(t, object.Unstructured, nil)
			mustAdmit(t, object.Unstructured, stored) // applying twice is no change
		}
	}
}

func TestAdmitsIgnitionAndDropsBlankKeys(t *testing.T) {
	doc := &unstructured.Unstructured{}
	err := yaml.Unmarshal([]byte(`
apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
kind: KubeadmConfig
metadata: {name: workers, namespace: default}
spec: {format: ignition, users: [{name: capi, sshAuthorizedKeys: ["", key, null]}]}`), doc)
	if err != nil {
		t.Fatal(err)
	}
	_, stored := mustAdmit(t, doc, nil)
	if keys := stored.Get("spec.users.0.sshAuthorizedKeys").Raw; keys != `["key"]` {
		t.Errorf("keys = %s; want only the one that is not blank", keys)
	}
}
