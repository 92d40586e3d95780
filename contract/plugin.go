package contract

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/property"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

// A Plugin is a library in another program. Its units are checked by that program, and deployed as remote components.
// It is safe for concurrent use.
type Plugin struct {
	Library

	mu        sync.Mutex
	process   *exec.Cmd
	requests  io.Writer
	replies   *json.Decoder
	stderr    bytes.Buffer
	failure   error
	providers map[*pulumi.Context]pulumi.ProviderResource
}

// longestAnswer bounds the wait for a plugin, which has no I/O to do.
const longestAnswer = 30 * time.Second

// Inspect starts a program whose main calls [Serve], and learns its library. It runs until Close.
func Inspect(program string) (*Plugin, error) {
	p := &Plugin{process: exec.Command(program, inspectFlag), providers: map[*pulumi.Context]pulumi.ProviderResource{}}
	p.process.Stderr, p.process.WaitDelay = &p.stderr, time.Second
	stdin, err := p.process.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := p.process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := p.process.Start(); err != nil {
		return nil, err
	}
	p.requests, p.replies = stdin, json.NewDecoder(stdout)

	var m manifest
	if err := p.exchange(func() error { return p.replies.Decode(&m) }); err != nil {
		return nil, fmt.Errorf("%s did not describe itself as a metrostate library: %w", program, err)
	}
	if m.Protocol != protocol {
		p.Close()
		return nil, fmt.Errorf("%s speaks version %d of the library protocol, and this metrostate version %d: build it with this one", program, m.Protocol, protocol)
	}
	if m.Fault != "" {
		p.Close()
		return nil, fmt.Errorf("%s is faulty: %s", program, strings.ReplaceAll(m.Fault, "\n", "; "))
	}
	p.Library = Library{Name: m.Name, Version: m.Version, Entities: m.Entities, Descriptions: m.Descriptions}
	for _, spec := range m.Units {
		p.Units = append(p.Units, &remoteUnit{spec, p})
	}
	return p, nil
}

// Close ends the program. The units can still be described and deployed, but no longer checked.
func (p *Plugin) Close() {
	_ = p.exchange(func() error { return errors.New("its plugin has been closed") })
}

func (p *Plugin) check(unit string, settings property.Map, connected []string) (problems []Problem, err error) {
	encoded, err := toRPC(fromProperty(property.New(settings)))
	if err != nil {
		return nil, err
	}
	err = p.exchange(func() error {
		if err := json.NewEncoder(p.requests).Encode(checkRequest{unit, encoded, connected}); err != nil {
			return err
		}
		return p.replies.Decode(&problems)
	})
	if err != nil {
		// A check that panics may quote what it was given.
		message := err.Error()
		for _, text := range secretTexts(fromProperty(property.New(settings)), false) {
			message = strings.ReplaceAll(message, text, "[secret]")
		}
		return nil, errors.New(message)
	}
	return problems, nil
}

// exchange runs one exchange at a time. The first that fails ends the program, and returns its last words.
func (p *Plugin) exchange(talk func() error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.failure != nil {
		return p.failure
	}
	done := make(chan error, 1)
	go func() { done <- talk() }()
	var err error
	select {
	case err = <-done:
	case <-time.After(longestAnswer):
		err = fmt.Errorf("it gave no answer in %v", longestAnswer)
	}
	if err == nil {
		return nil
	}
	p.failure = errors.New("its plugin has ended")
	_ = p.process.Process.Kill() // It may have ended already.
	_ = p.process.Wait()
	said, _, _ := strings.Cut(strings.TrimSpace(p.stderr.String()), "\n\n")
	return fmt.Errorf("%.1000s", cmp.Or(said, err.Error()))
}
