package config_test

import (
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xihan-app/xihan-app/runtime/config"
)

// All that is ever allocated bounds the peak, whenever the collector runs.
func TestMemoryStaysWithin32TimesTheInput(t *testing.T) {
	const size = 256 << 10
	list := func(item string) string { return "[" + strings.Repeat(item+",", size/(len(item)+1)) + "]" }
	object := func(member func(key string) string) string {
		var members strings.Builder
		for i := int64(0); members.Len() < size; i++ {
			members.WriteString(member(strconv.FormatInt(i, 36)) + ",")
		}
		return "{" + members.String() + "}"
	}
	flat := object(func(key string) string { return `"` + key + `":1` })
	// These are long because the race detector empties sync.Pool, so each decoding then costs encoding/json a new buffer.
	escaped := object(func(key string) string { return `"` + strings.Repeat(`\/`, 50) + key + `":1` })
	type section struct {
		Numbers []int
		Counts  map[string]int
		Strict  struct{ Known int }
	}
	for name, member := range map[string]string{
		"pairs":                  `"Unbound":` + list("[10,10]"),
		"digits":                 `"Unbound":` + list("1"),
		"empty objects":          `"Unbound":` + list("{}"),
		"deep lists":             `"Unbound":` + list(strings.Repeat("[", 60)+strings.Repeat("]", 60)),
		"deep objects":           `"Unbound":` + list(strings.Repeat(`{"":`, 60)+"1"+strings.Repeat("}", 60)),
		"short keys":             `"Unbound":` + flat,
		"keys of many levels":    `"Unbound":` + object(func(key string) string { return `"` + key + strings.Repeat(":", 60) + `":1` }),
		"escaped keys":           `"Unbound":` + escaped,
		"a bound list":           `"App:Numbers":` + list("1"),
		"a bound map":            `"App:Counts":` + flat,
		"keys that a type lacks": `"App:Strict":` + flat,
	} {
		t.Run(name, func(t *testing.T) {
			file := edits{"{" + member + "}"}
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			store, err := config.Load(config.Sources{Layer: file})
			require.NoError(t, err)
			_, err = config.Bind(store, "App", section{})
			require.NoError(t, err)
			runtime.ReadMemStats(&after)
			times := (after.TotalAlloc - before.TotalAlloc) / size
			t.Log(times, "times the input")
			assert.Less(t, times, uint64(32))
		})
	}
}
