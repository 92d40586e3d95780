package e2e_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/internal/stacktest"
	"github.com/metrostate-io/metrostate/providers/kube"
)

const addonWorkloads = addonExistingCluster + `    args:
      externalIps: [192.0.2.1, 127.0.0.1]
      quirks: {}
  vpn:
    type: k8s.workload
    args:
      name: " VPN "
      image: example.test/vpn:1
      env: {PRICE: "$(5)"}
      memory: 0.5Gi
      ports: [{port: 51820, protocol: udp}]
      external: true
      tunInterface: wg0
      egress: [api, pods, internet]
    inputs: {k8sCluster: prod.k8sCluster}
  db:
    type: k8s.workload
    args:
      name: db
      namespace: data
      image: example.test/db:1
      replicas: 2
      ports: [{port: 543}]
      statefulSet: {volumes: [{name: files, path: /files, size: 2Gi}]}
    secrets: {secretEnv: "${file:db.env}"}
    inputs: {k8sCluster: prod.k8sCluster}
outputs:
  endpoints: vpn.endpoints
  interface: vpn.interface
  set: db.statefulSet
  claims: db.volumeClaims
`

func TestWorkloadsFollowTheClustersQuirks(t *testing.T) {
	t.Parallel()
	c := addonStartCluster(t, true)
	c.play(append(c.kubelet(), addonPart{"/api/v1/services", func(service addonJSON, path string) {
		if service.get("spec.type") == "LoadBalancer" && service.get("status.loadBalancer.ingress") == "null" {
			_, _ = c.try(http.MethodPatch, path+"/status", `{"status": {"loadBalancer": {"ingress": [{"ip": "198.51.100.7"}]}}}`)
		}
	}})...)
	c.do(http.MethodPost, "/api/v1/namespaces", `{"metadata": {"name": "data", "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}`)
	stack := addonStack(t, "CLUSTER="+c.kubeconfig, addonAmbient(t))
	const (
		vpn, service = "/apis/apps/v1/namespaces/vpn/deployments/vpn", "/api/v1/namespaces/vpn/services/vpn"
		policy, pod  = "/apis/networking.k8s.io/v1/namespaces/vpn/networkpolicies/vpn", "spec.template.spec."
		db, claim    = "/apis/apps/v1/namespaces/data/statefulsets/db", "/api/v1/namespaces/data/persistentvolumeclaims/files-db-1"
		password     = "first-recognisable-password"
	)
	expectEndpoints := func(want string) {
		t.Helper()
		if got := fmt.Sprint(stacktest.StackOutput[[]entities.L4Endpoint](stack, "endpoints")); got != want {
			t.Errorf("the endpoints are %s, want %s", got, want)
		}
	}
	stack.Write("db.env", "\ufeff# for the database\r\nPASSWORD = \""+password+"\"\r\n")
	stack.Graph(addonWorkloads)
	transcript := stack.Up().Text
	c.expect("/api/v1/namespaces/vpn", "metadata.labels", `{"kubernetes.io/metadata.name":"vpn","pod-security.kubernetes.io/enforce":"privileged"}`)
	c.expect(vpn, pod+"volumes.0.hostPath.path", "/dev/net/tun", pod+"containers.0.securityContext.capabilities.add", `["NET_ADMIN"]`,
		pod+"containers.0.env.0.value", "$$(5)", pod+"automountServiceAccountToken", "false")
	c.expect(service, "spec.type", "NodePort", "spec.externalIPs", `["192.0.2.1"]`, "spec.ports.0.protocol", "UDP")
	c.expect(policy, "spec.egress.1", `{"ports":[{"port":443,"protocol":"TCP"}],"to":[{"ipBlock":{"cidr":"10.224.0.1/32"}}]}`, "spec.egress.2.to", `[{"namespaceSelector":{}}]`)
	c.expect(db, "status.readyReplicas", "2")
	c.expect("/api/v1/namespaces/data/secrets/db-env", "data.PASSWORD", base64.StdEncoding.EncodeToString([]byte(password)))
	expectEndpoints("[192.0.2.1:51820 vpn.vpn.svc:51820]")
	stack.Graph(addonWorkloads, "      tunInterface:", "      volumes: [{name: state, path: /state, size: 1Gi}]\n      tunInterface:")
	transcript += stack.Up().Text
	c.expect(vpn, "spec.strategy", `{"type":"Recreate"}`)
	outputs := stacktest.JSON[addonJSON](stack, "stack", "output", "--json")
	for path, want := range map[string]string{
		"interface.name": "wg0", "interface.workload.type": "k8s.deployment", "set.type": "k8s.stateful-set",
		"set.service.endpoints.0.hostname": "db.data.svc", "claims.1.metadata.name": "files-db-1",
	} {
		if got := outputs.get(path); got != want {
			t.Errorf("the output %s is %s, want %s", path, got, want)
		}
	}
	addonExpectNoKubeconfig(t, stack)
	stack.Run("refresh", "--skip-preview")
	addonExpectNoKubeconfig(t, stack)
	stack.Run("preview", "--expect-no-changes")

	// A port of the external IPs has one service: among those that run, and among those of one preview.
	rival := func(name, port string) string {
		return fmt.Sprintf("  %s: {type: k8s.workload, args: {name: %[1]s, image: example.test/x:1, external: true, ports: [%s]}, inputs: {k8sCluster: prod.k8sCluster}}\n", name, port)
	}
	stack.Graph(addonWorkloads, "outputs:\n", rival("second", "{port: 51820, protocol: udp}")+"outputs:\n")
	stack.Fail("up", "--skip-preview", "--target", "**::second*").Has("192.0.2.1:51820/UDP", "services/vpn -n vpn")
	c.expectGone("/api/v1/namespaces/second")
	stack.Graph(addonWorkloads, "outputs:\n", rival("second", "{port: 51820}")+rival("third", "{port: 51820}")+"outputs:\n")
	stack.Fail("preview").Has("192.0.2.1:51820/TCP", "project/test/second", "project/test/third").Lacks("/UDP")
	before, firstPod := c.uids(vpn, service, db, claim), c.uids("/api/v1/namespaces/data/pods/db-0")

	// Every quirk changes, and so does the secret.
	quirks := []string{"quirks: {}", `quirks:
        externalServiceType: LoadBalancer
        tunDevicePolicy: {type: plugin, resourceName: example.test/tun, resourceValue: "1"}
        fallbackKubeApiAccess: {serverIp: "2001:db8::1", serverPort: 6443}`}
	stack.Graph(addonWorkloads, quirks...)
	stack.Write("db.env", "PASSWORD=second-recognisable-password")
	transcript += stack.Run("up", "--diff").Text
	c.expect(vpn, pod+"volumes", "null", pod+"containers.0.resources.limits", `{"example.test/tun":"1","memory":"512Mi"}`)
	c.expect(service, "spec.type", "LoadBalancer", "spec.externalIPs", "null")
	c.expect(policy, "spec.egress.1", `{"ports":[{"port":6443,"protocol":"TCP"}],"to":[{"ipBlock":{"cidr":"2001:db8::1/128"}}]}`)
	expectEndpoints("[198.51.100.7:51820 vpn.vpn.svc:51820]")
	if c.uids(vpn, service, db, claim) != before || c.uids("/api/v1/namespaces/data/pods/db-0") == firstPod {
		t.Error("the pods should have restarted, and nothing else been replaced")
	}
	stack.Write("db.env", "PASSWORD=third")
	stack.ExpectNoSecrets(transcript, password, "second-recognisable-password")

	// The cluster gets Cilium, whose CRD here takes any policy.
	c.do(http.MethodPost, strings.TrimSuffix(addonCRDs, "/"), `{"metadata": {"name": "ciliumnetworkpolicies.cilium.io"}, "spec": {"group": "cilium.io", "scope": "Namespaced",
		"names": {"kind": "CiliumNetworkPolicy", "plural": "ciliumnetworkpolicies"},
		"versions": [{"name": "v2", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}}]}}`)
	c.do(http.MethodPost, "/apis/apps/v1/namespaces/kube-system/daemonsets", `{"metadata": {"name": "cilium"}, "spec": {"selector": {"matchLabels": {"a": "b"}},
		"template": {"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [{"name": "agent", "image": "none"}]}}}}`)
	runExpecting(t, planCommand(t, stack), 2,
		"vpn (k8s.workload): update\n  ! disruption: 1 Kubernetes object deleted\n  + create CiliumNetworkPolicy vpn/vpn\n  - delete NetworkPolicy vpn/vpn\n",
		"  ~ update StatefulSet data/db: spec.template.metadata.annotations", "  ~ update Secret data/db-env: data\n",
		"Units: 0 to create, 2 to update, 0 to delete, 1 unchanged.")
	stack.Up()
	c.expect("/apis/cilium.io/v2/namespaces/vpn/ciliumnetworkpolicies/vpn", "spec.egress.1", `{"toEntities":["kube-apiserver"]}`)
	c.expectGone(policy)

	// After a destroy the state knows nothing of the claims, and a workload finds them again.
	before = c.uids(claim)
	stack.Run("destroy", "--skip-preview")
	c.expectGone(vpn, service, db)
	addonExpectNoKubeconfig(t, stack)
	stack.Graph(addonWorkloads, "2Gi", "1Gi")
	stack.Fail("preview").Has("has the size 2Gi, and cannot shrink to 1Gi")
	if c.uids(claim) != before {
		t.Error("the claim did not outlive its workload")
	}
}

