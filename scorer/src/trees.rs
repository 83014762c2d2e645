//! Scores a term with the boosted trees in `weights.txt`, which `make retention` writes.
//!
//! The sum is of whole numbers, so it is the same on every platform. The trees are not walked: each split that a term
//! fails rules out the leaves to its left, and the first leaf that remains is the one that a walk would reach. The
//! terms of one passage, and the passages of one source, can then share the work on its features.

use std::sync::LazyLock;

use crate::features::{self, LEVELS, OF_THE_PASSAGE, OF_THE_TERM, PassageFeatures, SourceFeatures, TermFeatures};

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

#[derive(Debug)]
pub(crate) struct Trees {
    /// What each level of each feature leaves reachable, in the order of [`features::names`].
    by_level: Vec<[Reachable; LEVELS]>,
    leaves: Vec<[i32; MOST_LEAVES]>,
    names: Vec<&'static str>,
}

pub(crate) static TREES: LazyLock<Trees> =
    LazyLock::new(|| Trees::read(include_str!("weights.txt")).expect("a test reads the weights"));

impl Trees {
    /// Each line is a tree, with a node ahead of its two branches: `feature<=level`, or a leaf's number.
    fn read(weights: &str) -> Option<Self> {
        let names = features::names();
        let mut trees = Self { by_level: vec![[Reachable::ALL; LEVELS]; names.len()], leaves: Vec::new(), names };
        for line in weights.lines().filter(|line| !line.starts_with('#')) {
            let (tree, mut leaves) = (trees.leaves.len(), Vec::new());
            trees.read_branch(tree, &mut line.split(' '), &mut leaves)?;
            leaves.resize(MOST_LEAVES, 0);
            trees.leaves.push(leaves.try_into().ok()?);
        }
        Some(trees)
    }

    fn read_branch(&mut self, tree: usize, nodes: &mut std::str::Split<'_, char>, leaves: &mut Vec<i32>) -> Option<()> {
        let node = nodes.next().filter(|_| tree < MOST_TREES && leaves.len() < MOST_LEAVES)?;
        let Some((name, highest)) = node.split_once("<=") else {
            leaves.push(node.parse().ok()?);
            return Some(());
        };
        let feature = self.names.iter().position(|known| *known == name)?;
        let first = leaves.len();
        self.read_branch(tree, nodes, leaves)?;
        let left = (1 << leaves.len()) - (1 << first);
        for reachable in self.by_level[feature].iter_mut().skip(highest.parse::<usize>().ok()? + 1) {
            reachable.rule_out(tree, left);
        }
        self.read_branch(tree, nodes, leaves)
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
        let sum: i32 = self.leaves.iter().enumerate().map(|(tree, leaves)| leaves[reachable.first_leaf(tree)]).sum();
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
            let levels: Vec<_> = features::names().iter().map(|_| rng.u8(..most)).collect();
            let (term, rest) = levels.split_first_chunk().unwrap();
            let (passage, source) = rest.split_first_chunk().unwrap();
            let level_of = |name: &str| levels[features::names().iter().position(|known| *known == name).unwrap()];
            let trees = include_str!("weights.txt").lines().filter(|line| !line.starts_with('#'));
            let sum: i32 = trees.map(|tree| walk(&mut tree.split(' '), &level_of)).sum();
            let odds = exp2(f64::from(sum) / LEAF_UNIT);
            let reachable = TREES.for_passage(TREES.for_source(source.try_into().unwrap()), passage);
            assert_eq!(TREES.chance(reachable, term), odds / (1.0 + odds));
        }
    }

    #[test]
    fn weights_for_other_features_are_refused() {
        assert!(Trees::read("shape<=1 5 7").is_some());
        assert!(Trees::read("colour<=1 5 7").is_none() && Trees::read("shape<=1 5").is_none());
    }
}
