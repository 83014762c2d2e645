TESTS += test-packages
LINTS += lint-workflows

# $(call tool,PROGRAM,VERSION PATTERN,PACKAGE) links such a program from PATH, or else installs conda-forge's.
define tool
for found in $$(type -ap $1); do \
  if [[ $$($$found --version) =~ $2 ]]; then mkdir -p $(@D) && ln -sf $$found $@ && exit; fi; \
done; \
command -v micromamba >/dev/null || { echo "Please install $3 on PATH, then run make again." >&2; exit 1; }; \
micromamba create --yes --quiet --prefix $(@D:/bin=) --channel conda-forge $3
endef

# Installs every kind of package as a user would, outside the checkout.
test-packages: dist-js dist-python node chromium $(TOOLS)/node20/bin/node
	node --test --test-concurrency=1 'tests/consumers/*.test.js'

# The oldest Node.js that the package supports.
$(TOOLS)/node20/bin/node:
	$(call tool,node,^v20\.,nodejs=20)

lint-workflows: $(TOOLS)/actionlint/bin/actionlint
	$< .github/workflows/*.yml

$(TOOLS)/actionlint/bin/actionlint:
	$(call tool,actionlint,.,actionlint)
