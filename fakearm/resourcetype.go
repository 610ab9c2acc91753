package fakearm

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
	"github.com/azsim/azsim/fakearm/internal/generic"
)

// A ResourceType is a type of your own, for [Options.Types]. The fake stores its
// resources, lists and tags them, runs their operations, and applies faults to them.
//
// Its functions are called while the server is locked, and must not call the server.
type ResourceType struct {
	// Name is like "Contoso.Widgets/widgets", or "Contoso.Widgets/widgets/parts" for a
	// child. A type that the fake already has is replaced.
	Name string
	// Create, Update and Delete are the usual lengths of its operations. With zero, the
	// request takes effect at once, and has no operation that a fault could fail.
	Create, Update, Delete time.Duration
	// Defaults is a JSON object. Its members, at every depth, are added to a document that lacks them.
	Defaults string
	// Write, if set, is called for each PUT and PATCH. It may edit the document, or refuse the request.
	Write func(*Change) error
	// Actions are keyed by the last word of their POST, such as "restart".
	Actions map[string]Action
}

// An Action is what a POST to a resource of a [ResourceType] does.
type Action struct {
	// Duration is the usual length of its operation. With zero it has none.
	Duration time.Duration
	// Run, if set, is called when the request arrives. It may edit the document, and
	// return a result or refuse the request. Edits and result count only if the action succeeds.
	Run func(*Change) (result map[string]any, err error)
}

// A Change is a write or an action that a [ResourceType] is asked about. Its maps
// are its own, and hold what encoding/json decodes.
type Change struct {
	// Target says which resource it is.
	Target Target
	// Document is what will be stored: the body of a PUT, the result of a PATCH, or for an
	// action the stored document. It lacks id, name, type and provisioningState.
	Document map[string]any
	// Previous is the stored document. It is nil for a new resource.
	Previous map[string]any
	// Arguments is the body of an action's POST, or nil.
	Arguments map[string]any
}

// A Refusal is an error that says how Azure would answer. Any other error from the
// functions of a [ResourceType] is sent as 400 BadRequest.
type Refusal struct {
	// Status is an HTTP status from 400 to 599. Any other means 400.
	Status int
	// Code and Message are those of the error that the client gets.
	Code, Message string
}

// Error returns the code and the message.
func (r *Refusal) Error() string { return r.Code + ": " + r.Message }

var (
	typeName   = regexp.MustCompile(`^\w+(\.\w+)+(/\w+)+$`)
	actionName = regexp.MustCompile(`^\w+$`)
)

func checkTypes(types []ResourceType) error {
	for i, t := range types {
		err := t.check()
		if slices.ContainsFunc(types[:i], func(other ResourceType) bool { return strings.EqualFold(other.Name, t.Name) }) {
			err = errors.New("it is given twice")
		}
		if err != nil {
			return fmt.Errorf("fakearm: resource type %q: %w", t.Name, err)
		}
	}
	return nil
}

func (t ResourceType) check() error {
	switch {
	case !typeName.MatchString(t.Name):
		return errors.New("want a name such as Contoso.Widgets/widgets")
	case strings.HasPrefix(strings.ToLower(t.Name), "microsoft.resources/"):
		return errors.New("the types of Microsoft.Resources cannot be replaced")
	case min(t.Create, t.Update, t.Delete) < 0:
		return errors.New("a duration is negative")
	}
	if _, err := doc.Parse([]byte(cmp.Or(t.Defaults, "{}"))); err != nil {
		return fmt.Errorf("its defaults: %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(t.Actions)) {
		if !actionName.MatchString(name) || t.Actions[name].Duration < 0 {
			return fmt.Errorf("the action %q must be one word, with a duration that is not negative", name)
		}
	}
	return nil
}

// generic converts a type that has been checked.
func (t ResourceType) generic() generic.Type {
	converted := generic.Type{
		Name: t.Name, Create: t.Create, Update: t.Update, Delete: t.Delete,
		Defaults: doc.Must(cmp.Or(t.Defaults, "{}")), Actions: map[string]generic.Action{},
	}
	if t.Write != nil {
		converted.Write = func(q *cloud.Request) *cloud.Error {
			_, err := ask(q, q.Body, func(change *Change) (map[string]any, error) { return nil, t.Write(change) })
			return err
		}
	}
	for name, action := range t.Actions {
		run := func(q *cloud.Request, document doc.Object) (doc.Object, *cloud.Error) {
			if action.Run == nil {
				return nil, nil
			}
			return ask(q, document, action.Run)
		}
		converted.Actions[name] = generic.Action{Duration: action.Duration, Run: run}
	}
	return converted
}

// ask calls a user's function, and puts its edits into the document.
func ask(q *cloud.Request, document doc.Object, function func(*Change) (map[string]any, error)) (doc.Object, *cloud.Error) {
	change := &Change{Target: describe(q.Method, q.Path), Document: toUser(document), Previous: toUser(q.Old())}
	if q.Method == http.MethodPost {
		change.Arguments = toUser(q.Body)
	}
	result, err := function(change)
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		status := refusal.Status
		if status < 400 || status > 599 {
			status = http.StatusBadRequest
		}
		return nil, &cloud.Error{Status: status, Code: cmp.Or(refusal.Code, "BadRequest"), Message: refusal.Message}
	} else if err != nil {
		return nil, cloud.BadRequest("BadRequest", "%v", err)
	}
	edited, editErr := fromUser(change.Document)
	answer, answerErr := fromUser(result)
	if err := cmp.Or(editErr, answerErr); err != nil {
		return nil, cloud.Errorf(http.StatusInternalServerError, "InternalServerError",
			"The type %s gave what is not JSON: %v.", q.Path.FullType(), err)
	}
	clear(document)
	maps.Copy(document, edited.Clone())
	return answer, nil
}

func toUser(document doc.Object) (decoded map[string]any) {
	_ = json.Unmarshal(document.JSON(), &decoded) // it fails only for a number beyond float64, which becomes null
	return decoded
}

func fromUser(document map[string]any) (doc.Object, error) {
	if document == nil {
		return nil, nil
	}
	data, err := json.Marshal(document)
	if err != nil {
		return nil, err
	}
	return doc.Parse(data)
}
