//go:build unix

package e2e_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/metrostate-io/metrostate/internal/stacktest"
	"github.com/metrostate-io/metrostate/internal/testenv"
)

func TestManualLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	pages := readManual(t)
	for name, page := range pages {
		if name != "README.md" && !slices.Contains(pages["README.md"].links, name) {
			t.Errorf("README.md does not link to %s", name)
		}
		for _, link := range page.links {
			if strings.Contains(link, "://") {
				continue
			}
			file, anchor, _ := strings.Cut(link, "#")
			target := name
			if file != "" {
				target = path.Join(path.Dir(name), file)
			}
			if _, err := os.Stat(filepath.Join(testenv.Root(t), target)); err != nil || anchor != "" && !slices.Contains(pages[target].anchors, anchor) {
				t.Errorf("%s links to %s, which does not exist", name, link)
			}
		}
	}
}

// foreignNames are Go names in the manual that belong to other projects.
var foreignNames = []string{"stack.SetConfig", "Destroy", "server.Ipv4Address"}

// The running text names commands that no walk runs, and flags, variables and Go names.
func TestManualNamesWhatExists(t *testing.T) {
	t.Parallel()
	var (
		command = regexp.MustCompile(`(?m)(?:^|=\S+ |&& )(metrostate|pulumi|make)((?: [a-z][a-z-]*)*)(?: ([^#&|\n]*)|$)`)
		flag    = regexp.MustCompile(`--[a-z][a-z-]*`)
		ourName = regexp.MustCompile(`^(?:[a-zA-Z]+\.)?([A-Z][a-z]\w*)$|^((?:METRO|SANDBOX_)\w+)`)
	)
	w, helps, words := newWorkstation(t, stacktest.Bin(t)), map[string]string{}, wordsOfTheSource(t)
	var flags []sample
	for _, page := range readManual(t) {
		for _, s := range slices.Concat(page.spans, page.blocks) {
			if strings.HasPrefix(s.text, "--") {
				flags = append(flags, s)
			}
			if name := ourName.FindStringSubmatch(s.text); name != nil && !words[name[1]+name[2]] && !slices.Contains(foreignNames, s.text) {
				t.Errorf("%s: the code has no %s", s.where, name[0])
			}
			for _, found := range command.FindAllStringSubmatch(s.text, -1) {
				name := found[1] + found[2]
				if _, seen := helps[name]; !seen {
					helps[name] = helpOf(t, w, s.where, name)
				}
				own, _, _ := strings.Cut(found[3], "-- ")
				for _, flag := range flag.FindAllString(own, -1) {
					if !strings.Contains(helps[name], flag+" ") {
						t.Errorf("%s: `%s` has no flag %s", s.where, name, flag)
					}
				}
			}
		}
	}
	for _, s := range flags {
		known := false
		for _, help := range helps {
			known = known || strings.Contains(help, flag.FindString(s.text)+" ")
		}
		if !known {
			t.Errorf("%s: none of the manual's commands has the flag %s", s.where, s.text)
		}
	}
}

// helpOf fails the test if there is no such command or make target.
func helpOf(t *testing.T, w *workstation, where, command string) string {
	t.Helper()
	words := strings.Fields(command)
	if words[0] == "make" {
		runExpecting(t, exec.Command("make", append([]string{"--dry-run", "-C", testenv.Root(t)}, words[1:]...)...), 0)
		return ""
	}
	// For a word that it does not know, a command prints its own help. That word is then an argument, or a mistake.
	help := w.run(command + " --help")
	if _, usage, _ := strings.Cut(help, "Usage:"); !strings.Contains(usage, command) && strings.Contains(usage, "[command]") {
		t.Errorf("%s: there is no command `%s`", where, command)
	}
	return help
}

func wordsOfTheSource(t *testing.T) map[string]bool {
	t.Helper()
	words, word := map[string]bool{}, regexp.MustCompile(`[A-Z]\w+`)
	must(t, filepath.WalkDir(testenv.Root(t), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil && !os.IsNotExist(err): // Other tests come and go in ignored folders.
			return err
		case entry.IsDir() && slices.Contains([]string{".git", ".tools", ".demo", "node_modules"}, entry.Name()):
			return fs.SkipDir
		case strings.HasSuffix(path, ".yml"), strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go"):
			for _, found := range word.FindAllString(readTextFile(t, path), -1) {
				words[found] = true
			}
		}
		return nil
	}))
	return words
}
