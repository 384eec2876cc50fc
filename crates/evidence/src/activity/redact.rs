//! Keeps secrets out of a step: withholds what secret files hold, and masks the rest.

use judgectl_shell::outline::{Joint, Outline, SimpleCommand};
use judgectl_shell::word::{assignment, rough_words};

use super::runners::recognise;
use super::writes::written;
use crate::Masked;
use crate::event::{Action, Step};
use crate::secrets::{Masker, hints_at_secret_file, is_secret_file};

const WITHHELD: &str = "[withheld: a secret file]";

/// `step` as it may be stored, with each of its texts masked and at most `max_bytes` long.
pub fn redact(mut step: Step, masker: &Masker, max_bytes: usize) -> Step<Masked> {
    withhold(&mut step);
    let head = |text: String| masker.mask(&text).clip(max_bytes);
    let ends = |text: String| masker.mask(&text).excerpt(max_bytes);
    let action = match step.action {
        Action::Shell { command } => Action::Shell { command: ends(command) },
        Action::Edit { path, old, new } => {
            Action::Edit { path: head(path), old: head(old), new: head(new) }
        }
        Action::Read { tool, target } => Action::Read { tool: head(tool), target: head(target) },
        Action::Other { tool, input } => Action::Other { tool: head(tool), input: head(input) },
    };
    Step { action, status: step.status, output: ends(step.output) }
}

/// Returns the step's script if it had to be parsed and is unchanged, to save parsing it again.
pub(super) fn withhold(step: &mut Step) -> Option<Outline> {
    let mut parsed = None;
    let is_secret = match &mut step.action {
        Action::Shell { command } if !hints_at_secret_file(&unquoted(command)) => false,
        Action::Shell { command } => {
            let script = Outline::parse(command);
            let is_unknown = script.is_partial && mentions_secret(command);
            let prints = script.commands.iter().any(prints_secret);
            if is_unknown {
                WITHHELD.clone_into(command);
            } else if script.commands.iter().any(writes_secret) {
                *command = without_written_secrets(&script);
            } else {
                parsed = Some(script);
            }
            is_unknown || prints
        }
        Action::Edit { path, old, new } if is_secret_file(path) => {
            for text in [old, new].into_iter().filter(|text| !text.is_empty()) {
                WITHHELD.clone_into(text);
            }
            true
        }
        Action::Edit { .. } => false,
        Action::Read { target, .. } => target.split_whitespace().any(names_secret),
        Action::Other { input, .. } => {
            let is_secret = quotes_secret(input);
            if is_secret {
                WITHHELD.clone_into(input);
            }
            is_secret
        }
    };
    if is_secret && !step.output.is_empty() {
        WITHHELD.clone_into(&mut step.output);
    }
    parsed
}

fn unquoted(script: &str) -> String {
    script.replace("\\\n", "").replace(['"', '\'', '\\'], "")
}

fn mentions_secret(script: &str) -> bool {
    rough_words(script).chain(rough_words(&unquoted(script))).any(names_secret)
}

/// Also in `HEAD:.env`, `if=.env` and `.env*`.
fn names_secret(word: &str) -> bool {
    word.rsplit([':', '=']).next().is_some_and(|path| is_secret_file(path.trim_end_matches('*')))
}

/// Whether a string literal in `code` is the path of a secret file.
fn quotes_secret(code: &str) -> bool {
    let is_path = |text: &&str| {
        text.len() < 512 && text.contains(['.', '/']) && !text.contains([' ', '\n', '('])
    };
    code.split(['"', '\''])
        .skip(1)
        .filter(is_path)
        .any(|text| is_secret_file(text.trim_end_matches('\\')))
}

fn runs_secret_code(command: &SimpleCommand) -> bool {
    let (program, args) = command.program();
    let is_interpreter =
        program.starts_with("python") || ["node", "ruby", "perl", "php"].contains(&program);
    is_interpreter && (quotes_secret(&command.input) || args.iter().any(|arg| quotes_secret(arg)))
}

