package prometheus

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"

	"github.com/metrostate-io/metrostate/contract"
)

// ExistingTargetsArgs are the settings of [ExistingTargets].
type ExistingTargetsArgs struct {
	// Path is the JSON file to read.
	Path pulumix.Input[string] `unit:"path"`
}

// ExistingTargets reads a file of targets that something else writes.
type ExistingTargets struct {
	pulumi.ResourceState
	// Targets is the file as it is now.
	Targets contract.Wire[Targets] `unit:"targets"`
}

var existingTargets = contract.Define(family, contract.Definition[ExistingTargetsArgs, ExistingTargets]{
	ID:    "prometheus.existing-targets",
	Title: "Existing Targets",
	Icon:  "simple-icons:prometheus",
	Check: func(c *contract.Checker) { contract.Check(c, "path", checkPath) },
	Build: func(s *contract.Scope, args *ExistingTargetsArgs, out *ExistingTargets) error {
		out.Targets = contract.Derive(func(r *contract.Reader) (Targets, error) {
			return readTargets.Invoke(s, Targets{Path: contract.Get(r, args.Path)})
		})
		return nil
	},
})
