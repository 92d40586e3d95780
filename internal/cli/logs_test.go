package cli_test

import (
	"bufio"
	"encoding/hex"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"github.com/metrostate-io/metrostate/providers/metropolis/proto/apipb"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/logpb"
	"github.com/metrostate-io/metrostate/sandbox"
)

const (
	rawLog  = logpb.LeveledLogSeverity_LEVELED_LOG_SEVERITY_INVALID
	warning = logpb.LeveledLogSeverity_LEVELED_LOG_SEVERITY_WARNING
)

func writeLog(t *testing.T, s *sandbox.Sandbox, service string, severity logpb.LeveledLogSeverity, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err := s.Log(s.Workers()[0], service, severity, text); err != nil {
			t.Fatal(err)
		}
	}
}

func TestLogsAreSafeToShow(t *testing.T) {
	s := startSandbox(t)
	response, err := apipb.NewManagementClient(s.LeaderConn()).GetRegisterTicket(t.Context(), &apipb.GetRegisterTicketRequest{})
	if err != nil {
		t.Fatal(err)
	}
	ticket := hex.EncodeToString(response.Ticket)
	writeLog(t, s, "root.loud", warning, "is "+strings.ToUpper(ticket)+", see", "wrapped "+ticket[:30]+"\n"+ticket[30:])
	writeLog(t, s, "root.raw", rawLog, "cut "+ticket[:63], ticket[63:]+" end", "\x1b]0;title\a\u009b2J\rforged\tkept")
	writeLog(t, s, "root."+ticket+"\x1b[2J\n", rawLog, "named")

	got := metrostate(t, s.Env(), "logs", " "+strings.ToUpper(s.Workers()[0]), "--follow=false").success(t)
	for _, want := range []string{
		`(?m)^\d{4}-\d\d-\d\dT[\d:.]+Z INFO +root.enrolment sandbox.go:1: Registering with the ticket \[register ticket\]$`,
		`WARNING root.loud sandbox.go:1: is \[register ticket\], see\n`,
		`: wrapped \[register ticket\]\n`,
		`\nroot.raw: cut \[register ticket\]\nroot.raw: \[register ticket\] end\n`,
		`root.raw: \\u001b\]0;title\\u0007\\u009b2J\\u000dforged\tkept\n`,
		`\nroot.\[register ticket\]\\u001b\[2J\\u000a: named\n`,
	} {
		if !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("nothing matches %s in:\n%s", want, got)
		}
	}
	if strings.ContainsFunc(got, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
		t.Errorf("a control character is in %q", got)
	}
}

func TestLogsBacklogOverFourMiB(t *testing.T) {
	s := startSandbox(t)
	const entries = 2100
	for i := range entries {
		writeLog(t, s, "root.big.child", rawLog, fmt.Sprintf("%s %d", strings.Repeat("x", 3000), i))
	}
	args := []string{"logs", s.Workers()[0], "--follow=false", "--service", "root.big"}
	if got := strings.Count(metrostate(t, s.Env(), args...).success(t), "\n"); got != entries {
		t.Errorf("%d of %d entries were printed", got, entries)
	}
	if got := metrostate(t, s.Env(), append(args, "--backlog", "1")...).success(t); strings.Count(got, "\n") != 1 || !strings.HasSuffix(got, " 2099\n") {
		t.Errorf("--backlog 1 printed %d bytes, and not the last entry alone", len(got))
	}
}

func TestLogsFollow(t *testing.T) {
	for name, c := range map[string]struct {
		end    func(*sandbox.Sandbox, *os.Process) error
		status int
		stderr string
	}{
		"until interrupted":   {func(_ *sandbox.Sandbox, p *os.Process) error { return p.Signal(os.Interrupt) }, 130, "interrupted"},
		"until the node goes": {func(s *sandbox.Sandbox, _ *os.Process) error { return s.PowerOff(s.Workers()[0]) }, 1, "the log of node metropolis-"},
	} {
		t.Run(name, func(t *testing.T) {
			s := startSandbox(t)
			writeLog(t, s, "root.app", rawLog, "before")
			var stderr strings.Builder
			cmd := program(t, s.Env(), "logs", s.Workers()[0], "--service", "root.app")
			cmd.Stderr = &stderr
			stdout, err := cmd.StdoutPipe()
			if err != nil {
				t.Fatal(err)
			}
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			lines := bufio.NewScanner(stdout)
			for _, want := range []string{"before", "after"} {
				if !lines.Scan() || lines.Text() != "root.app: "+want {
					t.Fatalf("got %q, want the entry %q", lines.Text(), want)
				}
				writeLog(t, s, "root.app", rawLog, "after")
			}
			if err := c.end(s, cmd.Process); err != nil {
				t.Fatal(err)
			}
			if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != c.status || !strings.Contains(stderr.String(), c.stderr) {
				t.Errorf("ended with %v and %q", cmd.ProcessState, &stderr)
			}
		})
	}
}

func TestLogsMistakes(t *testing.T) {
	s := startSandbox(t)
	_, stranger := sandbox.NewKey()
	for args, want := range map[string]string{
		"worker-1":                           "neither a node id",
		stranger:                             "no such node",
		s.PendingNodes()[0]:                  "is new, and only a node that is up",
		s.Workers()[0] + " --service root..": "must be a dotted name",
	} {
		if got := metrostate(t, s.Env(), strings.Fields("logs "+args)...); got.status != 1 || !strings.Contains(got.stderr, want) {
			t.Errorf("%s: want an error with %q, got %+v", args, want, got)
		}
	}
}
