package fakearm_test

import (
	"encoding/json"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/fake"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/to"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"

	"github.com/azsim/azsim/fakearm"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func decoded[T any](text string) T {
	var value T
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		panic(err)
	}
	return value
}

func TestSDKTakesAScaleSetThroughItsLifeInABubble(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, server := t.Context(), fakearm.New(fakearm.Options{})
		credential := must(azidentity.NewClientSecretCredential(fakearm.Tenant, "app", "secret",
			&azidentity.ClientSecretCredentialOptions{ClientOptions: server.ClientOptions().ClientOptions}))
		groups := must(armresources.NewResourceGroupsClient(fakearm.Subscription, &fake.TokenCredential{}, server.ClientOptions()))
		byID := must(armresources.NewClient(fakearm.Subscription, server.Credential("me"), server.ClientOptions()))
		sets := must(armcompute.NewVirtualMachineScaleSetsClient(fakearm.Subscription, credential, server.ClientOptions()))

		must(groups.CreateOrUpdate(ctx, "g", armresources.ResourceGroup{Location: to.Ptr("eastus")}, nil))
		must(must(byID.BeginCreateOrUpdateByID(ctx, vnet, "2024-03-01",
			decoded[armresources.GenericResource](vnetBody), nil)).PollUntilDone(ctx, nil))

		start := time.Now()
		token := must(must(sets.BeginCreateOrUpdate(ctx, "g", "pool",
			decoded[armcompute.VirtualMachineScaleSet](scaleSetBody(3, "", "")), nil)).ResumeToken())
		resumed := must(sets.BeginCreateOrUpdate(ctx, "g", "pool", armcompute.VirtualMachineScaleSet{},
			&armcompute.VirtualMachineScaleSetsClientBeginCreateOrUpdateOptions{ResumeToken: token}))
		if set := must(resumed.PollUntilDone(ctx, nil)); *set.SKU.Capacity != 3 || *set.Properties.ProvisioningState != "Succeeded" {
			t.Errorf("the set has capacity %d and is %s", *set.SKU.Capacity, *set.Properties.ProvisioningState)
		}
		if took := time.Since(start); took < time.Minute || took > 2*time.Minute {
			t.Errorf("creation took %v; want a minute or two", took)
		}

		time.Sleep(3 * time.Hour) // the credential has to log in again
		ids := armcompute.VirtualMachineScaleSetVMInstanceRequiredIDs{InstanceIDs: to.SliceOfPtrs("0", "2")}
		must(must(sets.BeginDeleteInstances(ctx, "g", "pool", ids, nil)).PollUntilDone(ctx, nil))
		if set := must(sets.Get(ctx, "g", "pool", nil)); *set.SKU.Capacity != 1 {
			t.Errorf("capacity is %d after deleting two of three", *set.SKU.Capacity)
		}
		must(must(groups.BeginDelete(ctx, "g", nil)).PollUntilDone(ctx, nil))
		if left := server.Resources(); len(left) > 0 {
			t.Errorf("left over: %v", left)
		}
		puts := 0
		for _, request := range server.Requests() {
			if request.Method == http.MethodPut && request.Name == "pool" && request.Caller == "app" {
				puts++
			}
		}
		if puts != 1 {
			t.Errorf("the log has %d PUTs of the set by its caller; want 1", puts)
		}
	})
}