func TestAccessIsLimitedAndRevoked(t *testing.T) {
	t.Parallel()
	c := addonStartCluster(t, true)
	c.do(http.MethodPost, "/api/v1/namespaces", `{"metadata": {"name": "team"}}`)
	c.do(http.MethodPost, strings.TrimSuffix(addonCRDs, "/"), `{"metadata": {"name": "gatewayclasses.gateway.networking.k8s.io", "annotations": {"api-approved.kubernetes.io": "unapproved"}},
		"spec": {"group": "gateway.networking.k8s.io", "scope": "Cluster", "names": {"kind": "GatewayClass", "plural": "gatewayclasses"},
		"versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}}]}}`)
	stack := addonStack(t, "CLUSTER="+c.kubeconfig)
	const graph = addonExistingCluster + `
  ci:
    type: k8s.access
    args: {name: ci, namespaces: [team, default]}
    inputs: {k8sCluster: prod.k8sCluster}
  gateway:
    type: k8s.existing-gateway
    args: {gatewayClassName: theirs, endpoints: [LB.example.test]}
    inputs: {k8sCluster: prod.k8sCluster}
outputs:
  limited: ci.k8sCluster
  gateway: gateway.gateway
`
	// What someone else made is not taken over unasked.
	const theirs = "/apis/rbac.authorization.k8s.io/v1/namespaces/team/rolebindings"
	c.do(http.MethodPost, theirs, `{"metadata": {"name": "metrostate-access-ci"}, "roleRef": {"kind": "ClusterRole", "name": "view"}}`)
	stack.Graph(graph)
	stack.Fail("preview").Has("was not made by metrostate", "metrostate.io/owner=none")
	c.do(http.MethodPatch, theirs+"/metrostate-access-ci", `{"metadata": {"annotations": {"metrostate.io/owner": "none"}}}`)
	stack.Fail("up").Has("The update will fail unless it is made first", `the cluster has no GatewayClass "theirs"`)
	c.do(http.MethodPost, addonGateways+"gatewayclasses", `{"apiVersion": "gateway.networking.k8s.io/v1", "kind": "GatewayClass", "metadata": {"name": "theirs"}}`)

	transcript := stack.Up().Text
	if got := stacktest.StackOutput[entities.K8sGateway](stack, "gateway"); fmt.Sprint(got.Endpoints, got.HTTPSListenerPort) != "[lb.example.test] 443" {
		t.Errorf("the gateway is %+v", got)
	}
	kubeconfig := stacktest.StackOutput[entities.K8sCluster](stack, "limited").Kubeconfig
	limited := addonConnect(t, kubeconfig)
	expectAnswer := func(path string, want int) {
		t.Helper()
		c.eventually(path, func() error {
			_, err := limited.try(http.MethodGet, path, "")
			if status, _ := errors.AsType[*kube.StatusError](err); err == nil && want == http.StatusOK || status != nil && status.Code == want {
				return nil
			}
			return fmt.Errorf("want %d, got %v", want, err)
		})
	}
	expectAnswer("/api/v1/namespaces/team/pods", http.StatusOK)
	expectAnswer("/api/v1/namespaces/default/pods", http.StatusOK)
	expectAnswer("/api/v1/namespaces/team/secrets", http.StatusForbidden)
	expectAnswer("/api/v1/namespaces/kube-system/pods", http.StatusForbidden)

	stack.Graph(graph, "[team, default]", "[team], role: edit", "  ci:\n", "  robot:\n    renamedFrom: ci\n", "ci.k8sCluster", "robot.k8sCluster")
	transcript += stack.Up().Text
	expectAnswer("/api/v1/namespaces/team/secrets", http.StatusOK)
	expectAnswer("/api/v1/namespaces/default/pods", http.StatusForbidden)
	token, _ := base64.StdEncoding.DecodeString(c.read("/api/v1/namespaces/metrostate-access/secrets/ci").get("data.token"))
	stack.ExpectNoSecrets(transcript, string(token))

	stack.Graph(addonExistingCluster)
	stack.Up()
	expectAnswer("/api/v1/namespaces/team/pods", http.StatusUnauthorized)
}
