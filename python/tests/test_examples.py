import re
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest

from ebbline.types import Tier

EXAMPLES = Path(__file__).parents[2] / "examples"


def output_of(program):
    return subprocess.check_output([sys.executable, "-X", "utf8", EXAMPLES / program], encoding="utf-8")


@pytest.mark.parametrize("tier", sorted(set(get_args(Tier)) - {"repair", "assembly"}))
def test_each_tier_has_an_example_in_which_it_acts(tier):
    assert output_of(f"tiers/{tier}.py").startswith(f"{tier} acted")


def test_the_demo_stays_in_its_window_for_less_and_recalls_what_it_dropped():
    output = output_of("demo/agent.py")
    window, peak, whole_peak, cost, whole_cost = (
        int(number.replace(",", ""))
        for number in re.search(r"of (\S+) tokens.*Peak\D+(\S+) +(\S+)\D+(\S+) +(\S+)", output, re.DOTALL).groups()
    )
    assert peak < window < whole_peak
    assert cost < whole_cost
    assert "MIT License" in output
