package lease

import (
	"bytes"
	"encoding/json"
	"maps"
	"strconv"
	"strings"

	"github.com/xihan-app/xihan-app/runtime/leader"
)

// notePrefix begins the name of every annotation that is a note.
const notePrefix = "xihan."

// A lease is a coordination.k8s.io/v1 Lease. Unlike the type in k8s.io/api, it writes back the fields that it does
// not know.
type lease struct {
	fields
	read []byte
}

type fields struct {
	Metadata struct {
		Name            string            `json:"name"`
		UID             string            `json:"uid,omitempty"`
		ResourceVersion string            `json:"resourceVersion,omitempty"`
		Annotations     map[string]string `json:"annotations"`
	} `json:"metadata"`
	Spec struct {
		Holder      string `json:"holderIdentity"`
		Seconds     int32  `json:"leaseDurationSeconds"`
		AcquireTime string `json:"acquireTime"`
		RenewTime   string `json:"renewTime"`
		Transitions int32  `json:"leaseTransitions"`
	} `json:"spec"`
}

// UnmarshalJSON keeps the text, for MarshalJSON.
func (l *lease) UnmarshalJSON(text []byte) error {
	l.read = bytes.Clone(text)
	return json.Unmarshal(text, &l.fields)
}

// MarshalJSON lays the known fields over those that were read.
func (l *lease) MarshalJSON() ([]byte, error) {
	var whole struct {
		Metadata map[string]json.RawMessage `json:"metadata"`
		Spec     map[string]json.RawMessage `json:"spec"`
	}
	known, _ := json.Marshal(l.fields)
	_ = json.Unmarshal(l.read, &whole) // a new Lease has nothing to keep
	_ = json.Unmarshal(known, &whole)
	// Tracking who owns each field slows every write, and serves only server-side apply. This list turns it off.
	owners := whole.Metadata["managedFields"]
	if owners != nil && !bytes.Contains(owners, []byte(`"Apply"`)) {
		whole.Metadata["managedFields"] = json.RawMessage("[{}]")
	} else {
		delete(whole.Metadata, "managedFields") // the API server keeps its own
	}
	return json.Marshal(whole)
}

// holder is empty for a Lease that is free, or nil.
func (l *lease) holder() string {
	if l == nil {
		return ""
	}
	return l.Spec.Holder
}

// termID names a term. The holder alone would not: two processes in one Pod share a name.
func (l *lease) termID() string {
	if l.holder() == "" {
		return ""
	}
	return l.Spec.Holder + " " + l.Spec.AcquireTime
}

func (l *lease) sameTerm(found *lease) bool {
	return found != nil && found.Metadata.UID == l.Metadata.UID && found.termID() == l.termID()
}

// version rises with every write to any Lease in the cluster.
func (l *lease) version() int64 {
	number, _ := strconv.ParseInt(l.Metadata.ResourceVersion, 10, 64)
	return number
}

func (l *lease) notes() leader.Notes {
	notes := leader.Notes{}
	if l != nil {
		maps.Copy(notes, l.Metadata.Annotations)
	}
	maps.DeleteFunc(notes, func(name, _ string) bool { return !strings.HasPrefix(name, notePrefix) })
	return notes
}

// setNotes leaves alone the map that l shares with the Lease it was copied from.
func (l *lease) setNotes(notes leader.Notes) {
	next := map[string]string{}
	maps.Copy(next, l.Metadata.Annotations)
	maps.DeleteFunc(next, func(name, _ string) bool { return strings.HasPrefix(name, notePrefix) })
	maps.Copy(next, notes)
	l.Metadata.Annotations = next
}
