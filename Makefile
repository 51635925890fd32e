CONFIG ?= rrf.yaml
PYTHON ?= python3
VENV ?= .venv

TOOLS := .tools
UV := $(TOOLS)/uv/bin/uv
# uv reads neither pip's certificates nor its local wheels unless told to.
UNCOMPILED := $(UV) pip install --quiet --system-certs --constraint requirements.lock \
	$(addprefix --find-links ,$(PIP_FIND_LINKS))
# Where Python may not write bytecode, as in many containers, every command would compile anew.
INSTALL := $(UNCOMPILED) --compile-bytecode
FINISH = $(@D)/bin/python -m compileall -q harness && touch $@
DECLARED := pyproject.toml requirements.lock
PYTEST := pytest --numprocesses auto --maxprocesses 4 --dist loadfile --max-worker-restart 0
HARNESS := $(VENV)/bin/harness

.PHONY: eval verify install test lint pytest test-extras bench bench-keys bench-check bench-clicks bench-unjudged lock
.DELETE_ON_ERROR:

eval: $(VENV)/.installed
	@$(HARNESS) eval $(CONFIG) $(if $(DATASET),--dataset $(DATASET)) \
		$(if $(filter-out 0,$(ACCEPT)),--accept) $(ARGS)

verify: $(VENV)/.installed
	@$(HARNESS) verify $(ARGS)

# make install EXTRAS=dask,torch
install: $(VENV)/.installed
	@$(if $(EXTRAS),$(INSTALL) --python $(VENV) --editable '.[$(EXTRAS)]')

test: $(VENV)/.installed-test
	@$(MAKE) --no-print-directory --jobs 2 lint pytest

lint: $(VENV)/.installed-test
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports --no-logo

pytest: $(VENV)/.installed-test
	$(VENV)/bin/$(PYTEST) $(ARGS)

test-extras: .venv-extras/.installed-extras $(TOOLS)/servers/conda-meta $(TOOLS)/firefox/conda-meta \
		$(TOOLS)/trec_eval/conda-meta
	HARNESS_SERVERS=$(abspath $(TOOLS)/servers) .venv-extras/bin/$(PYTEST) -m extras $(ARGS)

bench: .venv-bench/.installed-bench
	.venv-bench/bin/python -m benchmarks.speed $(ARGS)

bench-keys: $(VENV)/.installed
	$(VENV)/bin/python -m benchmarks.circular $(ARGS)

bench-clicks: $(VENV)/.installed
	$(VENV)/bin/python -m benchmarks.clicks $(ARGS)

bench-check: $(VENV)/.installed
	$(VENV)/bin/python -m benchmarks.corrected $(ARGS)

bench-unjudged: $(VENV)/.installed
	$(VENV)/bin/python -m benchmarks.unjudged $(ARGS)

# Pins stay as they are unless ARGS=--upgrade. The lock names no index, so any mirror serves it.
lock: $(UV)
	$(UV) pip compile pyproject.toml --quiet --system-certs --universal --python-version 3.11 \
		--all-extras --group chat-server --group notebook --group retrievers \
		--group test --group bench --no-header --no-annotate -o requirements.lock $(ARGS)

$(UV):
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "harness needs Python 3.11 or later: make PYTHON=python3.11")'
	@$(PYTHON) -m venv $(TOOLS)/uv
	@$(TOOLS)/uv/bin/pip install --quiet --disable-pip-version-check 'uv>=0.13,<0.14' >&2

%/pyvenv.cfg:
	@$(PYTHON) -m venv --without-pip $*

$(VENV)/.installed: $(DECLARED) | $(UV) $(VENV)/pyvenv.cfg
	@echo "Installing harness into $(VENV)" >&2
	@$(INSTALL) --python $(VENV) --editable . && $(FINISH)

# Tests compile the little that they import.
$(VENV)/.installed-test: $(DECLARED) | $(UV) $(VENV)/pyvenv.cfg
	$(UNCOMPILED) --python $(VENV) --editable '.[dask]' --group test && $(FINISH)

.venv-extras/.installed-extras: $(DECLARED) | $(UV) .venv-extras/pyvenv.cfg
	$(INSTALL) --python .venv-extras --editable '.[dask,documents,torch]' --group test \
		--group chat-server --group notebook --group retrievers && $(FINISH)

.venv-bench/.installed-bench: $(DECLARED) | $(UV) .venv-bench/pyvenv.cfg
	$(INSTALL) --python .venv-bench --editable . --group bench && $(FINISH)

$(TOOLS)/servers/conda-meta: PACKAGES := opensearch=3.5.0 meilisearch=1.5.1
$(TOOLS)/firefox/conda-meta: PACKAGES := firefox=157.0 geckodriver=0.37.1
$(TOOLS)/trec_eval/conda-meta: PACKAGES := trec_eval=9.0.8
$(TOOLS)/%/conda-meta:
	@command -v micromamba >/dev/null || { echo "This target needs micromamba, to install $(PACKAGES)." >&2; exit 2; }
	micromamba create --quiet --yes --prefix $(abspath $(TOOLS)/$*) --channel conda-forge $(PACKAGES)
