package gateway

import (
	"encoding/json"
	"net/http"
	"strings"

	"github.com/tidwall/sjson"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/azsim/azsim/harness/internal/apiserver"
)

// reviewKind returns the kind of a resource that is a question about a user or a
// token, or "" for any other resource.
func reviewKind(resource schema.GroupVersionResource) string {
	for _, review := range apiserver.Reviews {
		if review.Name == resource.Resource && review.Group == resource.Group && review.Version == resource.Version {
			return review.Kind
		}
	}
	return ""
}

// reviewSpec has the fields of every review's spec.
type reviewSpec struct {
	authorizationv1.SubjectAccessReviewSpec
	authenticationv1.TokenReviewSpec
	authorizationv1.SelfSubjectRulesReviewSpec
}

// review answers a question about a user or a token. Nothing is stored.
func (c *Cluster) review(q *request, gvk schema.GroupVersionKind) reply {
	if q.verb != verbCreate {
		return refusal(apierrors.NewMethodNotSupported(q.resource.GroupResource(), q.verb))
	}
	var asked struct{ Spec reviewSpec }
	if err := json.Unmarshal(q.body, &asked); err != nil {
		return refusal(apierrors.NewBadRequest(err.Error()))
	}
	var status []byte
	switch spec := asked.Spec; gvk.Kind {
	case "TokenReview":
		status = encode(c.reviewToken(spec.TokenReviewSpec))
	case "SelfSubjectReview":
		status = encode(authenticationv1.SelfSubjectReviewStatus{UserInfo: userInfo(q.user)})
	case "SelfSubjectRulesReview":
		status = encode(c.reviewRules(q.user, spec.Namespace))
	default:
		subject := q.user
		if gvk.Kind != "SelfSubjectAccessReview" {
			subject = &user.DefaultInfo{Name: spec.User, Groups: spec.Groups}
		}
		if (spec.ResourceAttributes == nil) == (spec.NonResourceAttributes == nil) {
			problem := field.Required(field.NewPath("spec"), "exactly one of nonResourceAttributes or resourceAttributes must be specified")
			return refusal(apierrors.NewInvalid(gvk.GroupKind(), "", field.ErrorList{problem}))
		}
		status = encode(c.reviewAccess(subject, spec.SubjectAccessReviewSpec))
	}
	typed := setString(setString(q.body, "kind", gvk.Kind), "apiVersion", gvk.GroupVersion().String())
	body, err := sjson.SetRawBytes(typed, "status", status)
	return reply{status: http.StatusCreated, header: jsonHeader, body: body, err: err}
}

func (c *Cluster) reviewToken(spec authenticationv1.TokenReviewSpec) authenticationv1.TokenReviewStatus {
	username, isAccount := strings.CutPrefix(spec.Token, tokenPrefix)
	namespace, name, err := serviceaccount.SplitUsername(username)
	switch {
	case isAccount && err == nil:
		account := ServiceAccount{Cluster: c.name, Namespace: namespace, Name: name}
		return authenticationv1.TokenReviewStatus{Authenticated: true, User: userInfo(c.userOf(account)), Audiences: spec.Audiences}
	case spec.Token == AdministratorToken:
		return authenticationv1.TokenReviewStatus{Authenticated: true, User: userInfo(apiserver.Administrator), Audiences: spec.Audiences}
	default:
		return authenticationv1.TokenReviewStatus{Error: "invalid bearer token"}
	}
}

func (c *Cluster) reviewAccess(subject user.Info, spec authorizationv1.SubjectAccessReviewSpec,
) (status authorizationv1.SubjectAccessReviewStatus) {
	var action authorizer.AttributesRecord
	if a := spec.ResourceAttributes; a != nil {
		action = authorizer.AttributesRecord{
			Verb: a.Verb, APIGroup: a.Group, Resource: a.Resource, Subresource: a.Subresource, Namespace: a.Namespace, Name: a.Name,
			ResourceRequest: true,
		}
	} else {
		action = authorizer.AttributesRecord{Verb: spec.NonResourceAttributes.Verb, Path: spec.NonResourceAttributes.Path}
	}
	action.User = subject
	status.Allowed, status.Reason = c.policy().Allows(action)
	return status
}

func (c *Cluster) reviewRules(subject user.Info, namespace string) (status authorizationv1.SubjectRulesReviewStatus) {
	rules, err := c.policy().Rules(subject, namespace)
	if err != nil {
		status.EvaluationError = err.Error()
	}
	for _, r := range rules {
		if len(r.NonResourceURLs) > 0 {
			status.NonResourceRules = append(status.NonResourceRules, authorizationv1.NonResourceRule{
				Verbs: r.Verbs, NonResourceURLs: r.NonResourceURLs,
			})
		} else {
			status.ResourceRules = append(status.ResourceRules, authorizationv1.ResourceRule{
				Verbs: r.Verbs, APIGroups: r.APIGroups, Resources: r.Resources, ResourceNames: r.ResourceNames,
			})
		}
	}
	return status
}
