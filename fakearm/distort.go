package fakearm

import (
	"bytes"
	"slices"
	"strconv"
	"time"

	"github.com/azsim/azsim/fakearm/internal/cloud"
)

// lastReplies remembers the latest reply to each URL, so that a StaleRead has
// something to repeat as soon as it is injected. It forgets all when it is full.
type lastReplies struct {
	byURL map[string]*lastReply
	size  int
}

const lastRepliesSize = 8 << 20

type lastReply struct {
	response *cloud.Response
	// staleSince is when the reply was first repeated although it was out of date.
	staleSince time.Time
}

func (l *lastReplies) remember(key string, response *cloud.Response) {
	const overhead = 512
	if last := l.byURL[key]; last != nil {
		l.size += len(response.Body) - len(last.response.Body)
		*last = lastReply{response: response}
		return
	}
	if l.size += len(key) + len(response.Body) + overhead; l.byURL == nil || l.size > lastRepliesSize {
		l.byURL, l.size = map[string]*lastReply{}, len(key)+len(response.Body)+overhead
	}
	l.byURL[key] = &lastReply{response: response}
}

// distort applies the faults that alter a read.
func (s *Server) distort(x *exchange, response *cloud.Response) *cloud.Response {
	key, request := x.requestURI(), x.call(s.cloud.Now())
	response.Resource = nil // a remembered reply must not keep a deleted resource alive
	if stale := s.stale(request, s.replies.byURL[key], response); stale != nil {
		response = stale
	} else {
		s.replies.remember(key, response)
	}
	if len(response.Items) < 2 {
		return response
	}
	f := s.faults.pick(request, ShuffleList)
	if f == nil {
		return response
	}
	f.fire(request, "")
	shuffled := *response
	items := slices.Clone(response.Items)
	// Sattolo's shuffle, which never leaves the order as it was.
	random := s.cloud.Draw(key, "shuffle", strconv.Itoa(f.hits))
	for i := len(items) - 1; i > 0; i-- {
		j := random.IntN(i)
		items[i], items[j] = items[j], items[i]
	}
	shuffled.Items = items
	shuffled.Join()
	return &shuffled
}

// stale returns the reply to repeat in place of the fresh one, or nil.
func (s *Server) stale(request call, last *lastReply, fresh *cloud.Response) *cloud.Response {
	for _, f := range s.faults.active {
		if f.rule.Effect != StaleRead || last == nil || !f.selects(request) || bytes.Equal(last.response.Body, fresh.Body) {
			continue
		}
		tooOld := f.rule.Delay > 0 && !last.staleSince.IsZero() && request.now.Sub(last.staleSince) >= f.rule.Delay
		if tooOld || !f.takes(request) {
			continue
		}
		if last.staleSince.IsZero() {
			last.staleSince = request.now
		}
		f.fire(request, "")
		return last.response
	}
	return nil
}
