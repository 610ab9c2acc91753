//go:build programs

package acceptance

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// setUpError matches a logged error that comes from RBAC, a webhook or the CRD migrator.
var setUpError = regexp.MustCompile(`(?im)^.* [EW]\d{4} .*(forbidden|webhook|conversion|crdmigrator).*$`)

func TestClusterAPIsOwnManager(t *testing.T) {
	g := NewWithT(t)
	module := strings.TrimSpace(command(t, root, "go", "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/cluster-api").exits(t, 0))
	manifest := write(t, "capi.yaml", command(t, module, "kubectl", "kustomize", "core/config/default").exits(t, 0))
	manager := filepath.Join(t.TempDir(), "manager")
	sim(t, root, "build", "-o", manager, "sigs.k8s.io/cluster-api/core").exits(t, 0)
	with := write(t, "capi.txtar", "install "+manifest+" manager="+manager+"\n")

	story := sim(t, root, "run", "machinepool-lifecycle", "--with", with, "--logs").exits(t, 0)
	g.Expect(story).To(MatchRegexp(`capi .* "Starting workers" controller="crdmigrator"`))
	g.Expect(setUpError.FindAllString(story, -1)).To(BeEmpty())
	embedded := verdicts(t, root, "machinepool-lifecycle", *runs, "--with", with)
	g.Expect(embedded).To(passes)
	g.Expect(verdicts(t, root, "machinepool-lifecycle", 1, "--with", with, "--kube", "envtest")).To(Equal(embedded))
}
