package cloudflaretest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// batch applies all the operations, in the documented order, or none.
func (s *Server) batch(r *http.Request, z *Zone) (envelope, *failure) {
	var body struct{ Deletes, Patches, Posts []json.RawMessage }
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&body); err != nil {
		return envelope{}, invalid(9207, "Request body is invalid.")
	}
	if len(body.Deletes)+len(body.Patches)+len(body.Posts) > 200 {
		return envelope{}, invalid(1004, "The batch has more than 200 operations.")
	}
	draft := *z
	draft.records = slices.Clone(z.records)
	result := map[string][]Record{}
	for _, list := range []struct {
		name    string
		entries []json.RawMessage
	}{{"deletes", body.Deletes}, {"patches", body.Patches}, {"posts", body.Posts}} {
		for _, entry := range list.entries {
			record, failed := draft.apply(list.name, entry)
			if failed != nil {
				return envelope{}, failed
			}
			result[list.name] = append(result[list.name], record)
		}
	}
	z.records = draft.records
	s.writes++
	return envelope{Result: result}, nil
}

// apply takes out the record that an entry names, and unless it is a deletion stores it with the entry's fields.
func (z *Zone) apply(list string, entry json.RawMessage) (Record, *failure) {
	var record Record
	if list != "posts" {
		_ = json.Unmarshal(entry, &record)
		i := slices.IndexFunc(z.records, func(stored Record) bool { return stored.ID == record.ID })
		if i < 0 {
			return record, &failure{http.StatusNotFound, 81044, "Record does not exist."}
		}
		record = z.records[i]
		if z.records = slices.Delete(z.records, i, i+1); list == "deletes" {
			return record, nil
		}
		if record.Priority != nil {
			record.Priority = new(*record.Priority) // The stored one must outlive a failed batch.
		}
	}
	decoder := json.NewDecoder(bytes.NewReader(entry))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&record); err != nil {
		return record, invalid(9207, "Request body is invalid.")
	}
	return z.store(record)
}

func (z *Zone) store(r Record) (Record, *failure) {
	if failed := r.normalize(z.Name); failed != nil {
		return r, failed
	}
	for _, other := range z.records {
		switch {
		case other.Name != r.Name:
		case other.Type == r.Type && other.Content == r.Content && (r.Priority == nil || *other.Priority == *r.Priority):
			return r, invalid(81058, "An identical record already exists.")
		case r.resolves() && other.resolves() && (r.Type == "CNAME" || other.Type == "CNAME"):
			return r, invalid(81053, "An A, AAAA, or CNAME record with that host already exists.")
		case (r.Type == "NS") != (other.Type == "NS"):
			return r, invalid(81056, "NS records with that host already exist.")
		}
	}
	if r.ID == "" {
		r.ID = z.server.newID()
	}
	z.records = append(z.records, r)
	return r, nil
}

func (r *Record) resolves() bool { return r.Type == "A" || r.Type == "AAAA" || r.Type == "CNAME" }

// normalize checks a record, and puts it in the form in which the API hands it back.
func (r *Record) normalize(zone string) *failure {
	if r.Name = strings.ToLower(r.Name); !strings.HasSuffix("."+r.Name, "."+zone) {
		r.Name += "." + zone
	}
	r.TTL = cmp.Or(r.TTL, 1)
	address, err := netip.ParseAddr(r.Content)
	switch {
	case r.Type == "" || r.Content == "":
		return invalid(9000, "DNS record type and content are required.")
	case r.TTL != 1 && (r.TTL < 60 || r.TTL > 86400):
		return invalid(9021, "TTL must be between 60 and 86400 seconds, or 1 for Automatic.")
	case len(r.Comment) > 100:
		return invalid(9313, "DNS record comment exceeds the maximum length of 100 characters.")
	case r.Proxied && !r.resolves():
		return invalid(9004, "This record type cannot be proxied.")
	case r.Proxied && (address.IsPrivate() || address.IsLoopback()):
		return invalid(9003, "Target is not allowed for a proxied record.")
	case r.Proxied:
		r.TTL = 1
	}
	switch r.Type {
	case "A", "AAAA":
		if err != nil || address.Is4() != (r.Type == "A") {
			return invalid(9005, "Content for the record must be a valid address.")
		}
		r.Content = address.String()
	case "CNAME", "MX", "NS":
		if (r.Type == "MX") != (r.Priority != nil) {
			return invalid(9100, "priority is a required field of MX records.")
		}
		r.Content = cmp.Or(strings.TrimSuffix(strings.ToLower(r.Content), "."), ".")
	case "TXT":
		if _, err := r.parse(); err != nil || len(r.Content) > 2048 {
			return invalid(9015, "Invalid TXT record.")
		}
	}
	return nil
}
