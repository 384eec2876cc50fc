//! Gets a [`Round`] what it needs: snapshots, the gates' results and the judges' answers.

mod diff_file;
mod gates;
mod trials;
mod unseen;
mod workspace;

use crate::clock::now;
use judgectl_sys::environment::Environment;
use anyhow::{Context, Result};
use futures_util::future::join_all;
use judgectl_core::obstacle::{Obstacle, RateLimitRetry};
use judgectl_core::round::packet;
use judgectl_core::round::history::FileHistory;
use judgectl_core::round::record::{Answer, CheckRun, RoundRecord};
use judgectl_core::round::{
    Need, Observation, Questioning, Round, RoundInput, RoundResult, DiffBasis, Work,
};
use judgectl_core::run::event::{Examiner, RunEvent};
use judgectl_core::round::snapshot::Files;
use judgectl_evidence::evidence::Evidence;
use judgectl_evidence::packet::{Access, about_pictures};
use judgectl_evidence::secrets::Masker;
use judgectl_evidence::{Masked, masked};

use self::diff_file::DiffFile;
pub use self::workspace::Workspace;
use crate::goal::contract::Contract;
use crate::judges::JudgeContext;
use crate::judges::pictures::Pictures;
use crate::goal::files;

/// How long the first turn waits for the gates to be tried.
const FIRST_TRY: std::time::Duration = std::time::Duration::from_secs(60);

/// A timer would stand still while the machine sleeps, so a wait looks at the date this often.
const POLL_INTERVAL: std::time::Duration = std::time::Duration::from_millis(250);

pub struct RoundRunner<'a> {
    pub environment: &'a Environment,
    pub contract: &'a Contract,
    pub masker: &'a Masker,
    pub workspace: Option<Workspace>,
    /// The earlier rounds on this goal.
    pub earlier: &'a [&'a RoundRecord],
    pub watch: &'a dyn Fn(RunEvent),
}

/// What the rounds before left for this one.
#[derive(Default)]
pub struct Past {
    pub gates_before: Vec<CheckRun>,
    pub traces: FileHistory,
    /// Changes to protected files that the person accepted by resuming.
    pub accepted: Files,
}

