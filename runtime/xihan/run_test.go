package xihan_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xihan-app/xihan-app/runtime/config"
	"github.com/xihan-app/xihan-app/runtime/internal/testkit"
	"github.com/xihan-app/xihan-app/runtime/lifecycle"
	"github.com/xihan-app/xihan-app/runtime/xihan"
)

var watching = append([]string{"XiHan__Configuration__Kubernetes__ConfigMap=settings"}, inPod...)

// edit changes the ConfigMap that an app with the environment watching follows.
func (h *harness) edit(file string) {
	h.api.Set(&testkit.Object{Data: map[string]string{"a.json": file}})
	pass(time.Second)
}

func TestTwoChecksOfOneNameAreRefused(t *testing.T) {
	withApp(t, nil, func(t *testing.T, h *harness) {
		h.Check("db", untilCancelled)
		h.Check("db", untilCancelled)
		h.start()
		h.stop()
		assert.EqualError(t, h.err, `check "db": another check has that name`)
	})
}

func TestInterruptedStartIsACleanStop(t *testing.T) {
	for name, start := range map[string]func(context.Context) error{
		"with the context's error": untilCancelled,
		"with a driver's own":      func(ctx context.Context) error { <-ctx.Done(); return errors.New("dial aborted") },
	} {
		t.Run(name, func(t *testing.T) {
			withApp(t, inPod, func(t *testing.T, h *harness) {
				slow := h.feature("slow")
				slow.Start = start
				h.Add(h.feature("first"))
				h.Add(slow)
				h.start()
				h.stop()
				assert.NoError(t, h.err)
				assert.Equal(t, []string{"> stop first 0s"}, h.notes())
			})
		})
	}
}

func TestOnChangeRunsOnlyWhileTheFeaturesAreUp(t *testing.T) {
	withApp(t, watching, func(t *testing.T, h *harness) {
		var events testkit.Journal
		step := func(name string) func(context.Context) error {
			return func(context.Context) error {
				events.Add(name)
				time.Sleep(3 * time.Second)
				events.Add(".")
				return nil
			}
		}
		host, err := config.Bind(h.Config, "Host", "")
		require.NoError(t, err)
		host.OnChange(func(host string) { _ = step("reconnect to " + host)(t.Context()) })
		h.Add(lifecycle.Feature{Name: "cache", Stop: step("stop cache")})
		h.Add(lifecycle.Feature{Name: "pool", Start: step("start pool"), Stop: step("stop pool")})
		h.start()
		h.edit(`{"Host": "starting"}`)
		pass(time.Minute)
		h.signal()
		pass(4 * time.Second)
		h.edit(`{"Host": "draining"}`)
		pass(6 * time.Second)
		h.edit(`{"Host": "stopping"}`)
		h.stop()
		pass(time.Minute)
		assert.Equal(t, "start pool . reconnect to starting . reconnect to draining . stop pool . stop cache .", strings.Join(events.Lines(""), " "))
	})
}

func TestBrokenOnReloadOnlyDegrades(t *testing.T) {
	for name, test := range map[string]struct {
		callback     func(error)
		logged, stop string
	}{
		"it panics": {func(error) { panic("broken") }, "panic: broken", ""},
		"it blocks": {func(error) { time.Sleep(time.Hour) }, "has not returned", "abandoned, because the stop timeout is near: config reload"},
	} {
		t.Run(name, func(t *testing.T) {
			withApp(t, watching, func(t *testing.T, h *harness) {
				host, err := config.Bind(h.Config, "Host", "")
				require.NoError(t, err)
				h.OnReload(test.callback)
				h.Add(h.feature("a"))
				h.start()
				h.edit(`{"Host": "a"}`)
				h.edit(`{"Host": "b"}`)
				pass(time.Minute)
				assert.Equal(t, "b", host.Current())
				assert.Equal(t, lifecycle.Degraded, h.State())
				assert.NotEmpty(t, h.log.Lines(test.logged))
				h.stop()
				assert.Len(t, h.notes(), 1)
				if test.stop == "" {
					assert.NoError(t, h.err)
				} else {
					assert.EqualError(t, h.err, test.stop)
				}
			})
		})
	}
}

