//! Turns `src/weights.txt` into tables, so that no parser is shipped and weights for other features fail the build.
//!
//! Each line is a tree, with a node ahead of its two branches: `feature<=level`, or a leaf's number.

#[path = "src/names.rs"]
mod names;

use std::error::Error;
use std::path::Path;
use std::{env, fs};

const MOST_LEAVES: usize = 16;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// There is a list for each thing that is known of a split, since lists of like numbers compress best.
#[derive(Default)]
struct Tables {
    leaves: Vec<Vec<i16>>,
    trees: Vec<usize>,
    features: Vec<usize>,
    highest_levels: Vec<u8>,
    left_leaves: Vec<u32>,
}

impl Tables {
    fn add_tree(&mut self, line: &str) -> Result<()> {
        let mut leaves = Vec::new();
        self.add_branch(&mut line.split(' '), &mut leaves)?;
        leaves.resize(MOST_LEAVES, 0);
        self.leaves.push(leaves);
        Ok(())
    }

    fn add_branch(&mut self, nodes: &mut dyn Iterator<Item = &str>, leaves: &mut Vec<i16>) -> Result<()> {
        let node = nodes.next().filter(|_| leaves.len() < MOST_LEAVES).ok_or("a tree has too few or too many nodes")?;
        let Some((name, highest)) = node.split_once("<=") else {
            leaves.push(node.parse()?);
            return Ok(());
        };
        let feature = names::all().iter().position(|known| *known == name).ok_or(format!("{name} is no feature"))?;
        let first = leaves.len();
        self.add_branch(nodes, leaves)?;
        self.trees.push(self.leaves.len());
        self.features.push(feature);
        self.highest_levels.push(highest.parse()?);
        self.left_leaves.push((1 << leaves.len()) - (1 << first));
        self.add_branch(nodes, leaves)
    }
}

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=src/weights.txt");
    let (weights, mut tables) = (fs::read_to_string("src/weights.txt")?, Tables::default());
    weights.lines().filter(|line| !line.starts_with('#')).try_for_each(|line| tables.add_tree(line))?;
    let Tables { leaves, trees, features, highest_levels, left_leaves } = tables;
    let code = format!(
        "Weights {{ leaves: &{leaves:?}, trees: &{trees:?}, features: &{features:?}, \
        highest_levels: &{highest_levels:?}, left_leaves: &{left_leaves:?} }}"
    );
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("weights.rs"), code)?)
}
