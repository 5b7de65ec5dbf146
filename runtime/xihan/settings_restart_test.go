package xihan_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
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

// A shopPod follows a ConfigMap, and keeps its /tmp from one container to the next.
type shopPod struct {
	t      *testing.T
	api    testkit.API
	link   testkit.Link
	tmp    string
	mark   string           // of its template
	marked string           // the ConfigMap's mark
	log    *testkit.Journal // of the latest container

	app  *xihan.App
	shop *config.Section[shopOptions]
	stop func()
}

func withShopPod(t *testing.T, file string, test func(*testing.T, *shopPod)) {
	synctest.Test(t, func(t *testing.T) {
		p := &shopPod{t: t, tmp: t.TempDir(), mark: "v1", marked: "v1", stop: func() {}}
		p.edit(file)
		require.NoError(t, p.restart())
		test(t, p)
		p.stop()
	})
}

func (p *shopPod) edit(file string) {
	data := map[string]string{"a.json": file}
	if p.marked != "" {
		data[".pod-template"] = p.marked
	}
	p.api.Set(&testkit.Object{Data: data})
	synctest.Wait()
}

// upgrade writes the files of another Pod template.
func (p *shopPod) upgrade(mark, file string) {
	p.marked = mark
	p.edit(file)
}

// replace makes p a new Pod of that template.
func (p *shopPod) replace(mark string) error {
	p.mark = mark
	p.tmp = p.t.TempDir()
	return p.restart()
}

func (p *shopPod) stock() int { return p.shop.Current().Stock }

// restart runs a new container, and returns why it did not start.
func (p *shopPod) restart() (err error) {
	p.stop()
	p.log = new(testkit.Journal)
	p.app, err = xihan.New(xihan.Options{
		Env: append([]string{
			"XiHan__Configuration__Kubernetes__ConfigMap=shop", "XiHan__Scheduling__AllowInProcessElection=true",
			"XIHAN_LAST_GOOD_PATH=" + p.tmp, "XIHAN_POD_TEMPLATE=" + p.mark,
		}, inPod...),
		Args: []string{}, Files: fstest.MapFS{}, Logger: p.log.Logger(),
		HTTPListener: testkit.NewListener(), Cluster: p.api.Cluster(p.link.Network),
	})
	if err != nil {
		return err
	}
	if p.shop, err = config.Bind(p.app.Config, "Shop", shopOptions{}); err != nil {
		return err
	}
	if err := setUpShop(p.app); err != nil {
		return err
	}
	exited := make(chan error, 1)
	p.stop = testkit.Background(p.t, func(ctx context.Context) { exited <- p.app.Run(ctx) })
	select {
	case <-p.app.Ready():
		testkit.Pass(time.Second)
		return nil
	case err := <-exited:
		return errors.Join(errors.New("it exited"), err)
	}
}

func TestRestartAfterABadEditBeginsOnTheLastGoodFiles(t *testing.T) {
	for name, bad := range map[string]string{
		"syntax":                `{"Shop": `,
		"the log level":         `{"Shop:Stock": 3, "Logging:LogLevel:Default": "Verbose"}`,
		"a type":                `{"Shop": {"Stock": "three"}}`,
		"Validate":              `{"Shop": {"Stock": 3, "Webhook": ":"}}`,
		"a section bound later": `{"Shop:Stock": 3, "Mail:Port": "x"}`,
	} {
		t.Run(name, func(t *testing.T) {
			withShopPod(t, `{"Shop:Stock": 1}`, func(t *testing.T, p *shopPod) {
				p.edit(`{"Shop:Stock": 2}`)
				p.edit(bad)
				for range 2 {
					require.NoError(t, p.restart())
					assert.Equal(t, 2, p.shop.Current().Stock)
					assert.Equal(t, lifecycle.Degraded, p.app.State())
					assert.True(t, p.app.Config.Rejected())
				}
				p.edit(`{"Shop:Stock": 4}`)
				assert.Equal(t, 4, p.shop.Current().Stock)
				assert.Equal(t, lifecycle.Ready, p.app.State())
			})
		})
	}
}

func TestRestartBeginsOnThePresentFiles(t *testing.T) {
	t.Run("after an edit while the container was down", func(t *testing.T) {
		withShopPod(t, `{"XiHan:Kernel:StopTimeoutSeconds": 10}`, func(t *testing.T, p *shopPod) {
			p.stop()
			p.edit(`{"XiHan:Kernel:StopTimeoutSeconds": 20}`)
			require.NoError(t, p.restart())
			assert.Equal(t, 20*time.Second, p.app.StopTimeout())
		})
	})
	t.Run("however often a start fails", func(t *testing.T) {
		withShopPod(t, `{"Shop:Stock": 1}`, func(t *testing.T, p *shopPod) {
			p.edit(`{"Shop:Stock": 2, "Shop:NeedsDB": true}`)
			for range 4 {
				require.ErrorContains(t, p.restart(), "binding db")
				assert.Equal(t, 2, p.stock())
			}
		})
	})
	t.Run("when other files have replaced the rejected ones", func(t *testing.T) {
		withShopPod(t, `{}`, func(t *testing.T, p *shopPod) {
			p.edit(`{"Shop:Stock": "three"}`)
			p.stop()
			p.edit(`{"Shop:Stock": "four"}`)
			assert.ErrorContains(t, p.restart(), "Shop:Stock in a.json")
		})
	})
}

