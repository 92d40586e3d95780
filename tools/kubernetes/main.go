// Command pulumi-resource-kubernetes serves Pulumi's Kubernetes provider, for tests on machines that cannot download it.
package main

import "github.com/pulumi/pulumi-kubernetes/provider/v4/pkg/provider"

// version is that of the SDK in the root module. Any other makes each run warn.
const version = "4.32.0"

func main() {
	// The schema and the Terraform mapping serve only code generators.
	provider.Serve("kubernetes", version, []byte("{}"), []byte("{}"))
}
