//! The exit code that a host writes, as plain text, ahead of a command's output or behind it.

use crate::base::lines::Lines;
use crate::base::substring::without_end;
use crate::base::words::is_among;

/// The code is looked for in this many lines at each end of a result. Hosts put other facts beside it.
const FRAME_LINES: usize = 6;
const LONGEST_FRAME_LINE: usize = 80;
/// A line with any other words is about some other program.
const FILLERS: &str = "the command process completed finished failed error with";
const OUTPUT_LABEL: &str = "Output:";
const NO_ERROR: &str = "Error: (none)";

/// A command's exit code, and its output without the host's lines around it.
pub(super) fn unwrap(text: &str) -> Option<(i32, &str)> {
    if let Some((code, rest)) = text.strip_prefix("<returncode>").and_then(|rest| rest.split_once("</returncode>")) {
        return Some((code.parse().ok()?, without_end(rest.trim().trim_start_matches("<output>"), "</output>")));
    }
    let (mut code, mut start, mut at) = (None, 0, 0);
    for line in Lines(text).take(FRAME_LINES) {
        if line.starts_with(OUTPUT_LABEL) {
            start = at + OUTPUT_LABEL.len();
            break;
        }
        at += line.len();
        // A host that opens with the code has it first, or among lines that lead up to a label for the output.
        code = code.or(code_in(line));
        start = if code.is_some() && at == line.len() { at } else { start };
    }
    let mut output = &text[start..];
    if let Some(code) = code.filter(|_| start > 0) {
        return Some((code, output));
    }
    let (mut ahead, mut closing) = (output, None);
    for _ in 0..FRAME_LINES {
        let line;
        (ahead, line) = ahead.trim_ascii_end().rsplit_once('\n').unwrap_or(("", ahead));
        // Some hosts say it twice. Another code is a part of the output.
        if code_in(line).is_some_and(|found| found == *closing.get_or_insert(found)) {
            output = ahead;
        }
    }
    Some((closing?, without_end(output.trim_ascii_end(), NO_ERROR)))
}

/// Reads a line such as "Exit code: 1" or "[Process exited with code 137.]".
fn code_in(line: &str) -> Option<i32> {
    let words = (line.len() <= LONGEST_FRAME_LINE).then_some(line)?.split(|letter| " :.[]()\r\n".contains(letter));
    match words.filter(|word| !word.is_empty() && !is_among(word, FILLERS)).collect::<Vec<_>>()[..] {
        [verb, noun, code] if is_among(verb, "exit exited") && is_among(noun, "code status") => code.parse().ok(),
        ["exitcode", code, ..] => code.parse().ok(),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_code_and_the_output_are_found_in_any_hosts_frame() {
        for (frame, code) in [
            ("Exit code 2\n{}", 2),
            ("Exit code: 1\nWall time: 2.1 seconds\nOutput:\n{}", 1),
            ("Chunk ID: 8f\nWall time: 0.1 seconds\nProcess exited with code 0\nOutput:\n{}", 0),
            ("Command: x\nOutput: {}\nError: (none)\nExit Code: 1\nSignal: (none)\nBackground PIDs: (none)", 1),
            ("{}\n[The command completed with exit code 137.]\n[In: /w]\n[Command finished with exit code 137]", 137),
            ("{}\n\nCommand exited with code -1\n", -1),
            ("exitcode: 1 (execution failed)\n{}", 1),
            ("<returncode>3</returncode>\n<output>\n{}\n</output>", 3),
        ] {
            for output in ["one line".into(), "a line\n".repeat(9) + "the last"] {
                let text = frame.replace("{}", &output);
                assert_eq!(unwrap(&text).map(|(code, text)| (code, text.trim())), Some((code, &*output)), "{frame}");
            }
        }
    }

    #[test]
    fn talk_of_an_exit_code_is_none() {
        assert_eq!(unwrap("On bad input it returns exit code 2.\nexit 1\n10:02 child exited with code 137"), None);
        assert_eq!(unwrap("ran\nexit status 1\nretried\nExit code: 0"), Some((0, "ran\nexit status 1\nretried")));
    }
}
