//! Text of ours that stands behind a message of the user's, within that message.

use super::edit::Touched;
use super::{At, Item, Slot, View, ledger};
use crate::base::error::Result;
use crate::base::substring::split_at_last;
use crate::model::edit::Tier;
use crate::model::message::Kind;

/// What parts our text from the user's where both are in one string.
const JOINT: &str = "\n\n";

impl Item {
    /// Whether text of ours may have been appended to the message.
    pub(crate) fn is_added_to(&self) -> bool {
        self.slots.iter().any(|slot| slot.replaced == Some(Tier::BringBack))
    }
}

impl View {
    /// The texts that hold passages of messages which are out of view: the ledger, and what was brought back.
    pub(crate) fn excerpting_texts(&self) -> Vec<&str> {
        let ours = self.items.iter().filter(|item| item.is_generated() || item.is_added_to());
        ours.flat_map(|item| &item.message.blocks).map(|block| block.text.as_str()).collect()
    }

    pub(super) fn append(&mut self, item: usize, text: &str, keeps_string: bool) -> Result<Option<Touched>> {
        let (dialect, before) = (self.format.dialect(), self.items[item].message.blocks.len());
        let at = At { item, block: 0 };
        let mut appended = self.items[item].message.blocks.iter().rposition(|block| block.kind == Kind::Text);
        self.change(at, |value, _| {
            let in_string = keeps_string.then(|| dialect.extend_string(value, &[JOINT, text].concat())).flatten();
            in_string.map_or_else(|| dialect.add_text(value, text), |patch| vec![patch])
        })?;
        let Item { message, slots, .. } = &mut self.items[item];
        if message.blocks.len() > before {
            appended = message.blocks.iter().rposition(|block| block.text == text);
            slots.insert(appended.unwrap_or(before), Slot { number: None, replaced: None, evicted_with: None });
        }
        appended.into_iter().for_each(|block| slots[block].replaced = Some(Tier::BringBack));
        Ok(Some(Touched { item, thinking: item + 1 }))
    }

    /// Takes our text out of a message again if it shows one of the messages that are gone. Returns whether it did.
    pub(super) fn strike_appended(&mut self, item: usize, is_gone: &dyn Fn(usize) -> bool) -> Result<bool> {
        let Some((at, block)) =
            self.blocks(item..item + 1).find(|(at, _)| self.slot(*at).replaced == Some(Tier::BringBack))
        else {
            return Ok(false);
        };
        let (block, dialect) = (block.clone(), self.format.dialect());
        let (said, ours) = block
            .text
            .split_at(split_at_last(&block.text, ledger::RECALLED).map_or(block.text.len(), |(said, _)| said.len()));
        if ledger::struck(ours, is_gone).is_none() {
            return Ok(false);
        }
        match said.strip_suffix(JOINT) {
            Some(said) => self.change(at, |value, slots| {
                slots[at.block].replaced = None;
                dialect.replace(value, &block, said)
            })?,
            None => self.remove(at)?,
        };
        Ok(true)
    }
}
