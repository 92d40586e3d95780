package k8saddons

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
)

func TestBadArgsAreNamed(t *testing.T) {
	const app = "name: a, image: b, "
	for _, c := range []struct {
		unit       contract.Unit
		args, want string
	}{
		{workload, "name: my_app, image: b", `name: "my_app" must be`},
		{workload, app + "external: true", "has no effect without ports"},
		{workload, app + "ports: [{port: 80}, {port: 80, protocol: tcp}]", "tcp-80 is listed twice"},
		{workload, app + "memory: 512m", "such as 256Mi"},
		{workload, app + "volumes: [{name: a, path: data, size: 1Gi}]", "must start with /"},
		{workload, app + "volumes: [{name: a, path: /a, size: 1Gi}], statefulSet: {volumes: [{name: b, path: /a/, size: 1Gi}]}", "two volumes have /a"},
		{certManager, "values: 'crds: {enabled: true}'", "crds is decided by the unit"},
		{dns01Issuer, "directory: 'http://acme.example.test'", "https://"},
		{dns01Issuer, "contact: nobody", "not an email address"},
		{access, "name: a, namespaces: [metrostate-access]", "cannot be granted"},
		{existingGateway, "gatewayClassName: ../nodes", "not the name of a Kubernetes object"},
	} {
		var args map[string]any
		if err := yaml.Unmarshal([]byte("{"+c.args+"}"), &args); err != nil {
			t.Fatal(err)
		}
		problems := c.unit.Check(resource.FromResourcePropertyMap(resource.NewPropertyMapFromMap(args)), []string{"k8sCluster", "dnsProviders"})
		if len(problems) != 1 || !strings.Contains(problems[0].Error(), c.want) {
			t.Errorf("%s gave %v, want %s", c.args, problems, c.want)
		}
	}
}

func TestSolvers(t *testing.T) {
	zone := func(domain string, backend entities.DNSBackend, data entities.DNSSettings) entities.DNSProvider {
		return entities.DNSProvider{ID: domain, Domain: domain, ImplRef: entities.DNSImplementation{Package: backend, Data: data}}
	}
	providers := []entities.DNSProvider{
		zone("a.test", entities.Cloudflare, entities.DNSSettings{APIToken: "token"}),
		zone("lab.a.test", entities.RFC2136, entities.DNSSettings{KeyAlgorithm: entities.HMACSHA512, KeySecret: "key"}),
		zone("b.test", entities.RFC2136, entities.DNSSettings{KeyAlgorithm: entities.HMACSHA384}),
	}
	for domains, want := range map[string]string{
		"*.WWW.a.test www.a.test": "[www.a.test] token;",
		"a.test":                  "[a.test] token;[lab.a.test] key;",
		"nota.test":               "no DNS provider serves nota.test",
		"":                        "zone b.test: cert-manager cannot sign with hmac-sha384",
	} {
		solvers, err := solversFor(providers, strings.Fields(domains))
		got := ""
		for _, s := range solvers {
			got += fmt.Sprintf("%v %s;", s.Domains, string(s.Credential))
		}
		if got != want && (err == nil || !strings.HasPrefix(err.Error(), want)) {
			t.Errorf("%q gave %s, %v; want %s", domains, got, err, want)
		}
	}
	s := solver{providers[0], []string{"a.test"}, "token"}
	if got, _ := json.Marshal(s.spec("keys")); string(got) != `{"dns01":{"cloudflare":{"apiTokenSecretRef":{"key":"`+s.key()+`","name":"keys"}}},"selector":{"dnsZones":["a.test"]}}` {
		t.Errorf("Cloudflare's solver is %s", got)
	}
}

func TestSecretEnvKeepsQuotedValues(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		endsInComment := regexp.MustCompile(`' +#`).MatchString
		values := rapid.StringMatching(`[ -~]{0,12}`).Filter(func(value string) bool { return !endsInComment(value) })
		want := rapid.MapOf(rapid.StringMatching(`[A-Z_]{1,5}`), values).Draw(t, "values")
		text := "# comment\n"
		for name, value := range want {
			text += fmt.Sprintf(" export %s = '%s' \r\n\n", name, value)
		}
		if got, err := parseEnv(text); err != nil || !maps.Equal(got, want) {
			t.Errorf("got %q, %v", got, err)
		}
	})
	for _, text := range []string{"hunter2", "A=1\nA=hunter2", "A=\"hunter2\nmore\""} {
		if _, err := parseEnv(text); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

func TestSecretEnvGuessesNoComment(t *testing.T) {
	for _, line := range []string{"A=b # c", "A= # c", `A="b" # "c"`, "A='b' #c"} {
		if values, err := parseEnv("# first\r" + line); err == nil || !strings.Contains(err.Error(), "line 2 has a #") {
			t.Errorf("%s gave %v, %v", line, values, err)
		}
	}
	if values, err := parseEnv("A=b#c\rB=\"d # e\"\r"); err != nil || values["A"] != "b#c" || values["B"] != "d # e" {
		t.Errorf("got %v, %v", values, err)
	}
}
