// Package manager makes a stock controller-runtime manager replayable.
//
// Gating requests is not enough. Work queues, the order of cached lists and the
// jitter of resyncs each let goroutines race, so each is brought under the
// scheduler here. The controllers themselves are not touched.
package manager

import (
	"cmp"
	"context"
	"fmt"
	"reflect"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/azsim/azsim/harness/internal/scheduler"
)

// A Host is one life of the process in which a manager runs.
type Host struct {
	Scheduler *scheduler.Scheduler
	Name      string
	// Cluster is the name of the cluster that the manager works on.
	Cluster string
	Life    context.Context
	Logger  logr.Logger
	// Webhooks are those of the cluster.
	Webhooks *Webhooks
	// Recover, when deferred, turns a panic into a failure of the run.
	Recover func()
}

// New returns a manager that opens no listener, once setup has added controllers
// and webhooks to it. They run in the scheduler's order.
func New(host Host, config *rest.Config, options manager.Options, setup func(manager.Manager) error) (manager.Manager, error) {
	// A goroutine that waits on a socket would stop the clock.
	options.Metrics.BindAddress, options.HealthProbeBindAddress, options.PprofBindAddress = "0", "0", "0"
	options.Controller.SkipNameValidation = new(true) // names are registered for the life of the program
	options.LeaderElectionNamespace = cmp.Or(options.LeaderElectionNamespace, metav1.NamespaceDefault)
	options.Logger = host.Logger
	if options.BaseContext == nil { // it says whose a request is, and keeps it off the network
		options.BaseContext = func() context.Context { return context.WithoutCancel(host.Life) }
	}
	host.orderCache(&options)
	webhooks := &webhookServer{Server: webhook.NewServer(webhook.Options{}), host: host, scheme: options.Scheme}
	options.WebhookServer = webhooks
	inner, err := manager.New(config, options)
	if err != nil {
		return nil, err
	}
	webhooks.awaitCache = inner.GetCache().WaitForCacheSync
	gated := &gatedManager{
		Manager: inner, host: host, names: map[string]int{}, events: scheduler.Lane{Name: "events " + host.Name + " " + host.Cluster},
	}
	if err := setup(gated); err != nil {
		return nil, err
	}
	return gated, nil
}

type gatedManager struct {
	manager.Manager
	host   Host
	events scheduler.Lane
	names  map[string]int // how many controllers have had each
}

// Add wraps the queue and the reconciler of each controller. The controller's
// type is internal to controller-runtime, but these fields are exported.
func (m *gatedManager) Add(runnable manager.Runnable) error {
	if run, plain := runnable.(manager.RunnableFunc); plain {
		return m.Manager.Add(manager.RunnableFunc(func(ctx context.Context) error {
			defer m.host.Recover()
			return run(ctx)
		}))
	}
	fields := reflect.Indirect(reflect.ValueOf(runnable))
	if fields.Kind() != reflect.Struct || !fields.FieldByName("NewQueue").IsValid() || !fields.FieldByName("Do").IsValid() {
		return m.Manager.Add(runnable)
	}
	name := fields.FieldByName("Name").String()
	// Gates are known by their controller's name, so two controllers cannot share one.
	if m.names[name]++; m.names[name] > 1 {
		name = fmt.Sprint(name, "-", m.names[name])
	}
	makeQueue, isPlain := reflect.TypeAssert[*newQueue](fields.FieldByName("NewQueue").Addr())
	if !isPlain {
		return fmt.Errorf("controller %q is not supported: its requests are not of type reconcile.Request (%T)", name, runnable)
	}
	reconciler, _ := reflect.TypeAssert[*reconcile.Reconciler](fields.FieldByName("Do").Addr()) // typed as the queue is
	*makeQueue = m.host.gateQueue(name, *makeQueue)
	*reconciler = &tracedReconciler{inner: *reconciler, host: m.host, controller: name}
	return m.Manager.Add(runnable)
}
