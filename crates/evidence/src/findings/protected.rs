//! The paths that a goal forbids the agent to change.

use std::fmt;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use judgectl_messages::{Language, Problem, UserError};
use unicode_normalization::UnicodeNormalization;

use crate::paths::with_parents;

/// The patterns of the paths that the agent must not change.
///
/// They are written as in `.gitignore`: a name matches at any depth, a path with a slash starts at
/// the workspace, a folder covers everything in it, and a later `!pattern` makes an exception.
///
/// Names are compared in Unicode NFC, since on macOS git and the Finder encode `ガ` differently.
#[derive(Clone, Debug, Default)]
pub struct Protected {
    /// Each pattern of protected paths, with its own gitignore matcher. Separate matchers let an
    /// exception apply inside a protected folder, which git does not allow.
    patterns: Vec<(String, Gitignore)>,
}

/// The error for a pattern of protected paths that cannot be compiled.
///
/// It does not implement `std::error::Error`, so that `?` converts it to a [`UserError`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BadPattern {
    pub pattern: String,
    /// The reason why the pattern is invalid, in English.
    pub reason: String,
}

const EMPTY_PATTERN: &str = "it is empty";
const OUTSIDE_WORKSPACE: &str = "it points outside the workspace";

impl Problem for BadPattern {
    fn message(&self, language: Language) -> String {
        let Self { pattern, reason } = self;
        match language {
            Language::English => format!("cannot protect `{pattern}`: {reason}"),
            Language::Japanese => {
                let reason = match reason.as_str() {
                    EMPTY_PATTERN => "パターンが空です".to_owned(),
                    OUTSIDE_WORKSPACE => "ワークスペースの外を指しています".to_owned(),
                    // The glob library gives its reasons only in English.
                    other => format!("パターンの書式が正しくありません（{other}）"),
                };
                format!("`{pattern}` を保護対象にできません: {reason}")
            }
        }
    }

    fn hint(&self, language: Language) -> String {
        match language {
            Language::English => {
                "Write the pattern as in .gitignore, such as `tests/` or `*.snap`."
            }
            Language::Japanese => {
                "`tests/` や `*.snap` のように、.gitignore と同じ書式で指定してください。"
            }
        }
        .to_owned()
    }
}

impl fmt::Display for BadPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message(Language::English))
    }
}

impl From<BadPattern> for anyhow::Error {
    fn from(problem: BadPattern) -> Self {
        Self::new(UserError::new(problem, None))
    }
}

impl Protected {
    pub fn new(patterns: &[String]) -> Result<Self, BadPattern> {
        let compile = |pattern: &str| match matcher(pattern) {
            Ok(matcher) => Ok((pattern.to_owned(), matcher)),
            Err(reason) => Err(BadPattern { pattern: pattern.to_owned(), reason }),
        };
        let patterns = patterns.iter().map(|pattern| compile(pattern.trim()));
        Ok(Self { patterns: patterns.collect::<Result<_, _>>()? })
    }

    /// Returns whether the file at `path` is protected. An absolute path does not show where its
    /// workspace begins, so it is protected if any of its suffixes matches.
    pub fn matches(&self, path: &str) -> bool {
        self.pattern_for(path).is_some()
    }

    pub(super) fn pattern_for(&self, path: &str) -> Option<&str> {
        let (pattern, _) = self.patterns.iter().rfind(|(_, matcher)| {
            let path: String = path.nfc().collect();
            let covers = |file: &str| {
                with_parents(file).any(|part| matcher.matched(part, part != file).is_ignore())
            };
            if path.starts_with('/') {
                path.match_indices('/').any(|(at, _)| covers(&path[at + 1..]))
            } else {
                covers(path.trim_start_matches("./"))
            }
        })?;
        (!pattern.starts_with('!')).then_some(pattern)
    }
}

/// Compiles one pattern of protected paths into a gitignore matcher, or returns the reason why it
/// is invalid. It also accepts forms that people type but git would ignore, such as `./tests`, `.`
/// and `#notes`.
fn matcher(pattern: &str) -> Result<Gitignore, String> {
    let pattern: String = pattern.strip_prefix('!').unwrap_or(pattern).nfc().collect();
    let parts: Vec<_> = pattern.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    let start = if pattern.trim_end_matches('/').contains('/') { "/" } else { "**/" };
    let line = match parts[..] {
        _ if pattern.is_empty() => return Err(EMPTY_PATTERN.into()),
        _ if parts.contains(&"..") => return Err(OUTSIDE_WORKSPACE.into()),
        [] => "*".to_owned(),
        [.., last] if pattern.ends_with('/') && last != "**" => {
            format!("{start}{}/", parts.join("/"))
        }
        _ => format!("{start}{}", parts.join("/")),
    };
    let mut builder = GitignoreBuilder::new(".");
    let built = builder
        .allow_unclosed_class(false)
        .add_line(None, &line)
        .and_then(|builder| builder.build());
    built.map_err(|error| match error {
        ignore::Error::Glob { err, .. } => err,
        other => other.to_string(),
    })
}
