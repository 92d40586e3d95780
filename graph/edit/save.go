package edit

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/natefinch/atomic"

	"github.com/metrostate-io/metrostate/graph"
)

// ErrStale says that a file is no longer the one that an edit started from.
var ErrStale = errors.New("the file has changed since it was read")

// saving makes the comparison and the write one step for all the editor's tabs.
var saving sync.Mutex

// Save replaces a file in one step, if it still holds base: the bytes of [os.ReadFile], or none for a new file.
// It keeps the file's mode, and writes through a symbolic link. It returns [graph.Problems] if the file or the new text
// does not parse, and otherwise [ErrStale] if the file has changed.
func Save(path string, base, text []byte) error {
	saving.Lock()
	defer saving.Unlock()
	current, err := os.ReadFile(path)
	missing := errors.Is(err, fs.ErrNotExist)
	if err != nil && !missing {
		return err
	}
	if len(bytes.TrimSpace(current)) > 0 {
		if _, err := graph.ParseTree(path, current); err != nil {
			return fmt.Errorf("not saved, because the file on disk does not parse: %w", err)
		}
	}
	if !bytes.Equal(current, base) {
		return fmt.Errorf("%s: %w", path, ErrStale)
	}
	if _, err := graph.ParseTree(path, text); err != nil || bytes.Equal(current, text) {
		return err
	}
	if missing {
		// An empty file gives the new one its mode, by the user's umask.
		file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o666)
		if err != nil {
			return err
		}
		_ = file.Close()
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return err
	}
	return atomic.WriteFile(path, bytes.NewReader(text))
}
