package capi

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// dropUnreadManagedFields is a cache's transform. Managed fields are half of an object,
// and the patch helper encodes all of it several times at each reconcile. Apart from those
// of ClusterClass, only the reconcilers of deployments and sets read them.
func dropUnreadManagedFields(cached any) (any, error) {
	if object, ok := cached.(metav1.Object); ok && !belongsToASet(object) {
		object.SetManagedFields(nil)
	}
	return cached, nil
}

func belongsToASet(object metav1.Object) bool {
	_, isSet := object.(*clusterv1.MachineSet)
	return isSet || object.GetLabels()[clusterv1.MachineSetNameLabel] != "" ||
		slices.ContainsFunc(object.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return owner.Kind == "MachineSet" })
}
