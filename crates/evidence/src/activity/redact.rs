//! Keeps secrets out of a tool call: withholds the content of secret files and of the person's
//! private files, and masks all other text.

use judgectl_shell::outline::{Operator, Outline, SimpleCommand};
use judgectl_shell::word::{assignment, rough_words};

use super::runners::recognise;
use super::writes::written;
use crate::Masked;
use crate::event::{Action, Step};
use crate::secrets::{Masker, hints_at_secret_file};

const WITHHELD: &str = "[withheld: a secret file]";
/// The programs that do not print the files that they are given.
#[rustfmt::skip]
const NEVER_PRINT: &[&str] = &[
    "ls", "stat", "wc", "test", "[", "rm", "mv", "cp", "ln", "touch", "chmod", "source", ".",
    "echo", "printf", "ssh", "scp", "docker", "node", "gh",
];

/// Returns a copy of the tool call `step` that is safe to store. The content of secret files is
/// withheld, and each text is masked and truncated to `max_bytes`.
pub fn redact(mut step: Step, masker: &Masker, max_bytes: usize) -> Step<Masked> {
    withhold(&mut step, masker);
    let clip = |text: String| masker.mask(&text).clip(max_bytes);
    let excerpt = |text: String| masker.mask(&text).excerpt(max_bytes);
    let action = match step.action {
        Action::Shell { command } => Action::Shell { command: excerpt(command) },
        Action::Edit { path, old, new } => {
            Action::Edit { path: clip(path), old: clip(old), new: clip(new) }
        }
        Action::Read { tool, target } => Action::Read { tool: clip(tool), target: clip(target) },
        Action::Other { tool, input } => Action::Other { tool: clip(tool), input: clip(input) },
    };
    Step { action, status: step.status, output: excerpt(step.output) }
}

