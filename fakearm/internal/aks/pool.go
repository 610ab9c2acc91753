package aks

import (
	"cmp"
	"iter"
	"net/http"
	"slices"
	"strings"

	"github.com/azsim/azsim/fakearm/internal/catalog"
	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
	"github.com/azsim/azsim/fakearm/internal/network"
	"github.com/azsim/azsim/fakearm/internal/rules"
)

const (
	powerPath = "properties.powerState.code"
	nodeImage = "AKSUbuntu-2204gen2containerd-202601.13.0"
	maxNodes  = 1000
)

var (
	poolDefaults = doc.Must(`{"count":1,"vmSize":"Standard_DS2_v2","osDiskSizeGB":128,"osDiskType":"Managed","kubeletDiskType":"OS",
		"type":"VirtualMachineScaleSets","enableAutoScaling":false,"scaleDownMode":"Delete","powerState":{"code":"Running"},
		"enableNodePublicIP":false,"mode":"User","osType":"Linux","osSKU":"Ubuntu","enableFIPS":false,"enableEncryptionAtHost":false,
		"enableUltraSSD":false,"upgradeSettings":{"maxSurge":"10%","maxUnavailable":"0"},
		"securityProfile":{"sshAccess":"LocalUser","enableVTPM":false,"enableSecureBoot":false}}`)
)

func poolKind() *cloud.Kind {
	return &cloud.Kind{
		Type: poolType, Dialect: dialect,
		Put: putPool, Patch: cloud.Unsupported, Delete: deletePool, Render: renderPool,
		Actions: map[string]cloud.Handler{"post abort": abort},
	}
}

// checkPool returns a pool's next document, given the properties that were sent.
func checkPool(c *cloud.Cloud, name string, existing *cloud.Resource, sent, cluster doc.Object) (doc.Object, *cloud.Error) {
	var old doc.Object
	if existing != nil {
		old = existing.Doc.Object("properties").Merged(doc.Object{"count": count(existing)})
		old.Delete("nodeLabels", "nodeTaints")
	}
	sent = sent.Clone()
	sent.Delete("name", "provisioningState", "currentOrchestratorVersion", "nodeImageVersion", "eTag")
	if sent.Text("orchestratorVersion") == "" {
		sent.Delete("orchestratorVersion")
	}
	if size, _ := sent.Int("osDiskSizeGB"); size == 0 {
		sent.Delete("osDiskSizeGB")
	}
	properties := old.Merged(sent)
	properties.Fill(poolDefaults)
	properties.Default("maxPods", defaultMaxPods(cluster.Object("properties.networkProfile"), properties))
	properties.Default("orchestratorVersion", cluster.Text("properties.kubernetesVersion"))
	properties["currentOrchestratorVersion"] = resolveVersion(properties.Text("orchestratorVersion"),
		old.Text("currentOrchestratorVersion"), cluster.Text(clusterVersion))
	if existing != nil && old.Bool("enableAutoScaling") && properties.Bool("enableAutoScaling") {
		properties.Keep(old, "count") // it is the autoscaler's
	}
	nodes, whole := properties.Int("count")
	_, knownSize := catalog.LookupSize(properties.Text("vmSize"))
	switch {
	case !whole || nodes < 0 || nodes > maxNodes:
		return nil, cloud.BadRequest("InvalidParameter",
			"The value of parameter agentPoolProfile.count is invalid. It must be between 0 and %d.", maxNodes)
	case !knownSize:
		return nil, cloud.BadRequest("VMSizeNotSupported", "Virtual Machine size: '%s' is not supported.", properties.Text("vmSize"))
	}
	subnet := doc.Object{"subnet": doc.Ref(properties.Text("vnetSubnetID"))}
	return doc.Object{"properties": properties}, network.CheckReferences(c, name, cluster.Text("location"), subnet)
}

// defaultMaxPods depends on where pods get their addresses (documented).
func defaultMaxPods(networkProfile, pool doc.Object) int {
	switch {
	case networkProfile.Is("networkPlugin", "kubenet") || pool.Text("podSubnetID") != "":
		return 110
	case networkProfile.Is("networkPlugin", "azure") && !networkProfile.Is("networkPluginMode", "overlay"):
		return 30
	}
	return 250
}

