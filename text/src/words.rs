//! The words of a text as a search matches them: hashed, in lower case and stemmed.

use rustc_hash::FxHashSet;
use xxhash_rust::xxh3::xxh3_64;

use super::stemming::{SHORTEST_STEM, STEM_LETTERS, folded, is_accent, stem, without_leading_zeros, without_prefix};

/// From these lengths on, a word may be several that are joined. German nouns start with a capital.
const SHORTEST_JOINED_NOUN: usize = 12;
const SHORTEST_JOINED: usize = 15;
const LONGEST_JOINED: usize = 40;
const MOST_GROUPS: usize = 4;
/// From these lengths on, a hash is also matched by its first characters, and a number by its last digits.
const SHORTEST_HASH: usize = 8;
const SHORTEST_LONG_NUMBER: usize = 9;
const ABBREVIATED: usize = 7;

/// Whether a character belongs to a script that has no spaces between its words, or no space ahead of their endings.
pub fn is_unspaced(letter: char) -> bool {
    matches!(letter, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}')
        || matches!(letter, '\u{3040}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}')
}

/// Returns a hash for each word, in order. A compound name counts as a whole and by its parts, and unspaced text by
/// each character and each pair of them.
pub fn stems(text: &str) -> Vec<u32> {
    hashed(text, false)
}

/// The same, with what a word may be made of, as "Reisekrankenversicherung" and "500mg" are.
pub fn stems_to_find_by(text: &str) -> Vec<u32> {
    hashed(text, true)
}

/// The first of each stem, in order.
#[inline]
pub fn distinct(mut stems: Vec<u32>) -> Vec<u32> {
    let mut seen = FxHashSet::default();
    stems.retain(|stem| seen.insert(*stem));
    stems
}

fn hashed(text: &str, looks_within: bool) -> Vec<u32> {
    let (mut stems, mut lower) = (Vec::with_capacity(text.len() / 5), String::new());
    let mut add = |word: &str, is_stemmed: bool| {
        let word = without_leading_zeros(folded(word, &mut lower));
        for form in [Some(word), without_prefix(word)].into_iter().flatten() {
            stems.push(xxh3_64(if is_stemmed { stem(form) } else { form }.as_bytes()) as u32);
        }
    };
    let mut rest = text;
    while let Some(word) = next_word(&mut rest) {
        visit_forms(word, looks_within, &mut add);
        with_its_groups(word, rest).into_iter().for_each(|number| add(&number, false));
    }
    visit_ends_of_long_numbers(text, &mut |digits| add(digits, false));
    let mixed = if text.is_ascii() { "" } else { text };
    for run in mixed.split(|letter| !is_unspaced(letter)).filter(|run| !run.is_empty()) {
        let starts: Vec<_> = run.char_indices().map(|(at, _)| at).chain([run.len()]).collect();
        starts.windows(2).chain(starts.windows(3)).for_each(|span| add(&run[span[0]..span[span.len() - 1]], false));
    }
    stems
}

/// Visits a word and its parts, and says of each whether it is to be stemmed.
fn visit_forms(word: &str, looks_within: bool, visit: &mut dyn FnMut(&str, bool)) {
    let first = word.as_bytes()[0];
    let is_compound =
        first.is_ascii_digit() || word.bytes().skip(1).any(|byte| byte.is_ascii() && !byte.is_ascii_lowercase());
    let is_plain = !is_compound || word.bytes().all(|byte| byte.is_ascii_uppercase());
    visit(word, is_plain);
    let shortest_joined = if first.is_ascii_uppercase() { SHORTEST_JOINED_NOUN } else { SHORTEST_JOINED };
    if looks_within && !is_compound && (shortest_joined..=LONGEST_JOINED).contains(&word.len()) {
        let starts = word.char_indices().skip(SHORTEST_STEM).take_while(|(at, _)| at + STEM_LETTERS <= word.len());
        starts.filter(|(_, letter)| letter.is_ascii()).for_each(|(at, _)| visit(&word[at..], true));
    }
    if is_plain {
        return;
    }
    // People write a brand such as "iPhone" in lower case too.
    if word.bytes().all(|byte| byte.is_ascii_alphabetic()) {
        visit(word, true);
    }
    let within: &mut dyn Iterator<Item = &str> = match looks_within {
        true if is_a_hash(word) => return visit(&word[..ABBREVIATED], false),
        true => &mut pieces(word),
        false => &mut parts(word),
    };
    within.filter(|piece| piece.len() < word.len()).for_each(|piece| visit(piece, true));
}

/// "4,350" is also 4350. `rest` is what follows the word.
fn with_its_groups(word: &str, mut rest: &str) -> Option<String> {
    let is_group = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    (word.len() <= 3 && is_group(word)).then_some(())?;
    let mut groups = std::iter::from_fn(|| {
        let (group, after) = rest.strip_prefix([',', '.', '\'', '\u{a0}', '\u{202f}'])?.split_at_checked(3)?;
        rest = after;
        (is_group(group) && !after.starts_with(|next: char| next.is_ascii_digit())).then_some(group)
    });
    let start = [word, groups.next()?].concat();
    Some(groups.take(MOST_GROUPS).fold(start, |number, group| number + group))
}

fn is_a_hash(word: &str) -> bool {
    let is_hexadecimal = word.bytes().all(|byte| byte.is_ascii_hexdigit());
    word.len() >= SHORTEST_HASH && is_hexadecimal && word.bytes().any(|byte| byte.is_ascii_lowercase())
}

