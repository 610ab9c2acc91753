package differential

import (
	"fmt"
	"net/url"

	"github.com/tidwall/gjson"
)

// page records one page of a list, and returns it.
func (s *session) page(step, path string) response {
	r := s.send("GET", path, "")
	s.record(step, r.status, r.get("reason"), r.get("items.#.[metadata.name,metadata.labels.n]"),
		"more:", r.get("metadata.continue").Str != "", r.get("metadata.remainingItemCount"))
	return r
}

// pages records the pages of a list that follow the first.
func (s *session) pages(step, path string, first response) {
	for r := first; r.get("metadata.continue").Str != ""; {
		r = s.page(step, path+"&continue="+r.get("metadata.continue").Str)
		s.record(step+", same version", r.get("metadata.resourceVersion").Str == first.get("metadata.resourceVersion").Str)
	}
}

func paging(k kind) func(*session) {
	return func(s *session) {
		add := func(name string, n int) {
			s.must("POST", k.collection, fmt.Sprintf(`{%s, metadata: {name: %s, labels: {"n": "%d"}}}`, k.typeMeta(), name, n))
		}
		for i, name := range []string{"e", "a", "d", "b", "g", "c", "f"} {
			add(name, i%2)
		}
		for _, query := range []string{
			"limit=3", "limit=7", "limit=-1", "limit=1&labelSelector=n=1", "limit=2&fieldSelector=metadata.name!=b",
		} {
			path := k.collection + "?" + query
			s.pages(query, path, s.page(query, path))
		}

		first := s.page("before changes", k.collection+"?limit=2")
		version, token := first.get("metadata.resourceVersion").Str, first.get("metadata.continue").Str
		add("cc", 0)
		s.must("DELETE", k.collection+"/d", "")
		s.must("MERGE", k.collection+"/e", `{metadata: {labels: {"n": "2"}}}`)
		s.pages("after changes", k.collection+"?limit=2", first)
		s.page("the present", k.collection) // which also brings a real server's cache up to date
		for _, query := range []struct{ step, text string }{
			{"exactly the past", "resourceVersionMatch=Exact&resourceVersion=" + version},
			{"a limit asks for the past", "limit=4&resourceVersion=" + version},
			{"no older than the past", "resourceVersionMatch=NotOlderThan&resourceVersion=" + version},
			{"a token and a version", "continue=" + token + "&resourceVersion=" + version},
			{"a token without a limit", "continue=" + token},
		} {
			s.page(query.step, k.collection+"?"+query.text)
		}
		s.page("any version ignores the limit", k.collection+"?limit=1&resourceVersion=0")
	}
}

// watch records the events of a watch that times out after a second.
func (s *session) watch(step, query string) {
	r := s.send("GET", configMaps+"?watch=true&timeoutSeconds=1&"+query, "")
	var events []string
	gjson.ForEachLine(string(r.body), func(event gjson.Result) bool {
		events = append(events, event.Get("[type,object.metadata.name,object.code]").Raw)
		return true
	})
	s.record(step, r.status, events)
}

