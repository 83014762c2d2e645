//! The names of the features, by which the weights refer to them.

pub(crate) const OF_THE_TERM: [&str; 10] = [
    "shape",
    "since_written",
    "times_written",
    "since_shown",
    "times_shown",
    "since_said",
    "since_first_seen",
    "times_returned_to",
    "is_agents_own",
    "passages_holding",
];
/// These describe the term's home passage.
pub(crate) const OF_THE_PASSAGE: [&str; 9] = [
    "passage_since_written",
    "passage_since_shown",
    "passage_since_said",
    "passage_terms_written",
    "passage_terms",
    "passage_share_at_home",
    "passages_before",
    "passages_after",
    "neighbours_since_written",
];
/// These describe that passage's source, its file, and the run.
pub(crate) const OF_THE_SOURCE: [&str; 21] = [
    "source_kind",
    "source_effect",
    "source_size",
    "source_age",
    "source_turns_since",
    "source_tokens_since",
    "source_requests_since",
    "source_times_drawn_on",
    "source_since_drawn_on",
    "source_share_written",
    "file_times_named",
    "file_since_named",
    "file_since_shown",
    "file_since_said",
    "file_times_written",
    "file_times_drawn_on",
    "file_since_drawn_on",
    "turn",
    "since_request",
    "since_file_write",
    "recent_returns",
];

/// The names of all the features, in the order in which examples and the scorer hold them.
pub fn all() -> Vec<&'static str> {
    [&OF_THE_TERM[..], &OF_THE_PASSAGE, &OF_THE_SOURCE].concat()
}
