package rules

import (
	"net/http"
	"regexp"
	"slices"

	"github.com/azsim/azsim/fakearm/internal/catalog"
	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
)

const powerPath = "properties.powerState.code"

func stoppedCluster(q *cloud.Request) *cloud.Error {
	holder := q.Parent
	if q.Path.FullType() == cluster {
		holder = q.Resource
	}
	changes := writesDocument(q) || q.Path.Tail == "stop" || q.Method == http.MethodDelete && holder != q.Resource
	if changes && holder != nil && holder.Doc.Is(powerPath, "Stopped") && holder.State != cloud.Deleting {
		return cloud.BadRequest("OperationNotAllowed", "Operations are not allowed while the managed cluster is not in the Running "+
			"power state. Start the cluster %s first.", holder.Name)
	}
	return nil
}

// versionOf returns the version that the document of a cluster or of a pool has it run.
func versionOf(document doc.Object) (catalog.Kubernetes, bool) {
	return catalog.ParseKubernetes(versionText(document))
}

func versionText(document doc.Object) string {
	if version := document.Text("properties.currentKubernetesVersion"); version != "" {
		return version
	}
	return document.Text("properties.currentOrchestratorVersion")
}

// olderDefault reports whether a version may be what Azure's default once was. A client that made its
// cluster without a version, in a recording or against a fixture, knows no other.
func (w *Write) olderDefault(version catalog.Kubernetes) bool {
	return w.DefaultVersion && version.Compare(catalog.KubernetesVersions()[0]) < 0
}

func unknownKubernetes(w *Write) *cloud.Error {
	if _, known := versionOf(w.New); !known {
		return cloud.BadRequest("K8sVersionNotSupported", "Version %s is not supported in this region. "+
			"Please use [az aks get-versions] command to get the supported version list.", versionText(w.New))
	}
	return nil
}

func downgrade(w *Write) *cloud.Error {
	before, existed := versionOf(w.Old)
	if after, _ := versionOf(w.New); existed && after.Compare(before) < 0 && !w.olderDefault(after) {
		return cloud.BadRequest("OperationNotAllowed",
			"Downgrading %s from Kubernetes version %s to %s is not allowed.", w.Name, before, after)
	}
	return nil
}

func skippedMinor(w *Write) *cloud.Error {
	before, existed := versionOf(w.Old)
	after, _ := versionOf(w.New)
	if existed && after.Minor > before.Minor+1 && !w.New.Is("properties.supportPlan", "AKSLongTermSupport") {
		return cloud.BadRequest("OperationNotAllowed", "Upgrading Kubernetes version %s to %s is not allowed. "+
			"Minor versions must be upgraded one at a time.", before, after)
	}
	return nil
}

func versionSkew(w *Write) *cloud.Error {
	plane, pools := w.Parent, []Part{{w.Name, w.New}}
	if w.Type == cluster {
		plane, pools = w.New, slices.Collect(w.Related)
	}
	newest, planeKnown := versionOf(plane)
	for _, p := range pools {
		version, known := versionOf(p.Doc)
		behind := version.Minor < newest.Minor-catalog.MaxSkew && !w.olderDefault(version)
		if known && planeKnown && (behind || version.Compare(newest) > 0) {
			return cloud.BadRequest("NodePoolMcVersionIncompatible",
				"Node pool %s version %s and control plane version %s are incompatible. "+
					"A pool cannot be newer than the control plane, or more than %d minor versions older.",
				p.Name, version, newest, catalog.MaxSkew)
		}
	}
	return nil
}

func serviceRangeInSubnet(w *Write) *cloud.Error {
	if w.Old != nil {
		return nil
	}
	services := prefixesAt(w.New, "properties.networkProfile.serviceCidr", "properties.networkProfile.serviceCidrs")
	for p := range w.Related {
		if nodes := w.find(p.Doc.Text("properties.vnetSubnetID")); nodes != nil {
			if prefix, found := overlap(services, subnetPrefixes(nodes.Doc)); found {
				return cloud.BadRequest("ServiceCidrOverlapExistingSubnetsCidr",
					"The specified service CIDR %s is conflicted with an existing subnet CIDR of %s.", prefix, nodes.ID)
			}
		}
	}
	return nil
}

func isSystem(pool doc.Object) bool { return pool.Is("properties.mode", "System") }

func noSystemPool(w *Write) *cloud.Error {
	// Pools have had modes since this version.
	created := w.Type == cluster && w.Old == nil && w.Request.APIVersion() >= "2020-03-01"
	if !created && (!isSystem(w.Old) || isSystem(w.New)) {
		return nil
	}
	for p := range w.Related {
		if isSystem(p.Doc) {
			return nil
		}
	}
	return cloud.BadRequest("MustDefineAtLeastOneSystemPool", "Must define at least one system pool.")
}

func isSpotPool(pool doc.Object) bool { return pool.Is("properties.scaleSetPriority", "Spot") }

// fewestNodes returns the least size that a pool is given, if it is given one.
func fewestNodes(pool doc.Object) (int, bool) {
	if pool.Bool("properties.enableAutoScaling") {
		return pool.Int("properties.minCount")
	}
	return pool.Int("properties.count")
}

func badSystemPool(w *Write) *cloud.Error {
	nodes, given := fewestNodes(w.New)
	before, _ := fewestNodes(w.Old)
	var reason string
	switch {
	case !isSystem(w.New):
		return nil
	case isSpotPool(w.New):
		reason = "use spot machines"
	case w.New.Is("properties.osType", "Windows"):
		reason = "run Windows"
	case given && nodes == 0 && (!isSystem(w.Old) || before > 0): // one that has lost its machines can still be written
		reason = "have no nodes"
	case w.New.Is(powerPath, "Stopped"):
		reason = "be stopped"
	default:
		return nil
	}
	return cloud.BadRequest("InvalidParameter", "Agent pool %s is a system pool, and cannot %s.", w.Name, reason)
}

var poolName = regexp.MustCompile(`^[a-z][a-z0-9]*$`)

func badPoolName(w *Write) *cloud.Error {
	most := 12
	if w.New.Is("properties.osType", "Windows") {
		most = 6
	}
	if len(w.Name) > most || !poolName.MatchString(w.Name) {
		return cloud.BadRequest("InvalidParameter", "The agent pool name '%s' is not valid. It must start with a lowercase letter, "+
			"have at most %d characters, and hold only lowercase letters and digits.", w.Name, most)
	}
	return nil
}

func changedPool(w *Write) *cloud.Error {
	const zones = "properties.availabilityZones"
	var name string
	switch {
	case w.Old == nil:
		return nil
	case Differs(w.Old, w.New, "properties.vmSize"):
		name = "vmSize"
	case Differs(w.Old, w.New, "properties.maxPods"):
		name = "maxPods"
	case !slices.Equal(sortedTexts(w.Old, zones), sortedTexts(w.New, zones)):
		name = "availabilityZones"
	case isSpotPool(w.Old) != isSpotPool(w.New):
		name = "scaleSetPriority"
	default:
		return nil
	}
	return cloud.BadRequest("PropertyChangeNotAllowed", "Changing property 'agentPoolProfile.%s' is not allowed.", name)
}
