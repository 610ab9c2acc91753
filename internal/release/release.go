// Package release finds the containers in what a controller's makers ship: the
// output of kustomize build or helm template.
package release

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
)

// MaxReplicas bounds the processes of one container.
const MaxReplicas = 10

// A Container is one container of a Deployment, a StatefulSet, a DaemonSet or a Pod.
type Container struct {
	// Workload is the object that holds it.
	Workload *unstructured.Unstructured
	// Pod is what each replica's Pod would be, but for its name and UID.
	Pod *corev1.Pod
	// Spec is the container, within Pod.
	Spec     *corev1.Container
	Replicas int
}

// String returns WORKLOAD/CONTAINER.
func (c Container) String() string { return c.Workload.GetName() + "/" + c.Spec.Name }

// Processes returns the names of its replicas, given that of the first: NAME, NAME.2, NAME.3.
func (c Container) Processes(name string) []string {
	names := []string{name}
	for replica := 2; replica <= c.Replicas; replica++ {
		names = append(names, name+"."+strconv.Itoa(replica))
	}
	return names
}

// Containers returns every container that objects would have run, in their order.
func Containers(objects []*unstructured.Unstructured) ([]Container, error) {
	var containers []Container
	for _, o := range objects {
		var workload struct {
			Spec struct {
				Replicas *int       `json:"replicas"`
				Template corev1.Pod `json:"template"`
			} `json:"spec"`
		}
		pod := &workload.Spec.Template
		var err error
		switch o.GroupVersionKind().GroupKind().String() {
		case "Deployment.apps", "StatefulSet.apps", "DaemonSet.apps":
			err = runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &workload)
		case "Pod":
			err = runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, pod)
		}
		if err != nil {
			return nil, fmt.Errorf("%s %s: %w", o.GetKind(), o.GetName(), err)
		}
		pod.Namespace = cmp.Or(o.GetNamespace(), metav1.NamespaceDefault)
		for i := range pod.Spec.Containers {
			containers = append(containers, Container{o, pod, &pod.Spec.Containers[i], ptr.Deref(workload.Spec.Replicas, 1)})
		}
	}
	return containers, nil
}

// Find returns the one container that a name selects: CONTAINER, WORKLOAD/CONTAINER,
// or a WORKLOAD that has one container.
func Find(containers []Container, name string) (Container, error) {
	found := slices.DeleteFunc(slices.Clone(containers), func(c Container) bool {
		return name != c.Spec.Name && name != c.String() && name != c.Workload.GetName()
	})
	switch {
	case len(containers) == 0:
		return Container{}, fmt.Errorf("no container %q: the manifest has no Deployment, StatefulSet, DaemonSet or Pod", name)
	case len(found) == 0:
		return Container{}, fmt.Errorf("no container %q; the manifest has %s", name, list(containers))
	case len(found) > 1:
		return Container{}, fmt.Errorf("%q could be any of %s", name, list(found))
	case found[0].Replicas < 1 || found[0].Replicas > MaxReplicas:
		return Container{}, fmt.Errorf("%s has %d replicas; from 1 to %d can be run", found[0], found[0].Replicas, MaxReplicas)
	}
	return found[0], nil
}

func list(containers []Container) string {
	names := make([]string, len(containers))
	for i, c := range containers {
		names[i] = c.String()
	}
	return strings.Join(names, ", ")
}

// Gaps says what the manifest gives the container that a program does not get.
func (c Container) Gaps() (gaps []string) {
	for _, init := range c.Pod.Spec.InitContainers {
		gaps = append(gaps, "the init container "+init.Name+" does not run")
	}
	for _, v := range c.Pod.Spec.Volumes {
		mounted := slices.ContainsFunc(c.Spec.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == v.Name })
		if mounted && v.Secret == nil && v.ConfigMap == nil && v.Projected == nil && v.DownwardAPI == nil && v.EmptyDir == nil {
			gaps = append(gaps, "the volume "+v.Name+" is an empty folder")
		}
	}
	if slices.ContainsFunc([]*corev1.Probe{c.Spec.StartupProbe, c.Spec.ReadinessProbe, c.Spec.LivenessProbe}, func(p *corev1.Probe) bool {
		return p != nil && p.HTTPGet == nil && p.TCPSocket == nil
	}) {
		gaps = append(gaps, "a probe that runs a command or speaks gRPC always passes")
	}
	if c.Spec.Lifecycle != nil {
		gaps = append(gaps, "lifecycle hooks do not run")
	}
	return gaps
}
