package manifest

import (
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// documents parses the text as a stream of JSON values or of YAML documents.
func (s *source) documents() ([]*yaml.Node, error) {
	documents, jsonErr := s.jsonDocuments()
	if jsonErr != nil {
		var err error
		if documents, err = yamlDocuments(s.text); err != nil {
			if strings.HasSuffix(strings.ToLower(s.name), ".json") {
				return nil, errors.Join(s.report(nil), jsonErr)
			}
			return nil, errors.Join(s.report(nil), s.yamlError(err))
		}
	}
	return documents, s.unresolved(documents)
}

func yamlDocuments(text string) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		documents = append(documents, document.Content...)
	}
}

var yamlErrorPrefix = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

// yamlError finds the line at fault. The library names the start of the
// enclosing block, which can be far above, so this looks from there for the
// shortest run of lines that fails in the same way.
func (s *source) yamlError(err error) error {
	from, cause := 0, err.Error()
	if match := yamlErrorPrefix.FindStringSubmatch(cause); match != nil {
		named, _ := strconv.Atoi(match[1])
		from, cause = max(named-1, 0), cause[len(match[0]):]
	}
	lines := strings.SplitAfter(s.text, "\n")
	from = min(from, len(lines)-1)
	at := from + sort.Search(len(lines)-1-from, func(n int) bool {
		_, err := yamlDocuments(strings.Join(lines[:from+n+1], ""))
		return err != nil && strings.HasSuffix(err.Error(), cause)
	})
	return s.errorf(at+1, "invalid YAML: %s%s", cause, pastingHint(lines[max(at-1, 0)], lines[at]))
}

// pastingHint names what pasting from a web page or a chat does to YAML.
func pastingHint(previous, line string) string {
	indent := line[:len(line)-len(strings.TrimLeft(line, " \t\u00a0"))]
	switch {
	case strings.Contains(indent, "\t"):
		return " (the line is indented with a tab; YAML needs spaces)"
	case strings.Contains(indent, "\u00a0"):
		return " (the line is indented with no-break spaces; YAML needs plain ones)"
	case strings.Contains(previous+line, ":\u00a0"):
		return " (a colon on this line or the one before has a no-break space after it; YAML needs a plain one)"
	case strings.HasPrefix(line, "```"):
		return " (the line is a Markdown fence; remove it)"
	default:
		return ""
	}
}

// jsonDocuments exists because YAML parsers refuse some JSON: values one after
// another, as jq prints them, and surrogate pairs.
func (s *source) jsonDocuments() ([]*yaml.Node, error) {
	reader := jsonReader{Decoder: json.NewDecoder(strings.NewReader(s.text)), text: s.text, line: 1}
	reader.UseNumber()
	var documents []*yaml.Node
	for strings.TrimSpace(s.text[reader.InputOffset():]) != "" {
		document, err := reader.node(0)
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		if err != nil {
			return nil, s.errorf(reader.line, "invalid JSON: %v", err)
		}
		documents = append(documents, document)
	}
	return documents, nil
}

type jsonReader struct {
	*json.Decoder
	text   string
	offset int64 // the position that line describes
	line   int
}

func (r *jsonReader) token() (json.Token, error) {
	token, err := r.Token()
	r.line += strings.Count(r.text[r.offset:r.InputOffset()], "\n")
	r.offset = r.InputOffset()
	return token, err
}

func (r *jsonReader) node(depth int) (*yaml.Node, error) {
	token, err := r.token()
	if err != nil {
		return nil, err
	}
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: r.line}
	switch token := token.(type) {
	case string:
		node.Value, node.Style = token, yaml.DoubleQuotedStyle
	case json.Number:
		node.Value = token.String()
	case bool:
		node.Value = strconv.FormatBool(token)
	case json.Delim:
		if depth > maxDepth {
			return nil, errTooDeep
		}
		node.Kind = yaml.SequenceNode
		if token == '{' {
			node.Kind = yaml.MappingNode
		}
		for r.More() {
			item, err := r.node(depth + 1)
			if err != nil {
				return nil, err
			}
			node.Content = append(node.Content, item)
		}
		_, err = r.token()
	}
	return node, err
}
