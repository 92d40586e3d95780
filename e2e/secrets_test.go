package e2e_test

import (
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/sandbox"
	"github.com/metrostate-io/metrostate/units/metropolis"
)

// ownerSecrets returns the owner key's PEM, and the texts by which a leak of it would show: its seed,
// which also starts the PKCS#8 form in a kubeconfig, and the start of the kubeconfig's own encoding of that.
func ownerSecrets(t *testing.T, box *sandbox.Sandbox) (keyPEM string, telltales []string) {
	text, err := os.ReadFile(filepath.Join(box.ConfigDir(), "owner-key.pem"))
	must(t, err)
	block, _ := pem.Decode(text)
	return string(text), []string{string(block.Bytes[:32]), strings.Split(string(text), "\n")[1], "BEGIN PRIVATE KEY", "client-key-data"}
}

func TestK3_SecretsStaySecretInAGraph(t *testing.T) {
	q := newQuickstart(t, sandbox.Options{Pending: 1})
	key, telltales := ownerSecrets(t, q.box)
	telltales = append(telltales, q.box.DNS().KeySecret())
	for name, value := range map[string]string{"key": key, "tsig": q.box.DNS().KeySecret()} {
		set := q.Pulumi("config", "set", "--secret", name)
		set.Stdin = strings.NewReader(value)
		must(t, set.Run())
	}
	edits := append(clusterArgs(`{}
    secrets: {ownerKey: "${config:key}", ownerCertificate: "${file:`+filepath.Join(q.box.ConfigDir(), "owner.pem")+`}"}`),
		"${env:SANDBOX_TSIG_SECRET}", "${config:tsig}", "outputs:\n", "outputs:\n  metropolis: rack-7.cluster\n  zone: zone.dnsProvider\n")
	q.edit(edits...)

	transcript := q.Run("up", "--diff").Text
	must(t, q.box.DNS().Add("nodes 300 A 192.0.2.9"))
	transcript += q.Run("refresh", "--skip-preview", "--diff").Text
	q.edit(append(edits, "fqdn: nodes.", "fqdn: hosts.")...)
	transcript += q.Run("preview", "--diff", "--show-sames", "--json").Text
	q.box.DNS().RefuseWrites(true)
	transcript += q.Fail("up", "--skip-preview", "--diff").Text
	transcript += q.Fail("import", "metrostate:metropolis:Trust", "other", "some-id", "--yes", "--generate-code=false").Text
	state := q.Run("stack", "export").Has(q.box.PendingNodes()[0], q.box.Endpoints()[0], nodesName).Text
	q.ExpectNoSecrets(transcript+state+q.Run("stack", "output", "--json").Text, telltales...)
}

func TestK3_SecretsPassedAsPlainTextStaySecret(t *testing.T) {
	q := newQuickstart(t, sandbox.Options{Pending: 1})
	key, telltales := ownerSecrets(t, q.box)
	stack := q.Inline(func(ctx *pulumi.Context) error {
		other, err := metropolis.NewExistingCluster(ctx, "other", &metropolis.ExistingClusterArgs{
			OwnerKey: pulumi.String(key), OwnerCertificate: contract.File(filepath.Join(q.box.ConfigDir(), "owner.pem")),
		})
		if err != nil {
			return err
		}
		ctx.Export("nested", pulumi.Map{"clusters": pulumi.Array{other.Cluster, other.K8sCluster}})
		return q.register(ctx, q.inGo())
	})
	result, err := stack.Up(t.Context())
	must(t, err)
	q.expectAllNodesInDNS()
	q.ExpectNoSecrets(result.StdOut+result.StdErr, append(telltales, q.box.DNS().KeySecret())...)
	if outputs := q.Run("stack", "output", "--json").Text; !strings.Contains(outputs, `"name": "other"`) {
		t.Errorf("what is not secret should stay readable:\n%s", outputs)
	}
}

func TestK3_SecretArgsStayOutOfPlans(t *testing.T) {
	q := newQuickstart(t, sandbox.Options{})
	q.Graph(recordSet(`type: TXT, values: "${config:tokens}"`))
	q.Run("config", "set", "--secret", "tokens", "first-token-value,"+strings.Repeat("Long-token-value-", 8))
	transcript := q.Up().Has(`TXT "[secret]"`).Text
	q.Run("config", "set", "--secret", "tokens", "second-token-value")
	transcript += q.Up().Text
	q.ExpectNoSecrets(transcript, "first-token-value", "Long-token-value", "second-token-value")
}
