package campaign

import (
	"os"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/yaml"

	"github.com/azsim/azsim/harness"
)

func exampleJob(t *testing.T) *batchv1.Job {
	t.Helper()
	data, err := os.ReadFile("../../../../examples/shards/job.yaml")
	if err != nil {
		t.Fatal(err)
	}
	job := &batchv1.Job{}
	if err := yaml.UnmarshalStrict(data, job); err != nil {
		t.Fatal(err)
	}
	job.Namespace = "default"
	return job
}

func TestKubernetesAcceptsTheExampleJob(t *testing.T) {
	h, err := harness.New(harness.Config{Kube: harness.Envtest})
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		if err := h.Close(); err != nil {
			t.Error(err)
		}
	}()
	job, unindexed := exampleJob(t), exampleJob(t)
	unindexed.Name, unindexed.Spec.CompletionMode = "unindexed", nil
	var refusal error
	result := h.Run(t.Context(), harness.Options{}, func(w *harness.World) error {
		refusal = w.Client().Create(w.Context(), unindexed)
		return w.Client().Create(w.Context(), job)
	})
	if result.Err != nil || result.Violation != nil {
		t.Errorf("got %v, %v", result.Err, result.Violation)
	}
	if !apierrors.IsInvalid(refusal) {
		t.Errorf("a broken copy got %v, so the server checked nothing", refusal)
	}
}

func TestTheExampleJobHasAPodForEveryShard(t *testing.T) {
	job := exampleJob(t)
	var shard Shard
	for _, arg := range job.Spec.Template.Spec.Containers[0].Args {
		if value, ok := strings.CutPrefix(arg, "--shard="); ok {
			if err := shard.Set(strings.ReplaceAll(value, "$(SHARD)", "0")); err != nil {
				t.Fatal(err)
			}
		}
	}
	if shard.Count != uint64(*job.Spec.Completions) {
		t.Errorf("%d shards and %d completions", shard.Count, *job.Spec.Completions)
	}
}
