package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/azsim/azsim/controllers"
	"github.com/azsim/azsim/controllers/aso"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/scenarios/internal/capi"
	"github.com/azsim/azsim/scenarios/internal/invariant"
	"github.com/azsim/azsim/scenarios/internal/inventory"
	"github.com/azsim/azsim/scenarios/internal/kubeadm"
	"github.com/azsim/azsim/scenarios/internal/kubelet"
	"github.com/azsim/azsim/scenarios/internal/login"
	"github.com/azsim/azsim/scenarios/internal/view"
)

// Provider is an infrastructure provider. scenarios.Provider describes its fields.
type Provider struct {
	Setup       func(context.Context, manager.Manager, controllers.Options) error
	AddToScheme func(*runtime.Scheme) error
	CRDs        []*apiextensionsv1.CustomResourceDefinition
	WithoutASO  bool

	ManagerOptions func() manager.Options
}

// Engine runs programs on one set of API servers.
type Engine struct {
	harness        *harness.Harness
	provider       Provider
	bundled        bool
	providerScheme *runtime.Scheme

	bareConfig harness.Config
	mu         sync.Mutex
	bare       *harness.Harness // nil until a run wants it
}

// New starts the API servers. A nil provider means the bundled one.
func New(kube harness.Kube, progress io.Writer, provider *Provider) (*Engine, error) {
	scheme := runtime.NewScheme()
	crds, err := bundledCRDs()
	if err := errors.Join(err, capi.AddToScheme(scheme), controllers.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	e := &Engine{provider: Provider{Setup: controllers.Setup}, bundled: provider == nil, providerScheme: scheme}
	e.bareConfig = harness.Config{Kube: kube, Progress: progress}
	if provider != nil {
		e.provider = *provider
	}
	if e.provider.Setup == nil {
		return nil, errors.New("the provider has no Setup function")
	}
	if e.provider.AddToScheme != nil {
		// Its Go types may have the same kinds as the bundled provider's.
		e.providerScheme = runtime.NewScheme()
		if err := errors.Join(capi.AddToScheme(e.providerScheme), e.provider.AddToScheme(e.providerScheme)); err != nil {
			return nil, fmt.Errorf("the provider's scheme: %w", err)
		}
	}
	crds = slices.DeleteFunc(slices.Concat(crds, listedKinds()), func(bundled *apiextensionsv1.CustomResourceDefinition) bool {
		return slices.ContainsFunc(e.provider.CRDs,
			func(own *apiextensionsv1.CustomResourceDefinition) bool { return own.Name == bundled.Name })
	})
	for _, own := range e.provider.CRDs {
		if err := checkContract(own); err != nil {
			return nil, err
		}
		own = own.DeepCopy()
		own.Labels = withClusterctlLabel(own.Labels)
		crds = append(crds, own)
	}
	e.harness, err = harness.New(harness.Config{CRDs: crds, Scheme: scheme, Kube: kube, Progress: progress})
	if err != nil {
		return nil, err
	}
	return e, nil
}

// populate turns an empty world into the Cluster API world, or the bare one.
func (r *Run) populate(w *harness.World) error {
	r.World, r.Kube = w, w.Kube()
	r.Azure = inventory.New(w, r.settings.asoPoll)
	if r.bare {
		r.populateBare()
		return nil
	}
	kubelets := kubelet.New(w, r.Azure)
	r.View = view.New(r.Azure, kubelets)
	r.View.LeavesFailed = !r.hasBundledProvider()
	w.Subscribe(r.View.Observe)
	w.Check(r.sizeLimit())
	w.Check(invariant.Standing(w, r.Azure, r.View, invariant.Options{
		Debounce: r.promisedDebounce,
		Resync:   r.resync,
		Bundled:  r.hasBundledProvider(),
	})...)
	if err := w.Start("kubelet", kubelets.Start); err != nil {
		return err
	}
	return r.startControllers(r.Kube, "")
}

func (r *Run) resync() time.Duration { return r.settings.intervals.Resync }

// promisedDebounce is zero for a user's provider, which need not debounce.
func (r *Run) promisedDebounce() time.Duration {
	if !r.hasBundledProvider() {
		return 0
	}
	return r.settings.debounce()
}

// addManagement adds a management cluster with controllers of its own, whose
// names end in suffix.
func (r *Run) addManagement(name, suffix string) (*harness.Cluster, error) {
	cluster, err := r.World.AddManagementCluster(name)
	if err != nil {
		return nil, err
	}
	err = r.startControllers(cluster, suffix)
	for i := 0; i < len(r.installations) && err == nil; i++ {
		err = r.installations[i](cluster, suffix)
	}
	return cluster, err
}

func (r *Run) startControllers(cluster *harness.Cluster, suffix string) error {
	r.View.AddManagement(cluster)
	for _, process := range []struct {
		name  string
		start func(*harness.Process, *harness.Cluster) error
	}{
		{"capi", r.startCAPI}, {"kubeadm", kubeadm.Start}, {"provider", r.startProvider}, {"aso", r.startASO},
	} {
		if process.name == "aso" && r.engine.provider.WithoutASO || slices.Contains(r.programs, process.name) {
			continue
		}
		if err := r.World.Start(process.name+suffix, func(p *harness.Process) error { return process.start(p, cluster) }); err != nil {
			return err
		}
	}
	return nil
}

func (r *Run) startProvider(p *harness.Process, cluster *harness.Cluster) error {
	var options manager.Options
	if own := r.engine.provider.ManagerOptions; own != nil {
		options = own()
	} else if r.engine.bundled {
		options = withoutManagedFields()
	}
	if options.Scheme == nil {
		options.Scheme = r.engine.providerScheme
	}
	return p.StartManager(cluster, options, func(mgr manager.Manager) error {
		workloads, err := capi.NewClusterCache(p.Context(), mgr, p)
		if err != nil {
			return err
		}
		return r.engine.provider.Setup(p.Context(), mgr, controllers.Options{
			Credential:    login.Credentials(r.World, p),
			ClientOptions: p.AzureOptions(),
			Workloads:     workloads,
			Intervals:     r.settings.intervals,
			ASOManaged:    r.features[asoManaged],
			Defects:       r.Defects,
		})
	})
}

func (r *Run) startASO(p *harness.Process, cluster *harness.Cluster) error {
	return p.StartManager(cluster, withoutManagedFields(), func(mgr manager.Manager) error {
		return aso.Setup(p.Context(), mgr, aso.Options{
			Credential:    login.Credentials(r.World, p),
			ClientOptions: p.AzureOptions(),
			Poll:          r.settings.asoPoll,
			Subscription:  cmp.Or(r.options.Subscription, librarySubscription),
			Maintenance:   r.features[maintenance],
			Resync:        r.settings.intervals.Resync,
			Defects:       r.Defects,
		})
	})
}

// withoutManagedFields is for a manager whose controllers never read them.
func withoutManagedFields() manager.Options {
	return manager.Options{Cache: cache.Options{DefaultTransform: cache.TransformStripManagedFields()}}
}
