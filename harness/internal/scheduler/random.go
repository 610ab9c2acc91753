package scheduler

import (
	"encoding/binary"
	randv1 "math/rand"
	"math/rand/v2"
	"os"
	"sync"

	"github.com/cespare/xxhash/v2"
	"github.com/google/uuid"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
)

// Hash returns a number that depends on the seed and on identity alone.
func (s *Scheduler) Hash(identity string) uint64 {
	return mix(xxhash.Sum64String(identity) ^ mix(s.options.Seed))
}

// Draw returns the next number of the sequence that belongs to identity.
func (s *Scheduler) Draw(identity string) uint64 {
	hash := s.Hash(identity)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.occurrences[hash]++
	return mix(hash + s.occurrences[hash])
}

// mix is the output function of SplitMix64.
func mix(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// Reseed resets the global generators that libraries draw jitter and names
// from. Call it before controller code runs, so that a racy number of draws in
// one step cannot shift the values of the next.
func (s *Scheduler) Reseed(identity string) {
	// A run that was given up as hung may wake during a later run, and must not reseed that
	// run's generators.
	if s.options.Wall || s.ctx.Err() != nil {
		return
	}
	seed := s.Draw("reseed " + identity)
	randv1.Seed(int64(seed)) //nolint:staticcheck // the global source is the point
	utilrand.Seed(int64(seed))
	uuids.reseed(seed)
}

// TakeGlobals lets Reseed set the global generators until restore is called. Call both
// outside the bubble, which may never end.
func TakeGlobals() (restore func()) {
	allowSeeding()
	uuid.SetRand(&uuids)
	return func() {
		uuid.SetRand(nil)
		randv1.Seed(rand.Int64()) //nolint:staticcheck // as above
		utilrand.Seed(rand.Int64())
	}
}

// allowSeeding turns rand.Seed, a no-op since Go 1.24, back on.
var allowSeeding = sync.OnceFunc(func() {
	_ = os.Setenv("GODEBUG", os.Getenv("GODEBUG")+",randseednop=0") // fails only on a bad name
})

var uuids seededReader

type seededReader struct {
	mu     sync.Mutex
	source rand.ChaCha8
}

func (r *seededReader) reseed(seed uint64) {
	var key [32]byte
	binary.LittleEndian.PutUint64(key[:], seed)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.source.Seed(key)
}

func (r *seededReader) Read(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.source.Read(p)
}
