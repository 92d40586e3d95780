package e2e_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/metrostate-io/metrostate/internal/stacktest"
	"github.com/metrostate-io/metrostate/internal/testenv"
	"github.com/metrostate-io/metrostate/sandbox"
)

// The machines are simulated, and the test plays the provider that boots them. The Kubernetes API server is real.
func TestFleetExampleFromBootstrapToDestroy(t *testing.T) {
	t.Parallel()
	box := stacktest.Sandbox(t, sandbox.Options{Empty: true, Kubernetes: true})
	stack := stacktest.New(t, "METROPOLIS_PROXY="+box.Proxy())
	project, err := os.ReadFile(filepath.Join(testenv.Root(t), "examples", "fleet", "Pulumi.yaml"))
	must(t, err)
	stack.Write("Pulumi.yaml", strings.Replace(string(project), "name: fleet", "name: project", 1))
	stack.Graph(stacktest.Example(t, "fleet"))
	stack.Write("owner-key.pem", bootOwnerKey(t))
	configure := func(config map[string][]string) {
		args := []string{"config", "set-all"}
		for key, values := range config {
			args = append(args, "--plaintext", key+"="+strings.Join(values, ","))
		}
		stack.Run(args...)
	}
	release := func(version string) []string {
		image, err := box.AddImage(sandbox.Image{Version: version})
		must(t, err)
		return []string{image.Reference()}
	}
	kubernetes := func(method, path, body string) int {
		response, request := httptest.NewRecorder(), httptest.NewRequest(method, "/api/v1"+path, strings.NewReader(body))
		box.Kubernetes().Handler("owner").ServeHTTP(response, request)
		return response.Code
	}
	expectFleet := func(masters, workers []string, version string, except ...string) {
		t.Helper()
		expectEqual(t, "the controllers", box.Controllers(), slices.Sorted(slices.Values(masters)))
		expectEqual(t, "the workers", box.Workers(), slices.Sorted(slices.Values(workers)))
		expectEqual(t, "the number of nodes", len(box.Nodes()), len(masters)+len(workers))
		for _, node := range box.Nodes() {
			if node.Voter != slices.Contains(masters, node.ID) || strings.HasPrefix(node.Version, version) == slices.Contains(except, node.ID) {
				t.Errorf("%s runs %s (voter: %v)", node.ID, node.Version, node.Voter)
			}
		}
	}

	t.Log("the first machine")
	configure(map[string][]string{"endpoints": box.Endpoints(), "image": release(sandbox.DefaultVersion), "version": {"0.1.0"}})
	stack.Run("up", "--skip-preview", "--target", "**::first")
	masters := bootMachines(t, box, bootParameters(t, stack, "firstParameters"), 1)
	founder := masters[0]
	configure(map[string][]string{"masters": masters})
	stack.Up().Has("give it renamedFrom")

	t.Log("three masters and twenty workers")
	join := bootParameters(t, stack, "joinParameters")
	masters = append(masters, bootMachines(t, box, join, 2)...)
	workers := bootMachines(t, box, join, 20)
	configure(map[string][]string{"endpoints": bootAddresses(box, masters), "masters": masters, "workers": workers})
	stack.Run("up")
	expectFleet(masters, workers, "0.1.0")
	expectEqual(t, "the join parameters of the grown cluster", bootParameters(t, stack, "joinParameters"), join)

	t.Log("an update, with one worker dead")
	const pods = "/namespaces/default/pods"
	kubernetes("POST", "/namespaces/default/serviceaccounts", `{"metadata": {"name": "default"}}`)
	expectEqual(t, "creating a pod", kubernetes("POST", pods, `{
		"metadata": {"name": "web", "ownerReferences": [{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "uid": "1", "controller": true}]},
		"spec": {"nodeName": "`+workers[1]+`", "containers": [{"name": "web", "image": "web"}]}}`), http.StatusCreated)
	dead := workers[0]
	must(t, box.PowerOff(dead))
	box.Advance(time.Minute)
	configure(map[string][]string{"outOfService": {dead}, "image": release("0.2.0"), "version": {"0.2.0"}})
	stack.Run("up").Has("out of service: " + dead)
	expectFleet(masters, workers, "0.2.0", dead)
	expectEqual(t, "reading the evicted pod", kubernetes("GET", pods+"/web", ""), http.StatusNotFound)

	t.Log("the disk of the first master dies, and with it the only member that the join parameters name")
	must(t, box.KillDisk(founder))
	box.Advance(time.Minute)
	configure(map[string][]string{"outOfService": {dead, founder}})
	stack.Run("preview").Has("name no live consensus member", "generation: 2")
	configure(map[string][]string{"joinGeneration": {"2"}})
	stack.Up()
	masters = append(masters[1:], bootMachines(t, box, bootParameters(t, stack, "joinParameters"), 1)...)
	configure(map[string][]string{"endpoints": bootAddresses(box, masters), "masters": masters, "retired": {founder}, "outOfService": {dead}})
	stack.Run("up").Has("unreadable")
	expectFleet(masters, workers, "0.2.0", dead)
	stack.ExpectClean()

	t.Log("destroying lets go")
	box.ResetCalls()
	stack.Run("destroy", "--skip-preview")
	expectEqual(t, "the resources left", stack.URNs(), nil)
	expectEqual(t, "the writes", len(box.Writes()), 0)
	expectFleet(masters, workers, "0.2.0", dead)
	if safety := box.Safety(); len(safety.Incidents) > 0 || safety.MostMembersDown != 1 || safety.MostNodesDown > 5 {
		t.Errorf("harm was done: %+v", safety)
	}
}

// bootAddresses returns where machines are, which their provider knows before they have joined.
func bootAddresses(box *sandbox.Sandbox, ids []string) (addresses []string) {
	for _, id := range ids {
		node, _ := box.Node(id)
		addresses = append(addresses, node.Address)
	}
	return addresses
}
