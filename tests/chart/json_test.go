package chart_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/xihan-app/xihan-app/runtime/config"
)

// verdicts gives one file to the chart, and to the runtime as a mounted directory.
func verdicts(t tester, name, text string) (chart, runtime error) {
	t.Helper()
	dir := tempDir(t)
	require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	_, runtime = config.Load(config.Sources{Dir: dir})
	_, chart = tryRender(t, withFile(name, text))
	return chart, runtime
}

func requireSameVerdict(t tester, name, text string) (accepted bool) {
	t.Helper()
	chart, runtime := verdicts(t, name, text)
	require.Equal(t, runtime == nil, chart == nil, "%s: %q\nchart: %v\nruntime: %v", name, text, chart, runtime)
	if chart != nil {
		require.ErrorContains(t, chart, "config.contents: "+name)
	}
	return chart == nil
}

func TestTheChartRefusesTheSyntaxThatTheRuntimeDoes(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		`{}`, "\ufeff{}", "{} // no newline", "{} // \u2028", "{// old Mac\r}", "/**/{/* \" */}", `{"A": [1,], "B": {"C": 1, /* c */ },}`, `{"Error": "x"}`,
		`{"Url": "http://a/*b*/", "C": ",}", "D": "\\", "E": "\"//"}`, `{"": 1}`, `{"A": "\ud800"}`, `{"A": 123456789012345678901234567890}`,
		`{"A:B": 1, "A": {"C": 2}}`, `{"A": [{"B": 1}, {"B": 2}]}`, `{"A": [{"B:C": 1}]}`, `{"A": "\"A\":"}`,
	} {
		require.True(t, requireSameVerdict(t, "a.json", text), text)
	}
	for _, text := range []string{
		"", " \n", "// only", "[]", "null", `"text"`, "{},", "{},{}", "{}]", "{", "{,}", `{"A": [,]}`, `{"A": 1,,}`, `{"A":,}`, `{A: 1}`, `{'A': 1}`,
		`{"A": 01}`, `{"A": 1/**/2}`, `{"A": "C:\dir"}`, "{\"A\": \"line\nbreak\"}", "{} /* open", "{} # comment", "\ufeff\ufeff{}",
		"{\"A\": \"\xff\"}", "\u00a0{}",
	} {
		require.False(t, requireSameVerdict(t, "a.json", text), text)
	}
	for _, name := range []string{".hidden.json", "a.JSON", "a.json.bak"} {
		require.True(t, requireSameVerdict(t, name, "not JSON"))
	}
}

// Helm can read none of these, so the chart could not search them for credentials.
func TestTheChartAloneRefusesOtherEncodingsAndNumbersPastFloat64(t *testing.T) {
	for _, text := range []string{"\xff\xfe{\x00}\x00", "{} // \xff", `{"A": 1e999}`} {
		chart, runtime := verdicts(t, "a.json", text)
		require.NoError(t, runtime)
		require.ErrorContains(t, chart, "config.contents: a.json")
	}
}

// jsonTokens draws a well-formed value, with comments and trailing commas.
func jsonTokens(t *rapid.T, depth int) []string {
	shape := "{}"
	if depth > 0 {
		shape = rapid.SampledFrom([]string{"", "", "[]", "{}"}).Draw(t, "shape")
	}
	if shape == "" || depth == 3 {
		return []string{rapid.SampledFrom([]string{`1`, `null`, `""`, `"//"`, `"/*"`, `",]"`, `"\""`, `"\\"`}).Draw(t, "literal")}
	}
	tokens := []string{shape[:1]}
	for left := rapid.IntRange(0, 3).Draw(t, "members"); left > 0; left-- {
		if shape == "{}" {
			tokens = append(tokens, strconv.Quote(strings.Repeat("K", left)), ":")
		}
		tokens = append(tokens, jsonTokens(t, depth+1)...)
		if left > 1 || rapid.Bool().Draw(t, "trailing comma") {
			tokens = append(tokens, ",")
		}
		tokens = append(tokens, rapid.SampledFrom([]string{"", "\r\n", "// \"a\": ,}\n", `/* " */`}).Draw(t, "gap"))
	}
	return append(tokens, shape[1:])
}

func TestTheChartAndTheRuntimeAgreeOnGeneratedJSON(t *testing.T) {
	t.Parallel()
	outcomes := map[bool]int{}
	rapid.Check(t, func(t *rapid.T) {
		tokens := jsonTokens(t, 0)
		outcomes[requireSameVerdict(t, "a.json", strings.Join(tokens, ""))]++

		damage := rapid.SampledFrom([]string{"", ",", `"`, "/", "/*", "*/", "//", "}", "]", `\`, "\n"}).Draw(t, "damage")
		tokens[rapid.IntRange(0, len(tokens)-1).Draw(t, "at")] = damage
		outcomes[requireSameVerdict(t, "a.json", strings.Join(tokens, ""))]++
	})
	require.Greater(t, min(outcomes[true], outcomes[false]), 30)
}
