// Package armselect is the one matcher of requests to Azure. Faults in Go, through
// /_sim and in scripts use it, and so do a script's expectations.
package armselect

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/azsim/azsim/internal/armtype"
	"github.com/azsim/azsim/internal/glob"
)

const (
	// Write is the method that stands for any but GET and HEAD.
	Write = "WRITE"
	// None is the pattern for a request that has no action, or no resource group.
	None = "-"
	// Outsider is the caller of changes made from outside, as in the portal.
	Outsider = "outsider"
	// User is the test or script. It makes the Outsider's changes, so it selects them too.
	User = "user"

	loginType = "login"
)

// Methods returns what a selector's Method may be.
func Methods() []string {
	return []string{
		http.MethodGet, http.MethodHead, http.MethodPut, http.MethodPatch, http.MethodPost, http.MethodDelete, Write,
	}
}

// A Call is a request to Azure, or the operation that it started. Group, Type, Name
// and Action are those of fakearm.Target.
type Call struct {
	Method, Caller            string
	Group, Type, Name, Action string
}

// A Selector picks out calls. Each field but Method is a pattern, case does not
// matter, and an empty field matches everything.
type Selector Call

// ParseTarget reads TYPE/NAME/TYPE/NAME, in which the last name may be left out,
// as a selector's Type and Name.
func ParseTarget(text string) (Selector, error) {
	if text == "" {
		return Selector{}, nil
	}
	var types, names []string
	for pair := range slices.Chunk(strings.Split(text, "/"), 2) {
		if slices.Contains(pair, "") {
			return Selector{}, fmt.Errorf("target %.80q has an empty part; want TYPE/NAME/TYPE/NAME", text)
		}
		types, names = append(types, pair[0]), append(names, pair[1:]...)
	}
	s := Selector{Type: strings.Join(types, "/"), Name: strings.Join(names, "/")}
	return s, s.Validate()
}

// Matches reports whether the selector picks the call. A login is picked only by its type.
func (s Selector) Matches(c Call) bool {
	if c.Type == loginType && (s.Type == "" || s.Type == "*") {
		return false
	}
	return s.matchesMethod(c.Method) && glob.Selects(s.Type, c.Type) && s.matchesName(c.Name) &&
		matchesOptional(s.Action, c.Action) && matchesOptional(s.Group, c.Group) &&
		(glob.Selects(s.Caller, c.Caller) || c.Caller == Outsider && strings.EqualFold(s.Caller, User))
}

// Strikes is Matches for a fault. Changes from outside set a scene, so a fault spares
// them unless it names their caller.
func (s Selector) Strikes(c Call) bool {
	return s.Matches(c) && (c.Caller != Outsider || s.NamesOutsider())
}

// NamesOutsider reports whether Caller is exactly a name of whoever makes changes from outside.
func (s Selector) NamesOutsider() bool {
	return strings.EqualFold(s.Caller, Outsider) || strings.EqualFold(s.Caller, User)
}

func (s Selector) matchesMethod(method string) bool {
	if strings.EqualFold(s.Method, Write) {
		return method != http.MethodGet && method != http.MethodHead
	}
	return s.Method == "" || strings.EqualFold(s.Method, method)
}

// matchesName lets a child type with only its parent's name pick each child, as well as their list.
func (s Selector) matchesName(name string) bool {
	if glob.Selects(s.Name, name) {
		return true
	}
	given, parts := strings.Count(s.Name, "/")+1, strings.Split(name, "/")
	return given <= strings.Count(s.Type, "/") && given < len(parts) && glob.Match(s.Name, strings.Join(parts[:given], "/"))
}

func matchesOptional(pattern, value string) bool {
	return pattern == None && value == "" || glob.Selects(pattern, value)
}

// Validate reports what would keep the selector from ever matching.
func (s Selector) Validate() error {
	if s.Method != "" && !slices.Contains(Methods(), strings.ToUpper(s.Method)) {
		return fmt.Errorf("unknown method %.40q; want one of %s", s.Method, strings.Join(Methods(), ", "))
	}
	if strings.Contains(s.Type, ".") {
		return fmt.Errorf("type %.80q names a provider; leave that out, as in virtualNetworks/subnets", s.Type)
	}
	return glob.Check(s.Caller, s.Group, s.Type, s.Name, s.Action)
}

var (
	typeWord   = regexp.MustCompile(`^[A-Za-z]\w*$`)
	methodWord = regexp.MustCompile(`^[A-Z]{2,7}$`)
)

// CheckSpelling refuses a type or an action that nearly spells a well-known one. It is
// for text that people type; Azure has many more words than it knows.
func (s Selector) CheckSpelling() error {
	var err error
	if glob.IsPlain(s.Action) {
		err = armtype.CheckAction(s.Action)
	}
	for word := range strings.SplitSeq(s.Type, "/") {
		switch {
		case word == "" || !glob.IsPlain(word):
		case !typeWord.MatchString(word):
			return fmt.Errorf("%.40q is not a resource type; want TYPE/NAME, such as virtualMachineScaleSets/workers", word)
		case methodWord.MatchString(s.Type) && s.Name == "" && !armtype.IsCommon(word):
			// A misspelt method would pass for a type, and match nothing.
			return fmt.Errorf("%.40q is neither a method nor a resource type", word)
		default:
			err = cmp.Or(err, armtype.Check(word))
		}
	}
	return err
}
