// Package controllers is a Cluster API infrastructure provider for Azure that
// reads upstream's manifests. It is ordinary controller-runtime code on the
// stock Azure SDK, and knows nothing of the simulator that usually runs it.
package controllers

import (
	"context"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/azsim/azsim/controllers/credential"
	"github.com/azsim/azsim/controllers/defect"
)

// Options configures the provider. Credential and Workloads are required.
type Options struct {
	Credential    credential.Factory
	ClientOptions *arm.ClientOptions // nil means the public cloud
	Workloads     Workloads
	Intervals     Intervals
	Defects       defect.Set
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
func Setup(ctx context.Context, mgr ctrl.Manager, options Options) error {
	return nil
}
