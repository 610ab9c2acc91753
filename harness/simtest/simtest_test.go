package simtest_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/explore"
	"github.com/azsim/azsim/harness/simtest"
	"github.com/azsim/azsim/internal/script"
)

// failing is a T whose failure is a result.
type failing struct {
	simtest.T
	output strings.Builder
}

func (f *failing) Logf(format string, args ...any) { fmt.Fprintf(&f.output, format+"\n", args...) }

func (f *failing) Fatalf(format string, args ...any) {
	f.Logf("FAIL "+format, args...)
	runtime.Goexit()
}

// outputOf returns what test prints, pass or fail.
func outputOf(t simtest.T, test func(simtest.T)) string {
	f, done := &failing{T: t}, make(chan struct{})
	go func() {
		defer close(done)
		test(f)
	}()
	<-done
	return f.output.String()
}

// copiesOnce runs an operator that makes a second copy if it crashes at a bad moment.
func copiesOnce(w *simtest.World) {
	start(w, "operator", ctrl.Options{}, func(mgr ctrl.Manager) error {
		return watchConfigMaps(mgr, func(ctx context.Context, object *corev1.ConfigMap) error {
			if object.Data != nil {
				return nil
			}
			ctrl.LoggerFrom(ctx).Info("making a copy")
			secret := &corev1.Secret{ObjectMeta: named("")}
			secret.GenerateName, object.Data = "copy-", map[string]string{"copied": "yes"}
			if err := mgr.GetClient().Create(ctx, secret); err != nil {
				return err
			}
			return mgr.GetClient().Update(ctx, object)
		})
	})
	w.Must(w.Client().Create(w.Context(), configMap("a")))
	w.Must(w.Settle(time.Minute, time.Hour))
	var copies corev1.SecretList
	w.Must(w.Client().List(w.Context(), &copies))
	if len(copies.Items) > 1 {
		w.Fatalf("%d copies", len(copies.Items))
	}
}

var digest = regexp.MustCompile(`digest \w+`)

func TestAFailureShowsLogsAndReplays(t *testing.T) {
	g, sim := NewWithT(t), simtest.New(t, harness.Config{})
	search := func(t simtest.T) { sim.ExploreCrashes(t, "operator", explore.Options{}, copiesOnce) }
	sim.Out = t.TempDir()
	found := outputOf(t, search)
	g.Expect(filepath.Glob(filepath.Join(sim.Out, t.Name()+".*"))).To(ConsistOf(HaveSuffix(".html"), HaveSuffix(".jsonl")))
	g.Expect(found).To(And(MatchRegexp(`: expectation, after .*\n  2 copies\n  at simtest_test.go:`),
		ContainSubstring("Last relevant events:"), ContainSubstring("with fault: crash-"),
		MatchRegexp(`0:10\.\d+ +making a copy`)))

	_, command, _ := strings.Cut(strings.TrimSpace(found), "replay: ")
	words, err := script.SplitLine(command)
	g.Expect(words, err).To(ContainElements("go", "test", "github.com/azsim/azsim/harness/simtest"))
	for _, word := range words[:2] {
		name, value, _ := strings.Cut(word, "=")
		t.Setenv(name, value)
	}
	g.Expect(outputOf(t, search)).To(And(ContainSubstring("2 copies"), ContainSubstring(digest.FindString(found))))

	t.Setenv("AZSIM_FAULTS", "crash operator ; explode")
	g.Expect(outputOf(t, search)).To(MatchRegexp("FAIL AZSIM_FAULTS: .*explode"))
	t.Setenv("AZSIM_SEED", "seven")
	g.Expect(outputOf(t, search)).To(ContainSubstring("FAIL AZSIM_SEED=seven"))
}

func TestAFailureNamesTheRulesThatWereLacking(t *testing.T) {
	sim := simtest.New(t, harness.Config{})
	found := outputOf(t, func(t simtest.T) {
		sim.Run(t, func(w *simtest.World) {
			p := w.Actor("operator")
			p.UseServiceAccount(w.Kube(), "system", "manager")
			w.Must(p.Client(w.Kube()).List(w.Context(), &corev1.SecretList{}))
		})
	})
	NewWithT(t).Expect(found).To(ContainSubstring("RBAC rules that were lacking:\n" +
		`  operator lacks {apiGroups: [""], resources: ["secrets"], verbs: ["list"]} cluster-wide, as system:serviceaccount:system:manager`))
}

