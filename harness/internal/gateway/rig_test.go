package gateway_test

import (
	"context"
	"log"
	"net/http"
	"runtime"
	"testing"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"
	typedcore "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/azsim/azsim/harness/internal/apiserver"
	"github.com/azsim/azsim/harness/internal/bubble"
	"github.com/azsim/azsim/harness/internal/embedded"
	"github.com/azsim/azsim/harness/internal/gateway"
	"github.com/azsim/azsim/harness/internal/scheduler"
	"github.com/azsim/azsim/harness/trace"
)

var server *gateway.Server

func TestMain(m *testing.M) {
	klog.SetLogger(logr.Discard())
	backend, err := embedded.New(nil)
	if err != nil {
		log.Fatal(err)
	}
	server = gateway.NewServer(backend, bubble.NewExecutor(), nil)
	m.Run()
}

// A rig is a scheduler, a gateway and one cluster, with a stock client that
// prefers protobuf, as a program's does.
type rig struct {
	t         *testing.T
	scheduler *scheduler.Scheduler
	cluster   *gateway.Cluster
	config    *rest.Config
	client    *kubernetes.Clientset
	// crash ends the client's life.
	crash context.CancelFunc
	// verdict and lag are the faults, for every request and every watch event.
	verdict gateway.Verdict
	lag     time.Duration
}

func (r *rig) Intercept(trace.Event) gateway.Verdict { return r.verdict }
func (r *rig) Lag(trace.Event) time.Duration         { return r.lag }

// run calls main in a new rig on virtual time, and returns the trace.
func run(t *testing.T, main func(context.Context, *rig)) []trace.Event {
	t.Helper()
	defer scheduler.TakeGlobals()()
	r, watchdog := &rig{t: t}, &bubble.Watchdog{}
	hang := bubble.Run(watchdog, time.Minute, func() {
		r.scheduler = scheduler.New(scheduler.Options{Deliver: func(trace.Event) {}, BeforeStep: func() error {
			if watchdog.Beat(); r.scheduler.Elapsed() > 24*time.Hour {
				t.Error("the test waited for a day")
				return context.DeadlineExceeded
			}
			return nil
		}})
		r.scheduler.Run(func() {
			defer r.scheduler.Stop(nil)
			r.connect()
			main(r.scheduler.Context(), r)
		})
	})
	if hang != nil {
		t.Fatal(hang)
	}
	return r.scheduler.Events()
}

func (r *rig) connect() {
	g := gateway.New(r.scheduler, r)
	var err error
	noWebhooks := gateway.Webhooks{Conventional: func(schema.GroupVersionKind, apiserver.Phase) (_, _ string) { return "", "" }}
	r.cluster, err = g.AddCluster("test", "cluster.test", server, noWebhooks)
	r.must(err)

	var life context.Context
	life, r.crash = context.WithCancel(r.scheduler.Context())
	r.config = &rest.Config{
		Host: "https://cluster.test", Transport: g.KubeTransport(gateway.Caller{Name: "client", Life: life}), QPS: -1,
	}
	r.client, err = kubernetes.NewForConfig(r.config)
	r.must(err)
}

// must ends the run at an error.
func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Error(err)
		runtime.Goexit()
	}
}

// ok is must for a call whose result is not needed.
func (r *rig) ok(_ any, err error) {
	r.t.Helper()
	r.must(err)
}

func (r *rig) wait(d time.Duration) { r.ok(r.scheduler.Wait(d, nil)) }

// expect reports a value that is not the wanted one.
func expect[T comparable](r *rig, what string, got, want T) {
	r.t.Helper()
	if got != want {
		r.t.Errorf("at %v, %s = %v; want %v", r.scheduler.Elapsed(), what, got, want)
	}
}

func (r *rig) configMaps() typedcore.ConfigMapInterface {
	return r.client.CoreV1().ConfigMaps(metav1.NamespaceDefault)
}

func (r *rig) add(ctx context.Context, name string) error {
	_, err := r.configMaps().Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	return err
}

func (r *rig) stored(kind string) int { return len(r.cluster.Documents(schema.GroupKind{Kind: kind})) }

// observe has see called with each of the client's later requests, as it is on the wire.
func (r *rig) observe(see func(*http.Request)) {
	inner := r.config.Transport
	r.config.Transport = gateway.Transport(func(request *http.Request) (*http.Response, error) {
		see(request)
		return inner.RoundTrip(request)
	})
	var err error
	r.client, err = kubernetes.NewForConfig(r.config)
	r.must(err)
}

func count(events []trace.Event, kind trace.Kind, verb string) (n int) {
	for _, e := range events {
		if e.Kind == kind && e.Verb == verb {
			n++
		}
	}
	return n
}
