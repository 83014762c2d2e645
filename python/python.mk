TESTS += test-python
LINTS += lint-python
DISTS += dist-wheel dist-sdist

PYTHON_SUITES := test-python-sessions test-python-integrations test-python-gateway

.PHONY: python python-env python-package $(PYTHON_SUITES)

MATURIN := VIRTUAL_ENV=$(VENV) $(VENV)/bin/maturin

python: python-package python-env

# This target installs the development tools, and the SDKs that the tests use.
python-env: $(VENV)/has-dev-group

# This target builds the package in place. Installing it once is enough, since the install only points here.
# It waits for python-env, so that two runs of pip never overlap, unless the demo is all that is wanted.
python-package: $(VENV)/has-build-group rust $(if $(filter-out demo,$(or $(MAKECMDGOALS),test)),python-env)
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

# The suite is in parts so that they can run side by side.
test-python: $(PYTHON_SUITES)

test-python-sessions: python postgres
	$(PYTHON) -m pytest --ignore python/tests/integrations --ignore python/tests/gateway

test-python-integrations test-python-gateway: test-python-%: python postgres
	$(PYTHON) -m pytest python/tests/$*

lint-python: python-env
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/ruff check
	$(VENV)/bin/mypy

dist-wheel: $(VENV)/has-build-group rust
	$(MATURIN) build --profile $(PROFILE) --out dist

# Maturin stages both builds of the module in one place, so under `make test` one waits for the other. The wheel goes
# first, since it need not wait for pip.
python-package: $(AFTER_THE_WHEEL)

dist-sdist: $(VENV)/has-build-group rust
	$(MATURIN) sdist --out dist
