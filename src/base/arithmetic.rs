//! Arithmetic that every platform rounds alike.

/// A score as a whole number, to sort by.
pub(crate) fn rank(score: f64) -> usize {
    (score * 1024.0) as usize
}

/// The largest cap under which `sizes` add up to no more than `total`.
pub(crate) fn fair_share(mut sizes: Vec<u64>, mut total: u64) -> u64 {
    sizes.sort_by_cached_key(|size| *size as usize);
    for (done, &size) in sizes.iter().enumerate() {
        let share = total / (sizes.len() - done) as u64;
        if size > share {
            return share;
        }
        total -= size;
    }
    u64::MAX
}

/// The logarithm of a `value` of at least 1, within a few percent. The standard library's may differ between platforms.
pub(crate) fn log2(value: f64) -> f64 {
    let whole = (value as u64).max(1).ilog2();
    let excess = value / (1_u64 << whole) as f64 - 1.0;
    f64::from(whole) + excess * (4.0 - excess) / 3.0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_logarithm_is_close_to_the_true_value() {
        for exponent in (0..200).map(|tenths| f64::from(tenths) / 10.0) {
            assert!((log2(exponent.exp2()) - exponent).abs() < 0.02);
        }
    }
}
