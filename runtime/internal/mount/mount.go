// Package mount reads one whole generation of a mounted ConfigMap or Secret.
package mount

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// maxBytes bounds the files of one directory. Kubernetes stops at a quarter of it.
const maxBytes = 4 << 20

// Mark is the hidden key of a ConfigMap that names the Pod template which its files belong to.
const Mark = ".pod-template"

var errTooLarge = fmt.Errorf("over the limit of %d MiB", maxBytes>>20)

// IsHidden is true of the kubelet's own entries, among others.
func IsHidden(name string) bool { return strings.HasPrefix(name, ".") }

// IsConfig is true of the keys of a ConfigMap that the runtime reads.
func IsConfig(name string) bool {
	return name == Mark || strings.HasSuffix(name, ".json") && !IsHidden(name)
}

// ReadConfig returns the files of a mounted ConfigMap for which IsConfig holds, by name.
func ReadConfig(dir string) (map[string][]byte, error) { return read(dir, IsConfig) }

// ReadSecret returns the files of a mounted Secret, by name.
func ReadSecret(dir string) (map[string][]byte, error) {
	return read(dir, func(name string) bool { return !IsHidden(name) })
}

// Digest identifies a generation by its files' names and contents, since a mount has no version.
func Digest(files map[string][]byte) string {
	encoded, _ := json.Marshal(files) // sorted by name, and cannot fail
	return fmt.Sprintf("%x", sha256.Sum256(encoded))
}

// read returns the wanted regular files at the top of dir.
//
// The kubelet writes each generation to a new directory, points the link ..data at it and deletes the
// old one. A read is therefore whole if the link has not moved meanwhile. A plain directory has no link.
func read(dir string, wanted func(name string) bool) (map[string][]byte, error) {
	link := filepath.Join(dir, "..data")
	for {
		before, _ := os.Readlink(link)
		files, err := readDir(filepath.Join(dir, before), wanted)
		if after, _ := os.Readlink(link); after == before {
			return files, err
		}
	}
}

func readDir(dir string, wanted func(name string) bool) (map[string][]byte, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	files, size := map[string][]byte{}, 0
	for _, entry := range entries {
		if !wanted(entry.Name()) {
			continue
		}
		data, err := ReadFile(os.DirFS(dir), entry.Name())
		if errors.Is(err, errNotAFile) {
			continue
		}
		size += len(data)
		if size > maxBytes {
			err = errTooLarge
		}
		if err != nil {
			// Not wrapped: fs.ErrNotExist from read means that the directory itself is missing.
			return nil, fmt.Errorf("%s: %s", dir, err.Error())
		}
		files[entry.Name()] = data
	}
	return files, nil
}

var errNotAFile = errors.New("not a regular file")

// ReadFile reads a regular file of at most 4 MiB.
func ReadFile(fsys fs.FS, name string) ([]byte, error) {
	info, err := fs.Stat(fsys, name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s: %w", name, errNotAFile)
	}
	if info.Size() > maxBytes {
		return nil, fmt.Errorf("%s: %w", name, errTooLarge)
	}
	return fs.ReadFile(fsys, name)
}
