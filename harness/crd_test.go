package harness_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/azsim/azsim/harness"
)

// asserting makes a run's main function of a test that asserts with Gomega.
func asserting(test func(*harness.World, Gomega)) func(*harness.World) error {
	return func(w *harness.World) error {
		test(w, NewGomega(func(message string, _ ...int) { panic(message) }))
		return nil
	}
}

// fromYAML returns the object that the formatted text describes.
func fromYAML(format string, args ...any) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal(fmt.Appendf(nil, strings.ReplaceAll(format, "\t", " "), args...), object); err != nil {
		panic(err)
	}
	return object
}

func mergePatch(patch string) client.Patch {
	return client.RawPatch(types.MergePatchType, []byte(patch))
}

func forceApply(w *harness.World, object *unstructured.Unstructured) error {
	return w.Client().Apply(w.Context(), client.ApplyConfigurationFromUnstructured(object),
		client.FieldOwner("test"), client.ForceOwnership)
}

// gadgetCRD has a spec.size with that default. It declares a conversion webhook,
// as release manifests do, which one version never needs.
func gadgetCRD(size int) *unstructured.Unstructured {
	return fromYAML(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.azsim.test}
spec:
  group: azsim.test
  scope: Namespaced
  names: {kind: Gadget, plural: gadgets}
  conversion:
    strategy: Webhook
    webhook: {conversionReviewVersions: [v1], clientConfig: {caBundle: Cg==, service: {namespace: system, name: webhooks}}}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: {type: integer, default: %d}}}}}}
`, size)
}

func gadget(name string) *unstructured.Unstructured {
	return fromYAML("{apiVersion: azsim.test/v1, kind: Gadget, metadata: {namespace: default, name: %s}, spec: {}}", name)
}

func haveSize(size int) OmegaMatcher {
	return HaveField("Object", HaveKeyWithValue("spec", HaveKeyWithValue("size", int64(size))))
}

func servedGroups(w *harness.World, c *harness.Cluster) (names []string, err error) {
	list, err := discovery.NewDiscoveryClientForConfigOrDie(w.Actor("user").Config(c)).ServerGroups()
	if err != nil {
		return nil, err
	}
	for _, group := range list.Groups {
		names = append(names, group.Name)
	}
	return names, nil
}

func TestACRDIsCreatedUpdatedAndDeleted(t *testing.T) {
	life := asserting(func(w *harness.World, g Gomega) {
		ctx, c, crd := w.Context(), w.Client(), gadgetCRD(1)
		g.Expect(servedGroups(w, w.Kube())).NotTo(ContainElement("azsim.test"), "an earlier run's CRD")
		g.Expect(c.Create(ctx, crd)).To(Succeed())
		g.Expect(crd.Object["status"]).To(HaveKeyWithValue("conditions", ContainElement(
			And(HaveKeyWithValue("type", "Established"), HaveKeyWithValue("status", "True")))))
		g.Expect(servedGroups(w, w.Kube())).To(ContainElement("azsim.test"))
		other, err := w.AddWorkloadCluster("other", "other.azsim.test")
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(servedGroups(w, other)).NotTo(ContainElement("azsim.test"))

		first, second := gadget("first"), gadget("second")
		first.SetFinalizers([]string{widgetFinalizer})
		g.Expect(c.Create(ctx, first)).To(Succeed())
		g.Expect(forceApply(w, gadgetCRD(2))).To(Succeed())
		g.Expect(c.Create(ctx, second)).To(Succeed())
		g.Expect([]any{first, second}).To(HaveExactElements(haveSize(1), haveSize(2)))
		g.Expect(c.Update(ctx, crd)).To(Satisfy(apierrors.IsConflict))

		g.Expect(c.Delete(ctx, crd)).To(Succeed())
		g.Expect(w.Settle(time.Minute, time.Hour)).To(Succeed())
		g.Expect(w.Kube().Objects(schema.GroupKind{Group: "azsim.test", Kind: "Gadget"})).To(HaveLen(1))
		g.Expect(c.Create(ctx, gadget("late"))).To(MatchError(ContainSubstring("custom resource definition is terminating")))
		g.Expect(c.Patch(ctx, first, mergePatch(`{"metadata":{"finalizers":null}}`))).To(Succeed())
		g.Expect(w.Settle(time.Minute, time.Hour)).To(Succeed())
		g.Expect(c.Get(ctx, client.ObjectKeyFromObject(crd), crd)).To(Satisfy(apierrors.IsNotFound))
		g.Expect(c.Create(ctx, gadget("too-late"))).To(Satisfy(apierrors.IsNotFound))
		g.Expect(servedGroups(w, w.Kube())).NotTo(ContainElement("azsim.test"))

		g.Expect(c.Create(ctx, gadgetCRD(3))).To(Succeed())
		g.Expect(c.Create(ctx, gadget("for-the-next-run"))).To(Succeed())
	})
	onBothServers(t, life)
	onBothServers(t, life) // this time from what was remembered
}

func TestBadCRDsAreRefused(t *testing.T) {
	onBothServers(t, asserting(func(w *harness.World, g Gomega) {
		ctx, c, crd := w.Context(), w.Client(), gadgetCRD(1)
		g.Expect(c.Create(ctx, crd)).To(Succeed())
		rival := gadgetCRD(1)
		rival.SetName("rivals.azsim.test")
		g.Expect(unstructured.SetNestedField(rival.Object, "rivals", "spec", "names", "plural")).To(Succeed())
		g.Expect(c.Create(ctx, rival)).To(MatchError(ContainSubstring(`"gadget": is already in use`)))
		for patch, want := range map[string]string{
			`{"spec":{"scope":"Cluster"}}`:                                       "immutable",
			`{"spec":{"versions":[{"name":"v1","served":true,"storage":true}]}}`: "openAPIV3Schema: Required value",
		} {
			g.Expect(c.Patch(ctx, crd, mergePatch(patch))).To(MatchError(ContainSubstring(want)))
		}
		g.Expect(c.Status().Patch(ctx, crd, mergePatch(`{"status":{"storedVersions":["v9"]}}`))).To(Satisfy(apierrors.IsInvalid))
	}))
}

func TestAHarnessCRDCanBeWritten(t *testing.T) {
	given := &apiextensionsv1.CustomResourceDefinition{}
	g := NewWithT(t)
	text, err := gadgetCRD(1).MarshalJSON()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(yaml.Unmarshal(text, given)).To(Succeed())
	h, err := harness.New(harness.Config{CRDs: []*apiextensionsv1.CustomResourceDefinition{given}})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(h.Close()).To(Succeed()) })

	for range 2 {
		result := h.Run(t.Context(), harness.Options{}, asserting(func(w *harness.World, g Gomega) {
			ctx, c, same, made := w.Context(), w.Client(), gadgetCRD(1), gadget("a")
			g.Expect(c.Create(ctx, same)).To(Satisfy(apierrors.IsAlreadyExists))
			g.Expect(forceApply(w, same)).To(Succeed())
			g.Expect(same.GetGeneration()).To(BeEquivalentTo(1))
			changed := gadgetCRD(2)
			changed.SetResourceVersion(same.GetResourceVersion())
			g.Expect(c.Update(ctx, changed)).To(Succeed())
			g.Expect(c.Create(ctx, made)).To(Succeed())
			g.Expect(made).To(haveSize(2))
		}))
		g.Expect(result).To(And(HaveField("Violation", BeNil()), HaveField("Err", BeNil())))
	}
}
