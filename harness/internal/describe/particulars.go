package describe

import (
	"encoding/json"
	"strings"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/internal/redact"
)

// Particulars is what an event holds beyond what the digest covers, redacted.
type Particulars struct {
	Detail string `json:"detail,omitempty"`
	// Reconcile is "CONTROLLER NAMESPACE/NAME".
	Reconcile string `json:"reconcile,omitempty"`
	// URL, Headers and Reply are those of a request to Azure. The headers are
	// the reply's, and only those that steer a client.
	URL     string            `json:"url,omitempty"`
	Request json.RawMessage   `json:"request,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	Reply   json.RawMessage   `json:"reply,omitempty"`
	Changes []FieldChange     `json:"changes,omitempty"`
	Azure   *fakearm.Event    `json:"azure,omitempty"`
}

// ParticularsOf gives bodies once, with the request, and not again with the
// reply or the watch events that follow.
func ParticularsOf(e trace.Event, redactor *redact.Redactor) Particulars {
	p := Particulars{Detail: redactor.Text(e.Detail), Azure: e.Azure, Changes: Changes(e, redactor)}
	if r := e.Reconcile; r != nil {
		p.Reconcile = r.Controller + " " + strings.TrimPrefix(r.Namespace+"/"+r.Name, "/")
	}
	switch {
	case e.Kind == trace.KindKube && e.Kube != nil:
		p.Request = redactor.Document(e.Kube.Body, e.Kube.Resource == "secrets")
	case e.Kind == trace.KindARM && e.ARM != nil:
		p.URL = redactor.Text(e.ARM.URL)
		if e.Target().Type == "login" {
			break
		}
		p.Request, p.Reply = redactor.Document(e.ARM.Body, false), redactor.Document(e.ARM.ReplyBody, false)
		p.Headers = map[string]string{}
		for name, values := range e.ARM.ReplyHeader {
			if name = strings.ToLower(name); steersClient(name) {
				p.Headers[name] = redactor.Text(strings.Join(values, ","))
			}
		}
	}
	return p
}

func steersClient(header string) bool {
	switch header {
	case "location", "azure-asyncoperation", "retry-after", "retry-after-ms", "etag":
		return true
	}
	return strings.HasPrefix(header, "x-ms-ratelimit-remaining-")
}
