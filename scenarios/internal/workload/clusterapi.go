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
	// replaced means that the cluster has been deleted and made again. A second time would show little more.
	replaced bool
	// suffix ends the names of the processes in the management cluster in use.
	suffix string
}

type cluster struct {
	name   string
	aks    bool
	groups []*group
	// shared means that its resource group is the user's, and so outlasts it.
	shared   bool
	location string
	network  network
	// upgraded means that an AKS cluster has the last version that there is.
	upgraded bool
}

// flavours make the worlds. Seeds take them in turn, so that a few dozen seeds meet
// them all. Their number is prime, so that every shard does too.
var flavours = [23]func(*clusterAPI){
	withPool, withAutoscaler, withDeployment, withPool, withAKS, withExternalPool, withAutoscaler, withoutWorkers,
	withPool, withAutoscaler, withDeployment, withPool, withAKS, withExternalPool, withAutoscaler, withPool,
	withTwoClusters, withoutWorkers, withPool, withAutoscaler, withDeployment, withAKS, withPool,
}

func withoutWorkers(w *clusterAPI) { w.addCluster("demo") }

// withPool and withDeployment leave room for a second group, which a user may add.
func withPool(w *clusterAPI) {
	c := w.addCluster("demo")
	c.groups = []*group{w.drawPool(c, "mp-0", w.oneIn(5)), w.drawPool(c, "mp-1", w.oneIn(5))}
	c.groups[0].exists, c.groups[1].replicas = true, 1
}

func withDeployment(w *clusterAPI) {
	c := w.addCluster("demo")
	c.groups = []*group{w.drawDeployment(c, "md-0"), w.drawDeployment(c, "md-1")}
	c.groups[0].exists = true
}

func withExternalPool(w *clusterAPI) {
	c := w.addCluster("demo")
	c.groups = []*group{w.drawPool(c, "mp-0", false)}
	c.groups[0].exists, c.groups[0].external = true, true
}

func withAutoscaler(w *clusterAPI) {
	withExternalPool(w)
	w.autoscaled = w.clusters[0].groups[0]
	w.autoscaled.replicas = oneOf(w.generator, 2, 3, 3)
}

func withAKS(w *clusterAPI) {
	c := &cluster{name: "demo", aks: true, shared: w.oneIn(3), location: usualLocation}
	c.groups = []*group{
		{kind: agentPool, cluster: c, name: "pool0", replicas: 1, exists: true, essential: true},
		{kind: agentPool, cluster: c, name: "pool1", replicas: 1, exists: w.oneIn(2), options: "MODE=User"},
	}
	w.clusters = []*cluster{c}
}

func withTwoClusters(w *clusterAPI) {
	for _, name := range []string{"demo", "second"} {
		c := w.addCluster(name)
		c.groups = []*group{w.drawPool(c, "mp-0", false)}
		c.groups[0].exists, c.groups[0].replicas = true, 1
	}
}

const (
	usualLocation = "eastus"
	// zonelessLocation has machines go into availability sets.
	zonelessLocation = "westus"
)

func (w *clusterAPI) addCluster(name string) *cluster {
	c := &cluster{name: name, shared: w.oneIn(3), location: usualLocation, network: w.drawNetwork()}
	if w.oneIn(5) {
		c.location = zonelessLocation
	}
	w.clusters = append(w.clusters, c)
	return c
}

func (w *clusterAPI) open() {
	w.patch = 1
	flavours[w.seed%uint64(len(flavours))](w)
	w.aimFaults()
	for _, c := range w.clusters {
		if c.shared {
			w.add("outside put resourceGroups/%s-shared '{location: %s}'", c.name, c.location)
		}
		w.prepareNetwork(c)
		w.applyCluster(c)
	}
	if len(w.clusters) == 1 && w.oneIn(12) { // a false start
		w.awaitSomeOperations()
		w.replaceCluster()
	}
}

// aimFaults spares Cluster API and the stand-ins for kubeadm and the kubelets: a bug
// there would say nothing of the provider.
func (w *clusterAPI) aimFaults() {
	provider, aso := "provider"+w.suffix, "aso"+w.suffix
	first := w.clusters[0]
	w.processes = []string{provider, provider, provider, aso}
	w.traffic = []string{"virtualMachineScaleSets", "virtualMachineScaleSets/*/virtualMachines"}
	switch {
	case first.aks:
		w.processes = []string{provider, aso, aso}
		w.traffic = []string{"managedClusters", "managedClusters/*/agentPools", "virtualNetworks"}
	case len(first.groups) == 0:
		w.processes = []string{provider, aso}
		w.traffic = []string{
			"networkSecurityGroups", "routeTables", "publicIPAddresses", "natGateways", "loadBalancers", "virtualNetworks",
			"virtualNetworks/*/subnets",
		}
	case first.groups[0].kind == deployment:
		w.traffic = []string{"virtualMachines/*-md-*", "virtualMachines/*-md-*", "networkInterfaces"}
	case first.groups[0].flexible:
		w.traffic = []string{"virtualMachineScaleSets", "virtualMachines/*-mp-*"}
	}
}

func (w *clusterAPI) applyCluster(c *cluster) {
	w.maybeFault()
	w.maybeSweep()
	options := c.nameVariable() + " " + c.locationVariable()
	if c.shared {
		options += fmt.Sprintf(" GROUP=%s-shared", c.name)
	}
	if c.upgraded = false; c.aks {
		w.add("apply aks.yaml %s", options)
	} else {
		w.add("apply cluster.yaml %s %s", options, c.networkVariables())
	}
	for _, p := range c.groups {
		if p.exists {
			w.applyGroup(p)
		}
	}
}

// nameVariable and locationVariable leave out the library's defaults.
func (c *cluster) nameVariable() string {
	if c.name == "demo" {
		return ""
	}
	return "CLUSTER=" + c.name
}

func (c *cluster) locationVariable() string {
	if c.location == usualLocation {
		return ""
	}
	return "LOCATION=" + c.location
}

// rested starts the autoscaler once there is a scale set for it. From then on it looks for
// failed instances between episodes, as its core does in every loop, and often acts on what it has cached.
func (w *clusterAPI) rested() {
	switch p := w.autoscaled; {
	case p == nil || !p.exists:
	case w.autoscalerRunning:
		if w.add("try autoscaler cleanup %s", p); w.oneIn(2) {
			w.add("try autoscaler increase %s 1", p)
		}
	default:
		w.add("try autoscaler start %d:5:%s %s %s %s", oneOf(w.generator, 1, 1, max(p.replicas-1, 1)), p, w.mostly("vmssCacheTTL=900"),
			oneOf(w.generator, "", "", "", "enableForceDelete=true", "strictCacheUpdates=true", "enableVMSSEtag=true"),
			w.mostly("enableFastDeleteOnFailedProvisioning=true"))
		w.autoscalerRunning, w.azureClients = true, []string{"autoscaler", "autoscaler", "autoscaler"}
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
