package embedded

// Controllers apply the same object at every reconcile. An apply that changed
// nothing will change nothing again for as long as only the status is written.

import (
	"context"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/azsim/azsim/harness/internal/apiserver"
)

// reapply serves a server-side apply. It leaves to serve, the real handler, any
// that it has not already seen to do nothing.
func (c *cluster) reapply(ctx context.Context, kind *customKind, in apiserver.Request, info *request.RequestInfo,
	serve func() apiserver.Response,
) (apiserver.Response, error) {
	body := gjson.ParseBytes(in.Body)
	if info.Subresource != "" || !gjson.ValidBytes(in.Body) ||
		body.Get("status").Exists() || body.Get("metadata.resourceVersion").Exists() {
		return apiserver.Response{}, errNotPlain
	}
	key, apply := storageKey(info), in.UserAgent+"\n"+in.URI+"\n"+string(in.Body)
	old, err := c.load(ctx, key, kind)
	if err != nil {
		return apiserver.Response{}, err
	}
	if old.idleApply == apply {
		return old.response(), nil
	}
	response := serve()
	idle := gjson.GetBytes(response.Body, "metadata.resourceVersion").Int() == old.revision && !strings.Contains(in.URI, "dryRun")
	if response.Status == http.StatusOK && idle && response.Header["Warning"] == nil {
		noted := *old
		noted.idleApply = apply
		c.decoded.Store(key, &noted)
	}
	return response, nil
}
