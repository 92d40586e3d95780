package e2e_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/internal/stacktest"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/apipb"
	"github.com/metrostate-io/metrostate/sandbox"
)

func TestFleetGrowsFromWaitingNodesInOneRun(t *testing.T) {
	r := newFleetRig(t, sandbox.Options{Controllers: 1, Pending: 5})
	first, masters, workers := r.box.Leader(), r.box.PendingNodes()[:3], r.box.PendingNodes()[3:]
	// The only controller hands over to nodes that are not even approved yet.
	r.units(
		fleetUnit("ms", "node-approval", "nodeIds: "+fleetList(masters...), ""),
		fleetUnit("ws", "node-approval", "nodeIds: "+fleetList(workers...), "cluster: ms.cluster"),
		fleetPick("old", first),
		fleetUnit("k8s", "kubernetes", `nodeLabelsToSynchronize: ["^zone$"]`, "cluster: ws.cluster, masters: ms.nodes, workers: [ws.nodes, old.nodes]"),
		"outputs: {k8s: k8s.k8sCluster}",
	)
	r.Run("preview").Has("make node "+masters[2]+" a consensus member", "make node "+workers[0]+" a Kubernetes worker",
		"take node "+first+" out of the consensus; it leads", "quorum: the smallest margin is 0")
	r.expectNoWrites()

	r.Up()
	r.expectRoles(fleetMaster, masters...)
	r.expectRoles(fleetWorker, append(workers, first)...)
	r.expectNoHarm(0)
	if rules := r.box.Configuration().GetKubernetes().GetNodeLabelsToSynchronize(); len(rules) != 1 || rules[0].GetRegexp() != "^zone$" {
		t.Errorf("the labels to synchronize are %v", rules)
	}
	cluster := stacktest.StackOutput[entities.K8sCluster](r.Stack, "k8s")
	if len(cluster.APIEndpoints) != 3 || strings.Contains(cluster.Kubeconfig, first) {
		t.Errorf("the outputs describe the old controllers: %v", cluster.APIEndpoints)
	}
	r.Setenv("METROPOLIS_ENDPOINTS=" + strings.Join(r.box.Endpoints(), ","))
	r.box.ResetCalls()
	r.Up()
	r.expectNoWrites()
	if next := stacktest.StackOutput[entities.K8sCluster](r.Stack, "k8s"); !reflect.DeepEqual(next, cluster) {
		t.Error("the next run changed the Kubernetes cluster's outputs")
	}
}

func TestFleetPreviewsFromIDsAlone(t *testing.T) {
	r := newFleetRig(t, sandbox.Options{})
	_, unborn := sandbox.NewKey()
	r.units(
		fleetUnit("rack", "node-approval", "nodeIds: "+unborn, ""),
		fleetUnit("pool", "node-pool", "roles: [ConsensusMember, KubernetesWorker], labels: {zone: a}", "cluster: rack.cluster, nodes: rack.nodes"),
		fleetUnit("os", "os-update", fleetUpdateArgs(), "cluster: pool.cluster, nodes: pool.nodes"),
	)
	r.Run("preview").Has("make node "+unborn+" a consensus member", "label node "+unborn+": set zone=a", "wave 1: ")
	r.expectNoWrites()
}