var readStories = []story{
	{"paging-a-built-in-kind", paging(configMap)},
	{"paging-a-custom-kind", paging(widget)},
	{"bad-options", func(s *session) {
		for _, query := range []string{
			"limit=many", "continue=garbage", "resourceVersion=abc", "resourceVersion=-1", "resourceVersion=1000000000",
			"resourceVersionMatch=Exact", "resourceVersionMatch=Exact&resourceVersion=0", "resourceVersionMatch=Near&resourceVersion=1",
			"sendInitialEvents=true", "labelSelector=a+b", "fieldSelector=a", "fieldSelector=data.a=b",
			"watch=true&timeoutSeconds=soon", "watch=true&sendInitialEvents=true", "watch=true&resourceVersionMatch=NotOlderThan",
		} {
			r := s.send("GET", configMaps+"?"+query, "")
			s.record(query, r.status, r.get("reason"), r.get("details.causes.#.reason"))
		}
	}},
	{"watches", func(s *session) {
		s.must("POST", configMaps, "{metadata: {name: a}}")
		since := "resourceVersion=" + s.must("GET", configMaps, "").get("metadata.resourceVersion").Str
		s.must("POST", configMaps, "{metadata: {name: b, labels: {k: v}}}")
		s.must("MERGE", configMaps+"/b", "{metadata: {labels: null}}")
		s.must("DELETE", configMaps+"/a", "")
		s.watch("from a version", since)
		s.watch("leaving a selector", since+"&labelSelector=k")
		s.watch("from the present", "")
		const streaming = "resourceVersionMatch=NotOlderThan&sendInitialEvents="
		// With bookmarks, a real server would need a newer etcd than conda-forge's.
		s.watch("a streamed list", streaming+"true")
		s.watch("no initial events", streaming+"false")
	}},
	{"field-selectors", func(s *session) {
		const events, spec = "/apis/events.k8s.io/v1/namespaces/$NS/events", "containers: [{name: c, image: i}]"
		selects := func(collection string, selectors ...string) {
			for _, selector := range selectors {
				r := s.send("GET", collection+"?fieldSelector="+url.QueryEscape(selector), "")
				s.record(collection+" "+selector, r.status, r.get("items.#.metadata.name"))
			}
		}
		s.must("POST", pods, "{metadata: {name: plain}, spec: {"+spec+"}}")
		s.must("POST", pods, "{metadata: {name: odd}, spec: {hostNetwork: true, serviceAccountName: a, restartPolicy: Never, "+spec+"}}")
		s.must("MERGE", pods+"/odd/status", "{status: {podIP: 10.1.1.1, podIPs: [{ip: 10.1.1.1}], nominatedNodeName: a}}")
		selects(pods, "spec.hostNetwork=false", "spec.hostNetwork=", "spec.serviceAccountName=a", "spec.restartPolicy=Always",
			"spec.schedulerName=default-scheduler", "spec.nodeName=", "spec.host=", "status.podIP=10.1.1.1", "status.phase!=Pending",
			"status.nominatedNodeName=a", "spec.priority=0")

		s.must("POST", services, "{metadata: {name: headless}, spec: {clusterIP: None, ports: [{port: 80}]}}")
		selects(services, "spec.clusterIP=None", "spec.type=NodePort")
		s.must("POST", jobs, "{metadata: {name: j}, spec: {template: {spec: {restartPolicy: Never, "+spec+"}}}}")
		selects(jobs, "status.successful=0", "status.succeeded=0")
		s.must("POST", apps+"/replicasets", "{metadata: {name: r}, spec: {"+workload+"}}")
		selects(apps+"/replicasets", "status.replicas=0")

		s.must("POST", core+"/events", "{metadata: {name: old}, involvedObject: {namespace: $NS, apiVersion: v1}, source: {component: a}}")
		selects(core+"/events", "source=a", "reportingComponent=a", "involvedObject.apiVersion=v1", "involvedObject.fieldPath=")
		s.must("POST", events, `{metadata: {name: new}, eventTime: "2030-01-01T00:00:00.000000Z", regarding: {namespace: $NS, name: b},
			reason: R, action: A, type: Normal, reportingController: b, reportingInstance: i}`)
		selects(events, "regarding.name=b", "reportingController=b", "reason=R", "involvedObject.name=b")

		s.must("POST", widgets, "{"+widget.typeMeta()+", metadata: {name: absent}}")
		s.must("POST", widgets, "{"+widget.typeMeta()+", metadata: {name: zero}, spec: {replicas: 0, paused: false}}")
		selects(widgets, "spec.replicas=0", "spec.replicas=", "spec.paused=false", "spec.paused!=false")

		s.must("DELETE", pods+"?fieldSelector=spec.hostNetwork=true", "")
		selects(pods, "")
	}},
}
