//! Scores a term with the boosted trees in `weights.txt`, which `make retention` writes.
//!
//! The sum is of whole numbers, so it is the same on every platform. The trees are not walked: each split that a term
//! fails rules out the leaves to its left, and the first leaf that remains is the one that a walk would reach. The
//! terms of one passage, and the passages of one source, can then share the work on its features.

use std::sync::LazyLock;

use crate::features::{LEVELS, PassageFeatures, SourceFeatures, TermFeatures};
use crate::names::{OF_THE_PASSAGE, OF_THE_SOURCE, OF_THE_TERM};

const MOST_TREES: usize = 64;
const MOST_LEAVES: usize = 16;
const TREES_PER_NUMBER: usize = u64::BITS as usize / MOST_LEAVES;
/// A leaf holds the base-2 logarithm of a factor on the odds, times this.
const LEAF_UNIT: f64 = 256.0;

/// For each tree, a bit for each leaf that can still be reached. One number holds the bits of several trees.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Reachable([u64; MOST_TREES / TREES_PER_NUMBER]);

impl Reachable {
    const ALL: Self = Self([u64::MAX; MOST_TREES / TREES_PER_NUMBER]);

    fn narrowed(mut self, by_level: &[[Self; LEVELS]], levels: &[u8]) -> Self {
        for (by_level, level) in by_level.iter().zip(levels) {
            let other = &by_level[usize::from(*level)];
            // In the WebAssembly module, `zip` would be the copy that another crate has built for size.
            for at in 0..self.0.len() {
                self.0[at] &= other.0[at];
            }
        }
        self
    }

    fn rule_out(&mut self, tree: usize, leaves: u64) {
        self.0[tree / TREES_PER_NUMBER] &= !(leaves << (tree % TREES_PER_NUMBER * MOST_LEAVES));
    }

    fn first_leaf(&self, tree: usize) -> usize {
        (self.0[tree / TREES_PER_NUMBER] >> (tree % TREES_PER_NUMBER * MOST_LEAVES)).trailing_zeros() as usize
    }
}

/// The leaves of each tree, and for each split its tree, its feature, and the levels and the leaves of its left branch.
struct Weights {
    leaves: &'static [[i16; MOST_LEAVES]],
    trees: &'static [u8],
    features: &'static [u8],
    highest_levels: &'static [u8],
    left_leaves: &'static [u16],
}

const WEIGHTS: Weights = include!(concat!(env!("OUT_DIR"), "/weights.rs"));
const _: () = assert!(WEIGHTS.leaves.len() <= MOST_TREES);

#[derive(Debug)]
pub(crate) struct Trees {
    /// What each level of each feature leaves reachable, in the order of their names.
    by_level: Vec<[Reachable; LEVELS]>,
}

pub(crate) static TREES: LazyLock<Trees> = LazyLock::new(Trees::new);

impl Trees {
    fn new() -> Self {
        let features = OF_THE_TERM.len() + OF_THE_PASSAGE.len() + OF_THE_SOURCE.len();
        let mut by_level = vec![[Reachable::ALL; LEVELS]; features];
        for (split, tree) in WEIGHTS.trees.iter().enumerate() {
            let (feature, highest) = (WEIGHTS.features[split], WEIGHTS.highest_levels[split]);
            for reachable in &mut by_level[usize::from(feature)][usize::from(highest) + 1..] {
                reachable.rule_out(usize::from(*tree), WEIGHTS.left_leaves[split].into());
            }
        }
        Self { by_level }
    }

    pub(crate) fn for_source(&self, features: &SourceFeatures) -> Reachable {
        Reachable::ALL.narrowed(&self.by_level[OF_THE_TERM.len() + OF_THE_PASSAGE.len()..], features)
    }

    pub(crate) fn for_passage(&self, source: Reachable, features: &PassageFeatures) -> Reachable {
        source.narrowed(&self.by_level[OF_THE_TERM.len()..], features)
    }

    /// The share of a refetch that having the term in view is expected to save.
    pub(crate) fn chance(&self, passage: Reachable, features: &TermFeatures) -> f64 {
        let reachable = passage.narrowed(&self.by_level, features);
        let trees = WEIGHTS.leaves.iter().enumerate();
        let sum: i32 = trees.map(|(tree, leaves)| i32::from(leaves[reachable.first_leaf(tree)])).sum();
        let odds = exp2(f64::from(sum) / LEAF_UNIT);
        odds / (1.0 + odds)
    }
}

/// A power of two, within a percent. It uses only arithmetic that every platform rounds alike, which the standard
/// library's does not promise.
fn exp2(exponent: f64) -> f64 {
    let exponent = exponent.clamp(-31.0, 31.0) + 31.0;
    let (whole, fraction) = (exponent as u32, exponent.fract());
    (1_u64 << whole) as f64 / f64::from(1_u32 << 31) * (1.0 + fraction * (2.0 + fraction) / 3.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn powers_are_close_to_the_true_values() {
        for exponent in (-100..100).map(|tenths| f64::from(tenths) / 10.0) {
            assert!((exp2(exponent) / exponent.exp2() - 1.0).abs() < 0.01);
        }
    }

    /// Walks the tree that `nodes` starts with, and returns its leaf for these levels.
    fn walk<'a>(nodes: &mut impl Iterator<Item = &'a str>, level_of: &dyn Fn(&str) -> u8) -> i32 {
        let node = nodes.next().unwrap();
        let Some((name, highest)) = node.split_once("<=") else { return node.parse().unwrap() };
        let (left, right) = (walk(nodes, level_of), walk(nodes, level_of));
        if level_of(name) <= highest.parse().unwrap() { left } else { right }
    }

    #[test]
    fn the_score_is_that_of_walking_the_trees() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let most = rng.u8(1..=LEVELS as u8);
            let levels: Vec<_> = crate::names::all().iter().map(|_| rng.u8(..most)).collect();
            let (term, rest) = levels.split_first_chunk().unwrap();
            let (passage, source) = rest.split_first_chunk().unwrap();
            let level_of = |name: &str| levels[crate::names::all().iter().position(|known| *known == name).unwrap()];
            let trees = include_str!("weights.txt").lines().filter(|line| !line.starts_with('#'));
            let sum: i32 = trees.map(|tree| walk(&mut tree.split(' '), &level_of)).sum();
            let odds = exp2(f64::from(sum) / LEAF_UNIT);
            let reachable = TREES.for_passage(TREES.for_source(source.try_into().unwrap()), passage);
            assert_eq!(TREES.chance(reachable, term), odds / (1.0 + odds));
        }
    }
}
