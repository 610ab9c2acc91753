package azure

import (
	"errors"
	"net/http"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/tidwall/gjson"
)

// Error is a refusal or a failed operation. Unlike the SDK's error, which dumps
// the whole reply, it fits on a line and so in a condition.
type Error struct {
	What    string // such as "PUT virtualMachines/demo"
	Status  int    // 200 for an operation that was accepted and then failed
	Code    string
	Message string
}

func (e *Error) Error() string {
	return strings.TrimSuffix(e.What+": "+e.Code+": "+e.Message, ": ")
}

func explain(what string, err error) error {
	reply, ok := errors.AsType[*azcore.ResponseError](err)
	if !ok {
		return err
	}
	explained := &Error{What: what, Status: reply.StatusCode, Code: reply.ErrorCode}
	if explained.Code == "" {
		explained.Code = "UnknownError"
	}
	if body, err := runtime.Payload(reply.RawResponse); err == nil {
		// AKS leaves out the envelope.
		explained.Message = gjson.GetBytes(body, "[error.message,message].0").String()
	}
	return explained
}

// Status returns the HTTP status of an [Error], and zero for any other error.
func Status(err error) int {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Status
	}
	return 0
}

// Code returns the code of an [Error], and "" for any other error.
func Code(err error) string {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return ""
}

// IsNotFound reports whether ARM answered 404.
func IsNotFound(err error) bool { return Status(err) == http.StatusNotFound }
