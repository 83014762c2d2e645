//! Which message of the history each message of the caller's list is.

/// A stretch in which the list and the history go along together.
#[derive(Debug, Clone, Copy)]
struct Run {
    /// Where it starts in the list, and in the history.
    position: usize,
    index: usize,
    len: usize,
    /// The caller spells these messages as they are stored, so its own objects can be sent.
    is_alike: bool,
}

/// A list that is the whole history is one run, however long. Our own messages lie between runs.
#[derive(Debug, Default)]
pub(super) struct CallerList {
    runs: Vec<Run>,
    len: usize,
    /// The first position that does not hold the history's message of that number.
    first_detour: Option<usize>,
}

impl CallerList {
    pub(super) fn len(&self) -> usize {
        self.len
    }

    /// How much of the history the list has gone past.
    pub(super) fn covered(&self) -> usize {
        self.runs.last().map_or(0, |run| run.index + run.len)
    }

    /// Whether it goes on from a request that we returned, and so is not the whole history.
    pub(super) fn follows_a_view(&self) -> bool {
        self.first_detour.is_some()
    }

    /// Where it holds the history's message `index`, spelled as that is stored.
    pub(super) fn position_of(&self, index: usize) -> Option<usize> {
        let run = self.runs.get(self.runs.partition_point(|run| run.index + run.len <= index))?;
        (run.is_alike && run.index <= index).then(|| run.position + index - run.index)
    }

    /// Adds the history's message `index`.
    pub(super) fn push_original(&mut self, index: usize, is_alike: bool) {
        let position = self.len;
        let goes_on = |run: &Run| run.position + run.len == position && run.index + run.len == index;
        match self.runs.last_mut() {
            Some(run) if goes_on(run) && run.is_alike == is_alike => run.len += 1,
            _ => self.runs.push(Run { position, index, len: 1, is_alike }),
        }
        self.first_detour = self.first_detour.or((index != position).then_some(position));
        self.len += 1;
    }

    /// Adds a message that we made.
    pub(super) fn push_made(&mut self) {
        self.first_detour.get_or_insert(self.len);
        self.len += 1;
    }

    /// From now on, only those of the history's messages that pass the test count as spelled alike.
    pub(super) fn keep_alike(&mut self, is_alike: impl Fn(usize) -> bool) {
        let old = std::mem::take(self);
        for run in old.runs {
            (self.len..run.position).for_each(|_| self.push_made());
            (run.index..run.index + run.len)
                .for_each(|index| self.push_original(index, run.is_alike && is_alike(index)));
        }
        (self.len..old.len).for_each(|_| self.push_made());
    }

    pub(super) fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
        self.runs.truncate(self.runs.partition_point(|run| run.position < len));
        if let Some(run) = self.runs.last_mut() {
            run.len = run.len.min(len - run.position);
        }
        self.first_detour = self.first_detour.filter(|position| *position < len);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_that_has_met_a_fold_follows_a_view_even_where_the_numbers_agree_again() {
        let mut list = CallerList::default();
        list.push_made();
        [1, 2].into_iter().for_each(|index| list.push_original(index, true));
        assert!(list.follows_a_view());
        list.push_original(9, true);
        list.push_original(10, false);
        assert_eq!(
            [0, 2, 3, 9, 10, 11].map(|index| list.position_of(index)),
            [None, Some(2), None, Some(3), None, None]
        );
        list.truncate(2);
        assert_eq!((list.len(), list.covered(), list.position_of(2)), (2, 2, None));
        list.truncate(0);
        assert!(!list.follows_a_view());
    }
}
