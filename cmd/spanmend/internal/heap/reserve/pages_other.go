//go:build !linux

package reserve

func preferHugePages([]byte) {}
