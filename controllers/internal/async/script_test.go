package async

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/fake"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/controllers/credential"
	"github.com/azsim/azsim/controllers/internal/azure"
	"github.com/azsim/azsim/controllers/internal/requeue"
)

// exchange is a request that must come, as "METHOD NAME", and its answer.
type exchange struct {
	request    string
	status     int // zero breaks the connection
	body       string
	retryAfter string
	operation  bool // the answer names an operation to poll
}

// script is an ARM that answers exactly the requests it was told to expect.
type script struct {
	t        *testing.T
	expected []exchange
	last     *http.Request
}

func (s *script) Do(req *http.Request) (*http.Response, error) {
	got := req.Method + " " + path.Base(req.URL.Path)
	if len(s.expected) == 0 || s.expected[0].request != got {
		s.t.Fatalf("unexpected %s; still expecting %v", got, s.expected)
	}
	next := s.expected[0]
	s.expected, s.last = s.expected[1:], req
	if next.status == 0 {
		return nil, errors.New("connection reset")
	}
	header := http.Header{"Retry-After": {next.retryAfter}}
	if next.operation {
		header.Set("Azure-AsyncOperation",
			"https://management.azure.com/subscriptions/s/providers/Microsoft.Compute/locations/l/operations/op")
	}
	return &http.Response{
		Request: req, StatusCode: next.status, Header: header, Body: io.NopCloser(strings.NewReader(cmp.Or(next.body, "{}"))),
	}, nil
}

// pass is one reconcile: what it must send, and how it must end.
type pass struct {
	after   time.Duration
	do      func(*testing.T, *Operations) error
	sends   []exchange
	outcome string // "done", "error", or the delay of a Pending
	future  string // the type of the future left, if any
}

// play runs passes as one process would, and returns the last request.
func play(t *testing.T, passes ...pass) *http.Request {
	t.Helper()
	server := &script{t: t}
	options := &arm.ClientOptions{ClientOptions: azcore.ClientOptions{Transport: server}}
	client, err := azure.NewClients(credential.Fixed(&fake.TokenCredential{}), options, nil).For(credential.Identity{})
	if err != nil {
		t.Fatal(err)
	}
	o := &Operations{Azure: client, Progress: &infrav1.Progress{}, Cluster: "demo", Budget: 2 * time.Second, Requeue: 15 * time.Second}
	for i, p := range passes {
		time.Sleep(p.after)
		server.expected = p.sends
		err := p.do(t, o)
		outcome := "done"
		if pending, ok := requeue.AsPending(err); ok {
			outcome = pending.After.String()
		} else if err != nil {
			outcome = "error"
		}
		future, _ := o.Future(vm)
		if outcome != p.outcome || future.Type != p.future || len(server.expected) > 0 {
			t.Fatalf("pass %d: %s (%v), future %q, never sent %v; want %s, future %q",
				i, outcome, err, future.Type, server.expected, p.outcome, p.future)
		}
	}
	return server.last
}
