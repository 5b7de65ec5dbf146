package config_test

import (
	"encoding/json"
	"errors"
	"log/slog"
	"net/netip"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/xihan-app/xihan-app/runtime/config"
	"github.com/xihan-app/xihan-app/runtime/internal/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var quiet = slog.New(slog.DiscardHandler)

type Common struct{ Region string }

type options struct {
	Common
	Name    string
	Port    int
	Big     int64
	On      bool
	Ratio   float64
	Wait    time.Duration
	Since   time.Time
	Address netip.Addr
	Hosts   []string
	Limits  map[string]int
	Codes   map[int]string
	Nested  *struct{ A, B string }
	Extra   any
	Renamed string `config:"other_name"`
}

func (o options) Validate() error {
	if o.Port < 0 {
		return errors.New("the port is negative")
	}
	return nil
}

func read[T any](file string, defaults T, env ...string) (T, error) {
	store, err := config.Load(config.Sources{Files: fstest.MapFS{"appsettings.json": {Data: []byte(file)}}, Env: env, Log: quiet})
	if err != nil {
		return defaults, err
	}
	section, err := config.Bind(store, "App", defaults)
	if err != nil {
		return defaults, err
	}
	return section.Current(), nil
}

func TestEachLayerOverridesThoseBelow(t *testing.T) {
	dir := t.TempDir()
	testkit.Swap(t, dir, map[string]string{
		"appsettings.json": `{"App":{"c":"first in dir","d":"first in dir"}}`,
		"Z.json":           `{"App":{"d":"Z","e":"Z"}}`,
		"a.json":           `{"App":{"e":"a","f":"a"}}`,
		".hidden.json":     `bad`,
		"notes.txt":        `bad`,
	})
	store, err := config.Load(config.Sources{
		Files: fstest.MapFS{
			"appsettings.json":         {Data: []byte(`{"App":{"a":"base","b":"base"}}`)},
			"appsettings.Staging.json": {Data: []byte(`{"APP:B":"staging","app":{"c":"staging"}}`)},
			"appsettings.Other.json":   {Data: []byte(`bad`)},
		},
		Environment: "Staging", Dir: dir,
		Env:  []string{"APP__F=env", "App:g=env"},
		Args: []string{"-v", "--app:G=first", "--App:G=a=b", "--own=1", "--", "--App:a=no"},
	})
	require.NoError(t, err)
	section, err := config.Bind(store, "App", map[string]string{"A": "default", "z": "default"})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"A": "base", "b": "staging", "c": "first in dir", "d": "Z", "e": "a", "f": "env", "g": "a=b", "z": "default"}, section.Current())
	assert.Equal(t, []string{"-v", "--own=1", "--", "--App:a=no"}, store.Args())
	assert.Zero(t, testing.AllocsPerRun(10, func() { section.Current() }))
}

func TestValuesAndKeysAreExact(t *testing.T) {
	defaults := options{Nested: &struct{ A, B string }{"a", "b"}, Hosts: []string{"x", "y", "z"}, Limits: map[string]int{"kept": 1}}
	got, err := read(`{"app": {"region": "eu", "name": 1.10, "port": "010", "big": 9007199254740993, "on": "True", "ratio": 1e-3,
		"wait": "1m30s", "address": "127.0.0.1", "hosts": ["h"], "limits": {"X-Api-Key": 2, "a.b/c": 3.0, "gone": null},
		"codes": {"0": "ok", "404": "lost"}, "nested": {"b": "\u4e2d\n"}, "extra": [1, "1", true, {"K": 9007199254740993}], "other_name": " x "}}`,
		defaults, "APP__LIMITS__X-API-KEY=4", "App__Codes__0=fine")
	require.NoError(t, err)
	assert.Equal(t, options{
		Common: Common{"eu"}, Name: "1.10", Port: 10, Big: 9007199254740993, On: true, Ratio: 0.001, Wait: 90 * time.Second,
		Address: netip.MustParseAddr("127.0.0.1"), Hosts: []string{"h"}, Limits: map[string]int{"kept": 1, "X-Api-Key": 4, "a.b/c": 3},
		Codes: map[int]string{0: "fine", 404: "lost"}, Nested: &struct{ A, B string }{"a", "中\n"},
		Extra: []any{json.Number("1"), "1", true, map[string]any{"K": json.Number("9007199254740993")}}, Renamed: " x ",
	}, got)
	assert.Equal(t, options{Nested: &struct{ A, B string }{"a", "b"}, Hosts: []string{"x", "y", "z"}, Limits: map[string]int{"kept": 1}}, defaults)
}

