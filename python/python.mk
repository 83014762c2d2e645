TESTS += test-python
LINTS += lint-python
DISTS += dist-python

.PHONY: python-env python

# The virtual environment, with the development tools and the SDKs that the tests use.
python-env: $(VENV)/installed

$(VENV)/installed: pyproject.toml
	test -x $(PYTHON) || python3 -m venv $(VENV)
	$(PYTHON) -m pip install --quiet 'pip>=25.1'
	$(PYTHON) -m pip install --quiet --group dev
	touch $@

# The package itself, installed in place.
python: python-env rust
	VIRTUAL_ENV=$(VENV) $(VENV)/bin/maturin develop --quiet --profile $(PROFILE)

test-python: python postgres
	$(PYTHON) -m pytest

lint-python: python-env
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/ruff check
	$(VENV)/bin/mypy

dist-python: python-env rust
	$(VENV)/bin/maturin build --release --sdist --out dist
