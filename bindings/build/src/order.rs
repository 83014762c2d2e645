//! `order MODULE.wasm` names each function after its place in an order that has like ones side by side, for wasm-opt to
//! sort them by. gzip finds repeats only within 32 kB, so this makes the download about 3% smaller.

use std::collections::VecDeque;
use std::error::Error;
use std::{env, fs};

use rustc_hash::{FxHashMap, FxHashSet};
use wasm_encoder::{NameMap, NameSection, Section};
use wasmparser::{Parser, Payload};

/// The module lists its most called functions first. This many stay at the front, where a call takes a byte less.
const MOST_CALLED: usize = 48;
/// Functions are compared by the runs of this many bytes that they share.
const RUN_BYTES: usize = 6;
/// A run that is in this many functions is ignored, since gzip finds it in any order.
const COMMON: usize = 60;
/// A function is chosen for its likeness to this much of the code just before it.
const RECENT_BYTES: usize = 16_000;
/// This is added to each function's length, so that tiny ones do not win by chance.
const LENGTH_BIAS: usize = 300;

fn main() -> Result<(), Box<dyn Error>> {
    let path = env::args().nth(1).ok_or("usage: order MODULE.wasm")?;
    let mut module = fs::read(&path)?;
    // The module imports nothing but functions, and those are numbered ahead of its own.
    let (mut imported, mut bodies) = (0, Vec::new());
    for payload in Parser::new(0).parse_all(&module) {
        match payload? {
            Payload::ImportSection(imports) => imported = imports.count(),
            Payload::CodeSectionEntry(body) => bodies.push(body.as_bytes()),
            _ => {}
        }
    }
    let (most_called, others) = bodies.split_at(MOST_CALLED.min(bodies.len()));
    let others = by_likeness(others).into_iter().map(|function| most_called.len() + function);
    let mut places: Vec<_> = by_likeness(most_called).into_iter().chain(others).zip(0..).collect();
    places.sort_unstable();
    let (mut names, mut section) = (NameMap::new(), NameSection::new());
    places.into_iter().for_each(|(function, place)| names.append(imported + function as u32, &format!("{place:05}")));
    section.functions(&names);
    section.append_to(&mut module);
    Ok(fs::write(path, module)?)
}

/// Returns the positions in `bodies`, in an order in which each is as like those before it as any that is left.
fn by_likeness(bodies: &[&[u8]]) -> Vec<usize> {
    let runs: Vec<FxHashSet<&[u8]>> = bodies.iter().map(|body| body.windows(RUN_BYTES).collect()).collect();
    let mut holders: FxHashMap<&[u8], Vec<usize>> = FxHashMap::default();
    for (function, runs) in runs.iter().enumerate() {
        runs.iter().for_each(|run| holders.entry(run).or_default().push(function));
    }
    holders.retain(|_, holders| (2..COMMON).contains(&holders.len()));

    // These count the recent functions that have each run, and each function's runs that are recent.
    let (mut recent_runs, mut shared) = (FxHashMap::<&[u8], isize>::default(), vec![0_isize; bodies.len()]);
    let mut count = |function: usize, change: isize, shared: &mut [isize]| {
        for (run, holders) in runs[function].iter().filter_map(|run| holders.get_key_value(run)) {
            let recent = recent_runs.entry(run).or_default();
            let became_recent = isize::from(*recent + change > 0) - isize::from(*recent > 0);
            *recent += change;
            holders.iter().filter(|_| became_recent != 0).for_each(|holder| shared[*holder] += became_recent);
        }
    };
    let (mut left, mut order, mut recent) = (Vec::from_iter(0..bodies.len()), Vec::new(), VecDeque::new());
    let likeness =
        |function: usize, shared: &[isize]| 10_000 * shared[function] as usize / (bodies[function].len() + LENGTH_BIAS);
    while let Some(best) = (0..left.len()).max_by_key(|at| likeness(left[*at], &shared)) {
        let function = left.remove(best);
        order.push(function);
        recent.push_back(function);
        count(function, 1, &mut shared);
        while recent.len() > 1 && recent.iter().map(|function| bodies[*function].len()).sum::<usize>() > RECENT_BYTES {
            recent.pop_front().into_iter().for_each(|oldest| count(oldest, -1, &mut shared));
        }
    }
    order
}
