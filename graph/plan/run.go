package plan

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"os/exec"
	"regexp"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/graph"
)

// Run starts a pulumi preview, up, refresh or destroy, collects its events until it ends, and returns the report.
// It adds the flags that make the command print events, and takes over its output. The caller decides how it is
// interrupted.
//
// A command that fails, or cannot be started, gives a report whose result is [Failure] and whose errors say why.
func (c *Collector) Run(cmd *exec.Cmd) Report {
	var stderr strings.Builder
	cmd.Args = append(cmd.Args, "--json", "--non-interactive", "--color=never")
	cmd.Env = append(cmd.Environ(), "PULUMI_ENABLE_STREAMING_JSON_PREVIEW=true")
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err == nil {
		lines := bufio.NewReader(stdout) // An event has no limit on its size.
		for more := true; more; {
			line, err := lines.ReadBytes('\n')
			more = err == nil
			if event := (apitype.EngineEvent{}); json.Unmarshal(line, &event) == nil {
				c.Add(event)
			}
		}
		err = cmd.Wait()
	}
	if err != nil {
		err = errors.New(Explain(err, stderr.String()))
	}
	return c.End(err)
}

// urlPassword finds the password in a backend's URL, which Pulumi quotes when it cannot open the backend.
var urlPassword = regexp.MustCompile(`(://[^\s/:@]*:)\S*(@)|([?&]password=)[^\s&"]*`)

// Explain says why a Pulumi command failed, from its standard error if it wrote any. Passwords in URLs are masked.
func Explain(err error, stderr string) string {
	message := cmp.Or(strings.TrimPrefix(strings.TrimSpace(stderr), "error: "), err.Error())
	return urlPassword.ReplaceAllString(message, "$1$3"+Masked+"$2")
}

// End takes the error with which a command ended, if any, and returns the final report.
// A run whose events were cut short does not pass for one that had nothing to do.
func (c *Collector) End(err error) Report {
	explained := len(c.Report().AllErrors()) > 0
	c.mu.Lock()
	if err == nil && !c.ended {
		err = errors.New("pulumi ended without a summary of its run")
	}
	if err != nil && !explained {
		c.Errors = append(c.Errors, err.Error())
	}
	c.ended, c.failed = true, c.failed || err != nil
	c.mu.Unlock()
	return c.Report()
}

// AllErrors lists the errors of the units, and then those of the run.
func (r Report) AllErrors() (all []string) {
	for _, u := range r.Units {
		all = append(all, u.Errors...)
	}
	return append(all, r.Errors...)
}

// Specs lists the types of the given units and of those that a graph uses, for [NewCollector]. The graph may be nil.
func Specs(units []contract.Unit, g *graph.Graph) (specs []*contract.Spec) {
	for _, unit := range units {
		specs = append(specs, unit.Spec())
	}
	seen := map[*graph.File]bool{nil: true}
	var visit func(f *graph.File)
	visit = func(f *graph.File) {
		seen[f] = true
		for _, u := range f.Units {
			if u.Composite == nil && u.Spec != nil {
				specs = append(specs, u.Spec)
			} else if !seen[u.Composite] {
				visit(u.Composite)
			}
		}
	}
	if g != nil {
		visit(g.File)
	}
	return specs
}
