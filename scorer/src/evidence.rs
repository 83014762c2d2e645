//! How the agent has used each term, each source and each file so far. Time is counted in the assistant's turns.

use std::ops::Range;

use ebbline_text::terms::Term;
use rustc_hash::FxHashMap;

use crate::source::{Call, Effect, Kind, Source};

/// The agent is in the middle of using its last few rounds, so they stay whole.
pub const KEEP_ROUNDS: u32 = 3;

/// How often something has happened, and when it last did.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Occasions {
    pub count: u32,
    pub last: u32,
}

impl Occasions {
    fn note(&mut self, turn: u32) {
        self.count += u32::from(self.count == 0 || self.last != turn);
        self.last = turn;
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct TermUse {
    pub shape: u8,
    pub first_seen: u32,
    /// The agent wrote it before anything showed it.
    pub is_agents_own: bool,
    /// How many passages hold it.
    pub passages: u32,
    /// The agent put it into an action, a tool showed it, or somebody said it.
    pub written: Occasions,
    pub shown: Occasions,
    pub said: Occasions,
    /// How often an action used it although the recent rounds did not show it.
    pub returns: u32,
    /// The latest passage in which a tool showed it, or if none did, the latest that holds it.
    pub home: u32,
    /// The model will see it whichever passages stay.
    pub is_covered: bool,
    /// The latest passage that holds it, counted from 1.
    pub latest: u32,
}

#[derive(Debug)]
pub(crate) struct SourceUse<'a> {
    pub source: Source<'a>,
    pub turn: u32,
    /// How many times the user had spoken, and how many tokens there had been, by its end.
    pub requests: u32,
    pub tokens: u32,
    /// Its passages, as numbered across all sources.
    pub passages: Range<usize>,
    /// An action took a term from it.
    pub drawn_on: Occasions,
}

#[derive(Debug)]
pub(crate) struct PassageUse {
    pub source: usize,
    /// Where its terms are in [`Evidence::held`].
    pub terms: Range<usize>,
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct FileUse {
    pub named: Occasions,
    pub written: Occasions,
    pub drawn_on: Occasions,
}

/// The counts for one history. Its sources are numbered in the order of their arrival, and so are all their passages.
#[derive(Debug, Default)]
pub struct Evidence<'a> {
    pub(crate) turn: u32,
    /// Terms are numbered as they are met, so that later passes over them need no hashing.
    pub(crate) numbers: FxHashMap<Term, u32>,
    pub(crate) terms: Vec<TermUse>,
    /// The numbers of the terms that each passage holds.
    held: Vec<u32>,
    pub(crate) passages: Vec<PassageUse>,
    pub(crate) sources: Vec<SourceUse<'a>>,
    files: FxHashMap<Term, FileUse>,
    /// A bit for each of the last 32 turns, which is set if its action returned to a term.
    pub(crate) recent_returns: u32,
    /// The turns whose actions did.
    returns: Occasions,
    pub(crate) file_writes: Occasions,
    /// The turns after which the user spoke.
    pub(crate) requests: Occasions,
    pub(crate) tokens: u32,
}

impl<'a> Evidence<'a> {
    /// Makes room for the numbers of so many terms at once, which saves hashing them again as more are met.
    pub fn reserve(&mut self, terms: usize) {
        self.numbers.reserve(terms);
        self.held.reserve(terms);
    }

    /// Notes that the assistant starts a turn.
    pub fn start_turn(&mut self) {
        (self.turn, self.recent_returns) = (self.turn + 1, self.recent_returns << 1);
    }

    /// Takes in the next source of the history, and returns the numbers of its passages.
    pub fn add(&mut self, source: Source<'a>) -> Range<usize> {
        match (source.kind, source.call) {
            (Kind::Action, Some(call)) => self.note_action(call),
            (Kind::User, _) => self.requests.note(self.turn),
            _ => {}
        }
        self.tokens += source.tokens;
        let passages = self.passages.len()..self.passages.len() + source.passages.len();
        self.sources.push(SourceUse {
            source,
            turn: self.turn,
            requests: self.requests.count,
            tokens: self.tokens,
            passages: passages.clone(),
            drawn_on: Occasions::default(),
        });
        source.passages.iter().for_each(|terms| self.add_passage(source.kind, terms));
        passages
    }

