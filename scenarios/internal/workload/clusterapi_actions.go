package workload

import (
	"fmt"
	"slices"
)

func (w *clusterAPI) actions() []action {
	return slices.Concat(w.edits(), w.outsideChanges(), w.autoscaling(), []action{
		w.onGroup(3, func(p *group) bool { return !p.essential }, w.deleteGroup),
		{2, func() bool { return len(w.groups(isAbsent)) > 0 }, func() { w.applyGroup(oneOf(w.generator, w.groups(isAbsent)...)) }},
		{1, func() bool { return len(w.clusters) == 1 }, w.replaceCluster},
		{2, nil, w.pause},
		{1, nil, w.move},
		w.waitAnHour(3),
		{1, nil, func() {
			w.add("try restart %s", oneOf(w.generator, append([]string{"capi" + w.suffix}, w.processes...)...))
		}},
	})
}

func isAbsent(p *group) bool      { return !p.exists }
func isPool(p *group) bool        { return p.kind == pool }
func isSelfManaged(p *group) bool { return p.kind != agentPool }
func isAny(*group) bool           { return true }

// onGroup returns the action that does something to one of the existing groups that suit it.
func (w *clusterAPI) onGroup(weight int, suits func(*group) bool, do func(*group)) action {
	candidates := func() []*group { return w.groups(func(p *group) bool { return p.exists && suits(p) }) }
	return action{weight, func() bool { return len(candidates()) > 0 }, func() { do(oneOf(w.generator, candidates()...)) }}
}

// edits are the changes that users make to objects that stay.
func (w *clusterAPI) edits() []action {
	g := w.generator
	patchPool := func(p *group, spec string, args ...any) {
		w.add("try patch azuremachinepool/%s '{spec: %s}'", p, fmt.Sprintf(spec, args...))
	}
	tags := func() string { return oneOf(g, "{team: blue}", "{team: red}", "{stage: test}", "null") }

	return []action{
		w.onGroup(6, isAny, w.scale),
		w.onGroup(4, isAny, w.upgrade),
		w.onGroup(2, isPool, func(p *group) { patchPool(p, "{template: {vmSize: Standard_D%ds_v3}}", oneOf(g, 2, 4, 8)) }),
		w.onGroup(2, isPool, func(p *group) { patchPool(p, "{additionalTags: %s}", tags()) }),
		w.onGroup(1, isPool, func(p *group) {
			patchPool(p, "{strategy: {rollingUpdate: {deletePolicy: %s}}}", oneOf(g, "Oldest", "Newest", "Random"))
		}),
		w.onGroup(1, isSelfManaged, func(p *group) {
			w.add("try patch azurecluster/%s '{spec: {additionalTags: %s}}'", p.cluster.name, tags())
		}),
		w.onGroup(1, isSelfManaged, func(p *group) {
			controlPlane := "kubeadmcontrolplane/" + p.cluster.name + "-control-plane"
			if w.oneIn(2) {
				w.add("try scale %s %d", controlPlane, oneOf(g, 1, 3))
			} else {
				w.add("try patch %s '{spec: {version: %s}}'", controlPlane, w.nextVersion())
			}
		}),
		w.onGroup(2, isPool, func(p *group) {
			w.add("try repeat %d every=%s annotate azuremachinepool/%s touched={n}", oneOf(g, 1, 5), w.seconds(1, 12), p)
		}),
		// Cluster API drains the Node of a Machine that is deleted.
		w.onGroup(2, isSelfManaged, func(p *group) { w.add("try delete machine/%s-* first=%d", p, oneOf(g, 1, 1, 2)) }),
		w.onGroup(2, func(p *group) bool { return isSelfManaged(p) && !p.external && p.replicas > 1 }, func(p *group) {
			w.add("try annotate machine/%s-*%s cluster.x-k8s.io/delete-machine=yes first=1", p, oneOf(g, "", "1", "2"))
			p.replicas--
			w.add("try scale %s %d", p.object(), p.replicas)
		}),
	}
}

