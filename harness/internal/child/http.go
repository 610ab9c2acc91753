package child

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"syscall"

	"github.com/azsim/azsim/internal/lockstep/wire"
)

// handle acts on a message about an exchange. Each goes through a gate, so that
// those of one step keep their order. The caller holds c.mu.
func (c *Child) handle(place int, m wire.Message) {
	var act func()
	switch m.Kind {
	case wire.Request:
		ctx, cancel := context.WithCancel(c.Life)
		c.outgoing[m.ID] = cancel
		act = func() { c.spawn(func() { c.forward(ctx, m) }) }
	case wire.Cancel:
		act = c.outgoing[m.ID]
	default:
		if answer := c.incoming[m.ID]; answer != nil {
			act = func() { answer <- m }
		}
	}
	if act != nil {
		c.post("sends", place, act)
	}
}

// spawn is the go statement, but uses a goroutine again where one is idle. Growing a new
// one's stack to the depth of a request costs about as much as a small request does.
func (c *Child) spawn(f func()) {
	select {
	case c.idle <- f:
		return
	default:
	}
	go func() {
		for {
			f()
			select {
			case f = <-c.idle:
			case <-c.Life.Done():
				return
			}
		}
	}()
}

// forward carries one of the program's requests, and the whole of its response.
func (c *Child) forward(ctx context.Context, request wire.Message) {
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.outgoing[request.ID]()
		delete(c.outgoing, request.ID)
	}()
	reply := func(m wire.Message) {
		if m.ID = request.ID; c.Scheduler.Park(ctx, c.gate("hears", m.ID)) == nil {
			c.step(m)
		}
	}
	err := c.exchange(ctx, request, reply)
	if err == nil {
		return
	}
	failure := wire.Message{Kind: wire.Failure, Code: wire.ConnectionReset}
	if unknown, ok := errors.AsType[*net.DNSError](err); ok {
		failure.Code, failure.Text = wire.NoSuchHost, unknown.Err
	} else if errors.Is(err, syscall.ECONNREFUSED) {
		failure.Code = wire.ConnectionRefused
	}
	reply(failure)
}

func (c *Child) exchange(ctx context.Context, m wire.Message, reply func(wire.Message)) error {
	request, err := http.NewRequestWithContext(ctx, m.Method, m.Text, bytes.NewReader(m.Body))
	if err != nil {
		return err
	}
	request.Header = m.Header
	response, err := c.Network.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close() //nolint:errcheck // it has been read, or is not wanted
	head := wire.Message{Kind: wire.Response, Code: response.StatusCode, Header: response.Header}
	if response.ContentLength >= 0 {
		if head.Body, err = io.ReadAll(response.Body); err == nil {
			reply(head)
		}
		return err
	}
	head.Kind = wire.Stream
	reply(head)
	for buffer := make([]byte, 64<<10); ctx.Err() == nil; {
		n, err := response.Body.Read(buffer)
		if n > 0 {
			reply(wire.Message{Kind: wire.Chunk, Body: buffer[:n]})
		}
		if errors.Is(err, io.EOF) {
			reply(wire.Message{Kind: wire.End})
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

// Serve has the program's own server on a port answer a request, such as a
// webhook or a probe. If nothing listens there, the error is ECONNREFUSED.
func (c *Child) Serve(port int, r *http.Request) (*http.Response, error) {
	request := wire.Message{Kind: wire.Request, Code: port, Method: r.Method, Text: r.URL.String(), Header: r.Header}
	if r.Body != nil {
		body, err := io.ReadAll(r.Body)
		if err = errors.Join(err, r.Body.Close()); err != nil {
			return nil, err
		}
		request.Body = body
	}
	refused := fmt.Errorf("%s, port %d: %w", c.Name, port, syscall.ECONNREFUSED)
	if c.Scheduler.Park(r.Context(), c.gate("serves "+r.URL.Path, port)) != nil {
		return nil, cmp.Or(r.Context().Err(), refused)
	}
	answer := make(chan wire.Message, 1)
	request.ID = c.expect(answer)
	defer c.forget(request.ID)
	c.step(request)

	reset := fmt.Errorf("%s: %w", c.Name, syscall.ECONNRESET)
	select {
	case <-c.Life.Done():
		return nil, reset
	case <-r.Context().Done():
		c.post("is left", request.ID, func() { c.step(wire.Message{Kind: wire.Cancel, ID: request.ID}) })
		return nil, r.Context().Err()
	case m := <-answer:
		if m.Kind == wire.Failure && m.Code == wire.ConnectionRefused {
			return nil, refused
		} else if m.Kind == wire.Failure {
			return nil, reset
		}
		return &http.Response{
			StatusCode: m.Code, Status: fmt.Sprint(m.Code, " ", http.StatusText(m.Code)), Header: m.Header,
			Body: io.NopCloser(bytes.NewReader(m.Body)), ContentLength: int64(len(m.Body)), Request: r,
		}, nil
	}
}

// expect numbers a request to the program, whose answer is to go to a channel.
func (c *Child) expect(answer chan wire.Message) (id int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastID++
	c.incoming[c.lastID] = answer
	return c.lastID
}

func (c *Child) forget(id int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.incoming, id)
}
