//go:build !unix

package child

// No program can be built for these systems.

import (
	"errors"
	"os"
	"syscall"
	"time"
)

func ownGroup() *syscall.SysProcAttr { return nil }

func blockingPipe() (r, w *os.File, err error) { return nil, nil, errors.ErrUnsupported }

func awaitInput(*os.File, time.Duration) error { return errors.ErrUnsupported }
