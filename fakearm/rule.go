package fakearm

import (
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/azsim/azsim/internal/glob"
)

// Effect is what a [Rule] does to the requests it picks.
type Effect string

// Effects on a request. They need no fake, so an [Injector] offers them too.
const (
	// Refuse answers with the rule's error. The request takes no effect.
	Refuse Effect = "refuse"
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
	// FailOperation ends the operation as Failed, with the rule's error. With
	// Code "OperationPreempted" it ends as Canceled, and what it was to delete,
	// or to do to machines, is not done.
	FailOperation Effect = "fail"
)

// Effects on reads. Reads that they would not alter do not count.
const (
	// StaleRead repeats the last reply to the same URL although things have
	// changed since. With a Delay, it does so for at most that long per change.
	StaleRead Effect = "stale"
	// ShuffleList reorders the items of a list.
	ShuffleList Effect = "shuffle"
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
)

var (
	requestEffects   = []Effect{Refuse, LoseReply, Latency, HoldRequest}
	operationEffects = []Effect{HoldOperation, SlowOperation, StickOperation, FailOperation}
	readEffects      = []Effect{StaleRead, ShuffleList}
	outsideEffects   = []Effect{AddTags, DeleteResource, Evict}
	allEffects       = slices.Concat(requestEffects, operationEffects, readEffects, outsideEffects)
)

// Rule describes a fault: which requests, how often, and with what effect.
type Rule struct {
	// Method, Group, Type, Name, Action and Caller select requests, in the
	// words of [Target] and without regard to case. An empty one matches
	// everything, polls included, but logging in needs Type "login". Group,
	// Name and Caller may be patterns for [path.Match].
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
	// From and Until bound the rule in time. A zero time is no bound.
	From  time.Time
	Until time.Time
	// Share is the fraction of matches to hit, chosen by the seed. Zero means all.
	Share float64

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
	// Instances limits FailOperation to so many of a scale set's instances;
	// zero means all that the operation touches. It is also how many Evict takes.
	Instances int
	// Tags are what AddTags adds.
	Tags map[string]string
}

// Validate reports what is wrong with the rule, if anything.
func (r Rule) Validate() error {
	for _, pattern := range []string{r.Group, r.Name, r.Caller} {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("pattern %q: %w", pattern, err)
		}
	}
	method := strings.ToUpper(r.Method)
	switch {
	case !slices.Contains(allEffects, r.Effect):
		return fmt.Errorf("unknown effect %q; want one of %v", r.Effect, allEffects)
	case !slices.Contains([]string{"", "GET", "HEAD", "PUT", "PATCH", "POST", "DELETE"}, method):
		return fmt.Errorf("unknown method %q", r.Method)
	case strings.Contains(r.Type, "."):
		return fmt.Errorf("type %q names a provider; leave that out, as in virtualNetworks/subnets", r.Type)
	case r.Nth < 0 || r.Count < 0 || r.Instances < 0 || r.Delay < 0 || r.RetryAfter < 0:
		return errors.New("counts and durations must not be negative")
	case !(r.Share >= 0 && r.Share <= 1):
		return fmt.Errorf("share %v is not between 0 and 1", r.Share)
	case !r.Until.IsZero() && r.Until.Before(r.From):
		return errors.New("the rule ends before it begins")
	case r.Status != 0 && (r.Status < 400 || r.Status > 599):
		return fmt.Errorf("status %d is not an error; want 400 to 599", r.Status)
	case r.Delay == 0 && (r.Effect == Latency || r.Effect == SlowOperation):
		return fmt.Errorf("effect %q needs a delay", r.Effect)
	case r.Effect == AddTags && len(r.Tags) == 0:
		return fmt.Errorf("effect %q needs tags", r.Effect)
	case slices.Contains(readEffects, r.Effect) && method != "" && method != http.MethodGet:
		return fmt.Errorf("effect %q applies only to GET", r.Effect)
	case slices.Contains(operationEffects, r.Effect) && (method == http.MethodGet || method == http.MethodHead):
		return fmt.Errorf("effect %q needs an operation, and %s starts none", r.Effect, method)
	}
	return nil
}

func (r Rule) matches(method, caller string, target Target) bool {
	if target.Type == "login" && r.Type == "" {
		return false
	}
	return matchWord(r.Method, method) && matchWord(r.Type, target.Type) && matchWord(r.Action, target.Action) &&
		glob.Selects(r.Group, target.Group) && glob.Selects(r.Name, target.Name) && glob.Selects(r.Caller, caller)
}

func matchWord(want, got string) bool { return want == "" || strings.EqualFold(want, got) }
