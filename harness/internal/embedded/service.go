package embedded

// This file holds the defaults of Services, and hands out their addresses and
// ports. The cluster has IPv4 only.

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/cespare/xxhash/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/utils/ptr"
)

const firstNodePort, lastNodePort = 30000, 32767

// serviceRange is the same as on envtest.
var serviceRange = netip.MustParsePrefix("10.0.0.0/16")

func isBalanced(spec *corev1.ServiceSpec) bool { return spec.Type == corev1.ServiceTypeLoadBalancer }

func hasNodePorts(spec *corev1.ServiceSpec) bool {
	return spec.Type == corev1.ServiceTypeNodePort || isBalanced(spec)
}

func hasClusterIP(spec *corev1.ServiceSpec) bool { return spec.Type != corev1.ServiceTypeExternalName }

func isExposed(spec *corev1.ServiceSpec) bool {
	return hasNodePorts(spec) || hasClusterIP(spec) && len(spec.ExternalIPs) > 0
}

func hasHealthCheck(spec *corev1.ServiceSpec) bool {
	return isBalanced(spec) && spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal
}

func defaultService(spec *corev1.ServiceSpec) {
	fill(&spec.Type, corev1.ServiceTypeClusterIP)
	if fill(&spec.SessionAffinity, corev1.ServiceAffinityNone); spec.SessionAffinity == corev1.ServiceAffinityNone {
		spec.SessionAffinityConfig = nil
	} else {
		fillPointer(&spec.SessionAffinityConfig, corev1.SessionAffinityConfig{})
		fillPointer(&spec.SessionAffinityConfig.ClientIP, corev1.ClientIPConfig{})
		fillPointer(&spec.SessionAffinityConfig.ClientIP.TimeoutSeconds, corev1.DefaultClientIPServiceAffinitySeconds)
	}
	for i := range spec.Ports {
		port := &spec.Ports[i]
		fill(&port.Protocol, corev1.ProtocolTCP)
		if port.TargetPort.IntVal == 0 && port.TargetPort.StrVal == "" {
			port.TargetPort = intstr.FromInt32(port.Port)
		}
	}
	if isExposed(spec) {
		fill(&spec.ExternalTrafficPolicy, corev1.ServiceExternalTrafficPolicyCluster)
	}
	if hasClusterIP(spec) {
		fillPointer(&spec.InternalTrafficPolicy, corev1.ServiceInternalTrafficPolicyCluster)
	} else {
		spec.InternalTrafficPolicy = nil
	}
	if isBalanced(spec) {
		fillPointer(&spec.AllocateLoadBalancerNodePorts, true)
	}
}

// allocateForServices makes the store of Services complete each one that is written.
func allocateForServices(store *registry.Store) {
	finished := func(context.Context, bool) {}
	store.BeginCreate = func(ctx context.Context, object runtime.Object, _ *metav1.CreateOptions) (registry.FinishFunc, error) {
		return finished, allocate(ctx, store, object.(*corev1.Service))
	}
	store.BeginUpdate = func(ctx context.Context, object, old runtime.Object, _ *metav1.UpdateOptions) (registry.FinishFunc, error) {
		service := object.(*corev1.Service)
		if errs := inherit(&service.Spec, &old.(*corev1.Service).Spec); errs != nil {
			return nil, invalidService(service, errs)
		}
		return finished, allocate(ctx, store, service)
	}
}

func invalidService(service *corev1.Service, errs field.ErrorList) error {
	return apierrors.NewInvalid(schema.GroupKind{Kind: "Service"}, service.Name, errs)
}

