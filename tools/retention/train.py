"""Trains the model that scores names and lines for retention, and writes its weights.

A transcript is any file that `ebbline replay` reads, gzipped or not. Its source is the part of its name ahead of `--`.
"""

import argparse
import gzip
import math
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
from numpy.typing import NDArray

# These three are limits and units of scorer/src/trees.rs.
TREES = 64
LEAVES = 16
LEAF_UNIT = 256
# Nearly all terms are never needed, so one in this many of those stands for the others.
THINNING = 12
# One missing term is enough to cause a refetch, so each of several is worth a little more than its even share.
SHARING = 0.8
# A passage adds up the chances of all its terms, so many unlikely ones would outweigh one that is in use. The odds are
# therefore raised to this power, which leaves only the usual odds as they are.
SHARPNESS = 1.5
USUAL_ODDS = 0.002
SETTINGS = {
    "objective": "cross_entropy",
    "num_leaves": LEAVES,
    "learning_rate": 0.15,
    "min_data_in_leaf": 300,
    "lambda_l2": 10,
    "max_delta_step": 2,
    "feature_fraction": 0.35,
    "seed": 0,
    "deterministic": True,
    "force_row_wise": True,
    "num_threads": 1,
    "verbose": -1,
}


@dataclass(frozen=True)
class Run:
    source: str
    names: list[str]
    features: NDArray[np.uint8]
    needs: NDArray[np.float32]
    weights: NDArray[np.float64]


def read(path: Path, program: Path) -> Run:
    text = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    done = subprocess.run([program], input=text, capture_output=True, check=False)
    if done.returncode:
        sys.exit(f"{path}: {done.stderr.decode().strip()}")
    header, _, body = done.stdout.partition(b"\n")
    names = header.decode().split()
    rows = np.frombuffer(body, [("features", "u1", len(names)), ("need", "<f4")])
    rows = rows[(rows["need"] > 0) | (np.random.default_rng(0).integers(THINNING, size=len(rows)) == 0)]
    weights = np.where(rows["need"] > 0, 1.0, THINNING)
    return Run(path.name.partition("--")[0], names, rows["features"], rows["need"] ** SHARING, weights)


def train(runs: list[Run]) -> lightgbm.Booster:
    """A source counts by the square root of its number of runs, so that the largest does not decide alone."""
    counts = Counter(run.source for run in runs)
    shares = [math.sqrt(max(counts.values()) / counts[run.source]) for run in runs]
    examples = lightgbm.Dataset(
        np.concatenate([run.features for run in runs]),
        np.concatenate([run.needs for run in runs]),
        weight=np.concatenate([run.weights * share for run, share in zip(runs, shares, strict=True)]),
        feature_name=runs[0].names,
    )
    return lightgbm.train(SETTINGS, examples, TREES)


def caught(model: lightgbm.Booster | None, runs: list[Run]) -> float:
    """The share of the needs that lies in the best tenth of the terms. With no model, the latest shown are the best."""
    features = np.concatenate([run.features for run in runs])
    scores = model.predict(features) if model else -features[:, runs[0].names.index("source_age")].astype(float)
    order = np.lexsort((np.random.default_rng(0).random(len(features)), -np.asarray(scores)))
    needs = np.concatenate([run.needs for run in runs])[order]
    terms = np.concatenate([run.weights for run in runs])[order].cumsum()
    return float(needs[terms <= terms[-1] / 10].sum() / needs.sum())


def nodes(node: dict[str, Any], names: list[str], offset: float) -> list[str]:
    """A leaf is the logarithm of a factor on the odds, and `offset` is added to it."""
    if "leaf_value" in node:
        return [str(round((node["leaf_value"] * SHARPNESS + offset) / math.log(2) * LEAF_UNIT))]
    split = f"{names[node['split_feature']]}<={math.floor(node['threshold'])}"
    return [split, *nodes(node["left_child"], names, offset), *nodes(node["right_child"], names, offset)]


def weights_text(model: lightgbm.Booster, runs: list[Run]) -> str:
    sources = ", ".join(f"{source} ({count})" for source, count in sorted(Counter(run.source for run in runs).items()))
    first, *others = (tree["tree_structure"] for tree in model.dump_model()["tree_info"])
    offsets = [(first, (1 - SHARPNESS) * math.log(USUAL_ODDS)), *((tree, 0.0) for tree in others)]
    trees = [" ".join(nodes(tree, runs[0].names, offset)) for tree, offset in offsets]
    return "\n".join([f"# `make retention` wrote this from these runs: {sources}. See docs/retention.md.", *trees, ""])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the built ebbline-retention")
    parser.add_argument("transcripts", type=Path, help="a folder of transcripts")
    parser.add_argument("weights", type=Path, help="the file to write")
    parser.add_argument("--without", default="", metavar="SOURCE", help="leave this source out of the weights")
    args = parser.parse_args()

    runs = [read(path, args.program) for path in sorted(args.transcripts.glob("*.json*"))]
    kept = [run for run in runs if run.source != args.without]
    if not any(run.needs.any() for run in kept):
        sys.exit(f"{args.transcripts}: no action in these transcripts uses anything from earlier in its run")
    model = train(kept)
    args.weights.write_text(weights_text(model, kept))
    print("Needs in the best tenth of the terms: by age alone, with the source left out, and with these weights")
    for source in sorted({run.source for run in runs if run.needs.any()}):
        own, others = [run for run in runs if run.source == source], [run for run in runs if run.source != source]
        left_out = f"{caught(train(others), own):.0%}" if any(run.needs.any() for run in others) else "-"
        print(f"{source:24}{caught(None, own):6.0%}{left_out:>6}{caught(model, own):6.0%}")


if __name__ == "__main__":
    main()
