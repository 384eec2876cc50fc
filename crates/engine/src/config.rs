//! Finds, reads and merges config files.

mod error;
mod file;

use std::path::Path;

use anyhow::{Result, bail};
use judgectl_evidence::secrets::Masker;
use judgectl_messages::Explain;
use judgectl_sys::environment::Environment;
use judgectl_sys::text;
use unicode_normalization::UnicodeNormalization;

use self::error::ConfigError;
pub use self::file::{
    Config, GuardScope, JudgeConfig, JudgeKind, MaxWait, PACKET_BYTES, Span, Strength, VoiceConfig,
};

pub const PROJECT_FILE: &str = "judgectl.toml";

/// Where the project's config comes from.
#[derive(Clone, Copy)]
pub enum Project<'a> {
    None,
    In(&'a Path),
    /// As committed at this revision, so that a branch cannot weaken its own gates.
    At(&'a Path, &'a str),
}

impl Config {
    /// The project's config over the user's, unless an `explicit` file stands in for both.
    pub fn load(
        environment: &Environment,
        explicit: Option<&Path>,
        project: Project,
    ) -> Result<Self> {
        if let Some(path) = explicit {
            return Self::read(path);
        }
        let read_if_present = |path: &Path| path.exists().then(|| Self::read(path)).transpose();
        let user = read_if_present(&environment.config_file())?.unwrap_or_default();
        let project = match project {
            Project::None => None,
            Project::In(folder) => read_if_present(&folder.join(PROJECT_FILE))?,
            Project::At(folder, revision) => {
                let name = format!("{PROJECT_FILE} at {revision}");
                let parse = |bytes: Vec<u8>| {
                    let text = text::decode(&bytes)
                        .explain(|| ConfigError::UnreadableRevision { name: name.clone() })?;
                    Self::parse(&text, &name)
                };
                judgectl_snapshot::file_at(folder, revision, PROJECT_FILE)?
                    .map(parse)
                    .transpose()?
            }
        };
        user.under(project.unwrap_or_default(), &environment.config_file())
    }

    fn read(path: &Path) -> Result<Self> {
        Self::parse(&text::read(path, text::SMALL)?, &path.display().to_string())
    }

    fn parse(text: &str, name: &str) -> Result<Self> {
        toml::from_str(text).map_err(|error| {
            let at = text.floor_char_boundary(error.span().map_or(0, |span| span.start));
            let number = text[..at].matches('\n').count();
            let line = text.lines().nth(number).unwrap_or_default();
            let cause = error.message().trim();
            let suggestion = nearest(cause);
            let has_non_ascii_syntax = line.nfkc().ne(line.chars()) || line.contains(['“', '”']);
            let name = name.to_owned();
            let number = number + 1;
            let line = Masker::default().mask(line).clip(200).to_string();
            let problem = match suggestion {
                Some(suggestion) => {
                    // The suggestion takes the place of serde's list of every valid name.
                    let cause = cause.split(", expected").next().unwrap_or(cause).into();
                    ConfigError::MisspelledName {
                        name,
                        number,
                        cause,
                        line,
                        suggestion: suggestion.into(),
                    }
                }
                None if has_non_ascii_syntax => {
                    ConfigError::NonAsciiSyntax { name, number, cause: cause.into(), line }
                }
                None => ConfigError::InvalidLine { name, number, cause: cause.into(), line },
            };
            problem.into()
        })
    }

    /// A project's file arrives with a clone, so it names no program to start and loosens nothing.
    fn under(mut self, project: Self, user_file: &Path) -> Result<Self> {
        let Self {
            max_rounds,
            max_time,
            max_cost,
            max_wait,
            max_packet_bytes,
            gates,
            gate_timeout,
            trials,
            worktree_setup,
            protect,
            personal_protect: _,
            language,
            guard,
            guard_strength,
            judge,
            notify,
            review,
            review_judge,
            review_rules,
            review_exceptions,
            extra_review_rules,
            extra_review_exceptions,
            voice,
        } = project;
        let personal = [
            ("judge", judge.is_some()),
            ("notify", notify.is_some()),
            ("review", review.is_some()),
            ("review_judge", review_judge.is_some()),
            ("review_rules", review_rules.is_some()),
            ("review_exceptions", review_exceptions.is_some()),
            ("extra_review_rules", !extra_review_rules.is_empty()),
            ("extra_review_exceptions", !extra_review_exceptions.is_empty()),
            ("voice", voice.is_some()),
        ];
        if let Some((key, _)) = personal.iter().find(|(_, is_set)| *is_set) {
            bail!(ConfigError::PersonalKeyInProject {
                file: PROJECT_FILE.into(),
                key: key.to_string(),
                user_file: user_file.display().to_string()
            });
        }
        for (class, strength) in guard_strength {
            let own = self.guard_strength.entry(class).or_default();
            *own = strength.max(*own);
        }
        Ok(Self {
            max_rounds: lower(self.max_rounds, max_rounds),
            max_time: lower(self.max_time, max_time),
            max_cost: lower(self.max_cost, max_cost),
            max_wait: lower(self.max_wait, max_wait),
            gate_timeout: lower(self.gate_timeout, gate_timeout),
            // A smaller packet hides evidence and a larger one costs more, so neither is tighter.
            max_packet_bytes: self.max_packet_bytes.or(max_packet_bytes),
            gates: joined(self.gates, gates),
            trials: trials.filter(|is_on| !is_on).or(self.trials),
            worktree_setup: match (self.worktree_setup, worktree_setup) {
                (Some(own), Some(added)) => Some(format!("({own}\n) && ({added}\n)")),
                (own, added) => own.or(added),
            },
            personal_protect: self.protect.clone().unwrap_or_default(),
            // The last pattern that matches a file decides, so the project's exceptions come first.
            protect: joined_keeping_last(protect, self.protect),
            language: language.or(self.language),
            guard: guard.max(Some(self.guard.unwrap_or_default())),
            ..self
        })
    }
}

/// Returns the lower of two limits, or the only one that is set.
fn lower<T: PartialOrd>(own: Option<T>, project: Option<T>) -> Option<T> {
    own.into_iter().chain(project).reduce(|own, project| if project < own { project } else { own })
}

/// Joins two lists. An item that is in both keeps its place in the `first`.
fn joined(first: Option<Vec<String>>, second: Option<Vec<String>>) -> Option<Vec<String>> {
    first.into_iter().chain(second).reduce(|first, mut second| {
        second.retain(|item| !first.contains(item));
        [first, second].concat()
    })
}

/// Joins two lists. An item that is in both keeps its place in the `second`.
fn joined_keeping_last(
    first: Option<Vec<String>>,
    second: Option<Vec<String>>,
) -> Option<Vec<String>> {
    first.into_iter().chain(second).reduce(|mut first, second| {
        first.retain(|item| !second.contains(item));
        [first, second].concat()
    })
}

/// Of the names that serde's message offers, the one most like the name that it rejects, if any is.
fn nearest(message: &str) -> Option<&str> {
    let mut names = message.strip_prefix("unknown ")?.split('`').skip(1).step_by(2);
    let typed = names.next()?.nfkc().collect::<String>().to_lowercase();
    let likeness = |name: &str| strsim::jaro_winkler(name, &typed);
    names.filter(|name| likeness(name) > 0.7).max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}