func TestL5_L6_AdoptionWritesNothingAndDriftIsRepaired(t *testing.T) {
	labelled := sandbox.Machine{Roles: fleetWorker, Labels: map[string]string{"zone": "a"}, Version: fleetNewVersion + "-g0a1b2c3d"}
	r := newFleetRig(t, sandbox.Options{Machines: []sandbox.Machine{labelled, labelled}})
	w := r.box.Workers()
	r.units(
		fleetOn("pool", "node-pool", "roles: [KubernetesWorker], labels: {zone: a}", w...),
		fleetUnit("os", "os-update", fleetUpdateArgs(), "cluster: pool.cluster, nodes: pool.nodes"),
	)
	r.Up()
	r.ExpectClean()
	r.expectNoWrites()

	r.must(r.box.SetRoles(w[0], sandbox.Roles{}))
	r.must(r.box.SetLabel(w[1], "zone", "b"))
	r.must(r.box.SetVersion(w[1], sandbox.DefaultVersion))
	r.Run("refresh").Has("make node "+w[0]+" a Kubernetes worker", "label node "+w[1]+": set zone=a", "restart node "+w[1])
	r.expectNoWrites()
	r.Up()
	r.expectRoles(fleetWorker, w...)
	r.expectLabels(w[1], "zone:a")
	r.expectUpdated(w[1])
	r.ExpectClean()

	r.must(r.box.SetVersion(w[0], "0.3.0"))
	r.refused().Has("allowDowngrade", w[0]+" (0.3.0")
}

func TestL7_N8_LabelsSurviveRenamesMovesAndOtherAuthors(t *testing.T) {
	r := newFleetRig(t, sandbox.Options{Workers: 1})
	w := r.box.Workers()[0]
	r.must(r.box.SetLabel(w, "hand", "x"))
	r.units(fleetOn("old", "node-pool", "roles: [KubernetesWorker], labels: {a: one, b: two}", w))
	r.Up()

	r.box.ResetCalls()
	r.units(fleetOn("first", "node-pool", "roles: [KubernetesWorker], labels: {a: one, b: two}", w))
	r.Run("up", "--skip-preview", "--refresh")
	r.expectNoWrites()
	r.expectRoles(fleetWorker, w)

	// The second pool is wired after the first, so the label moves once with that order and once against it.
	pools := func(first, second string) {
		r.units(fleetOn("first", "node-pool", first, w), fleetUnit("second", "node-pool", second, "cluster: first.cluster, nodes: first.nodes"))
		r.Run("up", "--skip-preview", "--refresh")
	}
	pools("labels: {a: one}", "labels: {b: three}")
	r.expectLabels(w, "a:one b:three hand:x")
	pools("labels: {a: one, b: three}", "")
	r.expectLabels(w, "a:one b:three hand:x")
	pools("labels: {a: one}", "")
	r.expectLabels(w, "a:one hand:x")
	pools("", "")
	r.expectLabels(w, "hand:x")
}

func TestFleetLabelThatMovesToALaterPoolIsNeverMissing(t *testing.T) {
	r := newFleetRig(t, sandbox.Options{Workers: 1, Pending: 1})
	w := r.box.Workers()[0]
	pools := func(approved, first, second string) {
		r.units(fleetPick("ws", w), fleetUnit("rack", "node-approval", "nodeIds: "+approved, ""),
			fleetUnit("first", "node-pool", first, "cluster: rack.cluster, nodes: ws.nodes"),
			fleetUnit("second", "node-pool", second, "cluster: first.cluster, nodes: ws.nodes"))
		r.box.ResetCalls()
		r.Up()
	}
	pools(w, "labels: {same: x, changed: x, dropped: x}", "")
	pools(r.box.PendingNodes()[0], "", "labels: {same: x, changed: z}")
	r.expectLabels(w, "changed:z same:x")
	var removed []string
	for _, write := range r.box.Writes() {
		if request, ok := write.Request.(*apipb.UpdateNodeLabelsRequest); ok {
			removed = append(removed, request.GetDelete()...)
		}
	}
	expectEqual(t, "the labels that were removed", removed, []string{"dropped"})
}

