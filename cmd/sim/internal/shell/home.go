package shell

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/azsim/azsim/internal/input"
)

// takeFiles are the commands whose first argument is a path.
var takeFiles = []string{"apply", "install", "save", "kubeconfig"}

// expandHome reads a leading ~ as a system's shell would, had it been given the path.
func expandHome(path string) (string, error) {
	first, rest, _ := strings.Cut(filepath.ToSlash(path), "/")
	switch {
	case !strings.HasPrefix(first, "~") || first == path && path != "~":
		return path, nil
	case first != "~":
		return path, input.Errorf(path, 0, "only your own home folder can be written as ~; give the whole path")
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return path, input.Errorf(path, 0, "%w", err)
	}
	return filepath.Join(home, rest), nil
}
