package cluster

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
)

// BuildRenamed is Build for a later version of a program, in whose source a name has become another. The checkout stays as it is.
func BuildRenamed(t T, dir, from, to string) string {
	t.Helper()
	// Go matches an overlay by real paths.
	source, err := filepath.EvalSymlinks(Path(dir))
	must(t, err)
	files, err := filepath.Glob(filepath.Join(source, "*.go"))
	must(t, err)

	copies := TempDir(t)
	replace := map[string]string{}
	for _, file := range files {
		text, err := os.ReadFile(file)
		must(t, err)
		if strings.Contains(string(text), from) {
			replace[file] = filepath.Join(copies, filepath.Base(file))
			must(t, os.WriteFile(replace[file], []byte(strings.ReplaceAll(string(text), from, to)), 0o600))
		}
	}
	if len(replace) == 0 {
		t.Fatalf("no file in %s has %s", dir, from)
	}

	overlay, err := json.Marshal(struct{ Replace map[string]string }{replace})
	must(t, err)
	overlayFile := filepath.Join(copies, "overlay.json")
	must(t, os.WriteFile(overlayFile, overlay, 0o600))
	return build(t, source, Path(filepath.Join(".bin", "linux", "renamed", filepath.Base(dir))), "-overlay", overlayFile)
}
