PYTHON ?= python3
SEED ?= 0
BIN := .venv/bin
LOCK := uv pip compile --quiet --universal --python-version 3.15 --upgrade \
	--fork-strategy fewest --only-binary :all: --no-header --no-annotate

.PHONY: help book test accept serve pdf bench train lint dev lock clean

help: ## list these commands
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "make %-8s %s\n", $$1, $$2}' Makefile

book: .venv/ready ## build both editions into _build/html
	$(BIN)/python -m book.build

test: .venv/ready ## run the tests, and re-run every cell against its accepted output
	$(BIN)/python -m pytest --nbval

accept: .venv/ready ## store what the cells give now; PAGES="03-mean-field" limits it
	$(BIN)/python -m book.notebooks $(PAGES)

serve: book ## read the book, with its lab, at http://localhost:8000
	$(BIN)/python -m http.server --bind 127.0.0.1 --directory _build/html 8000

pdf: book dev ## print one PDF per edition into _build/html (needs Chromium)
	$(BIN)/python -m book.pdf

bench: dev ## time the functions and the command beside their peers, into benchmarks/timings.csv
	$(BIN)/python benchmarks/speed.py

train: ## train binarize_page's network: make train DATA=directory
	@test -n "$(DATA)" || { echo "Name the training pages: make train DATA=directory"; exit 1; }
	$(MAKE) _build/training/ready
	training/fetch_fonts.sh _build/fonts
	PYTHONPATH=code _build/training/bin/python -m training.train "$(DATA)" _build/fonts --seed $(SEED) $(OPTIONS)

lint: dev ## run ruff and mypy
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

dev: .venv/dev-ready ## add the linters, Playwright and the peers to .venv

lock: ## pin the requirements again (needs uv)
	$(LOCK) requirements.in -o requirements.txt
	$(LOCK) --no-binary pymaxflow requirements-dev.in -o requirements-dev.txt

clean: ## delete what was built
	rm -rf _build

.venv/ready: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15))' || \
		{ echo "Python 3.15 or later is needed: try make PYTHON=python3.15"; exit 1; }
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || \
		{ echo "Python's venv module is missing: on Debian, install python3-venv"; exit 1; }
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --only-binary :all: -r requirements.txt
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps --no-build-isolation -e .
	touch $@

_build/training/ready: training/requirements.txt
	$(PYTHON) -m venv _build/training
	_build/training/bin/python -m pip install --quiet --disable-pip-version-check -r $<
	touch $@

.venv/dev-ready: .venv/ready requirements-dev.txt
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -r requirements-dev.txt
	touch $@
