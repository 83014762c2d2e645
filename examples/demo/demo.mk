.PHONY: demo

demo: python
	@$(PYTHON) examples/demo/agent.py
