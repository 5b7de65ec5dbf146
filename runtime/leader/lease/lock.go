package lease

import (
	"io"
	"os"
	"strings"
)

// A lock is a file that one live process holds, and that names the last term it asked for.
// The kernel frees it when that process dies, so whoever gets it next knows that the term has no worker.
// Without it the election is as safe, and a restarted container waits like any follower.
type lock struct{ file *os.File }

// openLock returns the lock and its dead owner's term, or a lock that does nothing.
func openLock(path, identity string) (held lock, finished string) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return lock{}, ""
	}
	if !tryLock(file) {
		_ = file.Close()
		return lock{}, ""
	}
	text, _ := io.ReadAll(file)
	if !strings.HasPrefix(string(text), identity+" ") {
		text = nil // another Pod wrote it, and on a shared volume its lock may not show on this node
	}
	return lock{file}, string(text)
}

// note records a term. If that fails, a restarted container only waits longer.
func (l lock) note(term string) {
	if l.file != nil {
		_, _ = l.file.WriteAt([]byte(term), 0)
		_ = l.file.Truncate(int64(len(term)))
	}
}

// close frees the lock while the process lives on, perhaps with stuck work, so it leaves no proof behind.
func (l lock) close() {
	if l.file != nil {
		l.note("")
		_ = os.Remove(l.file.Name())
		_ = l.file.Close()
	}
}
