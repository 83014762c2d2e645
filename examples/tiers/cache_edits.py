"""Old results are deleted in the server's cache, so nothing is rewritten.

No public API takes such edits. The wire shape here is made up, for a server of your own.
"""

from scene import Json, play_until, task

from ebbline import Session
from ebbline.types import CacheEdit


def encode(request: Json, edits: list[CacheEdit]) -> Json:
    return {**request, "evict": [{"after_message": edit["message"], "results": edit["call_ids"]} for edit in edits]}


session = Session(format="anthropic", preset="classic", cache_edit_encoder=encode)
request = play_until(session, "cache_edits", task(), tool="Read")
print("On the wire:", request["evict"])