// scale goes through Azure for a pool whose size is managed from outside.
func (w *clusterAPI) scale(p *group) {
	if p == w.autoscaled && w.autoscalerRunning {
		w.act(w.autoscaling())
		return
	}
	before := p.replicas
	for p.replicas == before || p.essential && p.replicas == 0 {
		p.replicas = oneOf(w.generator, 0, 1, 1, 2, 2, 3, 3, 4)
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

// deleteGroup often makes the group again as soon as it can.
func (w *clusterAPI) deleteGroup(p *group) {
	w.add("delete %s", p.object())
	if p.exists = false; w.oneIn(2) {
		w.moment()
		w.act(w.edits())
	}
	// An object that is applied while its namesake is being deleted goes with it.
	w.add("await %s count=0", p.object())
	if p.kind == pool {
		w.add("await kubeadmconfig/%s count=0", p)
	}
	if w.oneIn(2) {
		w.applyGroup(p)
	}
}

func (w *clusterAPI) replaceCluster() {
	w.add("delete cluster")
	w.add("await gone")
	w.add("advance 1m") // for the objects that go with their owners
	for _, c := range w.clusters {
		w.applyCluster(c)
	}
}

// pause keeps well within the life of a bootstrap token, which nobody renews meanwhile.
func (w *clusterAPI) pause() {
	name := oneOf(w.generator, w.clusters...).name
	w.add("patch cluster/%s '{spec: {paused: true}}'", name)
	w.act(w.edits())
	w.add("advance %s", w.seconds(5, 40, 120))
	w.add("patch cluster/%s '{spec: {paused: false}}'", name)
}

// move ends the script if it fails: what a user does next is no longer ordinary.
func (w *clusterAPI) move() {
	w.add("await machine 'has(self.status.nodeRef)' within=20m")
	if w.oneIn(2) {
		w.add("move")
	} else { // with a process away
		process := oneOf(w.generator, "provider", "provider", "aso", "capi") + w.suffix
		w.add("try crash %s", process)
		w.add("move start")
		w.add("advance %s", w.seconds(5, 60))
		w.add("try start %s", process)
		w.add("move finish")
	}
	w.suffix = map[string]string{"": "-2"}[w.suffix]
	w.aimFaults()
}

// outsideChanges are what people do in the portal.
func (w *clusterAPI) outsideChanges() []action {
	g := w.generator
	return []action{
		w.onGroup(3, isAny, func(p *group) { w.add("try outside delete %s first=1", p.machines()) }),
		w.onGroup(4, func(p *group) bool { return p.spot }, func(p *group) { w.add("try outside evict %s first=1", p.machines()) }),
		w.onGroup(2, isSelfManaged, func(p *group) {
			w.add("try outside post %s %s first=1", p.machines(), oneOf(g, "powerOff", "deallocate", "restart"))
			if w.oneIn(2) {
				w.moment()
				w.act(w.edits())
				w.add("advance 2m")
				w.add("try outside post %s start first=1", p.machines())
			}
		}),
		w.onGroup(2, isPool, func(p *group) { w.add("try outside tag virtualMachineScaleSets/%s owner=finance%d", p, w.IntN(10)) }),
		w.onGroup(1, isPool, func(p *group) { w.add("try outside scale virtualMachineScaleSets/%s %d", p, w.between(1, 4)) }),
		w.onGroup(1, isPool, func(p *group) {
			w.add("try outside patch virtualMachineScaleSets/%s '{properties: {virtualMachineProfile: {%s}}}'", p,
				"diagnosticsProfile: {bootDiagnostics: {enabled: true}}")
		}),
		w.onGroup(1, isPool, func(p *group) { w.add("try outside delete virtualMachineScaleSets/%s", p) }),
	}
}

func (w *clusterAPI) autoscaling() []action {
	command := func(weight int, form string, arguments ...string) action {
		return action{weight, func() bool { return w.autoscalerRunning && w.autoscaled.exists }, func() {
			w.add("try autoscaler %s %s %s", form, w.autoscaled, oneOf(w.generator, arguments...))
		}}
	}
	return []action{command(8, "increase", "1", "1", "2"), command(10, "delete", "1", "1", "2", "2 parallel"), command(5, "cleanup", "")}
}
