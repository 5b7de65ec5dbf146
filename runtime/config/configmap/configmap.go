// Package configmap follows a mounted ConfigMap through the API server, so that an edit applies at once
// instead of after the kubelet's next sync. It needs get and watch on that one ConfigMap.
package configmap

import (
	"context"
	"log/slog"
	"maps"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"github.com/xihan-app/xihan-app/runtime/config"
	"github.com/xihan-app/xihan-app/runtime/internal/kube"
	"github.com/xihan-app/xihan-app/runtime/internal/mount"
)

const (
	requestTimeout = 5 * time.Second // no less than the election puts up with
	retryInterval  = 2 * time.Second
	// patience is how long the API server may be away before the mount applies. It outlasts the kubelet's sync.
	patience = 2 * time.Minute

	lateEdits = "cannot read the ConfigMap from the API server; edits will come late, through the mount"
)

// A state says whose files apply. Any answer from the API server leads to following.
type state int

const (
	unanswered state = iota // the mount's, since the API server has not answered yet; an error leads to fallenBack
	following               // the API server's; an error leads to waiting
	waiting                 // the API server's last, for as long as patience lasts; then fallenBack
	fallenBack              // the mount's
)

// Options names a ConfigMap and its mount.
type Options struct {
	Cluster         *rest.Config
	Namespace, Name string
	Mount           config.Layer // usually a config.Dir
	Log             *slog.Logger
}

// Layer is a config.Layer that prefers the API server's copy to the mount.
type Layer struct {
	object *kube.Object[configMap]
	mount  config.Layer
	log    *slog.Logger
	state  state
	// passed holds the contents that the API server has moved on from, or is at, and the mount may yet show.
	// The mount has no version, so this is how a late one is told from a new one.
	passed map[string]bool
}

// configMap spares programs the core/v1 package, which is 3 MB.
type configMap struct {
	Data       map[string]string `json:"data"`
	BinaryData map[string][]byte `json:"binaryData"`
}

// New returns the Layer, for config.Sources.
func New(options Options) (*Layer, error) {
	object, err := kube.NewObject[configMap](options.Cluster, "/api/v1/namespaces/"+options.Namespace+"/configmaps", options.Name, requestTimeout)
	if err != nil {
		return nil, err
	}
	if options.Log == nil {
		options.Log = slog.Default()
	}
	return &Layer{
		object: object,
		mount:  options.Mount,
		log:    options.Log.With("configMap", options.Name),
		passed: map[string]bool{},
	}, nil
}

// Read returns the API server's copy, or the mount if that is not to be had.
func (l *Layer) Read() (config.Files, error) {
	defer l.object.Close() // the program may never call Watch
	mounted, mountErr := l.mount.Read()
	found, _ := l.object.Get(context.Background()) // Watch logs a failure that lasts
	if found == nil {
		return mounted, mountErr
	}
	l.state = following
	return l.accept(found, mounted), nil
}

// Watch calls update with each version on the API server, and with the mount's once that has long been away.
func (l *Layer) Watch(ctx context.Context, update func(config.Files, error)) {
	defer l.object.Close()
	follower := l.object.Follow(retryInterval)
	defer follower.Stop()
	mounts := make(chan config.Files)
	var watching sync.WaitGroup
	defer watching.Wait()
	watching.Go(func() { l.watchMount(ctx, mounts) })

	var (
		mounted config.Files
		giveUp  <-chan time.Time
	)
	for {
		select {
		case sighting := <-follower.Sightings:
			switch {
			case sighting.Err == nil:
				l.state, giveUp = following, nil
			case l.state == following:
				l.state, giveUp = waiting, time.After(patience)
				l.log.Warn(lateEdits, "error", sighting.Err)
			case l.state == unanswered:
				l.state = fallenBack
				l.log.Warn(lateEdits, "error", sighting.Err)
			}
			if sighting.Object != nil {
				update(l.accept(sighting.Object, mounted), nil)
			}
		case mounted = <-mounts:
			follower.Refresh()
		case <-giveUp:
			l.state = fallenBack
		case <-ctx.Done():
			return
		}
		mountApplies := l.state == unanswered || l.state == fallenBack
		if mountApplies && mounted != nil && !l.passed[mount.Digest(mounted)] {
			clear(l.passed) // the mount is ahead now, so whatever it shows next is newer still
			update(mounted, nil)
		}
	}
}

func (l *Layer) watchMount(ctx context.Context, mounts chan<- config.Files) {
	l.mount.Watch(ctx, func(files config.Files, err error) {
		if err == nil {
			select {
			case mounts <- files:
			case <-ctx.Done():
			}
		}
	})
}

// accept returns the files of the API server's copy, and notes that neither it nor the mount is news any more.
func (l *Layer) accept(found *configMap, mounted config.Files) config.Files {
	files := config.Files{}
	maps.Copy(files, found.BinaryData)
	for name, text := range found.Data {
		files[name] = []byte(text)
	}
	maps.DeleteFunc(files, func(name string, _ []byte) bool { return !mount.IsConfig(name) })
	if files.Equal(mounted) {
		clear(l.passed) // the mount has caught up
	}
	l.passed[mount.Digest(files)] = true
	l.passed[mount.Digest(mounted)] = true
	return files
}
