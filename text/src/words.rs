//! The words of a text as a search matches them: hashed, in lower case and stemmed.

use rustc_hash::FxHashSet;
use xxhash_rust::xxh3::xxh3_64;

use super::case;

/// A word is matched by this many of its first letters. Most languages inflect at the end, so this stems them all.
const STEM_LETTERS: usize = 6;
const SHORTEST_STEM: usize = 3;
/// From these lengths on, a word may be several that are joined. German nouns start with a capital.
const SHORTEST_JOINED_NOUN: usize = 12;
const SHORTEST_JOINED: usize = 15;
const LONGEST_JOINED: usize = 40;
const MOST_GROUPS: usize = 4;
/// From these lengths on, a hash is also matched by its first characters, and a number by its last digits.
const SHORTEST_HASH: usize = 8;
const SHORTEST_LONG_NUMBER: usize = 9;
const ABBREVIATED: usize = 7;
/// English and Russian endings, which short words would keep otherwise. The first that fits goes.
const ENDINGS: [&str; 8] = ["ies", "ied", "ing", "ed", "es", "s", "e", "y"];
const CYRILLIC_ENDINGS: &str = "ами ями ом ем ам ям ах ях ов ев ой ей ый ий ая ое ые а я о е у ю ы и ь й";
/// Arabic and Hebrew join their articles and prepositions to the start of a word.
const PREFIXES: &str = "وال بال لل ال ב ה ו ל מ ש כ";
/// The letters from U+00E0 to U+017F without their accents. A dash stands for one that has none.
const UNACCENTED: &[u8; 160] = b"aaaaaa-ceeeeiiii-nooooo-ouuuuy-y\
    aaaaaaccccccccddddeeeeeeeeeegggggggghhhhiiiiiiiiii--jjkk-llllllllllnnnnnn---oooooo--rrrrrrssssssssttttttuuuuuuuuuuuuwwyyyzzzzzz-";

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
        let is_compound = word.bytes().skip(1).any(|byte| byte.is_ascii() && !byte.is_ascii_lowercase())
            || word.as_bytes()[0].is_ascii_digit();
        let is_shouted = is_compound && word.bytes().all(|byte| byte.is_ascii_uppercase());
        add(word, !is_compound || is_shouted);
        let shortest_joined =
            if word.as_bytes()[0].is_ascii_uppercase() { SHORTEST_JOINED_NOUN } else { SHORTEST_JOINED };
        if looks_within && !is_compound && (shortest_joined..=LONGEST_JOINED).contains(&word.len()) {
            let starts = word.char_indices().skip(SHORTEST_STEM).take_while(|(at, _)| at + STEM_LETTERS <= word.len());
            starts.filter(|(_, letter)| letter.is_ascii()).for_each(|(at, _)| add(&word[at..], true));
        }
        if let Some(number) = with_its_groups(word, rest) {
            add(&number, false);
        }
        if is_compound && !is_shouted {
            // People write a brand such as "iPhone" in lower case too.
            if word.bytes().all(|byte| byte.is_ascii_alphabetic()) {
                add(word, true);
            }
            let mut add_piece = |piece: &str| {
                if piece.len() < word.len() {
                    add(piece, true);
                }
            };
            match looks_within {
                true if is_a_hash(word) => add(&word[..ABBREVIATED], false),
                true => pieces(word).for_each(&mut add_piece),
                false => parts(word).for_each(&mut add_piece),
            }
        }
    }
    visit_ends_of_long_numbers(text, &mut |digits| add(digits, false));
    let mixed = if text.is_ascii() { "" } else { text };
    for run in mixed.split(|letter| !is_unspaced(letter)).filter(|run| !run.is_empty()) {
        let starts: Vec<_> = run.char_indices().map(|(at, _)| at).chain([run.len()]).collect();
        starts.windows(2).chain(starts.windows(3)).for_each(|span| add(&run[span[0]..span[span.len() - 1]], false));
    }
    stems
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

