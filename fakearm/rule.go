package fakearm

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/azsim/azsim/internal/armselect"
	"github.com/azsim/azsim/internal/faultspec"
)

// Effect is what a [Rule] does to the requests it picks. Every kind of Azure fault
// that a script can name is an Effect too, such as "error" for Refuse.
type Effect string

// Effects on a request. They need no fake, so an [Injector] offers them too.
const (
	// Refuse answers with the rule's error. The request takes no effect.
	Refuse Effect = "refuse"
	// Throttle is Refuse with status 429.
	Throttle Effect = "throttle"
	// LoseReply lets the request take effect and then breaks the connection.
	// With a Status, the client gets that error in place of the reply.
	LoseReply Effect = "lose-reply"
	// Latency makes the request wait for Delay before it takes effect.
	Latency Effect = "latency"
	// HoldRequest makes the request wait for [Fault.Release] before it takes effect.
	HoldRequest Effect = "hold-request"
)

// Effects on the long-running operation that a request starts. Requests that
// start none do not count.
const (
	// HoldOperation stops the operation's progress until [Fault.Release].
	HoldOperation Effect = "hold"
	// SlowOperation makes the operation take Delay longer.
	SlowOperation Effect = "slow"
	// StickOperation stops the operation's progress until a later write
	// preempts it, its resource is deleted, or the fault is removed.
	StickOperation Effect = "stuck"
	// FailOperation ends the operation as Failed, with the rule's error.
	FailOperation Effect = "fail"
	// PreemptOperation is FailOperation with code "OperationPreempted". The operation
	// ends as Canceled, and what it was to delete, or to do to machines, is not done.
	PreemptOperation Effect = "preempt"
)

// Effects on how a scale set gains and loses instances. Azure does each of these only
// sometimes. Requests that they would not alter do not count.
const (
	// ReuseIDs gives the instances that a write adds the IDs of deleted ones.
	ReuseIDs Effect = "reuse-ids"
	// LagCapacity has the set go on showing its old capacity after a request has deleted
	// instances: for Delay or, without one, until the deletion ends.
	LagCapacity Effect = "capacity-lag"
	// PreemptDeletion has a PUT or PATCH of the set cancel the deletions of instances that
	// are running. Those instances stay, and count towards the capacity that it asks for.
	PreemptDeletion Effect = "preempt-deletion"
)

// Effects on reads. Reads that they would not alter do not count.
const (
	// StaleRead repeats the last reply to the same URL although things have
	// changed since. With a Delay, it does so for at most that long per change.
	StaleRead Effect = "stale"
	// ShuffleList reorders the items of a list.
	ShuffleList Effect = "shuffle"
	// ShortPage ends a page of a list halfway, with a link to the rest.
	ShortPage Effect = "short-page"
	// EmptyPage answers a list with no items and a link. The page behind the link is not empty again.
	EmptyPage Effect = "empty-page"
)

// Changes behind the client's back. Each happens to the resource that a
// successful request named, Delay after it.
const (
	// AddTags adds Tags, as Azure Policy does.
	AddTags Effect = "tag"
	// DeleteResource deletes the resource, as someone in the portal might.
	DeleteResource Effect = "delete"
	// Evict evicts a spot machine, or Instances (at least one) of a spot scale set.
	Evict Effect = "evict"
	// EditResource changes a field, or adds an item such as a security rule, with a PUT
	// of the top-level resource.
	EditResource Effect = "edit"
	// StopResource powers off a machine, or one instance of a scale set, or stops whatever
	// else has an action "stop". Requests for other resources do not count.
	StopResource Effect = "stop"
	// Lock puts a CanNotDelete lock on the top-level resource, until [Fault.Release].
	Lock Effect = "lock"
	// LockReadOnly is Lock with the level ReadOnly, which forbids every write.
	LockReadOnly Effect = "lock-read-only"
)