/// A telephone or account number is written in groups or without, and with a country's code or without. Its last digits
/// are the same in all those ways.
fn visit_ends_of_long_numbers(text: &str, visit: &mut dyn FnMut(&str)) {
    let mut digits = String::new();
    for byte in text.bytes().chain([0]) {
        if byte.is_ascii_digit() {
            digits.push(byte.into());
        } else if !digits.is_empty() && !b" -()".contains(&byte) {
            if digits.len() >= SHORTEST_LONG_NUMBER {
                visit(&digits[digits.len() - ABBREVIATED..]);
            }
            digits.clear();
        }
    }
}

/// Whether a word is in a list whose words are set apart by spaces, whatever its case.
pub fn is_among(word: &str, list: &str) -> bool {
    list.as_bytes().split(|byte| *byte == b' ').any(|listed| listed.eq_ignore_ascii_case(word.as_bytes()))
}

/// Takes the next word of a spaced script off the start of `rest`.
fn next_word<'a>(rest: &mut &'a str) -> Option<&'a str> {
    let (text, mut start, mut end) = (*rest, 0, 0);
    while let Some(&byte) = text.as_bytes().get(end) {
        let (is_in_word, len) = if byte.is_ascii() {
            (byte.is_ascii_alphanumeric() || byte == b'_', 1)
        } else {
            let letter = text[end..].chars().next()?;
            (letter.is_alphanumeric() && !is_unspaced(letter) || is_accent(letter), letter.len_utf8())
        };
        if !is_in_word && start < end {
            break;
        }
        end += len;
        start = if is_in_word { start } else { end };
    }
    *rest = &text[end..];
    (start < end).then(|| &text[start..end])
}

/// The parts of a name such as `max_tokens` or `readFile`.
pub fn parts(name: &str) -> impl Iterator<Item = &str> {
    let continues = |one: &u8, next: &u8| !(one.is_ascii_lowercase() && next.is_ascii_uppercase());
    let humps = name.split('_').flat_map(move |part| part.as_bytes().chunk_by(continues));
    humps.filter_map(|part| str::from_utf8(part).ok())
}

/// The same, and apart too where letters and digits meet, as in `LH441`, and behind an acronym, as in `XMLParser`.
fn pieces(name: &str) -> impl Iterator<Item = &str> {
    let mut rest = name;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches('_');
        let bytes = rest.as_bytes();
        let starts_anew = |at: &usize| {
            let (one, next) = (bytes[at - 1], bytes[*at]);
            let opens_a_word = one.is_ascii_lowercase() || bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase);
            next == b'_' || one.is_ascii_digit() != next.is_ascii_digit() || next.is_ascii_uppercase() && opens_a_word
        };
        let piece;
        (piece, rest) = rest.split_at((1..bytes.len()).find(starts_anew).unwrap_or(bytes.len()));
        (!piece.is_empty()).then_some(piece)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn forms_of_one_word_match() {
        for forms in [
            &["allergy", "Allergies", "allergic", "ALLERGY"][..],
            &["ship", "ships", "shipped", "shipping"],
            &["price", "prices", "priced", "pricing"],
            &["city", "cities"],
            &["Договор", "договора", "договоре"],
            &["склад", "складе", "складом"],
            &["Rechnung", "Rechnungen"],
            &["Müller", "Mu\u{308}ller", "muller"],
            &["İzmir", "izmir"],
            &["Łódź", "lodz"],
            &["Weiß", "Weiss"],
            &["Ρόδος", "ΡΟΔΟΣ", "ροδος"],
            &["Nguyễn", "Nguyen"],
            &["أحمد", "احمد"],
            &["حَجْز", "حجز"],
            &["77341", "٧٧٣٤١", "７７３４１"],
            &["किताब", "किताबें"],
            &["कमरा", "कमरे"],
        ] {
            assert!(forms.iter().all(|form| stems(form) == stems(forms[0])), "{forms:?}");
        }
    }

    #[test]
    fn a_word_is_found_behind_its_prefix() {
        for (joined, word) in [("للمستودع", "مستودع"), ("במחסן", "מחסן")] {
            assert!(stems(joined).contains(&stems(word)[0]), "{joined}");
        }
    }

    #[test]
    fn a_long_number_is_found_however_it_is_grouped() {
        for (one, other) in
            [("+1 (415) 555-0132", "4155550132"), ("DE89 3704 0044 0532 0130 00", "DE89370400440532013000")]
        {
            assert_eq!(stems(one).last(), stems(other).last());
        }
    }

    #[test]
    fn numbers_and_compound_names_stay_apart() {
        for (one, other) in [("10420017", "10420018"), ("session_open", "session_close"), ("ORDER1042", "ORDER1043")] {
            assert_ne!(stems(one)[0], stems(other)[0]);
        }
    }

    #[test]
    fn a_text_is_found_by_a_part_of_it() {
        for (text, part) in [
            ("max_retries", "retry"),
            ("9fceb02d0ae598e95dc970b74767f19372d61af8", "9fceb02"),
            ("INV0048213", "48213"),
            ("LH441", "441"),
            ("5mg", "mg"),
            ("parseXMLDocument", "XML"),
            ("+1 (415) 555-0132", "5550132"),
            ("readFileSync", "files"),
            ("iPhone", "iphone"),
            ("我住在北京市", "北京"),
            ("一只猫", "猫"),
            ("Reisekrankenversicherung", "Krankenversicherung Versicherung"),
            ("Hotelrechnung", "Rechnungen"),
            ("It is 1,204,350.50", "1204350"),
        ] {
            assert!(stems(part).iter().all(|stem| stems_to_find_by(text).contains(stem)), "{text}");
        }
    }
}
