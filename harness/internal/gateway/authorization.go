package gateway

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"

	"github.com/azsim/azsim/harness/internal/apiserver"
	"github.com/azsim/azsim/harness/internal/rbac"
)

// A ServiceAccount is who a caller is in one cluster. In any other cluster, the
// caller is an administrator, as it is everywhere with the zero ServiceAccount.
type ServiceAccount struct {
	// Cluster is the name of the cluster that the account belongs to.
	Cluster         string
	Namespace, Name string
}

const (
	// AdministratorToken is the token in a cluster's kubeconfig.
	AdministratorToken = "simulated"
	// tokenPrefix begins the token of a service account. Its user name follows.
	tokenPrefix = AdministratorToken + ":"
)

// Token returns a token that a TokenReview takes for the account's. Requests are
// told apart by their [Caller], and not by it.
func (a ServiceAccount) Token() string {
	return tokenPrefix + serviceaccount.MakeUsername(a.Namespace, a.Name)
}

// userOf returns the user that an account is in this cluster.
func (c *Cluster) userOf(account ServiceAccount) user.Info {
	if account.Cluster != c.name {
		return apiserver.Administrator
	}
	u := &user.DefaultInfo{
		Name:   serviceaccount.MakeUsername(account.Namespace, account.Name),
		Groups: append(serviceaccount.MakeGroupNames(account.Namespace), user.AllAuthenticated),
	}
	stored := target{resource: corev1.SchemeGroupVersion.WithResource("serviceaccounts"), namespace: account.Namespace, name: account.Name}
	if o := c.get(stored); o != nil {
		u.UID = o.stamps.uid
	}
	return u
}

func userInfo(u user.Info) authenticationv1.UserInfo {
	return authenticationv1.UserInfo{Username: u.GetName(), UID: u.GetUID(), Groups: u.GetGroups()}
}

// policy returns what the cluster's roles and bindings now allow.
func (c *Cluster) policy() *rbac.Policy {
	build := func(objects []*object) *rbac.Policy {
		var roles []rbac.Role
		var bindings []rbac.Binding
		for _, o := range objects {
			if isRole(o.target) {
				roles = append(roles, decodeValid[rbac.Role](o.document))
			} else {
				bindings = append(bindings, decodeValid[rbac.Binding](o.document))
			}
		}
		return rbac.NewPolicy(roles, bindings)
	}
	of := rbacv1.SchemeGroupVersion.WithResource
	return c.knownPolicy.get(c, build, of("clusterroles"), of("roles"), of("clusterrolebindings"), of("rolebindings"))
}

func isRole(t target) bool { return strings.HasSuffix(t.resource.Resource, "roles") }

// decodeValid decodes a document that the server has made from that type, or one like it.
func decodeValid[T any](document []byte) (value T) {
	_ = json.Unmarshal(document, &value) // it cannot fail on such a document
	return value
}

// authorize sets the user of a request, and refuses it unless that user may make it.
func (c *Cluster) authorize(x *exchange, q *request) *apierrors.StatusError {
	q.user = c.userOf(x.caller.Account)
	if err := c.impersonate(q, x.request.Header); err != nil || rbac.IsAdministrator(q.user) {
		return err
	}
	_, info, err := apiserver.Request{Method: q.method, URI: x.request.URL.RequestURI()}.Describe()
	if err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	return c.require(q, authorizer.AttributesRecord{
		Verb: info.Verb, APIGroup: info.APIGroup, Resource: info.Resource, Subresource: info.Subresource,
		Namespace: info.Namespace, Name: info.Name,
	})
}

// require refuses a request unless its user may do something, and notes what is lacking.
func (c *Cluster) require(q *request, action authorizer.AttributesRecord) *apierrors.StatusError {
	action.User, action.ResourceRequest = q.user, true
	allowed, reason := c.policy().Allows(action)
	if allowed {
		return nil
	}
	lack := rbac.Needed(action).Lack(q.user.GetName(), action.Namespace)
	if reason != "" {
		lack += " (" + reason + ")"
	}
	q.lacking = append(q.lacking, lack)
	return responsewriters.ForbiddenStatusError(action, reason)
}

