package sandbox

import (
	"context"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/metrostate-io/metrostate/providers/metropolis/proto/apipb"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/commonpb"
)

// filterEnvironment leaves `node` untyped, so that an unknown field fails only when it is evaluated.
var filterEnvironment = sync.OnceValues(func() (*cel.Env, error) {
	options := []cel.EnvOption{cel.Types(&apipb.Node{}), cel.Variable("node", cel.DynType)}
	for _, enum := range []map[string]int32{commonpb.NodeState_value, apipb.Node_Health_value} {
		for name, value := range enum {
			options = append(options, cel.Constant(name, cel.IntType, types.Int(value)))
		}
	}
	return cel.NewEnv(options...)
})

type nodeFilter func(context.Context, *apipb.Node) (bool, error)

var errFilterNotBoolean = status.Error(codes.InvalidArgument, "the filter does not give a boolean")

func compileFilter(expression string) (nodeFilter, error) {
	if expression == "" {
		return func(context.Context, *apipb.Node) (bool, error) { return true, nil }, nil
	}
	environment, err := filterEnvironment()
	if err != nil {
		return nil, err
	}
	tree, issues := environment.Compile(expression)
	if issues.Err() != nil {
		return nil, status.Errorf(codes.InvalidArgument, "invalid filter: %v", issues.Err())
	}
	if !tree.OutputType().IsExactType(cel.BoolType) {
		return nil, errFilterNotBoolean
	}
	program, err := environment.Program(tree, cel.InterruptCheckFrequency(100))
	if err != nil {
		return nil, status.Errorf(codes.InvalidArgument, "invalid filter: %v", err)
	}
	return func(ctx context.Context, node *apipb.Node) (bool, error) {
		result, _, err := program.ContextEval(ctx, map[string]any{"node": node})
		if err != nil {
			return false, status.Errorf(codes.Unavailable, "evaluating the filter: %v", err)
		}
		return result == types.True, nil
	}, nil
}
