"""The `ebbline` command."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version

from .._errors import EbblineError
from . import inspect, replay
from .terminal import complain


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="ebbline", description="See what compaction drops, why, and at what cost.")
    parser.add_argument("--version", action="version", version=f"ebbline {version('ebbline')}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    replay.declare(commands.add_parser("replay", help=replay.__doc__, description=replay.__doc__))
    inspect.declare(commands.add_parser("inspect", help=inspect.__doc__, description=inspect.__doc__))
    arguments = parser.parse_args(argv)
    try:
        succeeded = arguments.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would try to flush again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (EbblineError, OSError) as error:
        complain(str(error))
        return 1
    except KeyboardInterrupt:
        return 130
    return 0 if succeeded else 1
