package harness_test

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"sync/atomic"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"
	. "github.com/onsi/gomega"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
)

// runLinked runs a manager as the process "linked", and restarts it once.
func runLinked(t *testing.T, options harness.Options, setup func(*harness.Process, ctrl.Manager) error) *harness.Result {
	t.Helper()
	return must(t, bare).Run(t.Context(), options, func(w *harness.World) error {
		err := w.Start("linked", func(p *harness.Process) error {
			return p.StartManager(w.Kube(), ctrl.Options{}, func(mgr ctrl.Manager) error { return setup(p, mgr) })
		})
		return cmp.Or(err, w.Client().Create(w.Context(), widget("a")), w.Advance(time.Second), w.Restart("linked"), w.Advance(time.Second))
	})
}

// running has a manager run a function.
func running(f func(context.Context, *harness.Process)) func(*harness.Process, ctrl.Manager) error {
	return func(p *harness.Process, mgr ctrl.Manager) error {
		return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
			f(ctx, p)
			return nil
		}))
	}
}

func fetch(ctx context.Context, transport http.RoundTripper, url string) {
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, url, nil) // the URLs are sound
	if response, err := (&http.Client{Transport: transport}).Do(request); err == nil {
		_ = response.Body.Close()
	}
}

func TestLinkedClientNeverReachesTheNetwork(t *testing.T) {
	var connections atomic.Int32
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ConnState = func(net.Conn, http.ConnState) { connections.Add(1) }
	server.StartTLS()
	defer server.Close()
	address := server.Listener.Addr().String()

	for name, test := range map[string]struct {
		host string
		try  func(context.Context, *harness.Process)
	}{
		"the SDK's default client": {address, func(_ context.Context, p *harness.Process) {
			options := &arm.ClientOptions{}
			options.Cloud.Services = map[cloud.ServiceName]cloud.ServiceConfiguration{cloud.ResourceManager: {Endpoint: server.URL,
				Audience: server.URL}}
			options.Retry.MaxRetries = -1
			groups, _ := armresources.NewResourceGroupsClient(fakearm.Subscription, p.AzureCredential(), options)
			_, _ = groups.Get(context.Background(), "group", nil)
		}},
		"a copy of the default transport": {address, func(context.Context, *harness.Process) {
			fetch(context.Background(), http.DefaultTransport.(*http.Transport).Clone(), server.URL)
		}},
		"a transport of its own": {address, func(ctx context.Context, _ *harness.Process) { fetch(ctx, &http.Transport{}, server.URL) }},
		"a dial": {address, func(ctx context.Context, _ *harness.Process) {
			_, _ = new(net.Dialer).DialContext(ctx, "tcp", address)
		}},
		"a name": {"azsim.invalid", func(context.Context, *harness.Process) {
			fetch(context.Background(), &http.Transport{}, "https://azsim.invalid./")
		}},
	} {
		result := runLinked(t, harness.Options{}, running(test.try))
		NewWithT(t).Expect(result.Violation).To(MatchError(MatchRegexp("^no-network: a client tried to reach "+
			test.host+" .*as a program")), name)
	}
	NewWithT(t).Expect(connections.Load()).To(BeZero())
}

func TestDefaultTransportLeadsToAzure(t *testing.T) {
	result := runLinked(t, harness.Options{}, running(func(ctx context.Context, _ *harness.Process) {
		fetch(ctx, http.DefaultTransport, "https://management.azure.com/subscriptions?api-version=2022-12-01")
	}))
	NewWithT(t).Expect(result.Violation).To(BeNil())
	NewWithT(t).Expect(result.Trace).To(ContainElement(And(HaveField("Kind", trace.KindARM),
		HaveField("Actor", "linked"), HaveField("Outcome", "401"))))
}

func TestControllersOfOneNameReplay(t *testing.T) {
	digests := map[string]bool{}
	for range 10 {
		result := runLinked(t, harness.Options{}, func(_ *harness.Process, mgr ctrl.Manager) (err error) {
			for _, wait := range []time.Duration{100 * time.Millisecond, 170 * time.Millisecond} {
				err = cmp.Or(err, ctrl.NewControllerManagedBy(mgr).For(&corev1.ConfigMap{}).Complete(
					reconcile.Func(func(context.Context, ctrl.Request) (ctrl.Result, error) {
						return ctrl.Result{RequeueAfter: wait}, nil
					})))
			}
			return err
		})
		NewWithT(t).Expect(result.Trace).To(ContainElement(HaveField("Verb", "configmap-2")))
		digests[result.Digest] = true
	}
	NewWithT(t).Expect(digests).To(HaveLen(1))
}

func TestMetricsCanBeRegisteredAtEachStart(t *testing.T) {
	result := runLinked(t, harness.Options{}, func(*harness.Process, ctrl.Manager) error {
		metrics.Registry.MustRegister(prometheus.NewCounter(prometheus.CounterOpts{Name: "widgets_total"}))
		prometheus.MustRegister(prometheus.NewCounter(prometheus.CounterOpts{Name: "widgets_total"}))
		return nil
	})
	NewWithT(t).Expect(result.Violation).To(BeNil())
}

func TestGlobalAndVerboseLogsAreKept(t *testing.T) {
	result := runLinked(t, harness.Options{Logs: true, Verbosity: 2}, running(func(ctx context.Context, _ *harness.Process) {
		ctrl.Log.WithValues("by", "ctrl").Info("first")
		klog.V(2).Info("second")
		ctrl.LoggerFrom(ctx).V(2).Info("third")
		ctrl.LoggerFrom(ctx).V(3).Info("fourth")
	}))
	g := NewWithT(t)
	g.Expect(logOf(t, result, "global")).To(ContainElements(MatchRegexp(`first.*ctrl`), ContainSubstring("second")))
	g.Expect(logOf(t, result, "linked")).To(And(ContainElement(ContainSubstring("third")), Not(ContainElement(ContainSubstring("fourth")))))
}

func TestPanicOutsideAReconcile(t *testing.T) {
	const variable = "AZSIM_TEST_PANIC"
	if os.Getenv(variable) != "" {
		runLinked(t, harness.Options{Seed: 77}, running(func(context.Context, *harness.Process) { go panic("in a goroutine") }))
	}
	g := NewWithT(t)
	result := runLinked(t, harness.Options{}, running(func(context.Context, *harness.Process) { panic("in a runnable") }))
	g.Expect(result.Violation).To(MatchError(HavePrefix("no-panic: in a runnable")))

	dying := exec.Command(must(t, os.Executable), "-test.run=^"+t.Name()+"$")
	dying.Env = append(os.Environ(), variable+"=1")
	out, _ := dying.CombinedOutput()
	g.Expect(string(out)).To(MatchRegexp(`panic: in a goroutine\s+goroutine .*azsim seed.*77`))
}
