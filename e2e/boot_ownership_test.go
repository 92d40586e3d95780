package e2e_test

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"google.golang.org/protobuf/proto"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/internal/stacktest"
	client "github.com/metrostate-io/metrostate/providers/metropolis"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/apipb"
	"github.com/metrostate-io/metrostate/sandbox"
	"github.com/metrostate-io/metrostate/units/metropolis"
)

const bootGraph = `version: 1
units:
  first:
    type: metropolis.bootstrap
    args: {domain: Fleet.Test., labels: {rack: "007"}}
    secrets: {ownerKey: "${env:OWNER_KEY}"}
  prod:
    type: metropolis.ownership
    args: {timeout: 2m}
    secrets: {ownerKey: "${env:OWNER_KEY}"}
  join:
    type: metropolis.join-parameters
    args: {labels: {pool: workers}}
    inputs: {cluster: prod.cluster}
outputs:
  first: first.parameters
  cluster: prod.cluster
  kubernetes: prod.k8sCluster
  join: join.parameters
`

func bootOwnerKey(t *testing.T) string {
	key, err := client.GenerateOwnerKey()
	must(t, err)
	return string(key)
}

// bootParameters returns the binary parameters in an output of a stack.
func bootParameters(t *testing.T, stack *stacktest.Stack, output string) []byte {
	t.Helper()
	binary, err := base64.StdEncoding.DecodeString(stacktest.StackOutput[entities.NodeParameters](stack, output).UserData)
	must(t, err)
	return binary
}

// bootMachines plays the provider that gives machines their user data.
func bootMachines(t *testing.T, box *sandbox.Sandbox, parameters []byte, count int) (ids []string) {
	t.Helper()
	for range count {
		id, err := box.Boot(parameters, sandbox.Machine{})
		must(t, err)
		ids = append(ids, id)
	}
	return ids
}

// bootUpWaiting runs an update, and calls boot once that says that it is waiting for the first machine.
func bootUpWaiting(t *testing.T, stack *stacktest.Stack, boot func()) string {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "up.log"))
	must(t, err)
	defer func() { _ = log.Close() }()
	up := stack.Pulumi("up", "--skip-preview")
	up.Stdout, up.Stderr = log, log
	must(t, up.Start())
	ended := make(chan error, 1)
	go func() { ended <- up.Wait() }()
	for {
		select {
		case err := <-ended:
			text, _ := os.ReadFile(log.Name())
			if err != nil || boot != nil {
				t.Fatalf("the update should have waited and succeeded: %v\n%s", err, text)
			}
			return string(text)
		case <-time.After(50 * time.Millisecond):
			if text, _ := os.ReadFile(log.Name()); boot != nil && bytes.Contains(text, []byte("waiting up to")) {
				boot()
				boot = nil
			}
		}
	}
}