/// Most words are in lower case already, and have no accents. The others are copied to `buffer`.
fn folded<'a>(word: &'a str, buffer: &'a mut String) -> &'a str {
    if word.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase()) {
        return word;
    }
    buffer.clear();
    if word.is_ascii() {
        buffer.push_str(word);
        buffer.make_ascii_lowercase();
    } else {
        buffer.extend(word.chars().map(case::lower).filter(|letter| !is_accent(*letter)).map(unaccented));
        if buffer.contains('ß') {
            *buffer = buffer.replace('ß', "ss");
        }
    }
    buffer
}

/// Whether a character is a mark that joins the letter before it: a Latin accent, an Arabic vowel, or one of Devanagari's.
fn is_accent(letter: char) -> bool {
    matches!(letter, '\u{300}'..='\u{36f}' | '\u{640}' | '\u{64b}'..='\u{652}' | '\u{93c}' | '\u{94d}')
}

/// The letter or digit that a person would type in the place of this one.
fn unaccented(letter: char) -> char {
    let shifted = |first: char, plain: u8| char::from(plain + (letter as u32 - first as u32) as u8);
    match letter {
        'à'..='ſ' if UNACCENTED[letter as usize - 0xE0] != b'-' => UNACCENTED[letter as usize - 0xE0].into(),
        'ạ'..='ặ' => 'a',
        'ẹ'..='ệ' => 'e',
        'ỉ'..='ị' => 'i',
        'ọ'..='ợ' | 'ơ' => 'o',
        'ụ'..='ự' | 'ư' => 'u',
        'ỳ'..='ỹ' => 'y',
        'ά' => 'α',
        'έ' => 'ε',
        'ή' => 'η',
        'ί' | 'ϊ' | 'ΐ' => 'ι',
        'ό' => 'ο',
        'ύ' | 'ϋ' | 'ΰ' => 'υ',
        'ώ' => 'ω',
        'ς' => 'σ',
        '\u{622}' | '\u{623}' | '\u{625}' => '\u{627}',
        '\u{660}'..='\u{669}' => shifted('\u{660}', b'0'),
        '０'..='ｚ' => shifted('０', b'0'),
        _ => letter,
    }
}

fn without_leading_zeros(word: &str) -> &str {
    &word[word.bytes().take(word.len().saturating_sub(1)).take_while(|byte| *byte == b'0').count()..]
}

/// A word may only seem to have a prefix, so it counts both with it and without.
fn without_prefix(word: &str) -> Option<&str> {
    word.starts_with(|first| matches!(first, '\u{5d0}'..='\u{6ff}')).then_some(())?;
    PREFIXES.split(' ').find_map(|prefix| word.strip_prefix(prefix)).filter(|rest| is_long_enough(rest))
}

fn is_long_enough(stem: &str) -> bool {
    stem.chars().nth(SHORTEST_STEM - 1).is_some()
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

fn stem(word: &str) -> &str {
    if word.as_bytes().first().is_some_and(u8::is_ascii_digit) {
        return word;
    }
    let mut endings = ENDINGS.iter().filter(|ending| ending.as_bytes().last() == word.as_bytes().last());
    let without = |ending: &str| word.strip_suffix(ending).filter(|bare| is_long_enough(bare));
    let bare = match word.chars().next() {
        Some('а'..='я') => CYRILLIC_ENDINGS.split(' ').find_map(without),
        // Hindi inflects with the vowel signs at the end of a word.
        Some('अ'..='ह') => Some(word.trim_end_matches(|last| matches!(last, '\u{902}' | '\u{93e}'..='\u{94c}'))),
        _ => endings.find_map(|ending| without(ending)),
    };
    // A doubled letter comes and goes with the ending, as in "shipped".
    let bare = match bare.unwrap_or(word).as_bytes() {
        [start @ .., one, other] if one == other && one.is_ascii() && start.len() + 1 >= SHORTEST_STEM => {
            &word[..=start.len()]
        }
        bare => &word[..bare.len()],
    };
    match bare.len() <= STEM_LETTERS {
        true => bare,
        false => &bare[..bare.char_indices().nth(STEM_LETTERS).map_or(bare.len(), |(at, _)| at)],
    }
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
