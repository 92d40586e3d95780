package editor

import (
	"crypto/rand"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/metrostate-io/metrostate/graph"
)

// withheld keeps from the browser the secrets that someone has written in a file by mistake. The page gets a stand-in
// for each word of one, and a save puts the words back, so that nothing is lost.
type withheld struct {
	mu       sync.Mutex
	standIns map[string]string // By word.
}

const standInPrefix = "withheld-"

// secretWord matches what is spelt the same in a value and in its YAML, however that is quoted or folded.
var secretWord = regexp.MustCompile(`[^\s"'\\]+`)

type literal struct {
	unit, name string
	value      *graph.Node
}

// literals finds the values that stand where a secret's reference should, or under args for a secret.
func literals(f *graph.File) (found []literal) {
	for _, u := range f.Units {
		entries := slices.Clone(u.Secrets)
		for _, e := range u.Args {
			if u.Spec == nil {
				break
			}
			if p, ok := u.Spec.Settings.Property(e.Key); ok && p.Secret {
				entries = append(entries, e)
			}
		}
		for _, e := range entries {
			if e.Value.Kind == graph.ScalarNode && e.Value.Text != "" && !strings.HasPrefix(strings.TrimSpace(e.Value.Text), "${") {
				found = append(found, literal{u.Name, e.Key, e.Value})
			}
		}
	}
	slices.SortFunc(found, func(a, b literal) int { return (a.value.Line-b.value.Line)<<20 + a.value.Column - b.value.Column })
	return slices.CompactFunc(found, func(a, b literal) bool { return a.value == b.value })
}

func (w *withheld) hide(f *graph.File, text string) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.standIns == nil {
		w.standIns = map[string]string{}
	}
	// From the end, so that the positions of the rest stay right.
	for _, l := range slices.Backward(literals(f)) {
		at := offset(text, l.value.Position)
		for _, word := range secretWord.FindAllString(l.value.Text, -1) {
			before, after, found := strings.Cut(text[at:], word)
			if !found {
				continue
			}
			if w.standIns[word] == "" {
				w.standIns[word] = standInPrefix + rand.Text()[:10]
			}
			head := text[:at] + before + w.standIns[word]
			text, at = head+after, len(head)
		}
	}
	return text
}

func offset(text string, at graph.Position) int {
	rest := text
	for range at.Line - 1 {
		_, rest, _ = strings.Cut(rest, "\n")
	}
	column := 1
	for i := range rest {
		if column++; column > at.Column {
			return len(text) - len(rest) + i
		}
	}
	return len(text)
}

func (w *withheld) restore(text string) []byte {
	w.mu.Lock()
	defer w.mu.Unlock()
	var pairs []string
	for word, standIn := range w.standIns {
		pairs = append(pairs, standIn, word)
	}
	return []byte(strings.NewReplacer(pairs...).Replace(text))
}

// checkNoNewSecret refuses a draft in which the user has typed a secret's value.
func checkNoNewSecret(f *graph.File) error {
	for _, l := range literals(f) {
		if !strings.Contains(l.value.Text, standInPrefix) {
			return graph.Problem{Position: l.value.Position, Unit: l.unit, Path: []string{l.name}, Message: "a secret is never written in the graph; give a reference"}
		}
	}
	return nil
}
