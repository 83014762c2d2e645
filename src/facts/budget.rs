//! How the window is shared out. Every share scales with the limit, and is in raw tokens.

use crate::base::error::{Error, ErrorCode, Result};
use crate::formats::head::Head;
use crate::model::profile::Profile;
use crate::model::settings::Settings;

/// This many tokens are kept for the reply of a request that sets no output limit.
const DEFAULT_RESERVE: u32 = 8_192;
/// A token of text seldom takes more of a request's body than this.
const BYTES_PER_TOKEN: u64 = 5;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Budget {
    pub window: u32,
    /// The most input that may be sent.
    pub limit: u32,
    /// The input to stay under: the limit, or the size at which the price steps up if edits can lose nothing.
    pub aim: u32,
    /// The most input that the provider may turn out to take. It is above the limit unless the user or the provider
    /// itself has given the window, since some providers let the reply's room be used for input.
    pub ceiling: u32,
    /// Whether the window is known, and not guessed from the model's name. Only then is a request over it an error.
    pub is_certain: bool,
    /// The most text that fits the server's cap on bytes.
    pub fits_body: u32,
}

impl Budget {
    /// `learnt` is the window that the provider has shown.
    pub(crate) fn new(
        settings: &Settings,
        profile: &Profile,
        head: &Head,
        learnt: Option<u32>,
        has_way_back: bool,
    ) -> Result<Self> {
        let is_certain = settings.window.or(settings.reserve).or(learnt).is_some();
        let window = settings.window.unwrap_or(profile.window).min(learnt.unwrap_or(u32::MAX));
        let reserve = match settings.reserve.or(head.output_limit) {
            Some(asked) if asked >= window && !is_certain => window / 2,
            asked => asked.unwrap_or(DEFAULT_RESERVE.min(window / 8)),
        };
        if reserve >= window {
            let message = format!("{reserve} tokens for the reply leave nothing of a window of {window}");
            let remedy = "Lower the request's output limit, or set a smaller reserve or a larger window";
            return Err(Error::new(ErrorCode::WindowTooSmall, "window", message, remedy));
        }
        let limit = (window - reserve).min(profile.max_input);
        let aim = profile.price_step.filter(|_| has_way_back).map_or(limit, |step| step.above.min(limit));
        Ok(Self {
            window,
            limit,
            aim,
            ceiling: if is_certain { limit } else { window.min(profile.max_input) },
            is_certain,
            fits_body: (profile.max_bytes / BYTES_PER_TOKEN).min(u32::MAX.into()) as u32,
        })
    }

    /// What the shares of text are taken from.
    fn room(self) -> u32 {
        self.limit.min(self.fits_body)
    }

    /// A new result above this is paged. A source file that the agent asked for should fit, where the window allows.
    pub(crate) fn large_result(self) -> u32 {
        (self.room() / 4).min(11_000 + self.room() / 100)
    }

    /// The size of a page, with the tuning in `settings`.
    pub(crate) fn page_tokens(self, settings: &Settings) -> u32 {
        let tuning = settings.tiers.page.tuning();
        let half_the_threshold = tuning.and_then(|page| Some(page.above_tokens? / 2));
        tuning
            .and_then(|page| page.page_tokens)
            .or(half_the_threshold)
            .unwrap_or(self.page())
            .clamp(16, self.batch().max(16))
    }

    /// The size of a page that the user has not tuned.
    pub(crate) fn page(self) -> u32 {
        self.large_result() / 2
    }

    /// The most that the new results of one batch may take together.
    pub(crate) fn batch(self) -> u32 {
        self.room() / 2
    }

    /// Below this size a request is left alone: there is little to save, and all of it may still be in use.
    pub(crate) fn small_request(self) -> u32 {
        (self.limit / 4).min(16_000)
    }

    /// The least that an edit which the window does not force must free of a request of `tokens`.
    pub(crate) fn worthwhile(self, tokens: u32) -> u32 {
        tokens.max(self.small_request()) / 10
    }

    /// What is still in use stays only up to this size of the request, which leaves room to go on.
    pub(crate) fn with_working_set(self) -> u32 {
        self.aim / 10 * 7
    }

    /// A forced pass aims below this, so that the next one is far off.
    pub(crate) fn after_forced_pass(self) -> u32 {
        self.aim / 4 * 3
    }

    /// The cap on a ledger's lines for calls, apart from those that are chosen for their use.
    pub(crate) fn lines(self) -> u32 {
        (self.room() / 12).min(500 + self.room() / 400)
    }

    /// The cap on the assistant's latest words in a ledger.
    pub(crate) fn words(self) -> u32 {
        (self.room() / 16).min(400 + self.room() / 400)
    }

    /// Notes are due once the assistant has said this much since the last ones.
    pub(crate) fn words_for_notes(self) -> u32 {
        (self.room() / 10).min(2_000 + self.room() / 200)
    }

    /// The cap on notes that stand beside a ledger, which has the calls and the user's words already.
    pub(crate) fn notes(self) -> u32 {
        (self.room() / 12).min(1_000 + self.room() / 400)
    }

    /// The cap on the old rounds that stay for an attachment of the user's.
    pub(crate) fn attachments(self) -> u32 {
        self.aim / 3
    }

    /// The cap on what is brought back behind one message.
    pub(crate) fn brought_back(self) -> u32 {
        (self.room() / 12).min(600)
    }

    /// The cap on all that is quoted of the user's words.
    pub(crate) fn quotes(self) -> u32 {
        self.room() / 4
    }

    /// The cap on one quoted message. A longer one is mostly pasted material.
    pub(crate) fn quote(self) -> u32 {
        (self.room() / 10).min(700 + self.room() / 500)
    }

    /// The same for the opening task and the latest request.
    pub(crate) fn long_quote(self) -> u32 {
        self.quotes() / 2
    }

    /// The cap on a summary, and on the notes.
    pub(crate) fn summary(self) -> u32 {
        (self.room() / 10).min(4_000 + self.room() / 200)
    }

    /// The cap on the files and the plan that return after a summary.
    pub(crate) fn restored(self) -> u32 {
        self.room() / 8
    }
}
