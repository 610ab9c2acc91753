package envtest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/tidwall/sjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/azsim/azsim/harness/internal/apiserver"
)

// cluster is one run's use of a control plane, which other runs use before and after it.
type cluster struct {
	backend *backend
	server  *server
	// registry keeps the cluster's CRDs and webhook configurations.
	registry apiserver.Cluster
	closed   atomic.Bool
}

func (c *cluster) Do(in apiserver.Request) (apiserver.Response, error) {
	if c.closed.Load() {
		return apiserver.Response{}, errors.New("the cluster is closed")
	}
	_, info, err := in.Describe()
	if err != nil {
		return apiserver.Failure(http.StatusBadRequest, metav1.StatusReasonBadRequest, err.Error()), nil
	}
	if refusal, refused := apiserver.Refuse(info); refused {
		return refusal, nil
	}
	if !info.IsResourceRequest {
		return c.discover(in, info.Path)
	}
	resource := schema.GroupResource{Group: info.APIGroup, Resource: info.Resource}
	definition := c.Definitions()[resource]
	switch {
	case definition != nil:
		if err := c.server.define(definition); err != nil {
			return apiserver.Response{}, err
		}
		if definition.Converts() {
			return c.server.webhooks.conversions.Serve(in, c.server.do)
		}
	case resource == apiserver.CRDs, c.inRegistry(resource.Group):
		return c.registry.Do(in)
	}
	return c.server.do(in)
}

func (c *cluster) Definitions() apiserver.Definitions { return c.registry.Definitions() }

func (c *cluster) Stored(resource schema.GroupResource, namespace, name string) ([]byte, error) {
	found, err := callEtcd(c.server.storage, "range", keyRange{Key: []byte(apiserver.StorageKey(resource, namespace, name))})
	if err != nil || len(found) == 0 {
		return nil, err
	}
	return sjson.SetBytes(found[0].Value, "metadata.resourceVersion", found[0].Revision)
}

func (c *cluster) Close() error {
	if c.closed.Swap(true) {
		return nil
	}
	return errors.Join(c.registry.Close(), c.backend.giveBack(c.server))
}

// do sends a request, and answers its admission reviews on the caller's
// goroutine, so that Admit never outlasts the request.
func (s *server) do(in apiserver.Request) (apiserver.Response, error) {
	if in.Admit == nil {
		return s.send(in, "")
	}
	call := s.webhooks.open()
	defer s.webhooks.finish(call)

	var response apiserver.Response
	sent := make(chan error, 1)
	go func() {
		var err error
		response, err = s.send(in, call.id)
		sent <- err
	}()
	for {
		select {
		case err := <-sent:
			return response, err
		case review := <-call.reviews:
			began := time.Now()
			review.answer <- in.Admit(review.phase, review.request)
			if time.Since(began) >= webhookTimeout {
				late := fmt.Errorf("%s %s spent over %v of wall time in a webhook, which envtest does not allow: use the embedded server",
					in.Method, in.URI, webhookTimeout)
				return apiserver.Response{}, errors.Join(late, <-sent)
			}
		}
	}
}

func (s *server) send(in apiserver.Request, callID string) (apiserver.Response, error) {
	request, err := http.NewRequest(in.Method, s.url+in.URI, bytes.NewReader(in.Body))
	if err != nil {
		return apiserver.Response{}, err
	}
	request.Header = http.Header{"Accept": {in.Accept}, "Content-Type": {in.ContentType}, "User-Agent": {in.UserAgent}}
	if callID != "" {
		markCall(request.Header, callID)
	}
	response, err := s.client.Do(request)
	if err != nil {
		return apiserver.Response{}, fmt.Errorf("envtest's kube-apiserver: %w", err)
	}
	defer response.Body.Close() //nolint:errcheck // it has been read
	body, err := io.ReadAll(response.Body)
	return apiserver.NewResponse(response.StatusCode, response.Header, body), err
}
