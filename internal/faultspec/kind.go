// Package faultspec is the vocabulary of faults: their kinds, the options that
// each takes, and which matches they hit. fakearm.Rule, harness.Fault, the /_sim
// routes and scripts all read it, so a row added to its table exists in all four.
package faultspec

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/azsim/azsim/internal/input"
)

// A Site says where a kind of fault strikes.
type Site int

// The sites. The first five are Azure's, and all but the first of those need the fake.
const (
	AzureRequest   Site = iota + 1 // a request on its way to Azure
	AzureOperation                 // the long-running operation that a request starts
	AzureScaling                   // the way in which a scale set gains or loses instances
	AzureRead                      // the reply to a GET
	AzureResource                  // the resource that a successful request named
	KubeRequest                    // a request on its way to Kubernetes
	KubeWatch                      // a watch
	Process                        // a process
)

// A Kind is one way to go wrong.
type Kind struct {
	// Name is what scripts, traces and reports call the kind.
	Name string
	// Effect is the fakearm.Effect that carries the kind out. Empty means Name.
	Effect string
	Site   Site
	// Options are the options that the kind takes beside those of its site.
	Options string
	// Needs is an option that must be given.
	Needs string
	// Holds is set if what the fault hits waits, or stays locked, until the fault is released.
	Holds bool
	// Status and Code are parts of the fault's error that the kind fixes.
	Status int
	Code   string
}

const errorOptions = "status code message retry-after"

// An Effect's own spelling means the first row that has it.
var kinds = []Kind{
	{Name: "error", Effect: "refuse", Site: AzureRequest, Options: errorOptions},
	{Name: "throttle", Effect: "refuse", Site: AzureRequest, Options: "message retry-after", Status: http.StatusTooManyRequests},
	{Name: "lost-reply", Effect: "lose-reply", Site: AzureRequest, Options: errorOptions},
	{Name: "latency", Site: AzureRequest, Options: "delay", Needs: "delay"},
	{Name: "hold-request", Site: AzureRequest, Holds: true},

	{Name: "hold", Site: AzureOperation, Holds: true},
	{Name: "slow", Site: AzureOperation, Options: "delay", Needs: "delay"},
	{Name: "stuck", Site: AzureOperation},
	{Name: "fail", Site: AzureOperation, Options: errorOptions + " instances"},
	{Name: "preempt", Effect: "fail", Site: AzureOperation, Code: "OperationPreempted"},

	{Name: "reuse-ids", Site: AzureScaling},
	{Name: "capacity-lag", Site: AzureScaling, Options: "delay"},
	{Name: "preempt-deletion", Site: AzureScaling},

	{Name: "stale", Site: AzureRead, Options: "delay"},
	{Name: "shuffle", Site: AzureRead},
	{Name: "short-page", Site: AzureRead},
	{Name: "empty-page", Site: AzureRead},

	{Name: "tag", Site: AzureResource, Options: "delay at tags", Needs: "tags"},
	{Name: "delete", Site: AzureResource, Options: "delay at"},
	{Name: "evict", Site: AzureResource, Options: "delay at instances"},
	{Name: "edit", Site: AzureResource, Options: "delay at"},
	{Name: "stop", Site: AzureResource, Options: "delay at"},
	{Name: "lock", Site: AzureResource, Options: "delay at", Holds: true},
	{Name: "lock-read-only", Site: AzureResource, Options: "delay at", Holds: true},

	{Name: "kube-error", Site: KubeRequest, Options: "status"},
	{Name: "kube-lost-reply", Site: KubeRequest},
	{Name: "kube-hold", Site: KubeRequest, Holds: true},
	{Name: "watch-lag", Site: KubeWatch, Options: "for nth count share delay", Needs: "delay"},
	{Name: "watch-break", Site: KubeWatch},

	{Name: "crash", Site: Process},
	{Name: "crash-before", Site: Process, Options: "for nth count"},
	{Name: "crash-after", Site: Process, Options: "for nth count"},
}

// Names returns the name of every kind.
func Names() []string {
	names := make([]string, len(kinds))
	for i, kind := range kinds {
		names[i] = kind.Name
	}
	return names
}

// Lookup finds a kind by its name, or by the name of its effect. The kind that it
// returns has its Effect filled in.
func Lookup(name string) (Kind, error) {
	for _, kind := range kinds {
		if kind.Effect == "" {
			kind.Effect = kind.Name
		}
		if name == kind.Name || name == kind.Effect {
			return kind, nil
		}
	}
	if hint := input.Suggest(name, Names()); hint != "" {
		return Kind{}, fmt.Errorf("unknown fault %.40q%s", name, hint)
	}
	return Kind{}, fmt.Errorf("unknown fault %.40q; want one of %s", name, strings.Join(Names(), ", "))
}

// OfAzure reports whether the kind strikes Azure, or a request on its way there.
func (k Kind) OfAzure() bool { return k.Site == AzureRequest || k.NeedsFake() }

// NeedsFake reports whether the kind can happen only inside the fake Azure.
func (k Kind) NeedsFake() bool {
	return k.Site == AzureOperation || k.Site == AzureScaling || k.Site == AzureRead || k.Site == AzureResource
}

// CheckOption refuses an option that means nothing to the kind.
func (k Kind) CheckOption(name string) error {
	ofSite := "after for nth count per share caller action group"
	switch k.Site {
	case KubeRequest:
		ofSite = "after for nth count per share caller"
	case KubeWatch:
		ofSite = "after caller"
	case Process:
		ofSite = "after delay"
	}
	options := strings.Fields(ofSite + " " + k.Options)
	if !slices.Contains(options, name) {
		return fmt.Errorf("it takes no option %.40q, only %s", name, strings.Join(options, " "))
	}
	return nil
}
