package metropolis

import (
	"encoding/base64"
	"encoding/hex"
	"math/rand/v2"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func seededTicket(seed uint64) []byte {
	ticket, random := []byte{0x0a, 0x20}, rand.New(rand.NewPCG(seed, 0))
	for range 32 {
		ticket = append(ticket, byte(random.Uint32()))
	}
	return ticket
}

func TestTheTicketIsMaskedHoweverItIsCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ticket := seededTicket(rapid.Uint64().Draw(t, "seed"))
		const nextEntry = "\x00"
		text := "<<"
		for _, digit := range hex.EncodeToString(ticket) {
			spelt := rapid.SampledFrom([]string{string(digit), strings.ToUpper(string(digit))}).Draw(t, "digit")
			text += spelt + rapid.SampledFrom([]string{"", "", "", " ", ":", "\n", "\r\n", nextEntry}).Draw(t, "cut")
		}
		mask, shown := newTicketMask(ticket), ""
		for entry := range strings.SplitSeq(text+">>", nextEntry) {
			shown += strings.Join(mask.entry(LogEntry{Service: "root.a", Lines: strings.Split(entry, "\n")}).Lines, "")
			if other := mask.entry(LogEntry{Service: "root.b", Lines: []string{"cafe"}}); other.Lines[0] != "cafe" {
				t.Fatalf("another service's entry became %q", other.Lines)
			}
		}
		rest := strings.NewReplacer(TicketMask, "", " ", "", ":", "", "\r", "").Replace(shown)
		if !strings.HasPrefix(rest, "<<") || !strings.HasSuffix(rest, ">>") || len(rest)-len("<<>>") >= windowSize {
			t.Fatalf("%q is shown as %q", text, shown)
		}
	})
}

func TestTheMaskLeavesOtherTextAlone(t *testing.T) {
	ticket := seededTicket(1)
	digits, other := hex.EncodeToString(ticket), hex.EncodeToString(seededTicket(2))
	for text, want := range map[string]string{
		"":                           "",
		"key " + other + " é\xff":    "key " + other + " é\xff",
		digits + " and " + digits:    TicketMask + " and " + TicketMask,
		"tail …" + digits[50:] + ".": "tail …" + TicketMask + ".",
		`"` + base64.RawURLEncoding.EncodeToString(ticket) + `"`: `"` + TicketMask + `"`,
	} {
		if got := newTicketMask(ticket).text(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}
