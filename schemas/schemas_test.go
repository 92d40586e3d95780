package schemas_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/schemas"
	"github.com/metrostate-io/metrostate/units"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// parse reads YAML, and so JSON too.
func parse(t *testing.T, text string) (document map[string]any) {
	t.Helper()
	check(t, yaml.Unmarshal([]byte(text), &document))
	return document
}

// compile also checks the schema against its dialect.
func compile(t *testing.T, text string) *jsonschema.Schema {
	t.Helper()
	compiler := jsonschema.NewCompiler()
	check(t, compiler.AddResource("schema.json", parse(t, text)))
	schema, err := compiler.Compile("schema.json")
	check(t, err)
	return schema
}

func compileFile(t *testing.T, path string) *jsonschema.Schema {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	return compile(t, string(text))
}

func schemasIn(t *testing.T, folder string) []string {
	t.Helper()
	paths, err := filepath.Glob(folder + "/*.schema.json")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no schema in %s: %v", folder, err)
	}
	return paths
}

func TestEverySchemaCompilesAndIsClosed(t *testing.T) {
	for _, path := range append(schemasIn(t, "units"), schemasIn(t, "entities")...) {
		if err := compileFile(t, path).Validate(map[string]any{"misspelt": 1}); err == nil || !strings.Contains(err.Error(), "'misspelt' not allowed") {
			t.Errorf("%s does not name an unknown field: %v", path, err)
		}
	}
}

func TestCatalogueListsEveryUnit(t *testing.T) {
	var catalogue struct {
		Units []struct{ ID, Title, Category, Icon string }
	}
	check(t, json.Unmarshal([]byte(schemas.Catalogue()), &catalogue))
	if want := len(units.Library.Units); len(catalogue.Units) != want || len(schemasIn(t, "units")) != want {
		t.Errorf("%d units have %d entries and %d schemas", want, len(catalogue.Units), len(schemasIn(t, "units")))
	}
	for _, u := range catalogue.Units {
		if u.Title == "" || u.Category == "" || u.Icon == "" {
			t.Errorf("a unit lacks a title, a category or an icon: %+v", u)
		}
	}
}

func TestExamplesFitTheGraphSchema(t *testing.T) {
	schema := compile(t, schemas.Graph())
	files, err := filepath.Glob("../examples/*/graph.yaml")
	if err != nil || len(files) == 0 {
		t.Fatalf("found no example: %v", err)
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		check(t, err)
		graph := parse(t, string(text))
		if err := schema.Validate(graph); err != nil {
			t.Errorf("%s: %v", file, err)
		}
		for name, value := range graph["units"].(map[string]any) {
			unit := value.(map[string]any)
			if _, ours := units.Library.Unit(unit["type"].(string)); !ours {
				continue
			}
			args, _ := unit["args"].(map[string]any)
			for key, arg := range args {
				unit["args"] = map[string]any{key + "x": arg}
				if err := schema.Validate(graph); err == nil || !strings.Contains(err.Error(), "'"+key+"x' not allowed") {
					t.Errorf("%s: a misspelling of %s in %s is not named: %v", file, key, name, err)
				}
				unit["args"] = args
			}
		}
	}
}

func TestEntitiesFitTheirSchemas(t *testing.T) {
	host, err := entities.ParseL3Endpoint("192.0.2.1")
	check(t, err)
	hosts, api := []entities.L3Endpoint{host}, []entities.L4Endpoint{host.WithPort(6444, entities.TCP)}
	object := entities.K8sResource{ClusterID: "uid", Metadata: entities.K8sMetadata{Name: "web", Namespace: "default"}}
	provider := entities.DNSProvider{ID: "zone", Domain: "example.com", ImplRef: entities.DNSImplementation{
		Package: entities.RFC2136, Data: entities.DNSSettings{KeyAlgorithm: entities.HMACSHA256, KeySecret: "${env:KEY}"},
	}}
	for want, samples := range map[bool][]entities.Entity{
		true: {
			host, api[0], provider,
			entities.Node{State: entities.NodeUp, Roles: []entities.Role{entities.KubernetesWorker}, Labels: map[string]string{"rack": "7"}, Endpoints: hosts},
			entities.MetropolisCluster{OutOfService: []string{}, InternalIPsPolicy: entities.InternalIPsAlways},
			entities.K8sCluster{CNI: entities.OtherCNI, Endpoints: hosts, APIEndpoints: api, ExternalIPs: entities.Hosts(hosts), Quirks: entities.Quirks{
				TunDevicePolicy: &entities.TunDevicePolicy{Type: entities.TunFromHost},
			}},
			entities.K8sDeployment{Type: "k8s.deployment", K8sResource: object, Service: &entities.K8sService{Type: "k8s.service", K8sResource: object, Endpoints: api}},
			entities.WireGuardNetwork{Backend: entities.WireGuard, IPv4: true},
		},
		false: {
			host.WithPort(65536, entities.TCP),
			host.WithPort(53, "sctp"),
			entities.Node{State: "waiting", Roles: []entities.Role{}, Labels: map[string]string{}, Endpoints: hosts},
		},
	} {
		for _, sample := range samples {
			text, err := json.Marshal(sample)
			check(t, err)
			if err := compileFile(t, "entities/"+sample.EntityMeta().ID+".schema.json").Validate(parse(t, string(text))); (err == nil) != want {
				t.Errorf("valid should be %v for %s: %v", want, text, err)
			}
		}
	}
}
