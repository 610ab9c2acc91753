package scenarios_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/scenarios"
)

// trial is a program that does what its first argument names.
const trial = "../harness/testdata/trial"

const widgets = `
-- crd.yaml --
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: machines.example.com}
spec:
  group: example.com
  names: {kind: Machine, plural: machines, shortNames: [mx]}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: {type: integer}}}}}}
-- machine.yaml --
apiVersion: example.com/v1
kind: Machine
metadata: {name: one}
spec:
  ${FIELD:=size}: 1
`

func runText(t *testing.T, text string) *scenarios.Result {
	t.Helper()
	scenario, err := scenarios.Parse("test.txtar", []byte(text), nil)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return embedded(t).Run(t.Context(), scenario, scenarios.Options{Seed: 1})
}

// linesOf returns the details of the events of one kind, each after its actor.
func linesOf(t *testing.T, result *scenarios.Result, kind trace.Kind) (lines []string) {
	t.Helper()
	NewWithT(t).Expect(result.Err).NotTo(HaveOccurred())
	NewWithT(t).Expect(result.Violation).To(BeNil())
	for _, e := range result.Trace {
		if e.Kind == kind {
			lines = append(lines, strings.TrimSpace(e.Actor+" "+e.Verb+" "+e.Detail))
		}
	}
	return lines
}

func TestBareWorldTakesAnyKindAndStartsNothing(t *testing.T) {
	result := runText(t, `world bare
fault kube-error patch machines caller=user count=1
apply crd.yaml
apply machine.yaml
try patch mx/one '{spec: {size: 2}}'
expect fault kube-error
patch machine/one '{spec: {size: 3}}'
expect machines.example.com 'self.spec.size == 3'
show machine
outside put resourceGroups/shop '{location: eastus}'
expect azure resourceGroups count=1
delete machine
await machine count=0
expect crd count=1
`+widgets)
	NewWithT(t).Expect(linesOf(t, result, trace.KindProcess)).To(BeEmpty())
}

func TestBareWorldRefusesWhatItsServerWould(t *testing.T) {
	for script, want := range map[string]string{
		"apply machine.yaml":                            "test.txtar:18: Machine one: the cluster does not serve that kind",
		"apply crd.yaml\napply machine.yaml FIELD=sise": "sise",
	} {
		result := runText(t, "world bare\n"+script+widgets)
		NewWithT(t).Expect(result.Err).To(MatchError(ContainSubstring(want)))
	}
}

func TestProgramsInAScript(t *testing.T) {
	result := runText(t, `world bare
fault crash one after=1m
program one `+trial+` -- idle
program two `+trial+` COLOUR=red /etc/note=note.txt -- surroundings /etc/note
advance 2m
terminate two
upgrade one `+trial+`
stop
-- note.txt --
hello
`)
	g := NewWithT(t)
	g.Expect(linesOf(t, result, trace.KindLog)).To(ContainElements("two info COLOUR=red", `two info read /etc/note "hello\n" <nil>`))
	g.Expect(linesOf(t, result, trace.KindProcess)).To(HaveExactElements(
		"one start", "two start", "one crash", "one start", "two terminate", HavePrefix("two exit exit status 143"),
		"one terminate", HavePrefix("one exit"), "one start",
	))
}

func TestProgramTakesABundledPlaceInEveryManagementCluster(t *testing.T) {
	result := runText(t, "program aso "+trial+" -- idle\nmove start\nstop\n")
	NewWithT(t).Expect(linesOf(t, result, trace.KindLog)).To(HaveExactElements("aso info old", "aso-2 info old"))
}

func TestWithComesFirstAndIsSaved(t *testing.T) {
	g, folder := NewWithT(t), t.TempDir()
	source, err := filepath.Abs(trial)
	g.Expect(err).NotTo(HaveOccurred())
	near, err := filepath.Rel(folder, source)
	g.Expect(err).NotTo(HaveOccurred())
	with := filepath.Join(folder, "with.txtar")
	g.Expect(os.WriteFile(with, []byte("world bare\nprogram one "+near+" -- idle\napply crd.yaml"+widgets), 0o600)).To(Succeed())

	scenario, err := scenarios.Loader{With: []string{with}}.Parse("own.txtar", []byte("seed 7\nexpect machine count=0\ncrash one\n"))
	g.Expect(err).NotTo(HaveOccurred())
	saved := string(scenario.Script())
	g.Expect(saved).To(MatchRegexp(`^format 1\nworld bare\nbinary (/\S+) \w{16}\nseed 7\nprogram one /\S+/trial -- idle\napply crd.yaml\nexpect`))
	first := embedded(t).Run(t.Context(), scenario, scenarios.Options{Seed: 1})
	g.Expect(first.Violation).To(BeNil())
	g.Expect(runText(t, saved).Digest).To(Equal(first.Digest))

	rebuilt, err := scenarios.Parse("saved.txtar", []byte(strings.Replace(saved, "binary "+source+" ", "binary "+source+" 0", 1)), nil)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(rebuilt.Warnings()).To(ConsistOf(MatchRegexp(`^saved.txtar:3: .* is no longer the binary`)))
}

func TestMistakesAboutPrograms(t *testing.T) {
	const manifest = trial + "/install.yaml"
	for script, want := range map[string]string{
		"world empty":                               `1: unknown world "empty"`,
		"advance 1s\nworld bare":                    "2: this line must come before the first command",
		"world bare\nawait ready":                   "2: ready is about Cluster API",
		"world bare\nmove":                          "2: move is about Cluster API",
		"world bare\ncrash provider":                `2: unknown process "provider"`,
		"world bare\ndelete cluster":                `2: unknown kind "cluster"`,
		"world bare\nexpect reconcile count=0":      "2: a program reports no reconciles",
		"program one":                               "1: the name or the source is missing",
		"program one ./absent":                      "1: no file or folder absent",
		"program one programs_test.go":              "this is not a Go program",
		"program one " + os.Args[0]:                 "this is an ordinary binary",
		"program one " + trial + " --verbose":       "1: \"--verbose\" is not VARIABLE=VALUE or /PATH=FILE; the program's arguments go after --",
		"program kubelet " + trial:                  "1: there is a process kubelet already",
		"repeat 2 program one " + trial:             "1: there is a process one already",
		"program capi " + trial + " in=demo":        "1: capi runs in every management cluster",
		"install " + manifest + " manager=" + trial: `1: no container "manager"; the manifest has web/server, reader/reader`,
		"install " + manifest + " as=one":           "1: as= names the process of one container",
		"install " + manifest + " COLOUR=red":       "has no variable COLOUR",
		"program one " + trial + "\nterminate on":   `2: unknown process "on"`,
	} {
		_, err := scenarios.Parse("test.txtar", []byte(script), nil)
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(want)), script)
	}
}
