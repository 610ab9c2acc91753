//go:build programs

package acceptance

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
)

// Only the first life writes the address, and it ends by SIGKILL.
const twoLives = `world bare
install dist/install.yaml manager=./cmd
outside put resourceGroups/shop '{location: eastus}'
apply config/samples/web.yaml
await publicaddress 'self.status.ready'
crash manager
start manager
`

func TestCoverageIsMergedOverLivesAndRuns(t *testing.T) {
	g, folder := NewWithT(t), example(t)
	g.Expect(os.WriteFile(folder+"/create.txtar", []byte(twoLives), 0o600)).To(Succeed())
	lives := func() []string {
		found, _ := filepath.Glob(folder + "/cover/covcounters.*") // the pattern is sound
		return found
	}
	functions := func() string { return command(t, folder, "go", "tool", "covdata", "func", "-i", "cover").exits(t, 0) }
	const ran, neverRan = `\s+[1-9][\d.]*%`, `\s+0\.0%`

	first := sim(t, folder, "run", "create.txtar", "--cover", "cover")
	first.exits(t, 0)
	g.Expect(first.errText).To(ContainSubstring("go tool covdata func -i cover"))
	g.Expect(lives()).To(HaveLen(2))
	g.Expect(functions()).To(And(MatchRegexp(`\.write`+ran), MatchRegexp(`\.deleteIP`+neverRan)))

	// Workers add to the same folder.
	sim(t, folder, "explore", "test/delete.txtar", "--seeds", "1", "--cover", "cover").exits(t, 0)
	g.Expect(lives()).To(HaveLen(3))
	g.Expect(functions()).To(MatchRegexp(`\.deleteIP` + ran))
}

func TestCoverageSaysWhenThereIsNone(t *testing.T) {
	g, script := NewWithT(t), write(t, "empty.txtar", "world bare\nadvance 1s\n")
	r := sim(t, filepath.Dir(script), "run", script, "--cover", "cover")
	r.exits(t, 0)
	g.Expect(r.errText).To(ContainSubstring("no program wrote coverage data"))
	sim(t, filepath.Dir(script), "run", script, "--cover", script).exits(t, 3)
}
