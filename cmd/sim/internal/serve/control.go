package serve

import (
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/mux"

	"github.com/azsim/azsim/fakearm"
)

const maxControlBody = 1 << 20

// control serves the /_sim routes.
type control struct {
	azure *fakearm.Server
	clock *clock

	mu     sync.Mutex
	faults []*fault
	lastID int
}

// refusal is an error with a status and a code. Any other error is a 400.
type refusal struct {
	status        int
	code, message string
}

func (r refusal) Error() string { return r.message }

func withControl(azure *fakearm.Server, clock *clock, token string) http.Handler {
	c := &control{azure: azure, clock: clock}
	router := mux.NewRouter()
	for _, route := range []struct {
		method, path string
		answer       answer
	}{
		{http.MethodGet, "/clock", c.showClock},
		{http.MethodPost, "/clock/advance", c.advanceClock},
		{http.MethodGet, "/faults", c.listFaults},
		{http.MethodPost, "/faults", c.addFault},
		{http.MethodDelete, "/faults", c.removeFaults},
		{http.MethodGet, "/faults/{id}", c.onFault(func(*fault) {})},
		{http.MethodPost, "/faults/{id}/release", c.onFault(func(f *fault) { f.injected.Release() })},
		{http.MethodDelete, "/faults/{id}", c.onFault(c.remove)},
		{http.MethodPost, "/evict", c.evict},
		{http.MethodGet, "/requests", c.listRequests},
		{http.MethodGet, "/state", c.showState},
		{http.MethodPost, "/reset", c.reset},
	} {
		router.Handle("/_sim"+route.path, route.answer).Methods(route.method)
	}
	router.NotFoundHandler = refuse(http.StatusNotFound, "NotFound",
		"There is no such route. The routes are /_sim/clock, faults, evict, requests, state and reset.")
	router.MethodNotAllowedHandler = refuse(http.StatusMethodNotAllowed, "MethodNotAllowed", "The route does not take this method.")
	unauthorized := refuse(http.StatusUnauthorized, "AuthenticationFailed",
		"The /_sim routes need the header 'Authorization: Bearer $SIM_TOKEN'.")

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !strings.HasPrefix(r.URL.Path, "/_sim/"):
			azure.ServeHTTP(w, r)
		case subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+token)) != 1:
			unauthorized.ServeHTTP(w, r)
		default:
			router.ServeHTTP(w, r)
		}
	})
}

// answer returns what to send as JSON. Errors are sent in Resource Manager's envelope.
type answer func(*http.Request) (any, error)

func refuse(status int, code, message string) answer {
	return func(*http.Request) (any, error) { return nil, refusal{status, code, message} }
}

func (a answer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	status := http.StatusOK
	body, err := a(r)
	if err != nil {
		refused := refusal{http.StatusBadRequest, "InvalidRequestContent", err.Error()}
		errors.As(err, &refused)
		status, body = refused.status, map[string]map[string]string{"error": {"code": refused.code, "message": refused.message}}
	}
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // a client that has left cannot be told
}

var durationType = reflect.TypeFor[duration]()

// decode reads a body strictly, so that a misspelt member is not silently ignored.
func decode(r *http.Request, into any) error {
	decoder := json.NewDecoder(http.MaxBytesReader(nil, r.Body, maxControlBody))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if errors.Is(err, io.EOF) {
		return errors.New("the request needs a JSON body")
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok &&
		(wrong.Type == durationType || wrong.Type == reflect.PointerTo(durationType)) {
		return fmt.Errorf(`%s must be a duration in quotes, such as "10s"`, wrong.Field)
	}
	return err
}

// duration is a time.Duration that JSON spells like "1m30s".
type duration time.Duration

func (d duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

func (d *duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	*d = duration(parsed)
	return err
}

type list[T any] struct {
	Value []T `json:"value"`
}

func orEmpty[T any](items []T) []T { return append([]T{}, items...) }

func (c *control) showClock(*http.Request) (any, error) {
	return struct {
		Now    time.Time `json:"now"`
		Manual bool      `json:"manual"`
		Speed  float64   `json:"speed"`
	}{c.azure.Now(), c.clock.manual, c.clock.speed}, nil
}

func (c *control) advanceClock(r *http.Request) (any, error) {
	var body struct {
		By *duration `json:"by"`
	}
	if err := decode(r, &body); err != nil {
		return nil, err
	}
	if body.By == nil {
		return nil, errors.New(`the body needs a duration, such as {"by": "10s"}`)
	}
	if err := c.clock.advance(time.Duration(*body.By)); err != nil {
		return nil, err
	}
	return c.showClock(r)
}

func (c *control) evict(r *http.Request) (any, error) {
	var body struct {
		ID string `json:"id"`
	}
	if err := decode(r, &body); err != nil {
		return nil, err
	}
	if err := c.azure.Evict(body.ID); err != nil {
		return nil, refusal{http.StatusConflict, "OperationNotAllowed", err.Error()}
	}
	return body, nil
}

func (c *control) listRequests(r *http.Request) (any, error) {
	requests := c.azure.Requests()
	if text := r.URL.Query().Get("last"); text != "" {
		last, err := strconv.Atoi(text)
		if err != nil || last < 0 {
			return nil, fmt.Errorf("last=%s is not a count", text)
		}
		requests = requests[max(0, len(requests)-last):]
	}
	return list[fakearm.Request]{orEmpty(requests)}, nil
}

func (c *control) showState(*http.Request) (any, error) {
	return struct {
		Now        time.Time           `json:"now"`
		Resources  []fakearm.Resource  `json:"resources"`
		Operations []fakearm.Operation `json:"operations"`
		Buckets    []fakearm.Bucket    `json:"buckets"`
		Gaps       []fakearm.Gap       `json:"gaps"`
	}{
		c.azure.Now(), orEmpty(c.azure.Resources()), orEmpty(c.azure.Operations()), orEmpty(c.azure.Buckets()),
		orEmpty(c.azure.Gaps()),
	}, nil
}

func (c *control) reset(r *http.Request) (any, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.azure.Reset()
	c.faults = nil
	return c.showState(r)
}
