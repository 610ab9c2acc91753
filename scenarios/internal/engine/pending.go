package engine

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness/trace"
)

// pending lists what has yet to happen, in Kubernetes and in Azure. The likely
// causes come first.
func (r *Run) pending() []string {
	var pending []string
	for _, name := range r.down() {
		pending = append(pending, name+": down")
	}
	if r.bare {
		return append(pending, setbacks(r.World.Trace())...)
	}
	items := r.View.Pending()
	if len(items) > 0 {
		pending = append(pending, setbacks(r.World.Trace())...)
	}
	for _, item := range items {
		pending = append(pending, item.String())
	}
	return pending
}

func (r *Run) down() []string { return slices.DeleteFunc(r.World.Processes(), r.World.Running) }

// setbacks lists the writes that Azure refused, and the operations that failed,
// at their last two tries or more. Such a write is often why all else waits, yet
// no object's status need say so.
func setbacks(events []trace.Event) []string {
	refused, failed := streaks{}, streaks{}
	for _, e := range events {
		switch {
		case e.Kind == trace.KindARM && e.IsWriteRequest():
			gone := e.Verb == http.MethodDelete && e.ARM.Status == http.StatusNotFound
			refused.add(e.Target(), e.ARM.Status >= http.StatusBadRequest && !gone, refusalText(e.ARM.Status, e.ARM.ReplyBody))
		case e.Kind == trace.KindAzure && e.Azure.Kind == fakearm.OperationEnded:
			op := e.Azure
			failed.add(fakearm.Target{Group: op.Group, Type: op.Type, Name: op.Name, Action: op.Action},
				op.Status == "Failed", op.ErrorCode)
		}
	}
	return slices.Concat(refused.lines("writes in a row were refused"), failed.lines("operations in a row have failed"))
}

// streaks counts the failures of each target since its last success.
type streaks map[fakearm.Target]streak

type streak struct {
	times int
	last  string
}

func (s streaks) add(target fakearm.Target, failed bool, cause string) {
	if failed {
		s[target] = streak{s[target].times + 1, cause}
	} else {
		delete(s, target)
	}
}

func (s streaks) lines(what string) []string {
	var lines []string
	for target, streak := range s {
		if streak.times > 1 {
			lines = append(lines, fmt.Sprintf("%s: %d %s, the last with %s", target, streak.times, what, streak.last))
		}
	}
	slices.Sort(lines)
	return lines
}
