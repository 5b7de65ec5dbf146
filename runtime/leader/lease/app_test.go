package lease_test

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xihan-app/xihan-app/runtime/internal/testkit"
	"github.com/xihan-app/xihan-app/runtime/leader/lease"
)

func ofApp(name string) func(*candidate, *lease.Options) {
	return func(_ *candidate, o *lease.Options) { o.App = name }
}

func TestLeaseNamesTheLeadersApp(t *testing.T) {
	withStaging := func(name string, test func(t *testing.T, api *testkit.API, staging *candidate)) {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				api := &testkit.API{}
				test(t, api, stand(t, api, "stg-1", ofApp("stg")))
			})
		})
	}
	withStaging("in an annotation, and in no label", func(t *testing.T, api *testkit.API, _ *candidate) {
		assert.Equal(t, map[string]string{"xihan.app": "stg stg-1"}, api.Get().Annotations)
		assert.Empty(t, api.Get().Labels)
	})
	withStaging("and only a replica of another app reports it", func(t *testing.T, api *testkit.API, _ *candidate) {
		assert.NoError(t, *stand(t, api, "stg-2", ofApp("stg")).problem.Load())
		assert.NoError(t, *stand(t, api, "nameless").problem.Load())
		assert.ErrorContains(t, *stand(t, api, "prod-1", ofApp("prod")).problem.Load(), "held by stg-1 of the app stg")
	})
	withStaging("which locks nobody out once that app is gone", func(t *testing.T, api *testkit.API, staging *candidate) {
		prod := stand(t, api, "prod-1", ofApp("prod"))
		staging.link.Always(testkit.Fate{Lost: true})
		pass(ttl)
		assert.True(t, leads(prod))
		assert.NoError(t, *prod.problem.Load())
		assert.Equal(t, "prod prod-1", api.Get().Annotations["xihan.app"])
	})
	withStaging("which says nothing about a successor that writes no name", func(t *testing.T, api *testkit.API, staging *candidate) {
		older := stand(t, api, "older")
		staging.stop()
		synctest.Wait()
		require.True(t, leads(older))
		assert.NoError(t, *stand(t, api, "prod-1", ofApp("prod")).problem.Load())
	})
}

func TestPolicyThatRefusesTheAppsNameCostsNoTerm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := stand(t, denying(403), "a", ofApp("prod"))
		pass(4 * ttl)
		assert.True(t, leads(a))
		assert.EqualValues(t, 1, a.terms.Load())
		assert.Empty(t, a.log.Lines("WARN"))
	})
}
