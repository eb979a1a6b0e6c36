package tool

import "fmt"

// Config holds the layer's settings. The zero Config is the defaults.
type Config struct {
	// FlattenWithoutSchema turns nested arguments into dotted keys where the
	// tool's schema is unknown. The repair is marked lossy.
	FlattenWithoutSchema bool `mapstructure:"flatten_without_schema"`
	// CloseCutValues closes a call wherever it was cut, even in the middle of a
	// string, a number or a list. The repair is marked lossy.
	CloseCutValues bool        `mapstructure:"close_cut_values"`
	Storm          StormConfig `mapstructure:"storm"`
}

// Validate returns an error that names the first bad field.
func (c Config) Validate() error {
	switch storm := c.Storm.WithDefaults(); {
	case storm.Repeats < 0 || storm.Repeats == 1:
		return fmt.Errorf("storm.repeats is %d; it must be at least 2", storm.Repeats)
	case storm.Window < 0 || storm.Window > limitStormWindow:
		return fmt.Errorf("storm.window is %d; it must be from 2 to %d", storm.Window, limitStormWindow)
	case storm.Repeats > storm.Window:
		return fmt.Errorf("storm.repeats is %d, but storm.window holds only %d calls; raise storm.window", storm.Repeats, storm.Window)
	}
	return nil
}
