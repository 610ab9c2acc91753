package embedded

// This file imitates the defaults of the built-in kinds. The test in package
// differential holds them to a real server's.

import (
	"cmp"
	"math"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// fill sets a field that has its zero value.
func fill[T comparable](field *T, value T) { *field = cmp.Or(*field, value) }

// fillPointer sets an optional field that is absent.
func fillPointer[T any](field **T, value T) {
	if *field == nil {
		*field = &value
	}
}

// setDefaults is called on each object that the server decodes.
func setDefaults(object any) {
	switch o := object.(type) {
	case *corev1.Namespace:
		if o.Name != "" {
			metav1.SetMetaDataLabel(&o.ObjectMeta, corev1.LabelMetadataName, o.Name)
		}
	case *corev1.PersistentVolumeClaim:
		defaultClaim(o)
	case *corev1.Pod:
		defaultPod(o)
	case *corev1.Secret:
		defaultSecret(o)
	case *corev1.Service:
		defaultService(&o.Spec)
	case *appsv1.DaemonSet:
		defaultDaemonSet(&o.Spec)
	case *appsv1.Deployment:
		defaultDeployment(&o.Spec)
	case *appsv1.ReplicaSet:
		fillPointer(&o.Spec.Replicas, 1)
		defaultPodSpec(&o.Spec.Template.Spec)
	case *appsv1.StatefulSet:
		defaultStatefulSet(&o.Spec)
	case *batchv1.CronJob:
		defaultCronJob(&o.Spec)
	case *batchv1.Job:
		defaultJob(o)
	case *rbacv1.ClusterRoleBinding:
		defaultBinding(&o.RoleRef, o.Subjects)
	case *rbacv1.RoleBinding:
		defaultBinding(&o.RoleRef, o.Subjects)
	}
}

func defaultSecret(secret *corev1.Secret) {
	fill(&secret.Type, corev1.SecretTypeOpaque)
	if secret.Data == nil && len(secret.StringData) > 0 {
		secret.Data = map[string][]byte{}
	}
	for key, value := range secret.StringData {
		secret.Data[key] = []byte(value)
	}
	secret.StringData = nil
}

func defaultClaim(claim *corev1.PersistentVolumeClaim) {
	fillPointer(&claim.Spec.VolumeMode, corev1.PersistentVolumeFilesystem)
	fill(&claim.Status.Phase, corev1.ClaimPending)
}

func defaultBinding(role *rbacv1.RoleRef, subjects []rbacv1.Subject) {
	fill(&role.APIGroup, rbacv1.GroupName)
	for i, subject := range subjects {
		if subject.Kind == rbacv1.UserKind || subject.Kind == rbacv1.GroupKind {
			fill(&subjects[i].APIGroup, rbacv1.GroupName)
		}
	}
}

func defaultDeployment(spec *appsv1.DeploymentSpec) {
	fillPointer(&spec.Replicas, 1)
	fillPointer(&spec.RevisionHistoryLimit, 10)
	fillPointer(&spec.ProgressDeadlineSeconds, 600)
	strategy := &spec.Strategy
	if fill(&strategy.Type, appsv1.RollingUpdateDeploymentStrategyType); strategy.Type == appsv1.RollingUpdateDeploymentStrategyType {
		fillPointer(&strategy.RollingUpdate, appsv1.RollingUpdateDeployment{})
		fillPointer(&strategy.RollingUpdate.MaxUnavailable, intstr.FromString("25%"))
		fillPointer(&strategy.RollingUpdate.MaxSurge, intstr.FromString("25%"))
	}
	defaultPodSpec(&spec.Template.Spec)
}

func defaultDaemonSet(spec *appsv1.DaemonSetSpec) {
	fillPointer(&spec.RevisionHistoryLimit, 10)
	strategy := &spec.UpdateStrategy
	if fill(&strategy.Type, appsv1.RollingUpdateDaemonSetStrategyType); strategy.Type == appsv1.RollingUpdateDaemonSetStrategyType {
		fillPointer(&strategy.RollingUpdate, appsv1.RollingUpdateDaemonSet{})
		fillPointer(&strategy.RollingUpdate.MaxUnavailable, intstr.FromInt32(1))
		fillPointer(&strategy.RollingUpdate.MaxSurge, intstr.FromInt32(0))
	}
	defaultPodSpec(&spec.Template.Spec)
}

func defaultStatefulSet(spec *appsv1.StatefulSetSpec) {
	fillPointer(&spec.Replicas, 1)
	fillPointer(&spec.RevisionHistoryLimit, 10)
	fill(&spec.PodManagementPolicy, appsv1.OrderedReadyPodManagement)
	strategy := &spec.UpdateStrategy
	if strategy.Type == "" { // whoever names the type gets no partition
		strategy.Type = appsv1.RollingUpdateStatefulSetStrategyType
		fillPointer(&strategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{})
	}
	if strategy.Type == appsv1.RollingUpdateStatefulSetStrategyType && strategy.RollingUpdate != nil {
		fillPointer(&strategy.RollingUpdate.Partition, 0)
	}
	fillPointer(&spec.PersistentVolumeClaimRetentionPolicy, appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{})
	fill(&spec.PersistentVolumeClaimRetentionPolicy.WhenDeleted, appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
	fill(&spec.PersistentVolumeClaimRetentionPolicy.WhenScaled, appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
	for i := range spec.VolumeClaimTemplates {
		claim := &spec.VolumeClaimTemplates[i]
		claim.APIVersion, claim.Kind = "v1", "PersistentVolumeClaim"
		defaultClaim(claim)
	}
	defaultPodSpec(&spec.Template.Spec)
}

func defaultJob(job *batchv1.Job) {
	spec := &job.Spec
	if spec.Parallelism == nil {
		fillPointer(&spec.Completions, 1)
	}
	fillPointer(&spec.Parallelism, 1)
	if spec.BackoffLimitPerIndex != nil {
		fillPointer(&spec.BackoffLimit, math.MaxInt32)
	}
	fillPointer(&spec.BackoffLimit, 6)
	if spec.PodFailurePolicy != nil {
		fillPointer(&spec.PodReplacementPolicy, batchv1.Failed)
	}
	fillPointer(&spec.PodReplacementPolicy, batchv1.TerminatingOrFailed)
	fillPointer(&spec.CompletionMode, batchv1.NonIndexedCompletion)
	fillPointer(&spec.Suspend, false)
	fillPointer(&spec.ManualSelector, false)
	if len(job.Labels) == 0 {
		job.Labels = spec.Template.Labels // shared, as on a real server, so that selectJobPods labels both
	}
	defaultPodSpec(&spec.Template.Spec)
}

// selectJobPods gives a new Job the labels by which it finds its Pods.
func selectJobPods(job *batchv1.Job) {
	if *job.Spec.ManualSelector {
		return
	}
	uid, template := string(job.UID), &job.Spec.Template.ObjectMeta
	for label, value := range map[string]string{
		batchv1.JobNameLabel: job.Name, "job-name": job.Name, batchv1.ControllerUidLabel: uid, "controller-uid": uid,
	} {
		metav1.SetMetaDataLabel(template, label, value)
	}
	fillPointer(&job.Spec.Selector, metav1.LabelSelector{})
	metav1.AddLabelToSelector(job.Spec.Selector, batchv1.ControllerUidLabel, uid)
}

func defaultCronJob(spec *batchv1.CronJobSpec) {
	fill(&spec.ConcurrencyPolicy, batchv1.AllowConcurrent)
	fillPointer(&spec.Suspend, false)
	fillPointer(&spec.SuccessfulJobsHistoryLimit, 3)
	fillPointer(&spec.FailedJobsHistoryLimit, 1)
	defaultPodSpec(&spec.JobTemplate.Spec.Template.Spec)
}
