package harness_test

import (
	"errors"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/internal/describe"
	"github.com/azsim/azsim/harness/internal/gateway"
)

// The rules of RBAC are compared with a real cluster's in package differential.

const robot = "system:serviceaccount:default:robot"

// grant lets the service account "robot" use these verbs on ConfigMaps.
func grant(w *harness.World, verbs ...string) error {
	const header = "apiVersion: rbac.authorization.k8s.io/v1, metadata: {name: robot}"
	return errors.Join(
		w.Client().Create(w.Context(), fromYAML(`{%s, kind: ClusterRole, rules: [{apiGroups: [""], resources: [configmaps], verbs: [%s]}]}`,
			header, strings.Join(verbs, ", "))),
		w.Client().Create(w.Context(), fromYAML(`{%s, kind: ClusterRoleBinding, roleRef: {kind: ClusterRole, name: robot},
			subjects: [{kind: ServiceAccount, namespace: default, name: robot}]}`, header)))
}

func TestAServiceAccountHasOnlyItsRoles(t *testing.T) {
	onBothServers(t, asserting(func(w *harness.World, g Gomega) {
		ctx, p := w.Context(), w.Actor("robot")
		p.UseServiceAccount(w.Kube(), "default", "robot")
		c, writer := p.Client(w.Kube()), ""
		note := func(r admission.Request) admission.Response {
			writer = r.UserInfo.Username
			return allow(r)
		}
		g.Expect(errors.Join(grant(w, "create"), webhooks{"/note": note}.start(w),
			w.Client().Create(ctx, configuration("Validating", "note", configMapWrites)))).To(Succeed())

		g.Expect(c.Create(ctx, widget("a"))).To(Succeed())
		g.Expect(writer).To(Equal(robot))
		for range 2 {
			g.Expect(c.Delete(ctx, widget("a"))).To(And(Satisfy(apierrors.IsForbidden), MatchError(`configmaps "a" is forbidden: `+
				`User "`+robot+`" cannot delete resource "configmaps" in API group "" in the namespace "default"`)))
		}
		g.Expect(describe.LackingRules(w.Trace())).To(HaveExactElements(
			`robot lacks {apiGroups: [""], resources: ["configmaps"], verbs: ["delete"]} in namespace default, as ` + robot))

		access := &authorizationv1.SelfSubjectAccessReview{}
		access.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{Verb: "create", Resource: "configmaps"}
		g.Expect(c.Create(ctx, access)).To(Succeed())
		g.Expect(access.Status.Allowed).To(BeTrue())
		token := &authenticationv1.TokenReview{}
		token.Spec.Token = gateway.ServiceAccount{Namespace: "default", Name: "robot"}.Token()
		g.Expect(w.Client().Create(ctx, token)).To(Succeed())
		g.Expect(token.Status.User.Username).To(Equal(robot))

		other, err := w.AddWorkloadCluster("other", "other.azsim.test")
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(errors.Join(p.Client(other).Create(ctx, widget("a")), p.Client(other).Delete(ctx, widget("a")))).To(Succeed())
	}))
}
