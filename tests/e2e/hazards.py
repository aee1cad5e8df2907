"""Programs that break profilers: their regions, and how they are built."""
import filecmp
import functools
import os
import shutil

from harness import BUILD, LINK_HEDDLE, build

SUDDEN = {"main": 1, "main;step": 100, "main;last": 1}
CALLER = {"main": 1, "main;plugin_load": 1, "plugin_unload": 1}

# For each command its regions; None stands for a count that differs from run to run.
HAZARDS = {
    "munmap_exit": {"main": 1},
    "munmap_exit late": {"main": 1},
    "dl_storm": {"main": 1, "plugin_one": 1196, "plugin_two": 1198, "plugin_load": None,
                 "plugin_unload": None},
    "dl_caller runpath": CALLER,
    "dl_caller default": CALLER,
    "dl_caller next": CALLER,
    "fork_threads": {"main": 1, "main;child": 20, **{f"busy_{i}": None for i in range(50)}},
    "spawn_exec": {"main": 1, "main;after_failed_exec": 1, "child": 6},
    "close_fds": {"main": 1, "main;after_close": 20000},
    "close_fds keep": {"main": 1, "main;after_close": 20000},
    "own_sigprof": {"before": 1, "main": 1},
    "own_sigprof early": {"main": 1},
    "sleep_eintr": {"main": 1, "main;inner": 1},
    **{f"sudden_end {how}": SUDDEN for how in ("exit", "_exit", "abort", "segv", "term", "kill")},
    "sudden_end thread": {**SUDDEN, "leaver": 1, "main;last;still_running": None},
    "lifecycle": {"lib_ctor": 1, "ctor": 1, "main": 1, "worker": 8, "key_dtor": 24, "at_exit": 1,
                  "dtor": 1, "lib_dtor": 1},
    "own_malloc": {"main": 1},
    "own_malloc annotate": {"main": 1, "main;allocate": 50000},
    "fibers": {"main": 1, "main;after": 1, "fiber_a": 50, "fiber_b": 50},
    "thread_churn": {"main": 1, "worker": 2000},
    "reset_signals": {"round": 4},
    "sigwait": {"work": 40},
    "full_stack": {"cramped": 100,
                   "a name that is too long for the quickest ways to write an event": 100},
    **{f"signal_stacks {way}": {"main": 1}
       for way in ("big", "small", "masked", "suspend", "guard")},
    "asan_gcc": {"work": 100},
    "asan_clang": {"work": 100},
    "tsan_gcc": {"work": 100},
}
LEAVE_REGIONS_OPEN = ("sudden_end", "spawn_exec")
# They hide nothing from the timer: it must still sample them.
STAY_SAMPLED = ("reset_signals", "sigwait", "full_stack", "own_sigprof", "asan_gcc", "asan_clang",
                "signal_stacks masked")

FOLDER = BUILD / "tests" / "hazards"
HERE = (f"-L{FOLDER}", "-Wl,--no-as-needed", f"-Wl,-rpath,{FOLDER}")
SPECIAL_BUILDS = {
    "munmap_exit": ("munmap_exit", "cc", "-louter", "-linner"),
    "lifecycle": ("lifecycle", "cc", "-llife"),
    "dl_storm": ("dl_storm", "cc", "-rdynamic"),
    "dl_caller": ("dl_caller", "cc", f"-Wl,--enable-new-dtags,-rpath,{FOLDER}/plugins"),
    "own_malloc": ("own_malloc", "cc", "-fno-builtin"),
    "full_stack": ("full_stack", "cc", "-Wl,-z,now"),
    "signal_stacks": ("signal_stacks", "cc", "-Wl,-z,now"),
    "asan_gcc": ("sanitized", "gcc", "-fsanitize=address"),
    "asan_clang": ("sanitized", "clang", "-fsanitize=address"),
    "tsan_gcc": ("sanitized", "gcc", "-fsanitize=thread"),
}


@functools.lru_cache(maxsize=None)
def build_libraries():
    (FOLDER / "plugins").mkdir(parents=True, exist_ok=True)
    for name, source, *flags in (
            ("libshim.so", "shim", *LINK_HEDDLE, "-Wl,-z,now"),
            ("plugins/plugin1.so", "plugin", "-DID=1"),
            ("plugins/plugin2.so", "plugin", "-DID=2"),
            ("libinner.so", "maphook", "-DCOUNTER=inner_unmaps"),
            ("libouter.so", "maphook", "-DCOUNTER=outer_unmaps", *HERE, "-linner"),
            ("liblife.so", "lifelib")):
        built = build(f"hazards/{source}.c", "-O1", "-shared", "-fPIC", *flags)
        # Another test may be recording the old file, and would see that it has changed.
        if not ((FOLDER / name).exists() and filecmp.cmp(built, FOLDER / name, shallow=False)):
            draft = FOLDER / f"draft-{os.getpid()}"
            shutil.copy(built, draft)
            draft.replace(FOLDER / name)


def build_hazard(name, *hooks, libraries=("-lshim",)):
    build_libraries()
    source, compiler, *flags = SPECIAL_BUILDS.get(name, (name, "cc"))
    return build(f"hazards/{source}.c", "-O1", "-fPIC", "-pie", *HERE, *flags, *hooks, *libraries,
                 compiler=compiler)
