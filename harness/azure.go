package harness

import (
	"cmp"
	"net/http"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness/internal/gateway"
	"github.com/azsim/azsim/harness/trace"
)

// RealAzure is how a run reaches a real Resource Manager. The harness guards
// nothing and cleans nothing up.
type RealAzure struct {
	// Credential is given to every process.
	Credential azcore.TokenCredential
	// Cloud is the public cloud if left empty.
	Cloud cloud.Configuration
	// Transport carries every request. Nil means http.DefaultTransport.
	Transport http.RoundTripper
}

// azure is a run's Azure, fake or real.
type azure struct {
	world *World
	fake  *fakearm.Server

	// With real Azure:
	network  http.RoundTripper
	injector *fakearm.Injector

	mu     sync.Mutex
	events []fakearm.Event // not yet in the trace
}

func newAzure(w *World) *azure {
	a := &azure{world: w}
	if target := w.options.Real; target != nil {
		a.network = cmp.Or(target.Transport, http.DefaultTransport)
		a.injector = fakearm.NewInjector(a.network, w.options.Seed, a.collect)
		return a
	}
	options := w.options.Azure
	options.Seed, options.Now, options.Speed, options.OnEvent = w.options.Seed, nil, 1, a.collect
	a.fake = fakearm.New(options)
	return a
}

// collect keeps an event until the scheduler next calls Sync, so that in the trace it
// follows the request that caused it.
func (a *azure) collect(e fakearm.Event) {
	a.mu.Lock()
	a.events = append(a.events, e)
	a.mu.Unlock()
	if tell := a.world.options.Azure.OnEvent; tell != nil {
		tell(e)
	}
	if a.world.Context().Err() == nil { // afterwards the caller may be outside the bubble
		a.world.scheduler.Wake()
	}
}

// Sync records the changes that have come due in Azure, and says when the next one is. It
// implements scheduler.Agenda.
func (a *azure) Sync() (next time.Time, ok bool) {
	if a.fake != nil {
		a.fake.Sync()
		next, ok = a.fake.NextChange()
	}
	a.mu.Lock()
	events := a.events
	a.events = nil
	a.mu.Unlock()
	for _, e := range events {
		a.world.scheduler.Record(traceAzure(e))
	}
	return next, ok
}

func traceAzure(e fakearm.Event) trace.Event {
	event := trace.Event{Kind: trace.KindAzure, Actor: e.Caller, Verb: string(e.Kind), Object: e.ResourceID, Detail: e.String(), Azure: &e}
	switch e.Kind {
	case fakearm.FaultFired:
		event.Kind, event.Verb, event.Outcome = trace.KindFault, e.Fault, e.ErrorCode
	case fakearm.InstanceChanged:
		event.Outcome = e.ProvisioningState + " " + e.PowerState
	default:
		event.Outcome = e.Status
	}
	return event
}

// working returns an operation that is making progress, or nil.
func (a *azure) working() *fakearm.Operation {
	if a.fake == nil {
		return nil
	}
	for _, operation := range a.fake.Operations() {
		if !operation.Held {
			return &operation
		}
	}
	return nil
}

func (a *azure) inject(rule fakearm.Rule) (*fakearm.Fault, error) {
	if a.fake == nil {
		return a.injector.Inject(rule)
	}
	return a.fake.Inject(rule)
}

func (a *azure) credential(caller string) azcore.TokenCredential {
	if a.fake == nil {
		return a.world.options.Real.Credential
	}
	return a.fake.Credential(caller)
}

func (a *azure) transport(caller string) http.RoundTripper {
	if a.fake == nil {
		return a.injector.As(caller)
	}
	return a.fake.As(caller)
}

func (a *azure) clientOptions(transport gateway.Transport) *arm.ClientOptions {
	options := &arm.ClientOptions{}
	if a.fake == nil {
		options.Cloud = a.world.options.Real.Cloud
	} else {
		options = a.fake.ClientOptions()
	}
	options.Transport = transport
	return options
}

// AzureObserver returns what an SDK client needs to look at Azure. Its reads
// pass no gate, meet no fault and stay out of the trace. The fake does not
// throttle them either.
func (w *World) AzureObserver() (azcore.TokenCredential, *arm.ClientOptions) {
	if w.azure.fake == nil {
		return w.options.Real.Credential, w.azure.clientOptions(w.azure.network.RoundTrip)
	}
	return w.azure.credential("observer"), w.azure.clientOptions(w.azure.fake.Observer().RoundTrip)
}
