package scenarios_test

// These are the tests of package scenariotest. They are here to save linking another binary.

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/azsim/azsim/controllers"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/explore"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/scenarios"
	"github.com/azsim/azsim/scenarios/scenariotest"
)

// suiteVariable names a folder of scripts, and makes TestASuiteThatFails do so.
const suiteVariable = "SCENARIOTEST_FOLDER"

func TestASuiteThatFails(t *testing.T) {
	folder := os.Getenv(suiteVariable)
	if folder == "" {
		t.Skip("the tests below run it in a process of its own")
	}
	suite := scenariotest.Suite{Out: folder, Options: scenarios.Options{Invariants: func(*harness.World) []harness.Invariant {
		return []harness.Invariant{{Name: "no-fault", Step: func(e trace.Event) error {
			if e.Kind == trace.KindFault {
				return errors.New("a fault fired")
			}
			return nil
		}}}
	}}}
	suite.Loader.Verbs = map[string]scenarios.Verb{"idle": func(*harness.World, []string) error { return nil }}
	suite.Config.Provider = &scenarios.Provider{Setup: func(_ context.Context, mgr manager.Manager, _ controllers.Options) error {
		return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
			return mgr.GetClient().Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "a"}})
		}))
	}}
	options := explore.Options{Last: 10, Kinds: []harness.FaultKind{harness.FaultKubeError}, Spare: []string{"[^p]*"}}
	suite.Explore(t, options, folder)
}

func failingSuite(t *testing.T, folder string, variables ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestASuiteThatFails$")
	command.Env = append(append(os.Environ(), suiteVariable+"="+folder), variables...)
	output, err := command.CombinedOutput()
	if err == nil {
		t.Fatalf("the suite passed:\n%s", output)
	}
	return string(output)
}

func TestASuiteShrinksSavesAndReplaysAFailure(t *testing.T) {
	g, folder := NewWithT(t), t.TempDir()
	g.Expect(failingSuite(t, folder)).To(ContainSubstring("holds no .txtar file"))

	script := "idle\nadvance 5s\n"
	g.Expect(os.WriteFile(filepath.Join(folder, "up.txtar"), []byte(script), 0o600)).To(Succeed())
	found := failingSuite(t, folder)
	g.Expect(found).To(And(ContainSubstring("): no-fault, after"), ContainSubstring("Last relevant events:"),
		ContainSubstring(`'-run=^TestASuiteThatFails$/^explore-up$'`)))
	g.Expect(filepath.Glob(filepath.Join(folder, "TestASuiteThatFails-explore-up.*"))).To(HaveLen(2))

	replay := regexp.MustCompile(`replay: (AZSIM_SCRIPT=(\S+))`).FindStringSubmatch(found)
	g.Expect(replay).NotTo(BeNil(), found)
	g.Expect(os.ReadFile(replay[2])).To(And(ContainSubstring("\nfault kube-error "), Not(ContainSubstring("idle"))))
	headline := regexp.MustCompile(`\(seed \d+\): no-fault, after .*`).FindString(found)
	g.Expect(failingSuite(t, folder, replay[1])).To(And(ContainSubstring(headline), Not(ContainSubstring("Saved as"))))
}
