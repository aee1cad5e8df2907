"""The installed manual pages under mandoc, and completion in real shells."""
import os
import pty
import re
import select
import subprocess

from harness import TIME_LIMIT, Case, need_tool

# What is typed before Tab, and the words that the line has afterwards.
COMPLETIONS = {
    "rep": "report",
    "help doc": "help doctor",
    "report --gran": "report --granularity",
    "report --view critical-p": "report --view critical-path",
    "report --view=critical-p": "report --view=critical-path",
    "report run -f js": "report run -f json",
    "diff --view tr": "diff --view tree",
    "export --to perfe": "export --to perfetto",
    "record --counters cycles,page-f": "record --counters cycles,page-faults",
    "record -o run --calls --sampler ti": "record -o run --calls --sampler timer",
    "report --strict some": "report --strict some.file",
    "export -o some": "export -o some.file",
    "record app --gran": "record app --gran",
    "record -- app --sampler so": "record -- app --sampler some.file",
}


class Installed(Case):
    def setUp(self):
        super().setUp()
        self.prefix = self.install()
        self.env.update(PATH=f"{self.prefix}/bin:{self.env['PATH']}", HOME=str(self.folder))
        (self.folder / "some.file").touch()

    def test_each_page_is_clean_and_says_all_that_help_does(self):
        need_tool("mandoc")
        commands = re.findall(r"^  (\w+)   ", self.heddle("--help").stdout, re.MULTILINE)
        pages = self.prefix / "share/man/man1"
        self.assertEqual({page.name for page in pages.iterdir()},
                         {"heddle.1", *(f"heddle-{command}.1" for command in commands)})
        said = self.command("mandoc", "-Tlint", "-Wwarning", *pages.iterdir(), status=None).stdout
        self.assertEqual([line for line in said.splitlines() if "missing date" not in line], [])
        for command in commands:
            shown = self.command("mandoc", "-Tascii", pages / f"heddle-{command}.1").stdout
            shown = "".join(re.sub(".\b", "", shown).split())
            body = self.heddle(command, "--help").stdout.split("\n\n", 1)[1]
            for part in re.split(r"^[A-Z].*:$", body, flags=re.MULTILINE):
                self.assertIn("".join(part.split()), shown)

    def assert_completes(self, shell, setup):
        """Types into a terminal. Ctrl-A goes to the line's start, to have its words echoed."""
        need_tool(shell[0])
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        process = subprocess.Popen(["setsid", "--ctty", *shell], stdin=theirs, stdout=theirs,
                                   stderr=theirs, cwd=self.folder, env=self.env)
        os.close(theirs)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)

        def answer(keys):
            os.write(ours, keys.encode())
            shown = ""
            while not (found := re.search(r"(?s)\[2\]([^\r]*)\r\n.*ready2>", shown)):
                self.assertTrue(select.select([ours], [], [], TIME_LIMIT)[0], shown)
                shown += os.read(ours, 4096).decode(errors="replace")
            return found[1].strip()

        answer(f"{setup}; PS1=ready$((1+1))'>'; echo \"[$((1+1))]\"\n")
        self.assertEqual({typed: answer(f'heddle {typed}\t\x01echo "[$((1+1))]" \n')
                          for typed in COMPLETIONS},
                         {typed: f"heddle {words}" for typed, words in COMPLETIONS.items()})

    def test_bash(self):
        self.assert_completes(("bash", "--norc"),
                              f". {self.prefix}/share/bash-completion/completions/heddle")

    def test_zsh(self):
        self.assert_completes(("zsh", "-f"), f"fpath+={self.prefix}/share/zsh/site-functions; "
                              "bindkey -e; autoload compinit; compinit -u")

    def test_fish(self):
        need_tool("fish")
        script = self.prefix / "share/fish/vendor_completions.d/heddle.fish"
        for typed, words in COMPLETIONS.items():
            offered = self.command("fish", "--no-config", "-c",
                                   f"source {script}; complete -C 'heddle {typed}'").stdout
            self.assertEqual([line.split("\t")[0] for line in offered.splitlines()],
                             [words.split()[-1]] if words != typed else [], typed)
