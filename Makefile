# Short names for the CMake presets and the scripts in tools/. See docs/building.md.

CACHE := $(or $(WICK_CACHE_DIR),$(or $(XDG_CACHE_HOME),$(HOME)/.cache)/wick)
PYTHON := PYTHONPATH=build/python:tools "$(CACHE)/venv/bin/python"

# The Clang of the sanitizers. It is named by version, as the one on PATH may belong to any toolchain.
CLANG_VERSION ?= 14
CLANG_SUFFIX := $(if $(CLANG_VERSION),-$(CLANG_VERSION))
# Without --fresh, CMake answers a change of compiler by forgetting the preset, and with it the sanitizers.
WITH_CLANG := --fresh --log-level=WARNING -DCMAKE_CXX_COMPILER=clang++$(CLANG_SUFFIX)

# Every target is a name, and none is a file.
.PHONY: $(shell sed -n 's/^\([a-z][a-z0-9-]*\):.*/\1/p' Makefile)
# Ninja uses every core already, and the targets share one build folder.
.NOTPARALLEL:

build: configure
	cmake --build --preset release --target wick_cli

test: configure
	cmake --build --preset release
	ctest --preset release --parallel 2

run: lean-configure
	cmake --build --preset lean --target digits
	build/lean/examples/digits/digits

lint: configure lint-tools
	cmake --build --preset release --target wick_schema
	tools/lint.sh "$(CACHE)" $(FILES)

format: lint-tools
	tools/lint.sh --format "$(CACHE)" $(FILES)

python-check:
	tools/python_check.sh "$(CACHE)"

python-package:
	tools/python_check.sh --build-only "$(CACHE)"

python-torch-check: python-package venv
	$(PYTHON) -m pytest --quiet test/python

python-install-check:
	@tools/need.sh cmake ninja g++ --optional ccache
	test/python/installed.sh

kotlin-check: shared-libraries
	tools/kotlin_check.sh "$(CACHE)"

swift-check: shared-libraries
	tools/swift_check.sh

shared-libraries: configure
	cmake --build --preset release --target wick_shared wick_text_shared

ios-check:
	tools/ios_check.sh "$(CACHE)" $(CMAKE_ARGS)

workflow-check:
	tools/workflow_check.sh "$(CACHE)"

core-check:
	@tools/need.sh cmake ninja g++ arm-none-eabi-g++
	tools/core_check.sh
	tools/core_size.sh

firmware: build
	tools/firmware.sh

asan: sanitizer-tools
	cmake --preset asan $(WITH_CLANG) $(CMAKE_ARGS)
	cmake --build --preset asan
	ctest --preset asan --parallel 2

fuzz: fuzzers
	python3 tools/fuzz.py --cache "$(CACHE)/fuzz" $(ARGS)

fuzz-check: fuzzers
	python3 tools/fuzz.py --cache "$(CACHE)/fuzz" --check

fuzzers: sanitizer-tools
	cmake --preset fuzz $(WITH_CLANG) -DCMAKE_C_COMPILER=clang$(CLANG_SUFFIX) $(CMAKE_ARGS)
	cmake --build --preset fuzz --target fuzzers

tsan: sanitizer-tools
	cmake --preset tsan $(WITH_CLANG) $(CMAKE_ARGS)
	cmake --build --preset tsan --target threads_test
	TSAN_OPTIONS=halt_on_error=1 build/tsan/test/threads/threads_test --gtest_brief=1

