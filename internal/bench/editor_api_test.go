package bench_test

import (
	"bufio"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/metrostate-io/metrostate/internal/bench/workload"
	"github.com/metrostate-io/metrostate/internal/stacktest"
	"github.com/metrostate-io/metrostate/sandbox"
)

// editorRequest starts the editor on a stack, and returns the trial of one request to it.
func editorRequest(b *testing.B, box *sandbox.Sandbox, s *stacktest.Stack, path, body string) trial {
	server := metrostate(b, s, "edit", "--no-browser")
	printed, err := server.StdoutPipe()
	check(b, err)
	check(b, server.Start())
	b.Cleanup(func() {
		_ = server.Process.Signal(os.Interrupt)
		_ = server.Wait()
	})
	link, err := bufio.NewReader(printed).ReadString('\n')
	check(b, err)
	address, token, _ := strings.Cut(strings.TrimSpace(link), "/#token=")
	return func(b *testing.B) cost {
		request, err := http.NewRequestWithContext(b.Context(), http.MethodPost, address+"/api"+path, strings.NewReader(body))
		check(b, err)
		request.Header.Set("Authorization", "Bearer "+token)
		c := counted(box, func() cost {
			return timed(func() {
				response, err := http.DefaultClient.Do(request)
				check(b, err)
				defer func() { _ = response.Body.Close() }()
				if answer, err := io.ReadAll(response.Body); err != nil || response.StatusCode != http.StatusOK {
					b.Fatalf("%s: %v\n%s", path, err, answer)
				}
			})
		})
		memory := peaks{}
		memory.sample(server.Process.Pid)
		c.mebibytes = memory.mebibytes()
		return c
	}
}

func BenchmarkEditorAPI(b *testing.B) {
	if _, err := os.Stat("../../editor/bundle/app"); err != nil {
		b.Skip("the editor is not built: run `make editor`")
	}
	draft := func(units []workload.Unit) string { return `"path": "graph.yaml", "text": ` + flow(graphOf(units)) }
	compareSizes(b, "Editor API: open %d units", unitCounts, 9, func(count int) trial {
		box, units := mixed(b, count)
		return editorRequest(b, box, inGraph.stack(b, units, box.Env()...), "/open", `{"path": "graph.yaml"}`)
	})
	compareSizes(b, "Editor API: rename one of %d units", unitCounts, 9, func(count int) trial {
		box, units := mixed(b, count)
		return editorRequest(b, box, inGraph.stack(b, units, box.Env()...), "/edit",
			`{`+draft(units)+`, "ops": [{"op": "renameUnit", "unit": "zone", "name": "main-zone"}]}`)
	})
	compareSizes(b, "Editor API: read a fleet of %d nodes", nodeCounts, 5, func(nodes int) trial {
		box, units := stacktest.Sandbox(b, sandbox.Options{Workers: nodes, Seed: *seed}), workload.Pools(0)
		return editorRequest(b, box, inGraph.stack(b, units, box.Env()...), "/fleet", `{`+draft(units)+`, "stack": "test", "from": "prod.cluster"}`)
	})
}
