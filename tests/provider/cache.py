"""The two kinds of prompt cache. Entries never expire."""

from itertools import accumulate

from conversation import Usage, prefix_digests


class Cache:
    def __init__(self):
        self.entries = set()

    def at_breakpoints(self, seed, blocks, *, writes, lookups, minimum):
        """Entries exist only where a request wrote one, and are found only at the blocks in `lookups`."""
        digests = prefix_digests(seed, blocks)
        sizes = list(accumulate(block.tokens for block in blocks))
        read = max((sizes[at] for at in lookups if digests[at] in self.entries), default=0)
        written = [at for at in writes if sizes[at] >= minimum]
        self.entries.update(digests[at] for at in written)
        return Usage(sizes[-1], read, max([read, *(sizes[at] for at in written)]) - read)

    def automatic(self, seed, blocks, *, minimum, step):
        """Any prefix that was seen before is a hit, in whole steps, and writing is free."""
        everywhere = range(len(blocks))
        usage = self.at_breakpoints(seed, blocks, writes=everywhere, lookups=everywhere, minimum=minimum)
        return Usage(usage.input, usage.cache_read // step * step)
