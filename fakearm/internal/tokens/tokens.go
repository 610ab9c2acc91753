// Package tokens is the part that the fake's small parsers share.
package tokens

import (
	"cmp"

	"github.com/azsim/azsim/fakearm/internal/cloud"
)

// A Cursor moves through the tokens of one text. After an error it has none left,
// so a parser need not check for errors to come to an end.
type Cursor struct {
	Rest []string
	// Complain describes a token that is out of place. The empty one is the end of the text.
	Complain func(token string) *cloud.Error
	// Err is the first error.
	Err *cloud.Error
}

// Next consumes a token. At the end it returns the empty one.
func (c *Cursor) Next() (token string) {
	if len(c.Rest) > 0 {
		token, c.Rest = c.Rest[0], c.Rest[1:]
	}
	return token
}

// Take consumes the next token if it is the one wanted.
func (c *Cursor) Take(want string) bool {
	found := len(c.Rest) > 0 && c.Rest[0] == want
	if found {
		c.Next()
	}
	return found
}

// Expect fails unless the next token is the one wanted.
func (c *Cursor) Expect(want string) {
	if !c.Take(want) {
		c.Refuse(c.Next())
	}
}

// Refuse fails for a token that is out of place.
func (c *Cursor) Refuse(token string) { c.Fail(c.Complain(token)) }

// Fail ends the text with an error, unless an earlier one has.
func (c *Cursor) Fail(err *cloud.Error) { c.Err, c.Rest = cmp.Or(c.Err, err), nil }
