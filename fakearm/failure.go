package fakearm

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/azsim/azsim/fakearm/internal/armpath"
	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/throttle"
)

// usualErrors pairs statuses with codes. A status alone takes its first code here.
var usualErrors = []cloud.Error{
	{Status: 400, Code: "BadRequest", Message: "The request is invalid."},
	{Status: 400, Code: "InvalidParameter", Message: "A parameter has an invalid value."},
	{Status: 400, Code: "InvalidResourceReference", Message: "A referenced resource was not found."},
	{Status: 400, Code: "NicReservedForAnotherVm", Message: "Nic(s) in request is reserved for another Virtual Machine for 180 seconds."},
	{Status: 400, Code: "PrincipalNotFound", Message: "The principal does not exist in the directory."},
	{Status: 401, Code: "InvalidAuthenticationToken", Message: "The access token is invalid."},
	{Status: 401, Code: "ExpiredAuthenticationToken", Message: "The access token has expired."},
	{Status: 403, Code: "AuthorizationFailed", Message: "The client does not have authorization to perform the action over the scope."},
	{Status: 403, Code: "RequestDisallowedByPolicy", Message: "The resource was disallowed by policy."},
	{Status: 404, Code: "ResourceNotFound", Message: "The resource was not found."},
	{Status: 404, Code: "ResourceGroupNotFound", Message: "The resource group could not be found."},
	{Status: 404, Code: "NotFound", Message: "The entity was not found in this Azure location."},
	{Status: 409, Code: "Conflict", Message: "The request failed due to conflict with a concurrent request."},
	{Status: 409, Code: "OperationNotAllowed", Message: "The operation is not allowed."},
	{Status: 409, Code: "AnotherOperationInProgress", Message: "Another operation on this or dependent resource is in progress."},
	{Status: 409, Code: "RoleAssignmentExists", Message: "The role assignment already exists."},
	{Status: 409, Code: "SkuNotAvailable", Message: "The requested VM size is currently not available in this location."},
	{
		Status: 409, Code: "AllocationFailed",
		Message: "Allocation failed. We do not have sufficient capacity for the requested VM size in this region.",
	},
	{
		Status: 409, Code: "ZonalAllocationFailed",
		Message: "Allocation failed. We do not have sufficient capacity for the requested VM size in this zone.",
	},
	{
		Status: 409, Code: "OverconstrainedAllocationRequest",
		Message: "Allocation failed. VM(s) with the given constraints cannot be allocated.",
	},
	{Status: 409, Code: "VMExtensionProvisioningError", Message: "VM has reported a failure when processing an extension."},
	*cloud.Preempted(),
	{Status: 412, Code: "PreconditionFailed", Message: "Precondition failed."},
	{
		Status: 429, Code: "SubscriptionRequestsThrottled",
		Message: "Number of requests for the subscription exceeded. Please try again later.",
	},
	{Status: 429, Code: "RetryableError", Message: "A retryable error occurred."},
	{Status: 429, Code: "TooManyRequests", Message: "Too many requests have been received."},
	{Status: 500, Code: "InternalServerError", Message: "Encountered internal server error."},
	{Status: 500, Code: "InternalExecutionError", Message: "An internal execution error occurred. Please retry later."},
	{Status: 503, Code: "ServerTimeout", Message: "The request timed out."},
	{Status: 504, Code: "GatewayTimeout", Message: "The gateway did not receive a response within the specified time period."},
}

// failure completes the rule's error as Azure would send it for a path.
func (r Rule) failure(path armpath.Path) *cloud.Error {
	err := &cloud.Error{Status: r.Status, Code: r.Code, Message: r.Message, RetryAfter: r.RetryAfter}
	if err.Status == 0 && err.Code == "" {
		err.Status = http.StatusInternalServerError
	}
	if err.Status == http.StatusTooManyRequests && path.Namespace == "Microsoft.Compute" &&
		(err.Code == "" || err.Code == "OperationNotAllowed") {
		usual := throttle.ComputeRefusal().Because("TooManyRequests", "{}")
		err.Code, err.Message, err.Details = usual.Code, cmp.Or(err.Message, usual.Message), usual.Details
	}
	for _, usual := range usualErrors {
		if usual.Code == err.Code || err.Code == "" && usual.Status == err.Status {
			err.Status, err.Code, err.Message = cmp.Or(err.Status, usual.Status), usual.Code, cmp.Or(err.Message, usual.Message)
			break
		}
	}
	err.Status = cmp.Or(err.Status, http.StatusBadRequest)
	err.Code = cmp.Or(err.Code, strings.ReplaceAll(http.StatusText(err.Status), " ", ""), "Error")
	err.Message = cmp.Or(err.Message, "The request failed with "+err.Code+".")
	if err.Status == http.StatusTooManyRequests {
		err.RetryAfter = cmp.Or(err.RetryAfter, 10*time.Second)
	}
	return err
}
