package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/azsim/azsim/harness/internal/pod"
	"github.com/azsim/azsim/harness/internal/scheduler"
	"github.com/azsim/azsim/harness/trace"
)

// readyLimit is a Deployment's default deadline for progress.
const readyLimit = 10 * time.Minute

// startProbes probes one life of a program as a kubelet would.
func (r *replica) startProbes(p *Process) {
	c := r.container
	restartIfFailed := func(kind string, err error) {
		if err != nil {
			r.ended(p, fmt.Errorf("its %s probe failed: %w", kind, err))
		}
	}
	p.ready.Store(c.StartupProbe == nil && c.ReadinessProbe == nil)
	go func() {
		if c.StartupProbe != nil {
			r.probe(p, "startup", c.StartupProbe, func(err error) bool {
				restartIfFailed("startup", err)
				p.setReady(err == nil && c.ReadinessProbe == nil, err)
				return false
			})
		}
		go r.probe(p, "readiness", c.ReadinessProbe, func(err error) bool {
			p.setReady(err == nil, err)
			return true
		})
		r.probe(p, "liveness", c.LivenessProbe, func(err error) bool {
			restartIfFailed("liveness", err)
			return err == nil
		})
	}()
}

func (p *Process) setReady(ready bool, cause error) {
	switch {
	case p.ready.Swap(ready) == ready:
	case ready:
		p.record(trace.VerbReady, "")
	default:
		p.record(trace.VerbUnready, cause.Error())
	}
}

// probe repeats a probe while the process lives. Each time that a result has been
// the same for its threshold it tells verdict, which says whether to go on.
func (r *replica) probe(p *Process, kind string, probe *corev1.Probe, verdict func(error) bool) {
	if probe == nil {
		return
	}
	s := p.world.scheduler
	gate := scheduler.Gate{ID: kind + " probe " + p.Name(), Life: p.ctx}
	gate.Delay = scheduler.Delay{Fixed: seconds(probe.InitialDelaySeconds), Usual: time.Second}
	var passes, failures int32
	for s.Park(p.ctx, gate) == nil && !p.terminating.Load() {
		err := r.ask(p, probe)
		if p.ctx.Err() != nil {
			return
		}
		if passes, failures = passes+1, failures+1; err == nil {
			failures = 0
		} else {
			passes, r.lastProbe = 0, err
		}
		if (passes == cmp.Or(probe.SuccessThreshold, 1) || failures == cmp.Or(probe.FailureThreshold, 3)) && !verdict(err) {
			return
		}
		gate.Delay = scheduler.Delay{Fixed: seconds(cmp.Or(probe.PeriodSeconds, 10))}
	}
}

// ask runs a probe once. One that runs a command, or speaks gRPC, always passes.
func (r *replica) ask(p *Process, probe *corev1.Probe) error {
	get := probe.HTTPGet
	if probe.TCPSocket != nil {
		get = &corev1.HTTPGetAction{Port: probe.TCPSocket.Port}
	} else if get == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(p.ctx, seconds(cmp.Or(probe.TimeoutSeconds, 1)))
	defer cancel()
	url := strings.ToLower(string(cmp.Or(get.Scheme, corev1.URISchemeHTTP))) + "://localhost/" + strings.TrimPrefix(get.Path, "/")
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	for _, header := range get.HTTPHeaders {
		request.Header.Add(header.Name, header.Value)
	}
	response, err := p.child.Serve(r.port(get.Port), request)
	if err != nil {
		return err
	}
	if probe.HTTPGet != nil && response.StatusCode >= http.StatusBadRequest {
		err = fmt.Errorf("GET %s answered %s", get.Path, response.Status)
	}
	return errors.Join(err, response.Body.Close())
}

// port returns the number of one of the container's ports, or 0 if it has none of that name.
func (r *replica) port(port intstr.IntOrString) int {
	ports := r.container.Ports
	if i := slices.IndexFunc(ports, func(p corev1.ContainerPort) bool { return p.Name != "" && p.Name == port.StrVal }); i >= 0 {
		return int(ports[i].ContainerPort)
	}
	return port.IntValue()
}

func (p *Process) isReady() bool {
	return p != nil && p.ready.Load() && !p.terminating.Load() && p.child != nil
}

// awaitReady runs the world until one of some replicas is ready, or cannot start
// for want of a Secret or a ConfigMap, which may be about to be made.
func (w *World) awaitReady(names ...string) error {
	return w.Until(readyLimit, func() (pending error) {
		for _, name := range names {
			r, p, err := w.findProgram(name)
			if err != nil {
				return err
			}
			if _, missing := errors.AsType[*pod.Missing](r.lastExit); missing || p.isReady() {
				return nil
			}
			pending = fmt.Errorf("%s is not ready", name)
			if p != nil && r.lastProbe != nil {
				pending = fmt.Errorf("%w: %w", pending, r.lastProbe)
			}
		}
		return pending
	})
}
