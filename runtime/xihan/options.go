package xihan

import (
	"io/fs"
	"log/slog"
	"net"
	"os"
	"slices"
	"strings"

	"k8s.io/client-go/rest"
)

// Options replace what an app takes from its process, so that a test can run it whole. Each may be left out.
type Options struct {
	Env           []string     // NAME=value; nil means the process's
	Args          []string     // without the program's name; nil means the process's
	Files         fs.FS        // holds appsettings.json; by default the working directory
	Logger        *slog.Logger // by default JSON in a Pod and text elsewhere, to standard error
	HTTPListener  net.Listener // by default a port from the settings
	GRPCListener  net.Listener // likewise
	AdminListener net.Listener // likewise
	Cluster       *rest.Config // by default the Pod's ServiceAccount
}

func (o Options) withDefaults() Options {
	if o.Env == nil {
		o.Env = os.Environ()
	}
	if o.Args == nil {
		o.Args = os.Args[1:]
	}
	if o.Files == nil {
		o.Files = os.DirFS(".")
	}
	if o.Logger == nil {
		o.Logger = newLogger(o.inPod())
	}
	return o
}

// getenv lets the last of two pairs win, so that a test can append to a list of variables.
func (o Options) getenv(name string) string {
	for _, pair := range slices.Backward(o.Env) {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

func (o Options) inPod() bool { return o.getenv("KUBERNETES_SERVICE_HOST") != "" }
