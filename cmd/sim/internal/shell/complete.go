package shell

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// vocabulary holds the words that may follow a word, or two words. It is taken
// before each prompt, because the world is out of reach while the user types.
type vocabulary map[string][]string

func (s *shell) vocabulary() vocabulary {
	if !s.console.interactive() {
		return nil
	}
	words := vocabulary(s.session.Completions())
	for _, word := range []string{"", "help", "try", "bundled"} {
		words[word] = commandNames()
	}
	words["tell"] = slices.Collect(maps.Keys(details))
	return words
}

// complete extends the last word of text as far as is certain. If it can add
// nothing, it returns the choices.
func (v vocabulary) complete(text string) (completed string, choices []string) {
	start := strings.LastIndexByte(text, ' ') + 1
	partial := text[start:]
	for _, word := range v.after(strings.Fields(text[:start]), partial) {
		if !strings.HasPrefix(word, partial) {
			continue
		}
		// Offer one segment of a path at a time.
		if slash := strings.IndexByte(word[len(partial):], '/'); slash >= 0 {
			word = word[:len(partial)+slash+1]
		}
		choices = append(choices, word)
	}
	slices.Sort(choices)
	choices = slices.Compact(choices)
	if len(choices) == 0 {
		return text, nil
	}
	common := choices[0]
	for !strings.HasPrefix(choices[len(choices)-1], common) {
		common = common[:len(common)-1]
	}
	common = strings.ToValidUTF8(common, "")
	switch {
	case len(choices) == 1 && !strings.HasSuffix(common, "/") && !strings.HasPrefix(text, "set "):
		return text[:start] + common + " ", nil
	case len(common) > len(partial):
		return text[:start] + common, nil
	default:
		return text, choices
	}
}

func (v vocabulary) after(words []string, partial string) []string {
	if following, ok := v[strings.Join(words[max(len(words)-2, 0):], " ")]; ok && len(words) != 1 {
		return following
	}
	last := words[len(words)-1]
	if slices.Contains(takeFiles, last) {
		return slices.Concat(v[last], filesBeside(partial))
	}
	return v[last]
}

// filesBeside lists the folder that a partly typed path is in.
func filesBeside(partial string) []string {
	dir, _ := filepath.Split(partial)
	folder, _ := expandHome(dir) // a folder that cannot be found or read offers nothing
	entries, _ := os.ReadDir(filepath.Clean(folder))
	var paths []string
	for _, entry := range entries {
		if entry.IsDir() {
			paths = append(paths, dir+entry.Name()+"/")
		} else {
			paths = append(paths, dir+entry.Name())
		}
	}
	return paths
}
