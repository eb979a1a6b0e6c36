// Package release holds the version string of this build of spanmend.
package release

import "runtime/debug"

// version is set by the linker in a release build.
var version string

// Version returns the release's version, else the module's, else "devel".
func Version() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
