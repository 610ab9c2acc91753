package workload

import (
	"fmt"
	"slices"

	"github.com/azsim/azsim/internal/script"
)

func (w *clusterAPI) actions() []action {
	return slices.Concat(w.edits(), w.outsideChanges(), w.holds(), []action{
		w.onGroup(7, func(p *group) bool { return !p.essential }, w.deleteGroup),
		{7, func() bool { return len(w.groups(isAbsent)) > 0 }, w.addGroup},
		{1, func() bool { return len(w.clusters) == 1 && !w.replaced }, w.replaceCluster},
		{5, func() bool { return w.suffix == "" || w.oneIn(3) }, w.move},
		{3, nil, func() { w.add("try restart %s%s", oneOf(w.generator, "provider", "aso", "capi"), w.suffix) }},
	})
}

// mainstays are the actions that every seed may draw.
func (w *clusterAPI) mainstays() []action {
	return []action{
		w.onGroup(8, isAny, w.scale),
		{20, func() bool { return w.autoscalerRunning && w.autoscaled.exists }, w.autoscale},
		{1, nil, func() { w.act(w.edits()) }},
	}
}

// onCluster returns the action that does something to one of the clusters that suit it.
func (w *clusterAPI) onCluster(weight int, suits func(*cluster) bool, do func(*cluster)) action {
	candidates := func() []*cluster {
		return slices.DeleteFunc(slices.Clone(w.clusters), func(c *cluster) bool { return !suits(c) })
	}
	return action{weight, func() bool { return len(candidates()) > 0 }, func() { do(oneOf(w.generator, candidates()...)) }}
}

// edits are the changes that users make to objects that stay.
func (w *clusterAPI) edits() []action {
	isAKS, hasMachines := func(c *cluster) bool { return c.aks }, func(c *cluster) bool { return !c.aks }
	return slices.Concat(w.groupEdits(), w.networkEdits(), []action{
		w.onCluster(10, isAKS, func(c *cluster) { w.retag("azuremanagedcontrolplane/" + c.name) }),
		w.onCluster(1, hasMachines, func(c *cluster) {
			w.add("try patch kubeadmcontrolplane/%s-control-plane '{spec: {version: %s}}'", c.name, w.nextVersion())
		}),
		w.onCluster(1, hasMachines, func(c *cluster) { w.add("try scale kubeadmcontrolplane/%s-control-plane 3", c.name) }),
	})
}

func (w *clusterAPI) replaceCluster() {
	w.replaced = true
	w.add("delete cluster")
	w.add("await gone")
	w.add("advance 1m") // for the objects that go with their owners
	for _, c := range w.clusters {
		w.applyCluster(c)
	}
}

// holds are the ways in which a user keeps controllers waiting while something else
// happens. Each keeps well within the life of a bootstrap token.
func (w *clusterAPI) holds() []action {
	meanwhile := func(do func()) {
		do()
		w.add("advance %s", w.seconds(5, 40, 120))
	}
	edit := func() { w.act(w.edits()) }
	return []action{
		w.onCluster(3, func(*cluster) bool { return true }, func(c *cluster) {
			w.add("patch cluster/%s '{spec: {paused: true}}'", c.name)
			meanwhile(edit)
			w.add("patch cluster/%s '{spec: {paused: false}}'", c.name)
		}),
		w.onGroup(3, isAny, func(p *group) {
			w.add("try annotate %s cluster.x-k8s.io/paused=true", p.infrastructure())
			meanwhile(func() { w.act(w.groupEdits()) })
			w.add("try annotate %s cluster.x-k8s.io/paused-", p.infrastructure())
		}),
		w.onGroup(2, isSelfManaged, func(p *group) {
			hook := oneOf(w.generator, "pre-drain", "pre-terminate") + ".delete.hook.machine.cluster.x-k8s.io/backup"
			w.add("try annotate machine/%s-* %s=user", p, hook)
			meanwhile(func() { w.loseMachine(p) })
			w.add("try annotate machine/%s-* %s-", p, hook)
		}),
		w.onGroup(2, func(p *group) bool { return isPool(p) && !p.flexible }, func(p *group) {
			w.attach(script.Attachment{Name: "budget.yaml", Data: budgetManifest()})
			w.add("try apply budget.yaml NODES=%s in=%s", p, p.cluster.name)
			meanwhile(func() { w.loseMachine(p) })
			w.add("try delete poddisruptionbudget in=%s", p.cluster.name)
		}),
	}
}