impl RoundRunner<'_> {
    pub async fn hold(&self, work: Work<'_>, past: Past) -> Result<RoundResult> {
        self.drive(work, past, |need| *need == Need::Nothing).await
    }

    /// Runs the gates once before any work, and notes in `traces` what they write.
    pub async fn try_gates(&self, traces: &mut FileHistory) -> Result<Vec<CheckRun>> {
        let workspace = self.workspace.as_ref().filter(|_| !self.contract.terms.gates.is_empty());
        let Some(workspace) = workspace else { return Ok(Vec::new()) };
        let before = workspace.snapshot(self.masker).await?;
        let runs = gates::run(self, &workspace.root, Some(FIRST_TRY)).await?;
        traces.note_first_pass(&before, &*workspace.snapshot(self.masker).await?);
        traces.at = now();
        Ok(runs)
    }

    /// Everything up to the judges.
    pub async fn examine(&self, work: Work<'_>) -> Result<RoundResult> {
        let is_end = |need: &Need| matches!(need, Need::Answers | Need::Nothing);
        self.drive(work, Past::default(), is_end).await
    }

    async fn drive(
        &self,
        mut work: Work<'_>,
        Past { gates_before, traces, accepted }: Past,
        is_end: fn(&Need) -> bool,
    ) -> Result<RoundResult> {
        let Self { contract: Contract { terms, .. }, masker, earlier, .. } = *self;
        let sight = self.workspace.as_ref().map_or(DiffBasis::Nothing, Workspace::sight);
        let files = terms.goal.files.iter();
        work.goal_files =
            files.map(|it| reading::read(it.path.as_str().as_ref(), masker).ok()).collect();
        let (turn, turn_ended) = (work.turn, now());
        let input = RoundInput {
            terms,
            masker,
            work,
            sight,
            earlier,
            gates_before: &gates_before,
            traces,
            accepted,
        };
        let workspace = || self.workspace.as_ref().context("the round has no workspace");

        let (mut round, mut need) = Round::begin(input)?;
        while !is_end(&need) {
            need = round.observe(match need {
                Need::Snapshot => Observation::Snapshot(workspace()?.snapshot(masker).await?),
                Need::Gates => {
                    Observation::Gates(gates::run(self, &workspace()?.root, None).await?)
                }
                Need::Test(job) => Observation::Test(trials::run_test(self, &job).await?),
                Need::Unseen(search) => Observation::Unseen(unseen::find(
                    workspace()?,
                    self.environment,
                    &search,
                    (turn, turn_ended),
                )),
                Need::Answers => {
                    Observation::Answers(self.poll(round.record(), round.evidence()).await)
                }
                Need::Nothing => break,
            });
        }
        Ok(round.finish(now()))
    }

    /// The packet as a judge would get it, but for what differs from judge to judge.
    pub fn sample_packet(&self, round: &RoundRecord, evidence: &Evidence) -> Masked {
        let access = self.workspace.as_ref().map(|workspace| Access {
            workspace: self.masker.mask(&workspace.root.to_string_lossy()),
            diff_file: (!workspace.latest().changes.is_empty()).then(|| "a temporary file".into()),
            steps: None,
        });
        packet::for_judge("", &self.contract.terms, evidence, round, self.earlier, access.as_ref())
    }

    /// Asks every judge at once, and again those whose usage limit is waited out.
    pub async fn poll(&self, round: &RoundRecord, evidence: &Evidence) -> Vec<Answer> {
        let Contract { terms, setup } = self.contract;
        let workspace = self.workspace.as_ref().map(|workspace| workspace.root.as_path());
        let snapshot = self.workspace.as_ref().map(Workspace::latest);
        let diff_file = snapshot.and_then(|it| DiffFile::write(&it.changes, self.masker));
        let pictures = workspace.map(|root| Pictures::of(evidence, root)).unwrap_or_default();
        let context = &JudgeContext {
            environment: self.environment,
            terms,
            masker: self.masker,
            workspace,
            diff_file: diff_file.as_ref().map(|file| file.path.as_path()),
            pictures: &pictures.all,
        };
        let ask = async |(seat, questioning): (usize, &mut Questioning<'_>)| {
            let judge = &setup.judges[seat];
            (self.watch)(RunEvent::Began(Examiner::Judge(seat)));
            let access = judge.access(context);
            while questioning.needs_try() {
                trials::run_waiting(self, seat, questioning).await;
                let (name, round) = (&judge.name, &questioning.view_of(round));
                let packet =
                    packet::for_judge(name, terms, evidence, round, self.earlier, access.as_ref());
                // A picture that the model or its service cannot take must not cost the verdict.
                let pictures = if questioning.has_failed() { &[] } else { context.pictures };
                let about = about_pictures(pictures.iter().map(|picture| &picture.name));
                let context = &JudgeContext { pictures, ..*context };
                let prompt = questioning.prompt(&masked!("{}{}", packet, about));
                questioning.observe(judge.try_once(&prompt, context).await);
            }
            (self.watch)(RunEvent::Answered(Examiner::Judge(seat), questioning.verdict()));
        };
        let mut panel: Vec<_> = (setup.judges.iter())
            .map(|judge| Questioning::new(&judge.name, terms).after(self.earlier).seeing(round))
            .collect();
        let mut patience = RateLimitRetry::new(setup.max_wait.unwrap_or_default());
        loop {
            join_all(panel.iter_mut().enumerate().filter(|(_, it)| it.needs_try()).map(&ask)).await;
            let Some(limit @ Obstacle::JudgeLimit { until, .. }) =
                Questioning::limit_to_wait_out(&panel, round, &mut patience, now())
            else {
                return panel.into_iter().map(Questioning::finish).collect();
            };
            (self.watch)(RunEvent::Blocked(limit));
            while now() < until {
                tokio::time::sleep(POLL_INTERVAL).await;
            }
            (self.watch)(RunEvent::Unblocked);
            panel.iter_mut().for_each(Questioning::observe_reset);
        }
    }
}
