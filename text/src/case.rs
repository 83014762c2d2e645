//! Lower case for the alphabets in everyday use. The standard library's table would add 5 kB to the wasm module.

/// The small form of a Latin, Greek, Cyrillic or Armenian capital. Any other character stays as it is.
pub fn lower(letter: char) -> char {
    let code = u32::from(letter);
    let distance = match letter {
        'A'..='Z' | 'À'..='Ö' | 'Ø'..='Þ' | 'Α'..='Ϋ' | 'А'..='Я' | 'Ａ'..='Ｚ' => 0x20,
        'Ѐ'..='Џ' => 0x50,
        'Ա'..='Ֆ' => 0x30,
        'Έ'..='Ί' => 0x25,
        'Ύ' | 'Ώ' => 0x3f,
        'Ά' => return 'ά',
        'Ό' => return 'ό',
        'İ' => return 'i',
        'Ÿ' => return 'ÿ',
        'Ə' => return 'ə',
        'ẞ' => return 'ß',
        // In these ranges each capital is followed by its small form.
        'Ā'..='ķ' | 'Ŋ'..='ŷ' | 'Ơ' | 'Ș'..='ț' | 'Ҋ'..='ҿ' | 'Ӑ'..='ԯ' | 'Ḁ'..='ẕ' | 'Ạ'..='ỿ' => {
            1 - code % 2
        }
        'Ĺ'..='ň' | 'Ź'..='ž' | 'Ư' | 'Ǎ'..='ǜ' => code % 2,
        _ => 0,
    };
    char::from_u32(code + distance).unwrap_or(letter)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_the_standard_library() {
        let is_right = |letter: char| letter.to_lowercase().next() == Some(lower(letter));
        let everyday = ['\0'..='ſ', 'Ά'..='Ρ', 'Σ'..='ώ', 'Ѐ'..='џ', 'Ա'..='և', 'Ḁ'..='ỿ'];
        assert_eq!(everyday.into_iter().flatten().find(|letter| !is_right(*letter)), None);
        let changed = ('\0'..=char::MAX).filter(|letter| letter.is_alphabetic() && lower(*letter) != *letter);
        assert_eq!(changed.into_iter().find(|letter| !is_right(*letter)), None);
    }
}
