//! What a shell command reads and changes, as far as its words tell.

use crate::base::words::is_among;

/// These words only lead up to the program.
const LAUNCHERS: &str =
    "sudo env time timeout xargs npx bunx uvx uv poetry pnpm yarn run exec python python3 -m then do";
/// These programs change nothing, whatever their arguments say.
const READERS: &str = "cat head tail less grep rg ag find ls echo printf wc diff which cd";
/// These print the files that they name.
const PRINTERS: &str = "cat head tail less nl sed";
/// These only show what is there, unless they are found to change something.
const SHOWERS: &str = "sed nl git sort uniq cut awk";
/// These programs rewrite the files that they name.
const WRITERS: &str = "mv rm tee truncate patch black isort rustfmt dos2unix set-content add-content out-file";
const WRITING_SUBCOMMANDS: &str = "fmt format";
const REWRITING_FLAGS: &str = "--write --fix --in-place";
const CHECKING_FLAGS: &str = "--check --diff --dry-run";
/// These subcommands of Git may rewrite any file, unless they name some.
const GIT_REWRITES: &str = "reset stash checkout switch restore apply am pull merge rebase revert cherry-pick mv rm";
/// These words, early in a command, say that it changes something other than a file.
const ACTING: &str = "push commit tag delete apply deploy publish install uninstall kill pkill migrate create drop \
    restart start stop post put";
const ACTING_WORDS_WITHIN: usize = 4;
/// A script or a patch with one of these in it may write any file that it names.
const WRITING_CODE: [&str; 6] = [".write", "writeFile", ".to_csv(", ".save(", "*** Update File", "*** Add File"];

const OPERATORS: [char; 5] = [';', '&', '|', '<', '>'];

#[derive(Debug, Default)]
pub(super) struct Changes<'a> {
    pub written: Vec<&'a str>,
    /// It holds code that may write any of the files that it names.
    pub writes_named: bool,
    /// Folders and patterns, any of whose files it may write. The empty one stands for every file.
    pub may_write: Vec<&'a str>,
    pub acts: bool,
    pub printed: Vec<&'a str>,
    /// It runs a program that is not known only to show what is there.
    pub runs_others: bool,
}

pub(super) fn changes(script: &str) -> Changes<'_> {
    let writes_named = WRITING_CODE.iter().any(|code| script.contains(code));
    let (mut changes, mut closing_word) = (Changes { writes_named, ..Changes::default() }, None);
    let mut continued = Vec::new();
    for line in script.lines() {
        if let Some(word) = closing_word {
            closing_word = (line.trim() != word).then_some(word);
            continue;
        }
        continued.extend(words(line.trim_end_matches('\\')));
        if !line.ends_with('\\') {
            let words = std::mem::take(&mut continued);
            // The lines of a here-document are no commands.
            closing_word = words.windows(2).find(|two| two[0] == "<<").map(|two| two[1].trim_start_matches('-'));
            changes.add_all(&words);
        }
    }
    changes
}

/// The words and the operators of a line. What stands in quotes is one word.
fn words(line: &str) -> Vec<&str> {
    let (mut words, mut rest) = (Vec::new(), line.trim_start());
    while let Some(first) = rest.chars().next() {
        let (word, after) = match first {
            '"' | '\'' => rest[1..].split_once(first).unwrap_or((&rest[1..], "")),
            _ if OPERATORS.contains(&first) => rest.split_at(rest.len() - rest.trim_start_matches(first).len()),
            _ => rest.split_at(
                rest.find(|next: char| next.is_whitespace() || ";&|<>\"'".contains(next)).unwrap_or(rest.len()),
            ),
        };
        let is_quoted_operator = matches!(first, '"' | '\'') && word.trim_matches(OPERATORS).is_empty();
        words.extend((!is_quoted_operator).then_some(word));
        rest = after.trim_start();
    }
    words
}

