package gateway

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"syscall"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/azsim/azsim/harness/trace"
)

// KubeTransport carries caller's requests to the cluster at each one's host.
func (g *Gateway) KubeTransport(caller Caller) Transport {
	return func(r *http.Request) (*http.Response, error) {
		q, err := parseRequest(r)
		if err != nil {
			return nil, err
		}
		host := r.URL.Hostname()
		if q.resource.Resource == "" {
			// Discovery skips the gates: the RESTMapper holds a mutex around it, and a
			// second caller waiting for that mutex would stop the clock.
			if err := caller.Life.Err(); err != nil {
				return nil, err
			}
			return g.look(host, q).response(r)
		}

		x := &exchange{caller: caller, request: r, body: q.body, event: q.event()}
		if c := g.cluster(host); c != nil {
			x.event.Cluster = c.name
		}
		x.serve = func(refuse int) reply {
			answer := unreachable(host)
			if c := g.cluster(host); c != nil && refuse != 0 {
				answer = refusal(apierrors.NewGenericServerResponse(refuse, r.Method, q.resource.GroupResource(), q.name,
					"injected fault", 0, false))
			} else if c != nil {
				answer = c.serve(x, q)
			}
			x.event.Kube.Status, x.event.Detail = answer.status, strings.Join(q.lacking, "\n")
			return answer
		}
		return g.pass(x)
	}
}

// LookTransport serves reads that skip the gates and leave no trace.
func (g *Gateway) LookTransport() Transport {
	return func(r *http.Request) (*http.Response, error) {
		q, err := parseRequest(r)
		if err != nil {
			return nil, err
		}
		return g.look(r.URL.Hostname(), q).response(r)
	}
}

func (g *Gateway) look(host string, q *request) reply {
	switch c := g.cluster(host); {
	case c == nil:
		return unreachable(host)
	case q.verb != verbGet && q.verb != verbList:
		return refusal(apierrors.NewMethodNotSupported(q.resource.GroupResource(), q.verb))
	case q.resource.Resource == "":
		return c.server.discover(c.store, q)
	default:
		if converted := c.convertedRead(q); converted != nil {
			converted.looking = true
			return converted.read()
		}
		return c.read(q)
	}
}

func (g *Gateway) cluster(host string) *Cluster {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.clusters[strings.ToLower(host)]
}

func (c *Cluster) serve(x *exchange, q *request) reply {
	gvk, answer := c.server.describe(c.store, q)
	if answer.succeeded() {
		x.event.Kube.GVK = gvk
	}
	switch forbidden := c.authorize(x, q); {
	case forbidden != nil:
		return refusal(forbidden)
	case !answer.succeeded():
		return answer
	case q.malformed != nil:
		return refusal(apierrors.NewBadRequest("the body cannot be decoded: " + q.malformed.Error()))
	case reviewKind(q.resource) != "":
		return c.review(q, gvk)
	}
	switch q.verb {
	case verbGet, verbList:
		if converted := c.convertedRead(q); converted != nil {
			return converted.read()
		}
		return c.read(q)
	case verbWatch:
		if converted := c.convertedRead(q); converted != nil {
			return converted.watch(x, gvk)
		}
		return c.openWatch(x, q, gvk)
	default:
		answer, x.event.Kube.Changes = c.write(q)
		x.event.Kube.Name, x.event.Object = q.name, q.object() // generateName has been resolved
		return q.echoed(answer)
	}
}

func (q *request) event() trace.Event {
	named := *q
	named.name = cmp.Or(q.name, q.generateName)
	return trace.Event{Kind: trace.KindKube, Verb: q.verb, Object: named.object(), Kube: &trace.Kube{
		Resource: q.resource.Resource, Namespace: q.namespace, Name: q.name, Subresource: q.subresource, Body: q.body,
	}}
}

func unreachable(host string) reply {
	return reply{err: fmt.Errorf("no cluster of this run is at host %q: %w", host, syscall.ECONNREFUSED)}
}

var jsonHeader = http.Header{"Content-Type": {"application/json"}}

func success(body []byte) reply { return reply{status: http.StatusOK, header: jsonHeader, body: body} }

func refusal(err *apierrors.StatusError) reply {
	answer := reply{status: int(err.ErrStatus.Code), header: jsonHeader, body: encodeStatus(err.ErrStatus)}
	if details := err.ErrStatus.Details; details != nil && details.RetryAfterSeconds > 0 {
		answer.header = jsonHeader.Clone()
		answer.header.Set("Retry-After", strconv.Itoa(int(details.RetryAfterSeconds)))
	}
	return answer
}

func encodeStatus(status metav1.Status) []byte {
	status.APIVersion, status.Kind = "v1", "Status"
	return encode(status)
}

// encode marshals API types, which cannot fail to marshal.
func encode[T any](value T) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}
