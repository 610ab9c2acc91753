package fakearm_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/to"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"

	"github.com/azsim/azsim/fakearm"
)

// Outside a synctest bubble, Speed keeps the wait short: the deletion takes
// Azure about 45 seconds, and this example about 45 milliseconds.
func Example() {
	azure := fakearm.New(fakearm.Options{Speed: 1000})
	groups, err := armresources.NewResourceGroupsClient(fakearm.Subscription, azure.Credential("me"), azure.ClientOptions())
	if err != nil {
		log.Fatal(err)
	}

	ctx := context.Background()
	if _, err := groups.CreateOrUpdate(ctx, "demo", armresources.ResourceGroup{Location: to.Ptr("eastus")}, nil); err != nil {
		log.Fatal(err)
	}
	poller, err := groups.BeginDelete(ctx, "demo", nil)
	if err != nil {
		log.Fatal(err)
	}
	if _, err := poller.PollUntilDone(ctx, nil); err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(azure.Resources()), "resources left")
	// Output: 0 resources left
}

// On a clock of your own, nothing happens until you move it.
func ExampleOptions_manualClock() {
	now := time.Now()
	azure := fakearm.New(fakearm.Options{
		Now:     func() time.Time { return now },
		OnEvent: func(event fakearm.Event) { fmt.Println(event) },
	})
	groups, err := armresources.NewResourceGroupsClient(fakearm.Subscription, azure.Credential("me"), azure.ClientOptions())
	if err != nil {
		log.Fatal(err)
	}

	ctx := context.Background()
	if _, err := groups.CreateOrUpdate(ctx, "demo", armresources.ResourceGroup{Location: to.Ptr("eastus")}, nil); err != nil {
		log.Fatal(err)
	}
	if _, err := groups.BeginDelete(ctx, "demo", nil); err != nil {
		log.Fatal(err)
	}
	fmt.Println("a minute passes")
	now = now.Add(time.Minute)
	azure.Sync()
	// Output:
	// resourceGroups/demo created
	// DELETE resourceGroups/demo started
	// a minute passes
	// resourceGroups/demo deleted
	// DELETE resourceGroups/demo Succeeded
}

// The SDK tries four times, so it gets through three refusals but not four.
func ExampleServer_Inject() {
	azure := fakearm.New(fakearm.Options{Speed: 1000})
	groups, err := armresources.NewResourceGroupsClient(fakearm.Subscription, azure.Credential("me"), azure.ClientOptions())
	if err != nil {
		log.Fatal(err)
	}
	fault, err := azure.Inject(fakearm.Rule{Method: "PUT", Type: "resourceGroups", Effect: fakearm.Refuse, Status: 429, Count: 4})
	if err != nil {
		log.Fatal(err)
	}

	_, err = groups.CreateOrUpdate(context.Background(), "demo", armresources.ResourceGroup{Location: to.Ptr("eastus")}, nil)
	if refusal := new(azcore.ResponseError); errors.As(err, &refusal) {
		fmt.Println(refusal.ErrorCode, "after", fault.Hits(), "tries")
	}
	// Output: SubscriptionRequestsThrottled after 4 tries
}
