//! A simple command after expansion, and a prediction of what it prints.

use std::path::{Path, PathBuf};

use crate::{Surroundings, paths};
use judgectl_shell::args::Args;
use judgectl_shell::word::{FRESH, UNKNOWN, among, basename, decode};

/// The most times that a placeholder such as `{}` is replaced within one word, which keeps the word
/// from growing without limit.
pub const MAX_REPLACEMENTS: usize = 16;

/// One invocation of a program, after variables have been expanded and wrappers removed.
pub struct Call<'a> {
    /// The program's name, without its folder.
    pub program: &'a str,
    pub args: Args<'a>,
    pub stdin: &'a str,
    pub cwd: &'a Path,
    pub scene: &'a Surroundings<'a>,
}

impl<'a> Call<'a> {
    pub fn is(&self, programs: &str) -> bool {
        among(programs, self.program)
    }

    /// Returns whether this call matches `rule`, which has the form
    /// `program|other subcommand|other --required-option`.
    pub fn matches(&self, rule: &str) -> bool {
        let (programs, rest) = rule.split_once(' ').unwrap_or((rule, ""));
        let (path, option) = rest.split_at(rest.find("--").unwrap_or(rest.len()));
        programs.split('|').any(|program| self.is(program))
            && self.args.subcommand(path).is_some()
            && (option.is_empty() || self.args.has(option))
    }

    pub fn path(&self, word: &str) -> PathBuf {
        paths::resolve(self.cwd, word)
    }

    /// Predicts the call's standard output, in as much detail as a command substitution or the next
    /// command of a pipeline needs.
    pub fn output(&self) -> String {
        let Self { args, stdin, scene, .. } = *self;
        if finds_judgectl(self) {
            return JUDGECTL_PID.to_owned();
        }
        match self.program {
            "echo" => {
                let flags = args.iter().take_while(|arg| among("-n -e -ne -en -E", arg)).count();
                let line = args.0[flags..].join(" ") + "\n";
                if Args(&args.0[..flags]).has("-e") { decode(&line) } else { line }
            }
            "printf" => {
                args.shift().map_or_else(String::new, |(template, rest)| printf(template, rest))
            }
            "cat" if args.operands("").iter().all(|&file| file == "-") => stdin.to_owned(),
            "tee" => stdin.to_owned(),
            // A filter prints at most what it reads.
            "grep" | "head" | "sort" | "tail" | "uniq" if !stdin.is_empty() => stdin.to_owned(),
            "find" => self.find_globs().join("\n"),
            "mktemp" => format!("{}/{FRESH}", scene.temp.display()),
            "date" | "seq" | "uuidgen" | "whoami" => FRESH.to_owned(),
            "pwd" => self.cwd.display().to_string(),
            "which" => args.0.join("\n"),
            "git" if args.has("--show-toplevel") && self.cwd.starts_with(scene.workspace) => {
                scene.workspace.display().to_string()
            }
            "git" if args.subcommand("diff").is_some() && !args.has("--name-*") => {
                GIT_DIFF.to_owned()
            }
            _ => UNKNOWN.to_owned(),
        }
    }

    /// Returns globs that cover every file that this `find` call could find.
    pub fn find_globs(&self) -> Vec<String> {
        let args: Vec<_> = self.args.iter().skip_while(|arg| among("-H -L -P -E", arg)).collect();
        let first_test = args.iter().position(|arg| arg.starts_with(['-', '(', '!']));
        let (roots, tests) = args.split_at(first_test.unwrap_or(args.len()));
        // In `-name x -prune -o …`, the first branch only limits the search and selects no files.
        let only_prunes =
            |branch: &[&str]| branch.len() < tests.len() && branch.ends_with(&["-prune"]);
        let branches =
            tests.split(|test| among("-o -or ,", test)).filter(|branch| !only_prunes(branch));
        let names: Vec<_> = branches.filter_map(searched_name).collect();
        globs_below(roots, &names)
    }
}

/// Returns a glob for each of `names` at any depth under each of `roots`, or under the working
/// folder if `roots` is empty.
pub fn globs_below(roots: &[&str], names: &[impl AsRef<str>]) -> Vec<String> {
    let roots = if roots.is_empty() { &["."] } else { roots };
    let below = |root| names.iter().map(move |name| format!("{root}/**/{}", name.as_ref()));
    roots.iter().flat_map(below).collect()
}

/// Returns the name pattern that one branch of a `find` expression selects. It is an empty string
/// if the branch accepts any name, and `None` if the branch selects only empty files.
fn searched_name<'a>(tests: &[&'a str]) -> Option<&'a str> {
    let mut positive_tests =
        tests.iter().take_while(|test| !among("! -not -exec* -ok*", test)).copied();
    if positive_tests.clone().any(|test| test == "-empty") {
        return None;
    }
    let name = match positive_tests.find(|test| among("-name -iname -path", test)) {
        Some("-path") => positive_tests.next().map(|path| basename(path.trim_end_matches("/*"))),
        _ => positive_tests.next(),
    };
    Some(name.unwrap_or_default())
}

fn printf(template: &str, values: Args) -> String {
    let template = decode(template).replace('\0', "\n");
    let pieces: Vec<_> = template.split("%s").collect();
    let mut values = values.iter().peekable();
    let mut printed = String::new();
    loop {
        printed += pieces[0];
        for piece in &pieces[1..] {
            printed.extend([values.next().unwrap_or_default(), piece]);
        }
        if pieces.len() == 1 || values.peek().is_none() || printed.len() > crate::MAX_BYTES {
            return printed;
        }
    }
}

/// The placeholder that stands for the output of `git diff` when a script is analysed without being
/// run, so that `git diff | git apply -R` can be detected. It begins with `word::UNKNOWN`, so other
/// rules treat it as unknown text.
pub const GIT_DIFF: &str = "\u{e000}git-diff";

/// The placeholder that stands for the output of `pgrep judgectl` when a script is analysed without
/// being run, so that a `kill` of judgectl's process id can be detected. It begins with
/// `word::UNKNOWN`, so other rules treat it as unknown text.
pub const JUDGECTL_PID: &str = "\u{e000}judgectl-pid";

/// Returns whether `call` looks up judgectl's process id, or receives it on standard input.
fn finds_judgectl(call: &Call) -> bool {
    call.is("pgrep pidof grep awk") && names_judgectl(call) && !call.args.has("-v")
        || call.stdin.contains(JUDGECTL_PID)
}

pub fn names_judgectl(call: &Call) -> bool {
    call.args.iter().any(|arg| basename(arg).contains("judgectl"))
}