func TestConfigProbeFailsOnlyWhileAnEditIsRejected(t *testing.T) {
	withApp(t, watching, func(t *testing.T, h *harness) {
		h.Check("db", func(context.Context) error { return errAway })
		h.start()
		assert.Equal(t, http.StatusOK, h.Get("/health/config").Status)
		h.edit(`{"Host": `)
		assert.Equal(t, testkit.Reply{Status: http.StatusServiceUnavailable, Body: `{"status":"fail","state":"Degraded"}`}, h.Get("/health/config"))
		h.edit(`{}`)
		assert.Equal(t, http.StatusOK, h.Get("/health/config").Status)
	})
}

func TestAdminPortAnswersFromFirstToLast(t *testing.T) {
	withApp(t, inPod, func(t *testing.T, h *harness) {
		scrape := func(context.Context) error { h.note(h.admin.Get("/metrics").Body); return nil }
		h.Add(lifecycle.Feature{Name: "a", Start: scrape, Stop: scrape})
		h.HandleAdmin(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/profile" {
				<-r.Context().Done()
			}
			_, _ = io.WriteString(w, string(h.State()))
		}))
		h.start()
		assert.Equal(t, http.StatusNotFound, h.Get("/metrics").Status)
		go h.admin.Get("/profile")
		assert.Equal(t, 5*time.Second, h.stop())
		assert.NoError(t, h.err)
		assert.Equal(t, []string{"> Starting 0s", "> Draining 5s"}, h.notes())
		assert.Error(t, h.admin.Get("/metrics").Err)
	})
}

func TestAdjustedServerKeepsItsDrain(t *testing.T) {
	withApp(t, inPod, func(t *testing.T, h *harness) {
		var changes atomic.Int64
		h.AdjustHTTP(func(s *http.Server) {
			s.MaxHeaderBytes = 1000
			s.ConnState = func(net.Conn, http.ConnState) { changes.Add(1) }
		})
		h.start()
		assert.Equal(t, http.StatusRequestHeaderFieldsTooLarge, h.Get("/"+strings.Repeat("a", 6000)).Status)
		assert.Positive(t, changes.Load())
		h.connect(t)
		assert.Equal(t, 7*time.Second, h.stop())
	})
}

func TestCommandRunsInPlaceOfTheApp(t *testing.T) {
	for name, test := range map[string]struct {
		args     []string
		ran, err string
	}{
		"with its settings": {args: []string{"--Db:Schema=billing", "migrate", "up"}, ran: "billing up"},
		"that fails":        {args: []string{"fail"}, err: "command fail: the database is away"},
		"behind a flag":     {args: []string{"--verbose", "migrate"}, err: `the command "migrate" must come before "--verbose"; if it is a flag's value, write --flag=migrate`},
		"behind two dashes": {args: []string{"--", "migrate"}, err: `the command "migrate" must come before "--"; if it is a flag's value, write --flag=migrate`},
		"that is misspelt":  {args: []string{"migarte"}, err: `there is no command "migarte", only: migrate, fail`},
	} {
		t.Run(name, func(t *testing.T) {
			var log testkit.Journal
			// In a Pod with no Lease, a leader's worker would keep the app from starting.
			app, err := xihan.New(xihan.Options{Env: inPod, Args: test.args, Files: fstest.MapFS{}, Logger: log.Logger(), HTTPListener: testkit.NewListener()})
			require.NoError(t, err)
			schema, err := config.Bind(app.Config, "Db:Schema", "")
			require.NoError(t, err)
			var ran string
			app.Lead("outbox", hang)
			app.Add(lifecycle.Feature{Name: "pool"})
			app.Command("migrate", func(context.Context) error { ran = schema.Current() + " " + app.Config.Args()[1]; return nil })
			app.Command("fail", func(context.Context) error { return errAway })
			if err := app.Run(t.Context()); test.err == "" {
				assert.NoError(t, err)
			} else {
				assert.EqualError(t, err, test.err)
			}
			assert.Equal(t, test.ran, ran)
			assert.Empty(t, log.Lines("listening"))
			assert.Empty(t, log.Lines("feature"))
		})
	}
}

func TestAppWithCommandsServesWhenGivenOnlyFlags(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		app, err := xihan.New(xihan.Options{
			Env: []string{}, Args: []string{"--level", "debug", "--queue=migrate"}, Files: fstest.MapFS{},
			Logger: new(testkit.Journal).Logger(), HTTPListener: testkit.NewListener(),
		})
		require.NoError(t, err)
		app.Command("migrate", hang)
		testkit.Background(t, func(ctx context.Context) { assert.NoError(t, app.Run(ctx)) })
		synctest.Wait()
		assert.Equal(t, lifecycle.Ready, app.State())
	})
}
