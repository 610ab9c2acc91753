package pod

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// A Root is the folder that a program takes for "/".
type Root struct {
	Folder  string
	written Files
}

const rootPrefix = "azsim-root-"

// NewRoot makes a root that has only the harmless devices.
func NewRoot() (*Root, error) {
	// Making and removing it is several times cheaper in memory, where a kubelet also keeps Secrets.
	folder, err := os.MkdirTemp(cmp.Or(os.Getenv("TMPDIR"), "/dev/shm"), rootPrefix)
	if err != nil {
		folder, err = os.MkdirTemp("", rootPrefix)
	}
	if err != nil {
		return nil, err
	}
	r := &Root{Folder: folder}
	err = os.Mkdir(r.path("/dev"), 0o700)
	for _, device := range []string{"/dev/null", "/dev/stdout", "/dev/stderr"} {
		err = errors.Join(err, os.Symlink(device, r.path(device)))
	}
	if err != nil {
		return nil, errors.Join(err, r.Remove())
	}
	return r, nil
}

// Sync writes files, and removes those of the last call that are no longer among them.
func (r *Root) Sync(files Files) error {
	var errs []error
	for name := range r.written {
		if _, kept := files[name]; !kept && !strings.HasSuffix(name, "/") {
			errs = append(errs, os.RemoveAll(r.path(name)))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if old, there := r.written[name]; there && bytes.Equal(old, files[name]) {
			continue
		}
		folder, file := path.Split(name)
		err := os.MkdirAll(r.path(folder), 0o700)
		if err == nil && file != "" {
			err = os.WriteFile(r.path(name), files[name], 0o600)
		}
		errs = append(errs, err)
	}
	r.written = files
	return errors.Join(errs...)
}

// Remove deletes the root and all that the program put there.
func (r *Root) Remove() error { return os.RemoveAll(r.Folder) }

// path stays below the root, whatever dots a manifest holds.
func (r *Root) path(name string) string {
	return filepath.Join(r.Folder, filepath.FromSlash(path.Join("/", name)))
}
