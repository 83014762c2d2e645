//! Changes to a view, together with what the host must do for them to hold.

use crate::base::json;
use crate::facts::{Context, WayBack};
use crate::model::edit::Change;
use crate::model::plan::Page;
use crate::model::reference::Ref;
use crate::recall;

#[derive(Debug, Default)]
pub(crate) struct Changes {
    pub list: Vec<Change>,
    /// The originals that the host must store.
    pub pages: Vec<Page>,
    /// The files that the changes show, and would rather show as they are now.
    pub wanted_files: Vec<String>,
    pub weighed: Option<Weighed>,
}

/// What is known of some changes only once they are written, and so was missing from their offer.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Weighed {
    /// The raw tokens that they add.
    pub added: i64,
    /// How many raw tokens would be worth carrying to keep what they take out of view.
    pub forgotten: f64,
}

impl FromIterator<Change> for Changes {
    fn from_iter<I: IntoIterator<Item = Change>>(changes: I) -> Self {
        Self { list: changes.into_iter().collect(), ..Self::default() }
    }
}

impl Changes {
    /// Has the host store a page, and returns its key.
    pub(super) fn store(&mut self, text: String) -> String {
        let page = Page::new(text);
        let key = page.key.clone();
        self.pages.push(page);
        key
    }

    /// Says where the agent can read an original, if it can. `original` is called only when a file must hold it.
    pub(super) fn way_back(
        &mut self,
        cx: &Context<'_>,
        reference: Ref,
        original: impl FnOnce() -> String,
    ) -> Option<String> {
        match cx.way_back {
            WayBack::Tool => Some(recall::invocation(&reference.to_string(), None)),
            WayBack::Files(folder) => {
                let key = self.store(original());
                Some(format!("the file {}", json::write(&format!("{}/{key}", folder.trim_end_matches('/')))))
            }
            WayBack::None => None,
        }
    }
}
