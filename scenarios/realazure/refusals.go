package realazure

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/harness/trace"
)

// mostRefusals is how many times in a row one write may meet one permanent refusal.
const mostRefusals = 5

// temporary matches the codes with which Azure refuses a write that it will take later.
var temporary = regexp.MustCompile(`InUse|CannotBeDeleted|CannotDelete|InProgress|BeingDeleted|NotProvisioned|Etag|` +
	`^(Conflict|OperationNotAllowed|NicReservedForAnotherVm|PrincipalNotFound|InvalidResourceReference|ExpiredAuthenticationToken|` +
	`(Parent)?Resource(Group)?NotFound|NotFound)$`)

// A refusedWrite is a write and the permanent refusal that it met. Its code is empty if it met none.
type refusedWrite struct{ method, path, code string }

func refusalOf(e trace.Event) refusedWrite {
	write := refusedWrite{method: e.Verb, path: strings.ToLower(e.Object)}
	switch status := e.ARM.Status; status {
	case http.StatusRequestTimeout, http.StatusPreconditionFailed, http.StatusTooManyRequests:
	default:
		code := cmp.Or(errorMember(e, "code"), http.StatusText(status))
		// Quota is refused with the code that a busy resource has too.
		if status/100 == 4 && (!temporary.MatchString(code) || strings.Contains(errorMember(e, "message"), " quota")) {
			write.code = code
		}
	}
	return write
}

// errorMember reads a reply's error, which AKS sends without an envelope.
func errorMember(e trace.Event, name string) string {
	return cmp.Or(gjson.GetBytes(e.ARM.ReplyBody, "error."+name).Str, gjson.GetBytes(e.ARM.ReplyBody, name).Str)
}

// refusals notices when a controller keeps sending what Azure will never take. It would go
// on until the time limit, while all that exists already costs money.
type refusals struct {
	// endured are those that the scenario brings about and survives.
	endured map[refusedWrite]bool

	mutex sync.Mutex
	// streaks is keyed by a write without a code.
	streaks map[refusedWrite]streak
}

type streak struct {
	code   string
	length int
}

// observe returns an error once a write has been refused too often.
func (r *refusals) observe(e trace.Event) error {
	if e.Kind != trace.KindARM || e.ARM == nil || !e.IsWriteRequest() || e.ARM.Status == http.StatusTooManyRequests {
		return nil
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	refused := refusalOf(e)
	write := refusedWrite{method: refused.method, path: refused.path}
	if refused.code == "" || r.endured[refused] {
		delete(r.streaks, write)
		return nil
	}
	s := r.streaks[write]
	if s.code != refused.code {
		s = streak{code: refused.code}
	}
	s.length++
	if r.streaks[write] = s; s.length < mostRefusals {
		return nil
	}
	return fmt.Errorf("%s %s was refused %d times in a row with %d %s: %s",
		e.Verb, e.Target(), s.length, e.ARM.Status, s.code, errorMember(e, "message"))
}
