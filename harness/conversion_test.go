package harness_test

import (
	"context"
	"errors"
	"maps"
	"strconv"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/conversion"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/azsim/azsim/harness"
)

// A Disk has its size in "gigabytes" in v1, and in "megabytes" in v2. Its operator
// works in v1, and copies the size to the status.

var diskKind = schema.GroupKind{Group: "azsim.test", Kind: "Disk"}

type diskFields struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              map[string]int64 `json:"spec,omitempty"`
	Status            map[string]int64 `json:"status,omitempty"`
}

func (d diskFields) copy() diskFields {
	return diskFields{d.TypeMeta, *d.DeepCopy(), maps.Clone(d.Spec), maps.Clone(d.Status)}
}

type (
	diskV1 struct{ diskFields }
	diskV2 struct{ diskFields }

	diskListV1 struct {
		metav1.TypeMeta `json:",inline"`
		metav1.ListMeta `json:"metadata"`
		Items           []diskV1 `json:"items"`
	}
)

func (d *diskV1) DeepCopyObject() runtime.Object { return &diskV1{d.copy()} }
func (d *diskV2) DeepCopyObject() runtime.Object { return &diskV2{d.copy()} }

func (l *diskListV1) DeepCopyObject() runtime.Object {
	out := &diskListV1{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy()}
	for _, item := range l.Items {
		out.Items = append(out.Items, diskV1{item.copy()})
	}
	return out
}

func (*diskV2) Hub() {}

func (d *diskV1) ConvertTo(hub conversion.Hub) error {
	to := hub.(*diskV2)
	to.ObjectMeta, to.Status, to.Spec = d.ObjectMeta, d.Status, map[string]int64{"megabytes": d.Spec["gigabytes"] * 1024}
	return nil
}

func (d *diskV1) ConvertFrom(hub conversion.Hub) error {
	from := hub.(*diskV2)
	d.ObjectMeta, d.Status, d.Spec = from.ObjectMeta, from.Status, map[string]int64{"gigabytes": from.Spec["megabytes"] / 1024}
	return nil
}

// diskCRD has v1 served, and the other flags as given.
func diskCRD(storage string, v2Served bool) *unstructured.Unstructured {
	const numbers = "{type: object, additionalProperties: {type: integer}}"
	const fields = "{spec: " + numbers + ", status: " + numbers + "}"
	const subresources = "subresources: {status: {}, scale: {specReplicasPath: .spec.gigabytes, statusReplicasPath: .status.seen}}"
	const both = subresources + ", schema: {openAPIV3Schema: {type: object, properties: " + fields + "}}"
	return fromYAML(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: disks.azsim.test}
spec:
  group: azsim.test
  scope: Namespaced
  names: {kind: Disk, plural: disks}
  conversion:
    strategy: Webhook
    webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: system, name: disks, path: /convert}}}
  versions:
    - {name: v1, served: true, storage: %t, %s}
    - {name: v2, served: %t, storage: %t, %[2]s}