impl<'a> Changes<'a> {
    fn add_all(&mut self, words: &[&'a str]) {
        words
            .split(|word| matches!(*word, ";" | "&" | "&&" | "|" | "||" | "-exec"))
            .for_each(|command| self.add(command));
    }

    fn add(&mut self, command: &[&'a str]) {
        let redirected = command.windows(2).filter(|two| matches!(two[0], ">" | ">>")).map(|two| two[1]);
        self.written.extend(redirected.filter(|target| !target.starts_with("/dev/")));

        let end = command.iter().position(|word| word.starts_with(['<', '>'])).unwrap_or(command.len());
        let start = command[..end]
            .iter()
            .position(|word| !is_among(word, LAUNCHERS) && !word.contains('=') && word.parse::<u32>().is_err());
        let [path, arguments @ ..] = &command[start.unwrap_or(end)..end] else { return };
        let (program, subcommand) =
            (path.rsplit('/').next().unwrap_or(path), arguments.first().copied().unwrap_or_default());
        // A script in quotes can hold only the other kind of quotes, so this goes no deeper than twice.
        if let ("bash" | "sh", ["-c" | "-lc", script]) = (program, arguments) {
            return self.add_all(&words(script));
        }
        let has_flag = |flags: &str| arguments.iter().any(|word| is_among(word, flags));
        let has_script = is_among(program, "sed perl");
        let scripts = arguments.iter().filter(|word| **word == "-e").count().max(1);
        let is_operand =
            |word: &&&str| !word.is_empty() && !word.starts_with(['-', '+']) && word.parse::<u32>().is_err();
        let operands = arguments.iter().filter(is_operand).skip(if has_script { scripts } else { 0 }).copied();
        self.printed.extend(operands.clone().filter(|_| is_among(program, PRINTERS)));
        self.runs_others |= !is_among(program, READERS) && !is_among(program, SHOWERS);
        if is_among(program, READERS) || has_flag(CHECKING_FLAGS) {
            return;
        }
        let edits_in_place =
            has_script && arguments.iter().any(|word| word.starts_with("-i") || word.starts_with("-pi"));
        let rewrites = match program {
            "git" => {
                let spares_the_files = has_flag("-b -c list show --staged --cached") && !has_flag("--worktree")
                    || subcommand == "reset" && !has_flag("--hard --merge --keep");
                is_among(subcommand, GIT_REWRITES) && !spares_the_files
            }
            _ => {
                edits_in_place
                    || has_flag(REWRITING_FLAGS)
                    || is_among(program, WRITERS)
                    || is_among(subcommand, WRITING_SUBCOMMANDS)
            }
        };
        if program == "cp" {
            self.written.extend(arguments.last());
        } else if rewrites {
            // The arguments of other programs may be subcommands, branches or folders, so only those with an extension count.
            let takes_files = edits_in_place || is_among(program, "mv rm tee");
            let files: Vec<_> = operands.filter(|word| takes_files || has_extension(word)).collect();
            self.may_write.extend((files.is_empty() || is_among(subcommand, "apply am")).then_some(""));
            let takes_folders = program == "rm" && has_flag("-r -rf -fr");
            for file in files {
                match file.contains(['*', '?', '$', '{']) || takes_folders {
                    true => self.may_write.push(if file.contains(['$', '{']) { "" } else { file }),
                    false => self.written.push(file),
                }
            }
        }
        self.acts |= [program].iter().chain(arguments).take(ACTING_WORDS_WITHIN).any(|word| is_among(word, ACTING));
    }
}

pub(super) fn has_extension(word: &str) -> bool {
    word.rsplit_once('.').is_some_and(|(stem, last)| {
        !stem.is_empty() && (1..=5).contains(&last.len()) && last.bytes().all(|byte| byte.is_ascii_lowercase())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_files_that_a_command_writes_are_told_from_those_that_it_reads() {
        for (command, written) in [
            ("black src/cart.py", &["src/cart.py"][..]),
            ("cd web && npx prettier --write cart.ts", &["cart.ts"]),
            ("CI=1 python -m ruff check --fix cart.py", &["cart.py"]),
            ("echo x>cart.py", &["cart.py"]),
            ("cat >>cart.py <<'END'\nrm other.py\nEND\nrm last.py", &["cart.py", "last.py"]),
            ("sed -E -i.bak '1d' Dockerfile", &["Dockerfile"]),
            ("sed -i -e s/a/b/ -e 's/ *$//' notes.txt", &["notes.txt"]),
            ("git restore --staged --worktree cart.py", &["cart.py"]),
            ("Set-Content cart.py x", &["cart.py"]),
            ("git checkout -- cart.py", &["cart.py"]),
            ("cp old.py cart.py", &["cart.py"]),
            ("grep RATE cart.py > /tmp/out", &["/tmp/out"]),
            ("grep -n platform cart.py 2>/dev/null | head", &[]),
            ("pytest cart.py 2>&1", &[]),
            ("python -c 'print(1 > 0)' && black --check cart.py", &[]),
            ("bash -c 'echo x > cart.py'", &["cart.py"]),
            ("timeout 9 black \\\n  cart.py", &["cart.py"]),
            ("grep -n '>' cart.py; docker rm web", &[]),
            ("git checkout -b next", &[]),
            ("git reset -q . && git restore --staged cart.py && git rm --cached cart.py", &[]),
        ] {
            let changes = changes(command);
            assert_eq!((&changes.written[..], changes.may_write.len(), changes.acts), (written, 0, false), "{command}");
        }
    }

    #[test]
    fn some_commands_may_write_files_that_they_do_not_name() {
        for (command, pattern) in [
            ("git reset --hard", ""),
            ("git stash", ""),
            ("git checkout main", ""),
            ("cargo fmt", ""),
            ("patch -p1 < fix.diff", ""),
            ("sed -i 's/a$/b/' src/*.py", "src/*.py"),
            ("find . -name '*.py' -exec sed -i s/a/b/ {} +", ""),
            ("grep -rl a src | xargs sed -i s/a/b/", ""),
            ("for f in a b; do perl -pi -e s/a/b/ $f; done", ""),
            ("rm -rf ./build/", "./build/"),
        ] {
            assert_eq!(changes(command).may_write, [pattern], "{command}");
        }
    }

    #[test]
    fn every_program_of_a_script_counts() {
        for (command, runs_others) in
            [("cat a; ./deploy.sh", true), ("cat a | sh", true), ("cd b && grep x a 2>&1 | sort | head -3", false)]
        {
            assert_eq!(changes(command).runs_others, runs_others, "{command}");
        }
        assert_eq!(
            changes("cat .env 'my notes' && sed -n 1,9p Dockerfile | tail -n 3").printed,
            [".env", "my notes", "Dockerfile"]
        );
    }

    #[test]
    fn a_command_may_change_something_other_than_files() {
        for (command, acts) in [
            ("git push --force origin main", true),
            ("sudo kubectl delete ns staging", true),
            ("curl -X POST example.test", true),
            ("grep delete cart.py", false),
            ("git status", false),
        ] {
            assert_eq!(changes(command).acts, acts, "{command}");
        }
    }
}
