package engine

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	clusterctlv1 "sigs.k8s.io/cluster-api/cmd/clusterctl/api/v1alpha3"
	clusterctl "sigs.k8s.io/cluster-api/cmd/clusterctl/client/cluster"
	clusterctlconfig "sigs.k8s.io/cluster-api/cmd/clusterctl/client/config"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/scenarios/internal/mover"
)

var pinned = flag.Bool("pinned", false, "the test binary was built with `sim overlay`, so map order is fixed")

// moveScript keeps ASO out of the way of clusterctl, which would race with it.
const moveScript = `
apply cluster.yaml
apply pool.yaml WORKERS=1
await ready
crash aso
move
start aso
await ready
settle
expect arm DELETE count=0
`

func TestMove(t *testing.T) {
	const aks = "apply aks.yaml; apply aks-pool.yaml; await ready; "
	e := newMoveEngine(t)
	for script, want := range map[string]string{
		"move":                       "no Cluster to move",
		"move finish":                "no move has started",
		"move start; move start":     "already started",
		"apply cluster.yaml; move":   "cluster/demo is still being provisioned",
		aks + "crash provider; move": "still has the block-move annotation",
		aks + "move; await ready; move; await ready; expect cluster in=management; expect arm DELETE count=0": "",
	} {
		outcome := e.Run(t.Context(), compileMove(t, strings.ReplaceAll(script, "; ", "\n")), Options{Seed: 1})
		got := ""
		if outcome.Violation != nil {
			got = outcome.Violation.Message
		}
		if outcome.Err != nil || (got == "") != (want == "") || !strings.Contains(got, want) {
			t.Errorf("%s: failed with %q (%v); want %q", script, got, outcome.Err, want)
		}
	}
}

// A finding, not a wish: clusterctl removes reconcile-policy: skip before it deletes an object.
func TestClusterctlsOrderLetsASODelete(t *testing.T) {
	const script = "apply aks.yaml\napply aks-pool.yaml\nawait ready\nmove like=clusterctl\nsettle"
	outcome := newMoveEngine(t).Run(t.Context(), compileMove(t, script), Options{Seed: 1})
	if outcome.Violation == nil || outcome.Violation.Invariant != "move-deletes-nothing" {
		t.Errorf("the run ended with %v, %v; want move-deletes-nothing broken", outcome.Violation, outcome.Err)
	}
}

func TestClusterctlLeavesTheSameState(t *testing.T) {
	e := newMoveEngine(t)
	ordered, _ := runMove(t, e)
	useClusterctl(t)
	upstream, _ := runMove(t, e)

	if diff := cmp.Diff(upstream, ordered); diff != "" {
		t.Errorf("the end states differ (-clusterctl +ordered):\n%s", diff)
	}
	for _, name := range []string{"Cluster/demo", "AzureMachinePoolMachine/demo-mp-0-0", "ResourceGroup/demo", "Secret/demo-kubeconfig"} {
		if ordered["management-2 "+name] == "" || ordered["management "+name] != "" {
			t.Errorf("%s is not in the target alone", name)
		}
	}
	for _, part := range []string{`"finalizers"`, `"kind": "MachinePool"`, `"providerID"`} {
		if machine := ordered["management-2 Machine/demo-mp-0-0"]; !strings.Contains(machine, part) {
			t.Errorf("the comparison leaves out %s of %s", part, machine)
		}
	}
}

func TestClusterctlReplaysWithTheOverlay(t *testing.T) {
	if !*pinned {
		t.Skip("clusterctl ranges over maps; run `make test-overlay`")
	}
	e := newMoveEngine(t)
	useClusterctl(t)
	var digests []string
	for range 10 {
		_, digest := runMove(t, e)
		digests = append(digests, digest)
	}
	if len(slices.Compact(slices.Clone(digests))) != 1 {
		t.Errorf("digests = %v; want one", digests)
	}
}

func newMoveEngine(t *testing.T) *Engine {
	t.Helper()
	e, err := New(harness.Embedded, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := e.Close(); err != nil {
			t.Error(err)
		}
	})
	return e
}

