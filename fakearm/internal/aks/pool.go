package aks

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"

	"github.com/azsim/azsim/fakearm/internal/catalog"
	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
	"github.com/azsim/azsim/fakearm/internal/network"
)

const (
	powerPath   = "properties.powerState.code"
	versionPath = "properties.orchestratorVersion"
	nodeImage   = "AKSUbuntu-2204gen2containerd-202601.13.0"
	maxNodes    = 1000
)

var (
	poolName     = regexp.MustCompile(`^[a-z][a-z0-9]{0,11}$`)
	poolDefaults = doc.Must(`{"count":1,"vmSize":"Standard_DS2_v2","osDiskSizeGB":128,"osDiskType":"Managed","kubeletDiskType":"OS",
		"maxPods":250,"type":"VirtualMachineScaleSets","enableAutoScaling":false,"scaleDownMode":"Delete","powerState":{"code":"Running"},
		"enableNodePublicIP":false,"mode":"User","osType":"Linux","osSKU":"Ubuntu","enableFIPS":false,"enableEncryptionAtHost":false,
		"enableUltraSSD":false,"upgradeSettings":{"maxSurge":"10%","maxUnavailable":"0"},
		"securityProfile":{"sshAccess":"LocalUser","enableVTPM":false,"enableSecureBoot":false}}`)
)

func poolKind() *cloud.Kind {
	return &cloud.Kind{
		Type: clusterType + "/agentPools", Dialect: dialect,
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
	properties.Default("orchestratorVersion", cluster.Text("properties.kubernetesVersion"))
	if existing != nil && old.Bool("enableAutoScaling") && properties.Bool("enableAutoScaling") {
		properties.Keep(old, "count") // it is the autoscaler's
	}
	nodes, whole := properties.Int("count")
	_, knownSize := catalog.LookupSize(properties.Text("vmSize"))
	switch {
	case !poolName.MatchString(name):
		return nil, cloud.BadRequest("InvalidParameter", "The agent pool name '%s' is not valid. It must start with a lowercase letter, "+
			"have at most 12 characters, and hold only lowercase letters and digits.", name)
	case !whole || nodes < 0 || nodes > maxNodes:
		return nil, cloud.BadRequest("InvalidParameter", "The value of parameter agentPoolProfile.count is invalid. It must be between 0 and %d.", maxNodes)
	case !knownSize:
		return nil, cloud.BadRequest("VMSizeNotSupported", "Virtual Machine size: '%s' is not supported.", properties.Text("vmSize"))
	case existing != nil && !old.Is("vmSize", properties.Text("vmSize")):
		return nil, cloud.BadRequest("PropertyChangeNotAllowed", "Changing property 'agentPoolProfile.vmSize' is not allowed.")
	}
	return doc.Object{"properties": properties}, network.CheckReferences(c, name, cluster.Text("location"), doc.Object{"subnet": doc.Ref(properties.Text("vnetSubnetID"))})
}

func putPool(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	updated, err := checkPool(q.Cloud, q.Path.Leaf(), q.Resource, q.Body.Object("properties"), q.Parent.Doc)
	if err = cmp.Or(checkIdle(q.Parent, q.Resource), err); err != nil {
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
	case updated.Text(versionPath) != q.Old().Text(versionPath):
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
	if system(r) && !slices.ContainsFunc(q.Parent.Children("agentPools"), func(other *cloud.Resource) bool { return other != r && system(other) }) {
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
	properties["currentOrchestratorVersion"], properties["nodeImageVersion"] = patchVersion(view.Text(versionPath)), nodeImage
	properties["eTag"] = r.Cloud().GUID(r.Key, string(r.Doc.JSON()))
}

// upgradeProfileKind offers no upgrades: the fake has no catalogue of versions.
func upgradeProfileKind(owner string, describe func(*cloud.Resource) doc.Object) *cloud.Kind {
	return &cloud.Kind{
		Type: owner + "/upgradeProfiles", Dialect: dialect,
		Find: func(q *cloud.Request) (*cloud.Resource, *cloud.Error) { return q.Parent, nil },
		Put:  cloud.Unsupported, Delete: cloud.Unsupported,
		Get: func(q *cloud.Request) (*cloud.Response, *cloud.Error) {
			return cloud.OK(doc.Object{"id": q.Path.ID, "name": "default", "type": q.Path.FullType(), "properties": describe(q.Resource)}), nil
		},
	}
}

func poolUpgrades(pool *cloud.Resource) doc.Object {
	return doc.Object{
		"kubernetesVersion": patchVersion(pool.Doc.Text(versionPath)), "osType": pool.Doc.Text("properties.osType"), "latestNodeImageVersion": nodeImage,
	}
}

func clusterUpgrades(cluster *cloud.Resource) doc.Object {
	version := patchVersion(cluster.Doc.Text("properties.kubernetesVersion"))
	return doc.Object{"controlPlaneProfile": doc.Object{"kubernetesVersion": version, "osType": "Linux"}}
}
