package e2e_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metrostate-io/metrostate/internal/stacktest"
)

// inputCapped runs a command in which each process has 512 MiB of memory, as far as the system enforces that. Linux does.
// Each thread's stack counts, hence the bound on threads.
func inputCapped(s *stacktest.Stack, command *exec.Cmd) string {
	output, _ := s.Command("sh", append([]string{"-c", `ulimit -d 524288 && GOMAXPROCS=2 exec "$@"`, "sh"}, command.Args...)...).CombinedOutput()
	return string(output)
}

// inputLines fills a format with each number below count.
func inputLines(count int, format string) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func inputAliasBomb(bottom string) string {
	text := "x-0: &a0 " + bottom + "\n"
	for i := range 30 {
		text += fmt.Sprintf("x-%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	return text
}

func TestGraphsAtAndPastEachLimitUnder512MiB(t *testing.T) {
	t.Parallel()
	const (
		header = "version: 1\nunits:\n"
		prod   = header + "  prod: {type: metropolis.existing-cluster}\n"
		valid  = "graph.yaml is valid"
	)
	s := stacktest.New(t)
	units := func(count int, unitType string) string {
		return header + inputLines(count, "  u%d: {type: "+unitType+"}\n")
	}
	nodes := func(count int) string {
		return prod + "  rack:\n    type: metropolis.node-approval\n    inputs: {cluster: prod.cluster}\n    args:\n      nodeIds:\n" +
			inputLines(count, "      - metropolis-%032x\n")
	}
	for name, fan := range map[string]int{"chain": 1, "fan": 10} {
		for level := range 17 {
			s.Write(fmt.Sprint(name, level, ".yaml"), units(fan, fmt.Sprint("./", name, level+1, ".yaml")))
		}
	}
	s.Write("chain16.yaml", prod)
	s.Write("fan16.yaml", "version: 1\nunits: {}\n")
	s.Write("large.yaml", prod+"x-a: ["+strings.Repeat("a,", 250_000)+"]")
	s.Write("graph.yaml", prod)
	for _, c := range []struct{ name, text, want string }{
		{"16 MiB", prod + "#" + strings.Repeat("x", 16<<20-len(prod)-1), valid},
		{"16 MiB and a byte", prod + "#" + strings.Repeat("x", 16<<20-len(prod)), "larger than the limit of 16 MiB"},
		{"most values", prod + "x-a: [" + strings.Repeat("a,", 399_900) + "]", valid},
		{"a million values", prod + "x-a: [" + strings.Repeat("aaaaaaaaaaaaaaa,", 1_000_000) + "]", "limit of 400000 keys, values and comments"},
		{"comments", prod + "x-a:\n" + strings.Repeat("#a\n- b #c\n#d\n\n", 390_000), "limit of 400000 keys, values and comments"},
		{"all wrong", header + "  prod: {type: metropolis.existing-cluster, args: {endpoints: [" + strings.Repeat("a b,", 100_000) + "]}}", "more problems than these 200"},
		{"1,000 units", units(1000, "metropolis.existing-cluster"), valid},
		{"1,001 units", units(1001, "metropolis.existing-cluster"), "there are 1001 units, and the limit is 1000"},
		{"10,000 nodes", nodes(10_000), valid},
		{"10,001 nodes", nodes(10_001), "has 10001 items, and the limit is 10000"},
		{"16 levels", units(1, "./chain1.yaml"), valid},
		{"17 levels", units(1, "./chain0.yaml"), "deeper than the limit of 16 levels"},
		{"composite bomb", units(10, "./fan1.yaml"), "limit of 400000 keys, values and comments once it is expanded"},
		{"large with its composite", units(1, "./large.yaml") + "x-a: [" + strings.Repeat("a,", 250_000) + "]", "with its composites, the graph has more than the limit"},
		{"endless composites", units(1000, "/dev/zero"), "cannot read /dev/zero: larger than the limit of 16 MiB"},
		{"alias bomb", prod + inputAliasBomb("a"), "once its aliases are expanded"},
		{"deep", prod + "x-a: " + strings.Repeat("[", 300_000), "deeper than the limit of 64 levels"},
	} {
		s.Write("graph.yaml", c.text)
		if output := inputCapped(s, s.Command(filepath.Join(stacktest.Bin(t), "metrostate"), "validate")); !strings.Contains(output, c.want) {
			t.Errorf("%s: want %q, got %.1000s", c.name, c.want, output)
		}
	}
}

func TestFilesAndKubeconfigsPastALimitUnder512MiB(t *testing.T) {
	t.Parallel()
	s := stacktest.New(t)
	const (
		hosts   = `  hosts: {type: metropolis.existing-cluster, args: {endpoints: "${file:given}"}}`
		cluster = `  prod: {type: k8s.existing-cluster, secrets: {kubeconfig: "${file:given}"}}`
	)
	for _, c := range []struct{ name, unit, text, want string }{
		{"endless arg", strings.Replace(hosts, "given", "/dev/zero", 1), "", "${file:/dev/zero}: larger than the limit of 16 MiB"},
		{"endless secret", strings.Replace(cluster, "given", "/dev/zero", 1), "", "/dev/zero: larger than the limit of 16 MiB"},
		{"millions of items", hosts, strings.Repeat("a\n", 8<<20), "limit of 400000 keys, values and comments once it is expanded"},
		{"millions of values", cluster, `{"a": [` + strings.Repeat("1,", 8<<20-10) + "1]}", "kubeconfig: it has more than the limit of 100000"},
		{"alias bomb", cluster, inputAliasBomb(strings.Repeat("x", 1<<20)), "it is larger than the limit of 16 MiB once its aliases are expanded"},
	} {
		s.Graph("version: 1\nunits:\n" + c.unit)
		s.Write("given", c.text)
		if output := inputCapped(s, s.Pulumi("preview")); !strings.Contains(output, c.want) {
			t.Errorf("%s: want %q, got %.1000s", c.name, c.want, output)
		}
	}
}
