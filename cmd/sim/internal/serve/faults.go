package serve

import (
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/gorilla/mux"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/internal/armselect"
)

// rule is a [fakearm.Rule] in JSON. Its window counts from its injection, on Azure's clock.
type rule struct {
	Effect fakearm.Effect `json:"effect"`

	Method string `json:"method,omitempty"`
	Group  string `json:"group,omitempty"`
	Type   string `json:"type,omitempty"`
	Name   string `json:"name,omitempty"`
	Action string `json:"action,omitempty"`
	Caller string `json:"caller,omitempty"`

	Nth   int      `json:"nth,omitempty"`
	Count int      `json:"count,omitempty"`
	After duration `json:"after,omitempty"`
	For   duration `json:"for,omitempty"`
	Share float64  `json:"share,omitempty"`

	PerRequest bool `json:"perRequest,omitempty"`
	AtEnd      bool `json:"atEnd,omitempty"`

	Status     int               `json:"status,omitempty"`
	Code       string            `json:"code,omitempty"`
	Message    string            `json:"message,omitempty"`
	RetryAfter duration          `json:"retryAfter,omitempty"`
	Delay      duration          `json:"delay,omitempty"`
	Instances  int               `json:"instances,omitempty"`
	Tags       map[string]string `json:"tags,omitempty"`
}

func (r rule) at(now time.Time) fakearm.Rule {
	converted := fakearm.Rule{
		Effect: r.Effect, Method: r.Method, Group: r.Group, Type: r.Type, Name: r.Name, Action: r.Action, Caller: r.Caller,
		Nth: r.Nth, Count: r.Count, From: now.Add(time.Duration(r.After)), Share: r.Share, PerRequest: r.PerRequest, AtEnd: r.AtEnd,
		Status: r.Status, Code: r.Code, Message: r.Message,
		RetryAfter: time.Duration(r.RetryAfter), Delay: time.Duration(r.Delay), Instances: r.Instances, Tags: r.Tags,
	}
	if r.For != 0 {
		converted.Until = converted.From.Add(time.Duration(r.For))
	}
	return converted
}

type fault struct {
	ID   string `json:"id"`
	Hits int    `json:"hits"`
	rule
	injected *fakearm.Fault
}

// snapshot is the fault as it stands.
func (f *fault) snapshot() fault {
	copied := *f
	copied.Hits = f.injected.Hits()
	return copied
}

func (c *control) addFault(r *http.Request) (any, error) {
	f := &fault{}
	if err := decode(r, &f.rule); err != nil {
		return nil, err
	}
	if err := (armselect.Selector{Type: f.Type, Name: f.Name, Action: f.Action}).CheckSpelling(); err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	injected, err := c.azure.Inject(f.at(c.azure.Now()))
	if err != nil {
		return nil, err
	}
	c.lastID++
	f.ID, f.injected = strconv.Itoa(c.lastID), injected
	c.faults = append(c.faults, f)
	return f.snapshot(), nil
}

func (c *control) listFaults(*http.Request) (any, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.snapshots(), nil
}

func (c *control) snapshots() list[fault] {
	all := list[fault]{Value: []fault{}}
	for _, f := range c.faults {
		all.Value = append(all.Value, f.snapshot())
	}
	return all
}

func (c *control) removeFaults(*http.Request) (any, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	removed := c.snapshots()
	for len(c.faults) > 0 {
		c.remove(c.faults[0])
	}
	return removed, nil
}

func (c *control) remove(f *fault) {
	f.injected.Remove()
	c.faults = slices.DeleteFunc(c.faults, func(other *fault) bool { return other == f })
}

// onFault does something to the fault that the path names, and answers with the fault.
func (c *control) onFault(do func(*fault)) answer {
	return func(r *http.Request) (any, error) {
		c.mu.Lock()
		defer c.mu.Unlock()
		id := mux.Vars(r)["id"]
		i := slices.IndexFunc(c.faults, func(f *fault) bool { return f.ID == id })
		if i < 0 {
			return nil, refusal{http.StatusNotFound, "NotFound", "There is no fault " + id + "."}
		}
		f := c.faults[i]
		do(f)
		return f.snapshot(), nil
	}
}
