package haproxy

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

type osProcess struct {
	pid, parent int
	stopped     bool
}

// processList holds the processes that were started on one configuration file and master socket.
type processList []osProcess

// list goes by command lines, which outlast the files. It finds nothing where there is no /proc.
func (p *process) list() (found processList) {
	socketName := filepath.Base(p.client.Path)
	if p.managed { // One that something else started on the same file is not pacer's to end.
		socketName = masterBind
	}
	procs, _ := procfs.AllProcs() // One that cannot be read has ended, or is not ours to signal.
	for _, proc := range procs {
		args, _ := proc.CmdLine()
		if valueOf(args, "-f") != p.configPath || !strings.Contains(valueOf(args, "-S"), socketName) || inOtherNetwork(proc.PID) {
			continue
		}
		if p.managed && inNamesake(proc.PID, p.dir) {
			continue
		}
		if stat, err := proc.Stat(); err == nil {
			found = append(found, osProcess{pid: proc.PID, parent: stat.PPID, stopped: stat.State == "T"})
		}
	}
	return found
}

// cpuActivityOf returns a number that changes whenever a process runs, and 0 for one that cannot be seen.
func cpuActivityOf(pid int) (cpuActivity uint64) {
	threads, _ := procfs.AllThreads(pid)
	for _, thread := range threads {
		stat, _ := thread.Stat()
		status, _ := thread.NewStatus()
		cpuActivity += uint64(stat.UTime+stat.STime) + status.TotalCtxtSwitches()
	}
	return cpuActivity
}

func valueOf(args []string, flag string) string {
	if i := slices.Index(args, flag); i >= 0 && i+1 < len(args) {
		return args[i+1]
	}
	return ""
}

// inOtherNetwork tells the HAProxy of another container, which may well use the same paths.
func inOtherNetwork(pid int) bool {
	theirs, err := os.Readlink("/proc/" + strconv.Itoa(pid) + "/ns/net")
	ours, _ := os.Readlink("/proc/self/ns/net")
	return err == nil && theirs != ours
}

// inNamesake tells the HAProxy of another container on the host's network: it runs in another directory of the same path.
// The path of a directory that was deleted or moved reads differently.
func inNamesake(pid int, dir string) bool {
	link := "/proc/" + strconv.Itoa(pid) + "/cwd"
	path, _ := os.Readlink(link)
	theirs, err := os.Stat(link)
	if err != nil || path != dir {
		return false
	}
	ours, err := os.Stat(dir)
	return err != nil || !os.SameFile(ours, theirs)
}

func (f processList) has(pid int) bool {
	return slices.ContainsFunc(f, func(r osProcess) bool { return r.pid == pid })
}

func (f processList) hasChildOf(pid int) bool {
	return slices.ContainsFunc(f, func(r osProcess) bool { return r.parent == pid })
}

// masters returns those whose parent is not in the list.
func (f processList) masters() processList {
	return slices.DeleteFunc(slices.Clone(f), func(r osProcess) bool { return f.has(r.parent) })
}

// apartFrom returns those that do not belong to a master.
func (f processList) apartFrom(master int) processList {
	return slices.DeleteFunc(slices.Clone(f), func(r osProcess) bool { return r.pid == master || r.parent == master })
}
