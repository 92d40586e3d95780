package editor

import (
	"bytes"
	"crypto/rand"
	"fmt"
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

var (
	anyStandIn = regexp.MustCompile(standInPrefix + `[A-Z2-7]{10}`)
	// secretWord matches what is spelt the same in a value and in its YAML, however that is quoted or folded.
	secretWord   = regexp.MustCompile(`[^\s"'\\]+`)
	escapeOrWord = regexp.MustCompile(`\\.|` + secretWord.String())
)

// A span is a range of bytes in a text.
type span struct{ start, end int }

func (w *withheld) hide(f *graph.File, text string) string {
	spans := secretsByLook(text, secretNamesIn(f), f.Spec != nil)
	for _, l := range literals(f) {
		spans = append(spans, l.spans(text)...)
	}
	slices.SortFunc(spans, func(a, b span) int { return a.start - b.start })

	w.mu.Lock()
	defer w.mu.Unlock()
	var hidden strings.Builder
	done := 0
	for _, s := range spans {
		if s.start = max(s.start, done); s.start < s.end {
			hidden.WriteString(text[done:s.start] + escapeOrWord.ReplaceAllStringFunc(text[s.start:s.end], w.standIn))
			done = s.end
		}
	}
	return hidden.String() + text[done:]
}

func (w *withheld) standIn(word string) string {
	if word[0] == '\\' || anyStandIn.MatchString(word) {
		return word
	}
	if w.standIns == nil {
		w.standIns = map[string]string{}
	}
	if w.standIns[word] == "" {
		w.standIns[word] = standInPrefix + rand.Text()[:10]
	}
	return w.standIns[word]
}

// restore puts the words back. It refuses a stand-in that it does not know, unless the file on disk holds that already.
func (w *withheld) restore(text string, onDisk []byte) ([]byte, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var pairs []string
	for word, standIn := range w.standIns {
		pairs = append(pairs, standIn, word)
	}
	restored := []byte(strings.NewReplacer(pairs...).Replace(text))
	for _, unknown := range anyStandIn.FindAll(restored, -1) {
		if !bytes.Contains(onDisk, unknown) {
			return nil, fmt.Errorf("%s stands for a secret that an earlier run of the editor withheld, and writing it would lose the secret; "+
				"put a reference in its place, or discard the draft", unknown)
		}
	}
	return restored, nil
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
