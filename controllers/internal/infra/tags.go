package infra

import (
	"context"
	"maps"
	"slices"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/controllers/internal/loop"
)

// appliedTags names the additional tags that the provider may have written.
const appliedTags loop.Record = "sigs.k8s.io/cluster-api-provider-azure-applied-tags"

// RecordTags saves the names of the additional tags, the cluster's and the object's
// own. From then on the pass removes the tags that have left the spec.
func (s *Scope) RecordTags(ctx context.Context, own infrav1.Tags) error {
	names := slices.Collect(maps.Keys(s.additionalTags(own)))
	s.Ops.DroppedTags = appliedTags.Dropped(s.Object, names)
	return appliedTags.Add(ctx, s.Pass, names)
}

// ForgetDroppedTags is for when every resource of the object has lost them.
func (s *Scope) ForgetDroppedTags() {
	appliedTags.Set(s.Object, appliedTags.Dropped(s.Object, s.Ops.DroppedTags))
}

// SyncTags brings the additional tags of the object's main resource in line with the spec.
func (s *Scope) SyncTags(ctx context.Context, id string, actual map[string]string, own infrav1.Tags) error {
	if err := s.Ops.SyncTags(ctx, id, actual, s.additionalTags(own)); err != nil {
		return err
	}
	s.ForgetDroppedTags()
	return nil
}

func (s *Scope) additionalTags(own infrav1.Tags) map[string]string {
	tags := map[string]string{}
	maps.Copy(tags, s.AzureCluster.Spec.AdditionalTags)
	maps.Copy(tags, own)
	return tags
}
