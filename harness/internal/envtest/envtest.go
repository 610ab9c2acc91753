// Package envtest runs clusters on real kube-apiserver and etcd processes, as
// controller-runtime's envtest does. That package is not used: a program that merely
// links it panics at start unless the cache or temporary folder can be written.
//
// Each open cluster has a control plane to itself. Starting one takes seconds,
// so a closed cluster's is wiped and used again. Whatever answers from a cache
// on wall time is switched off: the watch cache and most admission plugins.
//
// kube-apiserver acts on CRDs and webhook configurations in the background, on
// wall time, and would call the addresses that they name. So those objects are
// kept in an embedded server beside it, and kube-apiserver gets a working copy of
// each CRD before the first request that needs it.
//
// A webhook has 30 seconds of wall time, the most that kube-apiserver allows.
// A request whose Admit blocks for longer fails with an error.
package envtest

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/azsim/azsim/harness/internal/apiserver"
	"github.com/azsim/azsim/harness/internal/embedded"
)

var errClosed = errors.New("envtest has been stopped")

type backend struct {
	binaries string
	// registry keeps the clusters' CRDs and webhook configurations.
	registry apiserver.Backend
	progress io.Writer
	webhooks *webhooks

	mutex         sync.Mutex
	closed        bool
	started, idle []*server
}

// New finds or fetches the binaries and starts the first control plane. It says
// on progress, which may be nil, what it is waiting for.
func New(crds []*apiextensionsv1.CustomResourceDefinition, progress io.Writer) (apiserver.Backend, error) {
	registry, err := embedded.New(crds)
	if err != nil {
		return nil, err
	}
	if progress == nil {
		progress = io.Discard
	}
	binaries, err := finder{progress: progress}.find()
	if err != nil {
		return nil, err
	}
	b := &backend{binaries: binaries, registry: registry, progress: progress, webhooks: newWebhooks()}
	first, err := b.Open()
	if err == nil {
		err = first.Close()
	}
	if err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

func (b *backend) Open() (apiserver.Cluster, error) {
	registry, err := b.registry.Open()
	if err != nil {
		return nil, err
	}
	s, err := b.take(registry.Definitions())
	if err != nil {
		return nil, err
	}
	return &cluster{backend: b, server: s, registry: registry}, nil
}

// take returns a control plane that no cluster uses. A new one is given the CRDs.
func (b *backend) take(crds apiserver.Definitions) (*server, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.closed {
		return nil, errClosed
	}
	if last := len(b.idle) - 1; last >= 0 {
		s := b.idle[last]
		b.idle = b.idle[:last]
		return s, nil
	}
	report(b.progress, "starting etcd and kube-apiserver from %s", b.binaries)
	s, err := startServer(b.binaries, crds, b.webhooks)
	if err != nil {
		return nil, fmt.Errorf("starting envtest from %s: %w", b.binaries, err)
	}
	b.started = append(b.started, s)
	return s, nil
}

// giveBack wipes a control plane for the next cluster, or stops it if it cannot.
func (b *backend) giveBack(s *server) error {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.closed {
		return nil
	}
	if err := s.storage.restore(); err != nil {
		b.started = slices.DeleteFunc(b.started, func(other *server) bool { return other == s })
		return errors.Join(fmt.Errorf("emptying envtest's etcd: %w", err), s.stop())
	}
	b.idle = append(b.idle, s)
	return nil
}

func (b *backend) Close() error {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	errs := []error{b.registry.Close()}
	for _, s := range b.started {
		errs = append(errs, s.stop())
	}
	b.closed, b.started, b.idle = true, nil, nil
	b.webhooks.close()
	return errors.Join(errs...)
}

func report(progress io.Writer, format string, args ...any) {
	_, _ = fmt.Fprintf(progress, "envtest: "+format+"\n", args...) // progress is a courtesy
}
