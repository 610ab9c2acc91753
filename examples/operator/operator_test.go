package operator_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/azsim/azsim/examples/operator"
	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/explore"
	"github.com/azsim/azsim/harness/simtest"
)

const subscription = "00000000-0000-0000-0000-000000000001"

func TestNothingLeaks(t *testing.T) {
	newSim(t).Explore(t, explore.Options{Last: 200}, createAndDelete)
}

func TestEveryCrashIsSurvived(t *testing.T) {
	newSim(t).ExploreCrashes(t, "operator", explore.Options{}, createAndDelete)
}

func TestRunsReplay(t *testing.T) { newSim(t).CheckDeterminism(t, createAndDelete) }

func newSim(t *testing.T) *simtest.Sim {
	scheme := runtime.NewScheme()
	NewWithT(t).Expect(operator.AddToScheme(scheme)).To(Succeed())
	return simtest.New(t, harness.Config{CRDs: simtest.CRDs(t, "crd"), Scheme: scheme})
}

func createAndDelete(w *simtest.World) {
	w.Check(harness.Invariant{Name: "nothing-leaks", AtRest: func() error {
		resources := w.Azure().Resources()
		if i := slices.IndexFunc(resources, func(r fakearm.Resource) bool { return r.Type == "publicIPAddresses" }); i >= 0 {
			return fmt.Errorf("public IP address %s is still in Azure", resources[i].Name)
		}
		return nil
	}})
	w.Must(w.Start("operator", func(p *harness.Process) error {
		return p.StartManager(w.Kube(), ctrl.Options{}, func(mgr ctrl.Manager) error {
			return operator.Setup(mgr, subscription, p.AzureCredential(), p.AzureOptions())
		})
	}))

	address := &operator.Address{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web"}}
	w.Must(w.Client().Create(w.Context(), address))
	NewWithT(w).Eventually(func() (string, error) {
		err := w.Kube().Reader().Get(w.Context(), client.ObjectKeyFromObject(address), address)
		return address.Status.IP, err
	}, time.Hour, time.Second).ShouldNot(BeEmpty())

	w.Must(w.Client().Delete(w.Context(), address))
	w.Must(w.Rest(time.Minute, time.Hour))
}
