//go:build !linux && !darwin

package lease

import "os"

func tryLock(*os.File) bool { return false }
