"""What another user of the machine can reach of a recording."""
import os
import pathlib
import re

from harness import AS_NOBODY, Case, children_of, each_sampler, need, need_tool, regions_program

ATTACH = """
import ctypes, os, sys
libc = ctypes.CDLL(None, use_errno=True)
for segment in sys.argv[1:]:
    for flags in (0, 0o10000):
        print(os.strerror(ctypes.get_errno()) if libc.shmat(int(segment), 0, flags) == -1 else "")
"""


class OtherUser(Case):
    @each_sampler
    def test_rings_sockets_and_temporary_files(self, sampler):
        need(os.geteuid() == 0, "root")
        need_tool("/usr/bin/python3")
        temporary = self.folder / sampler
        temporary.mkdir()
        self.env["TMPDIR"] = str(temporary)
        process = self.start_recording(regions_program(), "steady", 10, umask=0,
                                       flags=("--sampler", sampler, "--calls", "--heap"))
        process.stdout.readline()
        collector = children_of(process.pid)["heddle-collect"]

        segments = set(re.findall(r" (\d+) +/SYSV",
                                  pathlib.Path(f"/proc/{collector}/maps").read_text()))
        self.assertTrue(len(segments) > 1, "the control segment, and rings")
        said = self.command(*AS_NOBODY, "/usr/bin/python3", "-c", ATTACH, *segments, cwd="/").stdout
        self.assertEqual(said.splitlines(), ["Permission denied"] * 2 * len(segments))

        held = {os.readlink(fd) for pid in (process.pid, collector)
                for fd in pathlib.Path(f"/proc/{pid}/fd").iterdir() if fd.is_socket()}
        pairs = {f"socket:[{fields[6]}]"
                 for line in pathlib.Path("/proc/net/unix").read_text().splitlines()
                 if len(fields := line.split()) == 7}  # An eighth would be its address.
        self.assertTrue(held and held <= pairs, held - pairs)

        self.assertEqual({path.stat().st_mode & 0o777 for path in temporary.iterdir()}, {0o700})
        process.communicate()
        self.assertEqual(list(temporary.iterdir()), [])
