//! What a tier is, and what it can propose.

use super::changes::Changes;
use crate::facts::{Context, Facts, WayBack};
use crate::jobs::Order;
use crate::model::edit::Tier as TierId;
use crate::model::reason::ReasonCode;
use crate::retention::Retention;

/// One way of making room. A tier reads facts and returns values; only the planner changes the plan.
pub(crate) trait Tier: Sync {
    fn info(&self) -> TierInfo;

    /// Whether the settings and the host let the tier act, leaving aside whether there is a model to call.
    fn is_on(&self, cx: &Context<'_>) -> bool;

    /// Says what the tier would do to the view. The planner takes the proposals in order.
    fn propose(&self, facts: &Facts<'_>, terms: &Terms<'_>) -> Vec<Proposal>;

    /// Says what must be done to keep earlier edits sound or to complete them, before any new one is weighed.
    fn upkeep(&self, _facts: &Facts<'_>) -> Vec<Proposal> {
        Vec::new()
    }

    /// Says which job the tier wants to have run in the background, for a later step.
    fn background(&self, _facts: &Facts<'_>, _policy: &Policy, _is_fold_near: &dyn Fn() -> bool) -> Vec<Proposal> {
        Vec::new()
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct TierInfo {
    /// The name that its edits and its reason carry.
    pub id: TierId,
    pub stage: Stage,
    pub needs_model: bool,
    /// Where its reason stands in a plan, lowest first.
    pub listed_at: u8,
}

/// When the planner asks a tier, and against what it weighs the answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    /// The tier shortens new content before the model sees it, which costs no cache. It is asked at every step.
    Arrival,
    /// The tier is weighed on its own price, ahead of those that compete.
    Independent,
    /// The tier replaces old rounds with text that a model has written already. It beats `Clear` and `Drop`.
    Rewrite,
    /// The tier shortens old content and leaves the rounds in place. It acts only if `Drop` makes no offer.
    Clear,
    /// The tier takes old rounds out.
    Drop,
    /// The agent has to wait for the tier, so it is asked only when the others have not made room.
    LastResort,
    /// The tier adds to new content once room has been made, which costs no cache. It is asked at every step.
    Departure,
}

/// How eagerly room is made. These are the only choices of the planner's that a tier can see.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Policy {
    /// Old rounds leave for a ledger whenever that pays, and not only when the window forces them out.
    pub drops_rounds_freely: bool,
    /// Notes are kept from this request size on, unless the settings give another.
    pub notes_from_tokens: Option<u32>,
}

impl Policy {
    /// The request size from which a model is paid to write what will stand in for old rounds. Where that text waits for
    /// the window, it is ordered late, since it is wasted if the conversation ends first.
    pub(super) fn prepares_from(&self, cx: &Context<'_>) -> u32 {
        let waits_for_the_window = self.drops_rounds_freely && cx.way_back == WayBack::None;
        if waits_for_the_window { cx.budget.limit / 5 * 4 } else { cx.budget.limit / 2 }
    }
}

/// The terms on which a tier is asked.
#[derive(Clone, Copy)]
pub(crate) struct Terms<'a> {
    pub retention: &'a Retention,
    /// Why room must be made now, if it must.
    pub forced: Option<ReasonCode>,
    pub policy: &'a Policy,
}

/// The named numbers behind a reason.
pub(crate) type Figures = Vec<(&'static str, u64)>;

pub(crate) enum Proposal {
    /// The tier does not act, for this reason. A later proposal overrides it.
    Decline(ReasonCode, Figures),
    /// The tier needs the result of this job.
    Needs(Box<Order>, Figures),
    /// The tier wants edits that need no pricing.
    Act(Action),
    /// The tier offers edits, which the planner buys if they pay.
    Offer(Offer),
}

/// Edits to make now, and why.
pub(crate) struct Action {
    /// The tier that the edits are credited to.
    pub tier: TierId,
    pub code: ReasonCode,
    /// The reason to give instead if the request is still crowded afterwards.
    pub code_if_crowded: Option<ReasonCode>,
    pub figures: Figures,
    pub changes: Changes,
}

impl Action {
    pub(crate) fn new(tier: TierId, code: ReasonCode, figures: Figures, changes: Changes) -> Self {
        Self { tier, code, code_if_crowded: None, figures, changes }
    }
}

/// What the planner needs to price some edits. Sizes are in raw tokens.
pub(crate) struct Offer {
    pub tier: TierId,
    /// The first item that would change.
    pub first_change: usize,
    /// Each round that would shrink or go, with the tokens that it would lose.
    pub removed: Vec<(usize, u64)>,
    /// The size of what would stand in their place.
    pub added: u64,
    /// The edits keep the passages that are in use, and will say what the rest was worth.
    pub keeps_passages: bool,
    /// Figures of the tier's own, for its reason.
    pub figures: Figures,
    /// Writes the edits. Most offers are turned down, so this is put off until one is bought.
    pub build: Box<dyn FnOnce(&Facts<'_>) -> Changes>,
}

impl Offer {
    pub(crate) fn freed(&self) -> u64 {
        self.removed.iter().map(|(_, tokens)| tokens).sum::<u64>().saturating_sub(self.added)
    }

    pub(crate) fn accept(self, facts: &Facts<'_>, code: ReasonCode, figures: Figures) -> Action {
        Action::new(self.tier, code, figures, (self.build)(facts))
    }
}
