package kubelet

import (
	"cmp"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/scenarios/internal/kubeadm"
)

// declared is what the kubelets take from the management clusters, because no machine carries it.
type declared struct {
	mu           sync.Mutex
	poolVersions map[string]string    // by namespace and name
	hosted       map[[3]string]hosted // by management cluster, namespace and name
}

// hosted is a control plane that has no machines.
type hosted struct{ cluster, endpoint string }

// observe follows the writes to MachinePools and control planes, and reports whether a hosted one has changed.
func (d *declared) observe(e trace.Event) (changed bool) {
	kind := e.Kube.GVK.Kind
	if kind != "MachinePool" && kind != "KubeadmControlPlane" || e.Kube.Subresource == "status" {
		return false
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, change := range e.Kube.Changes {
		if kind == "MachinePool" {
			if change.After != nil { // a move deletes a pool that lives on
				d.poolVersions[change.Namespace+"/"+change.Name] = gjson.GetBytes(change.After, "spec.template.spec.version").Str
			}
			continue
		}
		key := [3]string{e.Cluster, change.Namespace, change.Name}
		now := hosted{
			cluster:  gjson.GetBytes(change.After, `metadata.ownerReferences.#(kind=="Cluster").name`).Str,
			endpoint: strings.ToLower(gjson.GetBytes(change.After, "metadata.annotations."+gjson.Escape(kubeadm.HostedAtAnnotation)).Str),
		}
		changed = changed || now.endpoint != d.hosted[key].endpoint
		if d.hosted[key] = now; now.endpoint == "" {
			delete(d.hosted, key)
		}
	}
	return changed
}

// version returns the version that a new machine is meant to run.
func (d *declared) version(data kubeadm.Data) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return cmp.Or(d.poolVersions[data.Pool], data.Version)
}

// hostedClusters returns the names of the clusters that have a hosted control plane, by endpoint.
func (d *declared) hostedClusters() map[string]string {
	d.mu.Lock()
	defer d.mu.Unlock()
	names := map[string]string{}
	for _, h := range d.hosted {
		names[h.endpoint] = h.cluster
	}
	return names
}
