package operator

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	finalizer = "example.azsim.test/public-ip"
	group     = "addresses"
	location  = "eastus"
	// recheck is how often Azure is put right if someone else has changed it.
	recheck = 10 * time.Minute
)

// Setup adds the operator to a manager. Only its last two arguments differ
// between production and a test.
func Setup(mgr ctrl.Manager, subscription string, credential azcore.TokenCredential, options *arm.ClientOptions) error {
	groups, groupsErr := armresources.NewResourceGroupsClient(subscription, credential, options)
	ips, ipsErr := armnetwork.NewPublicIPAddressesClient(subscription, credential, options)
	if err := errors.Join(groupsErr, ipsErr); err != nil {
		return err
	}
	r := &reconciler{Client: mgr.GetClient(), groups: groups, ips: ips}
	return ctrl.NewControllerManagedBy(mgr).For(&Address{}).Complete(reconcile.AsReconciler(r.Client, r))
}

type reconciler struct {
	client.Client
	groups *armresources.ResourceGroupsClient
	ips    *armnetwork.PublicIPAddressesClient
}

func (r *reconciler) Reconcile(ctx context.Context, address *Address) (ctrl.Result, error) {
	name := cmp.Or(address.Status.Resource, newName(address))
	switch {
	case !address.DeletionTimestamp.IsZero():
		return ctrl.Result{}, r.remove(ctx, address, name)
	case controllerutil.AddFinalizer(address, finalizer):
		return ctrl.Result{}, r.Update(ctx, address)
	}
	ip, err := r.ensure(ctx, name)
	if err != nil {
		return ctrl.Result{}, err
	}
	address.Status = AddressStatus{Resource: name, IP: ip}
	if err := r.Status().Update(ctx, address); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: recheck}, nil
}

// ensure returns the IP of the named resource, and creates it if need be.
func (r *reconciler) ensure(ctx context.Context, name string) (string, error) {
	found, err := r.ips.Get(ctx, group, name, nil)
	if err == nil && *found.Properties.ProvisioningState == armnetwork.ProvisioningStateSucceeded {
		return ptr.Deref(found.Properties.IPAddress, ""), nil
	} else if ignoreNotFound(err) != nil {
		return "", err
	}
	ctrl.LoggerFrom(ctx).Info("creating a public IP address", "resource", name)
	if _, err := r.groups.CreateOrUpdate(ctx, group, armresources.ResourceGroup{Location: new(location)}, nil); err != nil {
		return "", err
	}
	creation, err := r.ips.BeginCreateOrUpdate(ctx, group, name, armnetwork.PublicIPAddress{
		Location:   new(location),
		SKU:        &armnetwork.PublicIPAddressSKU{Name: new(armnetwork.PublicIPAddressSKUNameStandard)},
		Properties: &armnetwork.PublicIPAddressPropertiesFormat{PublicIPAllocationMethod: new(armnetwork.IPAllocationMethodStatic)},
	}, nil)
	if err != nil {
		return "", err
	}
	created, err := creation.PollUntilDone(ctx, nil)
	if err != nil {
		return "", err
	}
	return ptr.Deref(created.Properties.IPAddress, ""), nil
}

func (r *reconciler) remove(ctx context.Context, address *Address, name string) error {
	deletion, err := r.ips.BeginDelete(ctx, group, name, nil)
	if err == nil {
		_, err = deletion.PollUntilDone(ctx, nil)
	}
	if ignoreNotFound(err) != nil {
		return err
	}
	controllerutil.RemoveFinalizer(address, finalizer)
	return client.IgnoreNotFound(r.Update(ctx, address))
}

func ignoreNotFound(err error) error {
	if response, ok := errors.AsType[*azcore.ResponseError](err); ok && response.StatusCode == http.StatusNotFound {
		return nil
	}
	return err
}