// inherit keeps what an update leaves out, and drops what a new type has no use for.
func inherit(spec, old *corev1.ServiceSpec) field.ErrorList {
	if hasClusterIP(old) && hasClusterIP(spec) {
		if fill(&spec.ClusterIP, old.ClusterIP); spec.ClusterIP != old.ClusterIP {
			path := field.NewPath("spec", "clusterIPs").Index(0)
			return field.ErrorList{field.Invalid(path, []string{spec.ClusterIP}, "may not change once set")}
		}
		fill(&spec.IPFamilyPolicy, old.IPFamilyPolicy)
	} else if hasClusterIP(old) {
		spec.ClusterIP, spec.ClusterIPs, spec.IPFamilies, spec.IPFamilyPolicy = "", nil, nil, nil
	}
	for _, was := range old.Ports {
		taken := slices.ContainsFunc(spec.Ports, func(port corev1.ServicePort) bool { return port.NodePort == was.NodePort })
		for i := range spec.Ports {
			switch port := &spec.Ports[i]; {
			case !hasNodePorts(spec) && port.NodePort == was.NodePort:
				port.NodePort = 0
			case hasNodePorts(spec) && port.Name == was.Name && !taken:
				fill(&port.NodePort, was.NodePort)
			}
		}
	}
	if hasHealthCheck(spec) {
		fill(&spec.HealthCheckNodePort, old.HealthCheckNodePort)
	} else if hasHealthCheck(old) {
		spec.HealthCheckNodePort = 0
	}
	if isExposed(old) && !isExposed(spec) {
		spec.ExternalTrafficPolicy = ""
	}
	if isBalanced(old) && !isBalanced(spec) {
		spec.AllocateLoadBalancerNodePorts, spec.LoadBalancerClass = nil, nil
	}
	return nil
}

// An allocator knows what the other Services of a cluster hold.
type allocator struct {
	addresses sets.Set[string]
	ports     sets.Set[int32]
	// draw is where the search for a free address or port begins. It is the same
	// in every replay, but differs for a Service that is made again.
	draw uint64
	errs field.ErrorList
}

func allocate(ctx context.Context, store *registry.Store, service *corev1.Service) error {
	listed, err := store.List(request.WithNamespace(ctx, metav1.NamespaceAll), nil)
	if err != nil {
		return err
	}
	all := listed.(*corev1.ServiceList)
	a := allocator{
		addresses: sets.New[string](), ports: sets.New[int32](),
		draw: xxhash.Sum64String(all.ResourceVersion + " " + service.Namespace + "/" + service.Name),
	}
	for _, other := range all.Items {
		if other.Namespace != service.Namespace || other.Name != service.Name {
			a.addresses.Insert(other.Spec.ClusterIP)
			a.ports.Insert(other.Spec.HealthCheckNodePort)
			for _, port := range other.Spec.Ports {
				a.ports.Insert(port.NodePort)
			}
		}
	}
	if hasClusterIP(&service.Spec) {
		a.giveFamilies(&service.Spec)
		a.giveAddress(&service.Spec)
	}
	a.givePorts(&service.Spec)
	if a.errs != nil {
		return invalidService(service, a.errs)
	}
	return nil
}

func (a *allocator) refuse(path *field.Path, value any, format string, args ...any) {
	a.errs = append(a.errs, field.Invalid(path, value, fmt.Sprintf(format, args...)))
}

func (a *allocator) giveFamilies(spec *corev1.ServiceSpec) {
	// Such a Service is only a name for addresses that someone else keeps, of any family.
	anyFamily := spec.ClusterIP == corev1.ClusterIPNone && len(spec.Selector) == 0
	if anyFamily {
		fillPointer(&spec.IPFamilyPolicy, corev1.IPFamilyPolicyRequireDualStack)
	}
	fillPointer(&spec.IPFamilyPolicy, corev1.IPFamilyPolicySingleStack)
	switch policy := *spec.IPFamilyPolicy; {
	case anyFamily && policy != corev1.IPFamilyPolicySingleStack && len(spec.IPFamilies) == 0:
		spec.IPFamilies = []corev1.IPFamily{corev1.IPv4Protocol, corev1.IPv6Protocol}
	case !anyFamily && policy == corev1.IPFamilyPolicyRequireDualStack:
		a.refuse(field.NewPath("spec", "ipFamilyPolicy"), policy, "this cluster is not configured for dual-stack services")
	case !anyFamily && slices.Contains(spec.IPFamilies, corev1.IPv6Protocol):
		i := slices.Index(spec.IPFamilies, corev1.IPv6Protocol)
		a.refuse(field.NewPath("spec", "ipFamilies").Index(i), corev1.IPv6Protocol, "not configured on this cluster")
	case len(spec.IPFamilies) == 0:
		spec.IPFamilies = []corev1.IPFamily{corev1.IPv4Protocol}
	}
}

