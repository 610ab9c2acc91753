//go:build programs

package acceptance

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// example returns a copy of the example operator's folder.
func example(t *testing.T) string {
	t.Helper()
	folder := t.TempDir()
	NewWithT(t).Expect(os.CopyFS(folder, os.DirFS(root+"/examples/address-operator"))).To(Succeed())
	return folder
}

func TestExampleRaceIsFoundReplayedAndFixed(t *testing.T) {
	g, folder := NewWithT(t), example(t)
	g.Expect(verdicts(t, folder, "test/delete.txtar", *runs)).To(passes)

	const explore = "explore test/delete.txtar --fail-fast --out found"
	script := read(t, folder+"/test/delete.txtar")
	for _, page := range []string{"README.md", "docs/your-controllers.md"} {
		g.Expect(read(t, root+"/"+page)).To(And(ContainSubstring("sim "+explore), ContainSubstring(script[strings.Index(script, "\n"):])))
	}
	sim(t, folder, strings.Fields(explore)...).exits(t, 1)
	saved, _ := filepath.Glob(folder + "/found/*.txtar") // the pattern is sound
	g.Expect(saved).To(HaveLen(1))
	g.Expect(read(t, saved[0])).NotTo(ContainSubstring(folder))
	failures := verdicts(t, folder, "found", 10)
	g.Expect(failures).To(ConsistOf(HaveSuffix(" no-leaks")))
	g.Expect(verdicts(t, folder, "found", 10, "--kube", "envtest")).To(Equal(failures))

	sim(t, folder, "build", "-o", "old", "./cmd").exits(t, 0)
	command(t, folder, "git", "apply", "fix.patch").exits(t, 0)
	fixed := sim(t, folder, "run", "found")
	fixed.exits(t, 0)
	g.Expect(fixed.errText).To(ContainSubstring("is no longer the binary that this file was saved with"))
	g.Expect(sim(t, folder, "explore", "test/delete.txtar", "--seeds", "1..200").exits(t, 0)).To(ContainSubstring("200 runs"))
	sim(t, folder, "run", "test/upgrade.txtar").exits(t, 0)
}

// withManifest edits the example's release manifest.
func withManifest(t *testing.T, old, edited string) (folder string) {
	t.Helper()
	folder = example(t)
	manifest := read(t, folder+"/dist/install.yaml")
	NewWithT(t).Expect(strings.Count(manifest, old)).To(Equal(1))
	NewWithT(t).Expect(os.WriteFile(folder+"/dist/install.yaml", []byte(strings.Replace(manifest, old, edited, 1)), 0o600)).To(Succeed())
	return folder
}

func TestExampleWithoutAVerbIsToldWhichItLacks(t *testing.T) {
	folder := withManifest(t, "  - list\n  - update\n", "  - list\n")
	lines := strings.Replace(read(t, folder+"/test/delete.txtar"), "advance 30s", "await publicaddress 'self.status.ready' within=1m", 1)
	NewWithT(t).Expect(os.WriteFile(folder+"/test/delete.txtar", []byte(lines), 0o600)).To(Succeed())
	report := sim(t, folder, "run", "-q", "test/delete.txtar").exits(t, 1)
	_, lacking, _ := strings.Cut(report, "RBAC rules that were lacking")
	NewWithT(t).Expect(lacking).To(And(ContainSubstring("publicaddresses"), ContainSubstring("update")), report)
}

func TestExampleFailsOverToItsOtherReplica(t *testing.T) {
	folder := withManifest(t, "spec:\n  selector:\n    matchLabels:", "spec:\n  replicas: 2\n  selector:\n    matchLabels:")
	script := folder + "/failover.txtar"
	NewWithT(t).Expect(os.WriteFile(script, []byte(`world bare
install dist/install.yaml manager=./cmd
outside put resourceGroups/shop '{location: eastus}'
terminate manager.2
advance 30s
start manager.2
advance 30s
apply config/samples/web.yaml
await publicaddress 'self.status.ready && self.spec.location == "eastus"'
expect arm PUT publicIPAddresses caller=manager count=1
crash manager
delete publicaddress
await publicaddress count=0 within=1m
expect arm DELETE publicIPAddresses caller=manager.2 count=1
`), 0o600)).To(Succeed())
	NewWithT(t).Expect(verdicts(t, folder, script, *runs)).To(passes)
}
