# Thin calls of `cee` and pytest. Every target installs what it needs on first use.
PYTHON ?= python3
BIN := .venv/bin
CEE := $(BIN)/cee

# TEXT travels in the environment, unexpanded, so that neither make nor the shell reads it as code.
override TEXT := $(value TEXT)
export TEXT

OPTIONS = $(if $(SIM),--sim $(SIM)) $(if $(SEED),--seed $(SEED)) $(if $(RTL),--rtl="$(RTL)") $(if $(filter-out 0,$(WAVES)),--waves)
BENCH = $(or $(wildcard tb/*/test_$(BLOCK).py),$(error BLOCK=$(BLOCK) has no bench under tb/))

PYTEST = $(BIN)/pytest $(or $(WORKERS),-n auto) $(OPTIONS)
MEASURE = --coverage build/coverage --junitxml build/coverage/junit.xml --cov --cov-report json:build/coverage/python.json
# Names the sources' contents, so that a sign-off resumes only on the tree that it started on.
STATE = $(shell find rtl tb model scripts vectors *.py *.toml -type f ! -name '*.pyc' | sort | xargs cksum | cksum | cut -d' ' -f1)-$(SEED)

.PHONY: sim test coverage report signoff synth bench lint setup
.NOTPARALLEL:

sim: setup
	@$(CEE) sim $(OPTIONS) $(if $(TOP),--top $(TOP)) $${TEXT:+"--text=$$TEXT"}

test: setup
	$(if $(COVERAGE),rm -rf build/coverage build/report)
	$(PYTEST) $(if $(COVERAGE),$(MEASURE)) $(if $(BLOCK),$(BENCH))
	$(if $(COVERAGE),$(if $(BLOCK)$(SIM),,@touch build/coverage/passed-$(STATE)))

report: setup
	@$(CEE) report

coverage:
	@$(MAKE) --no-print-directory --keep-going test report COVERAGE=1

signoff: setup
	@test -e build/coverage/passed-$(STATE) || $(MAKE) --no-print-directory coverage
	@test -e build/signoff/passed-$(STATE) || { rm -rf build/signoff; \
	    $(PYTEST) -m signoff --junitxml build/signoff/junit.xml && touch build/signoff/passed-$(STATE); } || true
	-@$(CEE) mutate $(if $(SEED),--seed $(SEED))
	@$(CEE) report --signoff

synth: setup
	@$(CEE) synth --route all

bench: setup
	@$(CEE) bench --plots build/plots

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(CEE) lint

setup: .venv/installed
	@$(CEE) setup $(if $(filter setup,$(MAKECMDGOALS)),,>/dev/null)

# TORCH=cpu takes PyTorch from its makers' index of that name, and everything else from PyPI as usual.
TORCH_PIN = $(shell grep -o 'torch==[0-9.]*' pyproject.toml)
.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(if $(TORCH),$(BIN)/python -m pip install --no-deps --index-url https://download.pytorch.org/whl/$(TORCH) $(TORCH_PIN))
	$(BIN)/python -m pip install --editable '.[dev]'
	@touch $@
