package faultspec

import (
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"strings"
	"time"
)

// Values are the options of a fault that say how often it hits and how hard.
// They mean what the fields of fakearm.Rule with the same names mean.
type Values struct {
	Nth, Count        int
	PerRequest        bool
	Share             float64
	Status, Instances int
	Code              string
	Delay, RetryAfter time.Duration
	Tags              map[string]string
}

// Check reports what is wrong with the values of a fault of this kind, if anything.
func (k Kind) Check(v Values) error {
	switch {
	case v.Nth < 0 || v.Count < 0 || v.Instances < 0 || v.Delay < 0 || v.RetryAfter < 0:
		return errors.New("counts and durations must not be negative")
	case !(v.Share >= 0 && v.Share <= 1):
		return fmt.Errorf("share %v is not between 0 and 1", v.Share)
	case v.Status != 0 && (v.Status < 400 || v.Status > 599):
		return fmt.Errorf("status %d is not an error; want 400 to 599", v.Status)
	case k.Status != 0 && v.Status != 0 && v.Status != k.Status:
		return fmt.Errorf("%s always has status %d", k.Name, k.Status)
	case k.Code != "" && v.Code != "" && v.Code != k.Code:
		return fmt.Errorf("%s always has code %s", k.Name, k.Code)
	case k.Needs == "delay" && v.Delay == 0:
		return fmt.Errorf("%s needs a delay", k.Name)
	case k.Needs == "tags" && len(v.Tags) == 0:
		return fmt.Errorf("%s needs tags", k.Name)
	}
	return nil
}

// A Counter counts the matches of one fault, and says which of them to hit.
type Counter struct {
	first, most int
	share       float64
	random      *rand.Rand
	matches     int
	// byRequest is nil unless each request is counted apart.
	byRequest map[string]int
}

// NewCounter returns a counter for the values Nth, Count, PerRequest and Share. A share
// is drawn from the seed and the fault's identity alone, so removing one fault leaves
// the hits of the others as they were.
func NewCounter(v Values, seed uint64, identity ...string) *Counter {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(strings.ToLower(strings.Join(identity, " ")))) // a hash never fails
	c := &Counter{first: v.Nth, most: v.Count, share: v.Share, random: rand.New(rand.NewPCG(seed, hash.Sum64()))}
	if v.Count == 0 && v.Nth > 0 {
		c.most = 1
	}
	if v.PerRequest {
		c.byRequest = map[string]int{}
	}
	return c
}

// Next counts a match, and reports whether a fault that has had so many hits is to hit it.
// The words tell its request from others.
func (c *Counter) Next(hits int, request ...string) bool {
	c.matches++
	matches := c.matches
	if c.byRequest != nil {
		key := strings.ToLower(strings.Join(request, " "))
		c.byRequest[key]++
		matches = c.byRequest[key]
		hits = matches - max(c.first, 1)
	}
	inShare := c.share == 0 || c.random.Float64() < c.share
	return inShare && matches >= c.first && (c.most == 0 || hits < c.most)
}