func TestL3_L4_APoolOnADeadCluster(t *testing.T) {
	r := newFleetRig(t, sandbox.Options{Workers: 1})
	w := r.box.Workers()[0]
	r.units(fleetOn("pool", "node-pool", "labels: {zone: a}", w), "outputs: {cluster: prod.cluster}")
	r.Up()
	id, before := stacktest.StackOutput[entities.MetropolisCluster](r.Stack, "cluster").ID, r.URNs()

	r.box.Stop()
	r.Fail("refresh").Has(r.box.Endpoints()...)
	r.Fail("destroy", "--skip-preview").Has("METROSTATE_ABANDON="+id, r.box.Endpoints()[0])
	if after := r.URNs(); !slices.ContainsFunc(after, func(urn string) bool { return strings.HasSuffix(urn, ":Pool::pool") }) {
		t.Errorf("the state went from %v to %v", before, after)
	}
	r.Setenv("METROSTATE_ABANDON=" + id)
	r.Run("destroy", "--skip-preview")
	r.expectLabels(w, "zone:a")
}

func TestN5_ShrinkingAndDestroyingBothWork(t *testing.T) {
	r := newFleetRig(t, sandbox.Options{})
	leader, stays, goes := r.box.Leader(), r.followers()[0], r.followers()[1]
	r.units(fleetOn("all", "node-pool", "roles: []", leader, stays, goes))
	r.Fail("preview").Has("would lose the quorum", "last controller", "allowFewerMembers")

	r.units(fleetPick("ms", stays), fleetPick("ws", leader, goes), fleetUnit("k8s", "kubernetes", "allowFewerMembers: true", "masters: ms.nodes, workers: ws.nodes"),
		fleetUnit("tags", "node-pool", "labels: {tier: top}", "cluster: k8s.cluster, nodes: ms.nodes"))
	r.Up().Has("fewer than three members")
	var order []string
	for _, write := range r.box.Writes() {
		if request, ok := write.Request.(*apipb.UpdateNodeRolesRequest); ok && request.KubernetesController != nil {
			order = append(order, "controller "+write.Node)
		} else if ok && request.ConsensusMember != nil {
			order = append(order, "consensus "+write.Node)
		}
	}
	if want := []string{"controller " + goes, "consensus " + goes, "controller " + leader, "consensus " + leader}; !slices.Equal(slices.Compact(order), want) {
		t.Errorf("the roles went in the order %v", order)
	}
	r.Setenv("METROPOLIS_ENDPOINTS=" + r.node(stays).Address)
	r.Run("destroy", "--skip-preview")
	r.expectRoles(fleetMaster, stays)
	r.expectRoles(fleetWorker, leader, goes)
	r.expectLabels(stays, "")
	r.expectNoHarm(0)
}

func TestN6_RemovingADeadMachine(t *testing.T) {
	r := newFleetRig(t, sandbox.Options{Machines: []sandbox.Machine{{Roles: fleetEverything}}, Controllers: 2})
	dead := r.box.Workers()[0]
	r.must(r.box.SetRoles(dead, sandbox.Roles{ConsensusMember: true, KubernetesWorker: true}))
	r.kill(dead)
	r.units(fleetUnit("gone", "node-removal", "nodeIds: "+dead, ""))
	r.refused().Has("skipDecommissioning", "unreadable")

	r.units(fleetUnit("gone", "node-removal", "skipDecommissioning: true, nodeIds: "+dead, ""))
	r.Run("up").Has("take node "+dead+" out of the consensus", "becomes unreadable", "certificate is not revoked").Lacks("take the controller role")
	if _, listed := r.box.Node(dead); listed {
		t.Error("the node is still there")
	}
	r.expectNoHarm(0)
	r.ExpectClean()
}

func TestN7_AnAddressIsNotANode(t *testing.T) {
	r := newFleetRig(t, sandbox.Options{Workers: 1})
	old := r.box.Workers()[0]
	newcomer, err := r.box.Reinstall(old)
	r.must(err)
	r.kill()
	r.units(fleetUnit("rack", "node-approval", "nodeIds: "+old, ""),
		fleetUnit("pool", "node-pool", "roles: [ConsensusMember, KubernetesWorker]", "cluster: rack.cluster, nodes: rack.nodes"))
	r.refused().Has(old, newcomer)

	r.must(r.box.Approve(newcomer))
	r.units(fleetOn("os", "os-update", fleetUpdateArgs(), old))
	r.refused().Has(old, "now belongs to "+newcomer)
}

