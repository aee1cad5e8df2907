# Short cuts around CMake. Each first installs the Debian packages that it lacks, and says so.
# To build without root or apt, use CMake itself: see docs/installing.md.

BUILD ?= build
MINIMAL_BUILD ?= $(BUILD)-minimal
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
VERSION = $(word 3,$(shell grep "^project.heddle" CMakeLists.txt))
SANITIZING = -DCMAKE_C_COMPILER=clang -DHEDDLE_SANITIZE=address,undefined
MAKEFLAGS += --no-print-directory

.PHONY: all demo test test-tools test-sanitized sanitized test-minimal test-thorough \
    test-aarch64 fuzz lint bench packages format clean

all:
	@scripts/install-packages build
	cmake -S . -B $(BUILD) $(CMAKE_FLAGS)
	cmake --build $(BUILD) --parallel $(JOBS)

demo: all
	$(BUILD)/bin/heddle record --quiet --force -o $(BUILD)/demo.heddle -- $(BUILD)/examples/heat
	$(BUILD)/bin/heddle report $(BUILD)/demo.heddle

test-tools:
	@scripts/install-packages build test
	@scripts/install-perfetto
	@scripts/install-libomp
	@scripts/install-julia
	@scripts/install-node-tools

test: test-tools
	@$(MAKE) all CMAKE_FLAGS="-DHEDDLE_BUILD_TESTS=ON $(CMAKE_FLAGS)"
	cd $(BUILD) && ctest --output-on-failure --parallel $(JOBS) $(CTEST_FLAGS)

# With clang, under ASan and UBSan, and with a short pass of each fuzz target. To save time,
# with one kind of hook where tests would try three, with one MPI, without Perfetto's importer and
# Julia, and without the tests of how long tasks and waits take.
test-sanitized:
	@HEDDLE_HOOKS=instrument HEDDLE_MPIS=mpich $(MAKE) test BUILD=$(BUILD)-sanitized \
	    CTEST_FLAGS="-E 'timeline_export|_times|julia$(if $(UNSANITIZED),|$(UNSANITIZED))'" \
	    CMAKE_FLAGS="$(SANITIZING) $(CMAKE_FLAGS)"

# Only the build for that.
sanitized:
	@$(MAKE) all BUILD=$(BUILD)-sanitized CMAKE_FLAGS="-DHEDDLE_BUILD_TESTS=ON $(SANITIZING) $(CMAKE_FLAGS)"

# Without any optional library.
test-minimal:
	@$(MAKE) test BUILD=$(MINIMAL_BUILD) CTEST_FLAGS="-R 'test_text|test_names|test_legion' -E corpus" \
	    CMAKE_FLAGS="$(CMAKE_FLAGS) -DHEDDLE_WITH_LIBIBERTY=OFF -DHEDDLE_WITH_LZMA=OFF \
	    -DHEDDLE_WITH_SQLITE=OFF -DHEDDLE_WITH_ISAL=OFF -DHEDDLE_WITH_OTF2=OFF \
	    -DHEDDLE_WITH_MICROHTTPD=OFF -DHEDDLE_WITH_ZYDIS=OFF"

# Every seed, every cut and every failing allocation, where `make test` takes a few.
test-thorough:
	@HEDDLE_THOROUGH=1 $(MAKE) test CTEST_FLAGS="-R 'test_(chaos|damage|scale)'"

# Cross-compiled, with little optimisation to save time, and run under qemu-user.
test-aarch64:
	@scripts/install-packages aarch64
	@scripts/install-aarch64-libraries
	cmake -S . -B $(BUILD)-aarch64 -DCMAKE_TOOLCHAIN_FILE=cmake/aarch64.cmake -DCMAKE_BUILD_TYPE=None \
	    -DCMAKE_C_FLAGS=-Og -DHEDDLE_BUILD_TESTS=ON -DHEDDLE_WARNINGS_AS_ERRORS=ON
	cmake --build $(BUILD)-aarch64 --parallel $(JOBS)
	cd $(BUILD)-aarch64 && ctest --output-on-failure --parallel $(JOBS) $(CTEST_FLAGS)

fuzz: test-tools sanitized
	HEDDLE_BUILD=$(BUILD)-sanitized python3 -B tests/fuzz/campaign $(TARGETS)

lint:
	@scripts/install-packages build test lint
	@scripts/install-node-tools
	scripts/lint

bench: all
	@scripts/install-packages bench
	@scripts/install-node-tools
	cmake --build $(BUILD) --target make_job make_trace
	python3 -B bench/run.py $(BUILD) $(BENCHMARKS)

# The source archive holds what is committed.
packages:
	packaging/make-deb
	packaging/make-archive
	git archive --prefix=heddle-$(VERSION)/ -o build-archive/heddle-$(VERSION).tar.gz HEAD

format:
	@scripts/install-node-tools
	scripts/lint --format

clean:
	rm -rf $(BUILD) $(BUILD)-sanitized $(BUILD)-minimal $(BUILD)-aarch64 build-deb build-archive
