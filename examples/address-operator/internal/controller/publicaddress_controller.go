// Package controller keeps a public IP address in Azure for each PublicAddress.
package controller

import (
	"context"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	networkv1 "example.com/address-operator/api/v1"
)

const (
	finalizer = "network.example.com/public-ip"
	// pollInterval is the wait between looks at an operation.
	pollInterval = 5 * time.Second
	// resync is how often Azure is put right if someone else has changed it.
	resync = 10 * time.Minute
)

// PublicAddressReconciler reconciles PublicAddresses.
type PublicAddressReconciler struct {
	client.Client
	IPs *armnetwork.PublicIPAddressesClient

	writes prometheus.Counter
}

// SetupWithManager adds the controller to a manager.
func (r *PublicAddressReconciler) SetupWithManager(mgr ctrl.Manager) error {
	r.writes = prometheus.NewCounter(prometheus.CounterOpts{Name: "public_address_writes_total", Help: "Writes sent to Azure."})
	metrics.Registry.MustRegister(r.writes)
	return ctrl.NewControllerManagedBy(mgr).
		For(&networkv1.PublicAddress{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Complete(reconcile.AsReconciler(r.Client, r))
}

// +kubebuilder:rbac:groups=network.example.com,resources=publicaddresses,verbs=get;list;watch;update
// +kubebuilder:rbac:groups=network.example.com,resources=publicaddresses/status,verbs=update

// Reconcile takes one step towards the spec. It never waits for a write to finish,
// but stores the operation and comes back to it.
func (r *PublicAddressReconciler) Reconcile(ctx context.Context, address *networkv1.PublicAddress) (ctrl.Result, error) {
	if address.DeletionTimestamp.IsZero() && controllerutil.AddFinalizer(address, finalizer) {
		if err := r.Update(ctx, address); err != nil {
			return ctrl.Result{}, err
		}
	}
	step, before := r.ensure, address.Status
	if address.Status.Operation != "" {
		step = r.poll
	} else if !address.DeletionTimestamp.IsZero() {
		step = r.remove
	}
	wait, err := step(ctx, address)
	if address.Status != before {
		if err := r.Status().Update(ctx, address); client.IgnoreNotFound(err) != nil {
			return ctrl.Result{}, err
		}
	}
	if asked := retryAfter(err); asked > 0 {
		ctrl.LoggerFrom(ctx).Info("Azure asked for a pause", "wait", asked)
		return ctrl.Result{RequeueAfter: asked}, nil
	} else if err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: wait}, nil
}

// ensure starts a write unless Azure matches the spec, or is busy.
func (r *PublicAddressReconciler) ensure(ctx context.Context, address *networkv1.PublicAddress) (time.Duration, error) {
	found, err := r.IPs.Get(ctx, address.Spec.ResourceGroup, nameInAzure(address), nil)
	if ignoreNotFound(err) != nil {
		return 0, err
	}
	switch address.Status.Ready = false; {
	case err != nil:
		return r.write(ctx, address, newIP(address))
	case isBusy(found.PublicIPAddress):
		return pollInterval, nil
	case !matches(found.PublicIPAddress, address):
		return r.write(ctx, address, found.PublicIPAddress)
	}
	address.Status = networkv1.PublicAddressStatus{
		Ready: true, Written: true, ObservedGeneration: address.Generation, ID: *found.ID, IP: ptr.Deref(found.Properties.IPAddress, ""),
	}
	return resync, nil
}

// write starts to make Azure match the spec, and stores the operation.
func (r *PublicAddressReconciler) write(ctx context.Context, address *networkv1.PublicAddress, ip armnetwork.PublicIPAddress) (time.Duration, error) {
	ctrl.LoggerFrom(ctx).Info("writing the public IP address")
	r.writes.Inc()
	ip.Properties.IdleTimeoutInMinutes = &address.Spec.IdleTimeoutMinutes
	poller, err := r.IPs.BeginCreateOrUpdate(ctx, address.Spec.ResourceGroup, nameInAzure(address), ip, nil)
	if err != nil {
		return 0, err
	}
	address.Status.Written = true
	if !poller.Done() {
		address.Status.Operation, err = poller.ResumeToken()
	}
	return pollInterval, err
}

// poll looks at the stored operation, and forgets it once it has ended.
func (r *PublicAddressReconciler) poll(ctx context.Context, address *networkv1.PublicAddress) (time.Duration, error) {
	poller, err := r.IPs.BeginCreateOrUpdate(ctx, address.Spec.ResourceGroup, nameInAzure(address), armnetwork.PublicIPAddress{},
		&armnetwork.PublicIPAddressesClientBeginCreateOrUpdateOptions{ResumeToken: address.Status.Operation})
	if err != nil {
		return 0, err
	}
	if _, err := poller.Poll(ctx); ignoreNotFound(err) != nil {
		return 0, err
	} else if err != nil || poller.Done() {
		address.Status.Operation = ""
	}
	return pollInterval, nil
}

// remove deletes the resource, and then lets the object go.
func (r *PublicAddressReconciler) remove(ctx context.Context, address *networkv1.PublicAddress) (time.Duration, error) {
	if address.Status.Written { // otherwise there is nothing to delete
		if err := r.deleteIP(ctx, address); err != nil {
			return 0, err
		}
	}
	ctrl.LoggerFrom(ctx).Info("removing the finalizer")
	controllerutil.RemoveFinalizer(address, finalizer)
	return 0, client.IgnoreNotFound(r.Update(ctx, address))
}

func (r *PublicAddressReconciler) deleteIP(ctx context.Context, address *networkv1.PublicAddress) error {
	ctrl.LoggerFrom(ctx).Info("deleting the public IP address")
	r.writes.Inc()
	poller, err := r.IPs.BeginDelete(ctx, address.Spec.ResourceGroup, nameInAzure(address), nil)
	if err == nil {
		_, err = poller.PollUntilDone(ctx, nil)
	}
	return ignoreNotFound(err)
}
