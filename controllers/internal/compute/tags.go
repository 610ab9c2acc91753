package compute

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/controllers/internal/azure"
	"github.com/azsim/azsim/controllers/internal/infra"
	"github.com/azsim/azsim/controllers/internal/loop"
)

const (
	// appliedTags names the additional tags that the provider may have written.
	// It tells a tag that has left the spec from one that someone else has added.
	appliedTags = "sigs.k8s.io/cluster-api-provider-azure-applied-tags"
	// tagSeparator is a character that ARM allows in no tag's name.
	tagSeparator = "&"
)

// RecordTags saves the names of the additional tags, the cluster's and the
// object's own. It comes before any write that carries them: a tag that reached
// Azure without its record could never be removed.
func RecordTags(ctx context.Context, s *infra.Scope, own infrav1.Tags) error {
	before := s.Object.GetAnnotations()[appliedTags]
	record(s, slices.AppendSeq(recorded(s), maps.Keys(additionalTags(s, own))))
	if s.Object.GetAnnotations()[appliedTags] == before {
		return nil
	}
	return s.Save(ctx)
}

// SyncTags brings a resource's additional tags in line with the spec. It goes
// through the tags API, so the model is not touched.
func SyncTags(ctx context.Context, s *infra.Scope, id string, actual map[string]string, own infrav1.Tags) error {
	wanted, dropped := additionalTags(s, own), map[string]string{}
	for _, name := range recorded(s) {
		value, present := actual[name]
		if _, kept := wanted[name]; present && !kept {
			dropped[name] = value
		}
	}
	if err := s.ARM.PatchTags(ctx, id, armresources.TagsPatchOperationDelete, dropped); err != nil {
		return err
	}
	record(s, slices.Collect(maps.Keys(wanted)))
	return s.ARM.PatchTags(ctx, id, armresources.TagsPatchOperationMerge, azure.MissingTags(actual, wanted))
}

func additionalTags(s *infra.Scope, own infrav1.Tags) map[string]string {
	tags := map[string]string{}
	maps.Copy(tags, s.AzureCluster.Spec.AdditionalTags)
	maps.Copy(tags, own)
	return tags
}

func recorded(s *infra.Scope) []string {
	if names := s.Object.GetAnnotations()[appliedTags]; names != "" {
		return strings.Split(names, tagSeparator)
	}
	return nil
}

func record(s *infra.Scope, names []string) {
	if len(names) == 0 {
		delete(s.Object.GetAnnotations(), appliedTags)
		return
	}
	slices.Sort(names)
	loop.Annotate(s.Object, appliedTags, strings.Join(slices.Compact(names), tagSeparator))
}