func (a *allocator) giveAddress(spec *corev1.ServiceSpec) {
	// As on a real server, the first 256 addresses are left to those who ask for them.
	const reserved, dynamic = 257, 1<<16 - 258
	for i := uint64(0); spec.ClusterIP == "" && i < dynamic; i++ {
		n, bytes := reserved+(a.draw%dynamic+i)%dynamic, serviceRange.Addr().As4()
		bytes[2], bytes[3] = byte(n>>8), byte(n)
		if address := netip.AddrFrom4(bytes).String(); !a.addresses.Has(address) {
			spec.ClusterIP = address
		}
	}
	spec.ClusterIPs = []string{spec.ClusterIP}
	path := field.NewPath("spec", "clusterIPs")
	switch address, _ := netip.ParseAddr(spec.ClusterIP); {
	case spec.ClusterIP == corev1.ClusterIPNone:
	case !serviceRange.Contains(address):
		a.refuse(path, spec.ClusterIPs, "failed to allocate IP %s: it is not in the range %s", spec.ClusterIP, serviceRange)
	case a.addresses.Has(spec.ClusterIP):
		a.refuse(path, spec.ClusterIPs, "failed to allocate IP %s: provided IP is already allocated", spec.ClusterIP)
	}
}

func (a *allocator) givePorts(spec *corev1.ServiceSpec) {
	asked := []int32{spec.HealthCheckNodePort}
	a.checkPort(field.NewPath("spec", "healthCheckNodePort"), spec.HealthCheckNodePort)
	for i, port := range spec.Ports {
		path := field.NewPath("spec", "ports").Index(i).Child("nodePort")
		if port.NodePort != 0 && spec.Type == corev1.ServiceTypeClusterIP {
			a.errs = append(a.errs, field.Forbidden(path, "may not be used when `type` is 'ClusterIP'"))
		}
		a.checkPort(path, port.NodePort)
		asked = append(asked, port.NodePort)
	}
	a.ports.Insert(asked...)

	if hasNodePorts(spec) && ptr.Deref(spec.AllocateLoadBalancerNodePorts, true) {
		shared := map[int32]int32{} // one port has one node port, whatever its protocols
		for i := range spec.Ports {
			port := &spec.Ports[i]
			if fill(&port.NodePort, shared[port.Port]); port.NodePort == 0 {
				port.NodePort = a.freePort()
			}
			shared[port.Port] = port.NodePort
		}
	}
	if hasHealthCheck(spec) && spec.HealthCheckNodePort == 0 {
		spec.HealthCheckNodePort = a.freePort()
	}
}

func (a *allocator) checkPort(path *field.Path, port int32) {
	switch {
	case port == 0:
	case port < firstNodePort || port > lastNodePort:
		a.refuse(path, port, "provided port is not in the valid range. The range of valid ports is %d-%d", firstNodePort, lastNodePort)
	case a.ports.Has(port):
		a.refuse(path, port, "provided port is already allocated")
	}
}

func (a *allocator) freePort() int32 {
	// As on a real server, the first 86 ports are left to those who ask for them.
	const first = firstNodePort + 86
	const dynamic = lastNodePort - first + 1
	for i := range uint64(dynamic) {
		if port := int32(first + (a.draw%dynamic+i)%dynamic); !a.ports.Has(port) {
			a.ports.Insert(port)
			return port
		}
	}
	a.refuse(field.NewPath("spec", "ports"), nil, "failed to allocate a nodePort: range is full")
	return 0
}
