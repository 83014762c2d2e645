//! Bridges: short turns of the assistant's that keep our own messages from following, or leading, one of the user's.
//!
//! Many chat templates, and some providers, refuse two turns of one role in a row, or a user's turn after a tool's.

use std::sync::Arc;

use serde_json::Value;

use super::{Item, Origin, View};
use crate::base::error::Result;
use crate::model::message::{Message, Role};

/// It is in our tags, so that a reply of the model's is never taken for it.
const BRIDGE: &str = "<ebbline-note>Understood.</ebbline-note>";

/// Whether `next` may not come straight after `item`, and one of them is ours.
fn needs_a_bridge(item: &Item, next: &Item) -> bool {
    let is_ours = item.origin != Origin::Original || next.origin != Origin::Original;
    is_ours && item.message.role == Role::User && next.message.opens_a_turn()
}

impl View {
    pub(crate) fn bridge_message(&self) -> Value {
        let own = self.items.iter().filter(|item| item.origin == Origin::Original);
        self.format.assistant_message_among(BRIDGE, own.map(|item| &*item.message))
    }

    /// Whether a bridge stands wherever one is needed, and nowhere else.
    pub(crate) fn is_bridged(&self) -> bool {
        let is_needed_at = |at: usize| {
            let neighbours = at.checked_sub(1).and_then(|before| self.items.get(before)).zip(self.items.get(at + 1));
            neighbours.is_some_and(|(item, next)| needs_a_bridge(item, next))
        };
        self.items.iter().enumerate().all(|(at, item)| match item.origin {
            Origin::Bridge => is_needed_at(at),
            _ => self.items.get(at + 1).is_none_or(|next| !needs_a_bridge(item, next)),
        })
    }

    /// Puts bridges where they are needed, and takes the others out. Returns the first position that changed.
    pub(super) fn bridge(&mut self) -> Result<Option<usize>> {
        self.keeps_bridges = true;
        let message = Arc::new(Message::from_value(self.format, &self.bridge_message())?);
        let old = std::mem::take(&mut self.items);
        for item in old.iter().filter(|item| item.origin != Origin::Bridge) {
            if let Some(last) = self.items.last().filter(|last| needs_a_bridge(last, item)) {
                // It shares the index of the message of ours that it serves, so that the two come and go together.
                let index = if item.origin == Origin::Original { last.index } else { item.index };
                self.items.push(Item::new(index, Origin::Bridge, Arc::clone(&message)));
            }
            self.items.push(item.clone());
        }
        let is_same = |(old, new): &(&Item, &Item)| {
            old.origin == new.origin && old.message.fingerprint == new.message.fingerprint
        };
        let same = old.iter().zip(&self.items).take_while(is_same).count();
        Ok((same < old.len().max(self.items.len())).then_some(same))
    }
}
