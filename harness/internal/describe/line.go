// Package describe says what the events of a trace mean: in a line, as changed
// fields, and whether each is worth a reader's time. Package report is built on it.
package describe

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/internal/format"
	"github.com/azsim/azsim/internal/redact"
)

// Line describes an event in one line, with its time and actor.
func Line(e trace.Event, redactor *redact.Redactor) string {
	return Column(e, Sentence(e, redactor))
}

// Column puts the time and actor of an event before text.
func Column(e trace.Event, text string) string {
	return fmt.Sprintf("%s  %-10s %s", format.Clock(e.At), format.Printable(Actor(e)), format.Printable(text))
}

// Actor is the process behind an event, or "azure" or "script".
func Actor(e trace.Event) string {
	switch e.Kind {
	case trace.KindAzure:
		return "azure"
	case trace.KindNote:
		return "script"
	default:
		return cmp.Or(e.Actor, "harness")
	}
}

// Sentence says what happened in an event.
func Sentence(e trace.Event, redactor *redact.Redactor) string {
	detail := redactor.Text(e.Detail)
	switch e.Kind {
	case trace.KindKube:
		return Words(e.Verb, kubeObject(e), e.Outcome, changedPaths(Changes(e, redactor)), format.FirstLine(detail))
	case trace.KindARM:
		return Words(e.Verb, e.Target().String(), e.Outcome, redactor.Text(armOutcome(e)))
	case trace.KindReply:
		if e.ARM != nil {
			return Words("reply", e.Outcome, "to", e.Verb, e.Target().String())
		}
		return Words("reply", e.Outcome, "to", e.Verb, kubeObject(e))
	case trace.KindWatch:
		return Words("sees", e.Verb, kubeObject(e))
	case trace.KindReconciled:
		return Words("reconciled", queuedObject(e), e.Outcome, format.FirstLine(detail))
	case trace.KindReconcile, trace.KindEnqueue:
		return Words(string(e.Kind), queuedObject(e), e.Outcome)
	case trace.KindAzure:
		if e.Azure != nil {
			return e.Azure.String()
		}
	case trace.KindProcess:
		return Words(cmp.Or(lifeEvents[e.Verb], e.Verb), format.FirstLine(detail))
	case trace.KindFault:
		if hit := e.Azure; hit != nil {
			return Words("FAULT", e.Verb, "on", hit.Method, fakearm.Target{Type: hit.Type, Name: hit.Name, Action: hit.Action}.String())
		}
		return Words("FAULT", cmp.Or(detail, e.Verb))
	case trace.KindNote:
		return detail
	case trace.KindRefused:
		return Words(e.Verb, e.Object, "refused: the host is no part of the run")
	case trace.KindSecret:
		return "learns of a value to redact"
	case trace.KindLog:
		return Words("log", e.Verb, LogText(e, redactor))
	}
	return Words(string(e.Kind), e.Verb, e.Object, e.Outcome, format.FirstLine(detail))
}

// LogText returns the line of a log event.
func LogText(e trace.Event, redactor *redact.Redactor) string {
	return logKey.ReplaceAllString(logMessage.ReplaceAllString(redactor.Text(e.Detail), "$1"), "${1}${2}=")
}

// A log line comes as "msg"="text" "key"="value", and reads better as text key="value".
var (
	logMessage = regexp.MustCompile(`"msg"="((?:[^"\\]|\\.)*)"`)
	logKey     = regexp.MustCompile(`([ {])"([\w.-]+)"=`)
)

var lifeEvents = map[string]string{
	trace.VerbStart: "started", trace.VerbCrash: "CRASHED", trace.VerbExit: "EXITED",
	trace.VerbReady: "is ready", trace.VerbUnready: "is NOT READY", trace.VerbTerminate: "is told to terminate",
}

// kubeObject names an object as scripts and invariants do: "machine/demo-0".
func kubeObject(e trace.Event) string {
	name := e.Object
	if k := e.Kube; k != nil && k.GVK.Kind != "" && Name(e) != "" {
		name = Words(strings.ToLower(k.GVK.Kind)+"/"+Name(e), k.Subresource, inNamespace(k.Namespace))
	}
	if e.Cluster == "" || e.Cluster == "management" {
		return name
	}
	return name + " in " + e.Cluster
}

// queuedObject is kubeObject for a key in a work queue. A controller is named
// after the kind that it reconciles, unless its author chose otherwise.
func queuedObject(e trace.Event) string {
	namespace, name := path.Split(e.Object)
	return Words(e.Verb+"/"+name, inNamespace(strings.TrimSuffix(namespace, "/")))
}

func inNamespace(namespace string) string {
	if namespace == "" || namespace == "default" {
		return ""
	}
	return "namespace=" + namespace
}

func armOutcome(e trace.Event) string {
	switch {
	case e.ARM == nil:
		return ""
	case Throttled(e):
		return "Retry-After " + e.ARM.ReplyHeader.Get("Retry-After")
	case e.Target().Poll:
		return Words(gjson.GetBytes(e.ARM.ReplyBody, "status").Str, gjson.GetBytes(e.ARM.ReplyBody, "error.code").Str)
	case e.ARM.Status >= 400:
		return gjson.GetBytes(e.ARM.ReplyBody, "error.code").Str
	default:
		return ""
	}
}

// conditionField matches a condition, or one of its fields.
var conditionField = regexp.MustCompile(`^status\.conditions\[(\w+)\](?:\.(\w+))?$`)

// changedPaths names the first few fields that a write changed. A condition is
// named once, with its status if that is new.
func changedPaths(changes []FieldChange) string {
	const most, longestValue = 3, 32
	var parts, reworded []string
	for _, change := range changes {
		value := strings.Trim(string(change.After), `"`)
		switch condition := conditionField.FindStringSubmatch(change.Path); {
		case change.Path == "" && change.After == nil:
			return "(gone)"
		case change.Path == "", change.Path == "metadata.generation", change.Path == "metadata.deletionGracePeriodSeconds",
			strings.HasPrefix(change.Path, "status.deprecated"), strings.HasSuffix(change.Path, ".observedGeneration"):
		case condition != nil && condition[2] == "status":
			parts = append(parts, condition[1]+"="+value)
		case condition != nil && condition[2] == "" && change.After != nil:
			parts = append(parts, condition[1]+"="+gjson.Get(value, "status").Str)
		case condition != nil && condition[2] != "":
			reworded = append(reworded, "condition "+condition[1])
		case change.After == nil:
			parts = append(parts, "-"+change.Path)
		case len(value) <= longestValue:
			parts = append(parts, change.Path+"="+value)
		default:
			parts = append(parts, change.Path)
		}
	}
	if len(parts) == 0 {
		parts = slices.Compact(reworded)
	}
	if len(parts) > most {
		parts = append(parts[:most], fmt.Sprintf("%d more", len(parts)-most))
	}
	if len(parts) == 0 {
		return ""
	}
	return "(" + strings.Join(parts, ", ") + ")"
}

// Words joins the parts that are not empty.
func Words(parts ...string) string {
	var text strings.Builder
	for _, part := range parts {
		if part != "" && text.Len() > 0 {
			text.WriteByte(' ')
		}
		text.WriteString(part)
	}
	return text.String()
}
