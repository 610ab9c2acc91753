package harness

import (
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	"k8s.io/klog/v2"

	"github.com/azsim/azsim/harness/internal/bubble"
	"github.com/azsim/azsim/harness/trace"
)

// newLogger returns a logger that writes to the trace, as the process that target
// returns at the time. For nil it writes nothing.
func newLogger(target func() *Process) logr.Logger {
	// Not logr.Discard: controller-runtime takes that for no logger at all.
	formatter := funcr.NewFormatter(funcr.Options{LogInfoLevel: new(""), RenderValuesHook: withoutBoilerplate})
	return logr.New(&logSink{Formatter: formatter, target: target})
}

// globalName is the actor of what is logged through ctrl.Log and klog, which do
// not know their process.
const globalName = "global"

// loggingWorld is the run that takes what those two are given, if any does.
var loggingWorld atomic.Pointer[World]

// takeGlobalLogs sends ctrl.Log and klog to the trace until restore is called.
func (w *World) takeGlobalLogs() (restore func()) {
	if !w.options.Logs {
		return func() {}
	}
	var level klog.Level // setting any Level sets klog's own
	_ = level.Set(strconv.Itoa(w.options.Verbosity))
	loggingWorld.Store(w)
	return func() {
		loggingWorld.Store(nil)
		_ = level.Set("0") // as above, it is a number
	}
}

func globalTarget() *Process {
	if w := loggingWorld.Load(); w != nil && bubble.Inside() {
		return &Process{world: w, registration: &registration{name: globalName}, ctx: w.Context()}
	}
	return nil
}

// withoutBoilerplate drops those values of controller-runtime's that only repeat
// "controller", "namespace" and "name", or that the trace makes needless.
func withoutBoilerplate(values []any) (kept []any) {
	var kind any
	for pair := range slices.Chunk(values, 2) {
		switch key, _ := pair[0].(string); {
		case key == "controllerKind":
			kind = pair[len(pair)-1]
		case key != "controllerGroup" && key != "reconcileID" && any(key) != kind:
			kept = append(kept, pair...)
		}
	}
	return kept
}

type logSink struct {
	funcr.Formatter
	target func() *Process
}

func (s *logSink) Enabled(level int) bool {
	p := s.target()
	return p != nil && p.world.options.Logs && level <= p.world.options.Verbosity
}

func (s *logSink) Info(level int, message string, values ...any) {
	name, text := s.FormatInfo(level, message, values)
	s.record("info", name, text)
}

func (s *logSink) Error(err error, message string, values ...any) {
	if s.Enabled(0) {
		name, text := s.FormatError(err, message, values)
		s.record("error", name, text)
	}
}

func (s *logSink) WithName(name string) logr.LogSink {
	named := *s
	named.AddName(name)
	return &named
}

func (s *logSink) WithValues(values ...any) logr.LogSink {
	// Formatting values is costly. A global logger outlives the run, so it must keep them.
	if p := s.target(); p != nil && !p.world.options.Logs {
		return s
	}
	extended := *s
	extended.AddValues(values)
	return &extended
}

func (s *logSink) record(verb, name, text string) {
	if p := s.target(); p != nil && p.ctx.Err() == nil {
		p.world.scheduler.Record(trace.Event{
			Kind: trace.KindLog, Actor: p.Name(), Verb: verb, Detail: strings.TrimSpace(name + " " + text),
		})
	}
}