func TestEveryWayOfFailingFailsOnlyTheRun(t *testing.T) {
	sim := simtest.New(t, harness.Config{})
	for want, test := range map[string]func(*simtest.World){
		"\n  file does not exist":   func(w *simtest.World) { w.Must(os.ErrNotExist) },
		"Timed out after 3600.000s": func(w *simtest.World) { NewWithT(w).Eventually(w.Seed, time.Hour, time.Minute).Should(BeZero()) },
		"\n  assignment to entry":   func(*simtest.World) { map[int]int(nil)[0] = 1 }, //nolint:staticcheck // the panic is the point
	} {
		NewWithT(t).Expect(outputOf(t, func(t simtest.T) { sim.Run(t, test) })).To(And(ContainSubstring(want),
			ContainSubstring("replay: AZSIM_SEED=1 go test")))
	}
}

func TestDeterminismCheckNamesTheLikeliestCause(t *testing.T) {
	sim := simtest.New(t, harness.Config{})
	for want, test := range map[string]func(*simtest.World){
		"ranging over a map": func(w *simtest.World) {
			names := map[string]bool{}
			for i := range 20 {
				names[fmt.Sprint("n", i)] = true
			}
			for name := range names {
				w.Must(w.Client().Create(w.Context(), configMap(name)))
			}
		},
		"a name or a delay comes from": func(w *simtest.World) {
			time.Sleep(rand.N(time.Minute))
			w.Must(w.Client().Create(w.Context(), configMap("a")))
		},
	} {
		output := outputOf(t, func(t simtest.T) { sim.CheckDeterminism(t, test) })
		NewWithT(t).Expect(output).To(And(ContainSubstring("the runs part at step 1:"), ContainSubstring("Likely causes:\n  - "+want)))
	}
}

func TestCRDsAreReadAsPeopleSaveThem(t *testing.T) {
	const crd = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: a}}"
	for _, c := range []struct {
		content, problem string
		crds             int
	}{
		{content: "\ufeff---\r\n# note\r\n---\r\n" + crd + "\r\n---\r\nkind: Other\r\n---\r\n" + crd, crds: 2},
		{content: "kind: List\nitems: [" + crd + "]", crds: 1},
		{content: `{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}`, crds: 1},
		{content: "", problem: "holds no CustomResourceDefinition"},
		{content: crd + "\n---\na: [", problem: "crd.yaml, document 2: "},
		{content: strings.Replace(crd, "/v1", "/v1beta1", 1), problem: "v1beta1 is not supported"},
	} {
		g, folder, count := NewWithT(t), t.TempDir(), 0
		g.Expect(os.WriteFile(filepath.Join(folder, "crd.yaml"), []byte(c.content), 0o600)).To(Succeed())
		g.Expect(outputOf(t, func(t simtest.T) { count = len(simtest.CRDs(t, folder)) })).To(ContainSubstring(c.problem))
		g.Expect(count).To(Equal(c.crds), c.content)
	}
}

func TestGinkgo(t *testing.T) {
	RegisterFailHandler(ginkgo.Fail)
	ginkgo.RunSpecs(t, "simtest")
}

var _ = ginkgo.Describe("Under Ginkgo", func() {
	var sim *simtest.Sim
	ginkgo.BeforeEach(func() { sim = simtest.New(ginkgo.GinkgoT(), harness.Config{}) })

	ginkgo.It("Eventually waits on virtual time", func() {
		result := sim.Run(ginkgo.GinkgoT(), func(w *simtest.World) {
			ginkgo.By("waiting for a day")
			Eventually(w.Elapsed, 48*time.Hour, time.Hour).Should(BeNumerically(">=", 24*time.Hour))
		})
		Expect(result.Virtual).To(BeNumerically("~", 24*time.Hour, time.Hour))
	})

	ginkgo.It("Expect fails the run (only)", func() {
		Expect(outputOf(ginkgo.GinkgoT(), func(t simtest.T) {
			sim.Run(t, func(w *simtest.World) { Expect(w.Seed()).To(BeZero()) })
		})).To(And(ContainSubstring("to be zero-valued\n  at simtest_test.go:"),
			ContainSubstring(`'-ginkgo.focus=Under Ginkgo Expect fails the run \(only\)$'`)))
	})
})