func TestListComesWholeFromTheHighestSource(t *testing.T) {
	got, err := read(`{"App":{"Hosts":["a","b","c"]}}`, options{}, "App__Hosts__1=y", "App__Hosts__0=x")
	require.NoError(t, err)
	assert.Equal(t, []string{"x", "y"}, got.Hosts)

	store, err := config.Load(config.Sources{Environment: "E", Files: fstest.MapFS{
		"appsettings.json": {Data: []byte(`{"Hosts:0":"a","Hosts:1":"b"}`)}, "appsettings.E.json": {Data: []byte(`{"Hosts":["x"]}`)},
	}})
	require.NoError(t, err)
	hosts, err := config.Bind(store, "Hosts", []string{})
	require.NoError(t, err)
	assert.Equal(t, []string{"x"}, hosts.Current())
}

func TestUnrelatedVariablesDoNoHarm(t *testing.T) {
	for file, want := range map[string]string{`{"App":{"Name":"file"}}`: "file", `{}`: "default"} {
		got, err := read(file, options{Name: "default"}, "APP=web", "http_proxy=a", "HTTP_PROXY=b", "_=x", "__X=y", "NOVALUE")
		require.NoError(t, err)
		assert.Equal(t, want, got.Name)
	}
	for _, env := range [][]string{{"APP=web", "App__Port=1"}, {"App__Port=1", "APP=web"}} {
		got, err := read(`{}`, options{}, env...)
		require.NoError(t, err)
		assert.Equal(t, 1, got.Port)
	}
}

func TestTopLevelVariableSetsASingleValue(t *testing.T) {
	got, err := read(`{}`, netip.Addr{}, "APP=127.0.0.1")
	require.NoError(t, err)
	assert.Equal(t, "127.0.0.1", got.String())
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = `{"App":{"Name":"x"}}`
	for name, file := range map[string]string{
		"BOM and CRLF":       "\ufeff{\r\n\"App\":{\"Name\":\"x\"}\r\n}\r\n",
		"UTF-16":             "\xff\xfe" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00",
		"trailing commas":    `{"App":{"Name":"x",},}`,
		"comments":           "/* \" " + strings.Repeat("[", 99) + " */" + clean + "// end",
		"brackets in a text": `{"App":{"Name":"x","Region":"\"` + strings.Repeat("[", 99) + `"}}`,
	} {
		got, err := read(file, options{})
		require.NoError(t, err, name)
		assert.Equal(t, "x", got.Name, name)
	}
}

func TestBadInputIsNamedAndNeverEchoed(t *testing.T) {
	for _, bad := range []struct {
		file string
		env  []string
		want string
	}{
		{"{\n  \"App\": hunter2}", nil, "appsettings.json: line 2, column 10: invalid value"},
		{`{"App": "C:\hunter2"}`, nil, "line 1, column 13: invalid value"},
		{``, nil, "the file is empty"},
		{`{"App":`, nil, "line 1, column 8: the file ends too soon"},
		{`{"App":{"Name":"hunter2" "Port":1}}`, nil, "line 1, column 26: a comma, colon or bracket is missing"},
		{`{"App":{,}}`, nil, "line 1, column 9"},
		{`{"App":{"Hosts":["a",,]}}`, nil, "line 1, column 23"},
		{`{"App":{"Name":,}}`, nil, "line 1, column 17"},
		{`{"App":{}} /* hunter2`, nil, "line 1, column 12: the comment is not closed"},
		{`{"App":{"Name":"a"}}{"App":{"Name":"hunter2"}}`, nil, "line 1, column 21"},
		{`{"App":{"Name":"hunter2","Name:First":"a"}}`, nil, "App:Name is given twice in appsettings.json"},
		{`{"App":{"Port":1.000}}`, nil, "must be a whole number"},
		{`["hunter2"]`, nil, "line 1, column 1: the top level must be an object"},
		{"{\"App\": \"hunter2\xff\"}", nil, "invalid UTF-8"},
		{`{"App":{}, "app":{}}`, nil, `column 12: key "app" is given twice`},
		{`{"App:Name":"a", "App":{"name":"hunter2"}}`, nil, `key "name" is given twice`},
		{`{"App":` + strings.Repeat("[", 4<<20-8), nil, "line 1, column 71: nested deeper than the limit of 64"},
		{`{"` + strings.Repeat("a:", 64) + `a":1}`, nil, "nested deeper"},
		{strings.Repeat(" ", 4<<20) + `{}`, nil, "appsettings.json: over the limit of 4 MiB"},
		{`{"App":{"Port":"hunter2"}}`, nil, "App:Port in appsettings.json must be a whole number"},
		{`{"App":{"Port":1.5}}`, nil, "must be a whole number"},
		{`{"App":{"Wait":30}}`, nil, "App:Wait in appsettings.json must be a duration, such as"},
		{`{"App":{"Since":"2030-01-31 12:00"}}`, nil, "must be a time with its zone"},
		{`{"App":{"Address":"hunter2"}}`, nil, "must be a valid netip.Addr"},
		{`{"App":{"Address":{"a":1}}}`, nil, "must be a single value"},
		{`{"App":{"Name":["hunter2"]}}`, nil, "must be a single value"},
		{`{"App":"hunter2"}`, nil, "App in appsettings.json must be an object"},
		{`{"App":{"Codes":{"x":"hunter2"}}}`, nil, `App:Codes in appsettings.json has the key "x", which must be a whole number`},
		{`{"App":{"Port":-1}}`, nil, "App: the port is negative"},
		{`{}`, []string{"App__On=hunter2"}, "App:On in variable App__On must be true or false"},
		{`{"App":{"Hosts":["a"]}}`, []string{"App__Hosts=a,hunter2"}, "must be a list"},
		{`{"App":{"Hosts":["a","b"]}}`, []string{"App__Hosts__1=hunter2"}, "has no item 0"},
		{`{}`, []string{"App__Hosts__0=a", "App__Hosts__2=hunter2"}, "has no item 1"},
		{`{}`, []string{"App__Name=a", "APP__NAME=hunter2"}, "App:Name has two values, in variable App__Name and variable APP__NAME"},
		{`{}`, []string{"App__Nested=hunter2", "App__Nested__A=a"}, "both a value and a section"},
	} {
		t.Run(bad.want, func(t *testing.T) {
			_, err := read(bad.file, options{}, bad.env...)
			require.ErrorContains(t, err, bad.want)
			assert.NotContains(t, err.Error(), "hunter2")
		})
	}
}

