//! Splits a shell script into its commands. It only describes a past run, so it is lenient.

use std::ops::Range;

/// Substitutions nested deeper are read as plain text.
const MAX_DEPTH: usize = 8;
/// A script's later commands are passed over.
const MAX_COMMANDS: usize = 256;

#[derive(Debug, Default)]
pub struct Command<'s> {
    /// Unquoted, without redirections.
    pub words: Vec<String>,
    pub reads: Vec<String>,
    pub writes: Vec<String>,
    pub heredoc: &'s str,
    pub span: Range<usize>,
    pub then: Joint,
}

/// What follows a command.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Joint {
    #[default]
    Next,
    And,
    Or,
    Pipe,
    Background,
}

/// The commands of `script`. One inside `$(…)` comes before the command that holds it.
pub fn parse(script: &str) -> Vec<Command<'_>> {
    let mut parser = Parser { script, at: 0, commands: Vec::new() };
    parser.list(0);
    parser.commands
}

pub fn pipelines<'c, 's>(commands: &'c [Command<'s>]) -> impl Iterator<Item = &'c [Command<'s>]> {
    commands.split_inclusive(|command| command.then != Joint::Pipe)
}

impl Command<'_> {
    /// The name of the program that does the work, and its arguments.
    pub fn program(&self) -> (&str, &[String]) {
        let mut words = &self.words[..];
        let mut is_wrapped = false;
        while let [word, rest @ ..] = words {
            let name = word.rsplit('/').next().unwrap_or(word);
            let second = rest.first().map_or("", String::as_str);
            let skip = match (name, second) {
                (
                    "uv" | "poetry" | "pipenv" | "pdm" | "rye" | "pixi" | "conda" | "coverage",
                    "run",
                )
                | ("npm" | "pnpm" | "yarn" | "bundle" | "mise", "exec" | "dlx" | "x") => 2,
                (_, "-m") if name.starts_with("python") || name == "py" => 2,
                ("env" | "time" | "timeout" | "nice" | "nohup" | "sudo" | "exec" | "stdbuf", _)
                | ("npx" | "bunx" | "uvx" | "cross-env" | "xvfb-run" | "c8" | "nyc", _)
                | ("if" | "then" | "else" | "do" | "while" | "until" | "{" | "!", _) => 1,
                _ if is_wrapped && WRAPPER_OPTIONS.contains(&name) => 2,
                _ if is_wrapped && word.starts_with(|c: char| c == '-' || c.is_ascii_digit()) => 1,
                _ if word.contains('=') => 1,
                _ => return (name, rest),
            };
            words = words.get(skip..).unwrap_or_default();
            is_wrapped = true;
        }
        ("", &[])
    }

    /// The script that `bash -c` was given.
    pub fn inner_script(&self) -> Option<&str> {
        match self.program() {
            ("sh" | "bash" | "zsh", [flags, script, ..])
                if flags.starts_with('-') && flags.ends_with('c') =>
            {
                Some(script)
            }
            _ => None,
        }
    }

    /// The files that it plainly writes.
    pub fn written(&self) -> impl Iterator<Item = &str> {
        let (program, args) = self.program();
        let in_place = || args.iter().any(|arg| arg.starts_with("-i") || arg.starts_with("-pi"));
        let named = match program {
            "tee" => args,
            "sed" | "perl" if in_place() => &args[args.len() - 1..],
            _ => &[],
        };
        self.writes.iter().chain(named).map(String::as_str).filter(|path| !path.starts_with('-'))
    }
}

/// Options of wrappers such as `uv run` that take a value.
#[rustfmt::skip]
const WRAPPER_OPTIONS: &[&str] = &[
    "--with", "--python", "--project", "--directory", "--package", "--extra", "--group",
    "--env-file", "--signal", "-u", "-s", "-n", "-p",
];

struct Parser<'s> {
    script: &'s str,
    at: usize,
    commands: Vec<Command<'s>>,
}

