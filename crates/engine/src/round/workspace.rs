//! The files, before the gates, after them, and after the judges.

use std::path::PathBuf;

use anyhow::Result;
use judgectl_core::progress::{Files, Traces};
use judgectl_core::record::GateRun;
use judgectl_evidence::Masked;
use judgectl_evidence::change::{Change, ChangeKind};
use judgectl_evidence::paths::{is_build_output, is_source};
use judgectl_snapshot::{Store, Tree};

use super::{RoundRunner, Work, elsewhere, gates};
use crate::environment::now;

/// In milliseconds. A file's time is that of the kernel's last tick, so what a gate writes at once
/// can look older than the gate.
const FILE_CLOCK_LAG: u64 = 10;

pub struct Workspace {
    pub root: PathBuf,
    pub store: Store,
    /// Where the diff starts. `None` where no earlier state is known.
    pub base: Option<Tree>,
    /// Changes to protected files that the person accepted by resuming.
    pub accepted: Files,
}

/// The files as the gates left them.
pub struct Survey {
    tree: Tree,
    pub files: Files,
    /// Masked, and without what only the gates wrote, unless that was somebody's source.
    pub changes: Vec<Change<Masked>>,
}

impl Workspace {
    pub fn has_past(&self) -> bool {
        self.base.is_some()
    }

    /// Runs the gates between two snapshots, to tell their writes from the agent's.
    pub async fn survey(
        &self,
        runner: &RoundRunner<'_>,
        work: &Work<'_>,
        traces: &mut Traces,
    ) -> Result<(Vec<GateRun>, Survey)> {
        let before = self.store.snapshot()?;
        let turn = traces.at..=now() - FILE_CLOCK_LAG;
        let mut runs = gates::run(runner, &self.root).await?;
        let mut tree = if runs.is_empty() { before.clone() } else { self.store.snapshot()? };

        // A formatter's write cannot be told from an editor's, and the gates have seen neither.
        let written = self.files(&before, &tree)?;
        let is_code = |path: &String| is_source(path) && !is_build_output(path);
        if written.keys().any(is_code) && runs.iter().all(|run| run.passed) {
            runs = gates::run(runner, &self.root).await?;
            tree = self.store.snapshot()?;
        }

        let base = self.base.as_ref().unwrap_or(&before);
        let (mut changes, mut files) = (Vec::new(), Files::new());
        for (change, blob) in self.store.changes(base, &tree)? {
            files.insert(change.path.clone(), blob.unwrap_or_default());
            changes.push(change.masked(runner.masker));
        }
        let files_before = if before == tree { files.clone() } else { self.files(base, &before)? };
        traces.attribute(&files_before, &files, work.journal);
        changes.retain(|change| {
            !traces.by_gates.contains_key(&change.path)
                || (change.kind != ChangeKind::Added && is_code(&change.path))
        });
        if !work.journal.is_empty() {
            traces.elsewhere = elsewhere::written(self, runner, work, traces, &files, turn);
        }
        Ok((runs, Survey { tree, files, changes }))
    }

    /// The files that changed since the survey, the gates' own aside.
    pub fn moved_since(&self, survey: &Survey, traces: &Traces) -> Result<Vec<String>> {
        let moved = self.files(&survey.tree, &self.store.snapshot()?)?.into_keys();
        Ok(moved.filter(|path| is_source(path) || !traces.by_gates.contains_key(path)).collect())
    }

    fn files(&self, from: &Tree, to: &Tree) -> Result<Files> {
        let entries = self.store.entries(from, to)?.into_iter();
        Ok(entries.map(|entry| (entry.path, entry.blob.unwrap_or_default())).collect())
    }
}
