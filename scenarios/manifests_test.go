package scenarios_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/scenarios"
)

const providerCases = "../testdata/cases/provider/"

func TestWhatIsMadeUpForAManifestIsSaid(t *testing.T) {
	for name, want := range map[string]string{
		"identity-secret-elsewhere.yaml": "Secret default/cluster-identity-secret, which no manifest holds",
		"other-control-plane.yaml":       "KThreesControlPlane demo: its provider does not run here; a stand-in, kubeadmcontrolplane/demo",
		"rendered-shell-variable.yaml":   ".yaml:31: ${disk} has no value, and is left for the shell",
	} {
		if got := load(t, providerCases+name, nil).Warnings(); len(got) != 1 || !strings.Contains(got[0], want) {
			t.Errorf("%s: warned %q; want one warning with %q", name, got, want)
		}
	}
}

func TestAManifestIsStillRefusedForASlip(t *testing.T) {
	for _, test := range []struct{ name, from, to, want string }{
		{"rendered-shell-variable.yaml", "eastus", "${LOCATION}", "variable LOCATION is not set"},
		{"other-control-plane.yaml", "KThrees", "Kubadm", `unknown kind "KubadmControlPlane"`},
		{"other-control-plane.yaml", "name: demo", "name: " + strings.Repeat("n", 60), "Azure allows 64 in the name of a virtual network"},
	} {
		data, err := os.ReadFile(providerCases + test.name)
		if err != nil {
			t.Fatal(err)
		}
		_, err = scenarios.Parse(test.name, []byte(strings.ReplaceAll(string(data), test.from, test.to)), nil)
		if !input.IsError(err) || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s with %s: got %v; want an input error with %q", test.name, test.to, err, test.want)
		}
	}
}

func TestManifestsJoinedByCommasAreOneScenario(t *testing.T) {
	secret := filepath.Join(t.TempDir(), "secret.yaml")
	if err := os.WriteFile(secret, []byte("{apiVersion: v1, kind: Secret, metadata: {name: cluster-identity-secret}}"), 0o666); err != nil {
		t.Fatal(err)
	}
	cluster := providerCases + "identity-secret-elsewhere.yaml"
	scenario := load(t, secret+","+cluster, nil)
	if files, warnings := scenario.Files(), scenario.Warnings(); !slices.Equal(files, []string{secret, cluster}) || len(warnings) > 0 {
		t.Errorf("it reads %q and warns %q; want both files, and no Secret made up", files, warnings)
	}
}

func TestAWaitNamesOnlyWhatIsMissing(t *testing.T) {
	result := embedded(t).Run(t.Context(), parse(t, `apply cluster.yaml
apply pool.yaml
patch kubeadmconfig '{spec: {files: [{path: /a, contentFrom: {secret: {name: demo-aso-secret, key: AUTH_MODE}}}]}}'
apply pool.yaml POOL=b
patch kubeadmconfig/demo-b '{spec: {files: [{path: /a, contentFrom: {secret: {name: absent, key: k}}}]}}'
await ready within=20s`, nil), scenarios.Options{Seed: 1})
	pending := strings.Join(result.Pending, "\n")
	if !strings.Contains(pending, "secret/absent") || strings.Contains(pending, "secret/demo-aso-secret") {
		t.Errorf("pending:\n%s\nwant secret/absent, and no Secret that exists", pending)
	}
}

func TestAnOutsideChangeThatAKSRefusesSaysWhy(t *testing.T) {
	result := embedded(t).Run(t.Context(), parse(t, `outside put resourceGroups/g '{location: eastus}'
outside put Microsoft.ContainerService/managedClusters/c '{location: eastus, properties: {dnsPrefix: c}}' group=g
`, nil), scenarios.Options{})
	if result.Violation == nil || !strings.Contains(result.Violation.Message, "400 InvalidParameter: ") {
		t.Errorf("got %v, %v; want AKS's code and text", result.Violation, result.Err)
	}
}
