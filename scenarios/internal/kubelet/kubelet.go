// Package kubelet stands in for everything that runs on a cluster's machines:
// its API server, its kubelets and the cloud provider's node controller.
//
// A workload cluster is served while it has a control plane machine, or while
// its AKS resource exists. A Node joins when its machine has been provisioned
// and runs, provided its bootstrap token is valid. It is not Ready while the
// machine is off, and goes when the machine does. There are no heartbeats.
// Pods are run by the harness, in every cluster.
package kubelet

import (
	"context"
	"encoding/base64"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/scenarios/internal/inventory"
	"github.com/azsim/azsim/scenarios/internal/kubeadm"
)

// These are not round, so that a pass never begins at the very instant at which
// Azure changes something else.
const (
	reactionTime = 997*time.Millisecond + 331*time.Microsecond
	retryTime    = 4 * reactionTime
)

// Kubelets are those of every machine in one run. Like the machines, what they
// know outlives a crash of their process.
type Kubelets struct {
	world *harness.World
	azure *inventory.Inventory
	wake  chan struct{}

	declared declared

	// These belong to the running pass, and are keyed by ID.
	machines map[string]*machine
	managed  map[string]managedCluster

	mu        sync.Mutex
	workloads map[string]*harness.Cluster // by endpoint
	refusals  map[string]string           // by provider ID
}

// A machine is a virtual machine that is meant to be a Node.
type machine struct {
	fakearm.Resource
	kubeadm.Data
	// admitted means that it has joined once, and needs no token any more.
	admitted bool
	// registered means that its kubelet has created its Node since it last
	// started. A kubelet does not bring back a Node that someone deletes.
	registered bool
}

// A managedCluster is an AKS cluster whose API server has a name.
type managedCluster struct {
	kubeadm.Data
	nodeGroup string
}

// New returns the kubelets of a world. They act once Start runs as a process.
func New(w *harness.World, azure *inventory.Inventory) *Kubelets {
	k := &Kubelets{
		world: w, azure: azure, wake: make(chan struct{}, 1),
		declared: declared{poolVersions: map[string]string{}, hosted: map[[3]string]hosted{}},
		machines: map[string]*machine{}, managed: map[string]managedCluster{},
		workloads: map[string]*harness.Cluster{}, refusals: map[string]string{},
	}
	azure.OnMachines(k.nudge)
	w.Subscribe(func(e trace.Event) {
		if e.Kind == trace.KindKube && k.declared.observe(e) {
			k.nudge()
		}
	})
	w.Subscribe(func(e trace.Event) {
		if e.Kind == trace.KindKube && e.Kube.Resource == "secrets" && e.Kube.Namespace == tokenNamespace && e.IsWrite() {
			k.nudge()
		}
	})
	return k
}

// Workload returns the cluster that is served at a host and port, or nil.
func (k *Kubelets) Workload(endpoint string) *harness.Cluster {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.workloads[strings.ToLower(endpoint)]
}

// Workloads returns the clusters that are served, in order of endpoint.
func (k *Kubelets) Workloads() []*harness.Cluster {
	k.mu.Lock()
	defer k.mu.Unlock()
	var workloads []*harness.Cluster
	for _, endpoint := range slices.Sorted(maps.Keys(k.workloads)) {
		workloads = append(workloads, k.workloads[endpoint])
	}
	return workloads
}

// Refusal says why a running machine has not joined, or returns "".
func (k *Kubelets) Refusal(providerID string) string {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.refusals[providerID]
}

// Start runs the kubelets until the process ends. They make no request while
// nothing changes.
func (k *Kubelets) Start(process *harness.Process) error {
	go func() {
		ctx, clients := process.Context(), newClients(process)
		for pause := reactionTime; sleep(ctx, pause); {
			select {
			case <-k.wake: // this pass covers it
			default:
			}
			if err := k.pass(ctx, clients); err != nil {
				log.FromContext(ctx).Error(err, "Syncing Nodes failed")
				pause = retryTime
				continue
			}
			pause = reactionTime
			select {
			case <-k.wake:
			case <-ctx.Done():
			}
		}
	}()
	return nil
}

