package harness

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"runtime/pprof"
	"strconv"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/azsim/azsim/harness/internal/gateway"
)

// Linked processes share the globals of one Go program. This file makes the ones
// that controllers use belong to the run.

type processKey struct{}

// defaultTransport carries the requests of clients that were given no transport,
// such as those made from a kubeconfig, to a cluster or to Azure.
func (w *World) defaultTransport() gateway.Transport {
	return func(r *http.Request) (*http.Response, error) {
		caller := gateway.Caller{Name: "unknown", Life: w.Context()}
		if p := w.sender(r); p != nil {
			caller = p.caller()
		}
		if isAzure(strings.ToLower(r.URL.Hostname())) {
			return w.gateway.AzureTransport(caller, w.azure.transport(caller.Name)).RoundTrip(r)
		}
		return w.gateway.KubeTransport(caller).RoundTrip(r)
	}
}

// sender returns the process that a request's user agent or its context names, or nil.
func (w *World) sender(r *http.Request) *Process {
	name, rest, _ := strings.Cut(r.UserAgent(), "/")
	life := rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789"))]
	w.mu.Lock()
	defer w.mu.Unlock()
	if p := w.agents[name+"/"+life]; p != nil {
		return p
	}
	p, _ := r.Context().Value(processKey{}).(*Process)
	return p
}

// refuseHost fails the run for a linked client that tried to reach the network.
func (w *World) refuseHost(host string) error {
	violation := &Violation{Invariant: invariantNetwork, Message: fmt.Sprintf(
		"a client tried to reach %s on the real network, and was stopped. Give it the process's AzureOptions or Config. "+
			"If the controller has no place for those, run it as a program (sim build)", host)}
	w.fail(violation)
	return violation
}

// labelled runs f so that the stack of each goroutine that it starts shows the
// seed. Nothing can recover from a panic in one of a controller's own goroutines,
// and that stack is then all that is printed.
func labelled(seed uint64, f func()) {
	showLabels()
	pprof.Do(context.Background(), pprof.Labels("azsim seed", strconv.FormatUint(seed, 10)), func(context.Context) { f() })
}

var showLabels = sync.OnceFunc(func() {
	_ = os.Setenv("GODEBUG", os.Getenv("GODEBUG")+",tracebacklabels=1") // fails only on a bad name
})

// replaceMetrics lets a process register the metrics that an earlier life or run
// registered, as it could in a new Pod, until restore is called.
func replaceMetrics() (restore func()) {
	registry, registerer := metrics.Registry, prometheus.DefaultRegisterer
	prometheus.DefaultRegisterer = replacer{registerer}
	metrics.Registry = struct {
		prometheus.Registerer
		prometheus.Gatherer
	}{replacer{registry}, registry}
	return func() { metrics.Registry, prometheus.DefaultRegisterer = registry, registerer }
}

// A replacer takes a collector in the place of an equal one.
type replacer struct{ prometheus.Registerer }

func (r replacer) Register(c prometheus.Collector) error {
	err := r.Registerer.Register(c)
	if taken, ok := errors.AsType[prometheus.AlreadyRegisteredError](err); ok && r.Unregister(taken.ExistingCollector) {
		return r.Registerer.Register(c)
	}
	return err
}

func (r replacer) MustRegister(collectors ...prometheus.Collector) {
	for _, c := range collectors {
		if err := r.Register(c); err != nil {
			panic(err)
		}
	}
}
