package cloud

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/azsim/azsim/fakearm/internal/armpath"
	"github.com/azsim/azsim/fakearm/internal/doc"
)

func (q *Request) pollURL(op *Operation, collection string) string {
	provider := ""
	if op.Path.Namespace != "" {
		provider = "/providers/" + op.Path.Namespace + "/locations/" + op.region
	}
	return q.Base + "/subscriptions/" + url.PathEscape(op.Path.Subscription) + provider + "/" + collection + "/" + op.ID +
		"?api-version=" + url.QueryEscape(q.APIVersion())
}

// StatusURL is the operation's Azure-AsyncOperation.
func (q *Request) StatusURL(op *Operation) string { return q.pollURL(op, op.dialect.Status) }

func (q *Request) resultURL(op *Operation) string {
	if op.dialect.Result == "" {
		return q.StatusURL(op) + "&monitor=true"
	}
	return q.pollURL(op, op.dialect.Result)
}

// Accepted answers 202 with the operation's polling URLs.
func (q *Request) Accepted(op *Operation) *Response {
	response := &Response{Status: http.StatusAccepted, RetryAfter: op.retryAfter, Operation: op}
	response.SetHeader("Location", q.resultURL(op))
	if op.dialect.Status != "" {
		response.SetHeader("Azure-Asyncoperation", q.StatusURL(op))
	}
	return response
}

// Written answers a PUT or PATCH with the resource and, if the request began
// an operation, its status URL.
func (q *Request) Written(r *Resource) *Response {
	response := &Response{Status: http.StatusOK, Resource: r}
	if q.Resource == nil {
		response.Status = http.StatusCreated
	}
	if op := q.begun; op != nil {
		response.Operation, response.RetryAfter = op, op.retryAfter
		response.SetHeader("Azure-Asyncoperation", q.StatusURL(op))
	}
	return response
}

// poll answers either polling URL. The status URL answers 200 even for a failure (recorded).
func (c *Cloud) poll(q *Request) (*Response, *Error) {
	op := c.operations[strings.ToLower(q.Path.Leaf())]
	if op == nil || !strings.EqualFold(op.Path.Subscription, q.Path.Subscription) {
		return nil, Errorf(http.StatusNotFound, "NotFound", "The operation '%s' was not found.", q.Path.Leaf())
	}
	if q.Method != http.MethodGet {
		return nil, q.methodNotAllowed()
	}
	if armpath.Last(q.Path.Type) == "operationResults" || q.Query.Has("monitor") {
		return q.result(op), nil
	}
	response, body := &Response{Status: http.StatusOK}, doc.Object{"status": op.Status}
	if op.dialect.Timed {
		body["name"], body["startTime"] = op.ID, Timestamp(op.Started)
	}
	if op.Status == InProgress {
		response.RetryAfter = op.retryAfter
	} else if op.dialect.Timed {
		body["endTime"] = Timestamp(op.endedAt)
	}
	if op.Status == Succeeded && op.Output != nil {
		body.Set("properties.output", op.Output)
	} else if op.Status != InProgress && op.Err != nil {
		body["error"] = op.Err.object(op.dialect)
	}
	response.Body = body.JSON()
	return response, nil
}

func (q *Request) result(op *Operation) *Response {
	switch {
	case op.Status == InProgress:
		response := &Response{Status: http.StatusAccepted, RetryAfter: op.retryAfter}
		response.SetHeader("Location", q.resultURL(op))
		return response
	case op.Err != nil:
		// Clients take 429 and 5xx for a failure of the poll, and would poll for ever.
		failure := *op.Err
		if failure.RetryAfter = 0; failure.Status >= http.StatusTooManyRequests || failure.Status == http.StatusRequestTimeout {
			failure.Status = http.StatusConflict
		}
		return failure.response(op.dialect)
	case op.Output != nil:
		return OK(op.Output)
	}
	return &Response{Status: http.StatusOK}
}
