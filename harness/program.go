package harness

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/azsim/azsim/harness/internal/pod"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/internal/lockstep"
)

// A Program is a controller's own binary, which runs as a child process on the
// virtual clock. It lives as if in a Pod: see docs/programs.md.
type Program struct {
	// Path is a file that `sim build` or simtest.Build made.
	Path string
	// Args follow the program's own name.
	Args []string
	// Env holds NAME=VALUE. It adds to, and overrides, the variables that lead to
	// the cluster and log in to Azure. NAME= takes one of those away.
	Env []string
	// Files are put in the program's private root, by their absolute paths.
	Files map[string][]byte
}

// StartProgram starts a program as an administrator of a cluster, in the namespace
// "default". Like a container, it is restarted with back-off whenever it exits.
func (w *World) StartProgram(name string, c *Cluster, program Program) error {
	container := corev1.Container{Name: name}
	for _, arg := range program.Args {
		container.Args = append(container.Args, pod.Quote(arg))
	}
	for _, variable := range program.Env {
		key, value, assigns := strings.Cut(variable, "=")
		if !assigns {
			return fmt.Errorf("starting %s: the variable %q is not NAME=VALUE", name, variable)
		}
		container.Env = append(container.Env, corev1.EnvVar{Name: key, Value: pod.Quote(value)})
	}
	p := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: metav1.NamespaceDefault},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{container}},
	}
	return w.startReplica(name, program.Path, &replica{cluster: c, pod: p, container: &p.Spec.Containers[0], files: program.Files})
}

// Terminate stops a program as a kubelet does. It sends SIGTERM, lets the world
// run until the program exits, and kills it if the grace period passes first: its
// Pod's, or 30 seconds. The process stays down until [World.Restart].
func (w *World) Terminate(name string) error {
	r, p, err := w.findProgram(name)
	if err != nil {
		return err
	}
	if p == nil {
		return fmt.Errorf("process %q is not running", name)
	}
	grace := seconds(ptr.Deref(r.pod.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds))
	p.terminating.Store(true)
	p.record(trace.VerbTerminate, "")
	if p.child != nil {
		p.child.Terminate()
	}
	if _, err := w.Await(grace, func(trace.Event) bool { return p.ctx.Err() != nil }); !errors.Is(err, ErrTimeout) {
		return err
	}
	p.end(trace.VerbCrash, fmt.Sprintf("killed, as it was still running %v after SIGTERM", grace))
	return w.yield()
}

// Upgrade terminates a program and starts it again from another file, with the
// same arguments and surroundings. New code then meets what the old code stored.
// Like [World.Install], it waits until the program is ready.
func (w *World) Upgrade(name, path string) error {
	r, p, err := w.findProgram(name)
	if err != nil {
		return err
	}
	if path, err = checkProgram(path); err != nil {
		return err
	}
	if p != nil {
		if err := w.Terminate(name); err != nil {
			return err
		}
	}
	r.path = path
	if err := w.Restart(name); err != nil {
		return err
	}
	return w.awaitReady(name)
}

func (w *World) findProgram(name string) (*replica, *Process, error) {
	entry, p, err := w.findProcess(name)
	if err != nil {
		return nil, nil, err
	}
	if entry.replica == nil {
		return nil, nil, fmt.Errorf("%s is linked into the simulator; only a program takes signals and upgrades", name)
	}
	return entry.replica, p, nil
}

// checkProgram returns the absolute path of a file, if it is a program.
func checkProgram(path string) (string, error) {
	if err := lockstep.Check(path); err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

// staysUp catches a program in a crash loop, whose back-off could pass for rest.
func (w *World) staysUp() Invariant {
	return Invariant{Name: invariantStaysUp, AtRest: func() error {
		for _, name := range w.Processes() {
			if r, p, _ := w.findProgram(name); r != nil && p == nil {
				return fmt.Errorf("%s keeps exiting: %w", name, cmp.Or(r.lastExit, errors.New("it was killed")))
			}
		}
		return nil
	}}
}
