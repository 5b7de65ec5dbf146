package binding_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xihan-app/xihan-app/runtime/binding"
	"github.com/xihan-app/xihan-app/runtime/internal/testkit"
)

func mounted(t *testing.T, files map[string]string) (set binding.Set, dir string) {
	set.Root = t.TempDir()
	dir = filepath.Join(set.Root, "db")
	require.NoError(t, os.Mkdir(dir, 0o700))
	testkit.Swap(t, dir, files)
	return set, dir
}

func TestReadsTheCurrentSecret(t *testing.T) {
	set, dir := mounted(t, map[string]string{"uri": "\ufeffdb://one\r\n", "type": "queue\n", "Host": " h "})
	first, err := set.Get("db")
	require.NoError(t, err)
	testkit.Swap(t, dir, map[string]string{"uri": "db://two"})
	second, err := set.Get("db")
	require.NoError(t, err)
	assert.Equal(t, []string{"db://one", "queue", "h"}, []string{first.URI(), first.Type, first.Property("host")})
	assert.Equal(t, []string{"db://two", "", ""}, []string{second.URI(), second.Type, second.Property("host")})
}

func TestOverrideReplacesTheSecretWhole(t *testing.T) {
	set, _ := mounted(t, map[string]string{"uri": "db://mounted", "host": "h"})
	set.Overrides = func() map[string]binding.Override {
		return map[string]binding.Override{"DB": {"Value": "db://local", "Type": "blob"}}
	}
	got, err := set.Get("db")
	require.NoError(t, err)
	assert.Equal(t, []string{"db://local", "blob", ""}, []string{got.URI(), got.Type, got.Property("host")})
}

func TestMissingBindingOrURI(t *testing.T) {
	set, _ := mounted(t, map[string]string{"url": "hunter2"})
	for _, name := range []string{"other", "", "..", "db/..data"} {
		_, err := set.Get(name)
		assert.ErrorIs(t, err, binding.ErrNotFound, name)
	}
	_, err := set.Get("db")
	assert.EqualError(t, err, `binding db: its Secret has no key "uri", or its override no "value"`)
}

func TestValuesNeverShow(t *testing.T) {
	set, _ := mounted(t, map[string]string{"uri": "hunter2", "password": "hunter2"})
	got, err := set.Get("db")
	require.NoError(t, err)
	var shown strings.Builder
	for _, value := range []any{got, &got, []binding.Binding{got}, struct{ hidden binding.Binding }{got}} {
		fmt.Fprintf(&shown, "%v %+v %#v %s", value, value, value, value)
		slog.New(slog.NewJSONHandler(&shown, nil)).Info("", "value", value)
		slog.New(slog.NewTextHandler(&shown, nil)).Info("", "value", value)
		require.NoError(t, json.NewEncoder(&shown).Encode(value))
	}
	assert.Contains(t, shown.String(), "binding db")
	assert.NotContains(t, shown.String(), "hunter2")
}
