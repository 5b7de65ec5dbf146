package xihan_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/xihan-app/xihan-app/runtime/config"
	"github.com/xihan-app/xihan-app/runtime/internal/testkit"
	"github.com/xihan-app/xihan-app/runtime/jobs"
	"github.com/xihan-app/xihan-app/runtime/lifecycle"
	"github.com/xihan-app/xihan-app/runtime/xihan"
)

// inChild runs main in a new process of the calling test, and returns its output and exit code.
func inChild(t *testing.T, main func(), env ...string) (output string, code int) {
	if os.Getenv("CHILD") != "" {
		main()
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	child := exec.CommandContext(ctx, os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append([]string{"CHILD=1", "GORACE=atexit_sleep_ms=0"}, env...)
	printed, _ := child.CombinedOutput()
	return string(printed), child.ProcessState.ExitCode()
}

type shopOptions struct {
	TaxPercent, Stock int
	Cron, Webhook     string
	NeedsDB           bool
	Fault             string // how setup ends
}

func (o shopOptions) Validate() error {
	_, err := url.Parse(o.Webhook) // which quotes it
	return err
}

// setUpShop is a usual setup: it returns at its first error.
func setUpShop(app *xihan.App) error {
	shop, err := config.Bind(app.Config, "Shop", shopOptions{Cron: "0 2 * * *"})
	if err != nil {
		return err
	}
	if shop.Current().NeedsDB {
		db, err := app.Bindings.Get("db", "uri")
		if err != nil {
			return err
		}
		if _, err := url.ParseRequestURI(db.URI()); err != nil {
			return err
		}
	}
	switch shop.Current().Fault {
	case "exit":
		log.Fatal("last words")
	case "panic":
		panic("no luck")
	case "file":
		_, err := os.ReadFile(filepath.Join(os.Getenv("XIHAN_CONFIG_PATH"), "terms.txt"))
		return err
	}
	if _, err := config.Bind(app.Config, "Mail:Port", 25); err != nil {
		return err
	}
	app.Schedule(jobs.Job{Name: "report", When: jobs.Cron(shop.Current().Cron, "UTC"), Run: func(context.Context, time.Time) error { return nil }})
	return nil
}

// checkShop runs check mode on a file. A port, a feature or a call to the API server would show in its output.
func checkShop(t *testing.T, file string, env ...string) (output string, code int) {
	main := func() {
		options := xihan.Options{HTTPListener: testkit.NewListener()}
		if os.Getenv("HAS_TOKEN") != "" {
			options.Cluster = &rest.Config{Host: "http://api.test", Transport: noAPI{}}
		}
		xihan.MainWith(options, func(app *xihan.App) error {
			app.Add(lifecycle.Feature{Name: "store", Start: func(context.Context) error { return errors.New("a feature started") }})
			return setUpShop(app)
		})
	}
	dir := t.TempDir()
	testkit.Swap(t, dir, map[string]string{"a.json": file})
	return inChild(t, main, append([]string{"XIHAN_CHECK_CONFIG=true", "XIHAN_CONFIG_PATH=" + dir}, env...)...)
}

type noAPI struct{}

func (noAPI) RoundTrip(*http.Request) (*http.Response, error) {
	fmt.Println("the API server was called")
	return nil, errors.New("no answer")
}

var watchingPod = append([]string{"XiHan__Configuration__Kubernetes__ConfigMap=any text"}, withLease...)

func TestCheckPassesGoodConfigAndStartsNothing(t *testing.T) {
	for name, env := range map[string][]string{
		"on a laptop":            nil,
		"in a Pod":               slices.Concat(watchingPod, []string{"HAS_TOKEN=1"}),
		"in a Pod with no token": watchingPod,
	} {
		t.Run(name, func(t *testing.T) {
			output, code := checkShop(t, `{"Shop": {"TaxPercent": 19}}`, env...)
			assert.Equal(t, "config check passed\n", output)
			assert.Zero(t, code)
		})
	}
}

func TestCheckPrintsEveryProblemAndNoSecret(t *testing.T) {
	output, code := checkShop(t, `{
		"Logging": {"LogLevel": {"Default": "Verbose"}},
		"XiHan": {"Kernel": {"StopTimeoutSeconds": 0}, "Scheduling": {"LeaseTimeToLiveSeconds": 1}},
		"Shop": {"TaxPercent": "nineteen", "Cron": "0 25 * * *", "Stok": 1}}`,
		"Shop__Stock=hunter2", "Mail__Port=hunter2", "Shop__Webhook=https://u:hunter2\"@host:port")
	assert.Equal(t, 1, code)
	for _, want := range []string{
		`problem: Logging:LogLevel:Default: "Verbose" is not`,
		"problem: XiHan: Kernel:StopTimeoutSeconds",
		"problem: XiHan: Scheduling:LeaseTimeToLiveSeconds",
		"problem: Shop:TaxPercent in a.json must be a whole number",
		"problem: Shop:Stock in variable Shop__Stock must be a whole number",
		`problem: Shop: parse "$Shop__Webhook"`,
		"problem: Mail:Port in variable Mail__Port",
		"report",
		"problem: Shop:Stok in a.json is not a setting",
	} {
		assert.Contains(t, output, want)
	}
	assert.NotContains(t, output, "hunter2")
}

func TestCheckGoesOnPastAFileThatDoesNotParse(t *testing.T) {
	output, code := checkShop(t, `{"Shop": `, "Mail__Port=x")
	assert.Equal(t, 1, code)
	assert.Contains(t, output, "problem: a.json: line 1, column 10")
	assert.Contains(t, output, "problem: Mail:Port")
}

func TestCheckFailsOnADirectoryThatIsMissing(t *testing.T) {
	output, code := checkShop(t, `{}`, "XIHAN_CONFIG_PATH="+filepath.Join(t.TempDir(), "typo"))
	assert.Equal(t, 1, code)
	assert.Contains(t, output, "typo: no such file")
}

func TestCheckFailsOnALeadersJobInAPodWithNoLease(t *testing.T) {
	output, code := checkShop(t, `{}`, inPod...)
	assert.Equal(t, 1, code)
	assert.Contains(t, output, "problem: every replica would run")
}

// withBinding returns the variables of a Pod whose binding db has these keys.
func withBinding(t *testing.T, secret map[string]string) []string {
	dir := filepath.Join(t.TempDir(), "db")
	require.NoError(t, os.Mkdir(dir, 0o700))
	testkit.Swap(t, dir, secret)
	return append([]string{"SERVICE_BINDING_ROOT=" + filepath.Dir(dir)}, withLease...)
}

func TestCheckAndBindings(t *testing.T) {
	const needsDB = `{"Shop": {"NeedsDB": true}}`
	t.Run("a missing one reads as empty", func(t *testing.T) {
		output, code := checkShop(t, needsDB)
		assert.Equal(t, 1, code)
		assert.Contains(t, output, `problem: setup: parse "": empty url`)
	})
	t.Run("a setting stands in for it", func(t *testing.T) {
		output, code := checkShop(t, needsDB, "XiHan__Bindings__db=postgres://localhost/none")
		assert.Zero(t, code, output)
	})
	t.Run("an error that quotes a Secret does not show it", func(t *testing.T) {
		output, code := checkShop(t, needsDB, withBinding(t, map[string]string{"uri": "u hunter2\n"})...)
		assert.Equal(t, 1, code)
		assert.Contains(t, output, `problem: setup: parse "<db/uri>"`)
		assert.NotContains(t, output, "hunter2")
	})
}

func TestCheckFailsOnlyOnWhatTheNewFilesBreak(t *testing.T) {
	for name, c := range map[string]struct{ live, next, problem string }{
		"a good change":                {`{"Shop:Stock": 1}`, `{"Shop:Stock": 2}`, ""},
		"a bad value":                  {`{}`, `{"Shop:Stock": "x"}`, "Shop:Stock in a.json must be"},
		"a bad value that is live":     {`{"Shop:Stock": "x"}`, `{"Shop:Stock": "x", "Mail:Port": 1}`, ""},
		"no live files":                {"", `{"Shop:Stock": "x"}`, ""},
		"a missing Secret":             {`{"Shop:NeedsDB": true}`, `{"Shop:NeedsDB": true, "XiHan:Jobs:report:Suspend": true}`, ""},
		"Validate, beside a Secret":    {`{"Shop:NeedsDB": true}`, `{"Shop:NeedsDB": true, "Shop:Webhook": ":"}`, `Shop: parse ":"`},
		"setup exits with both":        {`{"Shop:Fault": "exit"}`, `{"Shop:Fault": "exit", "Shop:Stock": 1}`, ""},
		"setup exits with the new":     {`{}`, `{"Shop:Fault": "exit"}`, "the program ended before the check did: exit status 1"},
		"setup panics with both":       {`{"Shop:Fault": "panic"}`, `{"Shop:Fault": "panic", "Shop:Stock": 1}`, ""},
		"setup panics with the new":    {`{}`, `{"Shop:Fault": "panic"}`, "setup: panic: no luck"},
		"an error names the directory": {`{"Shop:Fault": "file"}`, `{"Shop:Fault": "file", "Shop:Stock": 1}`, ""},

		"a misspelt key":                 {`{"Shop:TaxPercent": 19}`, `{"Shop:TaxPrecent": 20}`, "Shop:TaxPrecent in a.json is not a setting"},
		"a misspelt section":             {`{"Shop:Stock": 1}`, `{"Shopp:Stock": 1}`, "Shopp in a.json is not a setting: nothing reads it, and Shop has gone"},
		"a misspelt key that is bound":   {`{"Mail:Port": 1}`, `{"Mail": {"Prot": 1}}`, "Mail:Prot in a.json is not a setting"},
		"a stray key that is live":       {`{"Shop": {"old": 1}}`, `{"Shop:Old": 2}`, ""},
		"a section for another reader":   {`{"Shop:Stock": 1}`, `{"Shop:Stock": 1, "Other": {}}`, ""},
		"a section that is only removed": {`{"Shop:Stock": 1, "Other": {}}`, `{"Other": {}}`, ""},
		"the repair of a file's syntax":  {`{"Shop:Old": 1`, `{"Shop:Old": 1}`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			live := t.TempDir()
			if c.live != "" {
				testkit.Swap(t, live, map[string]string{"a.json": c.live})
			}
			output, code := checkShop(t, c.next, append(withBinding(t, nil), "XIHAN_LIVE_CONFIG_PATH="+live, "Shop__FromAVariable=1")...)
			if c.problem == "" {
				assert.Zero(t, code, output)
				assert.NotContains(t, output, "problem: ")
				return
			}
			assert.Equal(t, 1, code)
			assert.Contains(t, output, "problem: "+c.problem)
			assert.Equal(t, 1, strings.Count(output, "problem: "), output)
		})
	}
}

func TestLogFatalPrintsAtAnyLevel(t *testing.T) {
	output, code := inChild(t, func() {
		xihan.Main(func(*xihan.App) error { log.Fatal("last words"); return nil })
	}, "Logging__LogLevel__Default=Warning")
	assert.Equal(t, 1, code)
	assert.Contains(t, output, "last words")
}
