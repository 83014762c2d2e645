//! The text of a web page.

use crate::base::words;

/// The contents of these elements are not part of a page's text.
const UNSEEN: [&str; 6] = ["script", "style", "svg", "nav", "noscript", "template"];
const INLINE: &str = "a b i em strong span code td th sup del s";
/// These elements need not be closed, so they end where the next block begins. The others below have no content.
const UNCLOSED: &str = "p li tr option dt dd";
const WITHOUT_CONTENT: &str = "input img br hr link meta source embed";
const SEPARATORS: [char; 5] = [' ', '\n', '\r', '\t', '/'];
const NAME_ENDS: [char; 7] = [' ', '\n', '\r', '\t', '/', '>', '='];
/// The commonest named characters, each ahead of its name. Any other stays as it is written.
const ENTITIES: &str = "&amp <lt >gt \"quot 'apos \u{a0}nbsp –ndash —mdash …hellip ‘lsquo ’rsquo “ldquo ”rdquo €euro £pound \
    ¥yen ©copy °deg ×times −minus äauml öouml üuuml ÄAuml ÖOuml ÜUuml ßszlig éeacute èegrave àagrave çccedil ñntilde";

pub(super) fn is_web_page(text: &str) -> bool {
    let text = text.trim_start_matches('\u{feff}').trim_ascii_start();
    let prologue = text.starts_with("<?xml") || text.starts_with("<!--");
    let start = text.split_once('>').filter(|_| prologue).map_or(text, |(_, rest)| rest.trim_ascii_start()).as_bytes();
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
        let (tag, after) = Tag::read(piece);
        unseen = match unseen {
            Some(open) => Some(open).filter(|open| !(tag.closes && tag.is(open))),
            None => UNSEEN.into_iter().find(|name| tag.is(name) && !tag.closes && !tag.is_empty),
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
    attributes: Vec<(&'a str, &'a str)>,
    closes: bool,
    /// Whether it ends in a slash, and so has no content.
    is_empty: bool,
}

impl<'a> Tag<'a> {
    /// Reads the tag that a text starts with, just behind its `<`. Returns it with the text that follows it.
    fn read(text: &'a str) -> (Self, &'a str) {
        let word = |text: &'a str, ends: &[char]| text.split_at(text.find(ends).unwrap_or(text.len()));
        let (name, mut rest) = word(text.trim_start_matches('/'), &NAME_ENDS);
        let mut attributes = Vec::new();
        loop {
            let next = rest.trim_start_matches(SEPARATORS);
            if next.is_empty() || next.starts_with('>') {
                let is_empty = rest[..rest.len() - next.len()].ends_with('/');
                return (
                    Self { name, attributes, closes: text.starts_with('/'), is_empty },
                    next.get(1..).unwrap_or_default(),
                );
            }
            let (attribute, after) = word(next, &NAME_ENDS);
            let value;
            (value, rest) = match after.strip_prefix('=').map(|value| (value, value.chars().next())) {
                Some((quoted, Some(quote @ ('"' | '\'')))) => quoted[1..].split_once(quote).unwrap_or_default(),
                Some((bare, _)) => word(bare, &[' ', '\n', '>']),
                None => ("", after),
            };
            attributes.push((attribute, value));
        }
    }

    fn is(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name)
    }

    fn value(&self, name: &str) -> Option<&'a str> {
        self.attributes.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| *value)
    }

    /// Follows the hidden element that is open: its name, and how many of that name are open within it.
    fn follow(&self, hidden: Option<(&'a str, usize)>) -> Option<(&'a str, usize)> {
        let goes_on =
            |(name, _): &(&str, usize)| !words::is_among(name, UNCLOSED) || words::is_among(self.name, INLINE);
        match hidden.filter(goes_on) {
            Some((name, within)) if self.is(name) && self.closes => Some((name, within.checked_sub(1)?)),
            Some((name, within)) => Some((name, within + usize::from(self.is(name)))),
            None => {
                let style = self.value("style").unwrap_or_default().replace(' ', "");
                let is_hidden = self.value("hidden").is_some() || style.contains("display:none");
                (is_hidden && !self.is_empty && !words::is_among(self.name, WITHOUT_CONTENT)).then_some((self.name, 0))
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
        if (self.is("option") || self.is("input")) && (self.value("selected").or(self.value("checked")).is_some()) {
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
    fn attributes_are_read_however_they_are_quoted() {
        let page = "<input type='password' value=hunter2><input\nname=count value='3'><p hidden>Old<p class='a hidden'>New\
            <h2 style='display:none'>Failed</h2><img hidden><b x-show=\"n > 0\" = ==>Hi</b><svg/>There";
        assert_eq!(page_text(page), "[count: 3]\n(hidden) Old\nNew\n(hidden) Failed\nHi\nThere");
    }

    #[test]
    fn entities_are_decoded_once() {
        let page = "<p>Q&amp;A: 5&nbsp;&euro; &lt;b&gt; &#20013;&#x6587; &amp;lt; R&D; &#27; &unknown;</p>";
        assert_eq!(page_text(page), "Q&A: 5 € <b> 中文 &lt; R&D; &#27; &unknown;");
    }
}
