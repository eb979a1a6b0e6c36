package first

import "syscall"

// preferHugePages asks for what many distributions grant only on request. Small pages cost a short run a tenth of its time in faults.
func preferHugePages(memory []byte) {
	_ = syscall.Madvise(memory, syscall.MADV_HUGEPAGE) // A refusal costs only speed.
}
