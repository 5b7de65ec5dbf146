package cluster

import (
	"os"
	"os/exec"
	"path/filepath"
)

// A Release is a released commit, whose installs, programs and job records must keep working.
type Release struct {
	// Version is the version of its chart, and the tag of its images.
	Version string

	commit string
	loaded once
}

// The releases so far.
var (
	Release010 = &Release{Version: "0.1.0", commit: "8c7fb32"}
	Release020 = &Release{Version: "0.2.0", commit: "f271b06"}
	// Releases lists them, oldest first.
	Releases = []*Release{Release010, Release020}
)

// Checkout returns a directory with the release's files. Tests share it, and must not change it.
// A shallow clone lacks the commit.
func (r *Release) Checkout(t T) string {
	t.Helper()
	checkout := Path(".bin/released/" + r.commit)
	if _, err := os.Stat(checkout); err == nil {
		return checkout
	}
	must(t, os.MkdirAll(filepath.Dir(checkout), 0o750))
	partial, err := os.MkdirTemp(filepath.Dir(checkout), "partial-")
	must(t, err)
	archive := filepath.Join(TempDir(t), "released.tar")
	Run(t, exec.Command("git", "-C", Path("."), "archive", "--output", archive, r.commit))
	Run(t, exec.Command("tar", "-C", partial, "-xf", archive))
	// The rename fails when another test was first.
	if os.Rename(partial, checkout) != nil {
		must(t, os.RemoveAll(partial))
	}
	return checkout
}

// Load builds the release's sample and fixture, and loads them with its Version as their tag.
func (r *Release) Load(t T) {
	t.Helper()
	r.loaded.do(func() {
		// Go's cache knows a directory by its real path.
		checkout, err := filepath.EvalSymlinks(r.Checkout(t))
		must(t, err)
		for _, dir := range []string{"sample", "tests/kind/fixture"} {
			program := filepath.Base(dir)
			binary := build(t, filepath.Join(checkout, dir), Path(filepath.Join(".bin/linux", r.Version, program)))
			LoadImage(t, "localhost/xihan-"+program+":"+r.Version, binary)
		}
	})
}
