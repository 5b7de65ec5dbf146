// Package mount reads one whole generation of a mounted ConfigMap or Secret.
package mount

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// MaxBytes bounds the files of one directory. Kubernetes stops at a quarter of it.
const MaxBytes = 4 << 20

// ErrTooLarge reports input past MaxBytes.
var ErrTooLarge = fmt.Errorf("over the limit of %d MiB", MaxBytes>>20)

// Wanted reports whether name ends in suffix and is not hidden, as the kubelet's own entries are.
func Wanted(name, suffix string) bool {
	return !strings.HasPrefix(name, ".") && strings.HasSuffix(name, suffix)
}

// Read returns the Wanted regular files at the top of dir, by name.
//
// The kubelet writes each generation to a new directory, points the link ..data at it and deletes the
// old one. A read is therefore whole if the link has not moved meanwhile. A plain directory has no link.
func Read(dir, suffix string) (map[string][]byte, error) {
	link := filepath.Join(dir, "..data")
	for {
		before, _ := os.Readlink(link)
		files, err := readDir(filepath.Join(dir, before), suffix)
		if after, _ := os.Readlink(link); after == before {
			return files, err
		}
	}
}

func readDir(dir, suffix string) (map[string][]byte, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	files, size := map[string][]byte{}, 0
	for _, entry := range entries {
		if !Wanted(entry.Name(), suffix) {
			continue
		}
		data, err := ReadFile(os.DirFS(dir), entry.Name())
		if errors.Is(err, errNotAFile) {
			continue
		}
		if size += len(data); size > MaxBytes {
			err = ErrTooLarge
		}
		if err != nil {
			// Not wrapped: fs.ErrNotExist from Read means that the directory itself is missing.
			return nil, fmt.Errorf("%s: %s", dir, err.Error())
		}
		files[entry.Name()] = data
	}
	return files, nil
}

var errNotAFile = errors.New("not a regular file")

// ReadFile reads a regular file of at most MaxBytes.
func ReadFile(fsys fs.FS, name string) ([]byte, error) {
	info, err := fs.Stat(fsys, name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s: %w", name, errNotAFile)
	}
	if info.Size() > MaxBytes {
		return nil, fmt.Errorf("%s: %w", name, ErrTooLarge)
	}
	return fs.ReadFile(fsys, name)
}
