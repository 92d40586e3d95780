package main

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/metrostate-io/metrostate/schemas"
	"github.com/metrostate-io/metrostate/schemas/generate"
)

// The generator refuses a unit, arg, port or field without a description, so this covers those too.
func TestFilesAreCurrent(t *testing.T) {
	t.Chdir("../..")
	stale, err := generate.Stale(options)
	if err != nil {
		t.Fatal(err)
	}
	if len(stale) > 0 {
		t.Errorf("run `go generate ./schemas`; these files are stale: %v", stale)
	}
}

func TestEveryEntityIsListed(t *testing.T) {
	files, err := filepath.Glob("../../../entities/*.go")
	if err != nil {
		t.Fatal(err)
	}
	method := regexp.MustCompile(`func \((?:\w+ )?\*?(\w+)\) EntityMeta\(\)[^"]*"([^"]*)"`)
	listed, found := schemas.Library().EntityTypes(), 0
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range method.FindAllStringSubmatch(string(source), -1) {
			found++
			if _, err := os.Stat("../../entities/" + match[2] + ".schema.json"); err != nil {
				t.Errorf("entities.%s has no schema: list it in schemas/library.go and run `go generate ./schemas`", match[1])
			}
		}
	}
	if found != len(listed) {
		t.Errorf("package entities declares %d entities, and %d have schemas", found, len(listed))
	}
}
