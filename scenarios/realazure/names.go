package realazure

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/azsim/azsim/fakearm"
)

const (
	suffixMark       = "-azsim-"
	longestGroupName = 80 // 90, but for the node group of an AKS cluster
	longestDNSLabel  = 63
)

func newRunID() string { return strings.ToLower(rand.Text()[:8]) }

// names turns the names that a scenario uses into a run's own, and back. Every
// such name is the scenario's with one random suffix after it.
type names struct {
	suffix   string
	suffixes *regexp.Regexp  // in any case: Azure changes the case of group names
	own      map[string]bool // the scenario's groups, in lower case
	first    string          // the group that stands in for the subscription as a scope
	tags     [][2]string
}

func newNames(runID string, tags [][2]string) *names {
	suffix := suffixMark + runID
	return &names{suffix: suffix, suffixes: regexp.MustCompile("(?i)" + suffix), own: map[string]bool{}, tags: tags}
}

func (n *names) add(group string) {
	n.own[strings.ToLower(group)], n.first = true, cmp.Or(n.first, group)
}

// isOwn reports whether a group's real name is one of this run's.
func (n *names) isOwn(group string) bool {
	name, ok := strings.CutSuffix(strings.ToLower(group), n.suffix)
	return ok && n.own[name]
}

var (
	groupInID = regexp.MustCompile(`(?i)/resourceGroups/([^/?&"'\\\s]+)`)
	// roleAssignment matches one whose scope is the whole subscription.
	roleAssignment = regexp.MustCompile(`(?i)^/*(/subscriptions/[^/]+)/+(providers/Microsoft\.Authorization/roleAssignments/[^/]+)$`)
)

func (n *names) toReal(text string) string {
	return groupInID.ReplaceAllStringFunc(text, func(match string) string {
		if n.own[strings.ToLower(match[len("/resourceGroups/"):])] {
			return match + n.suffix
		}
		return match
	})
}

func (n *names) fromReal(text string) string { return n.suffixes.ReplaceAllLiteralString(text, "") }

// realPath also narrows a role assignment from the subscription to the run.
func (n *names) realPath(path string) string {
	if parts := roleAssignment.FindStringSubmatch(path); parts != nil && n.first != "" {
		path = parts[1] + "/resourceGroups/" + n.first + "/" + parts[2]
	}
	return n.toReal(path)
}

// realQuery renames the IDs in a filter. It leaves other parameters byte for
// byte, since Azure signs those of its polling URLs.
func (n *names) realQuery(query string) string {
	parameters := strings.Split(query, "&")
	for i, parameter := range parameters {
		name, escaped, _ := strings.Cut(parameter, "=")
		if value, err := url.QueryUnescape(escaped); err == nil && n.toReal(value) != value {
			parameters[i] = name + "=" + strings.ReplaceAll(url.QueryEscape(n.toReal(value)), "+", "%20")
		}
	}
	return strings.Join(parameters, "&")
}

// realBody renames what a write refers to and what has to be unique in Azure,
// and keeps the run's tags on its groups. Target holds real names.
func (n *names) realBody(method string, target fakearm.Target, body string) (string, error) {
	if !gjson.Valid(body) || !gjson.Parse(body).IsObject() {
		return body, nil
	}
	body = n.toReal(body)
	get := func(path string) gjson.Result { return gjson.Get(body, path) }
	set := func(path, value string) { body, _ = sjson.Set(body, path, value) } // the document is valid and the paths are plain
	tagsAt := ""
	switch {
	case target.Type == "resourceGroups" && target.Action == "":
		if len(target.Group) > longestGroupName {
			return "", fmt.Errorf("the name of a resource group may have at most %d characters", longestGroupName-len(n.suffix))
		}
		if get("name").Exists() {
			set("name", target.Group)
		}
		if method == http.MethodPut || get("tags").Exists() {
			tagsAt = "tags."
		}
	case isGroupTags(target) && !strings.EqualFold(get("operation").Str, "Delete"):
		tagsAt = "properties.tags."
	case target.Type == "roleAssignments":
		body, _ = sjson.Delete(body, "properties.scope") // the URL decides it
	case target.Type == "managedClusters" && method == http.MethodPut:
		group := cmp.Or(get("properties.nodeResourceGroup").Str, "MC_"+n.fromReal(target.Group)+"_"+target.Name+"_"+get("location").Str)
		if len(group+n.suffix) > longestGroupName {
			return "", fmt.Errorf("the name of a node resource group may have at most %d characters", longestGroupName-len(n.suffix))
		}
		n.add(group)
		set("properties.nodeResourceGroup", group+n.suffix)
	case get("properties.dnsSettings.domainNameLabel").Str != "":
		label := get("properties.dnsSettings.domainNameLabel").Str + n.suffix
		if len(label) > longestDNSLabel {
			return "", fmt.Errorf("a DNS label may have at most %d characters", longestDNSLabel-len(n.suffix))
		}
		set("properties.dnsSettings.domainNameLabel", label)
		body, _ = sjson.Delete(body, "properties.dnsSettings.fqdn") // Azure derives it
	}
	if tagsAt != "" {
		for _, tag := range n.tags {
			set(tagsAt+tag[0], tag[1])
		}
	}
	return body, nil
}

func isGroupTags(target fakearm.Target) bool {
	return target.Type == "tags" && strings.Count(strings.ToLower(target.ID), "/providers/") == 1
}

// scenarioBody undoes realBody on a reply. From a list of the whole subscription
// it drops what is in other groups, which the scenario must not take for its own.
func (n *names) scenarioBody(target fakearm.Target, body string) string {
	if !gjson.Valid(body) {
		return n.fromReal(body)
	}
	items := gjson.Get(body, "value")
	if target.Group != "" || !items.IsArray() {
		return n.fromReal(n.withoutTags(target, body))
	}
	var kept []string
	for _, item := range items.ForEach {
		if group := groupInID.FindStringSubmatch(item.Get("id").Str); group == nil || n.isOwn(group[1]) {
			kept = append(kept, n.withoutTags(target, item.Raw))
		}
	}
	body, _ = sjson.SetRaw(body, "value", "["+strings.Join(kept, ",")+"]")
	return n.fromReal(body)
}

func (n *names) withoutTags(target fakearm.Target, document string) string {
	tagsAt := "tags."
	if isGroupTags(target) {
		tagsAt = "properties.tags."
	} else if target.Type != "resourceGroups" {
		return document
	}
	for _, tag := range n.tags {
		document, _ = sjson.Delete(document, tagsAt+tag[0])
	}
	return document
}
