package language

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/graph"
	"github.com/metrostate-io/metrostate/graph/libraries"
)

// open reads the project's graph: graph.yaml, or the file that Pulumi.yaml names as main.
func open(info *pulumirpc.ProgramInfo) (*libraries.Project, error) {
	name := info.GetEntryPoint()
	if name == "" || name == "." {
		name = graph.FileName
	}
	return libraries.Open(info.GetProgramDirectory(), name)
}

// Run never reports success for a graph that was registered only in part, as the engine would delete the rest.
func (h *host) Run(ctx context.Context, req *pulumirpc.RunRequest) (*pulumirpc.RunResponse, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	program, err := pulumi.NewContext(ctx, pulumi.RunInfo{
		Organization:     req.GetOrganization(),
		Project:          req.GetProject(),
		Stack:            req.GetStack(),
		RootDirectory:    req.GetInfo().GetRootDirectory(),
		Config:           req.GetConfig(),
		ConfigSecretKeys: req.GetConfigSecretKeys(),
		Parallel:         req.GetParallel(),
		DryRun:           req.GetDryRun(),
		MonitorAddr:      req.GetMonitorAddress(),
		EngineAddr:       h.engine,
	})
	if err != nil {
		return nil, err
	}
	defer func() { _ = program.Close() }()

	done := make(chan error, 1)
	go func() { done <- deploy(program, req.GetInfo()) }()
	select {
	case <-h.running.Done():
		return &pulumirpc.RunResponse{Bail: true}, nil
	case err = <-done:
	}
	// The engine would introduce a returned error as "an unhandled error occurred".
	if err != nil && !engineStopped(err) && program.Log.Error(err.Error(), nil) != nil {
		return &pulumirpc.RunResponse{Error: err.Error()}, nil
	}
	return &pulumirpc.RunResponse{Bail: err != nil}, nil
}

func deploy(ctx *pulumi.Context, info *pulumirpc.ProgramInfo) error {
	project, err := open(info)
	defer project.Close() //nolint:staticcheck // A project is open even beside an error.
	if err != nil {
		return err
	}
	g := project.Graph
	// Resolving comes before even the stack is registered, so that a bad graph leaves its outputs alone.
	body, err := graph.Resolve(ctx, g)
	if err != nil {
		return err
	}
	err = pulumi.RunWithContext(ctx, body)
	if failure, ok := errors.AsType[*contract.UnitError](err); ok {
		if at, ok := g.Locate(failure.Unit); ok {
			return fmt.Errorf("%s: %w", at, failure)
		}
		return failure
	}
	return err
}

// engineStopped recognises the echo of a failure that the engine has reported itself.
// That of a library's unit has no code of its own.
func engineStopped(err error) bool {
	code := status.Code(err)
	return code == codes.Unavailable || code == codes.Canceled || strings.HasSuffix(err.Error(), "resource monitor shut down")
}
