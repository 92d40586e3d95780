package contract

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

// A Lookup reads from the outside, afresh on each run. In and Out are structs that JSON can carry.
type Lookup[In, Out any] struct {
	// Token is the function's name in Pulumi, as package:module:name.
	Token string
	// Read runs in the plugin. It must change nothing.
	Read func(ctx context.Context, call *Call, in In) (Out, error)
}

// The question and the answer cross the engine as JSON text, which for a large fleet costs a fraction of what
// nested properties do. A failure is an answer too, so that it reaches the user in the lookup's own words.
type (
	question struct {
		JSON string `pulumi:"json"`
		// Updating tells the plugin that the run is no preview, which the engine does not.
		Updating bool `pulumi:"updating"`
	}
	answer struct {
		JSON  string `pulumi:"json"`
		Error string `pulumi:"error"`
	}
)

// Invoke runs the lookup and waits for it. Call it inside [Derive], after reading the wires that it must follow.
func (l *Lookup[In, Out]) Invoke(s *Scope, in In) (out Out, err error) {
	text, err := json.Marshal(in)
	if err != nil {
		return out, err
	}
	var reply answer
	if _, err := s.ctx.InvokePackageRaw(l.Token, question{string(text), !s.ctx.DryRun()}, &reply, "", pulumi.Parent(s.component)); err != nil {
		return out, err
	}
	if reply.Error != "" {
		return out, errors.New(reply.Error)
	}
	return out, json.Unmarshal([]byte(reply.JSON), &out)
}

type servedLookup interface {
	answer(ctx context.Context, call *Call, question string) ([]byte, error)
}

func (l *Lookup[In, Out]) token() string { return l.Token }

func (l *Lookup[In, Out]) answer(ctx context.Context, call *Call, question string) ([]byte, error) {
	var in In
	decoder := json.NewDecoder(strings.NewReader(question))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&in); err != nil {
		return nil, fmt.Errorf("%w: %w", errVersionMismatch, err)
	}
	out, err := l.Read(ctx, call, in)
	if err != nil {
		return nil, err
	}
	return json.Marshal(out)
}

var errVersionMismatch = errors.New("the program and the plugin are of different versions")
