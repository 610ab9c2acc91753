package controller

import (
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"
	"k8s.io/utils/ptr"

	networkv1 "example.com/address-operator/api/v1"
)

func nameInAzure(address *networkv1.PublicAddress) string {
	return address.Namespace + "-" + address.Name
}

func newIP(address *networkv1.PublicAddress) armnetwork.PublicIPAddress {
	return armnetwork.PublicIPAddress{
		Location:   &address.Spec.Location,
		SKU:        &armnetwork.PublicIPAddressSKU{Name: new(armnetwork.PublicIPAddressSKUNameStandard)},
		Properties: &armnetwork.PublicIPAddressPropertiesFormat{PublicIPAllocationMethod: new(armnetwork.IPAllocationMethodStatic)},
	}
}

func isBusy(ip armnetwork.PublicIPAddress) bool {
	state := *ip.Properties.ProvisioningState
	return state == armnetwork.ProvisioningStateUpdating || state == armnetwork.ProvisioningStateDeleting
}

func matches(ip armnetwork.PublicIPAddress, address *networkv1.PublicAddress) bool {
	return *ip.Properties.ProvisioningState == armnetwork.ProvisioningStateSucceeded &&
		ptr.Deref(ip.Properties.IdleTimeoutInMinutes, 0) == address.Spec.IdleTimeoutMinutes
}

func ignoreNotFound(err error) error {
	if refusal, ok := errors.AsType[*azcore.ResponseError](err); ok && refusal.StatusCode == http.StatusNotFound {
		return nil
	}
	return err
}

// retryAfter returns how long Azure asked to be left alone, or 0.
func retryAfter(err error) time.Duration {
	refusal, ok := errors.AsType[*azcore.ResponseError](err)
	if !ok {
		return 0
	}
	seconds, _ := strconv.Atoi(refusal.RawResponse.Header.Get("Retry-After")) // 0 if there is none
	return time.Duration(seconds) * time.Second
}
