package editor

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/graph"
	"github.com/metrostate-io/metrostate/units"
)

// withheld keeps from the browser the secrets that someone has written in a file by mistake. The page gets a stand-in
// for each word of one, and a save puts the words back, so that nothing is lost.
type withheld struct {
	mu       sync.Mutex
	standIns map[string]string // By word.
}

const standInPrefix = "withheld-"

var anyStandIn = regexp.MustCompile(standInPrefix + `[A-Z2-7]{10}`)

// secretWord matches what is spelt the same in a value and in its YAML, however that is quoted or folded.
var secretWord = regexp.MustCompile(`[^\s"'\\]+`)

type literal struct {
	unit, name string
	value      *graph.Node
}

// builtInSecrets names the secrets of all built-in units.
var builtInSecrets = sync.OnceValue(func() (names []string) {
	for _, unit := range units.Library.Units {
		names = append(names, secretsOf(unit.Spec())...)
	}
	return names
})

func secretsOf(spec *contract.Spec) (names []string) {
	for _, p := range spec.Settings.Properties {
		if p.Secret {
			names = append(names, p.Name)
		}
	}
	return names
}

// namedLikeSecrets finds the entries of a unit that have the name of one of its secrets, in whatever section.
func namedLikeSecrets(u *graph.Unit, written *graph.Node) (found []graph.Entry) {
	names := builtInSecrets()
	if u.Spec != nil {
		names = secretsOf(u.Spec)
	}
	isSecret := func(e graph.Entry) bool {
		if u.Spec != nil {
			_, isInput := u.Spec.Input(e.Key)
			if p, ok := u.Spec.Settings.Property(e.Key); isInput || ok && !p.Secret {
				return false
			}
		}
		return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, e.Key) })
	}
	var collect func(n *graph.Node)
	collect = func(n *graph.Node) {
		for _, item := range n.Items {
			collect(item)
		}
		for _, e := range n.Entries {
			switch {
			case n == written && (e.Key == "type" || e.Key == "renamedFrom"):
			case n == written && e.Key == "args" && e.Value.Kind == graph.MapNode:
				found = append(found, e.Value.Entries...) // The keys inside an arg are the user's own.
			default:
				found = append(found, e)
				collect(e.Value)
			}
		}
	}
	if written != nil {
		collect(written)
	}
	return slices.DeleteFunc(found, func(e graph.Entry) bool { return !isSecret(e) })
}

// literals finds the values that stand where a secret's reference should, or elsewhere in a unit under a secret's name.
func literals(f *graph.File) (found []literal) {
	for _, u := range f.Units {
		for _, e := range slices.Concat(u.Secrets, namedLikeSecrets(u, f.Root.Get("units").Get(u.Name))) {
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
	if f.Spec == nil {
		return w.hideByLook(text)
	}
	// From the end, so that the positions of the rest stay right.
	for _, l := range slices.Backward(literals(f)) {
		at := offset(text, l.value.Position)
		for _, word := range secretWord.FindAllString(l.value.Text, -1) {
			before, after, found := strings.Cut(text[at:], word)
			if !found {
				continue
			}
			head := text[:at] + before + w.standIn(word)
			text, at = head+after, len(head)
		}
	}
	return text
}

func (w *withheld) standIn(word string) string {
	if w.standIns[word] == "" {
		w.standIns[word] = standInPrefix + rand.Text()[:10]
	}
	return w.standIns[word]
}

var (
	privateKey   = regexp.MustCompile(`PRIVATE KEY-----([A-Za-z0-9+/=\s\\]+)`)
	escapeOrWord = regexp.MustCompile(`\\.|` + secretWord.String())
)

// hideByLook is for text that is not a graph. It hides private keys, and what follows the name of a built-in secret.
func (w *withheld) hideByLook(text string) string {
	key := `["']?\b(?i:` + strings.Join(builtInSecrets(), "|") + `)["']?[ \t]*:`
	inBrackets := regexp.MustCompile(`[{,][ \t]*` + key + `([^,}\n]*)`)
	onItsLine := regexp.MustCompile(`(?m)^[ \t-]*` + key + `(.*)`)
	for _, pattern := range []*regexp.Regexp{privateKey, inBrackets, onItsLine} {
		var hidden strings.Builder
		done := 0
		for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
			start, end := match[2], match[3]
			value := strings.TrimLeft(text[start:end], " \t\"'")
			if start < done || strings.HasPrefix(value, "${") || strings.HasPrefix(value, "{") {
				continue
			}
			if pattern == onItsLine && blockHeader.MatchString(value) {
				start, end = end, end+blockLength(text[end:], indentOf(text[match[0]:]))
			}
			hidden.WriteString(text[done:start])
			hidden.WriteString(escapeOrWord.ReplaceAllStringFunc(text[start:end], func(word string) string {
				if word[0] == '\\' || anyStandIn.MatchString(word) {
					return word
				}
				return w.standIn(word)
			}))
			done = end
		}
		text = hidden.String() + text[done:]
	}
	return text
}

var blockHeader = regexp.MustCompile(`^[|>][-+\d]*\s*(#.*)?$`)

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

// blockLength measures the first lines of a text that are blank, or indented further than a key.
func blockLength(text string, indent int) (length int) {
	for line := range strings.Lines(text) {
		if strings.TrimSpace(line) != "" && indentOf(line) <= indent {
			break
		}
		length += len(line)
	}
	return length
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
