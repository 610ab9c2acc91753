package manager

import (
	"fmt"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/tools/record"

	"github.com/azsim/azsim/harness/internal/scheduler"
)

// GetEventRecorder returns a recorder whose Events each get an instant of their own.
func (m *gatedManager) GetEventRecorder(name string) events.EventRecorder {
	return spacedRecorder{m, m.Manager.GetEventRecorder(name)}
}

// GetEventRecorderFor does the same for the core group's Events.
func (m *gatedManager) GetEventRecorderFor(name string) record.EventRecorder {
	return spacedCoreRecorder{m, m.Manager.GetEventRecorderFor(name)} //nolint:staticcheck // operators still use it
}

// spaced records an Event a moment from now. Recorders name an Event after its
// object and the time in nanoseconds, and virtual time stands still while code
// runs, so of two Events in one reconcile the second would be refused.
func (m *gatedManager) spaced(record func()) {
	m.host.Scheduler.Post(&scheduler.Gate{
		ID: m.events.Name, Life: m.host.Life, Lane: &m.events, Delay: scheduler.Delay{Usual: time.Microsecond}, Open: record,
	})
}

// snapshot copies an object that its owner may go on to change.
func snapshot(object runtime.Object) runtime.Object {
	if object == nil {
		return nil
	}
	return object.DeepCopyObject()
}

type spacedRecorder struct {
	manager *gatedManager
	inner   events.EventRecorder
}

func (r spacedRecorder) Eventf(regarding, related runtime.Object, eventType, reason, action, format string, args ...any) {
	regarding, related, note := snapshot(regarding), snapshot(related), fmt.Sprintf(format, args...)
	r.manager.spaced(func() { r.inner.Eventf(regarding, related, eventType, reason, action, "%s", note) })
}

type spacedCoreRecorder struct {
	manager *gatedManager
	inner   record.EventRecorder
}

func (r spacedCoreRecorder) Event(object runtime.Object, eventType, reason, message string) {
	r.AnnotatedEventf(object, nil, eventType, reason, "%s", message)
}

func (r spacedCoreRecorder) Eventf(object runtime.Object, eventType, reason, format string, args ...any) {
	r.AnnotatedEventf(object, nil, eventType, reason, format, args...)
}

func (r spacedCoreRecorder) AnnotatedEventf(
	object runtime.Object, annotations map[string]string, eventType, reason, format string, args ...any,
) {
	object, annotations, message := snapshot(object), maps.Clone(annotations), fmt.Sprintf(format, args...)
	r.manager.spaced(func() { r.inner.AnnotatedEventf(object, annotations, eventType, reason, "%s", message) })
}
