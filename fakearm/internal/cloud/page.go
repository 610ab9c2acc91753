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

// Page answers with one page of resources, which must be oldest first. It leaves
// out those that render as nil. The skip token names a position in that order,
// so no change makes a list skip an item, and a page costs only its own length.
func (q *Request) Page(resources []*Resource, render func(*Resource) []byte) (*Response, *Error) {
	if token := q.Query.Get("$skipToken") + q.Query.Get("$skiptoken"); token != "" {
		text, _ := base64.RawURLEncoding.DecodeString(token) // a bad token is no number either
		first, err := strconv.ParseUint(string(text), 10, 64)
		if err != nil {
			return nil, BadRequest("InvalidSkipToken", "The skip token '%s' is not valid.", token).FromGateway()
		}
		resources = resources[sort.Search(len(resources), func(i int) bool { return resources[i].sequence >= first }):]
	}
	size := q.Cloud.config.PageSize
	if top, err := strconv.Atoi(q.Query.Get("$top")); err == nil && top > 0 {
		size = min(size, top)
	}
	response := &Response{Status: http.StatusOK}
	for _, r := range resources {
		if r.gone {
			continue
		}
		item := render(r)
		if item != nil && len(response.Items) == size {
			response.NextLink = q.nextLink(r)
			break
		} else if item != nil {
			response.Items = append(response.Items, item)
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

func (q *Request) nextLink(first *Resource) string {
	query := maps.Clone(q.Query)
	query.Del("$skiptoken")
	query.Set("$skipToken", base64.RawURLEncoding.EncodeToString(strconv.AppendUint(nil, first.sequence, 10)))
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