stress: configure
	cmake --build --preset release --target wick_cli api_test soak load_scaling
	WICK_SWEEP=stacks build/test/api/api_test --gtest_brief=1 --gtest_filter='Faults.*'
	build/bench/soak
	python3 tools/damage.py test/fixtures/*.pte --copies 2000
	build/bench/load_scaling

check-all: test python-check package-check core-check firmware asan lint
check-all: python-torch-check python-install-check kotlin-check swift-check workflow-check
check-all: tsan stress fuzz-check outside-check aarch64 aarch64-bundle mobile-check
check-all: lean-check old-x86-check clang22-check gcc14-check arm-clang-check conformance examples peer

lean-check: lean-configure
	cmake --build --preset lean --target api_test
	build/lean/test/api/api_test --gtest_brief=1 --gtest_filter='*GivesPyTorchsResultsForEveryFixture*'

old-x86-check: configure
	@tools/need.sh qemu-x86_64
	cmake --build --preset release --target api_test xnnpack_test
	tools/old_x86_check.sh

clang22-check:
	@tools/need.sh cmake ninja g++ clang-22 python3 --optional ccache
	cmake --preset clang22 --log-level=WARNING $(CMAKE_ARGS)
	cmake --build --preset clang22 --target wick_cli api_test
	ctest --preset clang22 --tests-regex '^api_test$$'

gcc14-check: export WICK_GCC14_ROOT = $(CACHE)/gcc14-aarch64
gcc14-check:
	@tools/need.sh cmake ninja g++ python3 aarch64-linux-gnu-g++ qemu-aarch64 --optional ccache
	@tools/conda.sh "$$WICK_GCC14_ROOT" gxx_impl_linux-aarch64=14.3
	cmake --preset gcc14 --log-level=WARNING $(CMAKE_ARGS)
	cmake --build --preset gcc14 --target wick_cli api_test kernels_test
	ctest --preset gcc14 --parallel 2 --label-regex emulated

arm-clang-check: arm-clang-configure
	cmake --build --preset arm-clang --target kernels_test
	ctest --preset arm-clang --tests-regex kernel_table

arm-clang-configure:
	@tools/need.sh cmake ninja g++ python3 aarch64-linux-gnu-g++ clang-22 lld-22 qemu-aarch64 --optional ccache
	cmake --preset arm-clang --log-level=WARNING $(CMAKE_ARGS)

aarch64: aarch64-configure
	cmake --build --preset aarch64
	ctest --preset aarch64 --parallel 2

aarch64-bundle: aarch64-configure venv
	cmake --build --preset aarch64 --target wick_cli
	$(PYTHON) -m wick_tools.inspector.emulated --wick build/aarch64/wick

aarch64-configure:
	@tools/need.sh cmake ninja g++ python3 aarch64-linux-gnu-g++ qemu-aarch64 --optional ccache
	cmake --preset aarch64 --log-level=WARNING $(CMAKE_ARGS)

mobile-check:
	@tools/need.sh cmake ninja g++ python3 clang-14 lld-14 llvm-ar-14 armhf-sysroot qemu-arm --optional ccache
	tools/mobile_check.sh "$(CACHE)"

# The Cortex-M backend only imports tosa-tools, whose own requirements would downgrade NumPy.
fixtures: venv python-package
	$(PYTHON) -m pip install --quiet --disable-pip-version-check --no-deps tosa-tools==2026.5.0
	$(PYTHON) -m wick_tools.fixtures $(ARGS)

record: venv
	$(PYTHON) -m wick_tools.record $(ARGS)

conformance: build venv $(if $(ARGS),,inventory-check inspector-check)
	$(PYTHON) -m wick_tools.conformance --wick build/wick $(ARGS)

inventory-check: venv
	$(PYTHON) -m wick_tools.conformance.inventory

inspector-check: build venv
	cmake --build --preset release --target executor_runner
	$(PYTHON) -m wick_tools.inspector --wick build/wick

bench: python-package venv
	cmake --build --preset release --target bench_runner multiply_add_peak executor_cost
	build/bench/executor_cost
	$(PYTHON) -m bench.compare $(ARGS)

bench-arm: python-package arm-clang-configure venv
	@tools/need.sh llvm-mca-22 pkg-config
	@tools/conda.sh "$(CACHE)/qemu" qemu-execve-aarch64=10.2.2
	cmake --build --preset release --target qemu_sampler
	cmake --build --preset arm-clang --target three_runs
	$(PYTHON) -m bench.arm $(ARGS)

bench-firmware: build python-package venv
	@tools/need.sh arm-none-eabi-g++ qemu-system-arm
	$(PYTHON) -m bench.firmware

bench-python: python-package venv
	cmake --build --preset release --target python_call
	$(PYTHON) bench/python_call.py

bench-threads: configure
	cmake --build --preset release --target busy_cores
	build/bench/busy_cores $(ARGS)

examples: build python-package venv
	cmake --build --preset release --target text_test
	$(PYTHON) examples/resnet18/classify.py
	$(PYTHON) examples/minilm/similarity.py
	$(PYTHON) examples/smollm2/chat.py
	$(PYTHON) examples/whisper/transcribe.py
	$(PYTHON) -m wick_tools.text.real_cases

peer: build venv
	$(PYTHON) -m wick_tools.peer --wick build/wick

install: installable
	cmake --install build $(if $(PREFIX),--prefix "$(PREFIX)")

package: installable
	cd build && cpack

package-check: installable
	@tools/need.sh pkg-config
	test/package/installed.sh

outside-check: package
	@tools/need.sh git clang-22
	test/package/outside.sh

installable: configure
	cmake --build --preset release --target wick_installable

older: configure
	cmake --build --preset release --target api_test
	tools/older_exporters.sh "$(CACHE)" $(ARGS)

clean:
	rm -rf build build-wheel

configure:
	@tools/need.sh cmake ninja g++ python3 --optional ccache
	cmake --preset release --log-level=WARNING $(CMAKE_ARGS)

lean-configure:
	@tools/need.sh cmake ninja g++ python3 --optional ccache
	cmake --preset lean --log-level=WARNING $(CMAKE_ARGS)

venv:
	@tools/venv.sh "$(CACHE)/venv" tools/requirements.txt

sanitizer-tools:
	@tools/need.sh cmake ninja g++ clang++$(CLANG_SUFFIX) python3 --optional ccache

lint-tools:
	@tools/need.sh git clang-format-14 clang-tidy-14 shellcheck
	@tools/venv.sh "$(CACHE)/lint-venv" tools/lint-requirements.txt