// impersonate makes the request's user the one that its headers name, if they do.
func (c *Cluster) impersonate(q *request, header http.Header) *apierrors.StatusError {
	as := &user.DefaultInfo{
		Name: header.Get(authenticationv1.ImpersonateUserHeader), Groups: header.Values(authenticationv1.ImpersonateGroupHeader),
	}
	if as.Name == "" {
		return nil
	}
	action := authorizer.AttributesRecord{Verb: "impersonate", Resource: "users", Name: as.Name}
	namespace, name, notAnAccount := serviceaccount.SplitUsername(as.Name)
	if notAnAccount == nil {
		action.Resource, action.Namespace, action.Name = "serviceaccounts", namespace, name
	}
	refused := c.require(q, action)
	for _, group := range as.Groups {
		refused = cmp.Or(refused, c.require(q, authorizer.AttributesRecord{Verb: "impersonate", Resource: "groups", Name: group}))
	}
	if notAnAccount == nil && len(as.Groups) == 0 {
		as.Groups = serviceaccount.MakeGroupNames(namespace)
	}
	if !slices.Contains(as.Groups, user.AllAuthenticated) {
		as.Groups = append(slices.Clip(as.Groups), user.AllAuthenticated)
	}
	q.user = as
	return refused
}

// needsObjectChecked reports whether it may depend on the result of a write whether
// its user may make it.
func (c *Cluster) needsObjectChecked(q *request) bool {
	switch {
	case rbac.IsAdministrator(q.user) || q.method == http.MethodDelete:
		return false
	case q.resource.Group == rbacv1.GroupName:
		return true
	case q.verb == verbCreate || c.get(q.target) != nil:
		return false
	}
	mayCreate, _ := c.policy().Allows(creation(q))
	return !mayCreate
}

// creation is what an update or an apply also does if its object is missing.
func creation(q *request) authorizer.AttributesRecord {
	return authorizer.AttributesRecord{
		User: q.user, ResourceRequest: true,
		Verb: verbCreate, APIGroup: q.resource.Group, Resource: q.resource.Resource, Namespace: q.namespace, Name: q.name,
	}
}

// checkObject refuses an update or an apply that creates what its user may not
// create, and a role or a binding that gives more than its user has.
func (c *Cluster) checkObject(q *request, review *admissionv1.AdmissionRequest) (refused *apierrors.StatusError) {
	if !c.needsObjectChecked(q) {
		return nil
	}
	if q.verb != verbCreate && review.Operation == admissionv1.Create {
		refused = c.require(q, creation(q))
	}
	object := review.Object.Raw
	if refused != nil || q.resource.Group != rbacv1.GroupName || onlyCollectorsFieldsDiffer(object, review.OldObject.Raw) {
		return refused
	}
	var lacking []rbac.Permission
	if isRole(q.target) {
		lacking, refused = c.policy().CheckRole(q.user, decodeValid[rbac.Role](object), parseTarget(q.path).name)
	} else {
		lacking, refused = c.policy().CheckBinding(q.user, decodeValid[rbac.Binding](object))
	}
	for _, permission := range lacking {
		q.lacking = append(q.lacking, permission.Lack(q.user.GetName(), q.namespace)+" (to grant it)")
	}
	return refused
}

func onlyCollectorsFieldsDiffer(object, old []byte) bool {
	for _, field := range []string{"metadata.finalizers", "metadata.ownerReferences", "metadata.managedFields"} {
		object, _ = sjson.DeleteBytes(object, field) // fails only on a bad path
		old, _ = sjson.DeleteBytes(old, field)
	}
	return gjson.ValidBytes(old) && jsonpatch.Equal(object, old)
}
