//! `prepare`, as far as it concerns the whole session: reading the request, routing it, and starting again.

use std::sync::Arc;

use super::conversations::Conversations;
use super::cursor::Cursor;
use super::ticket::Ticket;
use super::{Incoming, Mode, Prepared, Untouched};
use crate::base::error::Result;
use crate::log::{is_lost_page, pages_in};
use crate::model::plan::Page;

const SERVER_HELD: &str = "The server holds this request's history, so it cannot be compacted. Send the whole history \
    in each request, without previous_response_id, conversation or thread.";

impl Conversations {
    pub(super) async fn prepare(&mut self, mut incoming: Incoming) -> Result<Prepared> {
        if self.options.mode == Mode::Off && !self.is_deleted {
            return Ok(Prepared::Untouched(Untouched::default()));
        }
        if incoming.kept == 0 {
            self.cursor = Cursor::default();
        }
        self.latest.has_own_clock = incoming.own_clock;
        self.recovery.seeks_pages = true;
        let mut lines = Some(std::mem::take(&mut incoming.messages));
        let prepared = loop {
            let error = match self.attempt(&mut incoming, &mut lines).await {
                Ok(prepared) => break Ok(prepared),
                Err(error) => error,
            };
            let is_curable = self.recovery.seeks_pages && is_lost_page(&error);
            let recovered = if is_curable { self.gather_spare_pages().await } else { self.retry_after(error).await };
            if let Err(error) = recovered {
                break Err(error);
            }
        };
        self.intake.finish(prepared.is_ok());
        self.latest.has_passed_through |= !matches!(prepared, Ok(Prepared::Request(_)));
        match prepared {
            // A trial run must not be what stops the agent.
            Err(error) if self.options.mode == Mode::Shadow && !self.is_deleted => {
                self.host.warn("shadow_failed", format!("With mode \"on\" this request would have failed: {error}"));
                self.host.show_plan(None);
                Ok(Prepared::Untouched(Untouched::default()))
            }
            prepared => prepared,
        }
    }

    /// The head and the lines are taken out of the arguments once they have been read, so that is done only once.
    async fn attempt(&mut self, incoming: &mut Incoming, lines: &mut Option<String>) -> Result<Prepared> {
        self.open_main().await?;
        self.adopt_format(incoming.route);
        if let Some(head) = incoming.head.take() {
            self.intake.take_head(incoming.route.map_or_else(|| self.home.format(), Ok)?, head).await?;
        }
        let (head, has_no_history) = (self.intake.head()?, incoming.kept == 0 && lines.as_deref() == Some(""));
        let is_server_held = head.is_server_held || head.has_stored_prompt && has_no_history;
        if is_server_held {
            self.host.warn("server_held_history", SERVER_HELD.into());
        }
        // An agent may speak first, from its system prompt alone. Whether that is allowed is for its provider to say.
        if is_server_held || has_no_history && incoming.route.is_some() && head.bare_input.is_none() {
            return self.pass_through(lines.as_deref().unwrap_or_default()).await;
        }
        if let Some(text) = lines.take() {
            let (home, sides) = (&self.home, &self.sides);
            let known = |spelling: u64| {
                let mut loaded = [home].into_iter().chain(sides.iter().rev());
                loaded
                    .find_map(|conversation| conversation.state().history.spelled(spelling))
                    .map(|seen| seen.fingerprint)
            };
            self.intake.take_list(incoming.kept, text, known).await?;
        }
        let (key, alignment) = match incoming.route {
            Some(_) => {
                self.mark_old_sides().await?;
                self.route().await?
            }
            None => self.place_in_main()?,
        };
        if key.is_some() {
            self.home.journal.save().await?;
            let (guardian, is_down) = (self.home.journal.as_guardian(), self.home.journal.is_down);
            let journal = &mut self.get_mut(key).journal;
            (journal.guardian, journal.is_down) = (Some(guardian), journal.is_down || is_down);
        }
        let (session, is_main) = (self.options.id.clone(), key == self.directory().main);
        let (conversation, intake, cursor) = self.parts(key);
        if incoming.route.is_some() {
            conversation.options.host.complete = !incoming.lacks_model;
        }
        let (ticket, plan) = conversation.prepare(intake, cursor, alignment, incoming.now).await?;
        let prepared = match conversation.options.mode {
            Mode::Shadow => Prepared::Untouched(Untouched {
                ticket: Some(ticket.write(&session)),
                conversation: Some(conversation.options.id.clone()),
                patches: Vec::new(),
            }),
            _ => {
                Prepared::Request(conversation.outgoing(intake, cursor, ticket.write(&session), &plan, incoming.now)?)
            }
        };
        self.latest.request = Some(ticket);
        self.latest.unanswered = self.latest.unanswered.saturating_add(1);
        if is_main || !self.latest.has_main_plan {
            self.latest.has_main_plan = is_main;
            self.host.show_plan(Some(Arc::new(plan)));
        }
        Ok(prepared)
    }

    async fn pass_through(&mut self, lines: &str) -> Result<Prepared> {
        let redacts = self.options.host.redact && self.options.mode == Mode::On;
        let patches = if redacts { self.intake.cleaning_of(lines).await? } else { Vec::new() };
        self.host.show_plan(None);
        (self.latest.request, self.latest.has_main_plan) = (Some(Ticket::default()), false);
        let ticket = Some(Ticket::default().write(&self.options.id));
        Ok(Prepared::Untouched(Untouched { ticket, conversation: Some(self.options.id.clone()), patches }))
    }

    /// Readies the session for another attempt, in which a lost page is made up from the caller's own messages.
    async fn gather_spare_pages(&mut self) -> Result<()> {
        let lines = self.intake.all_lines().await?;
        let mut pages: Vec<_> = lines.lines().flat_map(pages_in).collect();
        if self.intake.redactor.is_on {
            let cleaned = self.intake.redactor.texts(pages.iter().map(|page| page.text.clone()).collect()).await?;
            pages.extend(cleaned.into_iter().map(Page::new));
        }
        self.recovery.spare_pages = Arc::new(pages.into_iter().map(|page| (page.key, page.text)).collect());
        self.recovery.seeks_pages = false;
        self.forget_unsaved();
        Ok(())
    }
}
