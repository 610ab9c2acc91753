package engine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/azsim/azsim/controllers"
	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/internal/input"
)

const (
	defaultDebounce = 10 * time.Second
	defaultQuiet    = time.Minute
)

// settings are what `set` changes. A zero duration means the default.
type settings struct {
	intervals controllers.Intervals
	asoPoll   time.Duration
	quiet     time.Duration
	azure     fakearm.Options
}

// setting is one checked NAME=VALUE.
type setting func(*settings)

func (s *settings) debounce() time.Duration {
	return max(cmp.Or(s.intervals.Debounce, defaultDebounce), 0)
}

// quietTime is longer than the debouncing timer, because a debounced reconcile may still
// have a write to make.
func (s *settings) quietTime() time.Duration {
	return cmp.Or(s.quiet, max(defaultQuiet, 2*s.debounce()))
}

// timers are the settings that may change during a run.
var timers = map[string]func(*settings) *time.Duration{
	"debouncing-timer":   func(s *settings) *time.Duration { return &s.intervals.Debounce },
	"api-call-timeout":   func(s *settings) *time.Duration { return &s.intervals.APICall },
	"reconciler-requeue": func(s *settings) *time.Duration { return &s.intervals.Requeue },
	"aso-requeue":        func(s *settings) *time.Duration { return &s.intervals.ASORequeue },
	"pool-requeue":       func(s *settings) *time.Duration { return &s.intervals.PoolRequeue },
	"sync-period":        func(s *settings) *time.Duration { return &s.intervals.Resync },
	"aso-poll":           func(s *settings) *time.Duration { return &s.asoPoll },
	"quiet":              func(s *settings) *time.Duration { return &s.quiet },
}

// azureSettings shape the fake. A name that ends in a dot is followed by a key.
var azureSettings = map[string]func(key, value string) (setting, error){
	"throttling": func(_, value string) (setting, error) {
		if value != "on" && value != "off" {
			return nil, errors.New("want on or off")
		}
		return func(s *settings) { s.azure.NoThrottle = value == "off" }, nil
	},
	"limit.": func(key, value string) (setting, error) {
		limit, err := parseLimit(value)
		return func(s *settings) { put(&s.azure.Limits, key, limit) }, cmp.Or(knownKey(key, fakearm.DefaultLimits()), err)
	},
	"duration.": func(key, value string) (setting, error) {
		d, err := parseDuration(value)
		return func(s *settings) { put(&s.azure.Durations, key, d) }, cmp.Or(knownKey(key, fakearm.DefaultDurations()), err)
	},
	"core-quota": func(_, value string) (setting, error) {
		n, err := parsePositive(value)
		return func(s *settings) { s.azure.CoreQuota = n }, err
	},
	"zone-capacity.": func(key, value string) (setting, error) {
		n, err := parseNumber(value)
		return func(s *settings) { put(&s.azure.ZoneCapacity, key, n) }, err
	},
	"restricted-sizes": func(_, value string) (setting, error) {
		return func(s *settings) { s.azure.RestrictedSizes = strings.Split(value, ",") }, nil
	},
	"page-size": func(_, value string) (setting, error) {
		n, err := parsePositive(value)
		return func(s *settings) { s.azure.PageSize = n }, err
	},
}

func settingNames() []string {
	return slices.Concat(slices.Sorted(maps.Keys(timers)), slices.Sorted(maps.Keys(azureSettings)))
}

func parseSet(c *checker, a *arguments) (action, error) {
	words := a.rest()
	if len(words) == 0 {
		a.failf("the setting is missing")
	}
	var changes []setting
	header := !c.started
	for _, word := range words {
		change, ofAzure, err := parseSetting(word)
		if err != nil {
			return nil, err
		}
		if ofAzure {
			c.needsFake()
			header = true
		}
		changes = append(changes, change)
	}
	if header {
		c.settings = append(c.settings, changes...)
		return nil, c.inHeader()
	}
	return func(r *Run) error {
		for _, change := range changes {
			change(&r.settings)
		}
		return nil
	}, nil
}

func parseSetting(word string) (change setting, ofAzure bool, err error) {
	name, value, _ := strings.Cut(word, "=")
	family, key := name, ""
	if dot := strings.IndexByte(name, '.'); dot >= 0 {
		family, key = name[:dot+1], name[dot+1:]
	}
	switch {
	case timers[name] != nil:
		change, err = parseTimer(name, value)
	case azureSettings[family] != nil:
		if change, err = azureSettings[family](key, value); err == nil {
			var tried settings
			change(&tried)
			err = tried.azure.Validate()
		}
	default:
		return nil, false, fmt.Errorf("unknown setting %.40q%s", name, input.Suggest(family, settingNames()))
	}
	if err != nil {
		return nil, false, fmt.Errorf("%s: %w", name, err)
	}
	return change, timers[name] == nil, nil
}

func parseTimer(name, value string) (setting, error) {
	d, err := parseDuration(value)
	switch {
	case err != nil:
		return nil, err
	case d == 0 && name == "debouncing-timer":
		d = -1 // the provider's word for off
	case d == 0:
		return nil, errors.New("must be more than zero")
	}
	return func(s *settings) { *timers[name](s) = d }, nil
}

// parsePositive is for settings in which the fake would take zero for its default.
func parsePositive(text string) (int, error) {
	n, err := parseNumber(text)
	if err == nil && n == 0 {
		err = errors.New("must be more than zero")
	}
	return n, err
}

func parseLimit(text string) (fakearm.Limit, error) {
	if parts := strings.Split(text, "/"); len(parts) == 3 {
		capacity, _ := parseNumber(parts[0]) // each gives zero when it fails
		refill, _ := parseNumber(parts[1])
		period, _ := parseDuration(parts[2])
		if capacity > 0 && refill > 0 && period > 0 {
			return fakearm.Limit{Capacity: capacity, Refill: refill, Period: period}, nil
		}
	}
	return fakearm.Limit{}, errors.New("want CAPACITY/REFILL/PERIOD, each more than zero, such as 12/4/1m")
}

func knownKey[V any](key string, known map[string]V) error {
	if _, ok := known[key]; !ok {
		return fmt.Errorf("unknown name; want one of %s", strings.Join(slices.Sorted(maps.Keys(known)), ", "))
	}
	return nil
}

func put[V any](m *map[string]V, key string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = value
}
