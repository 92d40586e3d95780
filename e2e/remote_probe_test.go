package e2e_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/internal/stacktest"
)

// Under the name of the library "probe", the test binary is that library's plugin. PROBE_FAULT makes it a faulty one.
func init() {
	if filepath.Base(os.Args[0]) != "pulumi-resource-probe" {
		return
	}
	library := &contract.Library{
		Name: "probe", Version: cmp.Or(os.Getenv("PROBE_VERSION"), "1.0.0"),
		Units: []contract.Unit{probeUnit("probe.relay")}, Operations: []contract.Operation{probeStamp},
	}
	switch os.Getenv("PROBE_FAULT") {
	case "unit":
		library.Units = []contract.Unit{probeUnit("dns.record-set")}
	case "twice":
		library.Units = append(library.Units, library.Units...)
	case "entity":
		library.Entities = []contract.EntityType{contract.EntityOf[probeProvider]()}
	case "foreign":
		fmt.Println(43210)
		os.Exit(0)
	}
	if err := contract.Serve(library); err != nil {
		os.Exit(1)
	}
	os.Exit(0)
}

func installProbe(t *testing.T, s *stacktest.Stack, version string) {
	self, err := os.Executable()
	must(t, err)
	s.InstallPlugin("resource", "probe", version, self)
}

type probeProvider struct {
	ID int `json:"id"`
}

func (probeProvider) EntityMeta() entities.Meta { return entities.DNSProvider{}.EntityMeta() }

type RelayArgs struct {
	Label      pulumix.Input[string]              `unit:"label" default:"plain"`
	Token      pulumix.Input[string]              `unit:"token,optional" secret:"true"`
	K8sCluster contract.Wire[entities.K8sCluster] `unit:"k8sCluster"`
	// Hosts are counted in a note.
	Hosts contract.Wire[[]entities.L3Endpoint] `unit:"hosts,optional"`
}

// Relay tells what it sees of a cluster, and passes it on with a name that only an update can tell.
type Relay struct {
	pulumi.ResourceState
	K8sCluster contract.Wire[entities.K8sCluster]   `unit:"k8sCluster"`
	Many       contract.Wire[[]entities.L3Endpoint] `unit:"many"`
	NoHosts    contract.Wire[[]entities.L3Endpoint] `unit:"noHosts"`
	NoCluster  contract.Wire[entities.K8sCluster]   `unit:"noCluster"`
}

type probeInputs struct {
	Cluster entities.K8sCluster `json:"cluster"`
	Token   entities.Secret     `json:"token"`
}

type probeState struct {
	Stack string `json:"stack"`
}

var probeStamp = &contract.Resource[probeInputs, probeState]{
	Token: "probe:index:Stamp",
	Plan: func(_ context.Context, call *contract.Call, req contract.Request[probeInputs, probeState]) (contract.Plan[probeState], error) {
		plan := contract.Plan[probeState]{State: probeState{call.StackToken()}, Apply: func(context.Context, *probeState) error { return nil }}
		if req.Previous == nil || req.State != plan.State {
			plan.Steps = []contract.Step{{Text: "stamp"}}
		}
		return plan, nil
	},
}

func probeUnit(id string) contract.Unit {
	return contract.Define(contract.Family{Package: "probe"}, contract.Definition[RelayArgs, Relay]{
		ID: id,
		Check: func(c *contract.Checker) {
			if token, _ := contract.Setting[string](c, "token"); token != "" && os.Getenv("PROBE_FAULT") == "panic" {
				panic("cannot check " + token)
			}
		},
		Build: buildRelay,
	})
}

func buildRelay(s *contract.Scope, args *RelayArgs, out *Relay) error {
	token := contract.Derive(func(r *contract.Reader) (entities.Secret, error) {
		cluster, whole := contract.Peek(r, args.K8sCluster)
		hosts, _ := contract.Peek(r, args.Hosts)
		s.Note("%s sees id=%v kubeconfig=%v name=%v whole=%v hosts=%d label=%v",
			s.Name(), cluster.ID != "", cluster.Kubeconfig != "", cluster.Name != "", whole, len(hosts), s.Given("label"))
		return contract.GetSecret(r, args.Token), nil
	})
	revision, err := probeStamp.Register(s, contract.With(contract.Known(probeInputs{}),
		contract.Set(func(in *probeInputs) *entities.K8sCluster { return &in.Cluster }, args.K8sCluster),
		contract.Set(func(in *probeInputs) *entities.Secret { return &in.Token }, token)))
	out.K8sCluster = contract.With(args.K8sCluster, contract.Set(func(c *entities.K8sCluster) *string { return &c.Name }, revision))
	out.Many = contract.Derive(func(*contract.Reader) ([]entities.L3Endpoint, error) {
		hosts := make([]string, 150)
		for i := range hosts {
			hosts[i] = fmt.Sprintf("192.0.2.%d", i+1)
		}
		return entities.PatchEndpoints[entities.L3Endpoint](nil, entities.Replace, hosts, nil)
	})
	missing := contract.Missing(errors.New("the probe has none"))
	out.NoHosts = contract.Derive(func(*contract.Reader) ([]entities.L3Endpoint, error) { return nil, missing })
	out.NoCluster = contract.Derive(func(*contract.Reader) (entities.K8sCluster, error) { return entities.K8sCluster{}, missing })
	return err
}
