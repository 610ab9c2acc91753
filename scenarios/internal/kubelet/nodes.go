package kubelet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/scenarios/internal/inventory"
	"github.com/azsim/azsim/scenarios/internal/kubeadm"
)

const (
	tokenNamespace = metav1.NamespaceSystem
	// promptBoot is longer than a machine takes to boot when nothing holds it up.
	promptBoot = 3 * time.Minute
)

// SlowToBoot is the refusal of a machine whose token would have done, had it booted promptly.
const SlowToBoot = "it took so long to boot that its bootstrap token has expired"

// clients holds one process's client for each workload cluster.
type clients struct {
	process *harness.Process
	made    map[*harness.Cluster]client.Client
}

func newClients(process *harness.Process) clients {
	return clients{process, map[*harness.Cluster]client.Client{}}
}

func (c clients) of(workload *harness.Cluster) client.Client {
	if c.made[workload] == nil {
		c.made[workload] = c.process.Client(workload)
	}
	return c.made[workload]
}

// syncNodes makes a cluster's Nodes match its machines. Only the writes are
// requests: it looks at the cluster as an invariant would.
func (k *Kubelets) syncNodes(ctx context.Context, workload *harness.Cluster, clients clients, members []*machine) error {
	api := clients.of(workload)
	absent := map[string]*machine{}
	for _, m := range members {
		absent[inventory.ProviderID(m.Resource)] = m
	}
	var errs []error
	for _, stored := range workload.Objects(schema.GroupKind{Kind: "Node"}) {
		fields := gjson.GetManyBytes(stored, "metadata.name", "spec.providerID", `status.conditions.#(type=="Ready").status`)
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fields[0].Str}}
		providerID, ready := fields[1].Str, fields[2].Str == string(corev1.ConditionTrue)
		switch m := absent[providerID]; {
		case m == nil && strings.HasPrefix(providerID, "azure://"):
			errs = append(errs, client.IgnoreNotFound(api.Delete(ctx, node)))
		case m != nil:
			delete(absent, providerID)
			m.admitted, m.registered = true, m.running()
			if ready != m.running() {
				errs = append(errs, report(ctx, api, node, m.running()))
			}
		}
	}
	for _, m := range members {
		if absent[inventory.ProviderID(m.Resource)] == nil {
			continue
		}
		m.registered = m.registered && m.running()
		if !m.registered && m.booted() && k.admit(ctx, workload, m) {
			errs = append(errs, k.register(ctx, api, m))
		}
	}
	return errors.Join(errs...)
}

// admit reports whether a machine may join, and remembers why not.
func (k *Kubelets) admit(ctx context.Context, workload *harness.Cluster, m *machine) bool {
	refusal := ""
	if !m.admitted && m.Token != "" {
		token := &corev1.Secret{}
		key := client.ObjectKey{Namespace: tokenNamespace, Name: kubeadm.TokenSecret(m.Token)}
		if err := workload.Reader().Get(ctx, key, token); err != nil {
			refusal = "the cluster does not know its bootstrap token"
		} else if expiry := kubeadm.Expiry(token); !time.Now().Before(expiry) {
			refusal = "its bootstrap token has expired"
			if expiry.Sub(m.Created) > promptBoot {
				refusal = SlowToBoot
			}
		}
	}
	m.admitted = refusal == ""
	k.setRefusal(m, refusal)
	return m.admitted
}

func (k *Kubelets) setRefusal(m *machine, refusal string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.refusals[inventory.ProviderID(m.Resource)] = refusal
}

func (k *Kubelets) register(ctx context.Context, api client.Client, m *machine) error {
	document, err := k.azure.Get(ctx, m.ID)
	if err != nil {
		return err
	}
	version, err := k.version(ctx, m)
	if err != nil {
		return err
	}
	system := "linux"
	if gjson.GetBytes(document, "properties.storageProfile.osDisk.osType").Str == "Windows" {
		system = "windows"
	}
	if err := api.Create(ctx, newNode(m, system, version)); err != nil {
		if apierrors.IsInvalid(err) {
			k.setRefusal(m, err.Error())
		}
		return err
	}
	m.registered = true
	return nil
}

// version returns that of the machine's AKS cluster or, whatever its image, the one that it was made for.
func (k *Kubelets) version(ctx context.Context, m *machine) (string, error) {
	for id, cluster := range k.managed {
		if cluster.Endpoint == m.Endpoint {
			managed, err := k.azure.Get(ctx, id)
			return "v" + firstOf(gjson.GetBytes(managed, "properties"), "currentKubernetesVersion", "kubernetesVersion"), err
		}
	}
	return m.Version, nil
}

// agentPoolSet matches the name of an instance that AKS has made, and captures its pool. Windows sets have the second form.
var agentPoolSet = regexp.MustCompile(`^aks-?([a-z0-9]+)(?:-\w+-vmss)?/`)

func newNode(m *machine, system, version string) *corev1.Node {
	name := strings.ToLower(cmp.Or(m.ComputerName, strings.NewReplacer("/", "-", "_", "-").Replace(m.Name)))
	labels := map[string]string{
		corev1.LabelHostname:           name,
		corev1.LabelOSStable:           system,
		corev1.LabelInstanceTypeStable: m.Size,
		corev1.LabelTopologyRegion:     m.Location,
	}
	if m.Zone != "" {
		labels[corev1.LabelTopologyZone] = m.Location + "-" + m.Zone
	}
	if match := agentPoolSet.FindStringSubmatch(m.Name); match != nil && m.Pool == "" {
		labels["kubernetes.azure.com/agentpool"] = match[1]
		// A group's name may hold what a label cannot.
		if group := m.Group[:min(len(m.Group), validation.LabelValueMaxLength)]; len(validation.IsValidLabelValue(group)) == 0 {
			labels["kubernetes.azure.com/cluster"] = group
		}
	}
	if m.ControlPlane {
		labels["node-role.kubernetes.io/control-plane"] = ""
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels},
		Spec:       corev1.NodeSpec{ProviderID: inventory.ProviderID(m.Resource)},
		Status: corev1.NodeStatus{
			Conditions: conditions(true),
			NodeInfo:   corev1.NodeSystemInfo{KubeletVersion: version, OperatingSystem: system, Architecture: "amd64"},
		},
	}
}

func report(ctx context.Context, api client.Client, node *corev1.Node, running bool) error {
	encoded, err := json.Marshal(conditions(running))
	if err != nil {
		return err
	}
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"status":{"conditions":%s}}`, encoded))
	return client.IgnoreNotFound(api.Status().Patch(ctx, node, patch))
}

// conditions returns all four that Cluster API needs before it calls a Node healthy.
func conditions(running bool) []corev1.NodeCondition {
	all := []corev1.NodeCondition{
		{Type: corev1.NodeMemoryPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientMemory"},
		{Type: corev1.NodeDiskPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasNoDiskPressure"},
		{Type: corev1.NodePIDPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientPID"},
		{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady"},
	}
	for i := range all {
		all[i].LastTransitionTime = metav1.Now()
		if !running {
			all[i].Status, all[i].Reason = corev1.ConditionUnknown, "NodeStatusUnknown"
		}
	}
	return all
}
