# Thin calls of `cee` and pytest. Every target installs what it needs on first use.
PYTHON ?= python3
BIN := .venv/bin
CEE := $(BIN)/cee

# TEXT travels in the environment, unexpanded, so that neither make nor the shell reads it as code.
override TEXT := $(value TEXT)
export TEXT

OPTIONS = $(if $(SIM),--sim $(SIM)) $(if $(SEED),--seed $(SEED)) $(if $(filter-out 0,$(WAVES)),--waves)
BENCH = $(or $(wildcard tb/*/test_$(BLOCK).py),$(error BLOCK=$(BLOCK) has no bench under tb/))

.PHONY: sim test lint setup

sim: setup
	@$(CEE) sim $(OPTIONS) $${TEXT:+"--text=$$TEXT"}

test: setup
	$(BIN)/pytest -n auto $(OPTIONS) $(if $(BLOCK),$(BENCH))

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(CEE) lint

setup: .venv/installed
	@$(CEE) setup $(if $(filter setup,$(MAKECMDGOALS)),,>/dev/null)

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --editable '.[dev]'
	@touch $@
