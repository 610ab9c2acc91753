package fakearm

import "time"

// Resource summarises a resource group, a resource or a child resource.
type Resource struct {
	ID string `json:"id"`
	// Group, Type and Name are those of [Target].
	Group             string            `json:"group,omitempty"`
	Type              string            `json:"type"`
	Name              string            `json:"name"`
	Location          string            `json:"location,omitempty"`
	ProvisioningState string            `json:"provisioningState,omitempty"`
	Tags              map[string]string `json:"tags,omitempty"`
	Created           time.Time         `json:"created"`
	// Creator is the caller whose request made the resource.
	Creator string `json:"creator,omitempty"`

	// Capacity is a scale set's.
	Capacity int `json:"capacity,omitempty"`

	// The rest describe a virtual machine or a scale set instance.
	PowerState   string `json:"powerState,omitempty"`
	ComputerName string `json:"computerName,omitempty"`
	Size         string `json:"size,omitempty"`
	Zone         string `json:"zone,omitempty"`
	ScaleSetID   string `json:"scaleSetId,omitempty"`
	// CustomData is what the machine booted with, in base64 as it was sent.
	// No request to Azure reveals it.
	CustomData string `json:"-"`
}

// Operation is a long-running operation that has not ended.
type Operation struct {
	ID         string `json:"id"`
	ResourceID string `json:"resourceId"`
	// Type, Name and Action are those of [Target].
	Type    string    `json:"type"`
	Name    string    `json:"name"`
	Action  string    `json:"action,omitempty"`
	Method  string    `json:"method"`
	Caller  string    `json:"caller"`
	Started time.Time `json:"started"`
	// Held is true while a fault keeps the operation from making progress.
	Held bool `json:"held,omitempty"`
}

// Bucket is the level of a token bucket that is not full.
type Bucket struct {
	// Name is a key of [DefaultLimits].
	Name string `json:"name"`
	// Scope is the subscription or the resource that the bucket belongs to.
	Scope string `json:"scope"`
	// Caller is set for the buckets that Resource Manager keeps per principal.
	Caller    string `json:"caller,omitempty"`
	Remaining int    `json:"remaining"`
	Capacity  int    `json:"capacity"`
}

// Request is one line of the request log.
type Request struct {
	Time   time.Time `json:"time"`
	Caller string    `json:"caller,omitempty"`
	Method string    `json:"method"`
	// URL is the path and query.
	URL string `json:"url"`
	Target
	// Status is zero if the reply was lost.
	Status    int    `json:"status"`
	ErrorCode string `json:"errorCode,omitempty"`
	// RetryAfter is on Azure's clock. In JSON it counts nanoseconds.
	RetryAfter time.Duration `json:"retryAfter,omitempty"`
}
