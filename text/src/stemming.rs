//! Brings the forms of one word together: its cases, accents, prefixes and endings.

use super::case;

/// A word is matched by this many of its first letters. Most languages inflect at the end, so this stems them all.
pub(crate) const STEM_LETTERS: usize = 6;
pub(crate) const SHORTEST_STEM: usize = 3;
/// English and Russian endings, which short words would keep otherwise. The first that fits goes.
const ENDINGS: [&str; 8] = ["ies", "ied", "ing", "ed", "es", "s", "e", "y"];
const CYRILLIC_ENDINGS: &str = "ами ями ом ем ам ям ах ях ов ев ой ей ый ий ая ое ые а я о е у ю ы и ь й";
/// Arabic and Hebrew join their articles and prepositions to the start of a word.
const PREFIXES: &str = "وال بال لل ال ב ה ו ל מ ש כ";
/// The letters from U+00E0 to U+017F without their accents. A dash stands for one that has none.
const UNACCENTED: &[u8; 160] = b"aaaaaa-ceeeeiiii-nooooo-ouuuuy-y\
    aaaaaaccccccccddddeeeeeeeeeegggggggghhhhiiiiiiiiii--jjkk-llllllllllnnnnnn---oooooo--rrrrrrssssssssttttttuuuuuuuuuuuuwwyyyzzzzzz-";

/// Most words are in lower case already, and have no accents. The others are copied to `buffer`.
pub(crate) fn folded<'a>(word: &'a str, buffer: &'a mut String) -> &'a str {
    if word.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase()) {
        return word;
    }
    buffer.clear();
    if word.is_ascii() {
        buffer.push_str(word);
        buffer.make_ascii_lowercase();
    } else {
        for letter in word.chars().map(case::lower).filter(|letter| !is_accent(*letter)) {
            if letter == 'ß' { buffer.push_str("ss") } else { buffer.push(unaccented(letter)) }
        }
    }
    buffer
}

/// Whether a character is a mark that joins the letter before it: a Latin accent, an Arabic vowel, or one of Devanagari's.
pub(crate) fn is_accent(letter: char) -> bool {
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

pub(crate) fn without_leading_zeros(word: &str) -> &str {
    &word[word.bytes().take(word.len().saturating_sub(1)).take_while(|byte| *byte == b'0').count()..]
}

/// A word may only seem to have a prefix, so it counts both with it and without.
pub(crate) fn without_prefix(word: &str) -> Option<&str> {
    word.starts_with(|first| matches!(first, '\u{5d0}'..='\u{6ff}')).then_some(())?;
    PREFIXES.split(' ').find_map(|prefix| word.strip_prefix(prefix)).filter(|rest| is_long_enough(rest))
}

fn is_long_enough(stem: &str) -> bool {
    stem.chars().nth(SHORTEST_STEM - 1).is_some()
}

pub(crate) fn stem(word: &str) -> &str {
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
