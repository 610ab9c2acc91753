package autoscaler_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/azsim/azsim/controllers/autoscaler"
	"github.com/azsim/azsim/fakearm"
)

const allRunning = "Running Running Running Running"

func TestInstancesAreCachedUntilTheSizeChanges(t *testing.T) {
	setup{config: autoscaler.Config{InstancesJitter: 30}}.run(t, func(w *world) {
		w.wantStates(allRunning)
		time.Sleep(269 * time.Second)
		w.wantStates(allRunning)
		w.wantReads(instances, "list", 1)
		time.Sleep(31 * time.Second)
		w.wantStates(allRunning)
		w.wantReads(instances, "list", 2)

		w.resizeOutside(5)
		time.Sleep(4 * time.Minute)
		w.wantStates(allRunning + " Running")
	})
}

func TestThrottledListServesStaleInstances(t *testing.T) {
	setup{}.run(t, func(w *world) {
		w.wantStates(allRunning)
		w.resizeOutside(5)
		time.Sleep(5 * time.Minute)
		w.inject(fakearm.Rule{Type: instances, Nth: 1, Effect: fakearm.Refuse, Status: 429, RetryAfter: 10 * time.Minute})
		w.wantStates(allRunning)
		time.Sleep(9 * time.Minute)
		w.wantStates(allRunning)
		w.wantReads(instances, "list", 2)
		time.Sleep(time.Minute)
		w.wantStates(allRunning + " Running")
	})
}

func TestFailedInstances(t *testing.T) {
	for fast, want := range map[bool]string{false: " Running", true: " Creating:provisioning-state-failed"} {
		setup{config: autoscaler.Config{FastDeleteOnFailedProvisioning: fast}}.run(t, func(w *world) {
			w.inject(fakearm.Rule{Method: "PUT", Effect: fakearm.FailOperation, Code: "AllocationFailed"})
			w.must(w.set.IncreaseSize(w.Context(), 1))
			time.Sleep(4 * time.Minute)
			w.wantStates(allRunning + want)
		})
	}
}

func TestDetailedCSEMessage(t *testing.T) {
	script := map[string]any{profile + "extensionProfile.extensions": []map[string]any{{
		"name": "vmssCSE", "properties": map[string]string{"publisher": "Microsoft.Azure.Extensions", "type": "CustomScript"},
	}}}
	for detailed, want := range map[bool]string{false: " Running", true: " Creating:VMExtensionProvisioningFailed"} {
		// The instance is Failed but runs, so fast deletion alone leaves it be.
		setup{
			model: script, config: autoscaler.Config{DetailedCSEMessage: detailed, FastDeleteOnFailedProvisioning: true},
		}.run(t, func(w *world) {
			w.inject(fakearm.Rule{
				Method: "PUT", Effect: fakearm.FailOperation, Code: "VMExtensionProvisioningError", Message: "exit status 50",
			})
			w.must(w.set.IncreaseSize(w.Context(), 1))
			time.Sleep(4 * time.Minute)
			if failure := w.wantStates(allRunning + want)[4].Failure; detailed && !strings.Contains(failure.Message, "exit status 50") {
				w.Errorf("failure = %+v; want the script's message", failure)
			}
		})
	}
}

func TestFlexibleSets(t *testing.T) {
	flexible := map[string]any{"properties.orchestrationMode": "Flexible", "properties.platformFaultDomainCount": 1}
	setup{model: flexible}.run(t, func(w *world) {
		_, err := w.set.Instances(w.Context())
		w.wantError(err, "needs enableVmssFlexNodes")
	})
	setup{model: flexible, config: autoscaler.Config{FlexibleNodes: true}}.run(t, func(w *world) {
		victim := w.wantStates(allRunning)[0]
		if want := "azure://" + groupID + "/providers/Microsoft.Compute/virtualMachines/" + victim.ID; victim.ProviderID != want {
			w.Errorf("provider ID = %s; want %s", victim.ProviderID, want)
		}
		w.must(w.set.DeleteNodes(w.Context(), autoscaler.Node{ProviderID: victim.ProviderID}))
		time.Sleep(time.Minute)
		w.wantStates("Running Running Running")
	})
}

func TestTemplateNode(t *testing.T) {
	const tag = "k8s.io_cluster-autoscaler_node-template_"
	tags := map[string]string{tag + "label_example.com_my~2team": "a", tag + "taint_sku": "gpu:NoSchedule", tag + "resources_pods": "30"}
	setup{model: map[string]any{"sku.name": "Standard_NC6s_v3", "tags": tags}}.run(t, func(w *world) {
		node, err := w.set.TemplateNode(w.Context())
		w.must(err)
		for label, want := range map[string]string{"accelerator": "nvidia", autoscaler.GPULabel: "nvidia", "example.com/my_team": "a"} {
			if node.Labels[label] != want {
				w.Errorf("label %s = %q; want %q", label, node.Labels[label], want)
			}
		}
		capacity := node.Status.Allocatable
		if gpus := capacity["nvidia.com/gpu"]; gpus.Value() != 1 || capacity.Cpu().Value() != 6 || capacity.Pods().Value() != 30 {
			w.Errorf("allocatable = %v", capacity)
		}
		if taints := node.Spec.Taints; len(taints) != 1 || taints[0].ToString() != "sku=gpu:NoSchedule" {
			w.Errorf("taints = %v", taints)
		}

		w.outside(http.MethodPatch, setID, `{"sku": {"name": "Standard_D2s_v3"}}`)
		time.Sleep(time.Minute)
		node, err = w.set.TemplateNode(w.Context())
		w.must(err)
		if node.Labels["accelerator"]+node.Labels[autoscaler.GPULabel] != "" {
			w.Errorf("a size without GPUs has labels %v", node.Labels)
		}
	})
}
