package cloud

import (
	"cmp"
	"encoding/base64"
	"maps"
	"net/http"
	"net/url"
	"sort"
	"strconv"
	"strings"
)

// afterEmptyPage ends the skip token that an empty page gives, so that a fault cannot keep a list from its end.
const afterEmptyPage = ".e"

// Page answers with one page of resources, which must be oldest first. It leaves
// out those that render as nil. The skip token names a position in that order,
// so no change makes a list skip an item, and a page costs only its own length.
func (q *Request) Page(resources []*Resource, render func(*Resource) []byte) (*Response, *Error) {
	var first uint64
	token, afterEmpty := strings.CutSuffix(q.Query.Get("$skipToken")+q.Query.Get("$skiptoken"), afterEmptyPage)
	if token != "" {
		text, _ := base64.RawURLEncoding.DecodeString(token) // a bad token is no number either
		var err error
		if first, err = strconv.ParseUint(string(text), 10, 64); err != nil {
			return nil, BadRequest("InvalidSkipToken", "The skip token '%s' is not valid.", token).FromGateway()
		}
		resources = resources[sort.Search(len(resources), func(i int) bool { return resources[i].sequence >= first }):]
	}
	response := &Response{Status: http.StatusOK}
	if !afterEmpty {
		if _, empty := q.Struck("empty-page"); empty {
			response.NextLink = q.nextLink(first, afterEmptyPage)
			response.Join()
			return response, nil
		}
	}
	size := q.Cloud.config.PageSize
	if top, err := strconv.Atoi(q.Query.Get("$top")); err == nil && top > 0 {
		size = min(size, top)
	}
	var positions []uint64
	for _, r := range resources {
		if r.gone {
			continue
		}
		item := render(r)
		if item != nil && len(response.Items) == size {
			response.NextLink = q.nextLink(r.sequence, "")
			break
		} else if item != nil {
			response.Items, positions = append(response.Items, item), append(positions, r.sequence)
		}
	}
	if half := len(positions) / 2; half > 0 {
		if _, short := q.Struck("short-page"); short {
			response.Items, response.NextLink = response.Items[:half], q.nextLink(positions[half], "")
		}
	}
	response.Join()
	return response, nil
}

// PageWithin is Page over what a group holds directly or, for a subscription, over everything.
func (q *Request) PageWithin(render func(*Resource) []byte) (*Response, *Error) {
	if q.Resource.Parent != nil {
		return q.Page(q.Resource.held.items, render)
	}
	return q.Page(q.Cloud.all.items, func(r *Resource) []byte {
		if !r.Within(q.Resource) {
			return nil
		}
		return render(r)
	})
}

func (q *Request) nextLink(first uint64, suffix string) string {
	query := maps.Clone(q.Query)
	query.Del("$skiptoken")
	query.Set("$skipToken", base64.RawURLEncoding.EncodeToString(strconv.AppendUint(nil, first, 10))+suffix)
	path := url.URL{Path: q.Path.ID + q.collectionSuffix()}
	return q.Base + path.EscapedPath() + "?" + strings.ReplaceAll(query.Encode(), "+", "%20")
}

func (q *Request) collectionSuffix() string {
	if q.Path.Type == "" {
		return "/providers/" + q.Path.Namespace + "/" + q.Path.Tail
	}
	return "/" + q.Path.Tail
}

// collectionType is the full type of the items that a list asks for.
func (q *Request) collectionType() string {
	switch {
	case q.Path.Namespace == "":
		return "Microsoft.Resources/" + q.Path.Tail
	case q.Path.Type == "":
		return q.Path.Namespace + "/" + q.Path.Tail
	}
	return q.Path.FullType() + "/" + q.Path.Tail
}

// Members returns the resources that a list asks for, oldest first.
func (q *Request) Members() []*Resource { return q.collection().list() }

func (q *Request) collection() *resourceList {
	key := typeKey{strings.ToLower(q.Path.Subscription), strings.ToLower(q.collectionType())}
	found := q.Resource.children[key.fullType]
	if q.Resource.Parent == nil {
		found = q.Cloud.byType[key]
	}
	return cmp.Or(found, &resourceList{})
}

func list(q *Request) (*Response, *Error) { return q.Page(q.collection().items, (*Resource).JSON) }
