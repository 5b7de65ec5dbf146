package config

import (
	"fmt"
	"strings"
)

// fromEnv reads NAME=value pairs, in which __ or : separates the levels of a name.
func fromEnv(env []string) (found entries, err error) {
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		key := strings.ReplaceAll(name, "__", ":")
		from := &source{origin: "variable " + name, form: variable, plain: !strings.Contains(key, ":")}
		if found, err = found.add(from, key, value); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// fromArgs reads the arguments --A:B=value and --A:B value, and returns the others as they came.
func fromArgs(args []string) (found entries, rest []string, err error) {
	for i := 0; i < len(args); i++ {
		if args[i] == "--" {
			return found, append(rest, args[i:]...), nil
		}
		flag, value, hasValue := strings.Cut(args[i], "=")
		key, isFlag := strings.CutPrefix(flag, "--")
		if !isFlag || !strings.Contains(key, ":") {
			rest = append(rest, args[i])
			continue
		}
		if !hasValue {
			i++
			if i == len(args) || strings.HasPrefix(args[i], "--") {
				return nil, nil, fmt.Errorf("argument %s has no value: write %s=VALUE", flag, flag)
			}
			value = args[i]
		}
		if found, err = found.add(&source{origin: "argument " + flag, form: argument}, key, value); err != nil {
			return nil, nil, err
		}
	}
	return found, rest, nil
}

func (es entries) add(from *source, key, value string) (entries, error) {
	if strings.Count(key, ":") >= maxDepth {
		return nil, fmt.Errorf("%s: %w", from.origin, errTooDeep)
	}
	return append(es, entry{source: from, below: ":" + key, text: value}), nil
}
