package compute

import (
	"context"
	"encoding/json"
	"maps"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/controllers/internal/azure"
	"github.com/azsim/azsim/controllers/internal/infra"
	"github.com/azsim/azsim/controllers/internal/loop"
)

// lastAppliedTags holds the additional tags as of the last pass. It tells a tag
// that has left the spec from one that someone else has added.
const lastAppliedTags = "sigs.k8s.io/cluster-api-provider-azure-last-applied-tags"

// SyncTags brings a resource's additional tags, the cluster's and its own, in
// line with the spec. It goes through the tags API, so the model is not touched.
func SyncTags(ctx context.Context, s *infra.Scope, id string, actual map[string]string, own infrav1.Tags) error {
	wanted := map[string]string{}
	maps.Copy(wanted, s.AzureCluster.Spec.AdditionalTags)
	maps.Copy(wanted, own)

	var dropped map[string]string
	_ = json.Unmarshal([]byte(s.Object.GetAnnotations()[lastAppliedTags]), &dropped) // without a record, nothing is dropped
	maps.DeleteFunc(dropped, func(name, value string) bool {
		_, kept := wanted[name]
		return kept || actual[name] != value
	})
	if err := s.ARM.PatchTags(ctx, id, armresources.TagsPatchOperationDelete, dropped); err != nil {
		return err
	}
	if err := s.ARM.PatchTags(ctx, id, armresources.TagsPatchOperationMerge, azure.MissingTags(actual, wanted)); err != nil {
		return err
	}
	if len(wanted) == 0 {
		delete(s.Object.GetAnnotations(), lastAppliedTags)
		return nil
	}
	record, err := json.Marshal(wanted)
	loop.Annotate(s.Object, lastAppliedTags, string(record))
	return err
}
