package harness

import (
	"slices"
	"strings"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"

	"github.com/azsim/azsim/harness/trace"
)

// newLogger returns a logger that writes to the trace while p lives.
func (w *World) newLogger(p *Process) logr.Logger {
	// Not logr.Discard: controller-runtime takes that for no logger at all.
	return logr.New(&logSink{Formatter: funcr.NewFormatter(funcr.Options{LogInfoLevel: new(""), RenderValuesHook: withoutBoilerplate}), process: p, on: w.options.Logs})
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
	process *Process
	on      bool
}

func (s *logSink) Enabled(level int) bool { return s.on && level == 0 }

func (s *logSink) Info(level int, message string, values ...any) {
	name, text := s.FormatInfo(level, message, values)
	s.record("info", name, text)
}

func (s *logSink) Error(err error, message string, values ...any) {
	if s.on {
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
	if !s.on {
		return s
	}
	extended := *s
	extended.AddValues(values)
	return &extended
}

func (s *logSink) record(verb, name, text string) {
	if p := s.process; p.ctx.Err() == nil {
		p.world.scheduler.Record(trace.Event{Kind: trace.KindLog, Actor: p.Name(), Verb: verb, Detail: strings.TrimSpace(name + " " + text)})
	}
}
