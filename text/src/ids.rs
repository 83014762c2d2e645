//! Tells an id that was drawn at random from one that was counted or chosen.

/// Two dozen random characters switch between digits, small letters and capitals about 12 times.
const LEAST_SWITCHES: usize = 5;

/// Whether two parties are unlikely ever to have this id both. It is false for `functions.lookup:1` and `chat20260101`.
pub fn looks_random(id: &str) -> bool {
    let kind = |byte: u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let neighbours = id.as_bytes().windows(2).filter(|pair| pair.iter().all(u8::is_ascii_alphanumeric));
    neighbours.filter(|pair| kind(pair[0]) != kind(pair[1])).count() >= LEAST_SWITCHES
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counted_and_dated_ids_are_not_random() {
        let random = ["toolu_01A09q90qw90lq917835lq9", "ef44eaee-136a-40db-a51d-3c1f0afd327a", "call_KxPzqLmWvTbnRaYc"];
        assert!(random.iter().all(|id| looks_random(id)));
        let others = ["functions.lookup:1", "call_000000000017", "call_1767139200123_0", "supportchat20260101prod", ""];
        assert!(!others.iter().any(|id| looks_random(id)));
    }
}
