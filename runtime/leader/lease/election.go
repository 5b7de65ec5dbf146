package lease

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"

	"github.com/xihan-app/xihan-app/runtime/internal/kube"
	"github.com/xihan-app/xihan-app/runtime/leader"
	"github.com/xihan-app/xihan-app/runtime/leader/internal/board"
)

// ErrStuck means that work outlived its term, and that a successor may start in spite of it. The process must exit.
var ErrStuck = errors.New("the leader's work ignored the loss of the Lease")

// The defaults of Options.
const (
	DefaultTTL  = 15 * time.Second
	DefaultPoll = time.Second

	defaultMaxUnwind = time.Minute
)

// Options describes one candidate. It needs Cluster, Namespace, Name and Identity.
type Options struct {
	Cluster         *rest.Config
	Namespace, Name string // of the Lease
	Identity        string // usually the Pod's name
	// App is recorded on the Lease by the leader. A follower with another App reports that as a failure.
	App string

	TTL  time.Duration // whole seconds
	Poll time.Duration // how often to read where watch is forbidden, and the first wait after a failure
	// MaxUnwind is how long the Lease is kept for the work of a lost term, before that is ErrStuck. The default is a minute.
	MaxUnwind time.Duration
	// LockFile, on a volume that outlives the container, lets a restarted one take its Lease back at once.
	LockFile string

	Log    *slog.Logger
	Report func(error)      // gets each failure, and nil when all is well; by default failures are logged
	Now    func() time.Time // the wall clock, for the Lease's timestamps; no decision uses it
}

// Election is a leader.Election on a Lease.
type Election struct {
	options Options
	timing  timing
	object  *kube.Object[lease]
	holder  atomic.Pointer[string]
	term    atomic.Pointer[term]
	board   board.Board
}

// New checks the options. It sends no request.
func New(options Options) (*Election, error) {
	options.TTL = cmp.Or(options.TTL, DefaultTTL)
	options.Poll = cmp.Or(options.Poll, DefaultPoll)
	options.MaxUnwind = cmp.Or(options.MaxUnwind, defaultMaxUnwind)
	if options.Cluster == nil || options.Namespace == "" || options.Name == "" || options.Identity == "" {
		return nil, errors.New("a Lease election needs a cluster, a namespace, a name and an identity")
	}
	if options.TTL < time.Second || options.TTL%time.Second != 0 || options.Poll < 0 {
		return nil, errors.New("a Lease election needs a TTL of whole seconds and a positive poll interval")
	}
	options.Log = cmp.Or(options.Log, slog.Default()).With("lease", options.Name)
	if options.Report == nil {
		options.Report = func(err error) {
			if err != nil {
				options.Log.Warn("election failing", "error", err)
			}
		}
	}
	if options.Now == nil {
		options.Now = time.Now
	}
	leases := "/apis/coordination.k8s.io/v1/namespaces/" + options.Namespace + "/leases"
	object, err := kube.NewObject[lease](options.Cluster, leases, options.Name, timing(options.TTL).request())
	if err != nil {
		return nil, err
	}
	e := &Election{options: options, timing: timing(options.TTL), object: object}
	e.holder.Store(new(""))
	return e, nil
}

// Status reports the holder as last seen, and whether this process leads at this instant.
func (e *Election) Status() leader.Status {
	t := e.term.Load()
	return leader.Status{Election: "KubernetesLeaderElection", Holder: *e.holder.Load(), Leading: t != nil && t.Held()}
}

// Notes implements leader.Election.
func (e *Election) Notes() (notes leader.Notes, changed <-chan struct{}) { return e.board.Read() }

// show makes a version of the Lease the one that Status and Notes describe.
func (e *Election) show(found *lease) {
	e.holder.Store(new(found.holder()))
	e.board.Edit(func(shown map[string]string) {
		clear(shown)
		maps.Copy(shown, found.notes())
	})
}

// Run stands for election until ctx ends, through any failure of the API server. Its only error is ErrStuck.
func (e *Election) Run(ctx context.Context, work leader.Work) error {
	defer e.object.Close()
	c := campaign{Election: e, follower: e.object.Follow(e.options.Poll)}
	defer c.follower.Stop()
	c.lock, c.inherited = openLock(e.options.LockFile, e.options.Identity)
	defer c.lock.close()
	for t := c.win(ctx); t != nil; t = c.win(ctx) {
		if err := t.serve(ctx, work); err != nil {
			return err
		}
		if errors.Is(context.Cause(t.ctx), errExpired) {
			c.standBack()
		}
		c.follower.Refresh() // the term has used up the sightings, and a follower needs one to act on
	}
	return nil
}

// report blames the Role only for RBAC's own refusal, since admission policies answer 403 too.
func (e *Election) report(err error) {
	if kube.Code(err) == http.StatusForbidden && strings.Contains(err.Error(), `" in API group "`) {
		err = fmt.Errorf("the ServiceAccount needs a Role with get and update on Lease %s, and create on leases: %w", e.options.Name, err)
	}
	e.options.Report(err)
}
