package cluster

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// The images that LoadImages provides.
const (
	SampleImage  = "localhost/xihan-sample:dev"
	FixtureImage = "localhost/xihan-fixture:dev"
	BusyBoxImage = "localhost/xihan-busybox:dev"
	loadImage    = "localhost/xihan-load:dev"
)

// LoadImages builds the images that the tests use and loads them into the cluster, which pulls none.
func LoadImages(t T) {
	t.Helper()
	LoadImage(t, SampleImage, Build(t, "sample"))
	LoadImage(t, FixtureImage, Build(t, "tests/kind/fixture"))
	LoadImage(t, loadImage, Build(t, "tests/internal/load/generator"))

	busyBox := filepath.Join(TempDir(t), "busybox")
	must(t, os.WriteFile(busyBox, []byte(script(t, "busybox")), 0o600))
	LoadImage(t, BusyBoxImage, busyBox, "sh", "wget", "sleep", "timeout", "cat", "nslookup")
}

// Build compiles the main package in a directory of the checkout to a static, stripped Linux binary, and returns its path.
func Build(t T, dir string) string {
	t.Helper()
	// A fixed path lets Go skip the link when nothing has changed.
	binary := Path(filepath.Join(".bin", "linux", filepath.Base(dir)))
	cmd := exec.Command("go", "build", "-ldflags=-s -w", "-o", binary, ".")
	cmd.Dir, cmd.Env = Path(dir), append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux")
	Run(t, cmd)
	return binary
}

// LoadImage loads an image that holds one binary in /bin, and links to it, and runs it as a non-root user.
func LoadImage(t T, reference, binary string, links ...string) {
	t.Helper()
	program := "bin/" + filepath.Base(binary)
	content, err := os.ReadFile(binary)
	must(t, err)
	var files bytes.Buffer
	archive := tar.NewWriter(&files)
	must(t, archive.WriteHeader(&tar.Header{Name: "bin/", Typeflag: tar.TypeDir, Mode: 0o755}))
	// Open to all, so that only a read-only root can refuse a write there.
	must(t, archive.WriteHeader(&tar.Header{Name: "var/", Typeflag: tar.TypeDir, Mode: 0o777}))
	for _, link := range links {
		must(t, archive.WriteHeader(&tar.Header{Name: "bin/" + link, Typeflag: tar.TypeSymlink, Linkname: "/" + program}))
	}
	must(t, archive.WriteHeader(&tar.Header{Name: program, Mode: 0o755, Size: int64(len(content))}))
	_, err = archive.Write(content)
	must(t, err)
	must(t, archive.Close())

	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(files.Bytes())), nil
	}, tarball.WithCompressionLevel(gzip.NoCompression))
	must(t, err)
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS:           "linux",
		Architecture: runtime.GOARCH,
		RootFS:       v1.RootFS{Type: "layers"},
		Config:       v1.Config{Entrypoint: []string{"/" + program}, User: "65532:65532", Env: []string{"PATH=/bin"}},
	})
	must(t, err)
	image, err = mutate.AppendLayers(image, layer)
	must(t, err)
	tag, err := name.NewTag(reference)
	must(t, err)
	path := filepath.Join(TempDir(t), "image.tar")
	must(t, tarball.WriteToFile(path, tag, image))
	script(t, "load", path)
}
