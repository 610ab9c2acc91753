package catalog

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
)

// Kubernetes is a release of Kubernetes 1.
type Kubernetes struct{ Minor, Patch int }

// latestPatches are the minor versions that AKS lists, oldest first, each with its newest patch.
// The minor versions are those of AKS's release calendar; the patches are stand-ins.
var latestPatches = []Kubernetes{{31, 13}, {32, 10}, {33, 6}, {34, 2}, {35, 1}, {36, 2}, {37, 0}}

// unreleasedMinors is how many minor versions beyond the list are accepted, so that the fake stays
// of use for some two years without a change.
const unreleasedMinors = 6

// MaxSkew is how many minor versions an AKS pool may be behind its control plane.
const MaxSkew = 3

var kubernetesVersion = regexp.MustCompile(`^1\.(\d{1,3})(?:\.(\d{1,3}))?$`)

// ParseKubernetes reads "1.33.2", or "1.33", which stands for its newest patch. A version need not be
// listed: recordings have older ones, and the fake's clock says nothing of which are in support.
func ParseKubernetes(text string) (Kubernetes, bool) {
	match := kubernetesVersion.FindStringSubmatch(text)
	if match == nil {
		return Kubernetes{}, false
	}
	var version Kubernetes
	version.Minor, _ = strconv.Atoi(match[1]) // the pattern allows only digits
	version.Patch, _ = strconv.Atoi(match[2])
	for _, latest := range latestPatches {
		if match[2] == "" && latest.Minor == version.Minor {
			version = latest
		}
	}
	return version, version.Minor <= latestPatches[len(latestPatches)-1].Minor+unreleasedMinors
}

// KubernetesVersions returns the versions that AKS lists, oldest first.
func KubernetesVersions() (all []Kubernetes) {
	for _, latest := range latestPatches {
		for patch := range latest.Patch + 1 {
			all = append(all, Kubernetes{latest.Minor, patch})
		}
	}
	return all
}

func (k Kubernetes) String() string { return fmt.Sprintf("1.%d.%d", k.Minor, k.Patch) }

// Alias is the version without its patch.
func (k Kubernetes) Alias() string { return fmt.Sprintf("1.%d", k.Minor) }

// Compare returns -1, 0 or 1 as k is older than other, the same or newer.
func (k Kubernetes) Compare(other Kubernetes) int {
	return cmp.Or(cmp.Compare(k.Minor, other.Minor), cmp.Compare(k.Patch, other.Patch))
}
