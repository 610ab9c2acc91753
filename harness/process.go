package harness

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/azsim/azsim/harness/internal/child"
	"github.com/azsim/azsim/harness/internal/gateway"
	gated "github.com/azsim/azsim/harness/internal/manager"
	"github.com/azsim/azsim/harness/internal/scheduler"
)

// A Process is a named controller from its start to its crash or exit. Everything
// that it is given stops working at that moment, and a restart makes a new Process.
type Process struct {
	world        *World
	registration *registration
	userAgent    string
	ctx          context.Context
	kill         context.CancelFunc
	logger       logr.Logger
	account      gateway.ServiceAccount
	began        time.Duration

	// Of a program only:
	child              *child.Child
	ready, terminating atomic.Bool

	mu      sync.Mutex
	clients map[*Cluster]client.Client
}

// Name returns the name that the process's events carry. The fake knows it by
// the same name.
func (p *Process) Name() string { return p.registration.name }

// Context ends when the process crashes. It carries the process's logger.
func (p *Process) Context() context.Context { return p.ctx }

// UserAgent tells this life of the process from every other caller. A client
// made from a [Cluster.Kubeconfig] should send it.
func (p *Process) UserAgent() string { return p.userAgent }

// UseServiceAccount makes the process a service account of a cluster, where it
// may then do only what RBAC allows. Until then, and in other clusters, it is an
// administrator. Call it before the process's clients and managers are made.
func (p *Process) UseServiceAccount(c *Cluster, namespace, name string) {
	p.account = gateway.ServiceAccount{Cluster: c.name, Namespace: namespace, Name: name}
}

func (p *Process) caller() gateway.Caller {
	return gateway.Caller{Name: p.Name(), Life: p.ctx, Account: p.account, Program: p.registration.replica != nil}
}

// Config returns the configuration of the process's clients for a cluster.
func (p *Process) Config(c *Cluster) *rest.Config {
	return &rest.Config{
		Host: "https://" + c.host, Transport: p.world.gateway.KubeTransport(p.caller()), UserAgent: p.userAgent,
		QPS: -1, ContentConfig: rest.ContentConfig{ContentType: runtime.ContentTypeJSON},
		WarningHandlerWithContext: rest.NoWarnings{},
	}
}

// Client returns a client without a cache.
func (p *Process) Client(c *Cluster) client.Client {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.clients[c] == nil {
		made, err := client.New(p.Config(c), client.Options{Scheme: p.world.harness.scheme})
		if err != nil {
			panic(err) // New makes no request, and the host has been checked
		}
		p.clients[c] = made
	}
	return p.clients[c]
}

// AzureOptions returns the options of the process's Azure SDK clients.
func (p *Process) AzureOptions() *arm.ClientOptions {
	a := p.world.azure
	return a.clientOptions(p.world.gateway.AzureTransport(p.caller(), a.transport(p.Name())))
}

// AzureCredential returns the credential of the process's Azure SDK clients.
func (p *Process) AzureCredential() azcore.TokenCredential { return p.world.azure.credential(p.Name()) }

// StartManager makes a stock manager, lets setup add controllers to it, and runs
// it until the process crashes. The manager opens no listeners, and its Scheme
// is the harness's unless options give one.
//
// Webhooks that setup registers are called as the cluster's webhook configurations
// and CRDs say. A kind that no configuration names has the admission webhooks
// under its conventional paths, which are the builder's. While no process that
// serves those is up, writes to the kind fail.
//
// If the manager gives up, as when it loses its lease, the process exits, and is
// restarted ten seconds later as a kubelet would restart it.
func (p *Process) StartManager(c *Cluster, options manager.Options, setup func(manager.Manager) error) error {
	s := p.world.scheduler
	options.Scheme = cmp.Or(options.Scheme, p.world.harness.scheme)
	host := gated.Host{
		Scheduler: s, Name: p.Name(), Cluster: c.name, Life: p.ctx, Logger: p.logger, Webhooks: &c.webhooks, Recover: p.world.stopOnPanic,
	}
	mgr, err := gated.New(host, p.Config(c), options, setup)
	if err != nil {
		return err
	}
	// The gate keeps the manager from racing with the rest of the start function,
	// and its timers from falling together with those of other managers.
	id := "manager " + p.Name() + " " + c.name
	s.Post(&scheduler.Gate{ID: id, Life: p.ctx, Delay: scheduler.Delay{Usual: time.Millisecond}, Open: func() {
		s.Reseed(id)
		go func() { p.exit(cmp.Or(mgr.Start(p.ctx), errors.New("its manager stopped"))) }()
	}})
	return nil
}
