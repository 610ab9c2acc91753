// Package v1 defaults and validates PublicAddresses.
package v1

import (
	"cmp"
	"context"
	"errors"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	networkv1 "example.com/address-operator/api/v1"
)

// +kubebuilder:webhook:path=/mutate-network-example-com-v1-publicaddress,mutating=true,failurePolicy=fail,sideEffects=None,groups=network.example.com,resources=publicaddresses,verbs=create;update,versions=v1,name=default.network.example.com,admissionReviewVersions=v1
// +kubebuilder:webhook:path=/validate-network-example-com-v1-publicaddress,mutating=false,failurePolicy=fail,sideEffects=None,groups=network.example.com,resources=publicaddresses,verbs=update,versions=v1,name=validate.network.example.com,admissionReviewVersions=v1

// SetupPublicAddressWebhookWithManager adds both webhooks to a manager.
func SetupPublicAddressWebhookWithManager(mgr ctrl.Manager) error {
	return ctrl.NewWebhookManagedBy(mgr, &networkv1.PublicAddress{}).WithDefaulter(webhook{}).WithValidator(webhook{}).Complete()
}

type webhook struct{}

func (webhook) Default(_ context.Context, address *networkv1.PublicAddress) error {
	address.Spec.Location = cmp.Or(address.Spec.Location, "eastus")
	address.Spec.IdleTimeoutMinutes = cmp.Or(address.Spec.IdleTimeoutMinutes, 4)
	return nil
}

func (webhook) ValidateUpdate(_ context.Context, old, updated *networkv1.PublicAddress) (admission.Warnings, error) {
	if updated.Spec.ResourceGroup != old.Spec.ResourceGroup || updated.Spec.Location != old.Spec.Location {
		return nil, errors.New("spec.resourceGroup and spec.location cannot be changed")
	}
	return nil, nil
}

func (webhook) ValidateCreate(context.Context, *networkv1.PublicAddress) (admission.Warnings, error) {
	return nil, nil
}

func (webhook) ValidateDelete(context.Context, *networkv1.PublicAddress) (admission.Warnings, error) {
	return nil, nil
}
