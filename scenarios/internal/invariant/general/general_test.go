package general

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

func TestRefusals(t *testing.T) {
	retry := func(pause time.Duration, restart bool) func(*fixture) {
		return func(p *fixture) {
			p.fault("throttle GET count=1 retry-after=30s")
			p.send("GET", table, "")
			if p.wait(pause); restart {
				p.must(p.Restart("operator"))
			}
			p.send("GET", table, "")
		}
	}
	hammer := func(next func(time.Duration) time.Duration) func(*fixture) {
		return func(p *fixture) {
			p.fault("error GET")
			for pause := 5 * time.Millisecond; p.Elapsed() < 5*time.Minute && p.Context().Err() == nil; pause = next(pause) {
				p.send("GET", table, "")
				p.wait(pause)
			}
		}
	}
	check(t, []example{
		{"too early", "retry-after", retry(29*time.Second, false)},
		{"on time", "", retry(30*time.Second, false)},
		{"after a restart", "", retry(0, true)},
		{"at a steady rate", "backs-off", hammer(func(time.Duration) time.Duration { return time.Second / 2 })},
		{"ever more slowly", "", hammer(func(d time.Duration) time.Duration { return 2 * d })},
	})
}

func TestRepeatedWrites(t *testing.T) {
	every := func(period time.Duration, times int, write func(*fixture, int)) func(*fixture) {
		return func(p *fixture) {
			for i := range times {
				p.wait(period)
				write(p, i)
			}
		}
	}
	put := func(p *fixture, _ int) { p.send("PUT", table, located) }
	remove := func(p *fixture, _ int) { p.send("DELETE", table, "") }
	status := func(format string) func(*fixture, int) {
		return func(p *fixture, i int) { p.report(fmt.Sprintf(format, i)) }
	}
	check(t, []example{
		{"often", "no-write-loop", every(90*time.Second, 12, put)},
		{"because it fails", "", func(p *fixture) { p.fault("fail PUT count=11"); every(90*time.Second, 12, put)(p) }},
		{"to delete what is gone", "no-write-loop", every(90*time.Second, 12, remove)},
		{"to delete what is slow to go", "", func(p *fixture) { p.fault("slow DELETE delay=16m"); every(90*time.Second, 12, remove)(p) }},
		{"at each resync", "settled-is-quiet", every(10*time.Minute, 3, put)},
		{"once, however late", "", every(time.Hour, 1, put)},
		{"a counter", "settled-is-quiet", every(10*time.Minute, 3, status(`{"count":%d}`))},
		{"a heartbeat", "", every(10*time.Minute, 3, status(`{"lastSync":"2030-01-01T00:00:0%dZ"}`))},
		{"while in trouble", "", every(10*time.Minute, 3, status(`{"ready":false,"tries":%d}`))},
	})
}

func TestNoLostUpdate(t *testing.T) {
	tag := func(p *fixture) {
		p.outside("PATCH", table+"/providers/Microsoft.Resources/tags/default", `{"operation":"Merge","properties":{"tags":{"a":"b"}}}`)
	}
	read := func(p *fixture) string { return p.send("GET", table, "") }
	check(t, []example{
		{"tagged after the read", "no-lost-update", func(p *fixture) { held := read(p); tag(p); p.send("PUT", table, held) }},
		{"tagged by a fault", "no-lost-update", func(p *fixture) {
			p.fault("tag GET tags=a:b count=1")
			p.send("PUT", table, read(p))
		}},
		{"tagged before the read", "", func(p *fixture) { tag(p); p.send("PUT", table, read(p)) }},
		{"written from the spec", "", func(p *fixture) { read(p); tag(p); p.send("PUT", table, located) }},
	})
}

func TestDeletion(t *testing.T) {
	const release = `{"metadata":{"finalizers":null}}`
	check(t, []example{
		{"done in full", "", func(p *fixture) { p.deleteWidget(); p.send("DELETE", table, ""); p.patch("operator", release) }},
		{"never finished", "converges", (*fixture).deleteWidget},
		{"held by the user", "", func(p *fixture) {
			p.patch("user", `{"metadata":{"finalizers":["example.test/table","example.test/mine"]}}`)
			p.deleteWidget()
		}},
		{"paused", "", func(p *fixture) { p.patch("user", `{"spec":{"suspend":true}}`); p.deleteWidget() }},
		{"the table is left", "no-leaks", func(p *fixture) { p.deleteWidget(); p.patch("operator", release) }},
		{"the table is left, and a namesake made", "no-leaks", func(p *fixture) {
			p.deleteWidget()
			p.patch("operator", release)
			p.must(p.Client().Create(p.Context(), widget()))
		}},
		{"the table is to be kept", "", func(p *fixture) {
			p.patch("user", `{"spec":{"deletionPolicy":"Orphan"}}`)
			p.deleteWidget()
			p.patch("operator", release)
		}},
		{"the user takes the finalizer away", "", func(p *fixture) { p.deleteWidget(); p.patch("user", release) }},
	})
}