// loseMachine does something after which Cluster API is likely to drain a Node.
func (w *clusterAPI) loseMachine(p *group) {
	if p.external || w.oneIn(2) {
		w.add("try delete %s first=1", w.someMachine(p))
	} else {
		w.upgrade(p)
	}
}

// budgetManifest has a Pod on each of the first Nodes of a uniform pool, and a budget that keeps them there.
func budgetManifest() []byte {
	manifest := []byte(`apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: app, namespace: default}
spec: {maxUnavailable: 0, selector: {matchLabels: {app: app}}}
`)
	for i := range 3 {
		manifest = fmt.Appendf(manifest, `---
apiVersion: v1
kind: Pod
metadata: {name: "${NODES}-%d", namespace: default, labels: {app: app}}
spec: {nodeName: "${NODES}%06[1]d", containers: [{name: app, image: example.invalid/app}]}
`, i)
	}
	return manifest
}

// move ends the script if it fails: what a user does next is no longer ordinary.
func (w *clusterAPI) move() {
	if !w.clusters[0].aks {
		w.add("await machine 'has(self.status.nodeRef)' within=20m")
	}
	if w.oneIn(4) {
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
		w.onGroup(4, isAny, func(p *group) { w.add("try outside delete %s first=1", p.machines()) }),
		w.onGroup(8, func(p *group) bool { return p.spot }, func(p *group) { w.add("try outside evict %s first=1", p.machines()) }),
		w.onGroup(4, isSelfManaged, func(p *group) {
			w.add("try outside post %s %s first=1", p.machines(), oneOf(g, "powerOff", "deallocate", "restart"))
			if w.oneIn(2) {
				w.moment()
				w.act(w.groupEdits())
				w.add("advance 2m")
				w.add("try outside post %s start first=1", p.machines())
			}
		}),
		{3, nil, func() { w.add("try outside tag %s owner=finance%d", w.topLevelTarget(), w.IntN(10)) }},
		w.onGroup(2, isPool, func(p *group) { w.add("try outside scale virtualMachineScaleSets/%s %d", p, w.between(1, 3)) }),
		w.onGroup(2, isPool, func(p *group) {
			w.add("try outside patch virtualMachineScaleSets/%s '{properties: {virtualMachineProfile: {%s}}}'", p,
				"diagnosticsProfile: {bootDiagnostics: {enabled: true}}")
		}),
		w.onGroup(2, isPool, func(p *group) { w.add("try outside delete virtualMachineScaleSets/%s", p) }),
		w.onGroup(2, isSelfManaged, func(p *group) { w.add("try delete node/%s* first=1", p) }),
	}
}

// autoscale plays the core of the autoscaler, which decides again every few seconds: at
// once, inside its last operation, or when it has heard of that operation's end.
func (w *clusterAPI) autoscale() {
	if w.allows("fail") && w.oneIn(3) { // it caches what it asked for as if that had been done
		w.add("fault fail caller=autoscaler nth=%d", w.nth(2))
	}
	for i := range oneOf(w.generator, 1, 2, 2, 3, 3) {
		if pause := oneOf(w.generator, 0, 10, 10, 75, 150); i > 0 && pause > 0 {
			w.add("advance %ds", pause)
		}
		w.add("try "+oneOf(w.generator, "autoscaler increase %s 1", "autoscaler increase %s 1", "autoscaler increase %s 1",
			"autoscaler delete %s 1", "autoscaler delete %s 2", "autoscaler delete %s 2 parallel",
			"repeat 3 every=10s autoscaler delete %s 1"), w.autoscaled)
	}
}
