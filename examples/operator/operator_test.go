package operator_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/azsim/azsim/examples/operator"
	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/explore"
	"github.com/azsim/azsim/harness/simtest"
)

func TestNothingLeaks(t *testing.T) {
	newSim(t).Explore(t, explore.Options{Last: 200}, replaceAnAddress)
}

func TestEveryCrashIsSurvived(t *testing.T) {
	newSim(t).ExploreCrashes(t, "operator", explore.Options{}, replaceAnAddress)
}

func TestRunsReplay(t *testing.T) { newSim(t).CheckDeterminism(t, replaceAnAddress) }

func newSim(t *testing.T) *simtest.Sim {
	scheme := runtime.NewScheme()
	NewWithT(t).Expect(operator.AddToScheme(scheme)).To(Succeed())
	return simtest.New(t, harness.Config{CRDs: simtest.CRDs(t, "crd"), Scheme: scheme})
}

func replaceAnAddress(w *simtest.World) {
	w.Check(harness.Invariant{Name: "nothing-leaks", AtRest: func() error { return compareWithAzure(w) }})
	w.Must(w.Start("operator", func(p *harness.Process) error {
		return p.StartManager(w.Kube(), ctrl.Options{}, func(mgr ctrl.Manager) error {
			return operator.Setup(mgr, fakearm.Subscription, p.AzureCredential(), p.AzureOptions())
		})
	}))
	w.Must(w.Client().Create(w.Context(), address("old")))
	w.Must(w.Advance(time.Minute))
	w.Must(w.Client().Delete(w.Context(), address("old")))
	w.Must(w.Client().Create(w.Context(), address("new")))
	w.Must(w.Advance(time.Minute))
	w.Must(w.Rest(time.Minute, 30*time.Minute))
}

func address(name string) *operator.Address {
	return &operator.Address{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}}
}

func compareWithAzure(w *simtest.World) error {
	var addresses operator.AddressList
	if err := w.Kube().Reader().List(w.Context(), &addresses); err != nil {
		return err
	}
	recorded, made := sets.New[string](), sets.New[string]()
	for _, address := range addresses.Items {
		recorded.Insert(address.Status.Resource)
	}
	for _, resource := range w.Azure().Resources() {
		if resource.Type == "publicIPAddresses" {
			made.Insert(resource.Name)
		}
	}
	if !made.Equal(recorded) {
		return fmt.Errorf("there are %q in Azure, but the Addresses record %q", sets.List(made), sets.List(recorded))
	}
	return nil
}
