//! The text of a web page.

use crate::base::words;

/// The contents of these elements are not part of a page's text.
const UNSEEN: [&str; 6] = ["script", "style", "svg", "nav", "noscript", "template"];
const INLINE: &str = "a b i em strong span code td th sup del s";
/// Only these are followed when they are hidden, since others need not be closed.
const CONTAINERS: &str = "div span section p a button form dialog aside ul table";
/// The commonest named characters, each ahead of its name. Any other stays as it is written.
const ENTITIES: &str = "&amp <lt >gt \"quot 'apos \u{a0}nbsp –ndash —mdash …hellip ‘lsquo ’rsquo “ldquo ”rdquo €euro £pound \
    ¥yen ©copy °deg ×times −minus äauml öouml üuuml ÄAuml ÖOuml ÜUuml ßszlig éeacute èegrave àagrave çccedil ñntilde";

pub(super) fn is_web_page(text: &str) -> bool {
    let start = text.trim_start_matches(['\u{feff}', ' ', '\n', '\r', '\t']).as_bytes();
    ["<!doctype html", "<html"]
        .iter()
        .any(|tag| start.get(..tag.len()).is_some_and(|own| own.eq_ignore_ascii_case(tag.as_bytes())))
}

/// What a reader of a web page sees, with a line for each block. A script may yet show what is hidden, so that is marked.
pub(super) fn page_text(html: &str) -> String {
    let (mut text, mut unseen, mut hidden) = (String::new(), None::<&str>, None);
    let mut is_comment = false;
    for piece in html.split('<').skip(1) {
        if is_comment || piece.starts_with("!--") && unseen.is_none() {
            let after = piece.split_once("-->").map(|(_, after)| after);
            is_comment = after.is_none();
            push_decoded(&mut text, after.unwrap_or_default());
            continue;
        }
        if !piece.starts_with(|first: char| first.is_ascii_alphabetic() || "/!?".contains(first)) {
            if unseen.is_none() {
                text.push('<');
                push_decoded(&mut text, piece);
            }
            continue;
        }
        let (tag, after) = piece.split_once('>').unwrap_or((piece, ""));
        let tag = Tag::read(tag);
        unseen = match unseen {
            Some(open) => Some(open).filter(|open| !(tag.closes && tag.is(open))),
            None => UNSEEN.into_iter().find(|name| tag.is(name) && !tag.closes && !tag.attributes.ends_with('/')),
        };
        if unseen.is_none() {
            hidden = tag.follow(hidden);
            tag.push_mark(&mut text);
            text.push_str(if hidden.is_some() && !after.trim().is_empty() { "(hidden) " } else { "" });
            push_decoded(&mut text, after);
        }
    }
    let lines = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
    lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}

struct Tag<'a> {
    name: &'a str,
    /// Each has a space ahead of it.
    attributes: &'a str,
    closes: bool,
}

impl<'a> Tag<'a> {
    fn read(tag: &'a str) -> Self {
        let bare = tag.trim_start_matches('/');
        let (name, attributes) = bare.split_at(bare.find([' ', '\n', '\t', '/']).unwrap_or(bare.len()));
        Self { name, attributes, closes: bare.len() < tag.len() }
    }

    fn is(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name)
    }

    /// Whether it has an attribute, and not only such a word within a value.
    fn has(&self, name: &str) -> bool {
        let mut outside_quotes = self.attributes.split('"').step_by(2).flat_map(|text| text.split([' ', '\n', '=']));
        outside_quotes.any(|word| word == name)
    }

    fn value(&self, name: &str) -> Option<&'a str> {
        Some(self.attributes.split_once(&format!(" {name}=\""))?.1.split_once('"')?.0)
    }

    /// Follows the hidden element that is open: its name, and how many of that name are open within it.
    fn follow(&self, hidden: Option<(&'a str, usize)>) -> Option<(&'a str, usize)> {
        match hidden {
            Some((name, within)) if self.is(name) && self.closes => Some((name, within.checked_sub(1)?)),
            Some((name, within)) => Some((name, within + usize::from(self.is(name)))),
            None => {
                let is_styled_away =
                    self.value("style").is_some_and(|style| style.replace(' ', "").contains("display:none"));
                (words::is_among(self.name, CONTAINERS) && (self.has("hidden") || is_styled_away))
                    .then_some((self.name, 0))
            }
        }
    }

    /// Adds what stands for the tag in the text.
    fn push_mark(&self, text: &mut String) {
        text.push_str(match (self.name, self.closes) {
            ("td" | "th", true) => " | ",
            ("del" | "s", _) => " ~~ ",
            ("sup", false) => "^",
            _ if words::is_among(self.name, INLINE) => " ",
            _ => "\n",
        });
        if self.is("input") && !matches!(self.value("type"), Some("hidden" | "password")) {
            let label = self.value("name").or(self.value("type")).unwrap_or("input");
            push_decoded(text, &format!("[{label}: {}] ", self.value("value").unwrap_or_default()));
        }
        if (self.is("option") || self.is("input")) && (self.has("selected") || self.has("checked")) {
            text.push_str("(chosen) ");
        }
    }
}

fn push_decoded(text: &mut String, encoded: &str) {
    let mut pieces = encoded.split('&');
    text.extend(pieces.next());
    for piece in pieces {
        let entity = piece.split_once(';').and_then(|(name, rest)| Some((character(name)?, rest)));
        let (character, rest) = entity.unwrap_or(('&', piece));
        text.push(character);
        text.push_str(rest);
    }
}

fn character(entity: &str) -> Option<char> {
    let Some(number) = entity.strip_prefix('#') else {
        return ENTITIES.split(' ').find_map(|known| {
            let mut letters = known.chars();
            letters.next().filter(|_| letters.as_str() == entity)
        });
    };
    let (digits, radix) = number.strip_prefix(['x', 'X']).map_or((number, 10), |digits| (digits, 16));
    char::from_u32(u32::from_str_radix(digits, radix).ok()?).filter(|character| !character.is_control())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pages_text_has_no_comments_and_shows_empty_cells_and_struck_prices() {
        let page =
            "<p>Now <!-- <b>free</b> --><del>499</del> 349<sup>99</sup></p><tr><td>Team</td><td></td><td>49</td>";
        assert_eq!(page_text(page), "Now ~~ 499 ~~ 349^99\nTeam | | 49 |");
    }

    #[test]
    fn what_is_hidden_is_marked_and_a_forms_state_is_shown() {
        let page = r#"<div hidden><div>Paid!</div>Thanks</div><p style="display: none">Declined</p>
            <p class="no hidden x">Free if < 5 kg</p><input name="mail" value="a@b.c"><input type="hidden" value="t">
            <option>Standard<option selected>Express"#;
        let lines =
            "(hidden) Paid!|(hidden) Thanks|(hidden) Declined|Free if < 5 kg|[mail: a@b.c]|Standard|(chosen) Express";
        assert_eq!(page_text(page), lines.replace('|', "\n"));
    }

    #[test]
    fn entities_are_decoded_once() {
        let page = "<p>Q&amp;A: 5&nbsp;&euro; &lt;b&gt; &#20013;&#x6587; &amp;lt; R&D; &#27; &unknown;</p>";
        assert_eq!(page_text(page), "Q&A: 5 € <b> 中文 &lt; R&D; &#27; &unknown;");
    }
}
