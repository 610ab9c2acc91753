package fakearm

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/azsim/azsim/fakearm/internal/aks"
	"github.com/azsim/azsim/fakearm/internal/authorization"
	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/compute"
	"github.com/azsim/azsim/fakearm/internal/deployments"
	"github.com/azsim/azsim/fakearm/internal/dns"
	"github.com/azsim/azsim/fakearm/internal/images"
	"github.com/azsim/azsim/fakearm/internal/keyvault"
	"github.com/azsim/azsim/fakearm/internal/login"
	"github.com/azsim/azsim/fakearm/internal/network"
	"github.com/azsim/azsim/fakearm/internal/resources"
	"github.com/azsim/azsim/fakearm/internal/rules"
	"github.com/azsim/azsim/fakearm/internal/storage"
	"github.com/azsim/azsim/fakearm/internal/throttle"
)

const (
	// Host is the name that in-process clients address. It is never dialled.
	Host = "management.azure.com"
	// Tenant is the directory that the fake's principals belong to. Logging in works with any other too.
	Tenant = cloud.Tenant
	// Subscription is the one that the fake lists. Any other ID works too.
	Subscription = "00000000-0000-0000-0000-000000000001"
)

// Server is a fake Azure. It is an [http.Handler], an [http.RoundTripper] and a
// transport for the Azure SDK, and is safe for concurrent use. It starts no
// goroutine and needs no closing.
type Server struct {
	options   Options
	started   time.Time
	authority *login.Authority
	router    http.Handler

	// mu guards what follows. Nothing waits while it is held, so a synctest bubble never stalls on it.
	mu       sync.Mutex
	cloud    *cloud.Cloud
	throttle *throttle.Throttle
	faults   faults
	log      requestLog
	replies  lastReplies
	summary  summaryCache
}

// New returns an Azure with nothing in it. It panics on options that fail
// [Options.Validate], because a misspelt limit would otherwise test nothing.
func New(options Options) *Server {
	if err := options.Validate(); err != nil {
		panic(err)
	}
	if options.Now == nil {
		options.Now = time.Now
	}
	if !(options.Speed > 0) {
		options.Speed = 1
	}
	key := options.TokenKey
	if len(key) == 0 {
		key = strconv.AppendUint([]byte("fakearm"), options.Seed, 10)
	}
	s := &Server{options: options, started: options.Now(), authority: login.New(key, options.Secrets, options.Now)}
	s.router = s.newRouter()
	s.faults = faults{seed: options.Seed, onEvent: options.OnEvent, lock: s.lock, unlock: s.mu.Unlock}
	s.empty(s.started)
	return s
}

// empty gives the server a new cloud and full buckets.
func (s *Server) empty(now time.Time) {
	o := s.options
	config := cloud.Config{Seed: o.Seed, Durations: o.Durations, PageSize: s.pageSize(), InvalidDomains: o.InvalidDomains}
	config.Screen = rules.Screen
	if o.OnEvent != nil {
		config.OnEvent = func(event cloud.Event) { o.OnEvent(publicEvent(event)) }
	}
	s.cloud = cloud.New(config, now)
	resources.Register(s.cloud)
	network.Register(s.cloud)
	directory := authorization.Register(s.cloud)
	compute.Register(s.cloud, compute.Config{
		CoreQuota: o.CoreQuota, ZoneCapacity: o.ZoneCapacity, RestrictedSizes: o.RestrictedSizes,
	}, directory)
	aks.Register(s.cloud, directory)
	dns.Register(s.cloud)
	images.Register(s.cloud, directory)
	storage.Register(s.cloud, directory)
	keyvault.Register(s.cloud, directory)
	deployments.Register(s.cloud, s.forward)
	for _, t := range o.Types {
		s.cloud.Register(t.generic().Kind(directory))
	}

	limits := map[string]throttle.Limit{}
	for name, limit := range o.Limits {
		limits[name] = throttle.Limit(limit)
	}
	s.throttle = throttle.New(limits, !o.NoThrottle)
	s.log, s.replies, s.summary = requestLog{}, lastReplies{}, summaryCache{}
}

func (s *Server) pageSize() int { return cmp.Or(max(s.options.PageSize, 0), 1000) }

// lock takes the lock and makes every change that has come due.
func (s *Server) lock() {
	s.mu.Lock()
	now := s.options.Now()
	if s.options.Speed != 1 {
		now = s.started.Add(scale(now.Sub(s.started), s.options.Speed))
	}
	s.cloud.Advance(now)
}

// scale multiplies a duration, rounding up, without overflow.
func scale(d time.Duration, factor float64) time.Duration {
	if factor == 1 {
		return d
	}
	return time.Duration(min(math.Ceil(float64(d)*factor), math.MaxInt64/2))
}

// Now returns the time on Azure's clock, which is [Options.Now] unless there is a Speed.
func (s *Server) Now() time.Time {
	s.lock()
	defer s.mu.Unlock()
	return s.cloud.Now()
}

// Sync makes the changes that have come due, and reports their events. Every
// other method does so too; this is for a caller that wants nothing else.
func (s *Server) Sync() { s.Now() }

// NextChange returns when something will next happen by itself, on the clock
// of [Options.Now]. It makes no change, so the time may have passed.
func (s *Server) NextChange() (time.Time, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	due, ok := s.cloud.NextDue()
	if ok && s.options.Speed != 1 {
		due = s.started.Add(scale(due.Sub(s.started), 1/s.options.Speed) + 1)
	}
	return due, ok
}

// Reset removes every resource, operation and fault, empties the request log
// and fills the buckets. Tokens stay valid.
func (s *Server) Reset() {
	s.lock()
	defer s.mu.Unlock()
	for len(s.faults.active) > 0 {
		s.faults.active[0].remove()
	}
	s.empty(s.cloud.Now())
}

// Inject adds a fault. Rules are tried in the order of their injection.
func (s *Server) Inject(rule Rule) (*Fault, error) { return s.faults.inject(rule) }

// Evict evicts a spot virtual machine or instance, or one instance of a spot
// scale set. After its notice, the machine is deallocated or deleted, as its policy says.
func (s *Server) Evict(id string) error {
	s.lock()
	defer s.mu.Unlock()
	r := s.cloud.Find(strings.TrimPrefix(id, "azure://"))
	if r == nil {
		return fmt.Errorf("there is no resource %s", id)
	}
	if refusal := compute.Evict(r, 1); refusal != nil {
		return errors.New(refusal.Message)
	}
	return nil
}

// DefaultDurations returns the usual length of each kind of operation.
func DefaultDurations() map[string]time.Duration { return cloud.DefaultDurations() }

// DefaultLimits returns the size of each token bucket.
func DefaultLimits() map[string]Limit {
	limits := map[string]Limit{}
	for name, limit := range throttle.Defaults() {
		limits[name] = Limit(limit)
	}
	return limits
}
