package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/azsim/azsim/harness/internal/child"
	"github.com/azsim/azsim/harness/internal/gateway"
	"github.com/azsim/azsim/harness/internal/pod"
	"github.com/azsim/azsim/harness/internal/scheduler"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/internal/lockstep"
	"github.com/azsim/azsim/internal/redact"
)

// A replica is a program in its Pod: what stays the same from one life to the next.
type replica struct {
	cluster   *Cluster
	path      string
	pod       *corev1.Pod
	container *corev1.Container // within pod
	files     pod.Files         // beside its volumes
	// installed means that it came from a manifest, and has only the rights of its service account.
	installed bool

	// lastExit and lastProbe say why it last ended by itself, and why a probe last failed.
	lastExit, lastProbe error
	// remount brings the files of the current life up to date.
	remount func()
}

// remountDelay is how far a kubelet is behind with mounted Secrets and ConfigMaps.
var remountDelay = scheduler.Delay{Usual: time.Minute}

func (w *World) startReplica(name, path string, r *replica) (err error) {
	if w.options.Real != nil {
		return fmt.Errorf("starting %s: a program runs only against the fake Azure", name)
	}
	if r.path, err = checkProgram(path); err != nil {
		return err
	}
	// Libraries seed themselves from the clock, so no two programs start at one instant.
	gate := scheduler.Gate{ID: "schedule " + name, Life: w.Context(), Delay: scheduler.Delay{Usual: time.Millisecond}}
	if w.scheduler.Park(w.Context(), gate) != nil {
		return context.Cause(w.Context())
	}
	r.pod.UID = types.UID(uuid.NewSHA1(uuid.Nil, []byte(name)).String())
	p, err := w.register(&registration{name: name, start: r.start, replica: r})
	if err != nil {
		return err
	}
	if len(r.container.VolumeMounts) > 0 {
		w.Subscribe(func(e trace.Event) { r.watchVolumes(name, e) })
	}
	if err := p.boot(); err != nil {
		p.exit(err)
	}
	return w.yield()
}

// start begins one life. Only the lack of a Secret or a ConfigMap is worth another
// try, and is returned. Any other failure stops the run.
func (r *replica) start(p *Process) error {
	err := r.launch(p)
	if _, missing := errors.AsType[*pod.Missing](err); missing {
		r.lastExit = err
		return err
	} else if err != nil {
		p.world.scheduler.Stop(fmt.Errorf("starting %s: %w", p.Name(), err))
	}
	return nil
}

func (r *replica) launch(p *Process) error {
	w, host := p.world, r.cluster.hostname()
	account := gateway.ServiceAccount{Namespace: r.pod.Namespace, Name: pod.ServiceAccount(r.pod)}
	if r.installed {
		p.UseServiceAccount(r.cluster, account.Namespace, account.Name)
	}
	container := pod.Container{Pod: r.pod, Spec: r.container, Cluster: r.cluster.Reader(), Token: account.Token()}
	env, envErr := container.Env(p.ctx)
	fixed, fixedErr := container.Mounts(p.ctx, true)
	mounted, mountedErr := container.Mounts(p.ctx, false)
	if err := errors.Join(envErr, fixedErr, mountedErr); err != nil {
		return &input.Error{Cause: err}
	}
	args := container.Args(env)
	container.AddDefaults(p.ctx, &env, host)
	if !r.installed {
		env = slices.DeleteFunc(env, func(variable string) bool { return strings.Index(variable, "=") == len(variable)-1 })
	}
	for _, variable := range env {
		if name, value, _ := strings.Cut(variable, "="); redact.SecretName(name) {
			w.Redact(value)
		}
	}

	cover, coverFiles := lockstep.CoverFolder(), pod.Files{}
	covered := cover != "" && lockstep.IsCovered(r.path)
	if covered {
		env, coverFiles = append(env, "GOCOVERDIR="+pod.CoverPath), pod.Files{pod.CoverPath + "/": nil}
	}

	root, err := pod.NewRoot()
	if err != nil {
		return err
	}
	mount := func(mounted pod.Files) error {
		files := container.DefaultFiles(host)
		for _, more := range []pod.Files{mounted, fixed, r.files, coverFiles} {
			maps.Copy(files, more)
		}
		return root.Sync(files)
	}
	r.remount = func() {
		// A kubelet, too, leaves the files as they are if their source has gone.
		if mounted, err := container.Mounts(p.ctx, false); err == nil && p.ctx.Err() == nil {
			if err := mount(mounted); err != nil {
				w.scheduler.Stop(fmt.Errorf("updating the volumes of %s: %w", p.Name(), err))
			}
		}
	}
	if err = mount(mounted); err == nil {
		options := r.childOptions(p, root.Folder, args, env)
		options.Covered = covered
		p.child, err = child.Start(options)
	}
	if err != nil {
		return errors.Join(err, root.Remove())
	}
	context.AfterFunc(p.ctx, func() {
		if p.child.Kill(); covered {
			w.keepCoverage(root, cover)
		}
		_ = root.Remove() // leftovers only take up room
	})
	r.startProbes(p)
	return nil
}

// keepCoverage may be called after the run has stopped, so its error waits for the result.
func (w *World) keepCoverage(root *pod.Root, folder string) {
	err := root.KeepCoverage(folder)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.coverErr = cmp.Or(w.coverErr, err)
}

func (r *replica) childOptions(p *Process, root string, args, env []string) child.Options {
	w := p.world
	return child.Options{
		Name: p.Name(), Path: r.path, Root: root, Args: args, Env: env,
		Scheduler: w.scheduler, Life: p.ctx, Network: r.network(p), Stall: w.options.Stall, Pause: w.watchdog.Pause,
		Log: func(line string) {
			w.scheduler.Record(trace.Event{Kind: trace.KindLog, Actor: p.Name(), Verb: "info", Detail: line})
		},
		Refused: func(address string) { p.recordRefusal("dial", address) },
		Ended:   func(cause error) { r.ended(p, cause) },
	}
}

// ended restarts a program that has exited, and fails the run for any other end.
func (r *replica) ended(p *Process, cause error) {
	violation := &Violation{Message: p.Name() + " " + cause.Error(), Cause: cause}
	switch cause.(type) { //nolint:errorlint // package child wraps none of them
	case *child.Panic:
		if violation.Invariant = invariantPanic; p.world.tolerated(violation) {
			r.lastExit = cause
			p.exit(cause)
			return
		}
	case *child.Hang:
		violation.Invariant = invariantHang
	case *child.Spin:
		violation.Invariant = invariantSpin
	default:
		r.lastExit = cause
		p.exit(cause)
		return
	}
	p.world.fail(violation)
}

func (r *replica) watchVolumes(name string, e trace.Event) {
	if !e.IsWrite() || e.Kind != trace.KindKube || e.Cluster != r.cluster.name || e.Kube.Namespace != r.pod.Namespace {
		return
	}
	if w := r.cluster.world; r.remount != nil && (e.Kube.Resource == "secrets" || e.Kube.Resource == "configmaps") {
		w.scheduler.Post(&scheduler.Gate{ID: "remount " + name, Life: w.Context(), Delay: remountDelay, Open: r.remount})
	}
}

func (p *Process) record(verb, detail string) {
	p.world.scheduler.Record(trace.Event{Kind: trace.KindProcess, Actor: p.Name(), Verb: verb, Detail: detail})
}

func seconds[N int32 | int64](n N) time.Duration { return time.Duration(n) * time.Second }
