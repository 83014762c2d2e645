"""The provider's own context management, which is off unless you ask for it."""

from scene import step, task

from ebbline import Session

session = Session(format="anthropic", tiers={"provider": {"clear_tool_uses": True}})
request = step(session, task())
print("provider acted: the request asks the server to clear old tool uses.")
print("betas:", request["betas"])
print("context_management:", request["context_management"])
