//! The walk over a view's blocks, which every rule and tier makes at every step.
//!
//! `flat_map` would do, but takes several times as long in the wasm module, which is optimised for size.

use super::{At, Item};
use crate::message::Block;

/// The blocks from `front` up to `back`, with their places.
pub(crate) struct Blocks<'a> {
    pub(super) items: &'a [Item],
    pub(super) front: At,
    pub(super) back: At,
}

impl Blocks<'_> {
    #[inline(always)]
    fn has_more(&self) -> bool {
        self.front.item < self.back.item || self.front.item == self.back.item && self.front.block < self.back.block
    }
}

impl<'a> Iterator for Blocks<'a> {
    type Item = (At, &'a Block);

    fn next(&mut self) -> Option<Self::Item> {
        while self.has_more() {
            let (at, blocks) = (self.front, &self.items[self.front.item].message.blocks);
            if at.block < blocks.len() {
                self.front.block += 1;
                return Some((at, &blocks[at.block]));
            }
            self.front = At { item: at.item + 1, block: 0 };
        }
        None
    }
}

impl DoubleEndedIterator for Blocks<'_> {
    fn next_back(&mut self) -> Option<Self::Item> {
        while self.has_more() {
            if self.back.block > 0 {
                self.back.block -= 1;
                return Some((self.back, &self.items[self.back.item].message.blocks[self.back.block]));
            }
            let item = self.back.item - 1;
            self.back = At { item, block: self.items[item].message.blocks.len() };
        }
        None
    }
}
