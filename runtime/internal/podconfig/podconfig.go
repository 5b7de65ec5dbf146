// Package podconfig keeps a Pod on the config files of its own version.
//
// A release has one ConfigMap, but during a rollout or a rollback it has Pods of two versions. So the chart marks
// both the Pod template and the ConfigMap with a digest of that template. An edit leaves the mark alone, and
// reaches every Pod. An upgrade changes it, and the old Pods keep what they have until they are replaced.
//
// A Pod also keeps one copy of its files in effect, so that a restart of its container changes none of this.
package podconfig

import (
	"context"
	"encoding/json"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/xihan-app/xihan-app/runtime/config"
	"github.com/xihan-app/xihan-app/runtime/internal/mount"
)

// Layer passes on the files of another, but for those of another version.
type Layer struct {
	Present config.Layer
	// Mark is that of this Pod's template. A Pod with none follows a ConfigMap that is not its own, and takes all files.
	Mark string
	// CopyPath is a file that outlasts the container, or empty for no copy.
	CopyPath string
	// Rejected reports whether the latest files that the Layer passed on were refused.
	Rejected func() bool
	Log      *slog.Logger

	memory      memory
	holdingBack atomic.Bool
}

// memory is what a container leaves for the next.
type memory struct {
	InEffect config.Files
	Rejected string // the digest of the files that were refused since, if any
}

// HoldsBack reports whether the present files differ from those in effect, and belong to another version.
func (l *Layer) HoldsBack() bool { return l.holdingBack.Load() }

// Read returns the present files, as a new Pod would start on them. It returns the copy instead only
// if the container before would not have taken them either.
func (l *Layer) Read() (config.Files, error) {
	present, err := l.Present.Read()
	if l.load() && (l.isForeign(present) || l.memory.Rejected == mount.Digest(present)) {
		l.Log.Warn("starting on the config files that were in effect before the restart")
		return l.memory.InEffect, nil
	}
	if l.isForeign(present) {
		// To refuse would stop every Pod that `kubectl rollout undo` makes.
		l.Log.Warn("starting on config files that belong to another Pod template", "own", l.Mark, "files", markOf(present))
	}
	l.memory = memory{InEffect: present}
	return present, err
}

// Watch is called once every section has accepted the files from Read, so it begins by saving those.
func (l *Layer) Watch(ctx context.Context, update func(config.Files, error)) {
	l.save()
	l.Present.Watch(ctx, func(present config.Files, err error) {
		if l.isForeign(present) {
			l.holdBack(present)
			return
		}
		l.holdingBack.Store(false)
		update(present, err)
		if l.Rejected() {
			l.memory.Rejected = mount.Digest(present)
		} else {
			l.memory = memory{InEffect: present}
		}
		l.save()
	})
}

// isForeign is true of another version's files. The mark of the files in effect counts as the Pod's own,
// or a Pod that `kubectl rollout undo` made from an older template would never see an edit.
func (l *Layer) isForeign(files config.Files) bool {
	mark := markOf(files)
	return l.Mark != "" && mark != "" && mark != l.Mark && mark != markOf(l.memory.InEffect)
}

func (l *Layer) holdBack(present config.Files) {
	differ := !withoutMark(present).Equal(withoutMark(l.memory.InEffect))
	wasHoldingBack := l.holdingBack.Swap(differ)
	if differ && !wasHoldingBack {
		l.Log.Warn("config is held back: the files belong to another Pod template, so this Pod gets no edits until it is replaced",
			"own", l.Mark, "files", markOf(present))
	}
}

func markOf(files config.Files) string { return string(files[mount.Mark]) }

func withoutMark(files config.Files) config.Files {
	files = maps.Clone(files)
	delete(files, mount.Mark)
	return files
}

// load reports whether there is a whole copy.
func (l *Layer) load() bool {
	data, err := os.ReadFile(l.CopyPath)
	return err == nil && json.Unmarshal(data, &l.memory) == nil
}

func (l *Layer) save() {
	if l.CopyPath == "" {
		return
	}
	data, _ := json.Marshal(l.memory) // files cannot fail
	if err := replaceFile(l.CopyPath, data); err != nil {
		l.Log.Warn("cannot keep the config files for a restart", "error", err)
	}
}

// replaceFile never leaves half a file, whenever the container is killed.
func replaceFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", data, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}
