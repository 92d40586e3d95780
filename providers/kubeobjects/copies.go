package kubeobjects

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/metrostate-io/metrostate/providers/kube"
	"github.com/metrostate-io/metrostate/providers/secrets"
)

// Whenever Pulumi's Kubernetes provider starts, it copies its kubeconfig to the temporary folder, where Helm reads it to
// render a chart. No setting stops that, and it never removes the copy. So the kubeconfigs that we give it carry a mark
// that names their stack, and a run that ends removes the marked copies of every stack that has no run going on.

const copyMarkPrefix = "metrostate.io/provider-of-"

var (
	copyName = regexp.MustCompile(`^kubeconfig\d+$`)
	copyMark = regexp.MustCompile(regexp.QuoteMeta(copyMarkPrefix) + `([0-9a-f]{16})`)
)

func stackDigest(project, stack string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(project+"/"+stack)))
}

func runFilePrefix(digest string) string { return "metrostate-run-" + digest + "-" }

// ProviderKubeconfig returns the current context of a kubeconfig, marked for [GuardCopies]. It is the same on every machine.
func ProviderKubeconfig(kubeconfig, project, stack string) (string, error) {
	config, err := kube.Load(kubeconfig)
	if err != nil {
		return "", err
	}
	var marked fields
	if err := json.Unmarshal([]byte(config.JSON()), &marked); err != nil {
		return "", err
	}
	marked["extensions"] = []fields{{"name": copyMarkPrefix + stackDigest(project, stack), "extension": fields{}}}
	text, err := json.Marshal(marked)
	return string(text), err
}

// GuardCopies keeps other runs from removing a stack's copies, until the run ends by calling the result or by dying.
func GuardCopies(project, stack string) (end func() error) {
	file, err := os.CreateTemp("", runFilePrefix(stackDigest(project, stack)))
	if err != nil {
		return removeCopies // The provider cannot make a file there either.
	}
	_ = file.Close()
	lock := flock.New(file.Name())
	_ = lock.Lock() // Where files cannot be locked, keys are still removed, if need be from under another run.
	return func() error {
		// Of two runs that end together, each lets go before it looks, so at least one finds the other gone.
		_ = lock.Unlock()
		_ = os.Remove(file.Name())
		return removeCopies()
	}
}

func removeCopies() error {
	dir := os.TempDir()
	entries, _ := os.ReadDir(dir) // A folder that is missing holds no copy.
	var copies, runs []string
	for _, entry := range entries {
		switch name := entry.Name(); {
		case !entry.Type().IsRegular():
		case copyName.MatchString(name):
			copies = append(copies, filepath.Join(dir, name))
		case !strings.HasPrefix(name, "metrostate-run-"):
		case isLocked(filepath.Join(dir, name)):
			runs = append(runs, name)
		default:
			// A killed run has left it, unless it is so new that its run has yet to lock it.
			if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > time.Minute {
				_ = os.Remove(filepath.Join(dir, name))
			}
		}
	}
	var failures []error
	for _, path := range copies {
		text, _ := secrets.ReadText(path) // What we cannot read is another account's.
		mark := copyMark.FindSubmatch(text)
		if mark == nil || slices.ContainsFunc(runs, func(name string) bool { return strings.HasPrefix(name, runFilePrefix(string(mark[1]))) }) {
			continue
		}
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}

func isLocked(path string) bool {
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	_ = lock.Unlock()
	return err == nil && !free
}
