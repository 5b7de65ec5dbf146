package cluster

import (
	"os"
	"os/exec"
	"path/filepath"
)

// The images that LoadImages provides.
const (
	SampleImage  = "localhost/xihan-sample:dev"
	FixtureImage = "localhost/xihan-fixture:dev"
	// BusyBoxImage, unlike the public image, runs as a non-root user.
	BusyBoxImage = "localhost/xihan-busybox:dev"
	loadImage    = "localhost/xihan-load:dev"
	// helmTestImage is the chart's default for `helm test`.
	helmTestImage = "busybox:1.37.0"
)

// LoadSample builds the sample's image and loads it into the cluster.
func LoadSample(t T) {
	t.Helper()
	LoadImage(t, SampleImage, Build(t, "sample"))
}

// LoadImages builds the images that most tests use and loads them into the cluster, which then pulls none.
func LoadImages(t T) {
	t.Helper()
	LoadSample(t)
	LoadImage(t, FixtureImage, Build(t, "tests/kind/fixture"))
	LoadImage(t, loadImage, Build(t, "tests/internal/load/generator"))
	LoadImage(t, BusyBoxImage, busyBox(t), "sh", "wget", "sleep", "timeout", "cat", "nslookup")
	Pull(t, helmTestImage)
	LoadFromEngine(t, helmTestImage)
}

// NextFixtureImage is a later version of the fixture, which reads other keys.
const NextFixtureImage = "localhost/xihan-fixture:next"

var nextFixtureLoaded once

// LoadNextFixture loads NextFixtureImage.
func LoadNextFixture(t T) {
	t.Helper()
	nextFixtureLoaded.do(func() {
		Image{
			Name:       NextFixtureImage,
			Entrypoint: []string{"/bin/fixture"},
			Env:        []string{"FIXTURE_VERSION=next"},
			Files:      map[string]string{"/bin/fixture": Build(t, "tests/kind/fixture")},
			Nodes:      Workers,
		}.Load(t)
	})
}

// Pull puts a public image in the cluster's Docker engine. The offline engine makes a stand-in.
func Pull(t T, reference string) {
	t.Helper()
	script(t, "pull", reference)
}

// busyBox returns the path of a static BusyBox for Linux.
func busyBox(t T) string {
	t.Helper()
	binary := Path(".bin/linux/busybox")
	if _, err := os.Stat(binary); err != nil {
		const image = "busybox:1.37.0-musl"
		Pull(t, image)
		content := Run(t, Docker("run", "--rm", "--network", "none", image, "cat", "/bin/busybox"))
		must(t, os.MkdirAll(filepath.Dir(binary), 0o750))
		must(t, os.WriteFile(binary, []byte(content), 0o600))
	}
	return binary
}

// Build compiles the main package in a directory of the checkout to a static, stripped Linux binary, and returns its path.
func Build(t T, dir string) string {
	t.Helper()
	return build(t, Path(dir), Path(filepath.Join(".bin", "linux", filepath.Base(dir))))
}

// build keeps the binary at a fixed path and free of the commit's name, so that Go skips the link when the code is the same.
func build(t T, dir, binary string, flags ...string) string {
	t.Helper()
	cmd := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", binary)
	cmd.Args = append(cmd.Args, flags...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux")
	Run(t, cmd)
	return binary
}
