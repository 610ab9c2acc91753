package embedded

// This file holds the rules of Pods, and the defaults that they share with the
// templates of workloads.

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// defaultPod adds to a template's defaults those that only a Pod gets.
func defaultPod(pod *corev1.Pod) {
	fillPointer(&pod.Spec.EnableServiceLinks, true)
	for _, container := range containersOf(&pod.Spec) {
		resources := &container.Resources
		for name, limit := range resources.Limits {
			if resources.Requests == nil {
				resources.Requests = corev1.ResourceList{}
			}
			if _, requested := resources.Requests[name]; !requested {
				resources.Requests[name] = limit.DeepCopy()
			}
		}
		for i, port := range container.Ports {
			if pod.Spec.HostNetwork {
				fill(&container.Ports[i].HostPort, port.ContainerPort)
			}
		}
	}
	defaultPodSpec(&pod.Spec)
}

func containersOf(spec *corev1.PodSpec) (all []*corev1.Container) {
	for _, list := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range list {
			all = append(all, &list[i])
		}
	}
	return all
}

func defaultPodSpec(spec *corev1.PodSpec) {
	fill(&spec.DNSPolicy, corev1.DNSClusterFirst)
	fill(&spec.RestartPolicy, corev1.RestartPolicyAlways)
	fill(&spec.SchedulerName, corev1.DefaultSchedulerName)
	fillPointer(&spec.SecurityContext, corev1.PodSecurityContext{})
	fillPointer(&spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
	account := cmp.Or(spec.ServiceAccountName, spec.DeprecatedServiceAccount)
	spec.ServiceAccountName, spec.DeprecatedServiceAccount = account, account
	for _, container := range containersOf(spec) {
		defaultContainer(container)
	}
	for i := range spec.Volumes {
		defaultVolume(&spec.Volumes[i].VolumeSource)
	}
}

func defaultContainer(container *corev1.Container) {
	fill(&container.ImagePullPolicy, pullPolicy(container.Image))
	fill(&container.TerminationMessagePath, corev1.TerminationMessagePathDefault)
	fill(&container.TerminationMessagePolicy, corev1.TerminationMessageReadFile)
	for i := range container.Ports {
		fill(&container.Ports[i].Protocol, corev1.ProtocolTCP)
	}
	for _, variable := range container.Env {
		if variable.ValueFrom != nil {
			defaultFieldRef(variable.ValueFrom.FieldRef)
		}
	}
	for _, amounts := range []corev1.ResourceList{container.Resources.Limits, container.Resources.Requests} {
		for name, amount := range amounts {
			amount.RoundUp(resource.Milli)
			amounts[name] = amount
		}
	}
	for _, probe := range []*corev1.Probe{container.LivenessProbe, container.ReadinessProbe, container.StartupProbe} {
		defaultProbe(probe)
	}
	if hooks := container.Lifecycle; hooks != nil {
		for _, hook := range []*corev1.LifecycleHandler{hooks.PostStart, hooks.PreStop} {
			if hook != nil {
				defaultHTTPGet(hook.HTTPGet)
			}
		}
	}
}

// pullPolicy is Always for the tag "latest", which an image with neither a tag
// nor a digest has.
func pullPolicy(image string) corev1.PullPolicy {
	name, _, hasDigest := strings.Cut(image, "@")
	_, tag, hasTag := strings.Cut(name[strings.LastIndex(name, "/")+1:], ":")
	if tag == "latest" || image != "" && !hasTag && !hasDigest {
		return corev1.PullAlways
	}
	return corev1.PullIfNotPresent
}

func defaultProbe(probe *corev1.Probe) {
	if probe == nil {
		return
	}
	fill(&probe.TimeoutSeconds, 1)
	fill(&probe.PeriodSeconds, 10)
	fill(&probe.SuccessThreshold, 1)
	fill(&probe.FailureThreshold, 3)
	defaultHTTPGet(probe.HTTPGet)
	if probe.GRPC != nil {
		fillPointer(&probe.GRPC.Service, "")
	}
}

func defaultHTTPGet(get *corev1.HTTPGetAction) {
	if get != nil {
		fill(&get.Path, "/")
		fill(&get.Scheme, corev1.URISchemeHTTP)
	}
}

func defaultFieldRef(ref *corev1.ObjectFieldSelector) {
	if ref != nil {
		fill(&ref.APIVersion, "v1")
	}
}

func defaultFiles(files []corev1.DownwardAPIVolumeFile) {
	for _, file := range files {
		defaultFieldRef(file.FieldRef)
	}
}

func defaultVolume(source *corev1.VolumeSource) {
	const mode = 0o644
	switch {
	case *source == corev1.VolumeSource{}:
		source.EmptyDir = &corev1.EmptyDirVolumeSource{}
	case source.ConfigMap != nil:
		fillPointer(&source.ConfigMap.DefaultMode, mode)
	case source.Secret != nil:
		fillPointer(&source.Secret.DefaultMode, mode)
	case source.DownwardAPI != nil:
		fillPointer(&source.DownwardAPI.DefaultMode, mode)
		defaultFiles(source.DownwardAPI.Items)
	case source.HostPath != nil:
		fillPointer(&source.HostPath.Type, corev1.HostPathUnset)
	case source.Ephemeral != nil && source.Ephemeral.VolumeClaimTemplate != nil:
		fillPointer(&source.Ephemeral.VolumeClaimTemplate.Spec.VolumeMode, corev1.PersistentVolumeFilesystem)
	case source.Projected != nil:
		fillPointer(&source.Projected.DefaultMode, mode)
		for _, part := range source.Projected.Sources {
			if part.DownwardAPI != nil {
				defaultFiles(part.DownwardAPI.Items)
			}
			if part.ServiceAccountToken != nil {
				fillPointer(&part.ServiceAccountToken.ExpirationSeconds, 3600)
			}
		}
	}
}

// qosClass judges a Pod by the processor and memory that its containers ask for.
func qosClass(spec *corev1.PodSpec) corev1.PodQOSClass {
	var asked, capped []bool
	for _, container := range containersOf(spec) {
		for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
			request, limit := container.Resources.Requests[name], container.Resources.Limits[name]
			asked = append(asked, !request.IsZero() || !limit.IsZero())
			capped = append(capped, !limit.IsZero() && limit.Equal(request))
		}
	}
	switch {
	case !slices.Contains(asked, true):
		return corev1.PodQOSBestEffort
	case slices.Contains(capped, false):
		return corev1.PodQOSBurstable
	default:
		return corev1.PodQOSGuaranteed
	}
}

// checkPodUpdate refuses a change to a Pod's spec, but for the few parts that may change.
func checkPodUpdate(pod, old *corev1.Pod) field.ErrorList {
	fixedParts := func(pod *corev1.Pod) *corev1.PodSpec {
		spec := pod.Spec.DeepCopy()
		for _, container := range containersOf(spec) {
			container.Image = ""
		}
		spec.ActiveDeadlineSeconds, spec.Tolerations, spec.SchedulingGates = nil, nil, nil
		if len(old.Spec.SchedulingGates) > 0 {
			spec.NodeSelector, spec.Affinity = nil, nil
		}
		return spec
	}
	if equality.Semantic.DeepEqual(fixedParts(pod), fixedParts(old)) {
		return nil
	}
	return field.ErrorList{field.Forbidden(field.NewPath("spec"),
		"pod updates may not change fields other than images, `spec.activeDeadlineSeconds`, `spec.tolerations` and `spec.schedulingGates`")}
}
