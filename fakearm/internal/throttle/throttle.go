// Package throttle keeps the token buckets of Resource Manager, Compute, Network and AKS.
package throttle

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/azsim/azsim/fakearm/internal/armpath"
	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
)

// Limit is the size of a bucket, which gains Refill tokens at the end of every Period.
type Limit struct {
	Capacity int
	Refill   int
	Period   time.Duration
}

// Key names a bucket.
type Key struct{ Name, Scope, Caller string }

// Level is how full a bucket is.
type Level struct {
	Key
	Remaining, Capacity int
}

type bucket struct {
	name   string
	limit  Limit
	tokens int
	since  time.Time // the start of the present period
}

func (b *bucket) refill(now time.Time) {
	if periods := now.Sub(b.since) / b.limit.Period; periods > 0 {
		b.tokens = min(b.limit.Capacity, b.tokens+int(min(periods, time.Duration(b.limit.Capacity)))*b.limit.Refill)
		b.since = b.since.Add(periods * b.limit.Period)
	}
	if b.tokens == b.limit.Capacity {
		b.since = now // so that forgetting a full bucket changes nothing
	}
}

// Throttle is all the buckets.
type Throttle struct {
	limits  map[string]Limit
	enforce bool
	buckets map[Key]*bucket
	sweepAt int
}

// New returns full buckets. Without enforce they count, and refuse nothing.
func New(overrides map[string]Limit, enforce bool) *Throttle {
	limits := Defaults()
	for name, limit := range overrides {
		if limit.Period <= 0 {
			limit.Period = cmp.Or(limits[name].Period, time.Minute)
		}
		limits[name] = limit
	}
	return &Throttle{limits: limits, enforce: enforce, buckets: map[Key]*bucket{}}
}

func (t *Throttle) bucket(key Key, now time.Time) *bucket {
	b := t.buckets[key]
	if b == nil {
		limit := t.limits[key.Name]
		b = &bucket{name: key.Name, limit: limit, tokens: limit.Capacity, since: now}
		t.buckets[key] = b
	}
	b.refill(now)
	return b
}

// sweep forgets full buckets.
func (t *Throttle) sweep(now time.Time) {
	maps.DeleteFunc(t.buckets, func(_ Key, b *bucket) bool {
		b.refill(now)
		return b.tokens == b.limit.Capacity
	})
	t.sweepAt = 2*len(t.buckets) + 1024
}

// Levels returns the buckets that are not full, sorted.
func (t *Throttle) Levels(now time.Time) []Level {
	t.sweep(now)
	var levels []Level
	for key, b := range t.buckets {
		levels = append(levels, Level{key, b.tokens, b.limit.Capacity})
	}
	slices.SortFunc(levels, func(a, b Level) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Scope, b.Scope), cmp.Compare(a.Caller, b.Caller))
	})
	return levels
}

// take spends a token of every bucket, or returns the empty one and spends none.
func (t *Throttle) take(buckets ...*bucket) *bucket {
	for _, b := range buckets {
		if b.tokens <= 0 && t.enforce {
			return b
		}
	}
	for _, b := range buckets {
		b.tokens = max(0, b.tokens-1)
	}
	return nil
}

func (b *bucket) wait(now time.Time) time.Duration {
	return (b.since.Add(b.limit.Period).Sub(now) + time.Second - 1).Truncate(time.Second)
}