    /// Notes that a term will be in view anyway.
    pub fn cover(&mut self, term: Term) {
        if let Some(number) = self.numbers.get(&term) {
            self.terms[*number as usize].is_covered = true;
        }
    }

    /// Whether any source holds the term.
    pub fn knows(&self, term: Term) -> bool {
        self.numbers.contains_key(&term)
    }

    /// How many turns there have been.
    pub fn turns(&self) -> u32 {
        self.turn
    }

    /// In how many turns an action used a term that the recent rounds did not show.
    pub fn turns_that_returned(&self) -> u32 {
        self.returns.count
    }

    /// The number of the source that holds a passage.
    pub fn source_of(&self, passage: usize) -> usize {
        self.passages[passage].source
    }

    fn note_action(&mut self, call: Call<'_>) {
        let writes = call.effect == Effect::WritesFiles;
        if writes {
            self.file_writes.note(self.turn);
        }
        for file in call.files {
            let file = self.files.entry(*file).or_default();
            file.named.note(self.turn);
            if writes {
                file.written.note(self.turn);
            }
        }
    }

    fn add_passage(&mut self, kind: Kind, terms: &[Term]) {
        let (passage, start, turn) = (self.passages.len() as u32, self.held.len(), self.turn);
        for term in terms {
            let number = *self.numbers.entry(*term).or_insert(self.terms.len() as u32);
            if number as usize == self.terms.len() {
                let is_agents_own = matches!(kind, Kind::Action | Kind::Reply);
                self.terms.push(TermUse { shape: term.shape(), first_seen: turn, is_agents_own, ..TermUse::default() });
            }
            let TermUse { latest, home, .. } = self.terms[number as usize];
            if latest == passage + 1 {
                continue;
            }
            let is_reused = kind == Kind::Action && latest > 0;
            if is_reused && home < passage {
                self.note_draw(self.passages[home as usize].source);
            }
            let term = &mut self.terms[number as usize];
            let last_seen = term.written.last.max(term.shown.last).max(term.said.last);
            if is_reused && last_seen + KEEP_ROUNDS < turn && last_seen > 0 {
                (term.returns, self.recent_returns) = (term.returns + 1, self.recent_returns | 1);
                self.returns.note(turn);
            }
            match kind {
                Kind::Action => term.written.note(turn),
                Kind::Output | Kind::Failure => term.shown.note(turn),
                Kind::User | Kind::Reply | Kind::Host => term.said.note(turn),
            }
            if matches!(kind, Kind::Output | Kind::Failure) || term.shown.count == 0 {
                term.home = passage;
            }
            (term.latest, term.passages) = (passage + 1, term.passages + 1);
            self.held.push(number);
        }
        self.passages.push(PassageUse { source: self.sources.len() - 1, terms: start..self.held.len() });
    }

    fn note_draw(&mut self, source: usize) {
        let used = &mut self.sources[source];
        if used.turn < self.turn && used.drawn_on.last < self.turn {
            used.drawn_on.note(self.turn);
            let file = used.source.files().first().and_then(|file| self.files.get_mut(file));
            file.into_iter().for_each(|file| file.drawn_on.note(self.turn));
        }
    }

    pub(crate) fn terms_of(&self, passage: usize) -> &[u32] {
        &self.held[self.passages[passage].terms.clone()]
    }

    /// Whether a term is scored with this passage: it has its home there, and may leave the view.
    pub(crate) fn is_scored_in(&self, number: u32, passage: usize) -> bool {
        let term = &self.terms[number as usize];
        term.home as usize == passage && !term.is_covered
    }

    /// The file of a source that the agent has named most lately.
    pub(crate) fn file_of(&self, used: &SourceUse<'a>) -> Option<FileUse> {
        used.source.files().iter().filter_map(|file| self.files.get(file)).max_by_key(|file| file.named.last).copied()
    }

    /// What has become of the name of a source's first file.
    pub(crate) fn file_name_of(&self, used: &SourceUse<'a>) -> Option<TermUse> {
        Some(self.terms[*self.numbers.get(used.source.files().first()?)? as usize])
    }
}
