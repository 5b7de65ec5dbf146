package config

import (
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/xihan-app/xihan-app/runtime/internal/mount"
)

const baseFile = "appsettings.json"

// Files are the files of a Layer, by name. Those whose names begin with a dot hold no settings.
type Files map[string][]byte

// Equal reports whether both hold the same files.
func (f Files) Equal(other Files) bool { return maps.EqualFunc(f, other, slices.Equal) }

// parse returns the good files, appsettings.json first, and the faults of the others.
func (f Files) parse() (parsed entries, err error) {
	names := slices.Sorted(maps.Keys(f))
	if i := slices.Index(names, baseFile); i > 0 {
		names = slices.Concat([]string{baseFile}, names[:i], names[i+1:])
	}
	var problems []error
	for _, name := range slices.DeleteFunc(names, mount.IsHidden) {
		root, err := fromJSON(name, f[name])
		if err != nil {
			problems = append(problems, err)
			continue
		}
		parsed = append(parsed, root)
	}
	return parsed, errors.Join(problems...)
}

// readBuiltIn returns those of the two appsettings files that the program has.
func readBuiltIn(fsys fs.FS, environment string) (Files, error) {
	if fsys == nil {
		return nil, nil
	}
	files := Files{}
	var problems []error
	for _, name := range []string{baseFile, "appsettings." + environment + ".json"} {
		data, err := mount.ReadFile(fsys, name)
		if err == nil {
			files[name] = data
		} else if !errors.Is(err, fs.ErrNotExist) {
			problems = append(problems, err)
		}
	}
	return files, errors.Join(problems...)
}
