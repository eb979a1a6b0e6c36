// Package tooluse describes a use of a tool without its content: what the tool
// is for (purpose.go, command.go), a hash of each argument (arguments.go), and whether it failed (result.go).
//
// A Catalog (catalog.go) collects these while spans are read, and gives them out when rows are written.
package tooluse

// A Use is one call of a tool.
type Use struct {
	Tool string `json:"tool"`
	// Stated is the purpose that the tool's definition or the call's arguments show.
	Stated Purpose `json:"purpose,omitempty"`
	Result Result  `json:"result,omitempty"`
	// CheckHash tells one Check from another of the same tool. It is a hash of all the arguments, or 0 if they are not known.
	CheckHash uint64 `json:"check_hash,omitempty"`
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
	// Generated is true if every value there looks like a random id or a reading of a clock.
	Generated bool `json:"generated,omitempty"`
	// Items shows which values go together. For each value, and each object or list in a list that holds
	// it, it has a hash of that item's position and the value's hash. It is nil for a call with too many.
	Items [][2]uint64 `json:"items,omitempty"`
}
