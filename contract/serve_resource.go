package contract

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/util/rpcutil/rpcerror"
	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/structpb"
)

// A resourceCall is an engine request about one resource, with its properties decoded.
type resourceCall struct {
	*Call
	servedResource
	news, olds, saved tree
	// storedNews and storedOlds are the inputs as the engine has them.
	storedNews, storedOlds tree
}

func (s *server) resourceCall(urn string, news, olds, saved *structpb.Struct) (*resourceCall, error) {
	c := &resourceCall{Call: &Call{URN: resource.URN(urn), plugin: s}}
	var ok bool
	if c.servedResource, ok = s.operations[string(c.URN.Type())].(servedResource); !ok {
		return nil, fmt.Errorf("%w: there is no resource type %s", errVersionMismatch, c.URN.Type())
	}
	for target, properties := range map[*tree]*structpb.Struct{&c.storedNews: news, &c.storedOlds: olds, &c.saved: saved} {
		if properties != nil {
			var err error
			if *target, err = fromRPC(properties); err != nil {
				return nil, err
			}
		}
	}
	c.news, c.olds = mapChildren(c.storedNews, unsharded), mapChildren(c.storedOlds, unsharded)
	c.Witness(revisionOf(c.saved))
	c.secrets = []tree{c.news, c.olds}
	return c, nil
}

func (s *server) Check(_ context.Context, req *pulumirpc.CheckRequest) (*pulumirpc.CheckResponse, error) {
	c, err := s.resourceCall(req.GetUrn(), req.GetNews(), nil, nil)
	if err != nil {
		return nil, err
	}
	response := &pulumirpc.CheckResponse{Inputs: req.GetNews()}
	for _, p := range c.validate(c.news) {
		response.Failures = append(response.Failures, &pulumirpc.CheckFailure{Property: strings.Join(p.Path, "."), Reason: p.Message})
	}
	if len(response.Failures) > 0 {
		return response, nil
	}
	return response, redactError(c.declare(c.Call, c.news), c.secrets...)
}

// Diff compares the inputs and, when they are the same, looks outside too, so that every update repairs drift.
func (s *server) Diff(ctx context.Context, req *pulumirpc.DiffRequest) (*pulumirpc.DiffResponse, error) {
	ctx, done := s.interruptible(ctx)
	defer done()
	c, err := s.resourceCall(req.GetUrn(), req.GetNews(), req.GetOldInputs(), req.GetOlds())
	if err != nil {
		return nil, err
	}
	changes := detailedDiff{}
	changes.compare(nil, c.storedOlds, c.storedNews)
	if at(c.saved, driftKey) != nil {
		changes[driftKey] = &pulumirpc.PropertyDiff{Kind: pulumirpc.PropertyDiff_DELETE}
	}
	changed := len(changes) > 0
	if !changed {
		// A plan that fails counts as a change. The update then plans again, and reports the failure.
		steps, err := c.steps(ctx, c.Call, c.news, c.saved)
		changed = err != nil || len(steps) > 0
		for _, step := range steps {
			changes.add(storedPath(c.storedNews, step.Path), pulumirpc.PropertyDiff_UPDATE)
		}
	}
	if !changed {
		return &pulumirpc.DiffResponse{Changes: pulumirpc.DiffResponse_DIFF_NONE}, nil
	}
	return &pulumirpc.DiffResponse{Changes: pulumirpc.DiffResponse_DIFF_SOME, HasDetailedDiff: true, DetailedDiff: changes}, nil
}

func (s *server) Create(ctx context.Context, req *pulumirpc.CreateRequest) (*pulumirpc.CreateResponse, error) {
	id := strings.ToLower(rand.Text()[:12])
	outputs, err := s.converge(ctx, req.GetUrn(), id, req.GetProperties(), nil, nil, req.GetPreview())
	if err != nil {
		return nil, err
	}
	if req.GetPreview() {
		return &pulumirpc.CreateResponse{Properties: outputs}, nil
	}
	s.created.Store(req.GetUrn(), id)
	return &pulumirpc.CreateResponse{Id: id, Properties: outputs}, nil
}

