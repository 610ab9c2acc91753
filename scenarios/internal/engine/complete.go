package engine

import (
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/azsim/azsim/controllers/defect"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/internal/armtype"
)

// Completions returns, for each word that has any, the words that may follow it.
func (s *Session) Completions() map[string][]string {
	objects, targets := s.objectWords(), s.targetWords()
	methods := []string{"GET", "PUT", "PATCH", "POST", "DELETE"}
	next := map[string][]string{
		"apply":   libraryFiles,
		"outside": outsideForms,
		"set":     settingNames(),
		"show":    slices.Concat(tableWords(), []string{"azure"}, objects),
		"step":    {"reconcile"},
	}
	offer := func(words []string, after ...string) {
		for _, word := range after {
			next[word] = slices.Concat(next[word], words)
		}
	}
	offer(objects, "patch", "scale", "annotate", "label", "delete", "kube")
	offer(slices.Concat(subjectWords, objects), "await", "expect", "require")
	offer(s.World.Processes(), "crash", "start", "restart", "terminate", "upgrade")
	offer(s.checker.faults, "release", "clear", "await fault", "expect fault", "require fault")
	offer(targets, "azure", "arm", "operation")
	offer(methods, "arm", "operation")
	offer(targets, methods...)
	for _, form := range outsideForms {
		offer(targets, "outside "+form)
	}
	for _, kind := range harness.FaultKinds() {
		offer([]string{string(kind)}, "fault")
		if strings.HasPrefix(string(kind), "crash") {
			offer(s.World.Processes(), "fault "+string(kind))
		} else {
			offer(slices.Concat(methods, targets), "fault "+string(kind))
		}
	}
	for _, d := range defect.All() {
		offer([]string{string(d.Name)}, "defect")
	}
	return next
}

// objectWords names each kind, and each object but for events.
func (s *Session) objectWords() []string {
	byName, _ := s.checker.known.kindsByName() // the engine could not have started without them
	kinds := map[schema.GroupKind]bool{}
	for _, kind := range byName {
		kinds[kind] = true
	}
	var words []string
	for kind := range maps.Keys(kinds) {
		word := strings.ToLower(kind.Kind)
		words = append(words, word)
		clusters, _ := s.clustersFor(objects{kind: kind}) // it fails only for in=
		for _, cluster := range clusters {
			for _, stored := range cluster.Objects(kind) {
				if kind.Kind != "Event" {
					words = append(words, word+"/"+gjson.GetBytes(stored, "metadata.name").Str)
				}
			}
		}
	}
	return words
}

func (s *Session) targetWords() []string {
	words := armtype.Common()
	for _, resource := range s.Azure.Resources() {
		words = append(words, pathOf(resource.Type, resource.Name))
	}
	return words
}

// Clusters returns the management cluster in use, and then the workload clusters.
func (s *Session) Clusters() []*harness.Cluster {
	return append([]*harness.Cluster{s.Kube}, s.workloads()...)
}
