package config_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xihan-app/xihan-app/runtime/config"
	"github.com/xihan-app/xihan-app/runtime/health"
	"github.com/xihan-app/xihan-app/runtime/internal/testkit"
	"github.com/xihan-app/xihan-app/runtime/lifecycle"
)

// A monitored store reports to a health monitor, as an app's does. Its section is the text at the key V.
type monitored struct {
	*config.Section[string]
	*health.Monitor
	store *config.Store
	log   testkit.Journal
	edit  func(value string)
	stop  func()
}

func withMonitored(t *testing.T, check func(string) error, test func(*testing.T, *monitored)) {
	synctest.Test(t, func(t *testing.T) {
		dir, m := t.TempDir(), &monitored{Monitor: health.New(quiet)}
		m.Open()
		var err error
		m.store, err = config.Load(config.Sources{Layer: polled{config.Dir(dir)}, Log: m.log.Logger(), Report: m.Report})
		require.NoError(t, err)
		m.Section, err = config.Bind(m.store, "V", "", check)
		require.NoError(t, err)
		m.edit = func(value string) {
			write(t, dir, `{"V":"`+value+`"}`)
			testkit.Pass(poll)
		}
		m.stop = testkit.Background(t, func(ctx context.Context) { m.store.Watch(ctx) })
		test(t, m)
	})
}

func anything(string) error { return nil }

func TestPanickingOnReloadDegradesUntilItSucceeds(t *testing.T) {
	withMonitored(t, anything, func(t *testing.T, m *monitored) {
		m.store.OnReload(func(error) {
			if m.Current() == "bad" {
				panic("broken")
			}
		})
		m.edit("bad")
		assert.Equal(t, lifecycle.Degraded, m.State())
		assert.Len(t, m.log.Lines("panic: broken"), 1)
		assert.False(t, m.store.Rejected())
		m.edit("good")
		assert.Equal(t, lifecycle.Ready, m.State())
	})
}

func TestBlockedOnReloadDegradesAndReloadsGoOn(t *testing.T) {
	withMonitored(t, anything, func(t *testing.T, m *monitored) {
		unblock := make(chan struct{})
		m.store.OnReload(func(error) { <-unblock })
		m.edit("1")
		m.edit("2")
		m.edit("3")
		assert.Equal(t, "3", m.Current())
		assert.Equal(t, lifecycle.Degraded, m.State())
		assert.Len(t, m.log.Lines("has not returned"), 1)
		close(unblock)
		synctest.Wait()
		assert.Equal(t, lifecycle.Ready, m.State())
	})
}

func TestSlowValidationDegradesAndLaterEditsWait(t *testing.T) {
	var validating atomic.Int32
	slow := func(value string) error {
		assert.EqualValues(t, 1, validating.Add(1), "reloads overlap")
		defer validating.Add(-1)
		if value == "slow" {
			time.Sleep(time.Minute)
		}
		return nil
	}
	withMonitored(t, slow, func(t *testing.T, m *monitored) {
		m.edit("slow")
		m.edit("next")
		testkit.Pass(20 * time.Second)
		assert.Empty(t, m.Current())
		assert.Equal(t, lifecycle.Degraded, m.State())
		testkit.Pass(time.Minute)
		assert.Equal(t, "next", m.Current())
		assert.Equal(t, lifecycle.Ready, m.State())
	})
}

func TestHeldChangeIsDeliveredOnRelease(t *testing.T) {
	withMonitored(t, anything, func(t *testing.T, m *monitored) {
		m.OnChange(func(value string) { m.log.Add("> " + value) })
		release := m.store.Hold()
		m.edit("1")
		m.edit("2")
		assert.Equal(t, "2", m.Current())
		assert.Empty(t, m.log.Lines("> "))
		release()
		synctest.Wait()
		assert.Equal(t, []string{"> 2"}, m.log.Lines("> "))
	})
}

func TestWatchOutlastsARunningCallbackAndBeginsNoMore(t *testing.T) {
	withMonitored(t, anything, func(t *testing.T, m *monitored) {
		m.OnChange(func(value string) {
			time.Sleep(time.Minute)
			m.log.Add("> " + value)
		})
		m.edit("1")
		m.edit("2")
		m.stop()
		m.log.Add("> stopped")
		testkit.Pass(time.Hour)
		assert.Equal(t, []string{"> 1", "> stopped"}, m.log.Lines("> "))
	})
}

func TestEditsThatNeverPauseStillReload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		r := watch(t, polled{config.Dir(dir)})
		testkit.Pass(time.Millisecond)
		for port := 1; port <= 500; port++ {
			testkit.Swap(t, dir, map[string]string{"a.json": fmt.Sprintf(`{"App:Port":%d}`, port)})
			testkit.Pass(20 * time.Millisecond)
			if port > 50 {
				require.Greater(t, r.Current().Port, port-50, "more than a second behind")
			}
		}
	})
}
