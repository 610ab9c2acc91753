package rules

import (
	"cmp"
	"net/http"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/azsim/azsim/fakearm/internal/armpath"
	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
	"github.com/azsim/azsim/fakearm/internal/schema"
)

const (
	compute          = "Microsoft.Compute"
	network          = "Microsoft.Network"
	containerService = "Microsoft.ContainerService"

	// LockType is the type of a management lock.
	LockType = "Microsoft.Authorization/locks"

	maxTagName, maxTagValue = 512, 256
)

// writesDocument reports whether the request is a PUT or a PATCH of a resource.
func writesDocument(q *cloud.Request) bool {
	return q.Path.Tail == "" && (q.Method == http.MethodPut || q.Method == http.MethodPatch)
}

func unknownVersion(q *cloud.Request) *cloud.Error {
	if namespace := q.Path.Namespace; namespace != compute && namespace != network && namespace != containerService {
		return nil
	}
	if version := q.APIVersion(); len(version) < len("2014-01-01") || version < "2014" || version > "2100" || version[4] != '-' {
		return cloud.BadRequest("NoRegisteredProviderFound", "No registered resource provider found for API version '%s' and type '%s'.",
			version, cmp.Or(q.Path.Type, q.Path.Tail)).FromGateway()
	}
	return nil
}

func unknownType(q *cloud.Request) *cloud.Error {
	if q.Modelled {
		return nil
	}
	name, _, _ := strings.Cut(cmp.Or(q.Path.Type, q.Path.Tail), "/")
	if q.Path.Group == "" || !schema.LacksType(q.Path.Namespace, name) {
		return nil
	}
	return cloud.Errorf(http.StatusNotFound, "InvalidResourceType",
		"The resource type '%s' could not be found in the namespace '%s' for api version '%s'.", name, q.Path.Namespace, q.APIVersion()).
		FromGateway().AsGap("the type " + q.Path.Namespace + "/" + name)
}

// locked goes by the request's method alone, so it is assumed that a lock lets a scale set
// lose instances by a lower capacity or by the action "delete".
func locked(q *cloud.Request) *cloud.Error {
	if strings.EqualFold(q.Path.FullType(), LockType) {
		return nil
	}
	deletes, target := q.Method == http.MethodDelete, cmp.Or(q.Resource, q.Parent)
	removes := deletes && q.Resource != nil && q.Path.Type != "tags"
	var scopes []string
	for _, lock := range q.Cloud.OfType(q.Path.Subscription, LockType) {
		forbids := deletes || lock.Doc.Is("properties.level", "ReadOnly")
		if forbids && target.Within(lock.Parent) || removes && lock.Within(q.Resource) {
			scopes = append(scopes, lock.Parent.ID)
		}
	}
	if len(scopes) == 0 {
		return nil
	}
	operation := "write"
	if deletes {
		operation = "delete"
	}
	return cloud.Conflict("ScopeLocked", "The scope '%s' cannot perform %s operation because following scope(s) are locked: '%s'. "+
		"Please remove the lock and try again.", q.Path.ID, operation, strings.Join(scopes, ",")).FromGateway()
}

func hasReserved(text, reserved string) bool {
	return strings.ContainsAny(text, reserved) || strings.ContainsFunc(text, unicode.IsControl)
}

func badName(q *cloud.Request) *cloud.Error {
	// Groups have a stricter rule of their own.
	if writesDocument(q) && q.Resource == nil && q.Path.Type != armpath.GroupType && hasReserved(q.Path.Leaf(), `<>%&:\?`) {
		return cloud.BadRequest("InvalidResourceName", "The resource name '%s' has reserved characters '<,>,%%,&,:,\\,?' "+
			"or control characters.", q.Path.Leaf()).FromGateway()
	}
	return nil
}

func badTags(q *cloud.Request) *cloud.Error {
	if !writesDocument(q) {
		return nil
	}
	all := []doc.Object{q.Body.Object("tags")}
	if q.Path.Type == "tags" || q.Path.Namespace == containerService {
		all = append(all, q.Body.Object("properties.tags"))
		for _, profile := range q.Body.Objects("properties.agentPoolProfiles") {
			all = append(all, profile.Object("tags"))
		}
	}
	for _, tags := range all {
		for _, name := range tags.Names() {
			if err := badTag(name, doc.Scalar(tags[name])); err != nil {
				return err.FromGateway()
			}
		}
	}
	return nil
}

func badTag(name, value string) *cloud.Error {
	switch {
	case hasReserved(name, `<>%&\?/`):
		return cloud.BadRequest("InvalidTagNameCharacters",
			"The tag names '%s' have reserved characters '<,>,%%,&,\\,?,/' or control characters.", name)
	case utf8.RuneCountInString(name) > maxTagName:
		return cloud.BadRequest("InvalidTagNameLength", "The tag name '%.80s...' is longer than %d characters.", name, maxTagName)
	case utf8.RuneCountInString(value) > maxTagValue:
		return cloud.BadRequest("InvalidTagValueLength", "The value of tag '%s' is longer than %d characters.", name, maxTagValue)
	}
	return nil
}

// badMembers also gives the body's values their proper types. Compute refuses every member that it does
// not know. The fake's models may be older than a client's, so it refuses only what looks misspelt,
// and notes the rest as gaps.
func badMembers(q *cloud.Request) *cloud.Error {
	if !writesDocument(q) {
		return nil
	}
	found := schema.Check(q.Path, q.APIVersion(), q.Body, q.Path.Namespace == compute)
	switch {
	case found.Invalid != "" && q.Path.Namespace == network:
		return cloud.BadRequest("InvalidRequestFormat", "Cannot parse the request.").Because("InvalidJson", "%s", found.Invalid)
	case found.Invalid != "":
		return invalid(found.Path, "%s", found.Invalid)
	case q.Path.Namespace != compute:
		return nil
	}
	for _, unknown := range found.Unknown {
		if unknown.Hint != "" {
			return cloud.BadRequest("BadRequest", "Could not find member '%s'%s", unknown.Path, unknown.Hint).At(unknown.Path)
		}
		q.NoteStored(q.Path.FullType() + " member " + unknown.Path)
	}
	return nil
}

func invalid(target, format string, args ...any) *cloud.Error {
	return cloud.BadRequest("InvalidParameter", format, args...).At(target)
}
