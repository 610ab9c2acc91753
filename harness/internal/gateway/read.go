package gateway

import (
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/azsim/azsim/harness/internal/apiserver"
)

// read serves a get or a list. There is no watch cache, so the answer is current unless a
// list asks for an older version.
func (c *Cluster) read(q *request) reply {
	gvk, answer := c.server.describe(c.store, q)
	switch {
	case !answer.succeeded():
		return answer
	case strings.Contains(q.accept, "as=Table"): // only the server knows the columns
		return c.server.do(c.store, apiserver.Request{Method: http.MethodGet, URI: q.path + "?" + q.query.Encode(), Accept: q.accept})
	case q.verb == verbList:
		return c.list(q, gvk)
	}
	switch o := c.get(q.target); {
	case o == nil:
		return refusal(apierrors.NewNotFound(q.resource.GroupResource(), q.name))
	case q.subresource == "" || q.subresource == "status":
		return success(o.render(q.view()))
	default:
		return o.stamps.virtualReply(c.server.get(c.store, q.urlPath()), q.view())
	}
}

func (c *Cluster) get(t target) *object {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.table(t.resource).get(t.namespace, t.name)
}
