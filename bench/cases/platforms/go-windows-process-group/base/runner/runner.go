// Package runner runs commands with a timeout.
package runner

import (
	"os/exec"
	"time"
)

// Run stops the command once timeout has passed.
func Run(timeout time.Duration, name string, arguments ...string) error {
	command := exec.Command(name, arguments...)
	if err := command.Start(); err != nil {
		return err
	}
	timer := time.AfterFunc(timeout, func() { command.Process.Kill() })
	defer timer.Stop()
	return command.Wait()
}
