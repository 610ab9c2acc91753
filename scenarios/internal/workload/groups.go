package workload

import (
	"fmt"
	"strings"
)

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
	// extras are fields of its machines for which the manifest has no variable.
	extras []string

	exists   bool
	replicas int
	spot     bool
	flexible bool
	// external means that its size is managed from outside.
	external bool
	// essential means that its cluster cannot do without it.
	essential bool
}

func isAny(*group) bool           { return true }
func isAbsent(p *group) bool      { return !p.exists }
func isPool(p *group) bool        { return p.kind == pool }
func isAgentPool(p *group) bool   { return p.kind == agentPool }
func isSelfManaged(p *group) bool { return p.kind != agentPool }

// String returns the name of the group's objects.
func (p *group) String() string { return p.cluster.name + "-" + p.name }

func (p *group) object() string {
	if p.kind == deployment {
		return "machinedeployment/" + p.String()
	}
	return "machinepool/" + p.String()
}

// infrastructure selects the provider's objects that stand for the group.
func (p *group) infrastructure() string {
	return fmt.Sprintf([...]string{
		pool: "azuremachinepool/%s", deployment: "azuremachine/%s-*", agentPool: "azuremanagedmachinepool/%s",
	}[p.kind], p)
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

const (
	dataDisk  = "dataDisks: [{nameSuffix: data, diskSizeGB: 8, lun: 0}]"
	extension = `vmExtensions: [{name: CustomScript, publisher: Microsoft.Azure.Extensions, version: "2.1"}]`
)

func (w *clusterAPI) drawPool(c *cluster, name string, flexible bool) *group {
	g := w.generator
	p := &group{cluster: c, name: name, replicas: oneOf(g, 1, 2, 2, 3), spot: w.oneIn(4), flexible: flexible}
	options := []string{
		c.locationVariable(),
		oneOf(g, "", "DELETE_POLICY=Newest", "DELETE_POLICY=Random"),
		oneOf(g, "", "", "MAX_SURGE=0 MAX_UNAVAILABLE=1", "MAX_SURGE=2 MAX_UNAVAILABLE=1"),
	}
	if p.spot {
		options = append(options, oneOf(g, "SPOT={}", "SPOT='{evictionPolicy: Delete}'"))
	}
	if p.flexible {
		options = append(options, "MODE=Flexible")
	} else if w.oneIn(4) { // Azure refuses a flexible set such an identity
		options = append(options, "IDENTITY=SystemAssigned")
	}
	p.options = strings.Join(options, " ")
	return p
}

func (w *clusterAPI) drawDeployment(c *cluster, name string) *group {
	p := &group{kind: deployment, cluster: c, name: name, replicas: 1, spot: w.oneIn(4)}
	for _, extra := range []string{"allocatePublicIP: true", "identity: SystemAssigned", "additionalTags: {team: blue}", dataDisk, extension} {
		if w.oneIn(3) {
			p.extras = append(p.extras, extra)
		}
	}
	if p.spot {
		p.extras = append(p.extras, "spotVMOptions: {}")
	}
	return p
}

func (w *clusterAPI) applyGroup(p *group) {
	manifest := [...]string{pool: "pool.yaml POOL", deployment: "deployment.yaml DEPLOYMENT", agentPool: "aks-pool.yaml POOL"}[p.kind]
	w.add("apply %s=%s %s WORKERS=%d %s", manifest, p.name, p.cluster.nameVariable(), p.replicas, p.options)
	for _, extra := range p.extras {
		w.add("try patch azuremachinetemplate/%s '{spec: {template: {spec: {%s}}}}'", p, extra)
	}
	if p.exists = true; p.external {
		w.add("annotate %s cluster.x-k8s.io/replicas-managed-by=cluster-autoscaler", p.object())
	}
}

// onGroup returns the action that does something to one of the existing groups that suit it.
func (w *clusterAPI) onGroup(weight int, suits func(*group) bool, do func(*group)) action {
	candidates := func() []*group { return w.groups(func(p *group) bool { return p.exists && suits(p) }) }
	return action{weight, func() bool { return len(candidates()) > 0 }, func() { do(oneOf(w.generator, candidates()...)) }}
}

// retag gives objects a tag, and mostly takes it away again: only a tag that was there can be left behind.
func (g *generator) retag(objects string) {
	set := func(tags ...string) { g.add("try patch %s '{spec: {additionalTags: %s}}'", objects, oneOf(g, tags...)) }
	if set("{team: blue}", "{team: red}"); !g.oneIn(3) {
		g.moment()
		set("{team: null, stage: test}", "null", "null", "null")
	}
}

// groupEdits are the changes that users make to pools and deployments that stay.
func (w *clusterAPI) groupEdits() []action {
	g := w.generator
	patch := func(p *group, spec string, args ...any) {
		w.add("try patch %s '{spec: {%s}}'", p.infrastructure(), fmt.Sprintf(spec, args...))
	}
	return []action{
		w.onGroup(7, isAny, w.scale),
		w.onGroup(4, isAny, w.upgrade),
		w.onGroup(4, isPool, func(p *group) { w.retag(p.infrastructure()) }),
		w.onGroup(10, func(p *group) bool { return !isPool(p) }, func(p *group) { w.retag(p.infrastructure()) }), // in fewer worlds
		w.onGroup(2, isPool, func(p *group) { patch(p, "template: {vmSize: Standard_D%ds_v3}", oneOf(g, 4, 8)) }),
		w.onGroup(3, isPool, func(p *group) { patch(p, "template: {%s}", oneOf(g, dataDisk, extension)) }),
		w.onGroup(2, isPool, func(p *group) {
			patch(p, "strategy: {rollingUpdate: {deletePolicy: %s}}", oneOf(g, "Oldest", "Newest", "Random"))
		}),
		w.onGroup(8, isAgentPool, func(p *group) {
			if patch(p, "scaling: {minSize: %d, maxSize: 3}", g.between(1, 2)); !g.oneIn(3) {
				g.moment()
				patch(p, "scaling: null")
			}
		}),
		w.onGroup(4, isAny, func(p *group) {
			w.add("try repeat %d every=%s annotate %s touched={n}", oneOf(g, 1, 4), w.seconds(1, 12), p.infrastructure())
		}),
		w.onGroup(3, isSelfManaged, func(p *group) { w.add("try delete %s first=1", w.someMachine(p)) }),
		w.onGroup(3, func(p *group) bool { return isSelfManaged(p) && !p.external && p.replicas > 1 }, func(p *group) {
			w.add("try annotate %s cluster.x-k8s.io/delete-machine=yes first=1", w.someMachine(p))
			p.replicas--
			w.add("try scale %s %d", p.object(), p.replicas)
		}),
	}
}

// someMachine selects a group's Machines or, at times, those of a uniform pool but the first that it had.
func (w *clusterAPI) someMachine(p *group) string {
	if p.kind == pool && !p.flexible && p.replicas > 1 && w.oneIn(2) {
		return fmt.Sprintf("machine/%s-[1-9]*", p)
	}
	return fmt.Sprintf("machine/%s-*", p)
}

// scale goes through Azure for a pool whose size is managed from outside.
func (w *clusterAPI) scale(p *group) {
	if p == w.autoscaled && w.autoscalerRunning {
		w.autoscale()
		return
	}
	before := p.replicas
	for p.replicas == before || p.replicas < 0 || p.replicas > 3 || p.essential && p.replicas == 0 {
		p.replicas = before + oneOf(w.generator, -2, -1, -1, -1, 1, 1, 1, 2)
	}
	if p.external {
		w.add("try outside scale virtualMachineScaleSets/%s %d", p, p.replicas)
	} else {
		w.add("try scale %s %d", p.object(), p.replicas)
	}
}

func (w *clusterAPI) nextVersion() string {
	w.patch++
	return fmt.Sprint("v1.34.", w.patch)
}

func (w *clusterAPI) upgrade(p *group) {
	const lastOfAKS = "v1.35.0"
	version := lastOfAKS
	if c := p.cluster; !c.aks {
		version = w.nextVersion()
	} else if !c.upgraded { // a pool may not be ahead of its control plane
		w.add("try patch azuremanagedcontrolplane/%s '{spec: {version: %s}}'", c.name, version)
		c.upgraded = true
	}
	w.add("try patch %s '{spec: {template: {spec: {version: %s}}}}'", p.object(), version)
}

// deleteGroup often does so in the middle of a change, and often makes the group again as soon as it can.
func (w *clusterAPI) deleteGroup(p *group) {
	if w.oneIn(2) {
		w.scale(p)
		w.moment()
	}
	if w.removeGroup(p); p.external || w.oneIn(2) {
		w.applyGroup(p)
	}
}

// addGroup makes one that is absent. Half of the time the user thinks better of it while it is coming up.
func (w *clusterAPI) addGroup() {
	p := oneOf(w.generator, w.groups(isAbsent)...)
	if w.applyGroup(p); w.oneIn(2) {
		w.moment()
		w.removeGroup(p)
	}
}

func (w *clusterAPI) removeGroup(p *group) {
	w.add("delete %s", p.object())
	p.exists, p.replicas = false, 2
	// An object that is applied while its namesake is being deleted goes with it.
	w.add("await %s count=0", p.object())
	if p.kind == pool {
		w.add("await kubeadmconfig/%s count=0", p)
	}
}
