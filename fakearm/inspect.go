package fakearm

import (
	"slices"
	"strings"
	"time"

	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
)

// Resource summarises a resource group, a resource or a child resource.
type Resource struct {
	// ID is the resource's ARM ID.
	ID string `json:"id"`
	// Group, Type and Name are those of [Target].
	Group string `json:"group,omitempty"`
	Type  string `json:"type"`
	Name  string `json:"name"`
	// Location is its region, or that of what holds it.
	Location string `json:"location,omitempty"`
	// ProvisioningState is such as "Creating", "Succeeded" or "Failed".
	ProvisioningState string `json:"provisioningState,omitempty"`
	// Tags are nil if it has none.
	Tags map[string]string `json:"tags,omitempty"`
	// Created is on Azure's clock.
	Created time.Time `json:"created"`
	// Creator is the caller whose request made the resource.
	Creator string `json:"creator,omitempty"`

	// Capacity is a scale set's.
	Capacity int `json:"capacity,omitempty"`

	// PowerState is such as "running" or "deallocated". It and the fields below are set only
	// for a virtual machine or a scale set instance.
	PowerState string `json:"powerState,omitempty"`
	// ComputerName is the machine's host name.
	ComputerName string `json:"computerName,omitempty"`
	// Size is such as "Standard_D2s_v3".
	Size string `json:"size,omitempty"`
	// Zone is its availability zone, if it has one.
	Zone string `json:"zone,omitempty"`
	// ScaleSetID is the ID of its scale set, if it has one.
	ScaleSetID string `json:"scaleSetId,omitempty"`
	// CustomData is what the machine booted with, in base64 as it was sent.
	// No request to Azure reveals it.
	CustomData string `json:"-"`
}

// Operation is a long-running operation that has not ended.
type Operation struct {
	// ID ends the operation's polling URLs.
	ID string `json:"id"`
	// ResourceID is the ID of the resource that it works on.
	ResourceID string `json:"resourceId"`
	// Type, Name and Action are those of [Target].
	Type   string `json:"type"`
	Name   string `json:"name"`
	Action string `json:"action,omitempty"`
	// Method is that of the request that started it.
	Method string `json:"method"`
	// Caller sent that request.
	Caller string `json:"caller"`
	// Started is on Azure's clock.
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
	Caller string `json:"caller,omitempty"`
	// Remaining is the number of tokens left.
	Remaining int `json:"remaining"`
	// Capacity is the number that a full bucket holds.
	Capacity int `json:"capacity"`
}

// Request is one line of the request log.
type Request struct {
	// Time is when the request was answered, on Azure's clock.
	Time time.Time `json:"time"`
	// Caller is the principal, or the name given to [Server.As].
	Caller string `json:"caller,omitempty"`
	// Method is the HTTP method.
	Method string `json:"method"`
	// URL is the path and query.
	URL string `json:"url"`
	Target
	// Status is zero if the reply was lost.
	Status int `json:"status"`
	// ErrorCode is that of a refusal.
	ErrorCode string `json:"errorCode,omitempty"`
	// RetryAfter is on Azure's clock. In JSON it counts nanoseconds.
	RetryAfter time.Duration `json:"retryAfter,omitempty"`
}

// Gap is something that a request needed and that the fake does not model.
type Gap struct {
	// What names a type, an action or a look-up: "POST Microsoft.Compute/virtualMachines/runCommand".
	What string `json:"what"`
	// Stored is true for a type that is kept as it is sent, with none of Azure's checks,
	// defaults or effects. Anything else was refused.
	Stored bool `json:"stored,omitempty"`
	// Requests is how many requests met it.
	Requests int `json:"requests"`
}

// Gaps returns the first 1,000 gaps that requests have met, oldest first. A test that
// meets none has used only what the fake models.
func (s *Server) Gaps() []Gap {
	s.lock()
	defer s.mu.Unlock()
	var gaps []Gap
	for _, gap := range s.cloud.Gaps() {
		gaps = append(gaps, Gap(gap))
	}
	return gaps
}

// summaryCache is the answer of Resources while the cloud stays at one version.
type summaryCache struct {
	resources []Resource
	version   uint64
}

