package reserve

import "syscall"

func preferHugePages(memory []byte) {
	_ = syscall.Madvise(memory, syscall.MADV_HUGEPAGE) // A refusal costs only speed.
}
