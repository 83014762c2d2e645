//! Tells an id that was drawn at random from one that was counted or chosen.

const SHORTEST_RUN: usize = 16;
/// Two dozen random characters switch between digits, small letters and capitals about ten times.
const LEAST_SWITCHES: usize = 5;

/// Whether two parties are unlikely ever to have this id both. It is false for `functions.lookup:1` and `SupportChat2026`.
pub fn looks_random(id: &str) -> bool {
    let mut runs = id.as_bytes().split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'-');
    runs.any(|run| run.len() >= SHORTEST_RUN && switches(run) >= LEAST_SWITCHES)
}

/// The capital that starts a word makes no switch.
fn switches(run: &[u8]) -> usize {
    let starts_word = |at: usize| matches!(run[at + 1..], [b'a'..=b'z', b'a'..=b'z', ..]);
    let kind = |at: usize| (run[at].is_ascii_digit(), run[at].is_ascii_uppercase() && !starts_word(at));
    (1..run.len()).filter(|&at| run[at - 1] != b'-' && run[at] != b'-' && kind(at - 1) != kind(at)).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counted_and_chosen_ids_are_not_random() {
        let random = ["toolu_01A09q90qw90lq917835lq9", "ef44eaee-136a-40db-a51d-3c1f0afd327a", "call_KxPzqLmWvTbnRaYc"];
        assert!(random.iter().all(|id| looks_random(id)));
        let counted = ["functions.GetUserInfo:0", "call_000000000017", "call_1767139200123_0", "call_s1t2c0", ""];
        let chosen = ["supportchat20260101prod", "CustomerSupportChatSession", "chat-2026-12-29-room-1-seat-2"];
        assert!(!counted.iter().chain(&chosen).any(|id| looks_random(id)));
    }
}
