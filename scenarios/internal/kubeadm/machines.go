package kubeadm

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/external"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/cluster-api/util/labels/format"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// listMachines returns a control plane's Machines, oldest first.
func listMachines(ctx context.Context, reader client.Reader, plane *controlplanev1.KubeadmControlPlane) ([]clusterv1.Machine, error) {
	var list clusterv1.MachineList
	err := reader.List(ctx, &list, client.InNamespace(plane.Namespace),
		client.MatchingLabels{clusterv1.MachineControlPlaneNameLabel: format.MustFormatValue(plane.Name)})
	slices.SortFunc(list.Items, func(a, b clusterv1.Machine) int { return cmp.Compare(ordinal(a), ordinal(b)) })
	return list.Items, err
}

// machineName shortens a long name, as upstream does, because it becomes a host
// name. The checksum keeps control planes with a common beginning apart.
func machineName(plane string, ordinal int) string {
	name := fmt.Sprint(plane, "-", ordinal)
	if len(name) <= validation.DNS1123LabelMaxLength {
		return name
	}
	suffix := fmt.Sprintf("%08x-%d", crc32.ChecksumIEEE([]byte(plane)), ordinal)
	return plane[:validation.DNS1123LabelMaxLength-len(suffix)] + suffix
}

// ordinal returns the number that ends a Machine's name. Numbered names, unlike
// upstream's random ones, make creation repeatable after a crash and let scripts
// name a Machine.
func ordinal(machine clusterv1.Machine) int {
	n, _ := strconv.Atoi(machine.Name[strings.LastIndex(machine.Name, "-")+1:])
	return n
}

func outdated(plane *controlplanev1.KubeadmControlPlane) func(clusterv1.Machine) bool {
	return func(machine clusterv1.Machine) bool {
		return machine.Spec.Version != plane.Spec.Version ||
			machine.Annotations[clusterv1.TemplateClonedFromNameAnnotation] != plane.Spec.MachineTemplate.Spec.InfrastructureRef.Name
	}
}

// adopt makes the Cluster an owner of a machine template, as upstream does. That
// is how a provider and the mover learn which cluster the template belongs to.
func (c *controlPlane) adopt(ctx context.Context, template *unstructured.Unstructured, cluster *clusterv1.Cluster) error {
	owner := metav1.OwnerReference{
		APIVersion: clusterv1.GroupVersion.String(), Kind: clusterv1.ClusterKind, Name: cluster.Name, UID: cluster.UID,
	}
	if util.HasExactOwnerRef(template.GetOwnerReferences(), owner) {
		return nil
	}
	before := template.DeepCopy()
	template.SetOwnerReferences(util.EnsureOwnerRef(template.GetOwnerReferences(), owner))
	return c.Patch(ctx, template, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

// addMachine creates the next Machine, after its infrastructure and bootstrap objects.
func (c *controlPlane) addMachine(
	ctx context.Context, plane *controlplanev1.KubeadmControlPlane, cluster *clusterv1.Cluster, machines []clusterv1.Machine,
) error {
	reference := plane.Spec.MachineTemplate.Spec.InfrastructureRef
	template, err := external.GetObjectFromContractVersionedRef(ctx, c.live, reference, plane.Namespace)
	if err != nil {
		return err
	}
	if err := c.adopt(ctx, template, cluster); err != nil {
		return err
	}
	meta := nextMetadata(plane, cluster, machines)
	infrastructure, err := external.GenerateTemplate(&external.GenerateTemplateInput{
		Template:    template,
		TemplateRef: &corev1.ObjectReference{APIVersion: template.GetAPIVersion(), Kind: reference.Kind, Name: reference.Name},
		Namespace:   meta.Namespace, Name: meta.Name, ClusterName: cluster.Name,
		OwnerRef: &meta.OwnerReferences[0], Labels: meta.Labels, Annotations: meta.Annotations,
	})
	if err != nil {
		return err
	}
	// Files are all of the spec that the bootstrap stand-in reads.
	config := &bootstrapv1.KubeadmConfig{
		ObjectMeta: *meta.DeepCopy(), Spec: bootstrapv1.KubeadmConfigSpec{Files: plane.Spec.KubeadmConfigSpec.Files},
	}
	machine := &clusterv1.Machine{ObjectMeta: meta, Spec: clusterv1.MachineSpec{
		ClusterName:   cluster.Name,
		Version:       plane.Spec.Version,
		FailureDomain: emptiestDomain(cluster, machines),
		Bootstrap: clusterv1.Bootstrap{
			ConfigRef: clusterv1.ContractVersionedObjectReference{
				APIGroup: bootstrapv1.GroupVersion.Group, Kind: "KubeadmConfig", Name: meta.Name,
			},
		},
		InfrastructureRef: clusterv1.ContractVersionedObjectReference{
			APIGroup: reference.APIGroup, Kind: infrastructure.GetKind(), Name: meta.Name,
		},
	}}
	machine.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(plane, controlPlaneKind)}
	for _, object := range []client.Object{infrastructure, config, machine} {
		if err := c.Create(ctx, object); client.IgnoreAlreadyExists(err) != nil {
			return fmt.Errorf("creating Machine %s: %w", meta.Name, err)
		}
	}
	return nil
}

func nextMetadata(plane *controlplanev1.KubeadmControlPlane, cluster *clusterv1.Cluster, machines []clusterv1.Machine) metav1.ObjectMeta {
	next := 0
	if len(machines) > 0 {
		next = ordinal(machines[len(machines)-1]) + 1
	}
	meta := metav1.ObjectMeta{
		Namespace: plane.Namespace,
		Name:      machineName(plane.Name, next),
		Labels: map[string]string{
			clusterv1.ClusterNameLabel:             cluster.Name,
			clusterv1.MachineControlPlaneLabel:     "",
			clusterv1.MachineControlPlaneNameLabel: format.MustFormatValue(plane.Name),
		},
		Annotations: map[string]string{clusterv1.TemplateClonedFromNameAnnotation: plane.Spec.MachineTemplate.Spec.InfrastructureRef.Name},
		// This owner is not the controller, because the Machine will be.
		OwnerReferences: []metav1.OwnerReference{
			{APIVersion: controlplanev1.GroupVersion.String(), Kind: controlPlaneKind.Kind, Name: plane.Name, UID: plane.UID},
		},
	}
	maps.Copy(meta.Labels, plane.Spec.MachineTemplate.ObjectMeta.Labels)
	maps.Copy(meta.Annotations, plane.Spec.MachineTemplate.ObjectMeta.Annotations)
	return meta
}

// emptiestDomain returns the first control plane failure domain with the fewest Machines.
func emptiestDomain(cluster *clusterv1.Cluster, machines []clusterv1.Machine) string {
	best, fewest := "", int32(len(machines)+1)
	for _, domain := range cluster.Status.FailureDomains {
		n := count(machines, func(machine clusterv1.Machine) bool { return machine.Spec.FailureDomain == domain.Name })
		if ptr.Deref(domain.ControlPlane, false) && n < fewest {
			best, fewest = domain.Name, n
		}
	}
	return best
}
