package differential

import (
	"context"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/azsim/azsim/harness/simtest"
)

// patience is how long a real controller may take. The slowest, which collects
// the Pods of a Node that is gone, takes up to a minute.
const patience = 2 * time.Minute

// controllers are those of kube-controller-manager that the simulator imitates.
var controllers = []string{
	"clusterrole-aggregation-controller", "disruption-controller", "garbage-collector-controller",
	"namespace-controller", "pod-garbage-collector-controller",
}

// A realCluster is etcd, kube-apiserver and kube-controller-manager on loopback.
type realCluster struct {
	host      string
	transport http.RoundTripper
}

func startRealCluster(t *testing.T) *realCluster {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	find := func(program string) string {
		path, err := exec.LookPath(program)
		check(err)
		return path
	}
	server := &envtest.APIServer{Path: find("kube-apiserver")}
	server.Configure().
		Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none").
		Set("service-cluster-ip-range", "10.0.0.0/16").
		// docs/kubernetes.md lists these as missing from the simulator.
		Set("disable-admission-plugins", "DefaultTolerationSeconds", "Priority", "ServiceAccount", "StorageObjectInUseProtection")
	environment := &envtest.Environment{
		ControlPlane:       envtest.ControlPlane{Etcd: &envtest.Etcd{Path: find("etcd")}, APIServer: server},
		UseExistingCluster: new(false), ControlPlaneStartTimeout: patience, ControlPlaneStopTimeout: patience,
		CRDs: simtest.CRDs(t, "testdata"), CRDInstallOptions: envtest.CRDInstallOptions{MaxTime: patience},
	}
	config, err := environment.Start()
	check(err)
	t.Cleanup(func() { check(environment.Stop()) })

	folder := t.TempDir()
	kubeconfig := filepath.Join(folder, "kubeconfig")
	check(os.WriteFile(kubeconfig, environment.KubeConfig, 0o600))
	var output strings.Builder
	manager := exec.Command(find("kube-controller-manager"), "--kubeconfig="+kubeconfig, "--cert-dir="+folder,
		"--controllers="+strings.Join(controllers, ","), "--leader-elect=false", "--secure-port=0",
		"--kube-api-qps=1000", "--kube-api-burst=1000")
	manager.Stderr = &output
	check(manager.Start())
	t.Cleanup(func() {
		if manager.Process.Kill() != nil || manager.Wait() == nil || manager.ProcessState.Exited() {
			t.Errorf("kube-controller-manager ended early:\n%s", &output)
		}
	})

	transport, err := rest.TransportFor(config)
	check(err)
	return &realCluster{host: strings.TrimSuffix(config.Host, "/"), transport: transport}
}

// play returns the outcomes of a story. A real controller never says that it has
// finished, so each wait lasts until the cluster shows what the simulator showed.
// What it shows a little later is the outcome: it may have been passing through.
func (c *realCluster) play(ctx context.Context, st story, simulated []outcome) ([]outcome, error) {
	s := &session{ctx: ctx, host: c.host, transport: c.transport, namespace: st.name, drawn: map[string]map[string]int{}}
	s.await = func(observe func() string) string {
		step := len(s.outcomes)
		if !s.poll(func() bool { return step >= len(simulated) || strings.TrimSpace(observe()) == simulated[step].result }) {
			defer s.check(errors.New("it never showed what the simulator did, so the later steps were left out"))
			return observe()
		}
		s.awaitCollector()
		return observe()
	}
	s.run(st)
	return s.outcomes, s.err
}

// poll reports whether done came true in time.
func (s *session) poll(done func() bool) bool {
	deadline := time.Now().Add(patience)
	for pause := 20 * time.Millisecond; s.err == nil && time.Now().Before(deadline); pause = min(2*pause, time.Second) {
		if done() {
			return true
		}
		time.Sleep(pause)
	}
	return false
}

// awaitCollector returns once the garbage collector has seen all that was written
// so far. It makes garbage of each kind in the graphs, and waits for that to go.
func (s *session) awaitCollector() {
	const metadata = `metadata: {name: litter, ownerReferences: [{apiVersion: v1, kind: Secret, name: none, uid: none}]}`
	kinds := []kind{configMap, widget}
	for _, k := range kinds {
		s.send("POST", k.collection, "{"+k.typeMeta()+", "+metadata+"}") // a terminating namespace refuses it
	}
	for _, k := range kinds {
		if !s.poll(func() bool { return s.send("GET", k.collection+"/litter", "").status == http.StatusNotFound }) {
			s.check(errors.New("the garbage collector does not work"))
		}
	}
}
