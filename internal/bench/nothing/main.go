// Command nothing is the benchmarks' baseline, and uses no code of the product. It is a Pulumi program that declares as many
// resources as $RESOURCES says, and the provider of those resources, which do nothing.
package main

import (
	"context"
	"fmt"
	"os"
	"strconv"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/provider"
	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/metrostate-io/metrostate/internal/bench/host"
)

func main() {
	host.Main(declare, func() error {
		return provider.Main("nothing", func(*provider.HostClient) (pulumirpc.ResourceProviderServer, error) { return idle{}, nil })
	})
}

func declare(ctx *pulumi.Context) error {
	count, _ := strconv.Atoi(os.Getenv("RESOURCES"))
	for i := range count {
		if err := ctx.RegisterResource("nothing:index:Thing", fmt.Sprint("thing-", i), nil, new(pulumi.CustomResourceState)); err != nil {
			return err
		}
	}
	return nil
}

type idle struct {
	pulumirpc.UnimplementedResourceProviderServer
}

func (idle) GetPluginInfo(context.Context, *emptypb.Empty) (*pulumirpc.PluginInfo, error) {
	return &pulumirpc.PluginInfo{Version: "1.0.0"}, nil
}

func (idle) GetSchema(context.Context, *pulumirpc.GetSchemaRequest) (*pulumirpc.GetSchemaResponse, error) {
	return &pulumirpc.GetSchemaResponse{Schema: `{"name": "nothing", "version": "1.0.0", "resources": {"nothing:index:Thing": {}}}`}, nil
}

func (idle) Configure(context.Context, *pulumirpc.ConfigureRequest) (*pulumirpc.ConfigureResponse, error) {
	return &pulumirpc.ConfigureResponse{}, nil
}

func (idle) Check(context.Context, *pulumirpc.CheckRequest) (*pulumirpc.CheckResponse, error) {
	return &pulumirpc.CheckResponse{}, nil
}

func (idle) Diff(context.Context, *pulumirpc.DiffRequest) (*pulumirpc.DiffResponse, error) {
	return &pulumirpc.DiffResponse{Changes: pulumirpc.DiffResponse_DIFF_NONE}, nil
}

func (idle) Create(context.Context, *pulumirpc.CreateRequest) (*pulumirpc.CreateResponse, error) {
	return &pulumirpc.CreateResponse{Id: "nothing"}, nil
}