// Admit charges a request, and sets the headers that say what is left.
func (t *Throttle) Admit(now time.Time, principal, method string, path armpath.Path, header http.Header) *cloud.Error {
	if len(t.buckets) > t.sweepAt {
		t.sweep(now)
	}
	subscription, class := strings.ToLower(path.Subscription), classOf(method)
	own, global := t.bucket(Key{class.own, subscription, principal}, now), t.bucket(Key{class.global, subscription, ""}, now)
	empty := t.take(own, global)
	header[class.ownHeader], header[class.globalHeader] = []string{strconv.Itoa(own.tokens)}, []string{strconv.Itoa(global.tokens)}
	if empty != nil {
		err := cloud.Errorf(http.StatusTooManyRequests, "SubscriptionRequestsThrottled",
			"Number of '%s' requests for subscription actor '%s:%s' "+
				"exceeded. Please try again after '%.0f' seconds after additional tokens are available. Refer to "+
				"https://aka.ms/arm-throttling "+
				"for additional information.", class.word, subscription, principal, empty.wait(now).Seconds()).FromGateway()
		err.RetryAfter = empty.wait(now)
		return err
	}
	switch path.Namespace {
	case "Microsoft.Compute":
		return t.admitCompute(now, subscription, policyOf(method, path), path, header)
	case "Microsoft.Network":
		if empty = t.take(t.bucket(Key{class.network, subscription, ""}, now)); empty != nil { // documented
			err := cloud.Errorf(http.StatusTooManyRequests, "RetryableError", "A retryable error occurred.").
				Because("RetryableErrorDueToTooManyCalls", "Subscription %s was used to perform too many calls within last 5 minutes. "+
					"The number of calls exceeds Microsoft.Network throttling limit. The call can be retried in %.0f seconds.",
					subscription, empty.wait(now).Seconds())
			err.RetryAfter = empty.wait(now)
			return err
		}
	case "Microsoft.ContainerService":
		if empty = t.take(t.bucket(aksBucket(method, path), now)); empty != nil { // the code is documented
			err := cloud.Errorf(http.StatusTooManyRequests, "Throttled", "The %s request limit has been exceeded for subscription %s. "+
				"Please retry again in %.0f seconds.", empty.name, subscription, empty.wait(now).Seconds())
			err.RetryAfter, err.Bare = empty.wait(now), true
			return err
		}
	}
	return nil
}

const remainingHeader = "X-Ms-Ratelimit-Remaining-Resource"

// Charge takes a token for each instance that an admitted request to a scale set has touched or listed.
func (t *Throttle) Charge(now time.Time, method string, path armpath.Path, instances int, header http.Header) {
	if instances == 0 || path.Namespace != "Microsoft.Compute" || path.Type == instanceType {
		return
	}
	if name := policyOf(method, path).instances; name != "" {
		b := t.bucket(Key{name, strings.ToLower(path.Subscription), ""}, now)
		b.tokens = max(0, b.tokens-instances)
		left := header.Get(remainingHeader) // which ends with this bucket
		header.Set(remainingHeader, left[:strings.LastIndexByte(left, ';')+1]+strconv.Itoa(b.tokens))
	}
}

func (t *Throttle) admitCompute(now time.Time, subscription string, p policy, path armpath.Path, header http.Header) *cloud.Error {
	if p.subscription == "" {
		return nil
	}
	buckets := append(make([]*bucket, 0, 3), t.bucket(Key{p.subscription, subscription, ""}, now))
	if p.resource != "" {
		buckets = append(buckets, t.bucket(Key{p.resource, strings.ToLower(chargedResource(path)), ""}, now))
	}
	if p.instances != "" {
		buckets = append(buckets, t.bucket(Key{p.instances, subscription, ""}, now))
	}
	spent := buckets
	if last := len(buckets) - 1; p.instances != "" && path.Type != instanceType && buckets[last].tokens > 0 {
		spent = buckets[:last] // [Throttle.Charge] takes these, once it is known how many
	}
	empty := t.take(spent...)
	left := make([]byte, 0, 160)
	for _, b := range buckets {
		left = append(append(append(left, ",Microsoft.Compute/"...), b.name...), ';')
		left = strconv.AppendInt(left, int64(b.tokens), 10)
	}
	header[remainingHeader] = []string{string(left[1:])}
	if empty == nil {
		return nil
	}
	err := ComputeRefusal().Because("TooManyRequests", "%s", doc.Object{
		"operationGroup": empty.name, "startTime": cloud.Timestamp(empty.since),
		"endTime":             cloud.Timestamp(empty.since.Add(empty.limit.Period)),
		"allowedRequestCount": empty.limit.Capacity, "measuredRequestCount": empty.limit.Capacity + 1,
	}.JSON())
	err.Details[0].Target, err.RetryAfter = empty.name, empty.wait(now)
	return err
}

// ComputeRefusal is Compute's 429, without its details (documented).
func ComputeRefusal() *cloud.Error {
	return cloud.Errorf(http.StatusTooManyRequests, "OperationNotAllowed",
		"The server rejected the request because too many requests have been received for this subscription.")
}
