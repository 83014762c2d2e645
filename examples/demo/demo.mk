.PHONY: demo

demo: python-package
	@$(PYTHON) examples/demo/agent.py
