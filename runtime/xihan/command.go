package xihan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/xihan-app/xihan-app/runtime/internal/guard"
)

// chosenCommand returns the command that the arguments name, or nil if the app is to serve.
// It refuses a misspelt or misplaced name, since a migration step would otherwise serve for ever.
func (a *App) chosenCommand() (*named, error) {
	args := a.Config.Args()
	if len(a.commands) == 0 || len(args) == 0 {
		return nil, nil
	}
	if err := distinct("command", a.commands); err != nil {
		return nil, err
	}
	var names []string
	for _, command := range a.commands {
		if command.name == args[0] {
			return &command, nil
		}
		names = append(names, command.name)
	}
	if !strings.HasPrefix(args[0], "-") {
		return nil, fmt.Errorf("there is no command %q, only: %s", args[0], strings.Join(names, ", "))
	}
	// Only the program knows which of its flags take a value, so a name among them is not guessed at.
	for _, arg := range args {
		if slices.Contains(names, arg) {
			return nil, fmt.Errorf("the command %q must come before %q; if it is a flag's value, write --flag=%[1]s", arg, args[0])
		}
	}
	return nil, nil
}

func (a *App) runCommand(ctx context.Context, command named) error {
	detach := context.AfterFunc(ctx, func() { close(a.stopping) })
	defer detach()
	if err := guard.Call(func() error { return command.fn(ctx) }); err != nil {
		return fmt.Errorf("command %s: %w", command.name, err)
	}
	a.Log.Info("command finished", "command", command.name)
	return nil
}
