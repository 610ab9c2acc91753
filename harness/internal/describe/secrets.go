package describe

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/internal/redact"
)

// Redactor returns a Redactor that knows the secrets of every event.
func Redactor(events []trace.Event) *redact.Redactor {
	redactor := &redact.Redactor{}
	for _, e := range events {
		LearnSecrets(e, redactor)
	}
	return redactor
}

// descriptiveKeys are those of bootstrap tokens and bootstrap data. Their values are
// words and dates that other objects hold too.
var descriptiveKeys = []string{"format", "description", "expiration", "token-id", "auth-extra-groups"}

// LearnSecrets tells redactor of the secrets that an event brings into the run:
// what a Secret holds, what a caller logs in with, and what the run was told of.
func LearnSecrets(e trace.Event, redactor *redact.Redactor) {
	switch {
	case e.Secret != nil:
		redactor.Learn(*e.Secret)
	case e.Kind == trace.KindARM && e.ARM != nil:
		for name := range strings.SplitSeq(e.Object, "/") {
			redactor.Name(name)
		}
		if e.Verb == http.MethodPost && e.Target().Type == "login" {
			form, _ := url.ParseQuery(string(e.ARM.Body)) // it returns what it could read
			redactor.Learn(form.Get("client_secret"))
			redactor.Learn(form.Get("client_assertion"))
		}
	case e.Kind == trace.KindKube && e.Kube != nil:
		for _, change := range e.Kube.Changes {
			redactor.Name(change.Name)
			redactor.Name(change.Namespace)
			if e.Kube.Resource == "secrets" {
				learnData(change.After, redactor)
			}
		}
	}
}

func learnData(secret []byte, redactor *redact.Redactor) {
	for key, encoded := range gjson.GetBytes(secret, "data").ForEach {
		value, err := base64.StdEncoding.DecodeString(encoded.Str)
		switch {
		case err != nil, slices.Contains(descriptiveKeys, key.Str):
		case redact.SecretName(key.Str):
			redactor.Learn(string(value))
		default:
			redactor.Suspect(string(value))
		}
		for _, field := range redact.SecretFields(string(value)) { // of a file such as azure.json
			redactor.Learn(field.Value)
		}
	}
}
