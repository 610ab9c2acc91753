package defect

// Defects of the autoscaler. All describes each.
const (
	StaleSizeAfterDelete    Name = "stale-size-after-delete"
	FailedDeleteShrinksSize Name = "failed-delete-shrinks-size"
	ConcurrentDeletes       Name = "concurrent-deletes"
	ResizeSendsModel        Name = "resize-sends-model"
	FailedMeansNotCreated   Name = "failed-means-not-created"
)

var autoscalerDefects = []Defect{
	{
		Name:     StaleSizeAfterDelete,
		Summary:  "Deletions do not lower the cached size, so two of them pass the minimum check together.",
		Upstream: "kubernetes/autoscaler#3036",
		Scenario: "autoscaler-minimum",
	},
	{
		Name:     FailedDeleteShrinksSize,
		Summary:  "Failed deletions keep lowering the cached size, so an increase lowers the real capacity.",
		Upstream: "kubernetes/autoscaler#7481",
		Scenario: "autoscaler-failed-deletion",
	},
	{
		Name:     ConcurrentDeletes,
		Summary:  "Deletions in one scale set are submitted in parallel, and collide.",
		Upstream: "kubernetes/autoscaler#3284",
		Scenario: "autoscaler-parallel-deletions",
	},
	{
		Name:     ResizeSendsModel,
		Summary:  "A resize sends the whole cached model, and undoes what others changed.",
		Upstream: "kubernetes/autoscaler#2958",
		Scenario: "autoscaler-foreign-change",
	},
	{
		Name:     FailedMeansNotCreated,
		Summary:  "A running instance whose last operation failed is cleaned up as a failed creation.",
		Upstream: "kubernetes/autoscaler#5767",
		Scenario: "autoscaler-cleanup",
	},
}
