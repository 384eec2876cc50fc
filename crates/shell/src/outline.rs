//! Lists the simple commands of a script in order. Quotes are removed, and nothing is expanded.

use std::ops::Range;

use crate::MAX_DEPTH;
use crate::args::Args;
use crate::syntax::{Syntax, SyntaxTree};
use crate::word::{assignment, basename, decode, unescape};
use crate::wrappers::{self, Place, ShellInput};

/// A shell script as a flat list of its simple commands.
#[derive(Debug, Default)]
pub struct Outline {
    pub source: String,
    /// The script's commands in order. A command inside `$(…)` comes before the command that
    /// contains it. The end of a block, such as `fi` or `}`, is a command without words, since an
    /// operator or redirection after it applies to the whole block.
    pub commands: Vec<SimpleCommand>,
    /// True if part of the script did not parse or exceeded a limit, so that the script may do more
    /// than `commands` shows.
    pub is_partial: bool,
}

#[derive(Debug, Default)]
pub struct SimpleCommand {
    /// The command's words, including wrappers such as `sudo` but not redirections.
    pub words: Vec<String>,
    /// The number of leading `words` that are variable assignments or belong to wrappers.
    pub wrapper_words: usize,
    pub reads: Vec<String>,
    pub writes: Vec<String>,
    /// The text of the command's heredoc or here-string.
    pub input: String,
    /// The script that this command passes to a shell, as `bash -c` does.
    pub inner: Option<Outline>,
    pub span: Range<usize>,
    pub then: Operator,
}

/// The shell operator that joins a command to the next one, such as `&&` or `|`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Operator {
    #[default]
    Next,
    And,
    Or,
    Pipe,
    Background,
}

impl SimpleCommand {
    /// Returns the name and the arguments of the program that really runs, after any assignments
    /// and wrappers.
    pub fn program(&self) -> (&str, &[String]) {
        let words = Args(&self.words[self.wrapper_words..]);
        words.shift().map_or(("", &[]), |(program, args)| (basename(program), args.0))
    }

    /// Advances `wrapper_words` past assignments, and past wrappers that run the remaining words as
    /// a command on this machine.
    fn skip_wrappers(&mut self) {
        while let Some(word) = self.words.get(self.wrapper_words) {
            let (program, args) = self.program();
            let rest = match wrappers::unwrap(program, Args(args)) {
                _ if assignment(word).is_some() => args,
                Some(wrapped) if wrapped.is_script || wrapped.place == Place::Elsewhere => return,
                Some(wrapped) if !wrapped.command.0.is_empty() => wrapped.command.0,
                _ => return,
            };
            self.wrapper_words = self.words.len() - rest.len();
        }
    }
}

impl Outline {
    pub fn parse(source: &str) -> Self {
        Self::nested(source, 0, &mut 0)
    }

    pub fn pipelines(&self) -> impl Iterator<Item = &[SimpleCommand]> {
        self.commands.split_inclusive(|command| command.then != Operator::Pipe)
    }

    fn nested(source: &str, depth: usize, steps: &mut usize) -> Self {
        let mut outline = Self { source: source.to_owned(), ..Self::default() };
        let Some(tree) = SyntaxTree::parse(source, steps) else {
            return Self { is_partial: true, ..outline };
        };
        outline.is_partial = tree.has_error();
        outline.visit(tree.root(), depth);
        for command in &mut outline.commands {
            command.skip_wrappers();
            let (program, args) = command.program();
            let script = match wrappers::shell_input(program, Args(args)) {
                Some(ShellInput::Script(script, _)) => script,
                Some(ShellInput::Stdin(_)) if !command.input.is_empty() => &command.input,
                _ => continue,
            };
            let inner = Self::nested(script, depth + 1, steps);
            outline.is_partial |= inner.is_partial;
            command.inner = Some(inner);
        }
        outline
    }

