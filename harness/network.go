package harness

import (
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/azsim/azsim/harness/internal/gateway"
	"github.com/azsim/azsim/harness/internal/imds"
	"github.com/azsim/azsim/harness/internal/scheduler"
	"github.com/azsim/azsim/harness/trace"
)

// azureHosts are those of Resource Manager and of login, in each of Azure's
// clouds. They, and the regional names below them, lead to the fake.
var azureHosts = []string{
	"management.azure.com", "login.microsoftonline.com", "login.microsoft.com", "login.windows.net",
	"management.usgovcloudapi.net", "login.microsoftonline.us",
	"management.chinacloudapi.cn", "login.chinacloudapi.cn", "login.partner.microsoftonline.cn",
}

func isAzure(host string) bool {
	return slices.ContainsFunc(azureHosts, func(azure string) bool { return strings.HasSuffix("."+host, "."+azure) })
}

// hop is the time that a program's request takes if it passes no gate of the
// gateway's. Without it, a loop of such requests would stop the clock.
var hop = scheduler.Delay{Usual: time.Millisecond}

// network carries every HTTP request of one life of a program.
func (r *replica) network(p *Process) gateway.Transport {
	s := p.world.scheduler
	return func(request *http.Request) (*http.Response, error) {
		sent := s.Elapsed()
		response, err := r.route(p, request)
		if s.Elapsed() == sent {
			// If the request is abandoned meanwhile, no one reads the answer.
			_ = s.Park(request.Context(), scheduler.Gate{ID: "hop " + p.Name() + " " + request.URL.Path, Life: p.ctx, Delay: hop})
		}
		return response, err
	}
}

// route sends a request to whatever its host stands for.
func (r *replica) route(p *Process, request *http.Request) (*http.Response, error) {
	w, host := p.world, strings.ToLower(strings.TrimSuffix(request.URL.Hostname(), "."))
	service, inCluster := serviceAt(host, r.pod.Namespace)
	switch ip := net.ParseIP(host); {
	case inCluster && service == client.ObjectKey{Namespace: "default", Name: "kubernetes"}:
		request.URL.Host = r.cluster.host
		fallthrough
	case w.wasCluster(host):
		return w.gateway.KubeTransport(p.caller()).RoundTrip(request)
	case isAzure(host):
		return w.gateway.AzureTransport(p.caller(), w.azure.transport(p.Name())).RoundTrip(request)
	case host == imds.Host:
		return w.gateway.AzureTransport(p.caller(), imds.Service{Login: w.azure.transport(p.Name())}).RoundTrip(request)
	case host == "localhost" || ip.IsLoopback():
		return p.child.Serve(portOf(request), request)
	}
	if backends, served := r.cluster.programsBehind(service, portOf(request)); inCluster && served {
		return backends.RoundTrip(request)
	}
	p.recordRefusal(request.Method, host)
	return nil, &net.DNSError{Err: "no such host in the simulation", Name: host, IsNotFound: true}
}

func (p *Process) recordRefusal(verb, host string) {
	p.world.scheduler.Record(trace.Event{Kind: trace.KindRefused, Actor: p.Name(), Verb: verb, Object: host})
}

// wasCluster reports whether a cluster is at a host, or has been.
func (w *World) wasCluster(host string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.ContainsFunc(w.clusters, func(c *Cluster) bool { return strings.EqualFold(c.hostname(), host) })
}
