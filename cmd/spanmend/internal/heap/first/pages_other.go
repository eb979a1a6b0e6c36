//go:build !linux

package first

func preferHugePages([]byte) {}
