package keyvault

import (
	"slices"
	"strings"

	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
)

const policiesPath = "properties.accessPolicies"

// putPolicies edits a vault's access policies. The name in its URL is a verb: add, replace or remove.
func putPolicies(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	verb := strings.ToLower(q.Path.Leaf())
	if !slices.Contains([]string{"add", "replace", "remove"}, verb) {
		return nil, cloud.BadRequest("BadRequest", "The operation '%s' is not add, replace or remove.", q.Path.Leaf())
	}
	policies := q.Parent.Doc.Objects(policiesPath)
	for _, sent := range q.Body.Objects(policiesPath) {
		i := slices.IndexFunc(policies, func(held doc.Object) bool {
			return held.Is("objectId", sent.Text("objectId")) && held.Is("applicationId", sent.Text("applicationId"))
		})
		switch {
		case i < 0 && verb != "remove":
			policies = append(policies, sent)
		case i < 0:
		case verb == "replace":
			policies[i] = sent
		case editPermissions(policies[i].Ensure("permissions"), sent.Object("permissions"), verb == "add") == 0:
			policies = slices.Delete(policies, i, i+1)
		}
	}
	q.Parent.Doc.Set(policiesPath, doc.Array(policies))
	return cloud.OK(doc.Object{
		"id": q.Parent.ID + "/accessPolicies/", "type": vaultType + "/accessPolicies",
		"properties": doc.Object{"accessPolicies": doc.Array(policies)},
	}), nil
}

// editPermissions adds or removes permissions, and returns how many are then held.
func editPermissions(held, sent doc.Object, add bool) (count int) {
	for _, kind := range []string{"keys", "secrets", "certificates", "storage"} {
		names := slices.DeleteFunc(held.Texts(kind), func(name string) bool {
			return slices.ContainsFunc(sent.Texts(kind), func(other string) bool { return strings.EqualFold(name, other) })
		})
		if add {
			names = append(names, sent.Texts(kind)...)
		}
		held.Set(kind, doc.Array(names))
		count += len(names)
	}
	return count
}
