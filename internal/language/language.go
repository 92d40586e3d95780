// Package language is the Pulumi language plugin that runs graph files.
package language

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/util/rpcutil"
	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/metrostate-io/metrostate/contract"
)

// Serve runs the plugin under the name and version of the built-in library, until the Pulumi engine ends it or is gone.
func Serve(library *contract.Library) error {
	serving, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	h := &host{library: library, serving: serving, stop: stop}
	h.running, h.interrupt = context.WithCancel(serving)

	// An engine that starts the plugin gives its address as the last argument. One that attaches gives it in the handshake.
	if args := os.Args[1:]; len(args) > 0 {
		if err := h.follow(args[len(args)-1]); err != nil {
			return err
		}
	}

	stopped := make(chan bool)
	context.AfterFunc(serving, func() { close(stopped) })
	handle, err := rpcutil.ServeWithOptions(rpcutil.ServeOptions{
		Cancel: stopped,
		Init: func(server *grpc.Server) error {
			pulumirpc.RegisterLanguageRuntimeServer(server, h)
			return nil
		},
	})
	if err != nil {
		return err
	}
	fmt.Println(handle.Port)
	return <-handle.Done
}

type host struct {
	pulumirpc.UnimplementedLanguageRuntimeServer
	library *contract.Library
	engine  string

	// serving ends with the process, and running when the user interrupts the run.
	serving, running context.Context
	stop, interrupt  context.CancelFunc
}

// follow takes note of the engine's address, and stops serving once it is gone: a killed engine cannot end its plugins.
func (h *host) follow(engine string) error {
	h.engine = engine
	return rpcutil.Healthcheck(h.serving, engine, 5*time.Second, h.stop)
}

func (h *host) Handshake(_ context.Context, req *pulumirpc.LanguageHandshakeRequest) (*pulumirpc.LanguageHandshakeResponse, error) {
	return &pulumirpc.LanguageHandshakeResponse{}, h.follow(req.GetEngineAddress())
}

func (h *host) Cancel(context.Context, *emptypb.Empty) (*emptypb.Empty, error) {
	h.interrupt()
	return &emptypb.Empty{}, nil
}

func (h *host) GetPluginInfo(context.Context, *emptypb.Empty) (*pulumirpc.PluginInfo, error) {
	return &pulumirpc.PluginInfo{Version: h.library.Version}, nil
}

func (h *host) About(context.Context, *pulumirpc.AboutRequest) (*pulumirpc.AboutResponse, error) {
	executable, err := os.Executable()
	return &pulumirpc.AboutResponse{Executable: executable, Version: h.library.Version}, err
}

// GetRequiredPackages asks for no version of our own plugin, so that an upgrade changes no provider in the state.
// It leaves out the graph's libraries: Pulumi would download a missing one from an address that it guesses.
func (h *host) GetRequiredPackages(context.Context, *pulumirpc.GetRequiredPackagesRequest) (*pulumirpc.GetRequiredPackagesResponse, error) {
	return &pulumirpc.GetRequiredPackagesResponse{Packages: []*pulumirpc.PackageDependency{{Kind: "resource", Name: h.library.Name}}}, nil
}

// GetProgramDependencies lists the graph's libraries, for `pulumi about`. Run reports a graph's problems.
func (h *host) GetProgramDependencies(_ context.Context, req *pulumirpc.GetProgramDependenciesRequest) (*pulumirpc.GetProgramDependenciesResponse, error) {
	project, _ := open(req.GetInfo())
	defer project.Close()
	response := &pulumirpc.GetProgramDependenciesResponse{}
	for _, library := range project.Graph.Libraries {
		response.Dependencies = append(response.Dependencies, &pulumirpc.DependencyInfo{Name: library.Name, Version: library.Version})
	}
	return response, nil
}

// InstallDependencies installs nothing, and fails with what the user must install.
func (h *host) InstallDependencies(req *pulumirpc.InstallDependenciesRequest, _ pulumirpc.LanguageRuntime_InstallDependenciesServer) error {
	project, _ := open(req.GetInfo())
	defer project.Close()
	return project.Err()
}

func (h *host) RuntimeOptionsPrompts(context.Context, *pulumirpc.RuntimeOptionsRequest) (*pulumirpc.RuntimeOptionsResponse, error) {
	return &pulumirpc.RuntimeOptionsResponse{}, nil
}