// FuzzMerge checks that no input panics, that plain JSON reads as encoding/json reads it, that laying a file over itself changes nothing, that a variable
// beats the files, and that its letter case does not matter.
func FuzzMerge(f *testing.F) {
	f.Add(`{"a":{"b":[1,{"c":null}]},"A:d":true}`, `{"a":{"B":{"0":2}}}`, "a__b__0")
	f.Add("\ufeff{/* */\"\":{},}", `{"x:y":{"z":"w"}}`, "X:Y")
	f.Add(`{"hosts":["\u00e9\"",[]],"limits":{"k":-1e3},"wait":"1.02:00:00"}`, `{"hosts:0:x":1}`, "limits__k")
	f.Fuzz(func(t *testing.T, low, high, name string) {
		load := func(low, high, key string, env ...string) (any, error) {
			store, err := config.Load(config.Sources{Environment: "E", Env: env, Files: fstest.MapFS{
				"appsettings.json": {Data: []byte(low)}, "appsettings.E.json": {Data: []byte(high)},
			}})
			if err != nil {
				return nil, err
			}
			if _, err := config.Bind(store, key, options{}); err != nil {
				require.NotContains(t, err.Error(), "runtime/debug.Stack", "Bind panicked")
			}
			section, err := config.Bind[any](store, key, nil)
			if err != nil {
				require.NotContains(t, err.Error(), "runtime/debug.Stack", "Bind panicked")
				return nil, err
			}
			return section.Current(), nil
		}
		alone, err := load(low, `{}`, "")
		if err != nil {
			return
		}
		if want, isPlain := asEncodingJSON(low); isPlain {
			require.Equal(t, want, alone)
		}
		twice, err := load(low, low, "")
		require.NoError(t, err)
		require.Equal(t, alone, twice)

		key := strings.ReplaceAll(name, "__", ":")
		if _, err := load(low, high, ""); err == nil && strings.Contains(key, ":") && !strings.Contains(name, "=") && strings.Count(key, ":") < 64 {
			got, err := load(low, high, strings.ToLower(key), name+"=set")
			require.NoError(t, err)
			require.Equal(t, "set", got)
		}
	})
}

// asEncodingJSON decodes a file that has nothing special to config: no null, and no colon in a key.
func asEncodingJSON(file string) (value any, isPlain bool) {
	decoder := json.NewDecoder(strings.NewReader(file))
	decoder.UseNumber()
	if !json.Valid([]byte(file)) || decoder.Decode(&value) != nil {
		return nil, false
	}
	plain, _ := json.Marshal(value)
	return value, !regexp.MustCompile(`null|[^"]:|\\":|[{,]":`).Match(plain)
}
