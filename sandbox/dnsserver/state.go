package dnsserver

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/miekg/dns"
	"github.com/natefinch/atomic"
)

const stateFile = "dns.json"

type state struct {
	Zone    string   `json:"zone"`
	Port    int      `json:"port"`
	Secret  []byte   `json:"secret"`
	Records []string `json:"records"`
}

func (s *Server) load() error {
	if s.dir == "" {
		return nil
	}
	path := filepath.Join(s.dir, stateFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return os.MkdirAll(s.dir, 0o700)
	} else if err != nil {
		return err
	}
	var saved state
	if err := json.Unmarshal(data, &saved); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if saved.Zone != s.Zone() {
		return fmt.Errorf("%s holds the zone %q, not %q", path, saved.Zone, s.Zone())
	}
	records, err := s.zone.parse(strings.Join(saved.Records, "\n"))
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	for _, rr := range records {
		s.zone.add(rr)
	}
	s.port, s.secret = saved.Port, saved.Secret
	return nil
}

// save replaces the state file in one step. The caller holds the lock.
func (s *Server) save() error {
	if s.dir == "" {
		return nil
	}
	saved := state{Zone: s.Zone(), Port: s.port, Secret: s.secret}
	for _, name := range slices.Sorted(maps.Keys(s.zone.nodes)) {
		for _, rr := range s.zone.get(name, dns.TypeANY) {
			saved.Records = append(saved.Records, rr.String())
		}
	}
	data, err := json.MarshalIndent(saved, "", "  ")
	if err != nil {
		return err
	}
	return atomic.WriteFile(filepath.Join(s.dir, stateFile), bytes.NewReader(data))
}
