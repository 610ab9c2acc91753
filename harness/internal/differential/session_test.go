package differential

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
	"sigs.k8s.io/yaml"
)

// A session takes the steps of one story on one cluster, simulated or real.
type session struct {
	ctx       context.Context
	host      string
	transport http.RoundTripper
	// namespace is the story's own. $NS stands for it in paths and bodies.
	namespace string
	// await lets the cluster's controllers finish, and returns what observe then says.
	await func(observe func() string) string

	outcomes []outcome
	drawn    map[string]map[string]int // the numbers of the random values that each object has
	draws    int
	err      error // the first failure of the test's own requests
}

// An outcome is what all clusters must agree on after one step.
type outcome struct{ step, result string }

// A response is the answer to a request.
type response struct {
	status int
	header http.Header
	body   []byte
}

func (r response) get(path string) gjson.Result { return gjson.GetBytes(r.body, path) }

// The collections that stories use most.
const (
	core         = "/api/v1/namespaces/$NS"
	configMaps   = core + "/configmaps"
	namespaces   = "/api/v1/namespaces"
	widgets      = "/apis/example.com/v1/namespaces/$NS/widgets"
	clusterRoles = "/apis/rbac.authorization.k8s.io/v1/clusterroles"
)

// patchTypes holds the verbs that stand for a PATCH.
var patchTypes = map[string]string{
	"MERGE": "application/merge-patch+json", "STRATEGIC": "application/strategic-merge-patch+json",
	"APPLY": "application/apply-patch+yaml",
}

func (s *session) run(st story) {
	s.must("POST", namespaces, "{metadata: {name: $NS}}")
	st.steps(s)
}

func (s *session) check(err error) {
	if s.err == nil {
		s.err = err
	}
}

// send makes a request, whose body is YAML, and reads the whole answer.
func (s *session) send(verb, path, body string) response {
	expand := strings.NewReplacer("$NS", s.namespace, "\t", " ").Replace
	var document []byte
	if body != "" {
		var err error
		document, err = yaml.YAMLToJSON([]byte(expand(body)))
		s.check(err)
	}
	method, contentType := verb, "application/json"
	if patchTypes[verb] != "" {
		method, contentType = http.MethodPatch, patchTypes[verb]
	}
	request, err := http.NewRequestWithContext(s.ctx, method, s.host+expand(path), bytes.NewReader(document))
	if s.check(err); s.err != nil {
		return response{}
	}
	request.Header = http.Header{"Accept": {"application/json"}, "Content-Type": {contentType}, "User-Agent": {"tester"}}
	answer, err := s.transport.RoundTrip(request)
	if s.check(err); err != nil {
		return response{}
	}
	document, err = io.ReadAll(answer.Body)
	s.check(errors.Join(err, answer.Body.Close()))
	return response{answer.StatusCode, answer.Header, document}
}

// must makes a request that only sets the scene, and has to succeed.
func (s *session) must(verb, path, body string) response {
	r := s.send(verb, path, body)
	if r.status >= http.StatusMultipleChoices {
		s.check(fmt.Errorf("%s %s %s: %d %s", verb, path, body, r.status, r.body))
	}
	return r
}

// record adds an outcome.
func (s *session) record(step string, result ...any) {
	s.outcomes = append(s.outcomes, outcome{step, strings.TrimSpace(fmt.Sprintln(result...))})
}

// eventually records what observe says once the controllers have done their work.
func (s *session) eventually(step string, observe func() string) { s.record(step, s.await(observe)) }
