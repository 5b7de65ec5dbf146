// Package recipes_test keeps docs/recipes.md equal to code that is tested.
package recipes_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Each block of the page follows a link to its source, but for the commands, which the cluster tests run.
var snippet = regexp.MustCompile("(?s)\\]\\(([^)]+)\\):\n\n```\\w+\n(.*?)```")

func TestRecipesQuoteTestedCode(t *testing.T) {
	const docs = "../../docs"
	page, err := os.ReadFile(filepath.Join(docs, "recipes.md"))
	require.NoError(t, err)

	snippets := snippet.FindAllStringSubmatch(string(page), -1)
	require.NotEmpty(t, snippets)
	blocks := strings.Count(string(page), "```") / 2
	require.Equal(t, blocks, len(snippets)+strings.Count(string(page), "```sh\n"), "a block names no source")
	for _, match := range snippets {
		path, quoted := match[1], match[2]
		t.Run(filepath.Base(path), func(t *testing.T) {
			source, err := os.ReadFile(filepath.Join(docs, path))
			require.NoError(t, err)
			assert.Contains(t, unindent(string(source)), unindent(quoted))
		})
	}
}

func unindent(code string) string {
	return regexp.MustCompile(`(?m)^\t+`).ReplaceAllString(code, "")
}
