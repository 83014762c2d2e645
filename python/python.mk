TESTS += test-python
LINTS += lint-python
DISTS += dist-python

.PHONY: python python-env python-package

MATURIN := VIRTUAL_ENV=$(VENV) $(VENV)/bin/maturin

python: python-env python-package

# The development tools, and the SDKs that the tests use.
python-env: $(VENV)/has-dev-group

# The package itself, built in place. Installing it once is enough, since the install only points here.
python-package: $(VENV)/has-build-group rust
	$(MATURIN) develop --quiet --profile $(PROFILE) --group build $$([ $(VENV)/has-package -nt $< ] && echo --skip-install)
	@touch $(VENV)/has-package

$(VENV)/has-dev-group: $(VENV)/has-build-group
	$(PYTHON) -m pip install --quiet --group dev
	@touch $@

$(VENV)/has-build-group: pyproject.toml
	test -x $(PYTHON) || python3 -m venv $(VENV)
	$(PYTHON) -m pip install --quiet 'pip>=25.1'
	$(PYTHON) -m pip install --quiet --group build
	@touch $@

test-python: python postgres
	$(PYTHON) -m pytest

lint-python: python-env
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/ruff check
	$(VENV)/bin/mypy

dist-python: $(VENV)/has-build-group rust
	$(MATURIN) build --release --out dist
	$(MATURIN) sdist --out dist
