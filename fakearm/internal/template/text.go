package template

import (
	"crypto/sha256"
	"encoding/base32"
	"encoding/base64"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
)

// textFunctions take or give strings. Those that take arrays too are among the collectionFunctions.
var textFunctions = map[string]function{
	"string":     {1, 1, func(c *call) any { return display(c.values[0]) }},
	"toLower":    {1, 1, func(c *call) any { return strings.ToLower(c.text(0)) }},
	"toUpper":    {1, 1, func(c *call) any { return strings.ToUpper(c.text(0)) }},
	"trim":       {1, 1, func(c *call) any { return strings.TrimSpace(c.text(0)) }},
	"startsWith": {2, 2, func(c *call) any { return strings.HasPrefix(strings.ToLower(c.text(0)), strings.ToLower(c.text(1))) }},
	"endsWith":   {2, 2, func(c *call) any { return strings.HasSuffix(strings.ToLower(c.text(0)), strings.ToLower(c.text(1))) }},
	"substring":  {2, 3, substring},
	"replace":    {3, 3, replace},
	"padLeft":    {2, 3, padLeft},
	"format":     {1, many, format},
	"split":      {2, 2, split},
	"join":       {2, 2, join},

	"base64":         {1, 1, func(c *call) any { return base64.StdEncoding.EncodeToString([]byte(c.text(0))) }},
	"base64ToString": {1, 1, func(c *call) any { return c.decoded() }},
	"base64ToJson":   {1, 1, func(c *call) any { return c.parsed(c.decoded()) }},
	"json":           {1, 1, func(c *call) any { return c.parsed(c.text(0)) }},
	"uriComponent":   {1, 1, func(c *call) any { return strings.ReplaceAll(url.QueryEscape(c.text(0)), "+", "%20") }},
	"uri":            {2, 2, uri},

	// These two have the form of Azure's results, and other values.
	"guid": {1, many, func(c *call) any { return uuid.NewSHA1(uuid.Nil, []byte(strings.Join(c.texts(), "-"))).String() }},
	"uniqueString": {1, many, func(c *call) any {
		sum := sha256.Sum256([]byte(strings.Join(c.texts(), "-")))
		return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:13])
	}},
}

func substring(c *call) any {
	text, start := []rune(c.text(0)), c.number(1)
	length := len(text) - start
	if len(c.values) == 3 {
		length = c.number(2)
	}
	if start < 0 || length < 0 || length > len(text)-start {
		return c.failf("cannot take %d characters at %d from a string of %d", length, start, len(text))
	}
	return string(text[start : start+length])
}

func replace(c *call) any {
	text, old, replacement := c.text(0), c.text(1), c.text(2)
	if !c.affords(strings.Count(text, old) * len(replacement)) {
		return nil
	}
	return strings.ReplaceAll(text, old, replacement)
}

func padLeft(c *call) any {
	text, length, padding := display(c.values[0]), max(c.number(1), 0), " "
	if len(c.values) == 3 {
		padding = c.text(2)
	}
	if len([]rune(padding)) != 1 {
		return c.failf("pads with one character")
	}
	if !c.affords(length) {
		return nil
	}
	return strings.Repeat(padding, max(0, length-len([]rune(text)))) + text
}

var placeholder = regexp.MustCompile(`\{\{|\}\}|\{\d+(?:[,:][^}]*)?\}`)

func format(c *call) any {
	return placeholder.ReplaceAllStringFunc(c.text(0), func(match string) string {
		if len(match) == 2 {
			return match[:1]
		}
		i, err := strconv.Atoi(match[1 : len(match)-1])
		switch {
		case err != nil:
			c.result(nil, cloud.NotModelled("widths and number formats in the template function format"))
		case i >= len(c.values)-1:
			c.failf("has no argument for %s", match)
		case c.err == nil && c.affords(size(c.values[i+1])):
			return display(c.values[i+1])
		}
		return ""
	})
}

func split(c *call) any {
	delimiters, several := c.values[1].([]any)
	if !several {
		delimiters = []any{c.text(1)}
	}
	parts := []string{c.text(0)}
	for _, delimiter := range delimiters {
		if doc.Scalar(delimiter) == "" || !c.affords(len(c.text(0))) {
			continue
		}
		var finer []string
		for _, part := range parts {
			finer = append(finer, strings.Split(part, doc.Scalar(delimiter))...)
		}
		parts = finer
	}
	return doc.Array(parts)
}

func join(c *call) any {
	var texts []string
	for _, item := range c.list(0) {
		texts = append(texts, display(item))
	}
	if !c.affords(len(texts) * len(c.text(1))) {
		return nil
	}
	return strings.Join(texts, c.text(1))
}

func (c *call) decoded() string {
	data, err := base64.StdEncoding.DecodeString(c.text(0))
	if err != nil {
		c.failf("needs base64: %v", err)
	}
	return string(data)
}

func (c *call) parsed(text string) any {
	holder, err := doc.Parse(StrictJSON([]byte(`{"value":` + text + "\n}")))
	if err != nil {
		return c.failf("needs JSON: %v", err)
	}
	return holder["value"]
}

func uri(c *call) any {
	base, err := url.Parse(c.text(0))
	if err == nil {
		base, err = base.Parse(c.text(1))
	}
	if err != nil {
		return c.failf("needs URIs: %v", err)
	}
	return base.String()
}
