//! Merges a project's config into the person's own. A project can only add and tighten.

use std::path::Path;

use anyhow::{Result, bail};

use super::error::ConfigError;
use super::{Config, PROJECT_FILE};

impl Config {
    /// Merges a project's config into the person's own.
    ///
    /// A project's file arrives with a clone and is not trusted, so it may not choose programs such
    /// as judges, and may not loosen any setting.
    pub(super) fn merge_project(mut self, project: Self, user_file: &Path) -> Result<Self> {
        let Self {
            max_rounds,
            max_time,
            max_cost,
            max_wait,
            max_packet_bytes,
            gates,
            gate_timeout,
            trials,
            share,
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
            ("share", share.is_some()),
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

/// Joins two lists without duplicates. An item that is in both keeps its place in the `first`.
fn joined(first: Option<Vec<String>>, second: Option<Vec<String>>) -> Option<Vec<String>> {
    first.into_iter().chain(second).reduce(|first, mut second| {
        second.retain(|item| !first.contains(item));
        [first, second].concat()
    })
}

/// Joins two lists without duplicates. An item that is in both keeps its place in the `second`.
fn joined_keeping_last(
    first: Option<Vec<String>>,
    second: Option<Vec<String>>,
) -> Option<Vec<String>> {
    first.into_iter().chain(second).reduce(|mut first, second| {
        first.retain(|item| !second.contains(item));
        [first, second].concat()
    })
}