    /// Appends the commands under `syntax` in source order. The tree's own grouping is not used,
    /// since the grammar often groups lists and pipelines wrongly.
    fn visit(&mut self, syntax: Syntax, depth: usize) {
        if depth >= MAX_DEPTH {
            self.is_partial = true;
            return;
        }
        let kind = syntax.kind();
        let span = syntax.node.byte_range();
        let mut command = SimpleCommand { span: span.end..span.end, ..SimpleCommand::default() };
        match kind {
            "command" => {
                command.span = span;
                syntax
                    .children()
                    .into_iter()
                    .for_each(|part| self.add_part(&mut command, part, depth));
            }
            "redirected_statement" => {
                let mut parts = syntax.children().into_iter();
                if let Some(body) = syntax.field("body").and_then(|_| parts.next()) {
                    self.visit(body, depth + 1);
                    let last = self.commands.pop_if(|last| last.span.end == body.node.end_byte());
                    command = last.unwrap_or(command);
                }
                parts.for_each(|redirect| self.add_part(&mut command, redirect, depth));
                command.span.end = span.end;
            }
            // A redirection can stand alone, as in `$(< file)`.
            "file_redirect" => self.add_part(&mut command, syntax, depth),
            "variable_assignment" | "declaration_command" | "unset_command" | "test_command" => {
                self.visit_children(syntax, depth);
                command.span = span;
            }
            "for_statement" => {
                self.visit_children(syntax, depth);
                let values = syntax.fields("value").into_iter().map(literal);
                command.words = ["for".to_owned()].into_iter().chain(values).collect();
            }
            _ if kind.ends_with("_statement") || kind == "negated_command" => {
                self.visit_children(syntax, depth);
            }
            _ => return self.visit_children(syntax, depth),
        }
        self.commands.push(command);
    }

    fn visit_children(&mut self, parent: Syntax, depth: usize) {
        // In `[[ a && b ]]` and in the patterns of `case`, the same signs join no commands.
        let joins = !matches!(parent.kind(), "binary_expression" | "case_item");
        for child in parent.tokens() {
            let joint = match child.kind() {
                "&&" => Operator::And,
                "||" => Operator::Or,
                "|" | "|&" => Operator::Pipe,
                "&" => Operator::Background,
                _ => {
                    self.visit(child, depth + 1);
                    continue;
                }
            };
            if let Some(last) = self.commands.last_mut().filter(|_| joins) {
                last.then = joint;
            }
        }
    }

    /// Adds `part`, which is a word or a redirection, to `command`.
    fn add_part(&mut self, command: &mut SimpleCommand, part: Syntax, depth: usize) {
        if part.text().contains(['(', '`']) {
            self.visit_children(part, depth);
        }
        match part.kind() {
            "herestring_redirect" => command.input.extend(part.children().pop().map(literal)),
            "file_redirect" => {
                let mut words = part.fields("destination").into_iter();
                let Some(file) = words.next() else { return };
                match file.heredoc() {
                    Some(body) => command.input += body,
                    None if part.has_token("<") => command.reads.push(literal(file)),
                    None if file.kind() == "number" => {}
                    None => command.writes.push(literal(file)),
                }
                // In `pytest 2>&1 -q`, the grammar gives the arguments to the redirection.
                command.words.extend(words.map(literal));
            }
            _ => command.words.push(literal(part)),
        }
    }
}

/// Returns the text of a shell word without its quotes. Variables and substitutions stay as they
/// were typed.
fn literal(word: Syntax) -> String {
    let text = word.text().trim_start();
    let inside = |open: usize| text.get(open..text.len().saturating_sub(1)).unwrap_or_default();
    match word.kind() {
        _ if !text.contains(['"', '\'', '\\']) => text.to_owned(),
        "word" => unescape(text, |_| true),
        "raw_string" => inside(1).to_owned(),
        "ansi_c_string" => decode(inside(2)),
        "string" => unescape(inside(1), |c| "\"$`\\".contains(c)),
        "command_name" | "concatenation" => word.children().into_iter().map(literal).collect(),
        _ => text.to_owned(),
    }
}
