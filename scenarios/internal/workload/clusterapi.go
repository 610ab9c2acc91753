package workload

import (
	"fmt"
	"slices"
)

// clusterAPI is the Cluster API world, built from the library's manifests.
type clusterAPI struct {
	*generator
	clusters []*cluster
	// patch is the patch level of the latest version that anything was given.
	patch int
	// autoscaled is the pool that the autoscaler is to scale, if any.
	autoscaled        *group
	autoscalerRunning bool
	// suffix ends the names of the processes in the management cluster in use.
	suffix string
}

type cluster struct {
	name    string
	aks     bool
	options string // of its manifest
	groups  []*group
	// upgraded means that an AKS cluster has the last version that there is.
	upgraded bool
}

type groupKind int

const (
	pool groupKind = iota
	deployment
	agentPool
)

// A group is a pool or a deployment.
type group struct {
	kind    groupKind
	cluster *cluster
	name    string // within its cluster
	options string // of its manifest

	exists   bool
	replicas int
	spot     bool
	flexible bool
	// external means that its size is managed from outside.
	external bool
	// essential means that its cluster cannot do without it.
	essential bool
}

// String returns the name of the group's objects.
func (p *group) String() string { return p.cluster.name + "-" + p.name }

func (p *group) object() string {
	if p.kind == deployment {
		return "machinedeployment/" + p.String()
	}
	return "machinepool/" + p.String()
}

// machines returns the target that selects the group's virtual machines.
func (p *group) machines() string {
	switch {
	case p.kind == agentPool:
		return "virtualMachineScaleSets/aks-" + p.name + "-*/virtualMachines"
	case p.kind == deployment || p.flexible:
		return "virtualMachines/" + p.String() + "*"
	default:
		return "virtualMachineScaleSets/" + p.String() + "/virtualMachines"
	}
}

func (w *clusterAPI) open() {
	w.patch = 1
	w.traffic = []string{"resourceGroups", "virtualMachineScaleSets", "virtualMachineScaleSets/*/virtualMachines", "virtualMachines"}
	w.clusters = []*cluster{w.drawCluster("demo")}
	if w.oneIn(12) {
		w.clusters = append(w.clusters, w.drawCluster("second"))
	}
	if first := w.clusters[0].groups[0]; first.kind == pool && !first.flexible && w.IntN(5) < 2 {
		if first.external = true; !w.oneIn(4) {
			w.autoscaled, first.replicas = first, w.between(3, 4)
		}
	}
	w.aimFaults()
	for _, c := range w.clusters {
		w.applyCluster(c)
	}
}

// aimFaults spares the stand-ins for kubeadm and the kubelets: a bug there would
// say nothing of the provider.
func (w *clusterAPI) aimFaults() {
	provider, aso := "provider"+w.suffix, "aso"+w.suffix
	w.processes = []string{provider, provider, provider, aso}
	if w.clusters[0].aks {
		w.processes = append(w.processes, aso, aso)
	}
	if w.autoscalerRunning {
		w.processes = append(w.processes, "autoscaler", "autoscaler")
	}
}

func (w *clusterAPI) drawCluster(name string) *cluster {
	c := &cluster{name: name, aks: w.oneIn(7)}
	if w.oneIn(4) {
		w.add("outside put resourceGroups/%s-shared '{location: eastus}'", name)
		c.options = fmt.Sprintf("GROUP=%s-shared ", name)
	}
	if c.aks {
		c.groups = []*group{
			{kind: agentPool, cluster: c, name: "pool0", replicas: 1, exists: true, essential: true},
			{kind: agentPool, cluster: c, name: "pool1", replicas: 1, exists: w.oneIn(2), options: "MODE=User"},
		}
		return c
	}
	c.options += oneOf(w.generator, "", "", "", "", "", "", "", "", "CONTROL_PLANES=3", "BASTION='{azureBastion: {}}'",
		"NETWORK='{apiServerLB: {type: Internal}, controlPlaneOutboundLB: {}, nodeOutboundLB: {}}'",
		`NETWORK='{vnet: {cidrBlocks: [10.0.0.0/8, "fd00:1::/56"]}, subnets: [`+
			`{role: control-plane, cidrBlocks: [10.0.0.0/16, "fd00:1::/64"]}, {role: node, cidrBlocks: [10.1.0.0/16, "fd00:1:0:1::/64"]}]}'`)
	c.groups = []*group{
		w.drawPool(c, "mp-0"), w.drawPool(c, "mp-1"),
		{kind: deployment, cluster: c, name: "md-0", replicas: w.between(1, 2), exists: w.oneIn(4)},
	}
	c.groups[0].exists = true
	return c
}

