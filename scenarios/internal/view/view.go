// Package view looks at a Cluster API world as a whole: what is still pending,
// which Machines have Nodes, what fails to match and what is left in Azure.
// Looking changes nothing and takes no virtual time.
package view

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/scenarios/internal/inventory"
)

var clusterKind = clusterv1.GroupVersion.WithKind("Cluster").GroupKind()

// Azure is what the view needs of an [inventory.Inventory].
type Azure interface {
	Resources() []fakearm.Resource
	Operations() []fakearm.Operation
	MadeHere(fakearm.Resource) bool
}

// Kubelets is what the view needs of the stand-in for machines.
type Kubelets interface {
	Workload(endpoint string) *harness.Cluster
	Refusal(providerID string) string
}

// A Store is what the view needs of a [harness.Cluster].
type Store interface {
	Objects(schema.GroupKind) [][]byte
}

// A View follows one run. Use it from the script, invariants and subscribers.
type View struct {
	// LeavesFailed says that the provider does not replace a machine that has failed. It
	// may leave that to a health check, or to a person.
	LeavesFailed bool

	azure      Azure
	nodesAt    func(endpoint string) Store
	refusal    func(providerID string) string
	management []Store
	// parsed is keyed by the stored bytes, which never change, so that each
	// version of an object is parsed once.
	parsed map[*byte]*Object
	user   userActs
	// denied names the resources whose writes Azure has refused, or failed to carry out.
	denied []string
	// stopped holds the IDs of the AKS clusters that someone has stopped.
	stopped []string
}

// New returns a view with no management cluster.
func New(azure Azure, kubelets Kubelets) *View {
	nodesAt := func(endpoint string) Store {
		if workload := kubelets.Workload(endpoint); workload != nil {
			return workload
		}
		return nil
	}
	return &View{azure: azure, nodesAt: nodesAt, refusal: kubelets.Refusal, parsed: map[*byte]*Object{}}
}

// AddManagement adds a management cluster to those looked at.
func (v *View) AddManagement(cluster Store) { v.management = append(v.management, cluster) }

func (v *View) objects(store Store, kind schema.GroupKind) []*Object {
	var objects []*Object
	for _, stored := range store.Objects(kind) {
		o := v.parsed[&stored[0]]
		if o == nil {
			o = Parse(stored)
			o.Kind = kind.Kind
			v.parsed[&stored[0]] = o
		}
		objects = append(objects, o)
	}
	return objects
}

// clusters returns the Clusters alone, at far less cost than look.
func (v *View) clusters() []*Object {
	var all []*Object
	for _, store := range v.management {
		all = append(all, v.objects(store, clusterKind)...)
	}
	return all
}

// A cluster is a Cluster with all that belongs to it, at one moment.
type cluster struct {
	*Object
	store    Store // its management cluster
	members  []*Object
	operated []*Object                   // the members that are ASO's
	named    map[name]*Object            // everything in its management cluster
	nodes    map[string]*Object          // by provider ID
	machines map[string]fakearm.Resource // all of Azure's, by provider ID
}

type name struct {
	namespace string
	Reference
}

// look sorts every object into its cluster. Strays are those that have none.
func (v *View) look() (clusters []*cluster, strays []*Object) {
	machines := map[string]fakearm.Resource{}
	for _, resource := range v.azure.Resources() {
		if inventory.IsMachine(resource.Type) {
			machines[inventory.ProviderID(resource)] = resource
		}
	}
	for _, store := range v.management {
		named, byName := map[name]*Object{}, map[[2]string]*cluster{}
		for _, o := range v.objects(store, clusterKind) {
			c := &cluster{Object: o, store: store, named: named, nodes: v.nodes(o), machines: machines}
			clusters, byName[[2]string{o.Metadata.Namespace, o.Metadata.Name}] = append(clusters, c), c
		}
		for _, kind := range kinds() {
			for _, o := range v.objects(store, kind) {
				named[name{o.Metadata.Namespace, Reference{o.Kind, o.Metadata.Name}}] = o
				c := byName[[2]string{o.Metadata.Namespace, o.ClusterName()}]
				if c == nil {
					strays = append(strays, o)
					continue
				}
				c.members = append(c.members, o)
				if isASO(kind.Group) {
					c.operated = append(c.operated, o)
				}
			}
		}
	}
	return clusters, strays
}