impl<'s> Parser<'s> {
    fn rest(&self) -> &'s str {
        &self.script[self.at..]
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.rest().starts_with(token);
        self.at += if found { token.len() } else { 0 };
        found
    }

    /// Takes the text up to `end`, and passes over `end`.
    fn until(&mut self, end: char) -> &'s str {
        let (text, rest) = self.rest().split_once(end).unwrap_or((self.rest(), ""));
        self.at = self.script.len() - rest.len();
        text
    }

    fn next(&mut self) -> Option<char> {
        self.rest().chars().next().inspect(|c| self.at += c.len_utf8())
    }

    fn skip_blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\\\n") {}
    }

    /// Reads up to the end of the script, or of the substitution that it is in.
    fn list(&mut self, depth: usize) {
        let mut heredocs = Vec::new();
        let mut subshells = 0_usize;
        while !self.rest().is_empty() && self.commands.len() < MAX_COMMANDS {
            let (command, delimiter) = self.command(depth);
            if !command.span.is_empty() {
                heredocs.extend(delimiter.map(|delimiter| (self.commands.len(), delimiter)));
                self.commands.push(command);
            }
            let joints = [
                ("&&", Joint::And),
                ("||", Joint::Or),
                ("|&", Joint::Pipe),
                ("|", Joint::Pipe),
                ("&", Joint::Background),
            ];
            if let Some((_, joint)) = joints.into_iter().find(|(token, _)| self.eat(token)) {
                self.commands.last_mut().into_iter().for_each(|last| last.then = joint);
                continue;
            }
            match self.next() {
                Some('(') => subshells += 1,
                Some(')') if subshells == 0 && depth > 0 => return,
                Some(')') => subshells = subshells.saturating_sub(1),
                Some('\n') => {
                    for (index, delimiter) in heredocs.drain(..) {
                        self.commands[index].heredoc = self.heredoc(&delimiter);
                    }
                }
                _ => {}
            }
        }
    }

    /// Also gives the delimiter of the command's here-document, whose body starts on the next line.
    fn command(&mut self, depth: usize) -> (Command<'s>, Option<String>) {
        self.skip_blanks();
        let mut command = Command { span: self.at..self.at, ..Command::default() };
        let mut delimiter = None;
        loop {
            self.skip_blanks();
            if self.rest().starts_with('#') {
                self.at += self.rest().find('\n').unwrap_or(self.rest().len());
            }
            if matches!(self.rest().as_bytes(), [b'0'..=b'9' | b'&', b'>', ..]) {
                self.at += 1;
            }
            if self.eat(">&") || self.eat("<<<") {
                self.word(depth);
            } else if self.eat("<<-") || self.eat("<<") {
                delimiter = Some(self.word(depth));
            } else if self.eat(">>") || self.eat(">") {
                command.writes.push(self.word(depth));
            } else if self.eat("<") {
                command.reads.push(self.word(depth));
            } else if self.rest().starts_with(|c| !ends_word(c)) {
                command.words.push(self.word(depth));
            } else {
                return (command, delimiter);
            }
            command.span.end = self.at;
        }
    }

    fn word(&mut self, depth: usize) -> String {
        self.skip_blanks();
        let mut word = String::new();
        let mut is_quoted = false;
        while self.rest().starts_with(|c| is_quoted || !ends_word(c)) {
            if depth < MAX_DEPTH && self.eat("$(") {
                self.list(depth + 1);
                word += "$(…)";
                continue;
            }
            match self.next() {
                Some('"') => is_quoted = !is_quoted,
                Some('\'') if !is_quoted => word += self.until('\''),
                Some('\\') => word.extend(self.next().filter(|&c| c != '\n')),
                other => word.extend(other),
            }
        }
        word
    }

    fn heredoc(&mut self, delimiter: &str) -> &'s str {
        let start = self.at;
        loop {
            let end = self.at;
            if self.rest().is_empty() || self.until('\n').trim() == delimiter {
                return &self.script[start..end];
            }
        }
    }
}

fn ends_word(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\n' | ';' | '&' | '|' | '(' | ')' | '<' | '>')
}