func TestK2_K3_L3_FromNothingToACluster(t *testing.T) {
	t.Parallel()
	box, key := stacktest.Sandbox(t, sandbox.Options{Empty: true}), bootOwnerKey(t)
	stack := stacktest.New(t, append(box.Env(), "OWNER_KEY="+key)...)
	stack.Graph(bootGraph)
	transcript := stack.Run("preview", "--diff").Has("found the cluster fleet.test", "wait for the machine at "+box.Endpoints()[0], "[unknown]").Text

	transcript += stack.Run("up", "--skip-preview", "--target", "**::first").Text
	first := bootParameters(t, stack, "first")
	stack.Graph(bootGraph, "timeout: 2m", "timeout: 1s")
	transcript += stack.Fail("up", "--skip-preview").Has("after 1s, no machine has come up", box.Endpoints()[0]).Text
	stack.Graph(bootGraph)
	transcript += bootUpWaiting(t, stack, func() { bootMachines(t, box, first, 1) })

	cluster := stacktest.StackOutput[entities.MetropolisCluster](stack, "cluster")
	expectEqual(t, "the domain", []string{cluster.Domain, box.Configuration().ClusterDomain}, []string{"fleet.test", "fleet.test"})
	expectEqual(t, "the first node's labels", box.Nodes()[0].Labels, map[string]string{"rack": "007"})
	join := bootParameters(t, stack, "join")
	worker, _ := box.Node(bootMachines(t, box, join, 1)[0])
	expectEqual(t, "the waiting node's labels", worker.Labels, map[string]string{"pool": "workers"})
	stack.Run("up", "--skip-preview", "--refresh", "--expect-no-changes")
	// Only the secret fields are hidden.
	transcript += stack.Run("stack", "output", "--json").Has(cluster.ID, `"userData": "[secret]"`).Text

	// The documented way to credentials for metroctl and metrostate.
	dir := t.TempDir()
	for name, text := range map[string]entities.Secret{
		"owner-key.pem": entities.Secret(key), "owner.pem": cluster.Connection.OwnerCertificate, "ca.pem": cluster.Connection.CACertificate,
	} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	if status, err := stack.Command(filepath.Join(stacktest.Bin(t), "metrostate"), "status", "--config-dir", dir).CombinedOutput(); err != nil || !bytes.Contains(status, []byte(worker.ID)) {
		t.Errorf("metrostate status: %v\n%s", err, status)
	}

	// Another key in someone's shell must not reach the first machine's user data.
	stack.Setenv("OWNER_KEY=" + bootOwnerKey(t))
	transcript += stack.Fail("up", "--skip-preview", "--continue-on-error").Has("the bootstrap parameters would change", "set generation: 2", "issued for another key").Text
	stack.Setenv("OWNER_KEY=" + key)

	urns := stack.URNs()
	box.Stop()
	transcript += stack.Fail("refresh", "--skip-preview").Has("cannot reach Metropolis", box.Endpoints()[0]).Text
	expectEqual(t, "the resources after a failed refresh", stack.URNs(), urns)
	box.Resume()

	// The same parameters found another cluster behind the same address.
	must(t, box.Rebuild(t.Context()))
	bootMachines(t, box, first, 1)
	refusal := stack.Fail("up", "--skip-preview").Has("this is a different cluster", cluster.ID).Text
	_, advice, _ := strings.Cut(refusal, "set caFingerprint: ")
	stack.Graph(bootGraph, "timeout: 2m", fmt.Sprintf("caFingerprint: %.71s", advice))
	transcript += refusal + stack.Run("up").Has("the stack moves from the cluster "+cluster.ID).Text
	expectEqual(t, "a machine with the new cluster's parameters", stateOf(box, bootMachines(t, box, bootParameters(t, stack, "join"), 1)[0]), "NEW")
	expectEqual(t, "the bootstrap parameters", bootParameters(t, stack, "first"), first)

	var decoded apipb.NodeParameters
	must(t, proto.Unmarshal(join, &decoded))
	ticket := decoded.GetClusterRegister().GetRegisterTicket()
	stack.ExpectNoSecrets(transcript, strings.Split(key, "\n")[1], string(ticket), hex.EncodeToString(ticket), string(first))

	stack.Run("destroy", "--skip-preview")
	expectEqual(t, "the writes", len(box.Writes()), 0)
}

