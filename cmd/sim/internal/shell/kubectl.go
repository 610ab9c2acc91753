package shell

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/internal/script"
)

// clusterPrefix starts the paths of a workload cluster, before its name.
const clusterPrefix = "/clusters/"

// call is one request of kubectl. A read only looks; a write becomes a line of
// the script, so that undo and save cover it.
type call struct {
	request  *http.Request
	body     []byte
	cluster  string // empty for the management cluster in use
	answered chan answer
}

func newCall(r *http.Request, body []byte) *call {
	c := &call{request: r.Clone(r.Context()), body: body, answered: make(chan answer, 1)}
	if rest, ok := strings.CutPrefix(r.URL.Path, clusterPrefix); ok {
		c.cluster, rest, _ = strings.Cut(rest, "/")
		c.request.URL.Path = "/" + rest
	}
	return c
}

var requestParser = request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}

// serveRead answers the call if it is a read. It runs outside the simulation.
func (c *call) serveRead(clusters []*harness.Cluster) bool {
	if c.request.Method != http.MethodGet {
		return false
	}
	if info, err := requestParser.NewRequestInfo(c.request); err == nil && info.Verb == "watch" {
		const reason = "time stands still in the shell, so there is nothing to watch or wait for; use --wait=false"
		c.answered <- refusal(apierrors.NewBadRequest(reason))
	} else {
		c.answered <- c.look(clusters, c.request.URL.RequestURI(), c.request.Header.Get("Accept"))
	}
	return true
}

func (c *call) look(clusters []*harness.Cluster, uri, accept string) answer {
	i := slices.IndexFunc(clusters, func(cluster *harness.Cluster) bool { return c.cluster == "" || cluster.Name() == c.cluster })
	if i < 0 {
		return refusal(apierrors.NewServiceUnavailable("the cluster " + c.cluster + " is not running"))
	}
	r, err := http.NewRequest(http.MethodGet, "https://cluster"+uri, nil)
	if err != nil {
		return refusal(apierrors.NewBadRequest(err.Error()))
	}
	r.Header.Set("Accept", accept)
	reply, err := clusters[i].Look().RoundTrip(r)
	if err != nil {
		return refusal(apierrors.NewInternalError(err))
	}
	defer func() { _ = reply.Body.Close() }()
	body, err := io.ReadAll(reply.Body)
	if err != nil {
		return refusal(apierrors.NewInternalError(err))
	}
	return answer{reply.StatusCode, reply.Header.Get("Content-Type"), body}
}

// serveWrite runs inside the simulation.
func (s *shell) serveWrite(c *call) {
	a := s.write(c)
	s.session.World().Outside(func() { c.answered <- a })
}

func (s *shell) write(c *call) answer {
	info, err := requestParser.NewRequestInfo(c.request)
	if err != nil {
		return refusal(apierrors.NewBadRequest(err.Error()))
	}
	if c.body, err = asJSON(c.body, c.request.Header.Get("Content-Type")); err != nil {
		return refusal(apierrors.NewBadRequest(err.Error()))
	}
	uri, name := c.request.URL.Path, info.Name
	if info.Verb == "create" && name == "" {
		name = gjson.GetBytes(c.body, "metadata.name").Str
		uri = path.Join(uri, name)
	}
	look := func() answer { return c.look(s.session.Clusters(), uri, runtime.ContentTypeJSON) }
	before := look()
	words, err := s.translate(c, info, name)
	switch {
	case err != nil:
		return refusal(apierrors.NewBadRequest(err.Error()))
	case info.Verb == "create" && before.status == http.StatusOK:
		return refusal(apierrors.NewAlreadyExists(schema.GroupResource{Group: info.APIGroup, Resource: info.Resource}, name))
	case before.status != http.StatusOK && (words[0] != "apply" || info.Verb == "update"):
		return before
	}

	line := script.Line{Verb: words[0], Args: words[1:], Text: script.Join(words)}
	s.printf("kubectl> %.200s\n", s.session.Redact(line.Text))
	err = s.do(line)
	s.console.setPrompt(prompt(s.session.World().Elapsed()))
	if err != nil {
		s.complain(err)
		return refusal(apierrors.NewBadRequest(err.Error()))
	}
	if info.Verb == "delete" {
		return before
	}
	return look()
}

// asJSON converts protobuf, in which kubectl sends some built-in kinds.
func asJSON(body []byte, contentType string) ([]byte, error) {
	if contentType != runtime.ContentTypeProtobuf || len(body) == 0 {
		return body, nil
	}
	object, _, err := clientgoscheme.Codecs.UniversalDeserializer().Decode(body, nil, nil)
	if err != nil {
		return nil, err
	}
	return json.Marshal(object)
}

// translate returns the words of the line that does what a write asks.
func (s *shell) translate(c *call, info *request.RequestInfo, name string) ([]string, error) {
	var in []string
	if c.cluster != "" {
		in = []string{"in=" + c.cluster}
	}
	target := append([]string{strings.TrimSuffix(info.Resource+"."+info.APIGroup, ".") + "/" + name}, in...)
	if info.Namespace != "" && info.Resource != "namespaces" {
		target = append(target, "namespace="+info.Namespace)
	}
	patchType := types.PatchType(c.request.Header.Get("Content-Type"))
	// Without lists and directives, a strategic merge patch is a plain one.
	merges := patchType == types.MergePatchType || patchType == types.StrategicMergePatchType && plain(gjson.ParseBytes(c.body))

	switch {
	case name == "":
		return nil, errors.New("the shell takes writes to one named object at a time")
	case c.request.URL.Query().Has("dryRun") || gjson.GetBytes(c.body, "dryRun").Exists():
		return nil, errors.New("the shell has no dry run; make the change and undo it")
	case info.Verb == "delete":
		return slices.Concat([]string{"delete"}, target), nil
	case merges && (info.Subresource == "" || info.Subresource == "scale"):
		return slices.Concat([]string{"patch"}, target, []string{string(c.body)}), nil
	case merges && info.Subresource == "status":
		return slices.Concat([]string{"patch"}, target, []string{string(c.body), "subresource=status"}), nil
	case info.Subresource == "" && (info.Verb == "create" || info.Verb == "update"):
		// A file's name must be new even to a session that began from a saved one.
		file := ""
		for file == "" || bytes.Contains(s.session.Script(), []byte(file)) {
			s.kubectl.applied++
			file = fmt.Sprintf("kubectl-%d.json", s.kubectl.applied)
		}
		s.session.Attach(file, append(bytes.ReplaceAll(bytes.TrimSpace(c.body), []byte("$"), []byte("$$")), '\n'))
		return slices.Concat([]string{"apply", file}, in), nil
	default:
		return nil, fmt.Errorf("the shell cannot write that as a line of a script (%s of %s); it takes create, replace, merge patches and delete",
			cmp.Or(string(patchType), info.Verb), path.Join(info.Resource, info.Subresource))
	}
}

func plain(value gjson.Result) bool {
	ok := !value.IsArray()
	if value.IsObject() {
		value.ForEach(func(key, value gjson.Result) bool {
			ok = !strings.HasPrefix(key.Str, "$") && plain(value)
			return ok
		})
	}
	return ok
}
