"""What the tests of the manual share."""
import re

from harness import SOURCE, Case, need_tool

PAGES = [SOURCE / "README.md", *sorted((SOURCE / "docs").glob("*.md"))]


def scripts_of(page):
    return re.findall(r"(?ms)^```sh\n(.*?)^```", page.read_text())


def commands_in_text(page):
    return re.findall(r"`(heddle [^`\n]*)`", page.read_text())


class ManualCase(Case):
    def install_on_paths(self):
        need_tool("pkg-config")
        prefix = self.install()
        packages = next(prefix.rglob("pkgconfig"))
        self.env.update(PATH=f"{prefix}/bin:{self.env['PATH']}", PKG_CONFIG_PATH=str(packages),
                        LD_LIBRARY_PATH=str(packages.parent), PREFIX=str(prefix),
                        HOME=str(self.folder))
        return prefix
