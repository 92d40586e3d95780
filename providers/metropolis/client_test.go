package metropolis_test

import (
	"errors"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/metropolis"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/apipb"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/commonpb"
	"github.com/metrostate-io/metrostate/sandbox"
)

func listedNode(t *testing.T, client *metropolis.Client, id string) entities.Node {
	return must(client.Nodes(t.Context(), `node.id == "`+id+`"`))[0].Node
}

func TestANodesLifeWithEveryFirstReplyLost(t *testing.T) {
	t.Parallel()
	s := startSandbox(t, sandbox.Options{Machines: []sandbox.Machine{{Labels: map[string]string{"old": "x", "kept": ""}}}})
	ctx, client := t.Context(), dial(t, configFor(s, s.Leader()))
	for _, method := range []string{"ApproveNode", "UpdateNodeRoles", "UpdateNodeLabels", "DeleteNode"} {
		check(t, s.DropReplies(method, 1))
	}
	node := must(client.Nodes(ctx, "node.state == NODE_STATE_NEW"))[0].Node
	check(t, client.Approve(ctx, node))
	check(t, s.AwaitNode(ctx, node.ID, func(n sandbox.Node) bool { return n.State == commonpb.NodeState_NODE_STATE_UP }))

	check(t, client.SetRoles(ctx, node.ID, map[entities.Role]bool{entities.KubernetesWorker: true}))
	check(t, client.SetLabels(ctx, node.ID, map[string]string{"zone": "a"}, []string{"old", "old"}))
	if got := sandboxNode(s, node.ID); got.Roles != (sandbox.Roles{KubernetesWorker: true}) || !maps.Equal(got.Labels, map[string]string{"kept": "", "zone": "a"}) {
		t.Errorf("got roles %+v and labels %v", got.Roles, got.Labels)
	}

	if err := client.Delete(ctx, node.ID, metropolis.DeleteOptions{HasRoles: true}); status.Code(err) != codes.FailedPrecondition {
		t.Errorf("deleting an UP node: %v", err)
	}
	check(t, client.Delete(ctx, node.ID, metropolis.DeleteOptions{HasRoles: true, NotDecommissioned: true}))
	if err := client.Delete(ctx, node.ID, metropolis.DeleteOptions{}); !errors.Is(err, metropolis.ErrNodeNotFound) {
		t.Errorf("deleting again: %v", err)
	}
}

func TestTheLeaderLosesBothRolesInOneCall(t *testing.T) {
	t.Parallel()
	s := startSandbox(t, sandbox.Options{})
	leader := s.Leader()
	var want []metropolis.Member
	for _, id := range followers(s) {
		want = append(want, metropolis.Member{ID: id, Voter: true})
	}
	config, book := withLogbook(configFor(s, leader))
	client := dial(t, config)
	book.awaitMembers(t, s.Controllers()...)
	check(t, client.SetRoles(t.Context(), leader, map[entities.Role]bool{entities.ConsensusMember: false, entities.KubernetesController: false}))
	if got := must(client.ConsensusStatus(t.Context())); !slices.Equal(got, want) || sandboxNode(s, leader).Roles != (sandbox.Roles{}) {
		t.Errorf("got members %v and roles %+v, want %v and none", got, sandboxNode(s, leader).Roles, want)
	}
}

func TestBadInputIsNamedAndWritesNothing(t *testing.T) {
	t.Parallel()
	s := startSandbox(t, sandbox.Options{})
	ctx, client, id := t.Context(), dial(t, configFor(s, s.Leader())), s.Leader()
	wantError(t, client.Approve(ctx, entities.Node{ID: id, Key: strings.Repeat("ab", 32)}), "not its public key")
	wantError(t, client.SetRoles(ctx, id, map[entities.Role]bool{"master": true}), `"master"`)
	wantError(t, client.SetRoles(ctx, id, map[entities.Role]bool{entities.ConsensusMember: false, entities.KubernetesController: true}), "must be a consensus member")
	wantError(t, client.SetLabels(ctx, id, map[string]string{"a": "b c"}, nil), `"b c"`)
	wantError(t, client.SetLabels(ctx, id, map[string]string{"a": "b"}, []string{"a"}), "both set and removed")
	wantError(t, client.ConfigureLabelSync(ctx, []string{"("}), "regexp")
	_, err := client.Nodes(ctx, "node.colour == 1")
	wantError(t, err, "node.colour")
	if writes := s.Writes(); len(writes) != 0 {
		t.Errorf("wrote %v", writes)
	}
}

func TestClusterSettings(t *testing.T) {
	t.Parallel()
	s := startSandbox(t, sandbox.Options{})
	ctx, client := t.Context(), dial(t, configFor(s, s.Leader()))
	for _, patterns := range [][]string{{"^zone$", "rack"}, nil} {
		check(t, client.ConfigureLabelSync(ctx, patterns))
		if info := must(client.Info(ctx)); !slices.Equal(info.LabelSync, patterns) || info.Domain != s.Configuration().GetClusterDomain() {
			t.Errorf("got %+v, want the patterns %q", info, patterns)
		}
	}
	if ticket := must(client.RegisterTicket(ctx)); len(ticket) != 34 {
		t.Errorf("the ticket has %d bytes", len(ticket))
	}
}

