package describe

import (
	"encoding/base64"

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

// LearnSecrets tells redactor of the secrets that an event brings into the run.
func LearnSecrets(e trace.Event, redactor *redact.Redactor) {
	if e.Secret != nil {
		redactor.Learn(*e.Secret)
	}
	if e.Kind != trace.KindKube || e.Kube == nil || e.Kube.Resource != "secrets" {
		return
	}
	for _, change := range e.Kube.Changes {
		for key, value := range gjson.GetBytes(change.After, "data").ForEach {
			if plain, err := base64.StdEncoding.DecodeString(value.Str); err == nil && redact.SecretName(key.Str) {
				redactor.Learn(string(plain))
				redactor.Learn(value.Str)
			}
		}
	}
}
