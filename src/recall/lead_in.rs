//! The line without which a stretch of a text would mislead: the names of a table's columns, or what opens a list.

use std::ops::Range;

const LONGEST_LEAD_IN: usize = 400;
const LONGEST_LIST_LINES: usize = 200;

/// The bytes of the earlier line of `text` that says what the stretch at `bytes` is, if it needs one.
pub(super) fn of(text: &str, bytes: Range<usize>) -> Option<Range<usize>> {
    let first = text[bytes.clone()].trim_start_matches('\n').lines().next()?;
    let line = if is_item(first) { of_list(&text[..bytes.start]) } else { of_table(&text[..bytes.start], first) };
    line.filter(|line| line.len() <= LONGEST_LEAD_IN)
}

fn of_table(ahead: &str, row: &str) -> Option<Range<usize>> {
    let names = ahead[..ahead.bytes().take(LONGEST_LEAD_IN + 1).position(|byte| byte == b'\n')?].trim_end_matches('\r');
    let has_same_columns = |mark: &u8| {
        let [in_names, in_row] = [names, row].map(|line| line.bytes().filter(|byte| byte == mark).count());
        in_names >= 2 && in_names == in_row
    };
    b"|,\t".iter().any(has_same_columns).then_some(0..names.len())
}

fn of_list(mut ahead: &str) -> Option<Range<usize>> {
    for _ in 0..LONGEST_LIST_LINES {
        let start = ahead.rfind('\n').map_or(0, |at| at + 1);
        let line = ahead[start..].trim_end();
        if !line.is_empty() && !line.starts_with(' ') && !is_item(line) {
            let opens_a_list = line.trim_end_matches('*').ends_with([':', '：']) || line.starts_with(['#', '*']);
            return opens_a_list.then_some(start..start + line.len());
        }
        ahead = &ahead[..start.checked_sub(1)?];
    }
    None
}

fn is_item(line: &str) -> bool {
    let line = line.trim_start();
    let after_number = line.trim_start_matches(|letter: char| letter.is_ascii_digit());
    let marks: &[char] = if after_number.len() < line.len() { &['.', ')'] } else { &['-', '*', '•'] };
    // A diff's lines have their own indentation behind the sign.
    after_number.strip_prefix(marks).is_some_and(|rest| rest.starts_with(' ') && !rest.starts_with("    "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_has_its_columns_and_an_item_the_line_that_opens_its_list() {
        for (ahead, stretch, expected) in [
            ("id,name,due\n1,a,2\n", "2,b,3\n", Some("id,name,due")),
            ("Do:\n- rest\n\n**Never do:**\n\n- run\n  far\n", "- jump\n", Some("**Never do:**")),
            ("### 禁忌\n1. 跑\n", "2. 跳\n", Some("### 禁忌")),
            ("Never do:\n- run\nThat is all.\n", "- jump\n", None),
            ("def f():\n", "-    return 1\n", None),
        ] {
            let text = [ahead, stretch].concat();
            assert_eq!(of(&text, ahead.len()..text.len()).map(|line| &text[line]), expected);
        }
    }
}
