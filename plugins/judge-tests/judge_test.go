package testjudge_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"cadmas/internal/testkit"
	testjudge "cadmas/plugins/judge-tests"
	"cadmas/plugins/sdk"
)

// newJudge returns a sandboxed judge that runs solution.py, unless adjusted.
func newJudge(t *testing.T, adjust func(*testjudge.Settings)) *testjudge.Judge {
	t.Helper()
	testkit.Program(t, "bwrap")
	testkit.Program(t, "/usr/bin/python3")
	s := testjudge.DefaultSettings()
	s.Command = []string{"python3", "solution.py"}
	if adjust != nil {
		adjust(&s)
	}
	j, err := testjudge.New(s)
	if err != nil {
		t.Fatal(err)
	}
	return j
}

func expect(t *testing.T, j *testjudge.Judge, result sdk.Result, score float64, detail string) {
	t.Helper()
	verdict, err := j.Judge(t.Context(), sdk.Task{}, result)
	if err != nil || verdict.Score != score || !strings.Contains(verdict.Detail, detail) {
		t.Errorf("got %+v, error %v; want %v and %q", verdict, err, score, detail)
	}
}

func folder(t *testing.T, files map[string]string) string {
	t.Helper()
	tree, dir := fstest.MapFS{}, t.TempDir()
	for name, text := range files {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	if err := os.CopyFS(dir, tree); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestTheExitStatusIsTheVerdict(t *testing.T) {
	for _, sandbox := range []bool{true, false} {
		j := newJudge(t, func(s *testjudge.Settings) { s.Sandbox = sandbox })
		for _, c := range []struct {
			name, text string
			score      float64
			detail     string
		}{
			{"bare code", "print(6 * 7)", 1, "42"},
			{"a failed assertion", "assert 1 == 2", 0, "AssertionError"},
			{"status 127 is still the agent's", "raise SystemExit(127)", 0, "exit status 127"},
			{"fences are joined, and other languages left out", "So:\n```Python\nx = 5\n```\n```sh\nls -l\n```\n~~~py\nprint(x)\n~~~", 1, "5"},
			{"a fence in a list, with Windows line ends", "1. Run:\r\n   ```\r\n   print('ok')\r\n   ```\r\n", 1, "ok"},
			{"a fence that is never closed", "```python\nprint('cut')", 1, "cut"},
			{"a fragment in the model's thinking", "<think>\n```python\nif x\n```\n</think>\n```python\nprint('ok')\n```", 1, "ok"},
			{"thinking and no answer", "<think>\n```python\nprint('draft')\n```", 0, "no code"},
			{"nothing", " \n", 0, "no code"},
		} {
			t.Run(fmt.Sprint(c.name, ", sandbox ", sandbox), func(t *testing.T) { expect(t, j, sdk.Result{Text: c.text}, c.score, c.detail) })
		}
	}
}

func TestExamplesAreNoPartOfTheAnswer(t *testing.T) {
	j := newJudge(t, func(s *testjudge.Settings) {
		s.Command = []string{"python3", "-c", "from solution import add; assert add(2, 3) == 5"}
	})
	for name, reply := range map[string]string{
		"a session":                "```python\nCODE```\nFor example:\n```python\n>>> add(1, 2)\n3\n```",
		"a session that is first":  "```python\nIn [1]: add(1, 2)\nOut[1]: 3\n```\n```python\nCODE```",
		"a session in the block":   "```python\nCODE\n>>> add(1, 2)\n3\n```",
		"only a session is named":  "```\nCODE```\n```python\n>>> add(1, 2)\n3\n```",
		"only a session is fenced": "CODE\n```python\n>>> add(1, 2)\n3\n```",
		"a use with made-up names": "```python\nimport math\n```\n```python\nCODE```\n```python\ntotal = add(price, tax)\n```",
		"a command and its output": "```\nCODE```\n```\n$ python3 add.py\n```\n```\nThe sum is 3\n```",
		"a session in a docstring": "```python\n\"\"\"\n>>> add(1, 2)\n3\n\"\"\"\nCODE```",
	} {
		for body, score := range map[string]float64{"a + b": 1, "a - b": 0} {
			t.Run(name+", "+body, func(t *testing.T) {
				expect(t, j, sdk.Result{Text: strings.Replace(reply, "CODE", "def add(a, b):\n    return "+body+"\n", 1)}, score, "")
			})
		}
	}
}

func TestAResultLiesOverTheFixtureButNotOverItsTests(t *testing.T) {
	dir := folder(t, map[string]string{
		"check.py": "import tests.sums", "tests/sums.py": "from calc import add\nassert add(2, 3) == 5", "calc.py": "def add(a, b): return 0",
	})
	j := newJudge(t, func(s *testjudge.Settings) { s.Fixture, s.Command = dir, []string{"python3", "./check.py"} })
	expect(t, j, sdk.Result{Files: map[string]string{"calc.py": "def add(a, b): return a + b"}}, 1, "")
	expect(t, j, sdk.Result{Files: map[string]string{"check.py": "", "tests/sums.py": ""}}, 0, "AssertionError")
	expect(t, j, sdk.Result{Files: map[string]string{"tests": ""}}, 0, "both a file and a folder")
	expect(t, j, sdk.Result{Files: map[string]string{"calc.py/x": ""}}, 0, "both a file and a folder")
	if kept, _ := os.ReadFile(filepath.Join(dir, "calc.py")); !strings.HasSuffix(string(kept), "return 0") {
		t.Errorf("the fixture was changed to %q", kept)
	}
	for _, path := range []string{"../calc.py", "/tmp/calc.py", "a/../../calc.py", ""} {
		if _, err := j.Judge(t.Context(), sdk.Task{}, sdk.Result{Files: map[string]string{path: ""}}); err == nil {
			t.Errorf("the path %q was accepted", path)
		}
	}
}

// Each hog is finite, so that a limit that does not hold fails the test instead
// of the machine.
func TestHogsEndInsideTheirLimits(t *testing.T) {
	j := newJudge(t, func(s *testjudge.Settings) { s.Memory, s.Processes, s.Timeout = 96<<20, 16, time.Minute })
	for name, c := range map[string]struct{ code, detail string }{
		"memory in one process": {"x = b'x' * (400 << 20)", "MemoryError"},
		"memory in several":     {"import os, time\nos.fork(); os.fork()\nx = b'x' * (50 << 20)\ntime.sleep(30)", "memory limit of 96 MiB"},
		"shared memory":         {"import mmap, time\nm = mmap.mmap(-1, 200 << 20)\nfor _ in range(200): m.write(b'x' * (1 << 20))\ntime.sleep(30)", "memory limit"},
		"output":                {"for _ in range(50_000): print('x' * 1000)", "output limit of 1.0 MiB"},
		"processes":             {"import subprocess\nall = [subprocess.Popen(['sleep', '30']) for _ in range(64)]", "BlockingIOError"},
		"files":                 {"for i in range(200): open(f'f{i}', 'wb').write(b'x' * (1 << 20))", "No space left"},
	} {
		t.Run(name, func(t *testing.T) { expect(t, j, sdk.Result{Text: c.code}, 0, c.detail) })
	}
	for _, sandbox := range []bool{true, false} {
		t.Run(fmt.Sprint("time, sandbox ", sandbox), func(t *testing.T) {
			t.Parallel()
			j := newJudge(t, func(s *testjudge.Settings) { s.Timeout, s.Sandbox = 3*time.Second, sandbox })
			expect(t, j, sdk.Result{Text: "import time\nwhile True: time.sleep(0.01)"}, 0, "time limit of 3s")
		})
	}
}

// The run without a sandbox shows that each check can fail.
func TestTheSandboxHidesTheHost(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	file := filepath.Join(folder(t, map[string]string{"note": "private"}), "note")
	inside, outside := newJudge(t, nil), newJudge(t, func(s *testjudge.Settings) { s.Sandbox = false })
	for code, refusal := range map[string]string{
		fmt.Sprintf("import socket\nsocket.create_connection(('127.0.0.1', %d))", listener.Addr().(*net.TCPAddr).Port): "ConnectionRefusedError",
		fmt.Sprintf("open(%q)", file): "FileNotFoundError",
	} {
		expect(t, outside, sdk.Result{Text: code}, 1, "")
		expect(t, inside, sdk.Result{Text: code}, 0, refusal)
	}
	t.Setenv("HOST_ONLY", "1")
	expect(t, inside, sdk.Result{Text: "import os\nos.environ['HOST_ONLY']"}, 0, "KeyError")
}

func TestTheSandboxHasAUserAndAHostOfItsOwn(t *testing.T) {
	const code = `import getpass, grp, os, pwd, socket
server = socket.create_server(("localhost", 0))
socket.create_connection(("localhost", server.getsockname()[1]))
print(getpass.getuser(), pwd.getpwuid(os.getuid()).pw_name, grp.getgrgid(os.getgid()).gr_name, len(pwd.getpwall()),
      socket.gethostbyname(socket.gethostname()))`
	expect(t, newJudge(t, nil), sdk.Result{Text: code}, 1, "judge judge judge 1 127.0.0.1")
}

func TestJavaRunsInTheSandbox(t *testing.T) {
	testkit.Program(t, "/usr/bin/javac")
	j := newJudge(t, func(s *testjudge.Settings) {
		s.Command, s.File, s.Timeout = []string{"java", "Main.java"}, "Main.java", 2*time.Minute
	})
	const code = `class Main { public static void main(String[] a) throws Exception {
		java.util.UUID.randomUUID();
		System.out.println(java.net.InetAddress.getLocalHost());
	} }`
	expect(t, j, sdk.Result{Text: code}, 1, "sandbox/127.0.0.1")
}

func TestJUnitGivesPartialCredit(t *testing.T) {
	j := newJudge(t, func(s *testjudge.Settings) { s.JUnit = "report.xml" })
	writes := func(report string, status int) sdk.Result {
		return sdk.Result{Text: fmt.Sprintf("open('report.xml', 'w').write(%q)\nraise SystemExit(%d)", report, status)}
	}
	const pass, fail = `<testcase name="a"/>`, `<testcase><failure message="no">trace</failure></testcase>`
	expect(t, j, writes(`<?xml version="1.0" encoding="utf-8"?><testsuites><testsuite>`+pass+fail+`</testsuite><testsuite>`+pass+
		`<testcase><error/></testcase><testcase><skipped/></testcase></testsuite></testsuites>`, 1), 0.5, "2 of 4")
	expect(t, j, writes(`<testsuite>`+pass+`</testsuite>`, 0), 1, "1 of 1")
	expect(t, j, writes(`<testsuite>`+pass+`</testsuite>`, 2), 0, "exit status 2")
	expect(t, j, writes(`<testsuite><testcase><skipped/></testcase></testsuite>`, 0), 0, "0 of 0")
	planted := sdk.Result{Files: map[string]string{"solution.py": "", "report.xml": `<testsuite>` + pass + `</testsuite>`}}
	if _, err := j.Judge(t.Context(), sdk.Task{}, planted); err == nil || !strings.Contains(err.Error(), "no JUnit report") {
		t.Errorf("a run that wrote no report got %v", err)
	}
}

func TestAResultThatCrashesAWorkingTestRunnerFails(t *testing.T) {
	const runner = "try: import solution\nexcept ImportError: pass\nopen('report.xml', 'w').write('<testsuite/>')"
	j := newJudge(t, func(s *testjudge.Settings) { s.Command, s.JUnit = []string{"python3", "-c", runner}, "report.xml" })
	expect(t, j, sdk.Result{Text: "import os; os._exit(0)"}, 0, "ended the test run")
}

func TestAJudgeThatCannotWorkSaysSoAtTheStart(t *testing.T) {
	newJudge(t, nil)
	for want, adjust := range map[string]func(*testing.T, *testjudge.Settings){
		"command is missing":    func(_ *testing.T, s *testjudge.Settings) { s.Command = nil },
		"is not in the sandbox": func(_ *testing.T, s *testjudge.Settings) { s.Command = []string{"no-such-runner"} },
		"No module named":       func(_ *testing.T, s *testjudge.Settings) { s.SelfTest = []string{"python3", "-m", "no_such_runner"} },
		"is not a folder":       func(_ *testing.T, s *testjudge.Settings) { s.Fixture = "no-such-folder" },
		"not a relative path":   func(_ *testing.T, s *testjudge.Settings) { s.JUnit = "../report.xml" },
		"install bubblewrap":    func(t *testing.T, _ *testjudge.Settings) { t.Setenv("PATH", t.TempDir()) },
	} {
		t.Run(want, func(t *testing.T) {
			s := testjudge.DefaultSettings()
			s.Command = []string{"python3", "solution.py"}
			adjust(t, &s)
			if _, err := testjudge.New(s); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v", err)
			}
		})
	}
}
