package gateway

import (
	"context"
	"fmt"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/azsim/azsim/harness/internal/apiserver"
	"github.com/azsim/azsim/harness/internal/rbac"
)

// A Cluster is one run's view of one Kubernetes cluster.
type Cluster struct {
	gateway     *Gateway
	name, host  string
	server      *Server
	store       apiserver.Cluster
	life        context.Context
	stop        context.CancelFunc
	controllers *controllers
	webhooks    Webhooks

	// writing makes a write and its mirroring one act. Only on the wall clock is
	// it ever contended.
	writing sync.Mutex
	// nextUIDs holds the uids that webhooks or dry runs have shown for objects that
	// are not stored yet. It is guarded by writing.
	nextUIDs map[string]string

	mu sync.Mutex
	mirror
	watches       []*watch
	watchesOpened int
	knownHooks    derived[[]*hook]
	knownPolicy   derived[*rbac.Policy]
}

var namespaceResource = corev1.SchemeGroupVersion.WithResource("namespaces")

// AddCluster serves a new, empty cluster at host. It can take seconds of wall
// time, during which virtual time stands still.
func (g *Gateway) AddCluster(name, host string, server *Server, webhooks Webhooks) (*Cluster, error) {
	if other := g.cluster(host); other != nil {
		return nil, fmt.Errorf("host %q already serves cluster %q", host, other.name)
	}
	c := &Cluster{
		gateway: g, name: name, host: strings.ToLower(host), server: server, webhooks: webhooks,
		mirror: newMirror(), nextUIDs: map[string]string{},
	}
	var err error
	server.executor.Outside(func(func(func())) { c.store, err = server.backend.Open() })
	if err != nil {
		return nil, err
	}
	c.life, c.stop = context.WithCancel(g.scheduler.Context())
	c.controllers = newControllers(c)

	for _, crd := range server.crds {
		c.put(crd)
	}
	for _, namespace := range []string{metav1.NamespaceDefault, corev1.NamespaceNodeLease, metav1.NamespacePublic, metav1.NamespaceSystem} {
		if _, err := c.readBack(target{resource: namespaceResource, name: namespace}); err != nil {
			return nil, fmt.Errorf("%w (closing the cluster: %v)", err, c.Release()) //nolint:errorlint // the first error is the cause
		}
	}

	g.mu.Lock()
	defer g.mu.Unlock()
	g.clusters[c.host] = c
	return c, nil
}

// Shut takes the cluster off the network: its watches end, and further requests
// are refused.
func (c *Cluster) Shut() {
	c.gateway.mu.Lock()
	if c.gateway.clusters[c.host] == c {
		delete(c.gateway.clusters, c.host)
	}
	c.gateway.mu.Unlock()
	c.BreakWatches(func(string, string) bool { return true })
	c.stop()
}

// Release gives the cluster back to its server, once nothing uses it any more.
func (c *Cluster) Release() (err error) {
	c.server.executor.Outside(func(func(func())) { err = c.store.Close() })
	return err
}
