package defect

// Defects of the provider. All describes each.
const (
	FailedFutureKept        Name = "failed-future-kept"
	DeleteResumesPut        Name = "delete-resumes-put"
	PollerMeansRunning      Name = "poller-means-running"
	RetryAfterIgnored       Name = "retry-after-ignored"
	ErrorMeansAbsent        Name = "error-means-absent"
	TagsChangeModel         Name = "tags-change-model"
	NoDebounce              Name = "no-debounce"
	UnsortedProviderIDs     Name = "unsorted-provider-ids"
	PoolDeletePanics        Name = "pool-delete-panics"
	ExternalPoolVictims     Name = "external-pool-victims"
	StaleBootstrapData      Name = "stale-bootstrap-data"
	FailedSetDeleted        Name = "failed-set-deleted"
	DeletingCountsReady     Name = "deleting-counts-ready"
	MachineOutlivesInstance Name = "machine-outlives-instance"
	SyncWhileDeleting       Name = "sync-while-deleting"
	UnreadyWhileScaling     Name = "unready-while-scaling"
	NoBlockMove             Name = "no-block-move"
)

var providerDefects = []Defect{
	{
		Name:     FailedFutureKept,
		Summary:  "A failed scale set operation stays in status, so its failure is reread and no new PUT is sent.",
		Upstream: "kubernetes-sigs/cluster-api-provider-azure#2719",
		Scenario: "failed-operations",
	},
	{
		Name:     DeleteResumesPut,
		Summary:  "Deletion picks up a failed PUT's future and reports its error for ever; DELETE is never sent.",
		Upstream: "kubernetes-sigs/cluster-api-provider-azure#2665",
		Scenario: "delete-during-create",
	},
	{
		Name:     PollerMeansRunning,
		Summary:  "A resumed operation that fails is taken to be still running.",
		Upstream: "kubernetes-sigs/cluster-api-provider-azure#4011",
		Scenario: "failed-operations",
	},
	{
		Name:     RetryAfterIgnored,
		Summary:  "A throttled GET is retried with work queue backoff, long before Retry-After.",
		Upstream: "kubernetes-sigs/cluster-api-provider-azure#2688",
		Scenario: "throttled-create",
	},
	{
		Name:     ErrorMeansAbsent,
		Summary:  "A failed GET of the user's resource group is taken as absence; the group is claimed, then deleted.",
		Upstream: "kubernetes-sigs/cluster-api-provider-azure#1218",
		Scenario: "user-resource-group",
	},
	{
		Name:     TagsChangeModel,
		Summary:  "A tag added by Azure Policy counts as a model change: endless PUTs, surges and replacements.",
		Upstream: "kubernetes-sigs/cluster-api-provider-azure#5019",
		Scenario: "policy-tags",
	},
	{
		Name:     NoDebounce,
		Summary:  "Every event causes a full round of ARM calls.",
		Upstream: "kubernetes-sigs/cluster-api-provider-azure#1688",
		Scenario: "debounce-burst",
	},
	{
		Name:     UnsortedProviderIDs,
		Summary:  "providerIDList follows list order, so a settled pool is rewritten again and again.",
		Upstream: "kubernetes-sigs/cluster-api-provider-azure#6011",
		Scenario: "list-order",
	},
	{
		Name:     PoolDeletePanics,
		Summary:  "Deleting a pool reads data that only a normal reconcile loads, and panics.",
		Upstream: "kubernetes-sigs/cluster-api-provider-azure#4012",
		Scenario: "delete-pool",
	},
	{
		Name:     ExternalPoolVictims,
		Summary:  "The provider picks victims in an externally managed pool, and deletes a healthy instance.",
		Upstream: "kubernetes-sigs/cluster-api-provider-azure#3244",
		Scenario: "external-scale-in",
	},
	{
		Name:     StaleBootstrapData,
		Summary:  "The scale set keeps an expired bootstrap token, so instances added from outside never join.",
		Upstream: "kubernetes-sigs/cluster-api-provider-azure#2683",
		Scenario: "external-scale-out",
	},
	{
		Name:     FailedSetDeleted,
		Summary:  "A scale set that turns Failed is deleted, healthy instances included.",
		Upstream: "kubernetes-sigs/cluster-api-provider-azure#3087",
		Scenario: "failed-scale-out",
	},
	{
		Name:     DeletingCountsReady,
		Summary:  "A victim that is still being deleted counts as ready, so scale-in picks too many.",
		Upstream: "kubernetes-sigs/cluster-api-provider-azure#2085",
		Scenario: "scale-in-policies",
	},
	{
		Name:     MachineOutlivesInstance,
		Summary:  "An instance deleted from outside loses its pool machine but keeps its Machine.",
		Upstream: "kubernetes-sigs/cluster-api-provider-azure#4940",
		Scenario: "instance-deleted-outside",
	},
	{
		Name:     SyncWhileDeleting,
		Summary:  "A pool that is being deleted recreates the pool machines it has just removed.",
		Upstream: "kubernetes-sigs/cluster-api-provider-azure#6213",
		Scenario: "delete-pool",
	},
	{
		Name:     UnreadyWhileScaling,
		Summary:  "A scaling pool reports not ready, so Cluster API loses track of its instances.",
		Upstream: "kubernetes-sigs/cluster-api-provider-azure#4982",
		Scenario: "unready-instance",
	},
	{
		Name:     NoBlockMove,
		Summary:  "Nothing holds a move back until the ASO objects are paused, so the source deletes the Azure resources.",
		Upstream: "kubernetes-sigs/cluster-api-provider-azure#3839",
		Scenario: "move-provider-down",
	},
}
