package scenarios_test

import (
	"context"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/scenarios"
)

var _ = Describe("The catalog", Label("catalog"), func() {
	for _, name := range scenarios.Names() {
		It(name+" passes on envtest, and takes the same steps on the embedded server", func(ctx context.Context) {
			t := GinkgoT()
			scenario := load(t, name, nil)
			onEnvtest := pass(ctx, t, envtest(t), scenario, *seed, name, "--kube", "envtest")
			onEmbedded := pass(ctx, t, embedded(t), scenario, *seed, name)
			expectSameSteps(onEnvtest, onEmbedded)
		})
	}
})

func expectSameSteps(a, b *scenarios.Result) {
	GinkgoHelper()
	if a.Digest != b.Digest {
		Fail(trace.Diverge(a.Trace, b.Trace).String())
	}
}

var _ = Describe("A failure that was found and fixed", Label("regressions"), func() {
	paths, _ := filepath.Glob("../testdata/regressions/*.txtar") // the pattern is sound
	It("is in the folder", func() { Expect(paths).NotTo(BeEmpty()) })
	for _, path := range paths {
		It("stays fixed: "+filepath.Base(path), func(ctx context.Context) {
			t := GinkgoT()
			scenario := load(t, path, nil)
			saved, ok := scenario.Seed()
			if !ok {
				saved = *seed
			}
			pass(ctx, t, embedded(t), scenario, saved, filepath.Join("testdata/regressions", filepath.Base(path)))
		})
	}
})

var _ = Describe("Upstream's template", Label("templates"), func() {
	const folder = "../../shared/templates"
	for _, name := range []string{"cluster-template.yaml", "cluster-template-machinepool.yaml", "cluster-template-aks.yaml"} {
		It(name+" comes up with Ready Nodes, and leaves nothing behind", func(ctx context.Context) {
			if _, err := os.Stat(folder); err != nil {
				Skip("upstream's templates are not part of the repository, and " + folder + " is absent")
			}
			t := GinkgoT()
			variables, err := input.Variables(filepath.Join(folder, "values.env"))
			Expect(err).NotTo(HaveOccurred())
			result := pass(ctx, t, embedded(t), load(t, filepath.Join(folder, name), variables), *seed)
			Expect(len(result.Machines)).To(BeNumerically(">=", 3))
			Expect(result.Machines).To(HaveEach(And(HaveField("Ready", true), HaveField("Node", Not(BeEmpty())))))
		})
	}
})
