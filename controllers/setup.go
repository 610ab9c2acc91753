// Package controllers is a Cluster API infrastructure provider for Azure that
// reads upstream's manifests. It is ordinary controller-runtime code on the
// stock Azure SDK, and knows nothing of the simulator that usually runs it.
package controllers

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/azsim/azsim/controllers/credential"
	"github.com/azsim/azsim/controllers/defect"
	"github.com/azsim/azsim/controllers/internal/aks"
	"github.com/azsim/azsim/controllers/internal/asomanaged"
	"github.com/azsim/azsim/controllers/internal/azure"
	"github.com/azsim/azsim/controllers/internal/cluster"
	"github.com/azsim/azsim/controllers/internal/loop"
	"github.com/azsim/azsim/controllers/internal/machine"
	"github.com/azsim/azsim/controllers/internal/machinetemplate"
	"github.com/azsim/azsim/controllers/internal/pool"
	"github.com/azsim/azsim/controllers/internal/poolmachine"
)

// Options configures the provider. Credential and Workloads are required.
type Options struct {
	// Credential logs in for each identity. It is required.
	Credential    credential.Factory
	ClientOptions *arm.ClientOptions // nil means the public cloud
	// Workloads reads the Nodes of workload clusters.
	Workloads Workloads
	// Intervals are the provider's timers.
	Intervals Intervals
	// Defects are the historical bugs to put back. The zero value has none.
	Defects defect.Set
	// ASOManaged adds the controllers of the AzureASOManaged kinds, as upstream's feature gate ASOAPI does.
	ASOManaged bool
}

// Workloads reads workload clusters. Cluster API's ClusterCache is one.
type Workloads interface {
	GetReader(ctx context.Context, cluster client.ObjectKey) (client.Reader, error)
}

// Intervals are the provider's timers. A zero field has the default shown.
type Intervals struct {
	Debounce    time.Duration // least time between successful reconciles of one object: 10s; negative turns it off
	APICall     time.Duration // how long a reconcile polls an operation before it stores a future: 2s
	Requeue     time.Duration // wait before a future is polled again: 15s
	ASORequeue  time.Duration // wait before an ASO object is looked at again: 20s
	PoolRequeue time.Duration // wait before an unsettled pool or instance is looked at again: 30s
	Resync      time.Duration // wait before a settled object is compared with Azure again: 10m
}

// Setup adds the provider's controllers to a manager whose scheme has been through [AddToScheme].
func Setup(_ context.Context, mgr ctrl.Manager, options Options) error {
	if options.Credential == nil || options.Workloads == nil {
		return errors.New("controllers: Options.Credential and Options.Workloads are required")
	}
	given := options.Intervals
	env := &loop.Env{
		Client:    mgr.GetClient(),
		Live:      mgr.GetAPIReader(),
		Workloads: options.Workloads.GetReader,
		Azure:     azure.NewClients(options.Credential, options.ClientOptions, options.Defects),
		Defects:   options.Defects,
		Intervals: loop.Intervals{
			Debounce:    cmp.Or(given.Debounce, 10*time.Second),
			APICall:     cmp.Or(given.APICall, 2*time.Second),
			Requeue:     cmp.Or(given.Requeue, 15*time.Second),
			ASORequeue:  cmp.Or(given.ASORequeue, 20*time.Second),
			PoolRequeue: cmp.Or(given.PoolRequeue, 30*time.Second),
			Resync:      cmp.Or(given.Resync, 10*time.Minute),
		},
	}
	for _, setup := range reconcilers {
		if err := setup(mgr, env); err != nil {
			return err
		}
	}
	if options.ASOManaged {
		return asomanaged.Setup(mgr, env)
	}
	return nil
}

var reconcilers = []func(ctrl.Manager, *loop.Env) error{
	cluster.Setup,
	machine.Setup,
	machinetemplate.Setup,
	pool.Setup,
	poolmachine.Setup,
	aks.Setup,
}
