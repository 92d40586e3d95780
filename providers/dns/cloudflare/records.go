package cloudflare

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/dns"
)

// A record is a DNS record as the API carries it. A patch leaves alone the fields that are not set.
type record struct {
	ID       string              `json:"id,omitzero"`
	Name     string              `json:"name,omitzero"`
	Type     entities.RecordType `json:"type,omitzero"`
	Content  string              `json:"content,omitzero"`
	Priority *int                `json:"priority,omitzero"`
	TTL      int                 `json:"ttl,omitzero"`
	Proxied  *bool               `json:"proxied,omitzero"`
	Comment  string              `json:"comment,omitzero"`
}

func (r record) id() string { return r.ID }

func toAPI(name string, r dns.Record) record {
	out := record{Name: name, Type: r.Type, Content: r.Value, TTL: r.TTL, Proxied: &r.Proxied}
	switch r.Type {
	case entities.RecordMX:
		out.Priority = &r.Priority
	case entities.RecordTXT:
		out.Content = quote(r.Value)
	}
	return out
}

func fromAPI(r record) dns.Record {
	out := dns.Record{DNSRecord: entities.DNSRecord{Type: r.Type, Value: r.Content}, TTL: r.TTL, Proxied: r.Proxied != nil && *r.Proxied, Handle: r.ID}
	switch {
	case r.Type == entities.RecordMX && r.Priority != nil:
		out.Priority = *r.Priority
	case r.Type == entities.RecordTXT:
		out.Value = unquote(r.Content)
	}
	return out
}

// quote writes text as the API wants it: as in a zone file, in quoted strings of up to 255 bytes.
func quote(text string) string {
	var parts []string
	for chunk := range slices.Chunk([]byte(text), 255) {
		var part []byte
		for _, c := range chunk {
			switch {
			case c == '"' || c == '\\':
				part = append(part, '\\', c)
			case c < ' ' || c > '~':
				part = fmt.Appendf(part, `\%03d`, c)
			default:
				part = append(part, c)
			}
		}
		parts = append(parts, `"`+string(part)+`"`)
	}
	return strings.Join(parts, " ")
}

var quotedString = regexp.MustCompile(`"((?:[^"\\]|\\.)*)"`)

// unquote also takes bare text, which the API accepts too, and may hand back as it was given.
func unquote(content string) string {
	if strings.TrimSpace(quotedString.ReplaceAllString(content, "")) != "" {
		return content
	}
	var text strings.Builder
	for _, match := range quotedString.FindAllStringSubmatch(content, -1) {
		text.WriteString(dns.Unescape(match[1]))
	}
	return text.String()
}
