package output

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func wantContent(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s holds %.20q, %v; want %q", path, got, err, want)
	}
}

func TestAFailedWriteLeavesTheOldFileAndNothingElse(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new folder", "résumé.json")
	if err := errors.Join(Check(path), WriteFile(path, []byte("old"), 0o666)); err != nil {
		t.Fatal(err)
	}
	err := Write(path, 0o666, func(w io.Writer) error {
		_, _ = w.Write(make([]byte, 1<<20))
		return syscall.ENOSPC
	})
	if !errors.Is(err, syscall.ENOSPC) || !strings.Contains(err.Error(), path) {
		t.Errorf("error = %v; want a full disk at %s", err, path)
	}
	wantContent(t, path, "old")
	if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestALinkIsFollowed(t *testing.T) {
	target, link := filepath.Join(t.TempDir(), "target"), filepath.Join(t.TempDir(), "link")
	if err := errors.Join(WriteFile(target, []byte("old"), 0o666),
		os.Symlink(target, link), WriteFile(link, []byte("new"), 0o666)); err != nil {
		t.Fatal(err)
	}
	wantContent(t, target, "new")
}

func TestUnwritablePaths(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "file")
	if err := WriteFile(file, nil, 0o666); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]error{dir: syscall.EISDIR, filepath.Join(file, "below"): syscall.ENOTDIR} {
		if err := Check(path); !errors.Is(err, want) {
			t.Errorf("Check(%s) = %v; want %v", path, err, want)
		}
		if err := WriteFile(path, nil, 0o666); !errors.Is(err, want) {
			t.Errorf("WriteFile(%s) = %v; want %v", path, err, want)
		}
	}
}

func TestAFullDeviceIsAnError(t *testing.T) {
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip("this system has no /dev/full")
	}
	if err := WriteFile("/dev/full", []byte("x"), 0o666); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("error = %v; want a full disk", err)
	}
}
