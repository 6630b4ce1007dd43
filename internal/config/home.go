package config

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// Home gives the folder that holds toolweir.yaml: TOOLWEIR_HOME, or else the
// system's folder for configuration. It does not create it.
func Home() (string, error) { return folder(os.UserConfigDir) }

// DefaultFile gives the path of toolweir.yaml in [Home].
func DefaultFile() (string, error) {
	home, err := Home()
	return filepath.Join(home, "toolweir.yaml"), err
}

// StateDir gives the folder for the store, sign-ins and tokens, or the folder
// below it that sub names. It creates what is missing, for the owner alone.
func StateDir(sub ...string) (string, error) {
	dir, err := folder(userStateDir)
	if err != nil {
		return "", err
	}
	dir = filepath.Join(dir, filepath.Join(sub...))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", fmt.Errorf("create the state folder (TOOLWEIR_HOME moves it): %w", err)
	}
	return dir, nil
}

// DefaultStore gives the path of the SQLite file in the state folder. It creates neither.
func DefaultStore() (string, error) {
	dir, err := folder(userStateDir)
	return filepath.Join(dir, "toolweir.db"), err
}

func folder(system func() (string, error)) (string, error) {
	if home := os.Getenv("TOOLWEIR_HOME"); home != "" {
		return filepath.Abs(expandTilde(home))
	}
	dir, err := system()
	if err != nil {
		return "", fmt.Errorf("set TOOLWEIR_HOME: %w", err)
	}
	return filepath.Join(dir, "toolweir"), nil
}

func userStateDir() (string, error) {
	switch runtime.GOOS {
	case "darwin":
		return os.UserConfigDir()
	case "windows":
		return os.UserCacheDir() // LocalAppData, which does not roam
	}
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return dir, nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state"), err
}

// expandTilde does what a shell would have done: clients start us without one.
func expandTilde(path string) string {
	rest, ok := strings.CutPrefix(path, "~")
	if !ok || rest != "" && !os.IsPathSeparator(rest[0]) {
		return path
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return path
	}
	return home + rest
}

func resolvePath(dir, path string) string {
	if path = expandTilde(path); path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}