func TestDialNodeReachesOnlyThatNode(t *testing.T) {
	t.Parallel()
	s := startSandbox(t, sandbox.Options{Workers: 2})
	ctx, client := t.Context(), dial(t, configFor(s, s.Leader()))
	node, other := listedNode(t, client, s.Workers()[0]), listedNode(t, client, s.Workers()[1])

	other.Endpoints = node.Endpoints
	_, err := client.DialNode(ctx, other)
	if wrong, ok := errors.AsType[*metropolis.WrongNodeError](err); !ok || wrong.Want != other.ID || wrong.Got != node.ID {
		t.Errorf("at another node's address: %v", err)
	}

	conn := must(client.DialNode(ctx, node))
	defer func() { check(t, conn.Close()) }()
	must(apipb.NewNodeManagementClient(conn).Reboot(ctx, &apipb.RebootRequest{Type: apipb.RebootRequest_TYPE_KEXEC}))
	check(t, s.AwaitNode(ctx, node.ID, func(n sandbox.Node) bool { return n.Restarts == 1 }))
}

func useEnvironment(t *testing.T, s *sandbox.Sandbox) {
	for _, variable := range s.Env() {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
}

func TestConnect(t *testing.T) {
	s := startSandbox(t, sandbox.Options{})
	useEnvironment(t, s)
	t.Setenv(metropolis.EnvEndpoints, " "+strings.Join(s.Endpoints(), " , ")+",\n")
	fingerprint := configFor(s).Credentials.CAFingerprint()
	otherFingerprint := newPKI().credentials().CAFingerprint()
	t.Setenv("OWNER_KEY", string(must(os.ReadFile(filepath.Join(s.ConfigDir(), "owner-key.pem")))))
	withoutCA := entities.MetropolisConnection{OwnerKey: "${env:OWNER_KEY}", OwnerCertificate: entities.Secret("${file:" + filepath.Join(s.ConfigDir(), "owner.pem") + "}")}

	for name, connection := range map[string]entities.MetropolisConnection{"environment": {}, "secrets without a CA": withoutCA} {
		s.ResetCalls()
		connection.CAFingerprint = otherFingerprint
		_, err := metropolis.Connect(t.Context(), connection, nil)
		wantError(t, err, "different cluster", fingerprint, otherFingerprint)
		calls := s.Calls()
		if connection.OwnerKey != "" {
			delete(calls, "GetCACertificate")
		}
		if !errors.Is(err, metropolis.ErrDifferentCluster) || len(calls) != 0 {
			t.Errorf("%s: got %v after the calls %v", name, err, calls)
		}
	}
	for name, connection := range map[string]entities.MetropolisConnection{"environment": {}, "secrets without a CA": withoutCA} {
		connection.CAFingerprint = strings.ToUpper(fingerprint)
		client := must(metropolis.Connect(t.Context(), connection, nil))
		if _, err := client.RegisterTicket(t.Context()); err != nil || !client.Credentials().CA().Equal(s.CA()) {
			t.Errorf("%s: got %v with %v", name, err, client.Credentials())
		}
		client.Close()
	}

	_, err := metropolis.Connect(t.Context(), entities.MetropolisConnection{OwnerKey: withoutCA.OwnerKey}, nil)
	wantError(t, err, "ownerCertificate")
	t.Setenv(metropolis.EnvEndpoints, "")
	_, err = metropolis.Connect(t.Context(), entities.MetropolisConnection{}, nil)
	wantError(t, err, metropolis.EnvEndpoints)
}

func TestAFetchedCAMustHaveSignedTheOwnerAndIsNotSaved(t *testing.T) {
	t.Parallel()
	s := startSandbox(t, sandbox.Options{})
	caFile := filepath.Join(s.ConfigDir(), "ca.pem")
	check(t, os.Remove(caFile))
	config := configFor(s, followers(s)[0])
	wantLeader(t, dial(t, config), s.Leader())
	if _, err := os.Stat(caFile); err == nil {
		t.Error("ca.pem was written")
	}

	key, certificate, _ := newPKI().files()
	config.Credentials = must(metropolis.ParseCredentials(key, certificate, nil))
	_, err := metropolis.Dial(t.Context(), config)
	wantCause(t, err, metropolis.CauseWrongCA, "did not sign the owner certificate")
}

func TestKubeconfigReachesEachController(t *testing.T) {
	t.Parallel()
	s := startSandbox(t, sandbox.Options{})
	client := dial(t, configFor(s, s.Leader()))
	var controllers []entities.Node
	for _, id := range s.Controllers() {
		controllers = append(controllers, listedNode(t, client, id))
	}
	const name = "prod: #1" // stays text
	text := must(metropolis.Kubeconfig(client.Credentials(), name, client.Proxy(), controllers, ""))
	lowest := controllers[0].ID
	slices.Reverse(controllers)
	if must(metropolis.Kubeconfig(client.Credentials(), name, "socks5://"+s.Proxy(), controllers, lowest)) != text {
		t.Error("the text depends on the order of the controllers")
	}

	config := must(clientcmd.Load([]byte(text)))
	if config.CurrentContext != name+"-"+lowest {
		t.Errorf("the current context is %q", config.CurrentContext)
	}
	for _, node := range controllers {
		access := must(clientcmd.NewNonInteractiveClientConfig(*config, name+"-"+node.ID, &clientcmd.ConfigOverrides{}, nil).ClientConfig())
		web := must(rest.HTTPClientFor(access))
		request := must(http.NewRequest(http.MethodGet, access.Host+"/api/v1/namespaces/kube-system", nil))
		request.Close = true
		response, err := web.Do(request)
		check(t, err)
		check(t, response.Body.Close())
		if response.StatusCode != http.StatusOK || access.Insecure || access.ServerName != node.ID {
			t.Errorf("%s: got %s with server name %q", node.ID, response.Status, access.ServerName)
		}
	}

	_, err := metropolis.Kubeconfig(client.Credentials(), name, "", controllers[:1], lowest)
	wantError(t, err, lowest)
	_, err = metropolis.Kubeconfig(client.Credentials(), name, "", []entities.Node{{ID: lowest}}, "")
	wantError(t, err, "reported an address")
}
