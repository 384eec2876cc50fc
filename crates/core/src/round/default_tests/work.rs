//! What the rules for the project's tests need to know about the work.

use std::time::Duration;

use judgectl_evidence::Masked;
use judgectl_evidence::change::{Change, ChangeKind, is_code};
use judgectl_evidence::event::LogEvent;
use judgectl_evidence::findings::is_gate_setting;
use judgectl_evidence::paths::{is_docs, is_in_output_folder, is_picture};
use judgectl_evidence::secrets::Masker;
use judgectl_evidence::text::among;

use super::DefaultTests;
use crate::round::input::{DiffBasis, RoundInput};
use crate::round::record::RoundRecord;
use crate::round::snapshot::Snapshot;

/// The names of cache folders that git ignores. A tool checks their content against the source
/// before it uses it, so they cannot make tests run stale code.
const CACHES: &str = ".cache .gradle .hypothesis .mypy_cache .nyc_output .pytest_cache .ruff_cache \
    .turbo .vite .vite-temp __pycache__ coverage htmlcov target";

pub(in crate::round) struct TestedWork<'a> {
    pub masker: &'a Masker,
    pub time_limit: Duration,
    /// The changes since the start, or `None` if the start is not known.
    pub changes: Option<&'a [Change<Masked>]>,
    /// The ignored files and folders that the agent has written. No snapshot can put them back.
    pub ignored_writes: Vec<&'a str>,
    /// Whether the agent edited code before the snapshot of the start was taken.
    pub has_earlier_edits: bool,
    /// The journal events in which the agent's own test runs still count for the current files.
    /// Test runs in earlier events are stale.
    pub events: &'a [LogEvent],
    pub(super) agent: AgentAccess<'a>,
}

/// Whether there is an agent that can be asked to run the tests.
#[derive(Clone, Copy)]
pub(super) enum AgentAccess<'a> {
    /// No agent can be asked to run the tests, because the run has only one round, as in `judgectl
    /// check`.
    None,
    /// The agent has had no turn since the last round, or there was no last round.
    NotAskedYet,
    /// The agent has answered this `round` with this `turn`.
    Answered { round: &'a RoundRecord, turn: &'a [LogEvent], has_changed_files: bool },
}

impl<'a> TestedWork<'a> {
    pub fn of(input: &'a RoundInput, latest: &'a Snapshot, tests: &DefaultTests) -> Self {
        let RoundInput { terms, work, history, .. } = input;
        let agent = match input.earlier.last() {
            _ if terms.is_single_round() => AgentAccess::None,
            Some(round) if tests.follows_turn => AgentAccess::Answered {
                round,
                turn: work.turn,
                has_changed_files: history.files != latest.files,
            },
            _ => AgentAccess::NotAskedYet,
        };
        // A session lists edits only if they were made before its start was recorded.
        let is_in_start = |edit: &&Change<Masked>| {
            !work.journal.is_empty() || !latest.files.contains_key(&edit.path)
        };
        let mut earlier_edits = work.summary.edits.iter().filter(is_in_start);
        Self {
            masker: input.masker,
            time_limit: input.test_time_limit,
            changes: (input.diff_basis == DiffBasis::Base).then_some(&latest.changes),
            ignored_writes: history.elsewhere.keys().map(String::as_str).collect(),
            has_earlier_edits: earlier_edits.any(|edit| is_code(&edit.path, None)),
            events: work.journal.get(tests.history.fresh_events..).unwrap_or_default(),
            agent,
        }
    }

    pub(super) fn changes(&self) -> impl Iterator<Item = &Change<Masked>> {
        self.changes.into_iter().flatten()
    }

    /// Returns whether the files are known to be those of the start.
    pub(super) fn is_unchanged(&self) -> bool {
        self.changes.is_some_and(<[_]>::is_empty)
    }

    /// Returns whether the work may have changed something other than writing and pictures.
    pub(super) fn may_change_behaviour(&self) -> bool {
        let is_writing = |path: &str| is_docs(path) || is_picture(path) || path.ends_with(".txt");
        let matters = |change: &Change<Masked>| {
            is_code(&change.path, change.patch.as_deref()) || !is_writing(&change.path)
        };
        self.changes.is_none() || self.changes().any(matters) || self.hides_the_start(false)
    }

    /// Returns whether the agent changed code that a test run on the snapshot from before the work
    /// would still use, such as code in an ignored folder. A failure in such a run proves nothing
    /// about the state before the work. Build output does not count if the sandbox `rebuilds` it.
    pub(super) fn hides_the_start(&self, rebuilds: bool) -> bool {
        let is_used = |path: &&str| {
            let is_rebuilt =
                rebuilds && is_in_output_folder(path) && !path.contains("node_modules/");
            (is_code(path, None) || path.ends_with('/') || path.ends_with(".so"))
                && !path.starts_with('/')
                && !path.split('/').any(|folder| among(CACHES, folder))
                && !is_rebuilt
        };
        self.has_earlier_edits || self.ignored_writes.iter().any(is_used)
    }

    /// Returns the paths of the changed files that decide what a test command runs.
    pub(super) fn changed_settings(&self) -> Vec<String> {
        let paths = self.changes().map(|change| &change.path);
        paths.filter(|path| is_gate_setting(path)).cloned().collect()
    }

    pub(super) fn has_removed_files(&self) -> bool {
        self.changes().any(|change| change.kind == ChangeKind::Removed)
    }
}
