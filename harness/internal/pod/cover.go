package pod

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"github.com/azsim/azsim/internal/output"
)

// CoverPath is a program's GOCOVERDIR.
const CoverPath = "/var/run/azsim/cover"

// KeepCoverage copies the coverage data that a program has left to a folder, which
// other lives and other processes may be adding to.
func (r *Root) KeepCoverage(folder string) error {
	entries, err := os.ReadDir(r.path(CoverPath))
	for _, entry := range entries {
		data, readErr := os.ReadFile(filepath.Join(r.path(CoverPath), entry.Name()))
		switch words := strings.Split(entry.Name(), "."); {
		case readErr != nil:
			err = errors.Join(err, readErr)
		case words[0] == "covmeta": // it is the same for every life of one build
			err = errors.Join(err, output.WriteFile(filepath.Join(folder, entry.Name()), data, 0o666))
		case words[0] == "covcounters" && len(words) == 4:
			// Its name ends in a process ID and a time, which in a simulation are the same in every run.
			name := fmt.Sprintf("%s.%s.%d.%d", words[0], words[1], os.Getpid(), rand.Int64())
			err = errors.Join(err, output.WriteFile(filepath.Join(folder, name), data, 0o666))
		}
	}
	return err
}