func TestStatus(t *testing.T) {
	const ready = `{"conditions":[{"type":"Ready","status":"True"},{"type":"Failed","status":"False"}],"table":"t"}`
	lose := func(p *fixture) { p.report(ready); p.outside("DELETE", table, ""); p.wait(time.Minute) }
	fail := func(p *fixture) { p.fault("fail PUT count=1"); p.send("PUT", table, located); p.wait(time.Minute) }
	check(t, []example{
		{"ready", "", func(p *fixture) { p.report(ready) }},
		{"not told of a loss", "", lose},
		{"told of a loss", "ready-means-exists", func(p *fixture) { lose(p); p.send("GET", table, "") }},
		{"ready on the user's word alone", "", func(p *fixture) {
			p.reportAs("user", ready)
			lose(p)
			p.send("GET", table, "")
		}},
		{"a failure ignored", "failure-is-handled", func(p *fixture) { fail(p); p.report(ready) }},
		{"a failure reported", "", func(p *fixture) { fail(p); p.report(`{"conditions":[{"type":"Ready","status":"False"}]}`) }},
		{"a failure tried again", "", func(p *fixture) { fail(p); p.send("PUT", table, located) }},
		{"an edit not taken up", "converges", func(p *fixture) {
			p.report(`{"observedGeneration":1}`)
			p.patch("user", `{"spec":{"size":2}}`)
		}},
	})
}

func TestTwin(t *testing.T) {
	const ready, tagged = `{"ready":true}`, `{"location":"eastus","tags":{"team":"%s"}}`
	// end is that of a run in which the user asks for one colour and then for another.
	end := func(asked, sent, status string, then ...func(*fixture)) (e *End) {
		check(t, []example{{"a run", "", func(p *fixture) {
			p.patch("user", `{"spec":{"team":"red"}}`)
			p.patch("user", fmt.Sprintf(`{"spec":{"team":%q}}`, asked))
			p.send("PUT", table, fmt.Sprintf(tagged, sent))
			p.report(status)
			for _, act := range then {
				act(p)
			}
			p.wait(time.Minute)
			e = TakeEnd(p.World, p.inventory, nil)
		}}})
		return e
	}
	second := func(p *fixture) { p.send("PUT", table+"2", located) }
	third := func(p *fixture) { p.send("PUT", table+"3", located) }
	remove := func(p *fixture) { p.wait(time.Minute); p.outside("DELETE", table+"2", "") }
	// borrow has the operator write to a table of the user's, and say so.
	borrow := func(p *fixture) {
		p.outside("PUT", table+"2", located)
		p.wait(time.Minute)
		second(p)
		p.report(`{"borrowed":"t2","routes":"none"}`)
	}
	forget := func(p *fixture) { p.report(`{"routes":null}`) }
	twin, stale := end("blue", "blue", ready), end("blue", "red", ready)
	for name, test := range map[string]struct {
		run   *End
		twins []*End
		want  []string
	}{
		"alike": {end("blue", "blue", ready), []*End{twin}, nil},
		"a lost edit": {stale, []*End{twin}, []string{
			`Azure has 0 routeTables with tags.team = "blue", but 1 without faults`,
			`Azure has 1 routeTables with tags.team = "red", but 0 without faults`,
		}},
		"a twin that sent back what Azure filled in": {
			end("Succeeded", "x", ready),
			[]*End{end("Succeeded", "x", ready, func(p *fixture) { p.wait(time.Minute); p.send("PUT", table, p.send("GET", table, "")) })},
			nil,
		},
		"better than its twin":    {twin, []*End{stale}, nil},
		"twins that disagree":     {stale, []*End{twin, stale}, nil},
		"not ready":               {end("blue", "blue", `{"ready":false}`), []*End{twin}, []string{"only without faults, widget/w is ready"}},
		"deleted by someone else": {end("blue", "blue", ready, second, remove), []*End{end("blue", "blue", ready, second)}, nil},
		"the user's, deleted":     {end("blue", "blue", ready, borrow, remove, forget), []*End{end("blue", "blue", ready, borrow)}, nil},
		"the user's, forgotten": {
			end("blue", "blue", ready, borrow, forget), []*End{end("blue", "blue", ready, borrow)},
			[]string{"only without faults, widget/w has a status.routes"},
		},
		"one deleted, and another never made": {
			end("blue", "blue", ready, second, remove), []*End{end("blue", "blue", ready, second, third)},
			[]string{"Azure has 1 routeTables, but 3 without faults"},
		},
		"one deleted, and one too many": {
			end("blue", "blue", ready, second, third, remove), []*End{twin}, []string{"Azure has 2 routeTables, but 1 without faults"},
		},
		"one too many": {
			end("blue", "blue", ready, second), []*End{twin},
			[]string{"Azure has 2 routeTables, but 1 without faults"},
		},
	} {
		if got := test.run.Differences(test.twins...); !test.run.ComparableWith(test.twins[0]) || !slices.Equal(got, test.want) {
			t.Errorf("%s: differences = %q, incomparable = %q; want %q", name, got, test.run.Incomparable, test.want)
		}
	}
	if end("green", "green", ready).ComparableWith(twin) {
		t.Error("a run that asked for something else is held to its twin")
	}
}

