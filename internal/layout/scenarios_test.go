package layout_test

import (
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/metrostate-io/metrostate/internal/testenv"
)

// A scenario is a way in which tools like this one have failed their users. Its id is in the name of each of its
// tests, between underscores, or in the title of a browser test: `go test ./... -run 'N3(_|$)'`.
var scenarios = map[string][]string{
	"L": {
		"provider settings are not identity", "unknown is not empty", "unreachable is not gone", "a dead cluster can be let go",
		"drift is seen and repaired", "adoption changes nothing", "a rename deletes nothing", "half done is resumable",
		"installed is not ready", "CRDs hold other people's data",
	},
	"N": {
		"one voter at a time", "healthy is not updated", "the node we talk through goes away", "a drain that cannot finish",
		"shrinking and destroying both work", "removing a dead machine", "an address is not a node", "labels have several authors",
	},
	"D": {
		"no answer is not no nodes", "only touch what is ours", "a failed read is not an empty zone", "a name has many addresses",
		"spelling is not change", "edits leave no gap",
	},
	"K": {
		"a new route to the same cluster", "the same route to a new cluster", "secrets stay secret unasked",
		"yesterday's credential is in the state", "the kubeconfig travels", "the wire decides the cluster",
	},
	"G": {
		"the file can be reviewed", "the file changed underneath", "rename, paste and delete keep the wiring", "graphs get shared",
		"accepted means applied",
	},
}

func TestEveryScenarioHasATest(t *testing.T) {
	testName := regexp.MustCompile(`(?m)^func Test(\w+)\(|^test\("(\w+):`)
	tested := map[string]bool{}
	tree := os.DirFS(testenv.Root(t))
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && (entry.Name()[0] == '.' || entry.Name() == "node_modules"):
			return fs.SkipDir
		case !strings.HasSuffix(name, "_test.go") && !strings.HasSuffix(name, ".spec.ts"):
			return nil
		}
		source, err := fs.ReadFile(tree, name)
		for _, match := range testName.FindAllStringSubmatch(string(source), -1) {
			for word := range strings.SplitSeq(match[1]+match[2], "_") {
				tested[word] = true
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for family, titles := range scenarios {
		for i, title := range titles {
			if id := fmt.Sprint(family, i+1); !tested[id] {
				t.Errorf("no test has %s in its name: %s", id, title)
			}
		}
	}
}
