package engine

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/internal/input"
)

const (
	// librarySubscription is that of the library's manifests.
	librarySubscription = "00000000-0000-0000-0000-000000000001"
	// outsideVersion is sent with every change from outside. The fake takes any.
	outsideVersion = "2024-11-01"
)

var outsideForms = []string{"scale", "tag", "delete", "evict", "post", "patch", "put", "secret"}

// change is done to one resource.
type change func(*Run, fakearm.Resource) error

func parseOutside(c *checker, a *arguments) (action, error) {
	c.needsFake()
	form := a.choice("change", outsideForms...)
	if form == "put" {
		return parseOutsidePut(c, a)
	}
	if form == "secret" {
		if len(a.words) < 2 {
			a.failf("the client ID or the secret is missing")
			return nil, a.err
		}
		clientID, secret := a.take(0), a.take(0) // a secret may hold an equals sign
		return func(r *Run) error {
			r.World.Azure().SetClientSecret(clientID, secret)
			return nil
		}, nil
	}
	selected := a.resources()
	do, err := parseChange(form, a)
	return func(r *Run) error {
		found, err := r.findAzure(selected)
		if err != nil {
			return err
		}
		if len(found) == 0 {
			return fmt.Errorf("%w %s", errNoMatch, selected.text)
		}
		for _, resource := range found {
			if err := do(r, resource); err != nil {
				return fmt.Errorf("%s: %w", pathOf(resource.Type, resource.Name), err)
			}
		}
		return nil
	}, err
}

func parseChange(form string, a *arguments) (change, error) {
	switch form {
	case "scale":
		return request(http.MethodPatch, "", fmt.Appendf(nil, `{"sku":{"capacity":%d}}`, a.number("the capacity"))), nil
	case "tag":
		body, err := json.Marshal(map[string]any{"operation": "Merge", "properties": map[string]any{"tags": a.tags()}})
		return request(http.MethodPatch, "/providers/Microsoft.Resources/tags/default", body), err
	case "evict":
		return func(r *Run, resource fakearm.Resource) error { return r.World.Azure().Evict(resource.ID) }, nil
	case "post":
		action, body := a.word("the action"), []byte(nil)
		if text := a.optionalWord(); text != "" {
			body = a.document(text)
		}
		return request(http.MethodPost, "/"+action, body), nil
	case "patch":
		return merge(a.document(a.word("the body"))), nil
	default:
		return request(http.MethodDelete, "", nil), nil
	}
}

func (a *arguments) tags() map[string]string {
	tags := map[string]string{}
	for _, word := range a.rest() {
		key, value, ok := strings.Cut(word, "=")
		if tags[key] = value; !ok || key == "" {
			a.failf("%.40q is not KEY=VALUE", word)
		}
	}
	if len(tags) == 0 {
		a.failf("the tag is missing")
	}
	return tags
}

func request(method, suffix string, body []byte) change {
	return func(r *Run, resource fakearm.Resource) error { return r.sendOutside(method, resource.ID+suffix, body) }
}

// merge reads, changes and writes back, since many types take no PATCH.
func merge(patch []byte) change {
	return func(r *Run, resource fakearm.Resource) error {
		body, err := r.Azure.Get(r.World.Context(), resource.ID)
		if err != nil {
			return err
		}
		if body, err = jsonpatch.MergePatch(body, patch); err != nil {
			return err
		}
		return r.sendOutside(http.MethodPut, resource.ID, body)
	}
}

func parseOutsidePut(c *checker, a *arguments) (action, error) {
	id := "/subscriptions/" + a.option("subscription", librarySubscription)
	group, name := a.option("group", ""), a.word("the target")
	if group != "" {
		id = path.Join(id, "resourceGroups", group, "providers")
	}
	id = path.Join(id, name)
	provider, _, _ := strings.Cut(name, "/")
	if parsed, ok := fakearm.ParseID(id); !ok || parsed.Group == "" || (group != "") != strings.Contains(provider, ".") {
		a.failf("%.80q is neither resourceGroups/NAME nor, with group=, PROVIDER/TYPE/NAME", name)
	}
	text := a.word("the body")
	if input.IsManifest(text) {
		f, err := c.file(text)
		if err != nil {
			return nil, err
		}
		if i := slices.Index(c.portable.Args, text); i >= 0 {
			c.portable.Args[i] = f.name
		}
		text = string(f.data)
	}
	body := a.document(text)
	return func(r *Run) error { return r.sendOutside(http.MethodPut, id, body) }, nil
}

// sendOutside makes a request that meets no bucket, and only the faults that name the script as their caller.
func (r *Run) sendOutside(method, id string, body []byte) error {
	address := url.URL{Scheme: "https", Host: fakearm.Host, Path: id, RawQuery: "api-version=" + outsideVersion}
	req, err := http.NewRequestWithContext(r.World.Context(), method, address.String(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	reply, err := r.World.Azure().Outsider().RoundTrip(req)
	if err != nil {
		return err
	}
	defer func() { _ = reply.Body.Close() }()
	answer, err := io.ReadAll(reply.Body)
	if err == nil && reply.StatusCode >= http.StatusBadRequest {
		err = fmt.Errorf("the %s got %s", method, refusalText(reply.StatusCode, answer))
	}
	return err
}

// refusalText returns the status, code and message of an error from Azure. AKS leaves out the envelope.
func refusalText(status int, body []byte) string {
	cause := gjson.GetBytes(body, "[error,@this].0")
	return fmt.Sprintf("%d %s: %s", status, cause.Get("code").Str, cause.Get("message").Str)
}