func (w *clusterAPI) drawPool(c *cluster, name string) *group {
	p := &group{cluster: c, name: name, replicas: w.between(1, 3), exists: w.oneIn(8), spot: w.oneIn(4), flexible: w.oneIn(6)}
	p.options = oneOf(w.generator, "", "", "DELETE_POLICY=Newest ", "DELETE_POLICY=Random ") +
		oneOf(w.generator, "", "", "MAX_SURGE=0 MAX_UNAVAILABLE=1 ", "MAX_SURGE=2 MAX_UNAVAILABLE=1 ")
	if w.oneIn(5) && !p.flexible { // Azure refuses a flexible set such an identity
		p.options += "IDENTITY=SystemAssigned "
	}
	if p.spot {
		p.options += oneOf(w.generator, "SPOT={} ", "SPOT='{evictionPolicy: Delete}' ")
	}
	if p.flexible {
		p.options += "MODE=Flexible"
	}
	return p
}

func (w *clusterAPI) applyCluster(c *cluster) {
	w.maybeFault()
	manifest := "cluster.yaml"
	if c.aks {
		manifest, c.upgraded = "aks.yaml", false
	}
	w.add("apply %s %s %s", manifest, c.variable(), c.options)
	for _, p := range c.groups {
		if p.exists {
			w.applyGroup(p)
		}
	}
}

func (c *cluster) variable() string {
	if c.name == "demo" { // the library's default
		return ""
	}
	return "CLUSTER=" + c.name
}

func (w *clusterAPI) applyGroup(p *group) {
	manifest := [...]string{pool: "pool.yaml POOL", deployment: "deployment.yaml DEPLOYMENT", agentPool: "aks-pool.yaml POOL"}[p.kind]
	w.add("apply %s=%s %s WORKERS=%d %s", manifest, p.name, p.cluster.variable(), p.replicas, p.options)
	if p.exists = true; p.external {
		w.add("annotate %s cluster.x-k8s.io/replicas-managed-by=cluster-autoscaler", p.object())
	}
}

// rest does not wait for readiness, because something may rightly wait for a person.
func (w *clusterAPI) rest() {
	w.add("try settle within=20m")
	if p := w.autoscaled; p != nil && p.exists && !w.autoscalerRunning {
		const fastDelete = "enableFastDeleteOnFailedProvisioning=true"
		w.add("try autoscaler start %d:6:%s %s %s", oneOf(w.generator, 1, max(p.replicas-1, 1)), p,
			oneOf(w.generator, "", "vmssCacheTTL=600", "vmssCacheTTL=600 enableVMSSEtag=true"),
			oneOf(w.generator, "", "enableForceDelete=true", fastDelete, fastDelete))
		w.autoscalerRunning = true
		w.aimFaults()
	}
}

func (w *clusterAPI) close() { w.add("delete cluster") }

// groups returns those of every cluster for which a test holds.
func (w *clusterAPI) groups(test func(*group) bool) []*group {
	var all []*group
	for _, c := range w.clusters {
		all = append(all, c.groups...)
	}
	return slices.DeleteFunc(all, func(p *group) bool { return !test(p) })
}
