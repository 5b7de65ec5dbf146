package config_test

import (
	"encoding/json"
	"io/fs"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/xihan-app/xihan-app/runtime/config"
	"github.com/xihan-app/xihan-app/runtime/internal/testkit"
)

func TestDefaultListsAndMapsAreTheLowestSource(t *testing.T) {
	type peer struct{ Host, Token string }
	defaults := []peer{{Host: "a"}, {Host: "b"}}
	for name, c := range map[string]struct {
		file, variable string
		want           []peer
	}{
		"a key inside an item amends it": {`{}`, "App__0__Token=t", []peer{{"a", "t"}, {"b", ""}}},
		"or adds the next":               {`{}`, "App__2__Host=c", []peer{{"a", ""}, {"b", ""}, {"c", ""}}},
		"a file's list comes whole":      {`{"App": [{"Host": "c"}]}`, "App__0__Token=t", []peer{{"c", "t"}}},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := read(c.file, defaults, c.variable)
			require.NoError(t, err)
			assert.Equal(t, c.want, got)
			assert.Equal(t, []peer{{Host: "a"}, {Host: "b"}}, defaults)
		})
	}
	t.Run("whole items replace the list", func(t *testing.T) {
		got, err := read(`{}`, []string{"a", "b"}, "App__0=c")
		require.NoError(t, err)
		assert.Equal(t, []string{"c"}, got)
	})
	t.Run("empty text empties a map", func(t *testing.T) {
		got, err := read(`{"App": ""}`, map[string]int{"a": 1})
		require.NoError(t, err)
		assert.Empty(t, got)
	})
}

type jsonSeconds time.Duration

func (s *jsonSeconds) UnmarshalJSON(text []byte) error {
	seconds, err := strconv.Atoi(string(text))
	*s = jsonSeconds(time.Duration(seconds) * time.Second)
	return err
}

type jsonName string

func (n *jsonName) UnmarshalJSON(text []byte) error { return json.Unmarshal(text, (*string)(n)) }

// jsonPool doubles its size, which shows who decoded it.
type jsonPool struct {
	Size, Spare int
	Tags        map[string]int
}

func (p *jsonPool) UnmarshalJSON(text []byte) error {
	type plain jsonPool
	err := json.Unmarshal(text, (*plain)(p))
	p.Size *= 2
	return err
}

func TestTypeWithUnmarshalJSONIsDecodedByIt(t *testing.T) {
	t.Run("a number", func(t *testing.T) {
		reads(t, jsonSeconds(30*time.Second), `30`)
		reads(t, jsonSeconds(30*time.Second), `"30"`)
		reads(t, jsonSeconds(40*time.Second), `30`, "App=40")
	})
	t.Run("text that looks like a number", func(t *testing.T) {
		reads(t, jsonName("1234"), `null`, "App=1234")
	})
	t.Run("a quantity", func(t *testing.T) {
		type limits struct{ CPU, Memory resource.Quantity }
		reads(t, limits{resource.MustParse("2"), resource.MustParse("1Gi")}, `{"CPU": 2}`, "App__Memory=1Gi")
	})
	t.Run("raw JSON stays as it is written", func(t *testing.T) {
		reads(t, json.RawMessage(`{"z": null, "a:b": [1.10]}`), `{"z": null, "a:b": [1.10]}`)
		reads(t, json.RawMessage(`"30"`), `"30"`)
	})
	t.Run("an object, over its defaults and under a variable", func(t *testing.T) {
		defaults := jsonPool{Spare: 1, Tags: map[string]int{"a": 1}}
		got, err := read(`{"App": {"Size": 1, "Tags": {"b": 2}}}`, defaults, "App__Size=4")
		require.NoError(t, err)
		assert.Equal(t, jsonPool{Size: 8, Spare: 1, Tags: map[string]int{"a": 1, "b": 2}}, got)
		assert.Equal(t, map[string]int{"a": 1}, defaults.Tags)
	})
	t.Run("its error may quote a secret", func(t *testing.T) {
		_, err := read(`{"App": "hunter2"}`, jsonSeconds(0))
		assert.EqualError(t, err, "App in appsettings.json must be a valid config_test.jsonSeconds")
	})
}

func TestFileModeIsOctal(t *testing.T) {
	reads(t, fs.FileMode(0o640), `"0640"`)
	reads(t, fs.FileMode(0o640), `"0o640"`)
	for _, unclear := range []string{`640`, `"640"`, `416`, `"0980"`, `"04755"`} {
		t.Run(unclear, func(t *testing.T) {
			_, err := read(`{"App": `+unclear+`}`, fs.FileMode(0))
			assert.ErrorContains(t, err, `such as "0640"`)
		})
	}
}

func TestOnChangeOfASectionWithAFunc(t *testing.T) {
	type section struct {
		Name string
		Now  func() time.Time `config:"-"`
	}
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		write(t, dir, `{"Clock": {"Name": "a"}, "App:Port": 1}`)
		clock, err := config.Bind(watch(t, polled{config.Dir(dir)}).store, "Clock", section{Now: time.Now})
		require.NoError(t, err)
		var changes testkit.Journal
		clock.OnChange(func(now section) { changes.Add(now.Name) })
		for _, edit := range []string{`{"Clock": {"Name": "a"}, "App:Port": 2}`, `{"Clock": {"Name": "b"}}`} {
			write(t, dir, edit)
			testkit.Pass(poll)
		}
		assert.Equal(t, []string{"b"}, changes.Lines(""))
	})
}
