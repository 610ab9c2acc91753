package harness_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
)

// webhooks are admission handlers by path.
type webhooks map[string]func(admission.Request) admission.Response

func (hooks webhooks) register(mgr ctrl.Manager) error {
	for path, handle := range hooks {
		handler := admission.HandlerFunc(func(_ context.Context, r admission.Request) admission.Response { return handle(r) })
		mgr.GetWebhookServer().Register(path, &admission.Webhook{Handler: handler})
	}
	return nil
}

func (hooks webhooks) start(w *harness.World) error {
	return w.Start("hooks", func(p *harness.Process) error { return p.StartManager(w.Kube(), ctrl.Options{}, hooks.register) })
}

func allow(admission.Request) admission.Response { return admission.Allowed("") }
func deny(admission.Request) admission.Response  { return admission.Denied("no") }

func setField(r admission.Request, path string, value any) admission.Response {
	changed, err := sjson.SetBytes(r.Object.Raw, path, value)
	if err != nil {
		panic(err)
	}
	return admission.PatchResponseFromRaw(r.Object.Raw, changed)
}

const configMapWrites = `rules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE, UPDATE]}]`

// configuration returns a Mutating or Validating configuration with one webhook,
// which is served at /name and has these further fields.
func configuration(phase, name string, fields ...string) *unstructured.Unstructured {
	return fromYAML(`{apiVersion: admissionregistration.k8s.io/v1, kind: %sWebhookConfiguration, metadata: {name: %[2]s}, webhooks: [{
		name: %[2]s.azsim.test, sideEffects: None, admissionReviewVersions: [v1],
		clientConfig: {caBundle: Cg==, service: {namespace: system, name: hooks, path: /%[2]s}}, %s}]}`,
		phase, name, strings.Join(fields, ", "))
}

// calls lists the webhook calls so far, as "PATH OUTCOME".
func calls(w *harness.World) (lines []string) {
	for _, e := range w.Trace() {
		if e.Kind == trace.KindWebhook {
			lines = append(lines, e.Verb+" "+e.Outcome)
		}
	}
	return lines
}

func TestWebhooksMatchAsConfigured(t *testing.T) {
	onBothServers(t, asserting(func(w *harness.World, g Gomega) {
		ctx, c := w.Context(), w.Client()
		g.Expect(webhooks{"/guard": deny}.start(w)).To(Succeed())
		g.Expect(c.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "guarded"}})).To(Succeed())
		for i, test := range []struct{ fields, passes, denied string }{
			{`objectSelector: {matchLabels: {guard: "yes"}}`, `namespace: default`, `namespace: default, labels: {guard: "yes"}`},
			{`namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: guarded}}`, `namespace: default`, `namespace: guarded`},
			{`matchConditions: [{name: c, expression: "has(object.metadata.annotations)"}]`,
				`namespace: default`, `namespace: default, annotations: {a: b}`},
		} {
			guard := configuration("Validating", "guard", configMapWrites, test.fields)
			passes := fromYAML("{apiVersion: v1, kind: ConfigMap, metadata: {name: passes-%d, %s}}", i, test.passes)
			denied := fromYAML("{apiVersion: v1, kind: ConfigMap, metadata: {name: denied-%d, %s}}", i, test.denied)
			g.Expect(c.Create(ctx, guard)).To(Succeed())
			g.Expect(c.Create(ctx, passes)).To(Succeed(), test.fields)
			g.Expect(c.Create(ctx, denied)).To(And(Satisfy(apierrors.IsForbidden),
				MatchError(`admission webhook "guard.azsim.test" denied the request: no`)), test.fields)
			g.Expect(c.Delete(ctx, guard)).To(Succeed())
			g.Expect(c.Create(ctx, denied)).To(Succeed(), test.fields)
		}

		statusOnly := `rules: [{apiGroups: [""], apiVersions: ["*"], resources: ["*/status"], operations: ["*"], scope: Cluster}]`
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n"}}
		g.Expect(c.Create(ctx, configuration("Validating", "guard", statusOnly))).To(Succeed())
		g.Expect(c.Create(ctx, node)).To(Succeed())
		g.Expect(c.Status().Update(ctx, node)).To(Satisfy(apierrors.IsForbidden))
		g.Expect(c.Create(ctx, configuration("Validating", "bad", "timeoutSeconds: 31"))).To(Satisfy(apierrors.IsInvalid))
	}))
}

