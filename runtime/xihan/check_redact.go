package xihan

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/xihan-app/xihan-app/runtime/internal/mount"
)

// minSecretLength is the least at which a value can be told from an ordinary word.
const minSecretLength = 6

type secret struct{ name, value string }

// redact puts names in the place of the values of variables and bindings.
func (o Options) redact(message string) string {
	secrets := o.secrets()
	// The longest first, so that a URI goes before its host.
	slices.SortStableFunc(secrets, func(a, b secret) int { return cmp.Compare(len(b.value), len(a.value)) })
	var pairs []string
	for _, s := range secrets {
		value := strings.TrimSpace(s.value)
		if len(value) >= minSecretLength {
			quoted := strconv.Quote(value)
			pairs = append(pairs, value, s.name, quoted[1:len(quoted)-1], s.name)
		}
	}
	return strings.NewReplacer(pairs...).Replace(message)
}

// secrets takes any variable for one, since a process cannot tell which came from a Secret.
func (o Options) secrets() (secrets []secret) {
	for _, pair := range o.Env {
		name, value, _ := strings.Cut(pair, "=")
		secrets = append(secrets, secret{"$" + name, value})
	}
	root := o.getenv("SERVICE_BINDING_ROOT")
	bindings, _ := os.ReadDir(root)
	for _, binding := range bindings {
		files, _ := mount.ReadSecret(filepath.Join(root, binding.Name()))
		for key, data := range files {
			secrets = append(secrets, secret{"<" + binding.Name() + "/" + key + ">", string(data)})
		}
	}
	// Keys that share a value must give the same name in each run of a comparison.
	slices.SortFunc(secrets, func(a, b secret) int { return cmp.Compare(a.name, b.name) })
	return secrets
}