func (v *View) nodes(cluster *Object) map[string]*Object {
	nodes := map[string]*Object{}
	if workload := v.nodesAt(cluster.Spec.ControlPlaneEndpoint.String()); workload != nil {
		for _, node := range v.objects(workload, schema.GroupKind{Kind: "Node"}) {
			nodes[node.Spec.ProviderID] = node
		}
	}
	return nodes
}

func (c *cluster) find(reference Reference) *Object {
	return c.named[name{c.Metadata.Namespace, reference}]
}

func (c *cluster) ofKind(kind string) []*Object {
	return slices.DeleteFunc(slices.Clone(c.members), func(o *Object) bool { return o.Kind != kind })
}

func (c *cluster) hasReadyNode(providerID string) bool {
	node := c.nodes[providerID]
	return node != nil && node.isReady()
}

// group returns the control plane, pool or deployment of a Machine, or nil.
func (c *cluster) group(machine *Object) *Object {
	if name := machine.Metadata.Labels[clusterv1.MachineDeploymentNameLabel]; name != "" {
		return c.find(Reference{"MachineDeployment", name})
	}
	for _, owner := range machine.Metadata.OwnerReferences {
		if owner.Kind != "Cluster" {
			return c.find(owner)
		}
	}
	return nil
}

// A Machine is one of Cluster API's, or a Node of an AKS pool, which has none.
type Machine struct {
	Namespace, Name, Cluster string
	// Owner names its control plane, pool or deployment.
	Owner             string
	Phase, ProviderID string
	// Node is empty until one has joined.
	Node  string
	Ready bool
}

// Machines lists the machines of every cluster.
func (v *View) Machines() []Machine {
	var machines []Machine
	clusters, _ := v.look()
	for _, c := range clusters {
		add := func(name, phase, providerID string, owner *Object) {
			m := Machine{Namespace: c.Metadata.Namespace, Name: name, Cluster: c.Metadata.Name, Phase: phase, ProviderID: providerID}
			if owner != nil {
				m.Owner = owner.Metadata.Name
			}
			if node := c.nodes[providerID]; node != nil {
				m.Node, m.Ready = node.Metadata.Name, node.isReady()
			}
			machines = append(machines, m)
		}
		for _, machine := range c.ofKind("Machine") {
			add(machine.Metadata.Name, machine.Status.Phase, c.providerID(machine), c.group(machine))
		}
		for _, pool := range c.ofKind("MachinePool") {
			if !c.hasMachines(pool) {
				for _, id := range pool.Spec.ProviderIDList {
					add(shortID(id), pool.Status.Phase, id, pool)
				}
			}
		}
	}
	return machines
}

// hasMachines reports whether each instance of a pool is to have a Machine.
func (c *cluster) hasMachines(pool *Object) bool {
	infrastructure := c.infrastructure(pool)
	return infrastructure != nil && infrastructure.Status.InfrastructureMachineKind != ""
}

func (c *cluster) infrastructure(o *Object) *Object {
	return c.find(cmp.Or(o.Spec.InfrastructureRef, o.Spec.Template.Spec.InfrastructureRef))
}

// providerID falls back on the infrastructure's, which a Machine is given only
// once that is ready.
func (c *cluster) providerID(o *Object) string {
	if infrastructure := c.infrastructure(o); o.Spec.ProviderID == "" && infrastructure != nil {
		return infrastructure.Spec.ProviderID
	}
	return o.Spec.ProviderID
}

// shortID returns "workers/3" for an instance's provider ID.
func shortID(providerID string) string {
	if target, ok := fakearm.ParseID(providerID); ok {
		return target.Name
	}
	return providerID
}

func sameID(a, b string) bool {
	return strings.EqualFold(strings.TrimPrefix(a, "azure://"), strings.TrimPrefix(b, "azure://"))
}
