package scenarios_test

import (
	"strings"
	"testing"

	"github.com/azsim/azsim/internal/input"
)

func TestAScriptMayNotAskForTooMuch(t *testing.T) {
	const cluster = "\n-- c.yaml --\napiVersion: cluster.x-k8s.io/v1beta2\nkind: Cluster\nmetadata: {name: 'c${N}'}\n" +
		"spec: {paused: true, infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AzureCluster, name: c}}\n"
	for _, test := range []struct{ text, want string }{
		{"apply deployment.yaml WORKERS=100000", ":1: MachineDeployment demo-md-0 makes 100000 machines in all, and a run may have 2000"},
		{"apply pool.yaml WORKERS=1000\napply deployment.yaml\nscale machinedeployment 1001", ":3: MachineDeployment demo-md-0 makes 2001"},
		{"crash capi\nrepeat 1000 apply c.yaml N={n}" + cluster, ":2: Cluster c101 makes 101 clusters in all, and a run may have 100"},
	} {
		if result := run(t, test.text); !input.IsError(result.Err) || !strings.Contains(result.Err.Error(), test.want) {
			t.Errorf("%s\ngot %v and %v; want %s", test.text, result.Err, result.Violation, test.want)
		}
	}
}
