package operator_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/azsim/azsim/examples/operator"
	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/report"
	"github.com/azsim/azsim/harness/simtest"
)

func TestAVerbMissingFromTheRoleIsNamed(t *testing.T) {
	g, scheme := NewWithT(t), runtime.NewScheme()
	g.Expect(errors.Join(operator.AddToScheme(scheme), rbacv1.AddToScheme(scheme))).To(Succeed())
	h, err := harness.New(harness.Config{CRDs: simtest.CRDs(t, "crd"), Scheme: scheme})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(h.Close()).To(Succeed()) })
	failureWith := func(verbs ...string) string {
		var text strings.Builder
		result := h.Run(t.Context(), harness.Options{}, func(w *harness.World) error { return getAnAddress(w, verbs) })
		g.Expect(errors.Join(result.Err, report.Of(t.Name(), result).WriteFailure(&text))).To(Succeed())
		return text.String()
	}

	g.Expect(failureWith("list", "watch", "update")).To(BeEmpty())
	g.Expect(failureWith("list", "watch")).To(ContainSubstring(
		`operator lacks {apiGroups: ["example.azsim.test"], resources: ["addresses"], verbs: ["update"]} in namespace default`))
}

// getAnAddress runs the operator under a role with these verbs, until an Address has its IP.
func getAnAddress(w *harness.World, verbs []string) error {
	ctx, c, name, web := w.Context(), w.Client(), metav1.ObjectMeta{Name: "operator"}, address("web")
	role := &rbacv1.ClusterRole{ObjectMeta: name, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{"example.azsim.test"}, Resources: []string{"addresses", "addresses/status"}, Verbs: verbs},
	}}
	binding := &rbacv1.ClusterRoleBinding{
		ObjectMeta: name, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: role.Name},
		Subjects: []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: "system", Name: "operator"}},
	}
	start := func(p *harness.Process) error {
		p.UseServiceAccount(w.Kube(), "system", "operator")
		return p.StartManager(w.Kube(), ctrl.Options{}, func(mgr ctrl.Manager) error {
			return operator.Setup(mgr, fakearm.Subscription, p.AzureCredential(), p.AzureOptions())
		})
	}
	if err := errors.Join(c.Create(ctx, role), c.Create(ctx, binding), w.Start("operator", start), c.Create(ctx, web)); err != nil {
		return err
	}
	return w.Until(5*time.Minute, func() error {
		if err := w.Kube().Reader().Get(ctx, client.ObjectKeyFromObject(web), web); err != nil || web.Status.IP != "" {
			return err
		}
		return errors.New("the Address has no IP")
	})
}
