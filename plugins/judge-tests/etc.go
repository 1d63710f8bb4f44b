package testjudge

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
)

// The sandbox's user and host are made up, so that it learns nothing of the real ones.
const (
	sandboxUser = "judge"
	sandboxID   = "1000"
	sandboxHost = "sandbox"
)

// madeUpFiles let code look up its own user, its host and localhost.
var madeUpFiles = []struct{ path, content string }{
	{"/etc/passwd", fmt.Sprintf("%s:x:%s:%[2]s::/tmp:/bin/sh\n", sandboxUser, sandboxID)},
	{"/etc/group", fmt.Sprintf("%s:x:%s:\n", sandboxUser, sandboxID)},
	{"/etc/hosts", fmt.Sprintf("127.0.0.1 localhost %s\n::1 localhost\n", sandboxHost)},
	{"/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files\n"},
}

// sharedConfig matches the parts of /etc that languages need in order to start,
// or that their standard libraries read. The rest of /etc holds secrets.
var sharedConfig = []string{
	"/etc/alternatives", "/etc/ld.so.cache",
	"/etc/localtime", "/etc/timezone", "/etc/services", "/etc/protocols", "/etc/mime.types", "/etc/os-release",
	"/etc/ssl/certs", "/etc/fonts",
	"/etc/java-*/*.cfg", "/etc/java-*/*.properties", "/etc/java-*/security",
}

// etcArgs returns bubblewrap's arguments for /etc. It reads the made-up files
// from the descriptors that follow its --info-fd.
func etcArgs() []string {
	args := []string{"--uid", sandboxID, "--gid", sandboxID, "--hostname", sandboxHost}
	for i, file := range madeUpFiles {
		args = append(args, "--perms", "0644", "--file", strconv.Itoa(infoFD+1+i), file.path)
	}
	for _, pattern := range sharedConfig {
		paths, _ := filepath.Glob(pattern) // fails only for a malformed pattern
		for _, path := range paths {
			args = append(args, "--ro-bind-try", path, path)
		}
	}
	return args
}

// openMadeUpFiles returns a filled pipe for each. The caller closes them, even
// after an error.
func openMadeUpFiles() ([]*os.File, error) {
	var pipes []*os.File
	for _, file := range madeUpFiles {
		r, w, err := os.Pipe()
		if err != nil {
			return pipes, err
		}
		pipes = append(pipes, r)
		_, err = w.WriteString(file.content)
		if err := errors.Join(err, w.Close()); err != nil {
			return pipes, err
		}
	}
	return pipes, nil
}