func TestBadFilesFailAStartThatHasNoGoodOnes(t *testing.T) {
	for name, start := range map[string]func(*shopPod) error{
		"a new Pod": func(p *shopPod) error { return p.replace("v1") },
		"a damaged copy": func(p *shopPod) error {
			copies, _ := filepath.Glob(filepath.Join(p.tmp, "*.json"))
			require.Len(p.t, copies, 1)
			require.NoError(p.t, os.Truncate(copies[0], 1))
			return p.restart()
		},
	} {
		t.Run(name, func(t *testing.T) {
			withShopPod(t, `{}`, func(t *testing.T, p *shopPod) {
				p.edit(`{"Shop:Stock": "three"}`)
				assert.ErrorContains(t, start(p), "Shop:Stock in a.json")
			})
		})
	}
}

func TestPodKeepsItsOwnVersionsFiles(t *testing.T) {
	withShopPod(t, `{"Shop:Stock": 1}`, func(t *testing.T, p *shopPod) {
		p.upgrade("v2", `{"Shop:Stock": 1}`)
		assert.Empty(t, p.log.Lines("held back"), "the files are the same")
		p.edit(`{"Shop:Stock": 200}`)
		p.edit(`{"Shop:Stock": 300}`)
		assert.Equal(t, 1, p.stock())
		assert.Equal(t, lifecycle.Ready, p.app.State())
		assert.Len(t, p.log.Lines("held back"), 1)

		for range 2 {
			require.NoError(t, p.restart())
			assert.Equal(t, 1, p.stock())
		}

		p.upgrade("v1", `{"Shop:Stock": 2}`)
		assert.Equal(t, 2, p.stock(), "after a rollback")
	})
}

func TestPodIsNotLeftDeafToEdits(t *testing.T) {
	for name, prepare := range map[string]func(*shopPod){
		"files with no mark": func(p *shopPod) { p.marked = "" },
		"a Pod of an earlier template": func(p *shopPod) {
			require.NoError(p.t, p.replace("v0"))
			assert.Len(p.t, p.log.Lines("belong to another Pod template"), 1)
			require.NoError(p.t, p.restart())
		},
		"a Pod that follows another release's ConfigMap": func(p *shopPod) {
			require.NoError(p.t, p.replace(""))
			p.marked = "v2"
		},
	} {
		t.Run(name, func(t *testing.T) {
			withShopPod(t, `{"Shop:Stock": 1}`, func(t *testing.T, p *shopPod) {
				prepare(p)
				p.edit(`{"Shop:Stock": 2}`)
				assert.Equal(t, 2, p.stock())
			})
		})
	}
}

func TestMountAloneCarriesTheMark(t *testing.T) {
	dir := t.TempDir()
	testkit.Swap(t, dir, map[string]string{"a.json": `{}`, ".pod-template": "v1", ".other.json": "{"})
	files, err := config.Dir(dir).Read()
	require.NoError(t, err)
	assert.Equal(t, config.Files{"a.json": []byte(`{}`), ".pod-template": []byte("v1")}, files)
}

func TestLogNamesTheKeysThatWaitForARestart(t *testing.T) {
	withShopPod(t, `{}`, func(t *testing.T, p *shopPod) {
		p.edit(`{"XiHan:Bindings:db": "db://local", "Logging:LogLevel:Default": "Debug"}`)
		assert.Empty(t, p.log.Lines("wait for a restart"))
		p.edit(`{"XiHan": {"Scheduling": {"LeaseTimeToLiveSeconds": 60}, "Kernel": {"StopTimeoutSeconds": 40}, "Server": {"HttpPort": 8080}}}`)
		assert.Len(t, p.log.Lines(`wait for a restart" keys="[XiHan:Kernel:StopTimeoutSeconds XiHan:Scheduling:LeaseTimeToLiveSeconds]"`), 1)

		require.NoError(t, p.restart())
		assert.Equal(t, 40*time.Second, p.app.StopTimeout())
		assert.Empty(t, p.log.Lines("wait for a restart"))
	})
}

func TestLogCategoriesAreNotIgnoredInSilence(t *testing.T) {
	withShopPod(t, `{"Logging": {"LogLevel": {"Default": "Warning", "Microsoft.AspNetCore": "Error"}}}`, func(t *testing.T, p *shopPod) {
		ignored := p.log.Lines("is ignored")
		require.Len(t, ignored, 1)
		assert.Contains(t, ignored[0], "key=Logging:LogLevel:Microsoft.AspNetCore in=a.json")
	})
}
