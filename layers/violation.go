package layers

// A Violation is one way in which a value fails its schema.
type Violation struct {
	// Path leads to the field in the schema's own words, such as "$.lines[].sku".
	// A key that the schema does not declare shows as "*", so a path holds no content.
	Path string
	// Missing is true if the field is required and absent, and false if it is present but wrong.
	Missing bool
	// Allowed holds the values of the enum that the field failed, and is nil for any other violation.
	Allowed []string
	// Written is the value that failed the enum, exactly as written. It is content.
	Written string
}
