package xihan_test

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xihan-app/xihan-app/runtime/config"
	"github.com/xihan-app/xihan-app/runtime/internal/testkit"
	"github.com/xihan-app/xihan-app/runtime/jobs"
	"github.com/xihan-app/xihan-app/runtime/xihan"
)

type statusReply struct {
	State    string
	Degraded []struct {
		Part  string
		Since time.Time
	}
	Config struct {
		Rejected, HeldBack bool
		config.Explanation
	}
	Leader struct {
		Holder  string
		Leading bool
	}
	Jobs []struct {
		Name        string
		LastSuccess time.Time
	}
}

func (h *harness) status(t *testing.T) (reply statusReply) {
	body := h.admin.Get("/xihan/status").Body
	assert.NotContains(t, body, "hunter2")
	require.NoError(t, json.Unmarshal([]byte(body), &reply), body)
	return reply
}

func sha(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func TestStatusAndLogSayWhereSettingsComeFrom(t *testing.T) {
	type mail struct {
		Host, Password string
		Port, Retries  int
		Keys           map[string]string
		Next           *mail
	}
	const file = `{"Mail": {"Host": "hunter2", "Port": 25, "Keys": {"hunter2": "a", "b": "b"}}}`
	env := append([]string{
		"Mail__Port=587", "Mail__Password=hunter2", "Mail__Keys__b=c", "XIHAN_POD_TEMPLATE=v1",
		"XiHan__Configuration__Kubernetes__ConfigMap=shop",
	}, inPod...)
	withApp(t, env, func(t *testing.T, h *harness) {
		_, err := config.Bind(h.Config, "Mail", mail{})
		require.NoError(t, err)
		h.start()
		h.api.Set(&testkit.Object{Data: map[string]string{"b.json": file, "appsettings.json": "{}", ".pod-template": "v1"}})
		pass(time.Second)

		got := h.status(t).Config
		assert.Equal(t, []config.FileDigest{{Name: "appsettings.json", SHA256: sha("{}")}, {Name: "b.json", SHA256: sha(file)}}, got.Files)
		for key, want := range map[string][]string{
			"Mail:Host":    {"b.json"},
			"Mail:Port":    {"variable Mail__Port"},
			"Mail:Retries": {"default"},
			"Mail:Keys":    {"b.json", "variable Mail__Keys__b"},
			"Mail:Next":    {"default"},
		} {
			assert.Equal(t, want, got.Sources[key], key)
		}
		assert.Equal(t, map[string]string{"Mail:Port": "variable Mail__Port", "Mail:Keys:b": "variable Mail__Keys__b"}, got.Overridden)
		assert.False(t, got.HeldBack)

		assert.Contains(t, h.log.Lines("config loaded")[0], sha("{}"))
		reloaded := h.log.Lines("config reloaded")[0]
		assert.Contains(t, reloaded, sha(file))
		assert.Contains(t, reloaded, "Mail:Port:variable Mail__Port")
		assert.Empty(t, h.log.Lines("hunter2"))

		h.api.Set(&testkit.Object{Data: map[string]string{"b.json": "{}", ".pod-template": "v2"}})
		pass(time.Second)
		assert.True(t, h.status(t).Config.HeldBack)
	})
}

func TestStatusAndLogSayWhyAPodIsDegraded(t *testing.T) {
	withApp(t, nil, func(t *testing.T, h *harness) {
		began := time.Now()
		h.Check("store", func(context.Context) error {
			if time.Since(began) > time.Hour {
				return nil
			}
			return errors.New("the password hunter2 is wrong")
		})
		h.Schedule(jobs.Job{Name: "sweep", When: jobs.Every(time.Minute), Run: func(context.Context, time.Time) error { return nil }})
		h.start()
		pass(time.Hour - time.Second)

		got := h.status(t)
		assert.Equal(t, "Degraded", got.State)
		require.Len(t, got.Degraded, 1)
		assert.Equal(t, "check store", got.Degraded[0].Part)
		assert.WithinDuration(t, began, got.Degraded[0].Since, 0)
		assert.True(t, got.Leader.Leading)
		require.Len(t, got.Jobs, 1)
		assert.WithinDuration(t, time.Now(), got.Jobs[0].LastSuccess, time.Minute)
		assert.Len(t, h.log.Lines("is wrong"), 60)

		pass(time.Hour)
		assert.Empty(t, h.status(t).Degraded)
		assert.Len(t, h.log.Lines("is wrong"), 61)
	})
}

func TestSettingAloneOpensTheAdminPort(t *testing.T) {
	var log testkit.Journal
	app, err := xihan.New(xihan.Options{
		Env: []string{"XiHan__Server__AdminPort=0"}, Args: []string{}, Logger: log.Logger(), HTTPListener: testkit.NewListener(),
		Files: fstest.MapFS{"appsettings.json": {Data: []byte("{}")}},
	})
	require.NoError(t, err)
	testkit.Background(t, func(ctx context.Context) { assert.NoError(t, app.Run(ctx)) })
	<-app.Ready()

	listening := log.Lines("protocol=Admin")
	require.Len(t, listening, 1)
	transport := &http.Transport{}
	defer transport.CloseIdleConnections()
	response, err := (&http.Client{Transport: transport}).Get("http://127.0.0.1" + regexp.MustCompile(`:\d+$`).FindString(listening[0]) + "/xihan/status")
	require.NoError(t, err)
	defer response.Body.Close()
	var reply statusReply
	require.NoError(t, json.NewDecoder(response.Body).Decode(&reply))
	assert.Equal(t, []config.FileDigest{{Name: "appsettings.json (built in)", SHA256: sha("{}")}}, reply.Config.Files)
}
