package kubeobjects

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
)

func TestOnlyTheProvidersCopiesGoAndOnlyWhenTheirRunsHaveEnded(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	const exported = `{"apiVersion": "v1", "kind": "Config", "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
		"clusters": [{"name": "c", "cluster": {"server": "https://127.0.0.1:1"}}], "users": [{"name": "u", "user": {"token": "t"}}]}`
	copyAsTheProviderDoes := func(name, stack string) {
		text, err := ProviderKubeconfig(exported, "project", stack)
		check(err)
		config, err := clientcmd.Load([]byte(text))
		check(err)
		check(clientcmd.WriteToFile(*config, filepath.Join(dir, name)))
	}
	expect := func(pattern string, want ...string) {
		t.Helper()
		got, _ := filepath.Glob(filepath.Join(dir, pattern))
		for i := range got {
			got[i] = filepath.Base(got[i])
		}
		if !slices.Equal(got, want) {
			t.Errorf("the folder holds %v, want %v", got, want)
		}
	}
	endUpdate, endPreview := GuardCopies("project", "prod"), GuardCopies("project", "prod")
	endStaging := GuardCopies("project", "staging")
	copyAsTheProviderDoes("kubeconfig1", "prod")
	copyAsTheProviderDoes("kubeconfig2", "staging")
	copyAsTheProviderDoes("kubeconfig3", "killed")
	copyAsTheProviderDoes("kubeconfig4.saved", "killed")
	check(os.WriteFile(filepath.Join(dir, "kubeconfig5"), []byte(exported), 0o600))

	check(endPreview())
	expect("kube*", "kubeconfig1", "kubeconfig2", "kubeconfig4.saved", "kubeconfig5")
	check(endUpdate())
	expect("kube*", "kubeconfig2", "kubeconfig4.saved", "kubeconfig5")
	check(endStaging())
	expect("*", "kubeconfig4.saved", "kubeconfig5")
}