func compileMove(t *testing.T, script string) *Program {
	t.Helper()
	program, err := Compile("move.txtar", []byte(script), Sources{Library: func(name string) []byte {
		data, _ := os.ReadFile(filepath.Join("../../library", name)) // Compile reports a missing file
		return data
	}})
	if err != nil {
		t.Fatal(err)
	}
	return program
}

// runMove runs moveScript, and returns its end state and its digest.
func runMove(t *testing.T, e *Engine) (state map[string]string, digest string) {
	t.Helper()
	program := compileMove(t, moveScript)
	program.steps = append(program.steps, step{run: func(r *Run) (err error) {
		state, err = endState(r)
		return err
	}})
	outcome := e.Run(t.Context(), program, Options{Seed: 1})
	if outcome.Err != nil || outcome.Violation != nil {
		t.Fatalf("at %q: %v %v", outcome.Line.Text, outcome.Err, outcome.Violation)
	}
	return state, outcome.Digest
}

// endState describes every Azure resource and every object of both management
// clusters, less what depends on the time: UIDs, versions and tokens.
func endState(r *Run) (map[string]string, error) {
	state := map[string]string{}
	for _, resource := range r.Azure.Resources() {
		state[resource.ID] = fmt.Sprint(resource.Creator, " ", resource.Created, " ", resource.ProvisioningState, " ", resource.Capacity)
	}
	crds, err := bundledCRDs()
	kinds := []schema.GroupKind{{Kind: "Secret"}, {Kind: "ConfigMap"}}
	for _, crd := range crds {
		kinds = append(kinds, schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind})
	}
	for _, cluster := range []*harness.Cluster{r.World.Kube(), r.Kube} {
		for _, kind := range kinds {
			fields := "metadata.{labels,annotations,finalizers}"
			if kind.Kind != "KubeadmConfig" {
				fields += ",spec"
			}
			for _, stored := range cluster.Objects(kind) {
				name := fmt.Sprint(cluster.Name(), " ", kind.Kind, "/", gjson.GetBytes(stored, "metadata.name"))
				state[name] = gjson.GetBytes(stored, "["+fields+"]|@pretty").Raw + owners(stored)
			}
		}
	}
	return state, err
}

// owners sorts an object's owner references. They are a set, which clusterctl
// writes in the order of a map.
func owners(stored []byte) string {
	var all []string
	for _, owner := range gjson.GetBytes(stored, "metadata.ownerReferences.#.{kind,name,controller}").Array() {
		all = append(all, owner.Get("@pretty").Raw)
	}
	slices.Sort(all)
	return strings.Join(all, "")
}

// useClusterctl has the move command run upstream's own mover.
func useClusterctl(t *testing.T) {
	ordered := moveClusters
	t.Cleanup(func() { moveClusters = ordered })
	moveClusters = func(p *harness.Process, from, to *harness.Cluster, _ mover.Options) error {
		settings, err := clusterctlconfig.New(p.Context(), "", clusterctlconfig.InjectReader(clusterctlconfig.NewMemoryReader()))
		if err != nil {
			return err
		}
		connect := func(cluster *harness.Cluster) clusterctl.Client {
			return clusterctl.New(clusterctl.Kubeconfig{}, settings, clusterctl.InjectProxy(proxy{process: p, cluster: cluster}))
		}
		return connect(from).ObjectMover().Move(p.Context(), "default", connect(to), false)
	}
}

// proxy implements only what the mover calls.
type proxy struct {
	clusterctl.Proxy
	process *harness.Process
	cluster *harness.Cluster
}

func (p proxy) GetConfig() (*rest.Config, error) { return p.process.Config(p.cluster), nil }

func (p proxy) NewClient(context.Context) (client.Client, error) {
	return withoutInventory{p.process.Client(p.cluster)}, nil
}

// withoutInventory lists no providers, since clusterctl installed none.
type withoutInventory struct{ client.Client }

func (c withoutInventory) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	if _, ok := list.(*clusterctlv1.ProviderList); ok {
		return nil
	}
	return c.Client.List(ctx, list, options...)
}