func TestJoinParametersStayUntilRenewed(t *testing.T) {
	t.Parallel()
	// The cluster's own directory lists 15 nodes, and is unlikely to have the member among them.
	box := stacktest.Sandbox(t, sandbox.Options{Controllers: 1, Workers: 100})
	stack := stacktest.New(t, box.Env()...)
	const graph = `version: 1
units:
  prod: {type: metropolis.existing-cluster}
  approved:
    type: metropolis.node-approval
    args: {nodeIds: []}
    inputs: {cluster: prod.cluster}
  join:
    type: metropolis.join-parameters
    args: {generation: 1}
    inputs: {cluster: approved.cluster}
outputs:
  join: join.parameters
`
	stack.Graph(graph)
	stack.Up()
	parameters, founder := bootParameters(t, stack, "join"), box.Leader()
	joined := bootMachines(t, box, parameters, 2)
	for _, id := range joined {
		must(t, box.Approve(id))
		must(t, box.SetRoles(id, sandbox.Roles{ConsensusMember: true, KubernetesController: true}))
	}

	// The preview cannot predict this approval, and must know the parameters all the same.
	_, absent := sandbox.NewKey()
	stack.Graph(graph, "nodeIds: []", "nodeIds: ["+absent+"]")
	stack.Run("preview", "--diff", "--show-secrets").Has("to register").Lacks("userData", "join:", "no live consensus member")

	must(t, box.MoveLeader(joined[0]))
	must(t, box.SetRoles(founder, sandbox.Roles{}))
	stack.Setenv(box.Env()...)
	stack.Graph(graph)
	stack.Run("preview", "--expect-no-changes").Has("name no live consensus member", "set generation: 2")
	stack.Up()
	expectEqual(t, "the parameters", bootParameters(t, stack, "join"), parameters)
	if _, registered := box.Node(bootMachines(t, box, parameters, 1)[0]); registered {
		t.Error("the warning was wrong: a machine has registered")
	}

	stack.Graph(graph, "generation: 1", "generation: 2")
	stack.Run("up").Has("the parameters change").Lacks("no live consensus member")
	expectEqual(t, "a machine with the renewed parameters", stateOf(box, bootMachines(t, box, bootParameters(t, stack, "join"), 1)[0]), "NEW")
}

// In a Go program the machine stands between the two units, so that one update does it all.
func TestL2_OwnershipOfAMachineFromAnotherProvider(t *testing.T) {
	t.Parallel()
	box := stacktest.Sandbox(t, sandbox.Options{Empty: true})
	stack := stacktest.New(t, "METROPOLIS_PROXY="+box.Proxy())
	key := bootOwnerKey(t)
	addressKnown, seen := false, make(chan string, 1)
	inline := stack.Inline(func(ctx *pulumi.Context) error {
		first, err := metropolis.NewBootstrap(ctx, "first", &metropolis.BootstrapArgs{OwnerKey: pulumi.String(key)})
		if err != nil {
			return err
		}
		address := contract.DeriveWire(func(r *contract.Reader) (endpoints contract.Wire[[]string], err error) {
			binary, err := base64.StdEncoding.DecodeString(contract.Get(r, first.Parameters).UserData)
			if !addressKnown || err != nil {
				return contract.Unknown[[]string](), err
			}
			_, err = box.Boot(binary, sandbox.Machine{})
			return contract.Known(box.Endpoints()), err
		})
		prod, err := metropolis.NewOwnership(ctx, "prod", &metropolis.OwnershipArgs{OwnerKey: pulumi.String(key), Endpoints: address})
		if err != nil {
			return err
		}
		join, err := metropolis.NewJoinParameters(ctx, "join", &metropolis.JoinParametersArgs{Cluster: prod.Cluster})
		if err != nil {
			return err
		}
		ctx.Export("join", contract.Derive(func(r *contract.Reader) (known bool, err error) {
			parameters, known := contract.Peek(r, join.Parameters)
			seen <- parameters.UserData
			return known, nil
		}))
		return nil
	})

	preview, err := inline.Preview(t.Context())
	must(t, err)
	if parameters := <-seen; parameters != "" || !strings.Contains(preview.StdOut, "wait for the first machine") {
		t.Errorf("the first preview has parameters, or no step:\n%s", preview.StdOut)
	}
	addressKnown = true
	up, err := inline.Up(t.Context())
	must(t, err)
	parameters := <-seen

	// A preview that cannot tell the first machine's address must not offer to replace all the others.
	addressKnown = false
	box.ResetCalls()
	_, err = inline.Preview(t.Context())
	must(t, err)
	if <-seen != parameters || parameters == "" || len(box.Calls()) > 0 {
		t.Errorf("the join parameters were lost, or the preview made the calls %v", box.Calls())
	}
	stack.ExpectNoSecrets(preview.StdOut+up.StdOut, strings.Split(key, "\n")[1], parameters)
}
