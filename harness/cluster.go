package harness

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/azsim/azsim/harness/internal/gateway"
	gated "github.com/azsim/azsim/harness/internal/manager"
)

// A Cluster is one Kubernetes cluster of a run.
type Cluster struct {
	world      *World
	name, host string
	inner      *gateway.Cluster
	webhooks   gated.Webhooks
	closed     bool // guarded by world.mu
}

// Kube returns the cluster that every world starts with, named "management".
func (w *World) Kube() *Cluster {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.clusters[0]
}

// Client returns the client with which the test itself acts on [World.Kube]. Its
// requests take virtual time, and are traced as those of "user".
func (w *World) Client() client.Client { return w.Actor(userName).Client(w.Kube()) }

// Cluster returns the open cluster of that name, or nil.
func (w *World) Cluster(name string) *Cluster {
	for _, c := range w.openClusters() {
		if c.name == name {
			return c
		}
	}
	return nil
}

// AddManagementCluster adds an empty cluster on the API server of [Config.Kube].
func (w *World) AddManagementCluster(name string) (*Cluster, error) {
	return w.addCluster(name, name+".azsim.test", w.harness.management)
}

// AddWorkloadCluster adds an empty cluster on the embedded API server. Clients
// made from a kubeconfig without TLS settings reach it at host, whatever the
// port. Any goroutine of the run may call it.
func (w *World) AddWorkloadCluster(name, host string) (*Cluster, error) {
	return w.addCluster(name, host, w.harness.workload)
}

func (w *World) addCluster(name, host string, server *gateway.Server) (*Cluster, error) {
	c := &Cluster{world: w, name: name, host: host}
	if _, err := url.Parse("https://" + host); err != nil || name == "" || host == "" {
		return nil, fmt.Errorf("cluster %q at %q: want a name and a host", name, host)
	}
	for _, other := range w.openClusters() {
		if other.name == name || other.hostname() == c.hostname() {
			return nil, fmt.Errorf("cluster %q at %s: there is a cluster %q at %s already", name, host, other.name, other.host)
		}
	}

	var err error
	webhooks := gateway.Webhooks{Transport: gateway.Transport(c.callService), Conventional: c.webhooks.Conventional}
	began := w.wallTime()
	w.watchdog.Pause(func() { c.inner, err = w.gateway.AddCluster(name, c.hostname(), server, webhooks) })
	if err != nil {
		err = fmt.Errorf("starting cluster %q: %w", name, err)
		w.scheduler.Stop(err)
		return nil, err
	}
	took := w.wallTime().Sub(began)
	w.mu.Lock()
	defer w.mu.Unlock()
	if server != w.harness.workload { // envtest may have had to start a server
		w.away += took
	}
	w.clusters = append(w.clusters, c)
	return c, nil
}

func (w *World) wallTime() (now time.Time) {
	w.harness.executor.Outside(func(func(func())) { now = time.Now() })
	return now
}

func (w *World) openClusters() []*Cluster {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(w.clusters), func(c *Cluster) bool { return c.closed })
}

func (w *World) releaseClusters() (err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, c := range w.clusters {
		err = errors.Join(err, c.inner.Release())
	}
	return err
}

// Name returns the name that events of the cluster carry.
func (c *Cluster) Name() string { return c.name }

func (c *Cluster) hostname() string { return (&url.URL{Host: c.host}).Hostname() }

// Reader returns a client that only looks: it takes no time, leaves no trace and
// sees the present. It calls no conversion webhook, so a kind that has one can be
// read only in the version in which it is stored.
func (c *Cluster) Reader() client.Reader { return c.inner.Reader(c.world.harness.scheme) }

// Objects returns the JSON of every object of a kind, ordered by namespace and
// name. It looks as [Cluster.Reader] does, but decodes and copies nothing, so the
// bytes must not be changed. A kind with a conversion webhook comes as it is stored.
func (c *Cluster) Objects(kind schema.GroupKind) [][]byte { return c.inner.Documents(kind) }

// Look returns the cluster's API, for reads only and whatever a request's host.
// It looks as [Cluster.Reader] does, and also works during [World.Outside].
func (c *Cluster) Look() http.RoundTripper {
	look := c.world.gateway.LookTransport()
	return gateway.Transport(func(r *http.Request) (*http.Response, error) {
		r = r.Clone(r.Context())
		r.URL.Host = c.host
		return look(r)
	})
}

// Kubeconfig returns a kubeconfig by which code in the run reaches the cluster.
// Give its clients the [Process.UserAgent] of their process, so that their
// requests are traced as its own and end when it crashes.
func (c *Cluster) Kubeconfig() []byte {
	return fmt.Appendf(nil, `apiVersion: v1
kind: Config
current-context: %[1]q
clusters: [{name: %[1]q, cluster: {server: %[2]q}}]
contexts: [{name: %[1]q, context: {cluster: %[1]q, user: admin}}]
users: [{name: admin, user: {token: %[3]s}}]
`, c.name, "https://"+c.host, gateway.AdministratorToken)
}

// Close takes the cluster off the network, as when its last machine has gone.
// Its name and host may then be used again.
func (c *Cluster) Close() {
	c.world.mu.Lock()
	c.closed = true
	c.world.mu.Unlock()
	c.inner.Shut()
}