func TestFleetRefusesWhatNeedsConsent(t *testing.T) {
	claimant := sandbox.Machine{Roles: fleetWorker, Labels: map[string]string{"tier": "top"}}
	r := newFleetRig(t, sandbox.Options{Workers: 4, Machines: []sandbox.Machine{claimant}})
	all := r.box.Workers()
	top := slices.IndexFunc(all, func(id string) bool { return r.node(id).Labels["tier"] == "top" })
	others := slices.Delete(slices.Clone(all), top, top+1)
	graph := func(trust, demotions string) {
		r.units(fleetUnit("top", "node-selector", "labels: {tier: top}", ""),
			fleetUnit("tagged", "node-pool", "", "nodes: top.nodes"),
			fleetUnit("members", "node-pool", "roles: [ConsensusMember, KubernetesWorker]"+trust, "nodes: tagged.nodes"),
			fleetOn("idle", "node-pool", "roles: []"+demotions, others...))
	}
	graph("", ", maxDemotions: 4")
	r.Fail("preview").Has(all[top]+" was picked by label", "trustNodeLabels")
	graph(", trustNodeLabels: true", "")
	r.Fail("preview").Has("set maxDemotions: 4")
	graph(", trustNodeLabels: true", ", maxDemotions: 4")
	r.Up()
	r.expectRoles(sandbox.Roles{ConsensusMember: true, KubernetesWorker: true}, all[top])
	r.expectRoles(sandbox.Roles{}, others...)

	r.units(fleetOn("idle", "node-pool", "roles: [KubernetesWorker]", others[1:]...))
	r.Up().Has("left with those they have: " + others[0])
	r.expectRoles(fleetWorker, others[1:]...)
	if cordoned := r.box.Cordoned(); !slices.Equal(cordoned, others[:1]) {
		t.Errorf("cordoned: %v, want only the node that is no worker", cordoned)
	}
}

func TestFleetUnitsThatContradictEachOther(t *testing.T) {
	r := newFleetRig(t, sandbox.Options{Workers: 1})
	w := r.box.Workers()[0]
	r.units(fleetOn("one", "node-pool", "roles: [KubernetesWorker]", w), fleetUnit("two", "node-pool", "roles: []", "cluster: one.cluster, nodes: one.nodes"))
	r.refused().Has(`"one"`, `"two"`, "contradict each other about "+w)
	r.units(fleetOn("one", "node-pool", "labels: {zone: a}", w), fleetOn("two", "node-pool", "labels: {zone: b}", w))
	r.Fail("preview").Has(`"one"`, `"two"`, "the label zone")
	r.units(fleetUnit("gone", "node-removal", "skipDecommissioning: true, nodeIds: "+w, ""),
		fleetUnit("rack", "node-approval", "nodeIds: "+w, "cluster: gone.cluster"))
	r.refused().Has(`"gone"`, `"rack"`, "approves it", "removes it")
}

func TestFleetReadsTheNodeListOnceWhenNothingChanges(t *testing.T) {
	r := newFleetRig(t, sandbox.Options{Workers: 60})
	lines := []string{fleetUnit("os", "os-update", "image: \""+fleetImage+"\", version: "+sandbox.DefaultVersion, "nodes: prod.nodes")}
	for ids := range slices.Chunk(r.box.Workers(), 10) {
		lines = append(lines, fleetOn("pool-"+ids[0][11:19], "node-pool", "roles: [KubernetesWorker], labels: {zone: a}", ids...))
	}
	r.units(lines...)
	r.Up()
	r.box.ResetCalls()
	r.Up()
	r.expectNoWrites()
	if reads := r.box.Calls()["GetNodes"]; reads != 1 {
		t.Errorf("the node list was read %d times", reads)
	}
}
