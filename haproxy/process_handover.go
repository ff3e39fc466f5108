package haproxy

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"
)

// An HAProxy whose directory is gone, or whose master no longer answers, cannot be told anything. pacer starts another
// on the same record and ports, and the earlier one, its predecessor, ends with its connections.

// lockDescriptor is where HAProxy's processes have the lock file open.
const lockDescriptor = 3

// keepCopyInLock puts a copy of the file in the lock, which can be read for as long as HAProxy runs, even once it is deleted.
// It is written in place, so a digest comes first.
func (p *process) keepCopyInLock(text []byte) {
	if !p.managed || text == nil {
		return
	}
	lock, err := os.OpenFile(p.file("lock"), os.O_WRONLY, 0)
	if err != nil {
		return
	}
	defer func() { _ = lock.Close() }()
	// A failure leaves a copy that does not match its digest, which counts as none.
	size, _ := fmt.Fprintf(lock, "%x\n%s", sha256.Sum256(text), text)
	_ = lock.Truncate(int64(size))
}

// readCopyInLock returns the newest whole copy that a running HAProxy holds.
func readCopyInLock(running processList) (text []byte) {
	var newest time.Time
	for _, r := range running.masters() {
		path := fmt.Sprintf("/proc/%d/fd/%d", r.pid, lockDescriptor)
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() || info.ModTime().Before(newest) {
			continue
		}
		content, _ := os.ReadFile(path)
		digest, spare, _ := bytes.Cut(content, []byte("\n"))
		if string(digest) == fmt.Sprintf("%x", sha256.Sum256(spare)) {
			text = spare
			newest = info.ModTime()
		}
	}
	return text
}

// recoverFile returns the text of a file that is gone while its HAProxy runs, and nothing if none does.
func (p *process) recoverFile(adopt bool) ([]byte, error) {
	running := p.list()
	text := readCopyInLock(running)
	if text != nil || len(running) == 0 || p.alive() || adopt {
		return text, nil
	}
	// Its settings may protect more than the labels would.
	return nil, misconfigured(fmt.Errorf("HAProxy (pid %d) still serves %s, which is gone along with pacer's record; "+
		"put the file back, or start pacer with --adopt to replace what it serves", running.masters()[0].pid, p.configPath))
}

// setMaster has every other HAProxy on pacer's file stop listening. It reports whether the master is new.
func (p *process) setMaster(master int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if master == p.master || master == 0 || !p.managed {
		return false
	}
	p.master = master
	p.predecessors = p.list().apartFrom(master)
	p.replacedAt = time.Now()
	for _, r := range p.predecessors {
		_ = syscall.Kill(r.pid, syscall.SIGUSR1) // It may have ended by now.
	}
	return true
}

// overduePredecessors returns those whose time is up. A worker that is stopped gets none, as it still has a share of the ports.
func (p *process) overduePredecessors(limit time.Duration) (pids []int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.predecessors) == 0 {
		return nil
	}
	p.predecessors = slices.DeleteFunc(p.list(), func(r osProcess) bool { return !p.predecessors.has(r.pid) })
	for _, r := range p.predecessors {
		if time.Since(p.replacedAt) > limit || (r.stopped && !p.predecessors.hasChildOf(r.pid)) {
			pids = append(pids, r.pid)
		}
	}
	return pids
}

// hasPredecessors reports whether there may be connections that cannot be counted.
func (p *process) hasPredecessors() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.predecessors) > 0
}