func (s *server) Update(ctx context.Context, req *pulumirpc.UpdateRequest) (*pulumirpc.UpdateResponse, error) {
	outputs, err := s.converge(ctx, req.GetUrn(), req.GetId(), req.GetNews(), req.GetOldInputs(), req.GetOlds(), req.GetPreview())
	if err != nil {
		return nil, err
	}
	return &pulumirpc.UpdateResponse{Properties: outputs}, nil
}

func (s *server) converge(ctx context.Context, urn, id string, news, olds, saved *structpb.Struct, preview bool) (*structpb.Struct, error) {
	ctx, done := s.interruptible(ctx)
	defer done()
	c, err := s.resourceCall(urn, news, olds, saved)
	if err != nil {
		return nil, err
	}
	// After a failure, an update previews the resources that it skips. Others must not act on their predictions.
	if preview && s.updating.Load() {
		return toRPC(unforeseen(c.saved))
	}
	result, failure := c.converge(ctx, c.Call, c.news, c.olds, c.saved, preview)
	if failure = redactError(failure, c.secrets...); result == nil {
		return nil, failure
	}
	outputs, err := toRPC(result)
	if err != nil || failure == nil {
		return outputs, err
	}
	// This detail makes the engine save the resource as unfinished, and update it on the next run.
	return nil, rpcerror.WithDetails(rpcerror.New(codes.Unknown, failure.Error()),
		&pulumirpc.ErrorResourceInitFailed{Id: id, Properties: outputs, Inputs: news, Reasons: []string{failure.Error()}})
}

// Read records as drift the steps that the saved inputs would now take. It never reports a resource as gone:
// what is missing is drift, and what cannot be reached is an error.
func (s *server) Read(ctx context.Context, req *pulumirpc.ReadRequest) (*pulumirpc.ReadResponse, error) {
	ctx, done := s.interruptible(ctx)
	defer done()
	c, err := s.resourceCall(req.GetUrn(), nil, req.GetInputs(), req.GetProperties())
	if err != nil {
		return nil, err
	}
	if revisionOf(c.saved) == "" {
		return nil, errors.New("there is nothing to import: declare the unit, and it adopts what is already as declared")
	}
	steps, err := c.steps(ctx, c.Call, c.olds, c.saved)
	err = redactError(err, c.secrets...)
	if refusal, refused := errors.AsType[refusalError](err); refused {
		c.Warn("the next update will be refused: %v", refusal)
		steps, err = []Step{{Text: "refuse: " + refusal.Error()}}, nil
	} else {
		c.report(steps, nil)
	}
	if err != nil {
		return nil, err
	}
	var drift tree
	if len(steps) > 0 {
		texts := make([]tree, len(steps))
		for i, step := range steps {
			texts[i] = step.Text
		}
		drift = secretIf(c.hasUndeclaredSecrets(c.olds), summarize(texts))
	}
	outputs, err := toRPC(replaced(c.saved, []string{driftKey}, drift))
	return &pulumirpc.ReadResponse{Id: req.GetId(), Properties: outputs, Inputs: req.GetInputs()}, err
}

func (s *server) Delete(ctx context.Context, req *pulumirpc.DeleteRequest) (*emptypb.Empty, error) {
	ctx, done := s.interruptible(ctx)
	defer done()
	// A forced replacement creates and then deletes under one name. The newcomer now owns the real thing.
	if id, ok := s.created.Load(req.GetUrn()); ok && id != req.GetId() {
		return &emptypb.Empty{}, nil
	}
	c, err := s.resourceCall(req.GetUrn(), nil, req.GetOldInputs(), req.GetProperties())
	if err != nil {
		return nil, err
	}
	return &emptypb.Empty{}, redactError(c.delete(ctx, c.Call, c.olds, c.saved), c.secrets...)
}
