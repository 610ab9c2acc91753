package scenarios_test

import (
	"context"
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/yaml"

	"github.com/azsim/azsim/controllers"
	"github.com/azsim/azsim/scenarios"
)

const otherProvider = "program provider " + trial + " -- idle\n"

func TestOnlyTheBundledProviderIsHeldToAMarkedLine(t *testing.T) {
	const script = "bundled expect cluster\nstop"
	g := NewWithT(t)
	g.Expect(runText(t, script).Violation).To(HaveField("Invariant", "expectation"))

	result := runText(t, otherProvider+script)
	g.Expect(result.Report().Record().Passed).To(BeTrue())
	g.Expect(result.Skipped).To(BeEmpty())
}

func TestAMarkedScenarioIsSkippedWithAnotherProvider(t *testing.T) {
	g := NewWithT(t)
	marked := parse(t, "bundled\nexpect cluster", nil)
	g.Expect(runText(t, string(marked.Script())).Violation).To(HaveField("Invariant", "expectation"))
	g.Expect(marked.Skipped(scenarios.Config{})).To(BeEmpty())
	g.Expect(marked.Skipped(scenarios.Config{Provider: &scenarios.Provider{}})).NotTo(BeEmpty())

	run := runText(t, "bundled\n"+otherProvider+"expect cluster").Report()
	g.Expect(run.Headline()).To(HavePrefix("SKIP test: only the bundled provider"))
	g.Expect(run.Record().Passed).To(BeFalse())
}

func TestMistakesAboutTheMark(t *testing.T) {
	for script, want := range map[string]string{
		"advance 1s\nbundled":            "2: this line must come before the first command",
		"world bare\nbundled advance 1s": "2: bundled is about Cluster API",
		"bundled expct ready":            `1: unknown command "expct"`,
	} {
		_, err := scenarios.Parse("test.txtar", []byte(script), nil)
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(want)), script)
	}
}

func providerCRD(labels string) string {
	return fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: otherclusters.infrastructure.cluster.x-k8s.io, labels: {%s}}
spec:
  group: infrastructure.cluster.x-k8s.io
  names: {kind: OtherCluster, plural: otherclusters}
  scope: Namespaced
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`, labels)
}

func TestAProvidersCRDNeedsItsContractLabel(t *testing.T) {
	const want = "otherclusters.infrastructure.cluster.x-k8s.io has no contract label"
	g := NewWithT(t)
	for _, labels := range []string{"", "cluster.x-k8s.io/provider: v1", "cluster.x-k8s.io/v1beta1: v1beta1"} {
		_, err := scenarios.Parse("test.txtar", []byte("install crd.yaml\n-- crd.yaml --\n"+providerCRD(labels)), nil)
		g.Expect(err).To(MatchError(And(HavePrefix("test.txtar:5: "), ContainSubstring(want))), labels)
	}

	crd := &apiextensionsv1.CustomResourceDefinition{}
	g.Expect(yaml.Unmarshal([]byte(providerCRD("")), crd)).To(Succeed())
	_, err := scenarios.New(scenarios.Config{Provider: &scenarios.Provider{
		Setup: func(context.Context, manager.Manager, controllers.Options) error { return nil },
		CRDs:  []*apiextensionsv1.CustomResourceDefinition{crd},
	}})
	g.Expect(err).To(MatchError(ContainSubstring(want)))
}

func TestInstallLabelsAProvidersCRDsForAMove(t *testing.T) {
	result := runText(t, `install crd.yaml
expect crd/otherclusters.* '"clusterctl.cluster.x-k8s.io" in self.metadata.labels'
stop
-- crd.yaml --
`+providerCRD("cluster.x-k8s.io/v1beta1: v1alpha1_v1"))
	NewWithT(t).Expect(result.Report().Record().Passed).To(BeTrue(), "%v %v", result.Violation, result.Err)
}
