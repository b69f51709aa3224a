PYTHON ?= python3
PYTHON_OLD ?= python3.11
PYTHON_NEW ?= python3.14
VENV ?= .venv
BIN := $(VENV)/bin
NATIVE := $(shell find arrayx signatures backends grad -name '*.pyx' -o -name '*.px[di]' -o -name '*.h')
EXTENSIONS := arrayx_signatures.core._native arrayx_backends.cpu._kernels \
	arrayx_backends.cpu._factors arrayx_grad._tape arrayx_grad._linearization \
	arrayx._jit._recorder arrayx._jit._executor \
	arrayx_signatures.core.rewriting._detours arrayx._jit.loops._runtime

.PHONY: demo test lint benchmark check-all versions cross bundle sanitize numpy-suite array-api-tests mindspore-results generate clean

demo: $(VENV)/built
	$(BIN)/python examples/demo.py
	$(BIN)/arrayx run examples/demo.py

# Many tests start Python, which is slow if it may not save bytecode. On a simulator, collecting
# the whole suite would take longer than running the few tests that need a device.
test: $(VENV)/built $(VENV)/test-tools
	$(BIN)/python -m compileall -q -j0 arrayx signatures backends grad tests/support
	$(BIN)/python -m pytest -q -n auto $(PYTEST_ARGS)
	for kind in cuda ascend; do $(BIN)/python tests/simulate.py $$kind \
		$(BIN)/python -m pytest -q -m $$kind --hypothesis-profile=sample \
		$$(grep -rlw --include='test_*.py' $$kind tests) || exit; done

lint: $(VENV)/built $(VENV)/lint-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest --mypy-config-file pyproject.toml --concise --ignore-missing-stub \
		--ignore-disjoint-bases --ignore-unused-allowlist --allowlist tools/stubtest-allowlist.txt $(EXTENSIONS)
	$(BIN)/lint-imports

benchmark: $(VENV)/built $(VENV)/peers-tools
	$(BIN)/python benchmarks/run.py $(WORKLOADS)

check-all: lint numpy-suite $(VENV)/oracles-tools $(VENV)/neighbours-tools
	$(BIN)/python .ci/catalog
	ARRAYX_TEST_HUGE=1 $(MAKE) test PYTEST_ARGS="--slow --hypothesis-profile=thorough"
	SCIPY_ARRAY_API=1 $(BIN)/python -m pytest -q -n auto --slow tests/scipy
	bash .ci/devices $(BIN)/python quick
	$(BIN)/pip install -q transformers && $(BIN)/python .ci/gpt2
	bash .ci/installs $(BIN)/python wheel sdist git
	$(MAKE) cross
	$(if $(ARRAY_API_TESTS),$(MAKE) array-api-tests,@echo "Set ARRAY_API_TESTS to run that suite too.")

versions:
	bash .ci/versions $(PYTHON_OLD) $(PYTHON_NEW)

cross: $(VENV)/built
	$(BIN)/pip install -q "Cython>=3.3" "setuptools>=77" ziglang && bash .ci/cross $(BIN)/python

# Everything that a machine with no network needs, to check its devices. See docs/devices.md.
TARGET_PYTHON = 3.12
bundle: | $(BIN)/python
	$(BIN)/python tools/bundle/gather.py dist/bundle --python $(TARGET_PYTHON) \
		$(if $(TARGET_PLATFORM),--platform $(TARGET_PLATFORM)) --without $(WITHOUT) --also $(WITH:%='%')

sanitize: $(VENV)/built $(VENV)/test-tools
	$(BIN)/pip install -q "Cython>=3.3" && bash .ci/sanitize $(BIN)/python sample

numpy-suite: $(VENV)/built $(VENV)/test-tools
	bash .ci/numpy-suite $(BIN)/python

# ARRAY_API_TESTS is a checkout of data-apis/array-api-tests, with its array-api submodule.
# DEVICE is the default device for the run. A CUDA or Ascend one is simulated, unless SIMULATE=no.
DEVICE = cpu
KIND = $(filter cuda ascend,$(firstword $(subst :, ,$(DEVICE))))
SIMULATOR = $(if $(KIND),$(if $(filter no,$(SIMULATE)),,$(CURDIR)/tests/simulate.py $(KIND) $(abspath $(BIN))/python))
array-api-tests: $(VENV)/built
	$(BIN)/pip install -q -r $(ARRAY_API_TESTS)/requirements.txt
	cd $(ARRAY_API_TESTS) && ARRAY_API_TESTS_MODULE=arrayx.array_api ARRAY_API_TESTS_VERSION=2025.12 \
		ARRAYX_DEVICE=$(DEVICE) ARRAYX_FALLBACK=allow $(abspath $(BIN))/python $(SIMULATOR) \
		-m pytest array_api_tests -q --disable-deadline --disable-warnings \
		--xfails-file=$(CURDIR)/tests/array-api-xfails.txt $(PYTEST_ARGS)

# MindSpore needs an older NumPy, so it gets a venv of its own. FAMILIES picks some modules of cases.
mindspore-results: $(VENV)/built $(VENV)/oracles-tools
	$(PYTHON_OLD) -m venv build/mindspore
	build/mindspore/bin/pip install -q --disable-pip-version-check mindspore==2.7.0
	PYTHONPATH=tests/support $(BIN)/python -m mindspore_oracle build/mindspore/bin/python $(FAMILIES)

generate: $(VENV)/built
	$(BIN)/python tools/generate.py

clean:
	rm -rf $(VENV) build dist *.egg-info
	find arrayx signatures backends grad -name '*.so' -delete

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/built: pyproject.toml setup.py $(NATIVE) | $(BIN)/python
	$(BIN)/pip install -q --disable-pip-version-check -e .
	touch $@

# An extra's packages alone, so that adding them does not compile arrayx again.
$(VENV)/%-tools: pyproject.toml | $(BIN)/python
	$(BIN)/python -c "import tomllib; print(*tomllib.load(open('$<', 'rb'))['project']['optional-dependencies']['$*'], sep='\n')" > $@.txt
	$(BIN)/pip install -q --disable-pip-version-check -r $@.txt
	touch $@
