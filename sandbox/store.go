package sandbox

import (
	"bytes"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/natefinch/atomic"
)

const (
	stateName    = "cluster.json"
	stateVersion = 1
	// saveDelay gathers a burst of changes into one write. It is also the most that a kill loses.
	saveDelay = 500 * time.Millisecond
)

type stateFile struct {
	Version int
	Proxy   string
	world
}

func (s *Sandbox) path(name string) string {
	if s.dir == "" {
		return ""
	}
	return filepath.Join(s.dir, name)
}

// claimFolder makes the folder ours until Close.
func (s *Sandbox) claimFolder() (err error) {
	if s.options.Dir == "" {
		if s.dir, err = os.MkdirTemp("", "metrostate-sandbox-"); err != nil {
			return err
		}
		s.closers = append(s.closers, func() error { return os.RemoveAll(s.dir) })
		return nil
	}
	if s.dir, err = filepath.Abs(s.options.Dir); err != nil {
		return err
	}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return fmt.Errorf("making the sandbox's folder: %w", err)
	}
	lock := flock.New(s.path("sandbox.lock"))
	if ours, err := lock.TryLock(); err != nil {
		return fmt.Errorf("locking %s: %w", s.dir, err)
	} else if !ours {
		return fmt.Errorf("another sandbox is running in %s: stop it, or use another folder", s.dir)
	}
	s.closers = append(s.closers, lock.Unlock)
	return nil
}

// load returns the saved state, or nil if the folder has none.
func (s *Sandbox) load() (*stateFile, error) {
	path := s.path(stateName)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		// With --dir ~/.config, these would be the only keys to a real cluster.
		if files, _ := os.ReadDir(s.ConfigDir()); len(files) > 0 {
			return nil, fmt.Errorf("%s holds files that belong to no sandbox state: use another folder", s.ConfigDir())
		}
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var saved stateFile
	err = json.Unmarshal(data, &saved)
	if saved.Version > stateVersion {
		return nil, fmt.Errorf("%s has format %d, and this metrostate reads format %d: upgrade, or use another folder", path, saved.Version, stateVersion)
	}
	if err == nil && !saved.isWhole() {
		err = errors.New("parts are missing")
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a sandbox's state (%w): use another folder", path, err)
	}
	return &saved, nil
}

func (f *stateFile) isWhole() bool {
	for _, m := range f.Machines {
		if m == nil || !isKey(m.Key) || m.Slot&^1 != 0 || m.DefaultSlot&^1 != 0 {
			return false
		}
	}
	if c := f.Cluster; c != nil {
		for _, r := range c.Records {
			if r == nil {
				return false
			}
		}
		for _, member := range c.Members {
			if member == nil {
				return false
			}
		}
		if c.Records == nil || !isKey(c.CAKey) || c.certificate() == nil {
			return false
		}
	}
	return f.Version == stateVersion
}

// save writes the state, if there is a folder to keep it in. The file is for its owner only.
func (s *Sandbox) save() error {
	if s.options.Dir == "" {
		return nil
	}
	s.saving.Lock()
	defer s.saving.Unlock()
	s.mu.Lock()
	data, err := json.Marshal(stateFile{stateVersion, s.proxy, s.world})
	s.mu.Unlock()
	if err != nil {
		return err
	}
	return writeIfChanged(s.path(stateName), data)
}

// keepSaved saves the state soon after each change, and at Close.
func (s *Sandbox) keepSaved() {
	s.closers = append(s.closers, s.save)
	s.workers.Go(func() {
		var seen uint64
		for s.await(s.ctx, func() bool { return s.revision != seen }) == nil && sleep(s.ctx, saveDelay) == nil {
			seen = locked(s, func() uint64 { return s.revision })
			_ = s.save() // Close tries again, and reports.
		}
	})
}

// publish saves the state and then writes metroctl's files, so that those never exist without it.
func (s *Sandbox) publish() error {
	if s.options.InProcess {
		return nil
	}
	if err := s.save(); err != nil {
		return err
	}
	if err := os.MkdirAll(s.ConfigDir(), 0o700); err != nil {
		return err
	}
	c := locked(s, func() *cluster { return s.Cluster })
	if c == nil || c.OwnerKey == nil {
		return nil
	}
	for name, block := range map[string]*pem.Block{
		"owner-key.pem": {Type: "METROPOLIS INITIAL OWNER PRIVATE KEY", Bytes: c.OwnerKey},
		"owner.pem":     {Type: "CERTIFICATE", Bytes: c.OwnerCert},
		"ca.pem":        {Type: "CERTIFICATE", Bytes: c.CA},
	} {
		if err := writeIfChanged(filepath.Join(s.ConfigDir(), name), pem.EncodeToMemory(block)); err != nil {
			return err
		}
	}
	return nil
}

func writeIfChanged(path string, data []byte) error {
	if present, err := os.ReadFile(path); err == nil && bytes.Equal(present, data) {
		return nil
	}
	return atomic.WriteFile(path, bytes.NewReader(data))
}
