// Package tooluse describes a use of a tool without its content: what the tool
// is for (purpose.go, command.go), and a hash of each argument (arguments.go).
//
// A Catalog (catalog.go) collects both while spans are read, and gives them out when rows are written.
package tooluse

// A Use is one call of a tool.
type Use struct {
	Tool string `json:"tool"`
	// Stated is the purpose that the tool's definition or the call's arguments show.
	Stated Purpose `json:"purpose,omitempty"`
	Result Result  `json:"result,omitempty"`
	// Arguments is sorted by Key. It is nil if they are not known, and empty if there were none.
	Arguments []Argument `json:"arguments"`
}

// A Result says how a use ended. The zero Result means that no span shows it.
type Result string

// The results.
const (
	Succeeded Result = "ok"
	Failed    Result = "error"
)

// An Argument is what a call gave at one path. The items of a list share their paths, so their order is not kept.
type Argument struct {
	// Path is as in passengers[].name, with * for a key that may be content.
	Path string `json:"path"`
	// Key is a hash of the path with all its keys.
	Key uint64 `json:"path_hash"`
	// Value is a hash of the values there, or 0 for free text.
	Value uint64 `json:"value_hash,omitempty"`
	// Default is true if the tool's schema gives that value as the default.
	Default bool `json:"default,omitempty"`
}
