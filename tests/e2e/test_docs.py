"""The manual: its tutorial works, its commands are accepted, and its links lead somewhere."""
import re
import shlex
import shutil

from harness import SOURCE
from manual import PAGES, ManualCase, commands_in_text, scripts_of
from released import offered


def commands_of(page):
    """The words after "heddle" from scripts and from running text."""
    lines = "".join(scripts_of(page)).replace("\\\n", "").splitlines()
    lines += commands_in_text(page)
    for line in lines:
        found = re.search(r"(?:^|\s)heddle ([a-z].*)", line)
        if found and "...]" not in line:  # That is a synopsis.
            text = found[1] + '"' * (found[1].count('"') % 2)  # A statement may go on.
            yield shlex.split(text, comments=True)


def anchors_of(page):
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
            for title in re.findall(r"(?m)^#+ (.*)", page.read_text())}


class Manual(ManualCase):
    def test_the_tutorial(self):
        prefix = self.install_on_paths()
        shutil.copy(prefix / "share/doc/heddle/examples/heat.c", self.folder)
        said = self.command("sh", "-ec", "".join(scripts_of(SOURCE / "docs/tutorial.md"))).stdout
        self.assertEqual(said.count("53.17 degrees"), 2)
        for shown in (r"residual takes \d+% of the CPU time", r" 35 +sum \+= fabs",
                      r"residual +faster", r"(?s)strip lower.* 330 +wait"):
            self.assertRegex(said, shown)
        self.assertTrue((self.folder / "heat.html").exists())

    def test_every_command_is_accepted(self):
        """--help ends the parsing, so it is put after the last option."""
        def check(words):
            end = words.index("--") if "--" in words else len(words)
            while end > 1 and words[0] == "record" and not is_option_or_value(words, end - 1):
                end -= 1
            self.assertIn("Usage:", self.heddle(*words[:end], "--help").stdout)

        def is_option_or_value(words, at):
            return all(words[i].startswith("-") or words[i - 1].startswith("-")
                       for i in range(1, at + 1))

        commands = {tuple(words) for page in PAGES for words in commands_of(page)}
        self.assertEqual({words[0] for words in commands}, set(offered("")))
        self.assert_all_pass(check, sorted(commands))

    def test_every_link_leads_somewhere(self):
        broken = []
        for page in PAGES:
            for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
                target = page.parent / (file or page.name)
                if not target.exists() or anchor and anchor not in anchors_of(target):
                    broken.append(f"{page.name}: {file}#{anchor}")
        self.assertEqual(broken, [])
