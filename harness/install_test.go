package harness_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/simtest"
)

// runInstalled installs one container of the trial's manifest, and then calls main.
func runInstalled(t *testing.T, container string, main func(*harness.World) error) *harness.Result {
	t.Helper()
	objects, path := simtest.Manifest(t, "testdata/trial/install.yaml"), must(t, oldTrial)
	result := must(t, bare).Run(t.Context(), harness.Options{}, func(w *harness.World) error {
		if err := w.Install(w.Kube(), objects, harness.Container{Name: container, Path: path}); err != nil {
			return err
		}
		return main(w)
	})
	NewWithT(t).Expect(result.Err).NotTo(HaveOccurred())
	return result
}

func TestInstalledProgramWaitsForItsConfigMapAndFollowsIt(t *testing.T) {
	result := runInstalled(t, "reader", func(w *harness.World) error {
		settings := &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Namespace: "trial", Name: "settings"}, Data: map[string]string{"colour": "red"},
		}
		if err := cmp.Or(w.Advance(time.Minute), w.Client().Create(w.Context(), settings), w.Advance(time.Minute)); err != nil {
			return err
		}
		settings.Data["colour"] = "blue"
		return cmp.Or(w.Client().Update(w.Context(), settings), w.Advance(10*time.Minute))
	})
	g, lines := NewWithT(t), logOf(t, result, "reader")
	g.Expect(lines).To(ContainElements(
		HavePrefix("identity reader-0 "), "ALL_colour=red", "POD=reader-0", "WHO=reader-0 $(POD) $(NOBODY)", "MEMORY=1024",
		`read /info/labels "app=\"reader\"" <nil>`, `read /var/run/secrets/kubernetes.io/serviceaccount/namespace "trial" <nil>`,
	))
	g.Expect(lines).NotTo(ContainElement(HavePrefix("ABSENT")))
	g.Expect(slices.DeleteFunc(lines, func(line string) bool {
		return !strings.Contains(line, `"red"`) && !strings.Contains(line, `"blue"`)
	})).To(HaveExactElements(
		`read /config/colour "red" <nil>`, `read /fixed "red" <nil>`, `read /config/colour "blue" <nil>`, `read /fixed "red" <nil>`,
	))
}

func TestServiceLeadsToReadyReplicas(t *testing.T) {
	path := must(t, oldTrial)
	ask := func(w *harness.World, client string) error {
		program := harness.Program{Path: path, Args: append([]string{"get"}, slices.Repeat([]string{"https://web.trial.svc/name"}, 20)...)}
		return cmp.Or(w.StartProgram(client, w.Kube(), program), w.Advance(time.Second))
	}
	result := runInstalled(t, "web/server", func(w *harness.World) error {
		return cmp.Or(w.Advance(20*time.Second), ask(w, "both"), w.Restart("server"), ask(w, "one"), w.Crash("server.2"), ask(w, "none"))
	})
	g := NewWithT(t)
	g.Expect(lifeOf(result, "server")[1]).To(MatchRegexp(`^3\ds ready$`))
	g.Expect(logOf(t, result, "both")).To(ContainElements("200 web-0", "200 web-1"))
	g.Expect(logOf(t, result, "one")).To(HaveEach("200 web-1"))
	g.Expect(logOf(t, result, "none")).To(HaveEach("refused"))
}

func TestCallsThatHarmAServer(t *testing.T) {
	path := must(t, oldTrial)
	call := func(url string) *harness.Result {
		return runInstalled(t, "server", func(w *harness.World) error {
			program := harness.Program{Path: path, Args: []string{"get", url}}
			return cmp.Or(w.Advance(20*time.Second), w.Crash("server.2"),
				w.StartProgram("client", w.Kube(), program), w.Advance(50*time.Second))
		})
	}
	g := NewWithT(t)
	g.Expect(lifeOf(call("https://web.trial/sicken"),
		"server")[2:]).To(HaveExactElements(MatchRegexp(`^1m[12]0s exit$`), MatchRegexp(`^1m[23]0s start$`)))
	g.Expect(call("https://web.trial.svc.cluster.local/panic").Violation).To(MatchError(MatchRegexp(`(?s)^no-panic: server panicked: in a handler.*main\.serve`)))
}

func TestInstallNamesTheContainersThatThereAre(t *testing.T) {
	result := runInstalled(t, "manager", advance(0))
	NewWithT(t).Expect(result.Violation).To(MatchError(ContainSubstring(`no container "manager"; the manifest has web/server, reader/reader`)))
}