fn prints_secret(command: &SimpleCommand) -> bool {
    #[rustfmt::skip]
    const NEVER_PRINT: &[&str] = &[
        "ls", "stat", "wc", "test", "[", "rm", "mv", "cp", "ln", "touch", "chmod", "source", ".",
        "echo", "printf", "ssh", "scp", "docker", "node", "gh",
    ];
    let (program, args) = command.program();
    let has = |words: &[&str]| args.iter().any(|arg| words.contains(&arg.as_str()));
    let mut operands =
        args.iter().filter(|arg| !arg.starts_with('-') || arg.starts_with("--include="));
    let prints_operands = match program {
        "git" => has(&["show", "diff", "log", "blame", "grep", "cat-file"]),
        "find" => has(&["-exec"]),
        // The first operand is a pattern, where `.env` is a field or some text to find.
        "grep" | "egrep" | "rg" | "jq" | "yq" => operands.next().is_some(),
        _ if command.inner.is_some() => false,
        _ => !NEVER_PRINT.contains(&program) && recognise(command).is_none(),
    };
    let is_file = |word: &String| !word.contains('\n') && names_secret(word);
    // As in `dotenv -e .env printenv`.
    let mut loaded = command
        .words
        .iter()
        .take(command.wrapper_words + 1)
        .filter(|word| assignment(word).is_none());
    prints_operands && (operands.any(is_file) || loaded.any(is_file))
        || command.inner.iter().flat_map(|script| &script.commands).any(prints_secret)
        || ["ssh", "docker", "eval"].contains(&program) && hands_on_secret(args)
        || command.reads.iter().any(is_file)
        || runs_secret_code(command)
}

/// Whether a command that runs elsewhere names a secret file, other than as a key or a file to load.
fn hands_on_secret(args: &[String]) -> bool {
    let is_option = |at: usize| args[at].starts_with('-');
    let is_loaded = |at: usize| match args[..at].last().map(String::as_str) {
        Some("--env-file" | "--volume") => true,
        // The command that is handed on may have options of these names too.
        Some("-v") => args[at].contains(':'),
        Some("-i") => (1..at).all(|before| is_option(before) || is_option(before - 1)),
        _ => is_option(at),
    };
    (0..args.len()).any(|at| !is_loaded(at) && mentions_secret(&args[at]))
}

fn writes_secret(command: &SimpleCommand) -> bool {
    written(command).any(is_secret_file)
        || runs_secret_code(command)
        || command.inner.iter().flat_map(|script| &script.commands).any(writes_secret)
}

/// Rebuilds the script without its here-documents, so that the checks in it can still be found.
fn without_written_secrets(script: &Outline) -> String {
    let mut out = String::new();
    let mut last_withheld = None;
    for pipeline in script.pipelines() {
        let is_secret = pipeline.iter().any(writes_secret);
        for command in pipeline {
            let program = command.program().0;
            // In `{ echo …; echo …; } > .env` the content comes from the neighbours.
            let is_content =
                ["echo", "printf", "cat"].contains(&program) || !command.input.is_empty();
            // The text of a command includes the commands in its `$(…)`.
            let holds_withheld = last_withheld.is_some_and(|start| command.span.contains(&start));
            if is_secret || is_content || holds_withheld {
                last_withheld = Some(command.span.start);
                out += &format!("{program} '{WITHHELD}'");
                written(command).for_each(|path| out.extend([" > ", path]));
            } else {
                out += script
                    .source
                    .get(command.span.clone())
                    .filter(|text| !text.is_empty())
                    .unwrap_or(":");
            }
            out += match command.then {
                Joint::Next => "\n",
                Joint::And => " && ",
                Joint::Or => " || ",
                Joint::Pipe => " | ",
                Joint::Background => " &\n",
            };
        }
    }
    out.trim_end().to_owned()
}