// poolsAfter yields the pools of a cluster, which may be nil, as they will be once some are written.
func poolsAfter(cluster *cloud.Resource, written []rules.Part) iter.Seq[rules.Part] {
	all := slices.Clone(written)
	if cluster != nil {
		for _, pool := range cluster.Children("agentPools") {
			replaces := func(part rules.Part) bool { return strings.EqualFold(part.Name, pool.Leaf()) }
			if pool.State != cloud.Deleting && !slices.ContainsFunc(written, replaces) {
				all = append(all, rules.Part{Name: pool.Leaf(), Doc: pool.Doc})
			}
		}
	}
	return slices.Values(all)
}

// checkPoolRules applies the table of rules to the pools that a request writes. The cluster is nil if it is new.
func checkPoolRules(q *cloud.Request, cluster *cloud.Resource, clusterDoc doc.Object, written ...rules.Part) *cloud.Error {
	all := poolsAfter(cluster, written)
	for _, pool := range written {
		w := rules.Write{
			Request: q, Type: poolType, Name: pool.Name, New: pool.Doc, Parent: clusterDoc,
			Related: all, DefaultVersion: hasDefaultVersion(cluster),
		}
		if cluster != nil {
			if existing := cluster.Child("agentPools", pool.Name); existing != nil {
				w.Old = existing.Doc.Clone()
				w.Old.Set("properties.count", count(existing))
			}
		}
		if err := rules.Check(w); err != nil {
			return err
		}
	}
	return nil
}

func putPool(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	updated, err := checkPool(q.Cloud, q.Path.Leaf(), q.Resource, q.Body.Object("properties"), q.Parent.Doc)
	if err = cmp.Or(checkIdle(q.Parent, q.Resource), err); err != nil {
		return nil, err
	}
	if err := checkPoolRules(q, q.Parent, q.Parent.Doc, rules.Part{Name: q.Path.Leaf(), Doc: updated}); err != nil {
		return nil, err
	}
	state, duration := cloud.Updating, "agentPool.update"
	switch nodes, _ := updated.Int("properties.count"); {
	case q.Resource == nil:
		state, duration = cloud.Creating, "agentPool.create"
	case stopped(updated) && !stopped(q.Old()):
		state = "Stopping"
	case stopped(q.Old()) && !stopped(updated):
		state = "Starting"
	case nodes != count(q.Resource):
		state = "Scaling"
	case updated.Text(poolVersion) != q.Old().Text(poolVersion):
		state = "Upgrading"
	}
	r := q.Store(updated)
	begin(q, r, []*cloud.Resource{r}, state, duration)
	return q.Written(r), nil
}

func stopped(pool doc.Object) bool { return pool.Is(powerPath, "Stopped") }

// count is the capacity of the pool's scale set, or what an operation is bringing it to.
func count(pool *cloud.Resource) int {
	if set := scaleSet(pool); set != nil && pool.State == cloud.Succeeded && !stopped(pool.Doc) {
		return set.Facts().Capacity
	}
	nodes, _ := pool.Doc.Int("properties.count")
	return nodes
}

func deletePool(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	r := q.Resource
	if op := cmp.Or(r.Deletion(), q.Parent.Deletion()); op != nil {
		return q.Accepted(op), nil
	}
	if err := checkIdle(q.Parent); err != nil {
		return nil, err
	}
	system := func(pool *cloud.Resource) bool {
		return pool.Doc.Is("properties.mode", "System") && pool.State != cloud.Deleting
	}
	if system(r) && !slices.ContainsFunc(q.Parent.Children("agentPools"),
		func(other *cloud.Resource) bool { return other != r && system(other) }) {
		return nil, cloud.BadRequest("OperationNotAllowed", "There has to be at least one system agent pool.")
	}
	earlier := r.Busy()
	op := q.Begin(r, retryAfter)
	if earlier != nil {
		earlier.Abort(cloud.Preempted())
	}
	r.State = cloud.Deleting
	op.After(r.Duration("agentPool.delete"), func(op *cloud.Operation) {
		if set := scaleSet(r); set != nil && op.Err == nil {
			op.Fail(call(op, set, http.MethodDelete, set.ID, nil))
		}
	})
	op.Settle()
	op.Finally(func(op *cloud.Operation) {
		if op.Err == nil {
			r.Cloud().Remove(r)
		}
	})
	return q.Accepted(op), nil
}

func renderPool(r *cloud.Resource, view doc.Object) {
	properties := view.Ensure("properties")
	if properties.Set("count", count(r)); stopped(r.Doc) {
		properties.Set("count", 0)
	}
	properties["nodeImageVersion"] = nodeImage
	properties["eTag"] = r.Cloud().GUID(r.Key, string(r.Doc.JSON()))
}
