// Command compare runs the example operator through one story many times, linked or
// as a program. It is built inside a copy of the example's module.
//
//	compare linked|PROGRAM MINUTES RUNS
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"

	networkv1 "example.com/address-operator/api/v1"
	"example.com/address-operator/internal/controller"
	webhookv1 "example.com/address-operator/internal/webhook/v1"
	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/simtest"
)

func main() {
	runtime.GOMAXPROCS(1) // as in sim
	debug.SetGCPercent(400)
	how := os.Args[1]
	minutes, minutesErr := strconv.Atoi(os.Args[2])
	runs, runsErr := strconv.Atoi(os.Args[3])
	h, err := harness.New(harness.Config{})
	if err := errors.Join(minutesErr, runsErr, err, networkv1.AddToScheme(scheme.Scheme)); err != nil {
		log.Fatal(err)
	}
	manifest := simtest.Manifest(fatal{}, "dist/install.yaml")
	for seed := range uint64(runs) {
		result := h.Run(context.Background(), harness.Options{Seed: seed, Logs: true}, func(w *harness.World) error {
			var err error
			if how == "linked" {
				err = cmp.Or(w.Install(w.Kube(), manifest), w.Start("manager", link(w)), w.Advance(6*time.Second))
			} else {
				err = w.Install(w.Kube(), manifest, harness.Container{Name: "manager", Path: how})
			}
			return cmp.Or(err, story(w, time.Duration(minutes)*time.Minute))
		})
		if result.Err != nil || result.Violation != nil {
			log.Fatal(result.Err, result.Violation)
		}
		fmt.Printf("{\"steps\": %d}\n", result.Steps)
	}
}

// link does what the operator's main does, with the clients of the process.
func link(w *harness.World) func(*harness.Process) error {
	return func(p *harness.Process) error {
		p.UseServiceAccount(w.Kube(), "address-system", "address-manager")
		options := ctrl.Options{
			LeaderElection: true, LeaderElectionID: "address-operator.example.com", LeaderElectionNamespace: "address-system",
		}
		return p.StartManager(w.Kube(), options, func(mgr ctrl.Manager) error {
			ips, err := armnetwork.NewPublicIPAddressesClient(fakearm.Subscription, p.AzureCredential(), p.AzureOptions())
			reconciler := &controller.PublicAddressReconciler{Client: mgr.GetClient(), IPs: ips}
			return errors.Join(err, reconciler.SetupWithManager(mgr), webhookv1.SetupPublicAddressWebhookWithManager(mgr))
		})
	}
}

// story makes an address, keeps it for a while, and deletes it.
func story(w *harness.World, keep time.Duration) error {
	user := w.Actor("user")
	groups, err := armresources.NewResourceGroupsClient(fakearm.Subscription, user.AzureCredential(), user.AzureOptions())
	if err == nil {
		_, err = groups.CreateOrUpdate(w.Context(), "shop", armresources.ResourceGroup{Location: new("eastus")}, nil)
	}
	address := &networkv1.PublicAddress{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web"}}
	address.Spec.ResourceGroup = "shop"
	resources := func(want int) error {
		if got := len(w.Azure().Resources()); got != want {
			return fmt.Errorf("Azure has %d resources; want %d", got, want)
		}
		return nil
	}
	return cmp.Or(err, w.Client().Create(w.Context(), address), w.Advance(keep), resources(2),
		w.Client().Delete(w.Context(), address), w.Rest(time.Minute, time.Hour), resources(1))
}

// fatal is the little of a test that reading a manifest needs.
type fatal struct{ simtest.T }

func (fatal) Helper()                           {}
func (fatal) Fatalf(format string, args ...any) { log.Fatalf(format, args...) }