`, storage == "v1", both, v2Served, storage == "v2")
}

func disk(version, name, spec string) *unstructured.Unstructured {
	return fromYAML("{apiVersion: azsim.test/%s, kind: Disk, metadata: {namespace: default, name: %s}, spec: {%s}}", version, name, spec)
}

func startDisks(w *harness.World, hooks webhooks) error {
	scheme := runtime.NewScheme()
	scheme.AddKnownTypeWithName(diskKind.WithVersion("v1"), &diskV1{})
	scheme.AddKnownTypeWithName(diskKind.WithVersion("v2"), &diskV2{})
	v1 := diskKind.WithVersion("v1").GroupVersion()
	scheme.AddKnownTypeWithName(v1.WithKind("DiskList"), &diskListV1{})
	metav1.AddToGroupVersion(scheme, v1)
	return w.Start("operator", func(p *harness.Process) error {
		return p.StartManager(w.Kube(), ctrl.Options{Scheme: scheme}, func(mgr ctrl.Manager) error {
			reconciler := reconcile.AsReconciler(mgr.GetClient(), diskReconciler{mgr.GetClient()})
			return errors.Join(hooks.register(mgr), ctrl.NewWebhookManagedBy(mgr, &diskV1{}).Complete(),
				ctrl.NewControllerManagedBy(mgr).For(&diskV1{}).Complete(reconciler))
		})
	})
}

type diskReconciler struct{ client client.Client }

func (r diskReconciler) Reconcile(ctx context.Context, d *diskV1) (ctrl.Result, error) {
	d.Status = map[string]int64{"seen": d.Spec["gigabytes"]}
	return ctrl.Result{}, r.client.Status().Update(ctx, d)
}

// storedDisks describes each Disk as "VERSION SPEC SEEN", once the operator is done.
func storedDisks(w *harness.World) (lines []string, err error) {
	err = w.Settle(time.Minute, time.Hour)
	for _, document := range w.Kube().Objects(diskKind) {
		d := gjson.ParseBytes(document)
		lines = append(lines, d.Get("apiVersion").Str+" "+d.Get("spec").Raw+" "+strconv.FormatInt(d.Get("status.seen").Int(), 10))
	}
	return lines, err
}

func TestAnOperatorConvertsAndReadsFailWhileItIsDown(t *testing.T) {
	onBothServers(t, asserting(func(w *harness.World, g Gomega) {
		ctx, c := w.Context(), w.Client()
		g.Expect(c.Create(ctx, diskCRD("v2", true))).To(Succeed())
		g.Expect(c.Create(ctx, disk("v2", "a", "megabytes: 1024"))).To(Succeed())
		g.Expect(startDisks(w, nil)).To(Succeed()) // its cache needs its own webhook to sync
		b := disk("v1", "b", "gigabytes: 2")
		g.Expect(c.Create(ctx, b)).To(Succeed())
		g.Expect(b.Object["spec"]).To(HaveKeyWithValue("gigabytes", int64(2)))
		g.Expect(forceApply(w, disk("v2", "b", "megabytes: 3072"))).To(Succeed())
		g.Expect(storedDisks(w)).To(HaveExactElements(`azsim.test/v2 {"megabytes":1024} 1`, `azsim.test/v2 {"megabytes":3072} 3`))

		key, list, names := client.ObjectKeyFromObject(b), &unstructured.UnstructuredList{}, &metav1.PartialObjectMetadataList{}
		list.SetGroupVersionKind(diskKind.WithVersion("v1"))
		names.SetGroupVersionKind(diskKind.WithVersion("v1"))
		g.Expect(errors.Join(c.Get(ctx, key, b), c.Update(ctx, b), c.List(ctx, list), c.List(ctx, names))).To(Succeed())
		g.Expect(list.Items[1].Object["spec"]).To(And(Equal(b.Object["spec"]), HaveKeyWithValue("gigabytes", int64(3))))
		g.Expect(names.Items).To(HaveLen(2))
		scale := fromYAML("{apiVersion: autoscaling/v1, kind: Scale}")
		g.Expect(c.SubResource("scale").Get(ctx, b, scale)).To(Succeed())
		g.Expect(scale.Object["spec"]).To(HaveKeyWithValue("replicas", int64(3)))
		g.Expect(c.SubResource("scale").Update(ctx, b, client.WithSubResourceBody(scale))).To(Succeed())

		g.Expect(w.Crash("operator")).To(Succeed())
		down := And(Satisfy(apierrors.IsInternalError), MatchError(ContainSubstring(
			`conversion webhook for azsim.test/v2, Kind=Disk failed: Post "https://disks.system.svc:443/convert?timeout=30s"`)))
		g.Expect(c.Get(ctx, key, b)).To(down)
		g.Expect(c.List(ctx, list)).To(down)
		g.Expect(c.Patch(ctx, b, mergePatch(`{"spec":{"gigabytes":4}}`))).To(down)
		g.Expect(c.Get(ctx, key, disk("v2", "b", ""))).To(Succeed())

		watcher, err := client.NewWithWatch(w.Actor("user").Config(w.Kube()), client.Options{})
		g.Expect(err).NotTo(HaveOccurred())
		watch, err := watcher.Watch(ctx, list)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(apierrors.FromObject((<-watch.ResultChan()).Object)).To(down)
		g.Expect(w.Advance(time.Second)).To(Succeed())
		g.Expect(watch.ResultChan()).To(BeClosed())

		made := len(calls(w))
		looker, err := client.New(&rest.Config{Host: "look", Transport: w.Kube().Look()}, client.Options{})
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(looker.List(ctx, list)).To(MatchError(ContainSubstring("ask for the storage version")))
		g.Expect(w.Kube().Reader().Get(ctx, key, disk("v2", "b", ""))).To(Succeed())
		g.Expect(w.Kube().Reader().Get(ctx, key, b)).To(MatchError(ContainSubstring("is stored as v2")))
		g.Expect(calls(w)).To(HaveLen(made))

		g.Expect(w.Restart("operator")).To(Succeed())
		g.Expect(c.Delete(ctx, b)).To(Succeed())
		g.Expect(storedDisks(w)).To(HaveLen(1))
	}))
}

func TestStorageMovesToAVersionThatIsNotServed(t *testing.T) {
	onBothServers(t, asserting(func(w *harness.World, g Gomega) {
		ctx, c, crd, a := w.Context(), w.Client(), diskCRD("v1", false), disk("v1", "a", "gigabytes: 1")
		g.Expect(errors.Join(c.Create(ctx, crd), startDisks(w, nil), c.Create(ctx, a))).To(Succeed())
		g.Expect(storedDisks(w)).To(HaveExactElements(`azsim.test/v1 {"gigabytes":1} 1`))
		g.Expect(calls(w)).To(BeEmpty())

		crd.Object["spec"] = diskCRD("v2", false).Object["spec"]
		g.Expect(c.Update(ctx, crd)).To(Succeed())
		g.Expect(crd.Object["status"]).To(HaveKeyWithValue("storedVersions", HaveExactElements("v1", "v2")))
		g.Expect(c.Patch(ctx, a, mergePatch("{}"))).To(Succeed()) // as a migrator does
		g.Expect(c.Status().Patch(ctx, crd, mergePatch(`{"status":{"storedVersions":["v2"]}}`))).To(Succeed())
		g.Expect(c.Patch(ctx, a, mergePatch(`{"spec":{"gigabytes":2}}`))).To(Succeed())
		g.Expect(storedDisks(w)).To(HaveExactElements(`azsim.test/v2 {"megabytes":2048} 2`))

		g.Expect(c.Delete(ctx, crd)).To(Succeed())
		g.Expect(storedDisks(w)).To(BeEmpty())
	}))
}

func TestAnAdmissionWebhookGetsItsOwnVersion(t *testing.T) {
	onBothServers(t, asserting(func(w *harness.World, g Gomega) {
		ctx, c := w.Context(), w.Client()
		double := func(r admission.Request) admission.Response {
			return setField(r, "spec.megabytes", 2*gjson.GetBytes(r.Object.Raw, "spec.megabytes").Int())
		}
		const v2Only = "rules: [{apiGroups: [azsim.test], apiVersions: [v2], resources: [disks], operations: [CREATE]}]"
		g.Expect(errors.Join(
			c.Create(ctx, diskCRD("v1", true)), startDisks(w, webhooks{"/double": double, "/exact": deny}),
			c.Create(ctx, configuration("Mutating", "double", v2Only)),
			c.Create(ctx, configuration("Validating", "exact", v2Only, "matchPolicy: Exact")),
			c.Create(ctx, disk("v1", "a", "gigabytes: 2")),
		)).To(Succeed())
		g.Expect(storedDisks(w)).To(HaveExactElements(`azsim.test/v1 {"gigabytes":4} 4`))
		g.Expect(c.Create(ctx, disk("v2", "b", "megabytes: 1"))).To(Satisfy(apierrors.IsForbidden))
	}))
}
