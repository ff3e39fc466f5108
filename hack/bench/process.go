package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"time"

	"github.com/prometheus/procfs"
)

// usage is what pacer's process, which holds the store, has used so far.
type usage struct {
	cpu            time.Duration
	resident, peak int
}

func (r *rig) usage() (usage, error) {
	proc, err := procfs.NewProc(r.Pacer.Process().PID())
	if err != nil {
		return usage{}, fmt.Errorf("pacer has ended: %w", err)
	}
	stat, statErr := proc.Stat()
	status, statusErr := proc.NewStatus()
	return usage{time.Duration(stat.CPUTime() * float64(time.Second)), int(status.VmRSS), int(status.VmHWM)}, errors.Join(statErr, statusErr)
}

func (r *rig) dataSize() (total int, err error) {
	err = filepath.WalkDir(r.Pacer.DataDir(), func(_ string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		if err == nil {
			total += int(info.Size())
		} else if !errors.Is(err, fs.ErrNotExist) { // The store removes old files as it goes.
			return err
		}
		return nil
	})
	return total, err
}

func hardware() (string, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return "", err
	}
	memory, memoryErr := proc.Meminfo()
	load, loadErr := proc.LoadAvg()
	processors, err := os.ReadFile("/proc/cpuinfo")
	if err := errors.Join(memoryErr, loadErr, err); err != nil {
		return "", err
	}
	model := runtime.GOARCH
	if found := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(processors); found != nil {
		model = string(found[1])
	}
	return fmt.Sprintf("%d cores (%s) with %d GiB, %s, load %.1f at the start",
		runtime.NumCPU(), model, (*memory.MemTotal+1<<19)>>20, runtime.Version(), load.Load1), nil
}
