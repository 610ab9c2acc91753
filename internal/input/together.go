package input

import "errors"

// ErrNoCluster is the cause when a manifest cannot run by itself, as a ClusterClass cannot.
var ErrNoCluster = errors.New("the manifest holds no Cluster")

// Together stands between the paths of manifests that are run as one.
const Together = ","
