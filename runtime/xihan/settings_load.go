package xihan

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/xihan-app/xihan-app/runtime/binding"
	"github.com/xihan-app/xihan-app/runtime/config"
	"github.com/xihan-app/xihan-app/runtime/config/configmap"
	"github.com/xihan-app/xihan-app/runtime/health"
	"github.com/xihan-app/xihan-app/runtime/internal/podconfig"
)

// OnReload is Config.OnReload.
func (a *App) OnReload(fn func(error)) { a.Config.OnReload(fn) }

// configure sets Log, health, checker, Config, podFiles, settings and Bindings.
func (a *App) configure() (err error) {
	if a.options.comparesConfig() {
		// Here, and not in Main, so that it serves a program that calls New and Run too.
		os.Exit(a.options.compareConfig())
	}
	threshold := new(slog.LevelVar)
	a.Log = slog.New(leveled{a.options.Logger.Handler(), threshold})
	a.health = health.New(a.Log)
	if a.options.checksConfig() {
		a.checker = &checker{options: a.options}
	}
	a.Config, err = a.loadConfig()
	if err != nil {
		return err
	}
	if err := followLogLevel(a.Config, threshold); err != nil {
		return err
	}
	section, err := config.Bind(a.Config, "XiHan", defaultSettings())
	if err != nil {
		return err
	}
	a.settings = section.Current()
	a.Config.OnReload(func(err error) {
		keys := a.settings.waitingIn(section.Current())
		if err == nil && len(keys) > 0 {
			a.Log.Warn("changed settings wait for a restart", "keys", keys)
		}
	})
	a.Bindings = binding.Set{
		Root:           a.options.getenv("SERVICE_BINDING_ROOT"),
		Overrides:      func() map[string]binding.Override { return section.Current().Bindings },
		MissingIsEmpty: a.checker != nil,
	}
	return nil
}

func (a *App) loadConfig() (*config.Store, error) {
	o := a.options
	dir := config.Dir(o.getenv("XIHAN_CONFIG_PATH"))
	sources := config.Sources{
		Files:       o.Files,
		Environment: cmp.Or(o.getenv("XIHAN_ENVIRONMENT"), o.getenv("DOTNET_ENVIRONMENT"), o.getenv("ASPNETCORE_ENVIRONMENT"), "Production"),
		Env:         o.Env,
		Args:        o.Args,
		Log:         a.Log,
		Report:      a.health.Report,
	}
	if a.checker != nil { // the directory alone: no API server, and no copy
		sources.Layer = dir
		sources.Problem = a.checker.problem
		return config.Load(sources)
	}
	present, err := a.presentFiles(sources, dir)
	if err != nil {
		return nil, err
	}
	a.podFiles = &podconfig.Layer{
		Present:  present,
		Mark:     o.getenv("XIHAN_POD_TEMPLATE"),
		CopyPath: o.configCopyPath(),
		Rejected: func() bool { return a.Config.Rejected() },
		Log:      a.Log,
	}
	sources.Layer = a.podFiles
	return config.Load(sources)
}

// presentFiles returns the ConfigMap on the API server if a setting names it, and otherwise dir.
// The directory cannot say where it comes from, so that setting is read from the other sources.
func (a *App) presentFiles(others config.Sources, dir config.Dir) (config.Layer, error) {
	if !a.options.inPod() {
		return dir, nil
	}
	store, err := config.Load(others)
	if err != nil {
		return nil, err
	}
	watched, err := config.Bind(store, "XiHan:Configuration:Kubernetes:ConfigMap", "")
	if err != nil {
		return nil, err
	}
	name := watched.Current()
	if name == "" {
		return dir, nil
	}
	cluster, namespace, err := a.options.cluster()
	if err != nil {
		return nil, fmt.Errorf("watch ConfigMap %s: %w", name, err)
	}
	return configmap.New(configmap.Options{Cluster: cluster, Namespace: namespace, Name: name, Mount: dir, Log: a.Log})
}

// configCopyPath is in /tmp, which is the Pod's own volume, where TMPDIR may be shared with other Pods.
// The program's name keeps it apart from that of a sidecar.
func (o Options) configCopyPath() string {
	dir := o.getenv("XIHAN_LAST_GOOD_PATH")
	if dir == "" && o.inPod() && os.Getenv("XIHAN_CONFIG_PATH") != "" { // a test's Options.Env is no real Pod
		dir = "/tmp"
	}
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, "xihan-config-"+filepath.Base(os.Args[0])+".json")
}
