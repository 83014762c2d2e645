//! Shows stretches of one text word for word, each behind its lead-in, with a mark for each gap.

use std::ops::Range;

use super::lead_in;

/// Whether what is left out ahead of the first stretch and behind the last is marked too.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ends {
    Marked,
    Unmarked,
}

/// `stretches` are bytes of `whole`, in order.
pub(crate) fn shown(whole: &str, stretches: &[Range<usize>], ends: Ends) -> String {
    let (mut pieces, mut shown_until) = (Vec::new(), 0);
    for stretch in stretches {
        let lead_in = lead_in::of(whole, stretch.clone()).filter(|line| line.start >= shown_until);
        for bytes in lead_in.iter().chain([stretch]) {
            pieces.extend(gap(&whole[shown_until..bytes.start]).filter(|_| ends == Ends::Marked || !pieces.is_empty()));
            pieces.push(whole[bytes.clone()].trim_matches('\n'));
            shown_until = bytes.end;
        }
    }
    pieces.extend(gap(&whole[shown_until..]).filter(|_| ends == Ends::Marked));
    pieces.join("\n")
}

fn gap(left_out: &str) -> Option<&'static str> {
    (!left_out.trim().is_empty()).then_some("[…]")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_real_gap_is_marked() {
        let (table, rows) = ("id,a,b\n1,c,d\n2,e,f\n3,g,h\n", [7..13, 13..19]);
        assert_eq!(shown(table, &rows[..1], Ends::Unmarked), "id,a,b\n1,c,d");
        assert_eq!(shown(table, &rows[1..], Ends::Unmarked), "id,a,b\n[…]\n2,e,f");
        assert_eq!(shown(table, &rows[1..], Ends::Marked), "id,a,b\n[…]\n2,e,f\n[…]");
    }
}
