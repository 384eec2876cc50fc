//! Keeps secrets out of a step: withholds what secret files hold, and masks the rest.

use super::runners::recognise;
use super::shell::{self, Command, Joint};
use crate::Masked;
use crate::event::{Action, Step};
use crate::secrets::{Masker, is_secret_file};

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

pub(super) fn withhold(step: &mut Step) {
    let is_secret = match &mut step.action {
        Action::Shell { command } => {
            let commands = shell::parse(command);
            let prints = commands.iter().any(prints_secret);
            let writes = commands.iter().any(writes_secret);
            if writes {
                *command = without_written_secrets(command, &commands);
            }
            prints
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

fn runs_secret_code(command: &Command) -> bool {
    let (program, args) = command.program();
    let is_interpreter =
        program.starts_with("python") || ["node", "ruby", "perl", "php"].contains(&program);
    is_interpreter && (quotes_secret(command.heredoc) || args.iter().any(|arg| quotes_secret(arg)))
}

fn prints_secret(command: &Command) -> bool {
    #[rustfmt::skip]
    const NEVER_PRINT: &[&str] = &[
        "ls", "stat", "wc", "test", "[", "[[", "rm", "mv", "cp", "ln", "touch", "chmod", "source", ".",
        "echo", "printf", "ssh", "scp", "docker", "node", "gh",
    ];
    if let Some(script) = command.inner_script() {
        return shell::parse(script).iter().any(prints_secret);
    }
    let (program, args) = command.program();
    let has = |words: &[&str]| args.iter().any(|arg| words.contains(&arg.as_str()));
    let mut operands =
        args.iter().filter(|arg| !arg.starts_with('-') || arg.starts_with("--include="));
    let prints_operands = match program {
        "git" => has(&["show", "diff", "log", "blame", "grep", "cat-file"]),
        "find" => has(&["-exec"]),
        // The first operand is a pattern, where `.env` is a field or some text to find.
        "grep" | "egrep" | "rg" | "jq" | "yq" => operands.next().is_some(),
        _ => !NEVER_PRINT.contains(&program) && recognise(command).is_none(),
    };
    let is_file = |word: &String| !word.contains('\n') && names_secret(word);
    prints_operands && operands.any(is_file)
        || command.reads.iter().any(is_file)
        || runs_secret_code(command)
}

fn writes_secret(command: &Command) -> bool {
    command.written().any(is_secret_file)
        || runs_secret_code(command)
        || command
            .inner_script()
            .is_some_and(|script| shell::parse(script).iter().any(writes_secret))
}

/// Rebuilds the script without its here-documents, so that the checks in it can still be found.
fn without_written_secrets(script: &str, commands: &[Command]) -> String {
    let mut out = String::new();
    for pipeline in shell::pipelines(commands) {
        let is_secret = pipeline.iter().any(writes_secret);
        for command in pipeline {
            let program = command.program().0;
            // In `{ echo …; echo …; } > .env` the content comes from the neighbours.
            let is_content =
                ["echo", "printf", "cat"].contains(&program) || !command.heredoc.is_empty();
            if is_secret || is_content {
                out += &format!("{program} '{WITHHELD}'");
                command.written().for_each(|path| out.extend([" > ", path]));
            } else {
                out += &script[command.span.clone()];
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
