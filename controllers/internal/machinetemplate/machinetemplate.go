// Package machinetemplate reconciles AzureMachineTemplates: it writes their
// cloud provider config, and says what a machine made from one would offer.
package machinetemplate

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	ctrl "sigs.k8s.io/controller-runtime"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/controllers/internal/compute"
	"github.com/azsim/azsim/controllers/internal/infra"
	"github.com/azsim/azsim/controllers/internal/loop"
)

// Setup adds the controller to a manager.
func Setup(mgr ctrl.Manager, env *loop.Env) error {
	return loop.Setup(mgr, env, loop.Kind[*infrav1.AzureMachineTemplate]{
		New:       func() *infrav1.AzureMachineTemplate { return &infrav1.AzureMachineTemplate{} },
		Reconcile: reconcile,
	})
}

func reconcile(ctx context.Context, pass *loop.Pass, template *infrav1.AzureMachineTemplate) error {
	scope, err := infra.Provisioned(ctx, pass)
	if err != nil {
		return err
	}
	spec, cluster := &template.Spec.Template.Spec, &scope.AzureCluster.Spec
	if err := compute.WriteCloudConfig(ctx, scope, &spec.ManagedIdentity); err != nil {
		return err
	}
	sizes, err := scope.ARM.Sizes(ctx, cluster.SubscriptionID, cluster.Location)
	if err != nil {
		return err
	}
	size, listed := sizes.Find(spec.VMSize)
	if !listed {
		return nil
	}
	template.Status.Capacity = corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewQuantity(int64(size.CPUs), resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(int64(size.MemoryGB*(1<<30)), resource.BinarySI),
	}
	template.Status.NodeInfo = &infrav1.NodeInfo{Architecture: "amd64", OperatingSystem: strings.ToLower(spec.OSDisk.OSType)}
	if size.Arm64 {
		template.Status.NodeInfo.Architecture = "arm64"
	}
	return nil
}