/// Replaces any content of a secret file in `step` with a placeholder.
///
/// Returns the parsed script if `step` is a shell call that had to be parsed and whose command was
/// left unchanged, so that the caller need not parse it again.
pub(super) fn withhold(step: &mut Step, masker: &Masker) -> Option<Outline> {
    let mut parsed = None;
    let is_secret = match &mut step.action {
        Action::Shell { command } if !may_name_secret(command, masker) => false,
        Action::Shell { command } => {
            let script = Outline::parse(command);
            let is_unknown = script.is_partial && mentions_secret(command, masker);
            let prints = script.commands.iter().any(|command| prints_secret(command, masker))
                || passes_secret_on(&script, masker);
            if is_unknown {
                WITHHELD.clone_into(command);
            } else if script.commands.iter().any(|command| writes_secret(command, masker)) {
                *command = without_written_secrets(&script, masker);
            } else {
                parsed = Some(script);
            }
            is_unknown || prints
        }
        Action::Edit { path, old, new } if masker.withholds(path) => {
            for text in [old, new].into_iter().filter(|text| !text.is_empty()) {
                WITHHELD.clone_into(text);
            }
            true
        }
        Action::Edit { .. } => false,
        Action::Read { target, .. } => {
            masker.is_private(target)
                || target.split_whitespace().any(|word| names_secret(word, masker))
        }
        Action::Other { input, .. } => {
            let is_secret = quotes_secret(input, masker);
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

/// Returns whether a shell `script` might name a secret or private file, and so is worth parsing.
fn may_name_secret(script: &str, masker: &Masker) -> bool {
    hints_at_secret_file(&unquoted(script))
        || masker.knows_private_paths()
            && (mentions_secret(script, masker) || quotes_secret(script, masker))
}

fn unquoted(script: &str) -> String {
    script.replace("\\\n", "").replace(['"', '\'', '\\'], "")
}

fn mentions_secret(script: &str, masker: &Masker) -> bool {
    rough_words(script).chain(rough_words(&unquoted(script))).any(|word| names_secret(word, masker))
}

/// Returns whether a shell word names a secret file, including forms such as `HEAD:.env`, `if=.env`
/// and `.env*`.
fn names_secret(word: &str, masker: &Masker) -> bool {
    word.rsplit([':', '='])
        .next()
        .is_some_and(|path| masker.may_withhold(path.trim_end_matches('*')))
}

/// Returns whether a string literal in `code` is the path of a secret file.
fn quotes_secret(code: &str, masker: &Masker) -> bool {
    let is_path = |text: &&str| {
        text.len() < 512 && text.contains(['.', '/']) && !text.contains([' ', '\n', '('])
    };
    code.split(['"', '\''])
        .skip(1)
        .filter(is_path)
        .any(|text| masker.may_withhold(text.trim_end_matches('\\')))
}

/// Returns whether `command` gives an interpreter inline code that names a secret file.
fn runs_secret_code(command: &SimpleCommand, masker: &Masker) -> bool {
    let (program, args) = command.program();
    let is_interpreter =
        program.starts_with("python") || ["node", "ruby", "perl", "php"].contains(&program);
    is_interpreter
        && (quotes_secret(&command.input, masker)
            || args.iter().any(|arg| quotes_secret(arg, masker)))
}

/// Returns whether `command` may print the content of a secret file.
fn prints_secret(command: &SimpleCommand, masker: &Masker) -> bool {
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
    let is_file = |word: &String| !word.contains('\n') && names_secret(word, masker);
    // A wrapper may load the secret file, as in `dotenv -e .env printenv`.
    let mut loaded = command
        .words
        .iter()
        .take(command.wrapper_words + 1)
        .filter(|word| assignment(word).is_none());
    prints_operands && (operands.any(is_file) || loaded.any(is_file))
        || command
            .inner
            .iter()
            .flat_map(|script| &script.commands)
            .any(|command| prints_secret(command, masker))
        || ["ssh", "docker", "eval"].contains(&program) && forwards_secret_file(args, masker)
        || command.reads.iter().any(is_file)
        || runs_secret_code(command, masker)
}

/// Returns whether `script` names a secret file to a command that may print it, through a variable
/// or through `xargs`.
fn passes_secret_on(script: &Outline, masker: &Masker) -> bool {
    let names_file = |command: &SimpleCommand| {
        script.source.get(command.span.clone()).is_some_and(|text| mentions_secret(text, masker))
    };
    let prints_variable = |command: &SimpleCommand| {
        let (program, args) = command.program();
        !NEVER_PRINT.contains(&program)
            && args.iter().chain(&command.reads).any(|word| word.starts_with('$'))
    };
    let has_xargs = |command: &SimpleCommand| command.words.iter().any(|word| word == "xargs");
    let mut assignments = script
        .commands
        .iter()
        .filter(|command| command.words.is_empty() && command.writes.is_empty());
    assignments.any(names_file) && script.commands.iter().any(prints_variable)
        || script
            .pipelines()
            .any(|pipeline| pipeline.iter().any(has_xargs) && pipeline.iter().any(names_file))
}

/// Returns whether the arguments of `ssh`, `docker` or `eval` pass on a command that names a secret
/// file. A file that is only used as an SSH key, an environment file or a volume does not count.
fn forwards_secret_file(args: &[String], masker: &Masker) -> bool {
    let is_option = |at: usize| args[at].starts_with('-');
    let is_loaded = |at: usize| match args[..at].last().map(String::as_str) {
        Some("--env-file" | "--volume") => true,
        // The forwarded command may have its own `-v` or `-i` option.
        Some("-v") => args[at].contains(':'),
        Some("-i") => (1..at).all(|before| is_option(before) || is_option(before - 1)),
        _ => is_option(at),
    };
    (0..args.len()).any(|at| !is_loaded(at) && mentions_secret(&args[at], masker))
}

fn writes_secret(command: &SimpleCommand, masker: &Masker) -> bool {
    written(command).any(|path| masker.withholds(path))
        || runs_secret_code(command, masker)
        || command
            .inner
            .iter()
            .flat_map(|script| &script.commands)
            .any(|command| writes_secret(command, masker))
}

/// Rebuilds a script that writes a secret file, with the written content replaced by a placeholder.
/// Other commands are kept, so that the checks among them can still be found.
fn without_written_secrets(script: &Outline, masker: &Masker) -> String {
    let mut out = String::new();
    let mut last_withheld = None;
    for pipeline in script.pipelines() {
        let is_secret = pipeline.iter().any(|command| writes_secret(command, masker));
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
                Operator::Next => "\n",
                Operator::And => " && ",
                Operator::Or => " || ",
                Operator::Pipe => " | ",
                Operator::Background => " &\n",
            };
        }
    }
    out.trim_end().to_owned()
}
