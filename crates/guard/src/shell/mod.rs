//! Walks a script as Bash would run it, without running anything.
//!
//! Every method that stands for running something takes its standard input and returns its standard
//! output, so that pipes and substitutions need no rules of their own.

mod expand;
mod run;
mod statement;

use std::collections::BTreeMap;
use std::path::PathBuf;

use judgectl_shell::syntax::{Syntax, SyntaxTree};
use judgectl_shell::word::{FRESH, UNKNOWN};
use judgectl_shell::{MAX_BYTES, MAX_DEPTH, MAX_STEPS};

use crate::{Class, Classification, Surroundings};

pub fn read(command: &str, scene: &Surroundings) -> Classification {
    let mut shell = Shell::new(scene);
    shell.subshell(|shell| {
        shell.script(command, "");
        shell.run_uncalled_functions();
    });
    if shell.is_unreadable {
        shell.reading.flag(Class::Unreadable, command);
    }
    shell.reading
}

/// An interpreter that evaluates a script without side effects, and collects what it would do.
struct Shell<'a> {
    scene: &'a Surroundings<'a>,
    scope: Scope,
    functions: BTreeMap<String, Function>,
    depth: usize,
    steps: usize,
    /// True if part of the script did not parse or exceeded a limit. The rest is still analysed,
    /// because it may tamper with the goal.
    is_unreadable: bool,
    reading: Classification,
}

/// The shell state that a subshell inherits from its parent. Changes that the subshell makes to
/// this state do not reach the parent.
#[derive(Clone)]
struct Scope {
    cwd: PathBuf,
    variables: BTreeMap<String, String>,
    folder_stack: Vec<PathBuf>,
    traps: Vec<String>,
}

struct Function {
    body: String,
    is_called: bool,
}

impl<'a> Shell<'a> {
    fn new(scene: &'a Surroundings<'a>) -> Self {
        let folders = [
            ("HOME", scene.home),
            ("TMPDIR", scene.temp),
            ("XDG_STATE_HOME", scene.state.parent().unwrap_or(scene.state)),
        ];
        let folders = folders.map(|(name, path)| (name.to_owned(), path.display().to_string()));
        let fresh =
            ["$", "BASHPID", "RANDOM", "UID", "USER"].map(|name| (name.into(), FRESH.into()));
        let variables = folders.into_iter().chain(fresh).collect();
        Self {
            scene,
            scope: Scope { cwd: scene.cwd.into(), variables, folder_stack: vec![], traps: vec![] },
            functions: BTreeMap::new(),
            depth: 0,
            steps: 0,
            is_unreadable: false,
            reading: Classification::default(),
        }
    }

    fn script(&mut self, source: &str, stdin: &str) -> String {
        let script = SyntaxTree::parse(source, &mut self.steps);
        self.is_unreadable |= script.as_ref().is_none_or(SyntaxTree::has_error);
        match script {
            Some(script) => self.statement(script.root(), stdin, &[]),
            None => UNKNOWN.to_owned(),
        }
    }

    /// Adds `steps` to the count of steps spent on analysing the script, and returns whether that
    /// count is still within the limit.
    fn spend(&mut self, steps: usize) -> bool {
        self.steps += steps;
        self.is_unreadable |= self.steps > MAX_STEPS;
        self.steps <= MAX_STEPS
    }

    /// Calls `read` one nesting level deeper, or returns an unknown value if a limit is exceeded.
    /// All recursion passes through here, which bounds stack, time and memory.
    fn descend(&mut self, read: impl FnOnce(&mut Self) -> String) -> String {
        if self.depth < MAX_DEPTH && self.spend(1) {
            self.depth += 1;
            let text = read(self);
            self.depth -= 1;
            if text.len() <= MAX_BYTES && self.spend(text.len() / 1024) {
                return text;
            }
        }
        self.is_unreadable = true;
        UNKNOWN.to_owned()
    }

    fn subshell<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope.clone();
        self.scope.traps.clear();
        let result = read(self);
        for trap in std::mem::take(&mut self.scope.traps) {
            self.script(&trap, "");
        }
        self.scope = outer;
        result
    }

    /// Evaluates shell code that may or may not run, such as a loop body, and then marks the
    /// working folder and existing variables as unknown if that code changed them.
    fn branch(&mut self, read: impl FnOnce(&mut Self) -> String) -> String {
        let skipped = self.scope.clone();
        let output = read(self);
        self.merge(skipped);
        output
    }

    /// Merges the scope of an `other` branch into the current scope. The working folder and any
    /// variable that differ between the two become unknown.
    fn merge(&mut self, other: Scope) {
        if self.scope.cwd != other.cwd {
            self.scope.cwd = UNKNOWN.into();
        }
        for (name, value) in other.variables {
            if !value.is_empty() && self.variable(&name) != value {
                self.set(&name, UNKNOWN);
            }
        }
    }

    /// Evaluates each function that the script defined but was not seen to call, because it may be
    /// called in a way that this analysis does not follow.
    fn run_uncalled_functions(&mut self) {
        let uncalled = self.functions.extract_if(.., |_, function| !function.is_called);
        for (_, function) in uncalled.collect::<Vec<_>>() {
            self.subshell(|shell| shell.script(&function.body, ""));
        }
    }

    fn variable(&self, name: &str) -> String {
        match self.scope.variables.get(name) {
            Some(value) => value.clone(),
            None if name == "PWD" => self.scope.cwd.display().to_string(),
            None => UNKNOWN.to_owned(),
        }
    }

    fn set(&mut self, name: &str, value: &str) {
        self.scope.variables.insert(name.to_owned(), value.to_owned());
    }
}
