package apiserver

import (
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/user"
)

// Administrator is the user that a server takes every request to come from. It is
// the gateway that knows other users, and authorizes them.
var Administrator = &user.DefaultInfo{Name: "admin", Groups: []string{user.SystemPrivilegedGroup, user.AllAuthenticated}}

// Reviews are the resources by which a client asks about a user or a token. A
// server lists them in discovery, and the gateway answers them.
var Reviews = []metav1.APIResource{
	{Group: authenticationv1.GroupName, Version: "v1", Name: "selfsubjectreviews", Kind: "SelfSubjectReview"},
	{Group: authenticationv1.GroupName, Version: "v1", Name: "tokenreviews", Kind: "TokenReview"},
	{Group: authorizationv1.GroupName, Version: "v1", Name: "localsubjectaccessreviews", Kind: "LocalSubjectAccessReview",
		Namespaced: true},
	{Group: authorizationv1.GroupName, Version: "v1", Name: "selfsubjectaccessreviews", Kind: "SelfSubjectAccessReview"},
	{Group: authorizationv1.GroupName, Version: "v1", Name: "selfsubjectrulesreviews", Kind: "SelfSubjectRulesReview"},
	{Group: authorizationv1.GroupName, Version: "v1", Name: "subjectaccessreviews", Kind: "SubjectAccessReview"},
}
