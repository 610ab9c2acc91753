// Package inventory says what exists in Azure, whether fake or real, without
// appearing in the trace. The fake is inspected. Real Azure is polled, in the
// resource groups that the run has written to.
package inventory

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
)

// The types of resource that run Nodes, as [fakearm.Target] spells them.
const (
	VirtualMachine = "virtualMachines"
	ScaleSet       = "virtualMachineScaleSets"
	Instance       = "virtualMachineScaleSets/virtualMachines"
	ManagedCluster = "managedClusters"
)

// defaultPoll keeps the reads of a few scale sets within Compute's limits.
const defaultPoll = 10 * time.Second

// An Inventory follows the Azure of one run. Any goroutine may use it.
type Inventory struct {
	fake   *fakearm.Server // nil with real Azure
	poller *poller         // nil with the fake
	reader func() (reader, error)
	// versions is the reader's record of the api-versions that the run has written with.
	versions sync.Map

	mu        sync.Mutex
	resources []fakearm.Resource
	stale     bool
	processes map[string]bool
	listeners []func()
}

// New starts to follow a world's Azure. Call it before any process starts. Poll
// is the time between reads of real Azure; zero means ten seconds.
func New(w *harness.World, poll time.Duration) *Inventory {
	i := &Inventory{fake: w.Azure(), processes: map[string]bool{}}
	credential, options := w.AzureObserver()
	i.reader = sync.OnceValues(func() (reader, error) { return newReader(credential, options, &i.versions) })
	w.Subscribe(i.observe)
	if i.fake == nil {
		if poll <= 0 {
			poll = defaultPoll
		}
		i.poller = newPoller()
		go i.follow(w.Context(), poll)
	}
	return i
}

func (i *Inventory) observe(e trace.Event) {
	switch {
	case e.Kind == trace.KindProcess:
		i.mu.Lock()
		defer i.mu.Unlock()
		i.processes[e.Actor] = true
	case e.Kind == trace.KindARM && i.poller != nil:
		i.poller.learn(e)
		if address, err := url.Parse(e.ARM.URL); err == nil && e.Verb == http.MethodPut && Accepted(e.ARM) {
			i.versions.Store(topType(e.Object), address.Query().Get("api-version"))
		}
	case i.fake != nil && mayChangeAzure(e):
		i.mu.Lock()
		i.stale = true
		i.mu.Unlock()
		if e.Kind == trace.KindAzure && (IsMachine(e.Azure.Type) || e.Azure.Type == ManagedCluster) {
			i.announce()
		}
	}
}

// mayChangeAzure counts writes, faults and a script's lines too, because the fake
// announces no change of tags.
func mayChangeAzure(e trace.Event) bool {
	return e.Kind == trace.KindAzure || e.Kind == trace.KindFault || e.Kind == trace.KindNote ||
		e.Kind == trace.KindARM && e.IsWrite()
}

func (i *Inventory) follow(ctx context.Context, poll time.Duration) {
	for tick := time.Tick(poll); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		i.Refresh(ctx)
	}
}

// Refresh reads real Azure now, for a caller that cannot wait for the next poll.
// What is known of the fake is always current.
func (i *Inventory) Refresh(ctx context.Context) {
	if i.poller == nil {
		return
	}
	azure, err := i.reader()
	if err != nil {
		return // the controllers report the same error
	}
	i.poller.reading.Lock()
	defer i.poller.reading.Unlock()
	resources := i.poller.read(ctx, azure)
	i.mu.Lock()
	i.resources = resources
	i.mu.Unlock()
	i.announce()
}

// OnMachines has f called whenever a machine or an AKS cluster may have changed.
// It must not block.
func (i *Inventory) OnMachines(f func()) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.listeners = append(i.listeners, f)
}

func (i *Inventory) announce() {
	i.mu.Lock()
	listeners := slices.Clone(i.listeners)
	i.mu.Unlock()
	for _, f := range listeners {
		f()
	}
}

// Resources returns what exists, in a fixed order. The caller must not change it.
func (i *Inventory) Resources() []fakearm.Resource {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.stale {
		i.resources, i.stale = i.fake.Resources(), false
	}
	return i.resources
}

// Operations returns the running operations. Real Azure does not list them.
func (i *Inventory) Operations() []fakearm.Operation {
	if i.fake == nil {
		return nil
	}
	return i.fake.Operations()
}

// MadeHere reports whether a process of the run, rather than the script or an
// outsider, created a resource.
func (i *Inventory) MadeHere(resource fakearm.Resource) bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.processes[resource.Creator]
}

// Get returns a resource's document.
func (i *Inventory) Get(ctx context.Context, id string) ([]byte, error) {
	azure, err := i.reader()
	if err != nil {
		return nil, err
	}
	return azure.get(ctx, azure.url(id))
}

// IsMachine reports whether resources of a type can run a kubelet.
func IsMachine(resourceType string) bool {
	return resourceType == VirtualMachine || resourceType == Instance
}

// ProviderID returns a machine's ID as Azure's cloud provider writes it on a Node.
func ProviderID(machine fakearm.Resource) string {
	const groups = "/resourceGroups/"
	return "azure://" + strings.Replace(machine.ID, groups+machine.Group+"/", groups+strings.ToLower(machine.Group)+"/", 1)
}

// Accepted reports whether Azure answered a request with success.
func Accepted(call *trace.ARM) bool {
	return call.Status >= http.StatusOK && call.Status < http.StatusMultipleChoices
}
