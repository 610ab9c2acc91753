// Package output writes files whole or not at all.
package output

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// WriteFile puts data at path as Write does.
func WriteFile(path string, data []byte, perm fs.FileMode) error {
	return Write(path, perm, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// Write puts at path whatever write produces, creating missing folders. Readers
// see the old file or the whole new one, and any failure leaves the old one. A
// symbolic link is followed; a device or pipe, such as /dev/stdout, is written
// in place, because renaming would replace it.
func Write(path string, perm fs.FileMode, write func(io.Writer) error) error {
	target, inPlace, err := locate(path)
	if err != nil {
		return describe(path, err)
	}
	buffered := func(file io.Writer) error {
		buffer := bufio.NewWriterSize(file, 64<<10)
		if err := write(buffer); err != nil {
			return err
		}
		return buffer.Flush()
	}
	if !inPlace {
		return describe(path, replace(target, perm, buffered))
	}
	file, err := os.OpenFile(target, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return describe(path, err)
	}
	return describe(path, errors.Join(buffered(file), file.Close()))
}

// Check reports whether Write could create path, so that a command can refuse
// before it does the work.
func Check(path string) error {
	target, inPlace, err := locate(path)
	if err != nil || inPlace {
		return describe(path, err)
	}
	probe, err := createBeside(target, 0o600)
	if err != nil {
		return describe(path, err)
	}
	return describe(path, errors.Join(probe.Close(), os.Remove(probe.Name())))
}

func locate(path string) (target string, inPlace bool, err error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && path != "" && !os.IsPathSeparator(path[len(path)-1]):
		return path, false, os.MkdirAll(filepath.Dir(path), 0o777)
	case err != nil:
		return "", false, err
	case info.IsDir():
		return "", false, syscall.EISDIR
	case !info.Mode().IsRegular() || isStream(info, os.Stdout) || isStream(info, os.Stderr):
		return path, true, nil
	}
	target, err = filepath.EvalSymlinks(path)
	return target, false, err
}

// isStream recognises /dev/stdout when the shell has sent it to a regular file.
func isStream(info fs.FileInfo, stream *os.File) bool {
	streamInfo, err := stream.Stat()
	return err == nil && os.SameFile(info, streamInfo)
}

func replace(target string, perm fs.FileMode, write func(io.Writer) error) error {
	file, err := createBeside(target, perm)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }() // nothing is left to remove after the rename
	if err := errors.Join(write(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), target)
}

// createBeside is not os.CreateTemp, which ignores perm and the umask.
func createBeside(target string, perm fs.FileMode) (*os.File, error) {
	for attempt := 0; ; attempt++ {
		name := filepath.Join(filepath.Dir(target), fmt.Sprintf(".sim-%d-%d.tmp", os.Getpid(), attempt))
		file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
		if !errors.Is(err, fs.ErrExist) {
			return file, err
		}
	}
}

// describe names the path that the user gave, and not the temporary file.
func describe(path string, err error) error {
	if err == nil {
		return nil
	}
	var pathErr *fs.PathError
	if errors.As(err, &pathErr) {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}

// Occupied reports whether a write to path would replace something: a file that
// is not empty, whether named directly or through a link.
func Occupied(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Size() > 0
}