func TestMutatingWebhooksRunInOrderAndAgain(t *testing.T) {
	onBothServers(t, asserting(func(w *harness.World, g Gomega) {
		ctx, c, hooks := w.Context(), w.Client(), webhooks{}
		for _, name := range []string{"a", "b", "c"} {
			hooks["/"+name] = func(r admission.Request) admission.Response {
				return setField(r, "data.order", gjson.GetBytes(r.Object.Raw, "data.order").Str+name)
			}
		}
		g.Expect(hooks.start(w)).To(Succeed())
		g.Expect(c.Create(ctx, configuration("Mutating", "c", configMapWrites))).To(Succeed())
		g.Expect(c.Create(ctx, configuration("Mutating", "b", configMapWrites, "reinvocationPolicy: IfNeeded"))).To(Succeed())
		g.Expect(c.Create(ctx, configuration("Mutating", "a", configMapWrites))).To(Succeed())
		made := widget("made")
		g.Expect(c.Create(ctx, made)).To(Succeed())
		g.Expect(made.Data).To(HaveKeyWithValue("order", "abcb"))
	}))
}

func TestOnlyValidatingWebhooksSeeAGeneratedName(t *testing.T) {
	onBothServers(t, asserting(func(w *harness.World, g Gomega) {
		ctx, c := w.Context(), w.Client()
		var seen []string
		note := func(r admission.Request) admission.Response {
			metadata := gjson.GetBytes(r.Object.Raw, "metadata")
			seen = append(seen, fmt.Sprintf("%s,%s,%s", r.Name, metadata.Get("name"), metadata.Get("uid")))
			if name := gjson.GetBytes(r.Object.Raw, "data.name"); name.Exists() {
				return setField(r, "metadata.name", name.Str)
			}
			return admission.Allowed("")
		}
		g.Expect(webhooks{"/first": note, "/second": note}.start(w)).To(Succeed())
		g.Expect(c.Create(ctx, configuration("Mutating", "first", configMapWrites))).To(Succeed())
		g.Expect(c.Create(ctx, configuration("Validating", "second", configMapWrites))).To(Succeed())

		made, named := widget(""), widget("")
		made.GenerateName, named.GenerateName, named.Data = "made-", "made-", map[string]string{"name": "chosen"}
		g.Expect(c.Create(ctx, made)).To(Succeed())
		g.Expect(seen).To(HaveExactElements(",,", fmt.Sprintf("%s,%[1]s,%s", made.Name, made.UID)))
		g.Expect(c.Create(ctx, named)).To(Succeed())
		g.Expect(c.Get(ctx, client.ObjectKeyFromObject(widget("chosen")), named)).To(Succeed())
	}))
}

func TestFailedWebhookCallsFollowTheirPolicy(t *testing.T) {
	onBothServers(t, asserting(func(w *harness.World, g Gomega) {
		ctx, c := w.Context(), w.Client()
		slow := func(r admission.Request) admission.Response {
			time.Sleep(time.Minute)
			return deny(r)
		}
		g.Expect(webhooks{"/slow": slow, "/quick": allow}.start(w)).To(Succeed())
		const lenient = "timeoutSeconds: 3, failurePolicy: Ignore"
		g.Expect(c.Create(ctx, configuration("Mutating", "slow", configMapWrites, lenient))).To(Succeed())
		g.Expect(c.Create(ctx, configuration("Validating", "quick", configMapWrites))).To(Succeed())
		began := w.Elapsed()
		g.Expect(c.Create(ctx, widget("a"))).To(Succeed())
		g.Expect(w.Elapsed() - began).To(BeNumerically("~", 3*time.Second, 50*time.Millisecond))

		g.Expect(w.Crash("hooks")).To(Succeed())
		g.Expect(c.Create(ctx, widget("b"))).To(And(Satisfy(apierrors.IsInternalError), MatchError(
			`Internal error occurred: failed calling webhook "quick.azsim.test": failed to call webhook: `+
				`Post "https://hooks.system.svc:443/quick?timeout=10s": the process is down`)))
		g.Expect(calls(w)).To(HaveExactElements("/slow error", "/quick allowed", "/slow error", "/quick error"))
	}))
}

func TestAConfigurationEndsTheConventionForItsKind(t *testing.T) {
	pass(t, harness.Embedded, harness.Options{}, asserting(func(w *harness.World, g Gomega) {
		ctx, c := w.Context(), w.Client()
		g.Expect(webhooks{"/validate--v1-configmap": deny, "/validate--v1-secret": deny, "/open": allow}.start(w)).To(Succeed())
		g.Expect(c.Create(ctx, widget("a"))).To(Satisfy(apierrors.IsForbidden))
		g.Expect(c.Create(ctx, configuration("Validating", "open", configMapWrites))).To(Succeed())
		g.Expect(c.Create(ctx, widget("a"))).To(Succeed())
		g.Expect(c.Delete(ctx, widget("a"))).To(Succeed())
		g.Expect(c.Create(ctx, &corev1.Secret{ObjectMeta: widget("a").ObjectMeta})).To(Satisfy(apierrors.IsForbidden))
	}))
}
