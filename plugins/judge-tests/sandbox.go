package testjudge

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
)

// infoFD is where bubblewrap says which process it started.
const infoFD = 3

// systemPaths are what a run may read without being given it, beside parts of /etc.
var systemPaths = []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"}

var errUnwatched = errors.New("the sandbox's memory could not be watched")

func findBubblewrap() (string, error) {
	for _, dir := range filepath.SplitList(cmp.Or(os.Getenv("PATH"), defaultPath)) {
		if path, err := exec.LookPath(filepath.Join(dir, "bwrap")); err == nil {
			return path, nil
		}
	}
	return "", errors.New("agents' code needs a sandbox, and bwrap was not found: install bubblewrap, " +
		"or set sandbox: false to run that code with the sidecar's own rights")
}

// bubblewrap returns the words that put a command in the sandbox. All that it
// can write to is in memory, and of bounded size.
func (j *Judge) bubblewrap() []string {
	s := j.settings
	memory := strconv.FormatInt(int64(s.Memory), 10)
	args := []string{
		j.bwrap, "--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL",
		"--die-with-parent", "--new-session", "--info-fd", strconv.Itoa(infoFD),
		"--proc", "/proc", "--dev", "/dev",
		"--size", memory, "--tmpfs", "/dev/shm",
		"--size", memory, "--tmpfs", "/tmp", "--dir", "/tmp/work", "--chdir", "/tmp/work",
	}
	for _, path := range systemPaths {
		args = append(args, "--ro-bind-try", path, path)
	}
	args = append(args, etcArgs()...)
	for _, path := range s.Mounts {
		args = append(args, "--ro-bind", path, path)
	}
	// The limit is on data, since Go, Node and Java reserve far more address
	// space than they use.
	return append(args, "--remount-ro", "/dev", "--remount-ro", "/", "--",
		"/usr/bin/prlimit", "--data="+memory, "--fsize="+memory, "--nproc="+strconv.Itoa(s.Processes), "--nofile=1024", "--core=0", "--")
}
