# The virtualenv and the hosts live outside the checkout, since Gemini CLI's installer copies the whole folder.
export RALPH_DEV_CACHE ?= $(HOME)/.cache/ralph-dev
BIN = $(RALPH_DEV_CACHE)/venv/bin
OFFLINE = sh tests/rig/offline.sh
HOST ?= gemini

.PHONY: test quick lint demo stress bench replay docs pictures setup setup-test

test: lint
	$(OFFLINE) $(BIN)/python -m pytest -p no:cacheprovider -q -n auto --maxprocesses 4 --dist load --maxschedchunk 1 $(ARGS)

# What needs no host and starts few processes: the rules, the plan formats and the store, without fuzzing.
quick: setup
	$(BIN)/ruff check --no-cache .
	$(BIN)/ruff format --no-cache --check .
	$(BIN)/python -m pytest -p no:cacheprovider -q -n auto --maxprocesses 4 tests/core tests/plans tests/store tests/reports \
	  --ignore tests/core/test_fuzz.py --ignore tests/core/test_state_machine.py $(ARGS)

lint: setup-test
	$(BIN)/ruff check --no-cache .
	$(BIN)/ruff format --no-cache --check .
	for platform in linux win32 darwin; do \
	  $(BIN)/mypy --platform $$platform --cache-dir "$(RALPH_DEV_CACHE)/mypy-$$platform" || exit 1; done
	$(BIN)/lint-imports --no-cache
	$(BIN)/python -m scripts.reference --check

demo: setup
	@$(OFFLINE) $(BIN)/python -m scripts.demo $(HOST)

stress: setup
	$(OFFLINE) $(BIN)/python -m tests.stress $(ARGS)

bench: setup
	$(OFFLINE) $(BIN)/python -m benchmarks $(ARGS)

# The check is passed as it was typed, and one that runs make must not get this make's variables.
unexport CHECK
replay: export REPLAY_CHECK := $(value CHECK)
replay: setup
	@env -u MAKEFLAGS -u MAKELEVEL -u REPO -u ARGS $(BIN)/python -m scripts.replay "$(REPO)" "$$REPLAY_CHECK" $(ARGS)

docs: setup
	$(BIN)/python -m scripts.reference

pictures: setup-test
	$(OFFLINE) $(BIN)/python -m scripts.pictures

setup:
	@sh scripts/setup.sh

setup-test:
	@sh scripts/setup.sh test