// Rule describes a fault: which requests, how often, and with what effect.
type Rule struct {
	// Method, Group, Type, Name, Action and Caller select requests, in the words
	// of [Target] and without regard to case. All but Method may be patterns for
	// [path.Match]. An empty one matches everything, polls included, but logging
	// in needs Type "login".
	//
	// Method "WRITE" is any but GET and HEAD. Action "-" is the resource itself. A
	// child's Type with its parent's Name selects each child and their list.
	Method string
	Group  string
	Type   string
	Name   string
	Action string
	Caller string

	// Nth is the first matching request to be hit, counted from 1. Count is
	// the most hits. With neither, every match is hit; Nth alone hits once.
	Nth   int
	Count int
	// PerRequest applies Nth and Count to each caller, method and address apart, so
	// that the rule hits every different request, whenever it is first made.
	PerRequest bool
	// From and Until bound the rule in time. A zero time is no bound.
	// What the rule has hit stays held after Until.
	From  time.Time
	Until time.Time
	// Share is the fraction of matches to hit, chosen by the seed. Zero means all.
	Share float64

	// Effect is what happens to the requests that are hit.
	Effect Effect

	// Status, Code and Message are the error of Refuse, LoseReply and
	// FailOperation. Status and Code each default to what Azure sends with
	// the other, and to 500 InternalServerError when both are empty.
	Status  int
	Code    string
	Message string
	// RetryAfter is sent with the error. Zero means 10 seconds for a 429, and
	// no header otherwise.
	RetryAfter time.Duration
	// Delay is the length of Latency, SlowOperation and StaleRead, or the wait
	// before a change behind the client's back.
	Delay time.Duration
	// AtEnd has a change behind the client's back wait for the end of the request's operation,
	// and then for Delay. Deletions, and requests that start no operation, do not count.
	AtEnd bool
	// Instances limits FailOperation to so many of a scale set's instances;
	// zero means all that the operation touches. It is also how many Evict takes.
	Instances int
	// Tags are what AddTags adds.
	Tags map[string]string
}

// Validate reports what is wrong with the rule, if anything.
func (r Rule) Validate() error {
	kind, err := faultspec.Lookup(string(r.Effect))
	if err != nil {
		return err
	}
	if err := r.selector().Validate(); err != nil {
		return err
	}
	switch method := strings.ToUpper(r.Method); {
	case !kind.OfAzure():
		return fmt.Errorf("%s is not a fault of Azure", r.Effect)
	case !r.Until.IsZero() && r.Until.Before(r.From):
		return errors.New("the rule ends before it begins")
	case r.AtEnd && kind.Site != faultspec.AzureResource:
		return fmt.Errorf("%s changes no resource, so it cannot wait for the end of an operation", r.Effect)
	case r.AtEnd && (method == http.MethodGet || method == http.MethodHead || method == http.MethodDelete):
		return fmt.Errorf("a %s leaves no resource to change at the end of an operation", method)
	case kind.Site == faultspec.AzureRead && method != "" && method != http.MethodGet:
		return fmt.Errorf("%s applies only to GET", r.Effect)
	case (kind.Site == faultspec.AzureOperation || kind.Site == faultspec.AzureScaling) &&
		(method == http.MethodGet || method == http.MethodHead):
		return fmt.Errorf("%s needs an operation, and %s starts none", r.Effect, method)
	}
	return kind.Check(r.values())
}

func (r Rule) selector() armselect.Selector {
	return armselect.Selector{Method: r.Method, Caller: r.Caller, Group: r.Group, Type: r.Type, Name: r.Name, Action: r.Action}
}

func (r Rule) values() faultspec.Values {
	return faultspec.Values{
		Nth: r.Nth, Count: r.Count, Share: r.Share, Status: r.Status, Instances: r.Instances, Code: r.Code,
		Delay: r.Delay, RetryAfter: r.RetryAfter, Tags: r.Tags, PerRequest: r.PerRequest,
	}
}
