//! Sorting through one copy of the algorithm. Every other type or comparison adds its own to the wasm module.

use std::collections::BTreeMap;

/// A stable sort.
pub(crate) fn by<T>(items: &mut [T], key: impl FnMut(&T) -> usize) {
    items.sort_by_cached_key(key);
}

/// What `collect` gives, which would sort the entries first.
pub(crate) fn map<K: Ord, V>(entries: impl IntoIterator<Item = (K, V)>) -> BTreeMap<K, V> {
    let mut map = BTreeMap::new();
    map.extend(entries);
    map
}
