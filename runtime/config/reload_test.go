package config_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xihan-app/xihan-app/runtime/config"
	"github.com/xihan-app/xihan-app/runtime/internal/testkit"
)

// polled is a directory that gives no events, which also lets it run on fake time.
type polled struct{ config.Dir }

func (p polled) Watch(ctx context.Context, update func(config.Files, error)) { p.Poll(ctx, update) }

const poll = 6 * time.Second

type reloading struct {
	*config.Section[options]
	store *config.Store
	log   testkit.Journal
}

func watch(t *testing.T, layer config.Layer, env ...string) *reloading {
	r := &reloading{}
	var err error
	r.store, err = config.Load(config.Sources{Layer: layer, Env: env, Log: r.log.Logger()})
	require.NoError(t, err)
	r.Section, err = config.Bind(r.store, "App", options{Name: "default"})
	require.NoError(t, err)
	testkit.Background(t, r.store.Watch)
	return r
}

func write(t *testing.T, dir, text string) {
	require.NoError(t, os.MkdirAll(dir, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "a.json"), []byte(text), 0o600))
}

func TestFileEventsReload(t *testing.T) {
	dir := t.TempDir()
	testkit.Swap(t, dir, map[string]string{"a.json": `{}`})
	r, changes := watch(t, config.Dir(dir)), make(chan string)
	r.OnChange(func(o options) { changes <- o.Name })
	for _, name := range []string{"one", "two", "three"} { // a watch on a file would fire only once
		testkit.Swap(t, dir, map[string]string{"a.json": `{"App:Name":"` + name + `"}`})
		select {
		case got := <-changes:
			assert.Equal(t, name, got)
		case <-time.After(4 * time.Second):
			t.Fatal("no reload before the poll")
		}
	}
}

func TestReadersSeeOneWholeGeneration(t *testing.T) {
	dir := t.TempDir()
	swap := func(n int) {
		testkit.Swap(t, dir, map[string]string{
			"a.json": fmt.Sprintf(`{"App:Port":%d}`, n), "b.json": fmt.Sprintf(`{"App:Big":%d}`, n),
			strconv.Itoa(n) + ".json": fmt.Sprintf(`{"App:Limits:%d":1}`, n),
		})
	}
	swap(0)
	r := watch(t, eager{config.Dir(dir)})
	ctx, stop := context.WithCancel(t.Context())
	var readers sync.WaitGroup
	for range 2 {
		readers.Go(func() {
			for ctx.Err() == nil {
				got := r.Current()
				if !assert.Equal(t, options{Name: "default", Port: got.Port, Big: int64(got.Port), Limits: map[string]int{strconv.Itoa(got.Port): 1}}, got) {
					return
				}
			}
		})
	}
	for n := 1; n < 300 || len(r.log.Lines("config re")) < 20; n++ {
		swap(n)
	}
	stop()
	readers.Wait()
	assert.Empty(t, r.log.Lines("rejected"))
}

// eager reads without pause, so that reads do meet swaps.
type eager struct{ config.Dir }

func (e eager) Watch(ctx context.Context, update func(config.Files, error)) {
	for ctx.Err() == nil {
		update(e.Read())
	}
}

func TestBadReloadKeepsTheLastGoodValuesInEverySection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		write(t, dir, `{"App":{"Name":"good"},"Other":"good"}`)
		r := watch(t, polled{config.Dir(dir)})
		other, err := config.Bind(r.store, "Other", "")
		require.NoError(t, err)
		for i, bad := range []string{``, `{"App":`, `{"App":{"Port":"x"},"Other":"new"}`, `{"App":{"Port":-1}}`, `{"App":{"Name":"new"},"Other":[]}`} {
			write(t, dir, bad)
			testkit.Pass(3 * poll)
			assert.Equal(t, []string{"good", "good"}, []string{r.Current().Name, other.Current()})
			assert.Len(t, r.log.Lines("config rejected"), i+1)
		}
		write(t, dir, `{"App":{"Name":"good"},"Other":"good"}`)
		testkit.Pass(poll)
		assert.Len(t, r.log.Lines("config reloaded"), 1)
	})
}

func TestFileThatIsBrieflyMissingChangesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		write(t, dir, `{"App:Name":"good"}`)
		r := watch(t, polled{config.Dir(dir)})
		for range 200 { // often enough that a poll sees it gone
			require.NoError(t, os.Remove(filepath.Join(dir, "a.json")))
			testkit.Pass(41 * time.Millisecond)
			write(t, dir, `{"App:Name":"good"}`)
			testkit.Pass(62 * time.Millisecond)
		}
		assert.Empty(t, r.log.Lines("config re"))
	})
}

func TestReloadRemovesKeysAndKeepsTheEnvironment(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		write(t, dir, `{"App":{"Name":"set","Hosts":["a","b"],"Port":1}}`)
		r := watch(t, polled{config.Dir(dir)}, "App__Nested__A=env", "App__Port=9")
		before := r.Current()
		write(t, dir, `{"App":{"Hosts":["c"],"Port":2}}`)
		testkit.Pass(poll)
		assert.Equal(t, options{Name: "default", Hosts: []string{"c"}, Port: 9, Nested: &struct{ A, B string }{A: "env"}}, r.Current())
		assert.Equal(t, []string{"a", "b"}, before.Hosts)
	})
}

func TestPollingFollowsAMissingOrReplacedDirectory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := filepath.Join(t.TempDir(), "config")
		r := watch(t, polled{config.Dir(dir)})
		testkit.Pass(poll)
		assert.Empty(t, r.log.Lines("rejected"))
		for _, name := range []string{"appeared", "replaced"} {
			write(t, dir, `{"App:Name":"`+name+`"}`)
			testkit.Pass(poll)
			require.NoError(t, os.RemoveAll(dir))
			testkit.Pass(poll)
			assert.Equal(t, name, r.Current().Name)
		}
	})
}

func TestSlowOrPanickingSubscriberHoldsUpNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		r := watch(t, polled{config.Dir(dir)})
		var seen testkit.Journal
		r.OnChange(func(options) { panic("broken") })
		r.OnChange(func(o options) { seen.Add("slow " + o.Name); time.Sleep(time.Minute) })
		r.OnChange(func(o options) { seen.Add("quick " + o.Name) })
		r.OnChange(func(options) { seen.Add("cancelled") })()
		for _, text := range []string{`{"App:Name":"1"}`, `{"App:Name":"2"}`, `{"App:Name":"3"}`, `{"App:Name":"3","Other":1}`} {
			write(t, dir, text)
			testkit.Pass(poll)
		}
		testkit.Pass(2 * time.Minute)
		assert.Equal(t, []string{"quick 1", "quick 2", "quick 3"}, seen.Lines("quick"))
		assert.Equal(t, []string{"slow 1", "slow 3"}, seen.Lines("slow"))
		assert.Empty(t, seen.Lines("cancelled"))
		assert.Len(t, r.log.Lines("panic: broken"), 3)
	})
}
