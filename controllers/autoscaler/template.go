package autoscaler

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// GPULabel is the label by which an autoscaler recognises a node with GPUs.
const GPULabel = "kubernetes.azure.com/accelerator"

const (
	oldGPULabel = "accelerator" // workloads still select on it
	gpuResource = "nvidia.com/gpu"
	templateTag = "k8s.io_cluster-autoscaler_node-template_"
)

var (
	// otherAccelerators matches the N-series sizes that have AMD GPUs or FPGAs.
	otherAccelerators = regexp.MustCompile(`(?i)^standard_(ng|np|nv\d+as_v4)|_(v620|v710|mi\d+x)_`)
	// A tag's name cannot hold a slash, so "_" stands for it and "~2" for "_".
	unescapeTag = strings.NewReplacer("_", "/", "~2", "_")
)

// TemplateNode describes the Node that a new instance would become, so that an
// autoscaler can tell which pods would fit, even on an empty scale set.
func (s *ScaleSet) TemplateNode(ctx context.Context) (*corev1.Node, error) {
	return during(ctx, s.client.caches, func() (*corev1.Node, error) {
		if err := s.refreshSize(ctx); err != nil {
			return nil, err
		}
		size := ptr.Deref(s.model.SKU.Name, "")
		capabilities, err := s.client.capabilities(ctx, cmp.Or(s.client.config.Location, ptr.Deref(s.model.Location, "")), size)
		if err != nil {
			return nil, err
		}
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: s.name + "-template", Labels: templateLabels(s.model, capabilities)}}
		if node.Status.Capacity, err = templateCapacity(size, capabilities); err != nil {
			return nil, err
		}
		if _, ok := node.Status.Capacity[gpuResource]; ok {
			node.Labels[GPULabel], node.Labels[oldGPULabel] = "nvidia", "nvidia"
		}
		if err := applyTemplateTags(node, s.model.Tags); err != nil {
			return nil, fmt.Errorf("scale set %s: %w", s.name, err)
		}
		node.Status.Allocatable = node.Status.Capacity.DeepCopy()
		return node, nil
	})
}

// capabilities describes a VM size. A location's sizes are listed once.
func (c *Client) capabilities(ctx context.Context, location, size string) (map[string]string, error) {
	if c.sizes[location] == nil {
		pager := c.compute.NewResourceSKUsClient().NewListPager(&armcompute.ResourceSKUsClientListOptions{Filter: ptr.To("location eq '" + location + "'")})
		sizes, err := collect(ctx, pager,
			func(page armcompute.ResourceSKUsClientListResponse) []*armcompute.ResourceSKU { return page.Value })
		if err != nil {
			return nil, fmt.Errorf("listing VM sizes: %w", err)
		}
		c.sizes[location] = sizes
	}
	for _, sku := range c.sizes[location] {
		if ptr.Deref(sku.ResourceType, "") == "virtualMachines" && strings.EqualFold(ptr.Deref(sku.Name, ""), size) {
			capabilities := map[string]string{}
			for _, capability := range sku.Capabilities {
				capabilities[ptr.Deref(capability.Name, "")] = ptr.Deref(capability.Value, "")
			}
			return capabilities, nil
		}
	}
	return nil, fmt.Errorf("%s has no VM size %s", location, size)
}

func templateLabels(model *armcompute.VirtualMachineScaleSet, capabilities map[string]string) map[string]string {
	location := strings.ToLower(ptr.Deref(model.Location, ""))
	labels := map[string]string{
		corev1.LabelOSStable:           "linux",
		corev1.LabelArchStable:         "amd64",
		corev1.LabelInstanceTypeStable: ptr.Deref(model.SKU.Name, ""),
		corev1.LabelTopologyRegion:     location,
		corev1.LabelTopologyZone:       "0",
	}
	if os := profile(model).OSProfile; os != nil && os.WindowsConfiguration != nil {
		labels[corev1.LabelOSStable] = "windows"
	}
	if strings.EqualFold(capabilities["CpuArchitectureType"], "Arm64") {
		labels[corev1.LabelArchStable] = "arm64"
	}
	if len(model.Zones) > 0 {
		labels[corev1.LabelTopologyZone] = location + "-" + ptr.Deref(model.Zones[0], "")
	}
	return labels
}

func templateCapacity(size string, capabilities map[string]string) (corev1.ResourceList, error) {
	amounts := map[corev1.ResourceName]string{
		corev1.ResourcePods:   "110",
		corev1.ResourceCPU:    capabilities["vCPUs"],
		corev1.ResourceMemory: capabilities["MemoryGB"] + "Gi",
	}
	if gpus := capabilities["GPUs"]; gpus != "" && gpus != "0" && !otherAccelerators.MatchString(size) {
		amounts[gpuResource] = gpus
	}
	capacity := corev1.ResourceList{}
	for _, name := range slices.Sorted(maps.Keys(amounts)) {
		amount, err := resource.ParseQuantity(amounts[name])
		if err != nil {
			return nil, fmt.Errorf("%s of VM size %s: %w", name, size, err)
		}
		capacity[name] = amount
	}
	return capacity, nil
}

// applyTemplateTags adds the labels, taints and resources that a scale set's tags announce.
func applyTemplateTags(node *corev1.Node, tags map[string]*string) error {
	for _, tag := range slices.Sorted(maps.Keys(tags)) {
		rest, ok := strings.CutPrefix(tag, templateTag)
		if !ok {
			continue
		}
		kind, key, _ := strings.Cut(rest, "_")
		key, value := unescapeTag.Replace(key), ptr.Deref(tags[tag], "")
		switch kind {
		case "label":
			node.Labels[key] = value
		case "taint":
			value, effect, ok := strings.Cut(value, ":")
			if !ok {
				return fmt.Errorf("tag %s: want VALUE:EFFECT", tag)
			}
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)})
		case "resources":
			amount, err := resource.ParseQuantity(value)
			if err != nil {
				return fmt.Errorf("tag %s: %w", tag, err)
			}
			node.Status.Capacity[corev1.ResourceName(key)] = amount
		}
	}
	return nil
}
