package main

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xihan-app/xihan-app/runtime/lifecycle"
	"github.com/xihan-app/xihan-app/runtime/xihantest"
)

// These tests need only Go, and no database.

func TestNothingIsAcceptedWithoutTheDatabase(t *testing.T) {
	app := xihantest.Start(t, setup, "XiHan__Bindings__db=postgres:///billing?host="+t.TempDir()) // no server there

	response, err := app.Client.Post(app.URL+"/charges", "application/json",
		strings.NewReader(`{"id": "c1", "account": "ada", "cents": 1000}`))
	require.NoError(t, err)
	defer response.Body.Close()
	assert.Equal(t, http.StatusServiceUnavailable, response.StatusCode)

	assert.ErrorContains(t, app.RunJob(t.Context(), "invoices"), "failed to connect")
}

func TestPodStaysReadyWithoutTheDatabase(t *testing.T) {
	app := xihantest.Start(t, setup)

	require.Eventually(t, func() bool { return app.State() == lifecycle.Degraded }, time.Minute, 10*time.Millisecond)
	status, _ := call(t, app, http.MethodGet, app.URL+"/health/ready", "")
	assert.Equal(t, http.StatusOK, status)
}

func TestBadChargesAreRefused(t *testing.T) {
	app := xihantest.Start(t, setup)
	for name, body := range map[string]string{
		"not JSON":        `id=c1`,
		"no id":           `{"account": "ada", "cents": 1}`,
		"a NUL in a name": `{"id": "c1", "account": "a\u0000", "cents": 1}`,
		"no cents":        `{"id": "c1", "account": "ada"}`,
		"part of a cent":  `{"id": "c1", "account": "ada", "cents": 1.5}`,
		"too many cents":  `{"id": "c1", "account": "ada", "cents": 1000000001}`,
		"too long":        strings.Repeat(" ", maxBodyBytes) + `{"id": "c1", "account": "ada", "cents": 1}`,
	} {
		t.Run(name, func(t *testing.T) {
			status, _ := call(t, app, http.MethodPost, app.URL+"/charges", body)
			assert.Equal(t, http.StatusBadRequest, status)
		})
	}
}

func TestMetricsArePrivate(t *testing.T) {
	app := xihantest.Start(t, setup)

	status, _ := call(t, app, http.MethodGet, app.URL+"/metrics", "")
	assert.Equal(t, http.StatusNotFound, status)
	_, private := call(t, app, http.MethodGet, app.AdminURL+"/metrics", "")
	assert.Contains(t, private, "billing_charges_booked_total 0")
	assert.Contains(t, private, `xihan_job_runs_total{name="invoices",result="failure"} 0`)
}

func TestBrokenURIIsNotQuoted(t *testing.T) {
	app := xihantest.Start(t, setup, "XiHan__Bindings__db=hunter2") // the password where the URI belongs

	err := app.RunJob(t.Context(), "invoices")
	require.ErrorContains(t, err, "not a PostgreSQL URI")
	assert.NotContains(t, err.Error(), "hunter")
}

func TestEachRoleRunsItsOwnPart(t *testing.T) {
	t.Run("web", func(t *testing.T) {
		app := xihantest.Start(t, setup, "Role=web")

		status, _ := call(t, app, http.MethodPost, app.URL+"/charges", "")
		assert.Equal(t, http.StatusBadRequest, status)
		assert.Empty(t, app.Jobs())
	})
	t.Run("worker", func(t *testing.T) {
		app := xihantest.Start(t, setup, "Role=worker")

		status, _ := call(t, app, http.MethodPost, app.URL+"/charges", "")
		assert.Equal(t, http.StatusNotFound, status)
		assert.Len(t, app.Jobs(), 1)
	})
}

func call(t *testing.T, app *xihantest.App, method, url, body string) (status int, text string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	require.NoError(t, err)
	response, err := app.Client.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(answer)
}
