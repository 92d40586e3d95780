package contract

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/plugin"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/provider"
	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/structpb"
)

// Serve runs a library as the plugin pulumi-resource-<name>, until the Pulumi engine ends it.
// It also answers [Inspect], by which graphs learn of the library's units.
// Print its error to os.Stderr: Pulumi's SDK discards what package log writes.
func Serve(library *Library) error {
	if len(os.Args) == 2 && os.Args[1] == inspectFlag {
		return serveInspection(library)
	}
	s := &server{library: library, operations: map[string]Operation{}}
	err := provider.Main(library.Name, func(host *provider.HostClient) (pulumirpc.ResourceProviderServer, error) {
		s.host = host
		s.running, s.cancel = context.WithCancel(context.Background())
		for _, operation := range library.Operations {
			s.operations[operation.token()] = operation
		}
		return s, nil
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.leave != nil {
		err = errors.Join(err, s.leave())
	}
	return err
}

// server is a Pulumi provider with no settings: every connection arrives as an input, so nothing about the provider
// can make the engine replace a resource.
type server struct {
	pulumirpc.UnimplementedResourceProviderServer
	library    *Library
	host       *provider.HostClient
	operations map[string]Operation

	// running ends when the user interrupts the run.
	running context.Context
	cancel  context.CancelFunc

	shared    sync.Map // see Shared
	revisions sync.Map // see Call.Witness
	created   sync.Map // URN to the ID that this run gave it

	// These two serve programs in other languages.
	vault     vault
	forecasts forecasts

	// isNew says that the engine has checked this provider's settings, and had no earlier ones to compare them with.
	isNew atomic.Bool
	// updating says that the run is known to be no preview.
	updating atomic.Bool

	mu         sync.Mutex
	stackToken string
	leave      func() error // see Library.Attend
}

func (s *server) GetPluginInfo(context.Context, *emptypb.Empty) (*pulumirpc.PluginInfo, error) {
	return &pulumirpc.PluginInfo{Version: s.library.Version}, nil
}

func (s *server) GetSchema(context.Context, *pulumirpc.GetSchemaRequest) (*pulumirpc.GetSchemaResponse, error) {
	schema, err := s.library.PackageSchema()
	return &pulumirpc.GetSchemaResponse{Schema: string(schema)}, err
}

func (s *server) CheckConfig(_ context.Context, req *pulumirpc.CheckRequest) (*pulumirpc.CheckResponse, error) {
	s.isNew.Store(true)
	return &pulumirpc.CheckResponse{Inputs: req.GetNews()}, nil
}

func (s *server) DiffConfig(context.Context, *pulumirpc.DiffRequest) (*pulumirpc.DiffResponse, error) {
	s.isNew.Store(false)
	return &pulumirpc.DiffResponse{Changes: pulumirpc.DiffResponse_DIFF_NONE}, nil
}

func (s *server) Configure(_ context.Context, req *pulumirpc.ConfigureRequest) (*pulumirpc.ConfigureResponse, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// The engine gives each provider instance a random ID, and keeps it in the state.
	if id := req.GetId(); id != "" && id != plugin.UnknownStringValue {
		s.stackToken = fmt.Sprintf("%.6x", sha256.Sum256([]byte(id)))
	}
	if urn := resource.URN(req.GetUrn()); s.library.Attend != nil && s.leave == nil && urn.IsValid() {
		s.leave = s.library.Attend(string(urn.Project()), string(urn.Stack()))
	}
	return &pulumirpc.ConfigureResponse{AcceptSecrets: true, SupportsPreview: true}, nil
}

func (s *server) Cancel(context.Context, *emptypb.Empty) (*emptypb.Empty, error) {
	s.cancel()
	return &emptypb.Empty{}, nil
}

func (s *server) Invoke(ctx context.Context, req *pulumirpc.InvokeRequest) (*pulumirpc.InvokeResponse, error) {
	ctx, done := s.interruptible(ctx)
	defer done()
	lookup, ok := s.operations[req.GetTok()].(servedLookup)
	if !ok {
		return nil, fmt.Errorf("%w: there is no lookup %s", errVersionMismatch, req.GetTok())
	}
	args, err := fromRPC(req.GetArgs())
	if err != nil {
		return nil, err
	}
	if at(args, "updating") == true {
		s.updating.Store(true)
	}
	question, _, _ := decode[string](at(args, "json"))
	text, err := lookup.answer(ctx, &Call{plugin: s}, question)
	reply := map[string]tree{"json": secretIf(true, string(text))}
	if err != nil {
		reply["error"] = err.Error()
	}
	result, err := toRPC(reply)
	return &pulumirpc.InvokeResponse{Return: result}, err
}

// interruptible returns a context that also ends when the user interrupts the run.
func (s *server) interruptible(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(s.running, cancel)
	return ctx, func() { stop(); cancel() }
}

var rpcOptions = plugin.MarshalOptions{KeepUnknowns: true, KeepSecrets: true, SkipNulls: true}

func fromRPC(properties *structpb.Struct) (tree, error) {
	values, err := plugin.UnmarshalProperties(properties, rpcOptions)
	return fromProperty(resource.FromResourcePropertyValue(resource.NewProperty(values))), err
}

func toRPC(object tree) (*structpb.Struct, error) {
	return plugin.MarshalProperties(resource.ToResourcePropertyMap(toProperty(object).AsMap()), rpcOptions)
}
