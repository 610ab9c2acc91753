// Package cloud is the part of Resource Manager that no provider owns: the
// store, the queue of future changes, long-running operations, and the rules
// that hold for every resource type.
//
// It has no goroutines, timers or locks. Its clock moves only in
// [Cloud.Advance], and its caller serialises access.
package cloud

import (
	"strings"
	"time"

	"github.com/azsim/azsim/fakearm/internal/armpath"
)

// Tenant is the directory that every subscription and principal belongs to.
const Tenant = "00000000-0000-0000-0000-000000000002"

// Config is what a Cloud is made from.
type Config struct {
	Seed uint64
	// Durations replaces entries of [DefaultDurations].
	Durations map[string]time.Duration
	PageSize  int
	// InvalidDomains decides what [Cloud.Domain] returns.
	InvalidDomains bool
	// Screen may refuse a request that has found its handler, and may tidy its body.
	Screen func(*Request) *Error
	// OnEvent may be nil.
	OnEvent func(Event)
}

// Cloud is the state of all subscriptions.
type Cloud struct {
	config Config
	now    time.Time
	// version rises whenever a resource or an operation may have changed. A cached view is
	// valid for one version.
	version uint64
	// sequence orders resources, operations and tasks by creation.
	sequence uint64
	// cause is the request behind what is happening now, and current its operation.
	cause   Cause
	current *Operation

	// kinds and the namespaces that they are in are keyed in lower case.
	kinds      map[string]*Kind
	namespaces map[string]bool
	gaps       []Gap
	// written holds, in lower case, the types without a model that a client has stored.
	written map[string]bool

	resources map[string]*Resource
	all       resourceList
	byType    map[typeKey]*resourceList

	queue      queue
	operations map[string]*Operation
	running    map[*Operation]struct{}
	ended      []string // IDs, oldest first
}

// New returns an empty cloud whose clock reads now.
func New(config Config, now time.Time) *Cloud {
	return &Cloud{
		config: config, now: now, version: 1,
		kinds: map[string]*Kind{}, namespaces: map[string]bool{}, written: map[string]bool{},
		resources: map[string]*Resource{}, byType: map[typeKey]*resourceList{},
		operations: map[string]*Operation{}, running: map[*Operation]struct{}{},
	}
}

// Now is the cloud's time.
func (c *Cloud) Now() time.Time { return c.now }

// Version rises whenever a resource or an operation may have changed.
func (c *Cloud) Version() uint64 { return c.version }

func (c *Cloud) next() uint64 {
	c.sequence++
	return c.sequence
}

// Timestamp formats a time as Azure does.
func Timestamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.0000000+00:00") }

// Cause is the request that something happened because of.
type Cause struct{ Caller, Method, Action string }

// Event is the inner form of fakearm's event.
type Event struct {
	Time time.Time
	Kind string
	Path armpath.Path
	Cause
	OperationID, Status, ErrorCode string
	ProvisioningState, PowerState  string
	Capacity, PreviousCapacity     int
	Gap                            string
}

// The kinds of event.
const (
	OperationStarted = "operation-started"
	OperationEnded   = "operation-ended"
	ResourceCreated  = "resource-created"
	ResourceDeleted  = "resource-deleted"
	InstanceChanged  = "instance-changed"
	CapacityChanged  = "capacity-changed"

	RefusedAsNotModelled = "not-modelled"
	StoredOnly           = "stored-only"
)

// Emit reports an event, adding its time and, if it has none, its cause.
func (c *Cloud) Emit(event Event) {
	if c.config.OnEvent == nil {
		return
	}
	event.Time = c.now
	if event.Cause == (Cause{}) {
		event.Cause = c.cause
	}
	c.config.OnEvent(event)
}

// Register adds resource types.
func (c *Cloud) Register(kinds ...*Kind) {
	for _, kind := range kinds {
		fullType := strings.ToLower(kind.Type)
		namespace, _, _ := strings.Cut(fullType, "/")
		c.kinds[fullType], c.namespaces[namespace] = kind, true
	}
}

// kindOf returns a type's own row, else its provider's, else the plain one.
func (c *Cloud) kindOf(fullType string) *Kind {
	fullType = strings.ToLower(fullType)
	if kind, ok := c.kinds[fullType]; ok {
		return kind
	}
	namespace, _, _ := strings.Cut(fullType, "/")
	if kind, ok := c.kinds[namespace+"/*"]; ok {
		return kind
	}
	return plainKind
}
