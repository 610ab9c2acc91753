package harness

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/azsim/azsim/harness/internal/gateway"
)

// callService carries the API server's call of a webhook. Its URL is
// https://SERVICE.NAMESPACE.svc:PORT/PATH, or the one that the configuration gives.
// Linked managers have no Service, so the path alone chooses among them.
func (c *Cluster) callService(r *http.Request) (*http.Response, error) {
	service, _ := serviceAt(r.URL.Hostname(), "")
	if programs, served := c.programsBehind(service, portOf(r)); served {
		return programs.RoundTrip(r)
	}
	return c.webhooks.RoundTrip(r)
}

// serviceAt returns the Service that a cluster's DNS would take a host to mean, from within a namespace.
func serviceAt(host, namespace string) (service client.ObjectKey, possible bool) {
	name, rest, _ := strings.Cut(strings.TrimSuffix(strings.TrimSuffix(host, ".cluster.local"), ".svc"), ".")
	return client.ObjectKey{Name: name, Namespace: cmp.Or(rest, namespace)}, !strings.Contains(rest, ".")
}

func portOf(r *http.Request) int {
	if port, err := strconv.Atoi(r.URL.Port()); err == nil {
		return port
	} else if r.URL.Scheme == "https" {
		return 443
	}
	return 80
}

// programsBehind returns what answers on a port of a Service: one of the ready
// programs that it selects. Served is false if it selects none, ready or not.
func (c *Cluster) programsBehind(key client.ObjectKey, port int) (backends gateway.Transport, served bool) {
	w := c.world
	var service corev1.Service
	if c.Reader().Get(w.Context(), key, &service) != nil || len(service.Spec.Selector) == 0 {
		return nil, false
	}
	exposed := slices.IndexFunc(service.Spec.Ports, func(p corev1.ServicePort) bool { return int(p.Port) == port })
	type backend struct {
		process *Process
		port    int
	}
	var ready []backend
	for _, name := range w.Processes() {
		r, p, _ := w.findProgram(name) // nil for a linked process
		if r == nil || r.cluster != c || r.pod.Namespace != key.Namespace ||
			!labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(r.pod.Labels)) {
			continue
		}
		if served = true; exposed < 0 || !p.isReady() {
			continue
		}
		if target := service.Spec.Ports[exposed].TargetPort; target.StrVal == "" || r.port(target) != 0 {
			ready = append(ready, backend{p, cmp.Or(r.port(target), port)})
		}
	}
	return func(request *http.Request) (*http.Response, error) {
		if len(ready) == 0 {
			return nil, fmt.Errorf("no endpoints available for service %q: %w", key.Name, syscall.ECONNREFUSED)
		}
		chosen := ready[w.scheduler.Draw("service "+c.name+" "+key.String())%uint64(len(ready))]
		gateway.AnsweredBy(request.Context(), chosen.process.Name())
		return chosen.process.child.Serve(chosen.port, request)
	}, served
}
