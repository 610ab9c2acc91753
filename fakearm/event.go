package fakearm

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/azsim/azsim/fakearm/internal/cloud"
)

// EventKind says what an [Event] reports.
type EventKind string

// The kinds of event.
const (
	OperationStarted EventKind = "operation-started"
	OperationEnded   EventKind = "operation-ended"
	ResourceCreated  EventKind = "resource-created"
	ResourceDeleted  EventKind = "resource-deleted"
	// InstanceChanged reports a new provisioning or power state of a virtual
	// machine or a scale set instance.
	InstanceChanged EventKind = "instance-changed"
	// CapacityChanged reports a new capacity of a scale set.
	CapacityChanged EventKind = "capacity-changed"
	FaultFired      EventKind = "fault-fired"
	// NotModelled reports the first request that was refused for a [Gap].
	NotModelled EventKind = "not-modelled"
	// StoredOnly reports the first request for a type that is stored without a model.
	StoredOnly EventKind = "stored-only"
)

// Event is something that happened inside Azure. Fields that do not apply to
// its kind are empty.
type Event struct {
	// Time is on Azure's clock.
	Time time.Time `json:"time"`
	// Kind says what happened.
	Kind EventKind `json:"kind"`
	// ResourceID is the ID of the resource concerned.
	ResourceID string `json:"resourceId,omitempty"`
	// Group, Type and Name are those of [Target].
	Group string `json:"group,omitempty"`
	Type  string `json:"type,omitempty"`
	Name  string `json:"name,omitempty"`

	// Caller, Method and Action are those of the request that caused the
	// event, however long ago.
	Caller string `json:"caller,omitempty"`
	Method string `json:"method,omitempty"`
	Action string `json:"action,omitempty"`

	// OperationID identifies the operation concerned.
	OperationID string `json:"operationId,omitempty"`
	// Status is how an operation ended: "Succeeded", "Failed" or "Canceled".
	Status string `json:"status,omitempty"`
	// ErrorCode is that of an operation, an instance or a fault that failed something.
	ErrorCode string `json:"errorCode,omitempty"`

	// ProvisioningState is the new state of a machine.
	ProvisioningState string `json:"provisioningState,omitempty"`
	// PowerState is "starting", "running", "stopping", "stopped",
	// "deallocating" or "deallocated".
	PowerState string `json:"powerState,omitempty"`

	// Capacity is a scale set's new capacity.
	Capacity int `json:"capacity,omitempty"`
	// PreviousCapacity is the one before.
	PreviousCapacity int `json:"previousCapacity,omitempty"`

	// Fault is the kind of the fault that fired, as a script names it.
	Fault string `json:"fault,omitempty"`
	// Effect is what the fault did. It is Refuse for a throttle, and FailOperation for a preemption.
	Effect Effect `json:"effect,omitempty"`
	// Gap is the What of the [Gap] that a request has met.
	Gap string `json:"gap,omitempty"`
}

// String describes the event in one line, without its time.
func (e Event) String() string {
	resource := Target{Type: e.Type, Name: e.Name}.String()
	var words []string
	switch e.Kind {
	case OperationStarted:
		words = []string{e.Method, resource, e.Action, "started"}
	case OperationEnded:
		words = []string{e.Method, resource, e.Action, e.Status, e.ErrorCode}
	case ResourceCreated:
		words = []string{resource, "created"}
	case ResourceDeleted:
		words = []string{resource, "deleted"}
	case InstanceChanged:
		words = []string{resource, e.ProvisioningState, e.PowerState, e.ErrorCode}
	case CapacityChanged:
		words = []string{resource, fmt.Sprintf("capacity %d -> %d", e.PreviousCapacity, e.Capacity)}
	case NotModelled:
		words = []string{"refused, because the fake does not model it:", e.Gap}
	case StoredOnly:
		words = []string{"stored as sent, because the fake does not model it:", e.Gap}
	case FaultFired:
		words = []string{"fault", cmp.Or(e.Fault, string(e.Effect)), e.ErrorCode, "on", e.Method, resource, e.Action}
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

func publicEvent(e cloud.Event) Event {
	return Event{
		Time: e.Time, Kind: EventKind(e.Kind), ResourceID: e.Path.ID, Group: e.Path.Group, Type: e.Path.Type, Name: e.Path.Name,
		Caller: e.Caller, Method: e.Method, Action: e.Action, OperationID: e.OperationID, Status: e.Status, ErrorCode: e.ErrorCode,
		ProvisioningState: e.ProvisioningState, PowerState: e.PowerState, Capacity: e.Capacity, PreviousCapacity: e.PreviousCapacity,
		Gap: e.Gap,
	}
}