// Resources returns every group, resource and child resource, oldest first,
// less the parts that have no life of their own, such as IP configurations.
// The Tags are shared between calls, and must not be changed.
func (s *Server) Resources() []Resource {
	s.lock()
	defer s.mu.Unlock()
	if s.summary.version != s.cloud.Version() {
		s.summary = summaryCache{s.summary.resources[:0], s.cloud.Version()}
		for _, r := range s.cloud.All() {
			if !r.Kind.Hidden {
				s.summary.resources = append(s.summary.resources, summarize(r))
			}
		}
	}
	return slices.Clone(s.summary.resources)
}

// Resource returns the resource with an ID, which may be a Kubernetes provider ID.
func (s *Server) Resource(id string) (Resource, bool) {
	s.lock()
	defer s.mu.Unlock()
	r := s.cloud.Find(strings.TrimPrefix(id, "azure://"))
	if r == nil || r.Parent == nil {
		return Resource{}, false
	}
	return summarize(r), true
}

func summarize(r *cloud.Resource) Resource {
	facts := r.Facts()
	summary := Resource{
		ID: r.ID, Group: r.Group, Type: r.Type, Name: r.Name, Location: r.Region(), ProvisioningState: r.State,
		Created: r.Created, Creator: r.Creator, Capacity: facts.Capacity, PowerState: facts.PowerState,
		ComputerName: facts.ComputerName, Size: facts.Size, Zone: facts.Zone, ScaleSetID: facts.ScaleSetID, CustomData: facts.CustomData,
	}
	if tags := r.Doc.Object("tags"); len(tags) > 0 {
		summary.Tags = make(map[string]string, len(tags))
		for name, value := range tags {
			summary.Tags[name] = doc.Scalar(value)
		}
	}
	return summary
}

// Operations returns the operations that have not ended, oldest first.
func (s *Server) Operations() []Operation {
	s.lock()
	defer s.mu.Unlock()
	var operations []Operation
	for _, op := range s.cloud.Running() {
		operations = append(operations, Operation{
			ID: op.ID, ResourceID: op.Path.ID, Type: op.Path.Type, Name: op.Path.Name,
			Action: op.Action, Method: op.Method, Caller: op.Caller, Started: op.Started, Held: op.Held(),
		})
	}
	return operations
}

// Buckets returns the token buckets that are not full, sorted by name.
func (s *Server) Buckets() []Bucket {
	s.lock()
	defer s.mu.Unlock()
	var buckets []Bucket
	for _, level := range s.throttle.Levels(s.cloud.Now()) {
		buckets = append(buckets, Bucket{level.Name, level.Scope, level.Caller, level.Remaining, level.Capacity})
	}
	return buckets
}

// Requests returns the latest 10,000 requests, oldest first.
func (s *Server) Requests() []Request {
	s.lock()
	defer s.mu.Unlock()
	return slices.Concat(s.log.ring[s.log.oldest:], s.log.ring[:s.log.oldest])
}

const (
	requestLogLength = 10_000
	loggedURLLength  = 2048
)

type requestLog struct {
	ring   []Request
	oldest int
}

// add logs a request. The response is nil if the reply was lost.
func (l *requestLog) add(now time.Time, x *exchange, response *cloud.Response) {
	entry := Request{Time: now, Caller: x.caller, Method: x.request.Method, URL: x.request.RequestURI, Target: x.target}
	if !strings.HasPrefix(entry.URL, "/") {
		entry.URL = x.request.URL.RequestURI()
	}
	if len(entry.URL) > loggedURLLength {
		entry.URL, entry.Method, entry.Target = strings.Clone(entry.URL[:loggedURLLength]), strings.Clone(entry.Method), Target{}
	}
	if response != nil {
		entry.Status, entry.ErrorCode, entry.RetryAfter = response.Status, response.ErrorCode, response.RetryAfter
	}
	if len(l.ring) < requestLogLength {
		l.ring = append(l.ring, entry)
		return
	}
	l.ring[l.oldest], l.oldest = entry, (l.oldest+1)%requestLogLength
}
