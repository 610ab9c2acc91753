package engine

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/harness/trace"
)

// pending lists what has yet to happen, in Kubernetes and in Azure.
func (r *Run) pending() []string {
	var pending []string
	for _, item := range r.View.Pending() {
		pending = append(pending, item.String())
	}
	if len(pending) > 0 {
		pending = append(refusals(r.World.Trace()), pending...)
	}
	for _, name := range r.World.Processes() {
		if !r.World.Running(name) {
			pending = append(pending, name+": down")
		}
	}
	return pending
}

// refusals lists the writes that Azure refused at their last two tries or more.
// Such a write is often why all else waits, yet no object's status need say so.
func refusals(events []trace.Event) []string {
	type streak struct {
		last  trace.Event
		times int
	}
	streaks := map[string]streak{}
	for _, e := range events {
		switch {
		case e.Kind != trace.KindARM || !e.IsWriteRequest():
		case e.ARM.Status < http.StatusBadRequest || e.Verb == http.MethodDelete && e.ARM.Status == http.StatusNotFound:
			delete(streaks, e.Object)
		default:
			streaks[e.Object] = streak{e, streaks[e.Object].times + 1}
		}
	}
	var lines []string
	for _, s := range streaks {
		if s.times > 1 {
			cause := gjson.GetBytes(s.last.ARM.ReplyBody, "error")
			lines = append(lines, fmt.Sprintf("%s: Azure has refused %d writes in a row, the last with %d %s: %s",
				s.last.Target(), s.times, s.last.ARM.Status, cause.Get("code").Str, cause.Get("message").Str))
		}
	}
	slices.Sort(lines)
	return lines
}
