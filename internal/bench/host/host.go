// Package host runs a Go program as a Pulumi language plugin of its own, as the Automation API does with an inline one.
// So `pulumi up` runs it with no compiler, and without Pulumi's Go plugin.
package host

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/util/rpcutil"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"
)

// Main serves the program or, if it was started as a resource plugin, calls provide.
func Main(program pulumi.RunFunc, provide func() error) {
	serve := language{program: program, engine: os.Args[len(os.Args)-1]}.serve
	if strings.HasPrefix(filepath.Base(os.Args[0]), "pulumi-resource-") {
		serve = provide
	}
	if err := serve(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

type language struct {
	pulumirpc.UnimplementedLanguageRuntimeServer
	program pulumi.RunFunc
	engine  string
}

func (l language) serve() error {
	handle, err := rpcutil.ServeWithOptions(rpcutil.ServeOptions{Init: func(server *grpc.Server) error {
		pulumirpc.RegisterLanguageRuntimeServer(server, l)
		return nil
	}})
	if err != nil {
		return err
	}
	fmt.Println(handle.Port)
	return <-handle.Done
}

func (language) GetPluginInfo(context.Context, *emptypb.Empty) (*pulumirpc.PluginInfo, error) {
	return &pulumirpc.PluginInfo{Version: "1.0.0"}, nil
}

func (language) GetRequiredPackages(context.Context, *pulumirpc.GetRequiredPackagesRequest) (*pulumirpc.GetRequiredPackagesResponse, error) {
	return &pulumirpc.GetRequiredPackagesResponse{}, nil
}

func (l language) Run(ctx context.Context, req *pulumirpc.RunRequest) (*pulumirpc.RunResponse, error) {
	program, err := pulumi.NewContext(ctx, pulumi.RunInfo{
		Project: req.GetProject(), Stack: req.GetStack(), DryRun: req.GetDryRun(), MonitorAddr: req.GetMonitorAddress(), EngineAddr: l.engine,
	})
	if err != nil {
		return nil, err
	}
	defer func() { _ = program.Close() }()
	return &pulumirpc.RunResponse{}, pulumi.RunWithContext(program, l.program)
}
