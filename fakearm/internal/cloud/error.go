package cloud

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/azsim/azsim/fakearm/internal/armpath"
	"github.com/azsim/azsim/fakearm/internal/doc"
)

// Error is a refusal, or the reason that an operation failed.
type Error struct {
	Status                int
	Code, Message, Target string
	Details               []*Error
	RetryAfter            time.Duration
	// Gateway marks an error of Resource Manager's own, which no provider reshapes.
	Gateway bool
	// Bare marks an error that has no envelope, wherever it arises.
	Bare bool

	// gap names what the fake lacks, if that is the reason for the error.
	gap string
}

// Errorf returns an error.
func Errorf(status int, code, format string, args ...any) *Error {
	return &Error{Status: status, Code: code, Message: fmt.Sprintf(format, args...)}
}

// BadRequest returns an error with status 400.
func BadRequest(code, format string, args ...any) *Error {
	return Errorf(http.StatusBadRequest, code, format, args...)
}

// Conflict returns an error with status 409.
func Conflict(code, format string, args ...any) *Error {
	return Errorf(http.StatusConflict, code, format, args...)
}

// InvalidContent refuses a body that does not decode.
func InvalidContent(reason string) *Error {
	return BadRequest("InvalidRequestContent", "The request content was invalid and could not be deserialized: '%s'.", reason).FromGateway()
}

// Preempted is the error of an operation that a later one overtook.
func Preempted() *Error {
	return Conflict("OperationPreempted", "Operation execution has been preempted by a more recent operation.")
}

func (e *Error) Error() string { return e.Code + ": " + e.Message }

// At names the member that the error is about.
func (e *Error) At(target string) *Error {
	e.Target = target
	return e
}

// Because adds a detail.
func (e *Error) Because(code, format string, args ...any) *Error {
	e.Details = append(e.Details, Errorf(0, code, format, args...))
	return e
}

// FromGateway marks the error as Resource Manager's own.
func (e *Error) FromGateway() *Error {
	e.Gateway = true
	return e
}

// Cancels reports whether an operation with this error ends as Canceled.
func (e *Error) Cancels() bool {
	return e != nil && (e.Code == "OperationPreempted" || e.Code == Canceled)
}

func (e *Error) object(dialect *Dialect) doc.Object {
	object := doc.Object{"code": e.Code, "message": e.Message}
	if e.Target != "" {
		object["target"] = e.Target
	}
	details := []any{}
	for _, detail := range e.Details {
		details = append(details, detail.object(plainDialect))
	}
	if len(details) > 0 || dialect.AlwaysDetails {
		object["details"] = details
	}
	return object
}

// Response renders the error in Resource Manager's envelope.
func (e *Error) Response() *Response { return e.response(plainDialect) }

func (e *Error) response(dialect *Dialect) *Response {
	response := &Response{Status: e.Status, RetryAfter: e.RetryAfter, ErrorCode: e.Code}
	if e.Gateway {
		dialect = plainDialect
		response.SetHeader("X-Ms-Failure-Cause", "gateway")
	}
	body := doc.Object{"error": e.object(dialect)}
	if dialect.BareErrors || e.Bare {
		body = e.object(dialect)
		body["subcode"] = ""
	}
	response.Body = body.JSON()
	return response
}

func groupNotFound(group string) *Error {
	return Errorf(http.StatusNotFound, "ResourceGroupNotFound", "Resource group '%s' could not be found.", group).FromGateway()
}

// ResourceNotFound is the gateway's answer for a resource that it tracks.
func ResourceNotFound(path armpath.Path) *Error {
	types, names := strings.Split(path.Type, "/"), strings.Split(path.Name, "/")
	name := path.Namespace
	for i := range min(len(types), len(names)) {
		name += "/" + types[i] + "/" + names[i]
	}
	return Errorf(http.StatusNotFound, "ResourceNotFound",
		"The Resource '%s' under resource group '%s' was not found. For more details please go to https://aka.ms/ARMResourceNotFoundFix",
		name, path.Group).FromGateway()
}