func (k *Kubelets) nudge() {
	select {
	case k.wake <- struct{}{}:
	default:
	}
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// pass makes the workload clusters and their Nodes match Azure.
func (k *Kubelets) pass(ctx context.Context, clients clients) error {
	resources := k.azure.Resources()
	errs := []error{k.findManagedClusters(ctx, resources)}
	machines := k.findMachines(resources)

	names := k.declared.hostedClusters() // of the clusters that have a control plane, by endpoint
	members := map[string][]*machine{}
	for _, id := range slices.Sorted(maps.Keys(k.managed)) {
		names[k.managed[id].Endpoint] = k.managed[id].Cluster
	}
	for _, m := range machines {
		members[m.Endpoint] = append(members[m.Endpoint], m)
		if m.ControlPlane && (m.admitted || m.Token == "" && m.booted()) {
			names[m.Endpoint] = m.Cluster
		}
	}
	errs = append(errs, k.serve(names))
	for _, endpoint := range slices.Sorted(maps.Keys(names)) {
		if workload := k.Workload(endpoint); workload != nil {
			errs = append(errs, k.syncNodes(ctx, workload, clients, members[endpoint]))
		}
	}
	return errors.Join(errs...)
}

func (k *Kubelets) findManagedClusters(ctx context.Context, resources []fakearm.Resource) error {
	var errs []error
	found := map[string]managedCluster{}
	for _, resource := range resources {
		if resource.Type != inventory.ManagedCluster {
			continue
		}
		if known, ok := k.managed[resource.ID]; ok {
			found[resource.ID] = known
			continue
		}
		document, err := k.azure.Get(ctx, resource.ID)
		errs = append(errs, err)
		properties := gjson.GetBytes(document, "properties")
		if host := firstOf(properties, "privateFQDN", "fqdn"); host != "" {
			found[resource.ID] = managedCluster{
				Data:      kubeadm.Data{Cluster: resource.Name, Endpoint: strings.ToLower(host) + ":443"},
				nodeGroup: properties.Get("nodeResourceGroup").Str,
			}
		}
	}
	k.managed = found
	return errors.Join(errs...)
}

// findMachines returns the machines that belong to some cluster, in Azure's order.
func (k *Kubelets) findMachines(resources []fakearm.Resource) []*machine {
	var machines []*machine
	found := map[string]*machine{}
	for _, resource := range resources {
		if !inventory.IsMachine(resource.Type) {
			continue
		}
		m := k.machines[resource.ID]
		if m == nil || !m.Created.Equal(resource.Created) { // Azure uses IDs again
			data, ok := k.bootstrapData(resource)
			if !ok {
				continue
			}
			m = &machine{Data: data}
		}
		m.Resource, found[resource.ID] = resource, m
		machines = append(machines, m)
	}
	k.machines = found
	return machines
}

func (k *Kubelets) bootstrapData(resource fakearm.Resource) (kubeadm.Data, bool) {
	for _, cluster := range k.managed {
		if strings.EqualFold(cluster.nodeGroup, resource.Group) {
			return cluster.Data, true
		}
	}
	value, err := base64.StdEncoding.DecodeString(resource.CustomData)
	data, ok := kubeadm.ParseData(value)
	data.Endpoint, data.Version = strings.ToLower(data.Endpoint), k.declared.version(data)
	return data, ok && err == nil
}

// serve starts the named clusters that are not served yet, and stops all others.
func (k *Kubelets) serve(names map[string]string) error {
	k.mu.Lock()
	served := maps.Clone(k.workloads)
	k.mu.Unlock()
	for _, endpoint := range slices.Sorted(maps.Keys(served)) {
		if names[endpoint] == "" {
			served[endpoint].Close()
			delete(served, endpoint)
		}
	}
	var errs []error
	for _, endpoint := range slices.Sorted(maps.Keys(names)) {
		if served[endpoint] != nil {
			continue
		}
		name := names[endpoint]
		if k.world.Cluster(name) != nil { // a namesake in another namespace
			name = endpoint
		}
		if workload, err := k.world.AddWorkloadCluster(name, endpoint); err != nil {
			errs = append(errs, err)
		} else {
			served[endpoint] = workload
		}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.workloads = served
	return errors.Join(errs...)
}

func (m *machine) running() bool { return m.PowerState == "running" }

// booted reports whether a machine has got far enough to join. One whose
// creation failed has not, even if it runs.
func (m *machine) booted() bool {
	return m.running() && (m.ProvisioningState == "Succeeded" || m.ProvisioningState == "Updating")
}

// firstOf returns the first of a document's strings that is not empty.
func firstOf(document gjson.Result, paths ...string) string {
	for _, path := range paths {
		if value := document.Get(path).Str; value != "" {
			return value
		}
	}
	return ""
}
