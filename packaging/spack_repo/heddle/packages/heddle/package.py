import pathlib

from spack_repo.builtin.build_systems.cmake import CMakePackage

from spack.package import conflicts, depends_on, license, variant, version

# Each variant, with its switch and the package that it needs.
OPTIONAL = {
    "isal": ("ISAL", "libisal", "Read gzip faster"),
    "lzma": ("LZMA", "xz", "Read the MiniDebugInfo of Fedora and RHEL"),
    "otf2": ("OTF2", "otf2@3:", "Read and write OTF2"),
    "patching": ("ZYDIS", "zydis@4", "Trace calls without a rebuild, on x86-64"),
    "rust": ("LIBIBERTY", "libiberty+pic", "Demangle Rust's names"),
    "sql": ("SQLITE", "sqlite", "Answer SQL"),
    "viewer": ("MICROHTTPD", "libmicrohttpd", "Serve the viewer"),
}


class Heddle(CMakePackage):
    """A profiler and tracer for parallel programs: threads, fibers, OpenMP tasks and MPI ranks."""

    git = pathlib.Path(__file__).resolve().parents[5].as_uri()  # The clone that holds this recipe.

    license("Apache-2.0")

    version("main", branch="main")

    conflicts("platform=darwin")
    conflicts("platform=windows")

    depends_on("c", type="build")
    depends_on("cmake@3.16:", type="build")
    depends_on("elfutils")
    depends_on("xxhash")
    depends_on("zlib-api")
    depends_on("zstd")

    for feature, (_, needed, purpose) in OPTIONAL.items():
        variant(feature, default=True, description=purpose)
        depends_on(needed, when=f"+{feature}")

    sanity_check_is_file = ["bin/heddle", "include/heddle.h"]

    def cmake_args(self):
        return [self.define_from_variant(f"HEDDLE_WITH_{switch}", feature)
                for feature, (switch, _, _) in OPTIONAL.items()]
