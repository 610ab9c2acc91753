package shell

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"
)

// startWithKubeconfig runs a script in a new working directory, and leaves a kubeconfig there.
func startWithKubeconfig(t *testing.T, text string) *typist {
	t.Chdir(t.TempDir())
	in, keyboard := io.Pipe()
	screen, out := io.Pipe()
	s := startShell(t, Config{Script: []byte(text), In: in, Out: out}, keyboard, screen)
	s.send("kubeconfig kubeconfig\n", "export KUBECONFIG=")
	return s
}

// expectSaveToReplay checks that writes from outside are part of the script.
func (s *typist) expectSaveToReplay() {
	s.t.Helper()
	said := digestText.FindAllString(s.send("save saved.txtar\nexit\n", "> exit"), -1)
	if err := <-s.ended; err != nil {
		s.t.Errorf("the shell ended with %v", err)
	}
	if digest := savedDigest(s.t, "saved.txtar"); len(said) == 0 || digest != said[len(said)-1] {
		s.t.Errorf("the saved file gives %s; the shell said %q", digest, said)
	}
}

func TestAKubernetesClientReachesThePausedWorld(t *testing.T) {
	s := startWithKubeconfig(t, "format 1\n")
	config, err := clientcmd.BuildConfigFromFlags("", "kubeconfig")
	if err != nil {
		t.Fatal(err)
	}
	ctx, maps := t.Context(), corev1client.NewForConfigOrDie(config).ConfigMaps("default")

	wanted := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "a"}, Data: map[string]string{"shell": "${HOME} $$"}}
	if got, err := maps.Create(ctx, wanted, metav1.CreateOptions{}); err != nil || got.Data["shell"] != wanted.Data["shell"] {
		t.Fatalf("Create = %v, %v", got, err)
	}
	if _, err := maps.Create(ctx, wanted, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
		t.Errorf("a second Create gave %v", err)
	}
	if err := maps.Delete(ctx, "a", metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}); !apierrors.IsBadRequest(err) {
		t.Errorf("a dry run gave %v", err)
	}
	if got, err := maps.Patch(ctx, "a", types.StrategicMergePatchType,
		[]byte(`{"data":{"it's":null,"b":"2"}}`), metav1.PatchOptions{}); err != nil || got.Data["b"] != "2" {
		t.Errorf("Patch = %v, %v", got, err)
	}
	if err := maps.Delete(ctx, "a", metav1.DeleteOptions{}); err != nil {
		t.Error(err)
	}
	if err := maps.Delete(ctx, "a", metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
		t.Errorf("a second Delete gave %v", err)
	}
	s.send("undo\nexpect configmap/a\n", "> expect configmap/a")
	if got, err := maps.Get(ctx, "a", metav1.GetOptions{}); err != nil || got.Data["b"] != "2" {
		t.Errorf("after undo, Get = %v, %v", got, err)
	}

	config.BearerToken = "wrong"
	if _, err := corev1client.NewForConfigOrDie(config).ConfigMaps("default").Get(ctx,
		"a", metav1.GetOptions{}); !apierrors.IsUnauthorized(err) {
		t.Errorf("a wrong token gave %v", err)
	}
	s.expectSaveToReplay()
}

func TestKubeconfigSparesAFileOfAnothers(t *testing.T) {
	const theirs = "{apiVersion: v1, kind: Config, users: [{name: admin, user: {}}]}\n"
	path := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(path, []byte(theirs), 0o600); err != nil {
		t.Fatal(err)
	}
	out, _ := pipe(t.Context(), Config{}, "kubeconfig '"+path+"'")
	if kept, _ := os.ReadFile(path); string(kept) != theirs || !strings.Contains(out, "sim did not write it") {
		t.Errorf("the file holds %q, and the shell printed:\n%s", kept, out)
	}
}

func TestRealKubectl(t *testing.T) {
	if _, err := exec.LookPath("kubectl"); err != nil {
		t.Skip("kubectl is not on PATH")
	}
	s := startWithKubeconfig(t, "format 1\napply cluster.yaml\napply pool.yaml WORKERS=1\nawait ready\n")
	const note = "{apiVersion: v1, kind: ConfigMap, metadata: {name: note}, data: {a: b}}"
	for _, test := range [][2]string{
		{"get machinepools", "Running"},
		{"describe azuremachinepool demo-mp-0", "Standard_D2s_v3"},
		{"--context demo get nodes -o name", "node/demo-control-plane"},
		{"apply --validate=false -f -", "configmap/note created"},
		{"scale machinepool demo-mp-0 --replicas 2", "scaled"},
		{"get mp demo-mp-0 -o jsonpath={.spec.replicas}", "2"},
		{"delete configmap note --wait=false", "deleted"},
	} {
		kubectl := exec.CommandContext(t.Context(), "kubectl", strings.Fields("--kubeconfig kubeconfig --cache-dir cache "+test[0])...)
		kubectl.Stdin = strings.NewReader("---\n" + note)
		if out, err := kubectl.CombinedOutput(); err != nil || !strings.Contains(string(out), test[1]) {
			t.Errorf("kubectl %s: %v; want %q in:\n%s", test[0], err, test[1], out)
		}
	}
	s.expectSaveToReplay()
}
