//! Asks the judges about a round, and runs the trials that they request.

use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::future::try_join_all;
use judgectl_core::obstacle::{Obstacle, RateLimitRetry};
use judgectl_core::round::record::{Answer, RoundRecord};
use judgectl_core::round::{Questioning, packet};
use judgectl_core::run::event::{Examiner, RunEvent};
use judgectl_evidence::evidence::Evidence;
use judgectl_evidence::masked;
use judgectl_evidence::packet::pictures_section;

use super::diff_file::DiffFile;
use super::{RoundRunner, Workspace};
use crate::clock;
use crate::goal::contract::Contract;
use crate::judges::JudgeContext;
use crate::judges::pictures::Pictures;

/// How often the wall clock is read while waiting for a usage limit to reset. A single timer would
/// stand still while the machine sleeps.
const POLL_INTERVAL: Duration = Duration::from_millis(250);

impl RoundRunner<'_> {
    /// Asks all the judges in parallel. If one has reached a usage limit, it may wait for the limit
    /// to reset and ask again.
    pub async fn ask_judges(
        &self,
        round: &RoundRecord,
        evidence: &Evidence,
    ) -> Result<Vec<Answer>> {
        let Contract { terms, setup } = self.contract;
        let workspace = self.workspace.as_ref().map(|workspace| workspace.root.as_path());
        let snapshot = self.workspace.as_ref().map(Workspace::latest);
        let diff_file = snapshot.and_then(|latest| DiffFile::write(&latest.changes, self.masker));
        let pictures = workspace.map(|root| Pictures::of(evidence, root)).unwrap_or_default();
        let context = JudgeContext {
            environment: self.environment,
            terms,
            masker: self.masker,
            workspace,
            diff_file: diff_file.as_ref().map(|file| file.path.as_path()),
            pictures: &pictures.all,
        };
        let mut panel: Vec<_> = (0..setup.judges.len())
            .map(|index| Questioning::new(index, terms).after(self.earlier).seeing(round))
            .collect();
        let mut retry = RateLimitRetry::new(setup.max_wait.unwrap_or_default());
        loop {
            let open = panel.iter_mut().enumerate().filter(|(_, judge)| judge.needs_try());
            try_join_all(open.map(|(index, questioning)| {
                self.ask_judge(index, questioning, round, evidence, context)
            }))
            .await?;
            let Some(limit @ Obstacle::JudgeLimit { until, .. }) =
                Questioning::limit_to_wait_out(&panel, round, &mut retry, clock::now())
            else {
                return Ok(panel.into_iter().map(Questioning::finish).collect());
            };
            (self.watch)(RunEvent::Blocked(limit));
            while clock::now() < until {
                tokio::time::sleep(POLL_INTERVAL).await;
            }
            (self.watch)(RunEvent::Unblocked);
            panel.iter_mut().for_each(Questioning::observe_reset);
        }
    }

    /// Asks the judge at this `index` of the panel until it has a verdict, or cannot give one.
    async fn ask_judge(
        &self,
        index: usize,
        questioning: &mut Questioning<'_>,
        round: &RoundRecord,
        evidence: &Evidence,
        context: JudgeContext<'_>,
    ) -> Result<()> {
        let Contract { terms, setup } = self.contract;
        let judge = &setup.judges[index];
        let access = judge.access(&context);
        (self.watch)(RunEvent::Began(Examiner::Judge(index)));
        while questioning.needs_try() {
            while let Some(check) = questioning.next_trial() {
                let workspace = self.workspace.as_ref().context("a trial needs a workspace")?;
                (self.watch)(RunEvent::TrialBegan(index, check.script.clone()));
                let run = self.run_check(&check, workspace, setup.gate_timeout).await?;
                (self.watch)(RunEvent::TrialEnded(index, questioning.observe_trial(run)));
            }
            let seen = questioning.view_of(round);
            let packet = packet::for_judge(
                &judge.name,
                terms,
                evidence,
                &seen,
                self.earlier,
                access.as_ref(),
            );
            // After a failure the pictures are left out, in case the model or its service rejected
            // one of them.
            let pictures = if questioning.has_failed() { &[] } else { context.pictures };
            let about = pictures_section(pictures.iter().map(|picture| &picture.name));
            let prompt = questioning.prompt(&masked!("{}{}", packet, about));
            questioning
                .observe(judge.try_once(&prompt, &JudgeContext { pictures, ..context }).await);
            tracing::debug!(judge = judge.name, bytes = prompt.len(), verdict = ?questioning.verdict(), "asked a judge");
        }
        (self.watch)(RunEvent::Answered(Examiner::Judge(index), questioning.verdict()));
        Ok(())
    }
}
