package xihan

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/xihan-app/xihan-app/runtime/config"
)

// Before an upgrade, check mode runs in a Pod that lacks some of what the app has, such as a claim or a Secret
// that the same upgrade creates. So it runs twice, on the new files and on the live ones, and only the difference
// counts. Each run is a process of its own, because setup may exit, hang or keep state in globals.

const (
	livePathVariable = "XIHAN_LIVE_CONFIG_PATH"
	childVariable    = "XIHAN_CHECK_CHILD"
	// childTimeout lets both runs hang, and still end before the chart's deadline.
	childTimeout = 30 * time.Second
)

// comparesConfig reports whether this process is only to start the two runs.
func (o Options) comparesConfig() bool {
	return o.checksConfig() && o.getenv(livePathVariable) != "" && o.getenv(childVariable) == ""
}

// compareConfig prints what the new files break, and returns the exit code.
func (o Options) compareConfig() int {
	livePath := o.getenv(livePathVariable)
	live, err := config.Dir(livePath).Read()
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s%s: %v\n", problemPrefix, livePathVariable, err)
		return 1
	}
	if len(live) == 0 {
		fmt.Fprintln(os.Stderr, checkPassed+": there are no live files to protect")
		return 0
	}

	problems, rest := o.checkInChild()
	var known []string
	if len(problems) > 0 {
		known, _ = o.checkInChild("XIHAN_CONFIG_PATH=" + livePath)
	}
	var broken []string
	for _, problem := range problems {
		if slices.Contains(known, problem) {
			fmt.Fprintln(os.Stderr, "also with the live files:", problem)
		} else {
			broken = append(broken, problemPrefix+problem)
		}
	}
	if len(broken) == 0 {
		fmt.Fprintln(os.Stderr, checkPassed)
		return 0
	}
	// The problems come last, since Kubernetes keeps only the end of a log as the container's message.
	fmt.Fprintln(os.Stderr, strings.Join(slices.Concat(rest, broken), "\n"))
	fmt.Fprintln(os.Stderr, checkFailed+". If the files are right, upgrade once with config.check=false")
	return 1
}

// checkInChild runs this program in check mode. It returns the problems, and the other lines up to the verdict.
func (o Options) checkInChild(env ...string) (problems, rest []string) {
	ctx, cancel := context.WithTimeout(context.Background(), childTimeout)
	defer cancel()
	program, _ := os.Executable() // without it the start fails, and says so
	child := exec.CommandContext(ctx, program, os.Args[1:]...)
	child.Env = slices.Concat(os.Environ(), env, []string{childVariable + "=true"})
	child.WaitDelay = time.Second // a process that setup started may hold the pipe
	output, err := child.CombinedOutput()

	for line := range strings.Lines(string(output)) {
		line = strings.TrimSuffix(line, "\n")
		if line == checkPassed || line == checkFailed {
			return problems, rest
		}
		if problem, found := strings.CutPrefix(line, problemPrefix); found {
			problems = append(problems, problem)
		} else {
			rest = append(rest, line)
		}
	}
	return append(problems, fmt.Sprintf("the program ended before the check did: %v", err)), rest
}