func TestStableOrder(t *testing.T) {
	write := func(actor, field string, lists ...string) func(*fixture) {
		return func(p *fixture) {
			for _, list := range lists {
				if field == "spec" {
					p.patch(actor, `{"spec":{"ids":[`+list+`]}}`)
				} else {
					p.report(`{"ids":[` + list + `]}`)
				}
			}
		}
	}
	aroundDeletion := func(item string) func(*fixture) {
		return func(p *fixture) {
			p.send("PUT", table, `{"location":"eastus"}`)
			p.wait(time.Minute)
			write("operator", "status", `"a",`+item, item+`,"a"`)(p)
			p.send("DELETE", table, "")
			p.wait(time.Minute)
			write("operator", "status", `"a",`+item)(p)
		}
	}
	const ab, ba = `"a","b"`, `"b","a"`
	check(t, []example{
		{"its own list", "stable-order", write("operator", "spec", ab, ba)},
		{"grown", "", write("operator", "spec", ab, `"c",`+ba)},
		{"the user's list, sorted", "", func(p *fixture) { write("user", "spec", ba)(p); write("operator", "spec", ab)(p) }},
		{"a status, once", "", write("operator", "status", ab, ba)},
		{"a status, to and fro", "stable-order", write("operator", "status", ab, ba, ab)},
		{"a status, around the deletion of what it names", "", aroundDeletion(`"t"`)},
		{"a status, around the deletion of what it has the ID of", "", aroundDeletion(`"azure://` + table + `"`)},
		{"a status, around the deletion of what it names a part of", "", aroundDeletion(`"` + table + `/routes/r"`)},
		{"a status, around the deletion of a shorter namesake", "stable-order", aroundDeletion(`"` + table + `2"`)},
		{"a status, around another deletion", "stable-order", aroundDeletion(`"b"`)},
	})
}

func TestEditsReachAzure(t *testing.T) {
	edit := func(field, status string, sent bool) func(*fixture) {
		return func(p *fixture) {
			p.patch("user", fmt.Sprintf(`{"spec":{%q:"red"}}`, field))
			p.send("PUT", table, `{"location":"eastus","tags":{"costCentre":"red"}}`)
			p.patch("user", fmt.Sprintf(`{"spec":{%q:"blue"}}`, field))
			if p.wait(time.Minute); sent {
				p.send("PUT", table, `{"location":"eastus","tags":{"costCentre":"blue"}}`)
			}
			p.report(status)
		}
	}
	const ready = `{"ready":true,"table":"t"}`
	check(t, []example{
		{"sent", "", edit("centre", ready, true)},
		{"lost", "edits-reach-azure", edit("centre", ready, false)},
		{"refused openly", "", edit("centre", `{"ready":false,"table":"t"}`, false)},
		{"another field with that value", "", edit("colour", ready, false)},
	})
}
