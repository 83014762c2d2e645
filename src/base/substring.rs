//! Looks for one text in another, such as a passage in a ledger.

/// The standard search is as quick for a part below this many bytes.
const LONG_PART: usize = 32;
const PAIRS: usize = 1 << 10;

/// Does what [`str::contains`] does, but reads only a small share of `text` if `part` is long.
///
/// This is Horspool's method. The last two bytes under the part tell how far it can slide on without missing a match.
pub(crate) fn contains(text: &str, part: &str) -> bool {
    if part.len() < LONG_PART {
        return text.contains(part);
    }
    let (text, part) = (text.as_bytes(), part.as_bytes());
    let pair_before =
        |bytes: &[u8], end: usize| (usize::from(bytes[end - 2]) * 31 + usize::from(bytes[end - 1])) % PAIRS;
    let mut slides = vec![part.len() - 1; PAIRS];
    for end in 2..part.len() {
        slides[pair_before(part, end)] = part.len() - end;
    }
    let (mut end, last_pair) = (part.len(), pair_before(part, part.len()));
    while end <= text.len() {
        let pair = pair_before(text, end);
        if pair == last_pair && text[..end].ends_with(part) {
            return true;
        }
        end += slides[pair];
    }
    false
}

/// Does what [`str::rsplit_once`] does. The standard search from the end would add a kilobyte to the wasm module.
pub(crate) fn split_at_last<'a>(text: &'a str, mark: &str) -> Option<(&'a str, &'a str)> {
    let at = text.as_bytes().windows(mark.len()).rposition(|window| window == mark.as_bytes())?;
    Some((&text[..at], &text[at + mark.len()..]))
}

pub(crate) fn without_end<'a>(text: &'a str, end: &str) -> &'a str {
    text.strip_suffix(end).unwrap_or(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_the_standard_search() {
        let (mut rng, mut found) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..2_000 {
            let letters = &b"ab \ncdefgh"[..rng.usize(1..=10)];
            let text: String = (0..rng.usize(..300)).map(|_| char::from(letters[rng.usize(..letters.len())])).collect();
            let start = rng.usize(..=text.len());
            let mut part = text[start..rng.usize(start..=text.len())].to_owned();
            if rng.bool() {
                part.insert(rng.usize(..=part.len()), 'b');
            }
            assert_eq!(contains(&text, &part), text.contains(&part), "{text:?} {part:?}");
            found += usize::from(part.len() >= LONG_PART && text.contains(&part));
        }
        assert!(found > 100);
    }
}
