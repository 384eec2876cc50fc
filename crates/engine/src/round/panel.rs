//! Asks the judges about a round, and runs the trials that they request.

use std::cell::RefCell;
use std::convert::Infallible;
use std::future::pending;
use std::time::Duration;

use anyhow::{Context, Result};
use async_trait::async_trait;
use futures_util::future::try_join_all;
use judgectl_core::goal::terms::Trials;
use judgectl_core::judge::{TrialFiles, TrialRequest};
use judgectl_core::obstacle::{Obstacle, RateLimitRetry};
use judgectl_core::round::record::{Answer, RoundRecord};
use judgectl_core::round::{Questioning, Refusal, packet};
use judgectl_core::run::event::{Examiner, RunEvent};
use judgectl_evidence::check::Script;
use judgectl_evidence::evidence::Evidence;
use judgectl_evidence::packet::{Access, pictures_section, trial_report};
use judgectl_evidence::picture::Picture;
use judgectl_evidence::trial::Trial;
use judgectl_evidence::{Masked, masked};
use judgectl_messages::describe;

use super::{RoundRunner, Workspace};
use crate::judges::{EvidenceFiles, Exchange, JudgeContext, Message, TrialTool};
use crate::{clock, pictures, sandbox};

/// How often the wall clock is read while waiting for a usage limit to reset. A single timer would
/// stand still while the machine sleeps.
const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// How long the sandbox's setup is delayed after the judges are asked, so that their programs can
/// start without competing for the machine.
const JUDGES_HEAD_START: Duration = Duration::from_secs(1);

/// What every judge of a round is shown.
struct Case<'a> {
    round: &'a RoundRecord,
    evidence: &'a Evidence,
    /// The pictures that the work made or changed.
    pictures: Vec<Picture>,
    context: JudgeContext<'a>,
}

impl RoundRunner<'_> {
    /// Asks all the judges of `panel` in parallel. If one cannot answer, a standby is asked. Failing
    /// that, it may wait for a usage limit to reset and ask again.
    pub async fn ask_judges(
        &self,
        mut panel: Vec<Questioning<'_>>,
        round: &RoundRecord,
        evidence: &Evidence,
    ) -> Result<Vec<Answer>> {
        let files = self.write_evidence_files(evidence);
        let programs = sandbox::describe_programs(self.environment, self.contract.terms.sandbox);
        let masker = &match &self.workspace {
            Some(workspace) => workspace.current_masker(self.masker),
            None => self.masker.clone(),
        };
        let context = JudgeContext { masker, ..self.judge_context(files.as_ref(), &programs) };
        let pictures = context.workspace.map(|folder| pictures::of_work(evidence, folder, masker));
        let pictures = pictures.unwrap_or_default();
        let case = Case { round, evidence, pictures, context };
        let mut retry = RateLimitRetry::new(self.contract.setup.max_wait.unwrap_or_default());
        loop {
            let open = panel.iter_mut().enumerate().filter(|(_, judge)| judge.needs_try());
            let sessions = open.map(|(index, questioning)| JudgeSession {
                runner: self,
                case: &case,
                index,
                questioning: RefCell::new(questioning),
            });
            tokio::select! {
                biased;
                settled = try_join_all(sessions.map(JudgeSession::ask_until_settled)) => settled?,
                never = self.prepare_for_trials() => match never {},
            };
            if Questioning::call_standbys(&mut panel, round) {
                continue;
            }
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
            self.workspace.iter().for_each(Workspace::discard_sandbox);
            panel.iter_mut().for_each(Questioning::observe_reset);
        }
    }

    /// Sets the sandbox up while the judges read, so that the first trial does not wait for that. It
    /// never returns, and a failure is left for that trial to report.
    async fn prepare_for_trials(&self) -> Infallible {
        tokio::time::sleep(JUDGES_HEAD_START).await;
        if let (Trials::On, Some(workspace)) = (&self.contract.terms.trials, &self.workspace) {
            _ = self.sandbox(workspace).await;
        }
        pending().await
    }

    pub(super) fn judge_context<'c>(
        &'c self,
        files: Option<&'c EvidenceFiles>,
        sandbox: &'c str,
    ) -> JudgeContext<'c> {
        let workspace = self.workspace.as_ref().map(|workspace| workspace.working_folder.as_path());
        let context =
            JudgeContext::without_tools(self.environment, &self.contract.terms, self.masker);
        JudgeContext { workspace, files, sandbox, ..context }
    }

    pub(super) fn write_evidence_files(&self, evidence: &Evidence) -> Option<EvidenceFiles> {
        let latest = self.workspace.as_ref().map(Workspace::latest)?;
        EvidenceFiles::write(&latest.changes, &evidence.activity, self.masker)
    }
}

/// The state of asking one judge for its verdict in a round. The tool with which the judge runs
/// trials updates this state while a request to the judge is under way.
struct JudgeSession<'a, 'q> {
    runner: &'a RoundRunner<'a>,
    case: &'a Case<'a>,
    /// The judge's index in the panel.
    index: usize,
    questioning: RefCell<&'a mut Questioning<'q>>,
}

impl JudgeSession<'_, '_> {
    /// Asks the judge until it has a verdict, or cannot give one.
    async fn ask_until_settled(self) -> Result<()> {
        let Self { runner, index, questioning, .. } = &self;
        let mut judges = runner.contract.setup.judges.iter();
        let judge = judges.find(|judge| judge.name == questioning.borrow().judge());
        let judge = judge.context("the terms name a judge that the setup lacks")?;
        let mut exchange = Exchange::with(judge);
        (runner.watch)(RunEvent::Seated(*index, judge.name.clone()));
        (runner.watch)(RunEvent::Began(Examiner::Judge(*index)));
        self.run_queued_trials().await?;
        while questioning.borrow().needs_try() {
            let (text, pictures) = questioning.borrow().follow_up();
            let follow_up = with_pictures(&text, pictures);
            let tool: &dyn TrialTool = &self;
            let trial_tool = questioning.borrow().may_ask_for_trials().then_some(tool);
            let context = JudgeContext { trial_tool, ..self.case.context };
            let answer = exchange.ask(&|access| self.packet(access), follow_up, context).await;
            questioning.borrow_mut().observe(answer);
            tracing::debug!(judge = judge.name, verdict = ?questioning.borrow().verdict(), "asked a judge");
            self.run_queued_trials().await?;
        }
        exchange.end().await;
        (runner.watch)(RunEvent::Answered(Examiner::Judge(*index), questioning.borrow().verdict()));
        Ok(())
    }

    fn packet(&self, access: Option<&Access>) -> Message {
        let Case { round, evidence, pictures, context } = self.case;
        let questioning = self.questioning.borrow();
        let earlier = self.runner.earlier;
        let packet =
            packet::for_judge(&questioning, context.terms, evidence, round, earlier, access);
        // After a failure the pictures are left out, in case the model or its service rejected one.
        let all = pictures.iter().chain(questioning.trials().iter().flat_map(Trial::pictures));
        let pictures = all.filter(|_| !questioning.has_failed()).cloned().collect();
        let Message { text, pictures } = with_pictures(&packet, pictures);
        Message { text: masked!("{}{}", text, questioning.remark()), pictures }
    }

    async fn run_queued_trials(&self) -> Result<()> {
        let Self { runner, index, questioning, .. } = self;
        let next_trial = || questioning.borrow().next_trial();
        while let Some(check) = next_trial() {
            let workspace = runner.workspace.as_ref().context("a trial needs a workspace")?;
            let limit =
                runner.contract.setup.gate_timeout.min(questioning.borrow().trial_time_left());
            (runner.watch)(RunEvent::TrialBegan(*index, check.script.shown.clone()));
            let run = runner.run_check(&check, workspace, limit).await?;
            if let Some(trial) = questioning.borrow_mut().observe_trial(run) {
                (runner.watch)(RunEvent::TrialEnded(*index, Box::new(trial.clone())));
            }
        }
        Ok(())
    }
}

#[async_trait(?Send)]
impl TrialTool for JudgeSession<'_, '_> {
    async fn run(&self, script: &str, on: TrialFiles) -> Result<Message, Masked> {
        let JudgeContext { masker, terms, .. } = self.case.context;
        let request = TrialRequest { script: Script::new(script, masker), on };
        let id =
            self.questioning.borrow_mut().request_trial(request).map_err(Refusal::explanation)?;
        let result = self.run_queued_trials().await;
        result.map_err(|error| masker.mask(&describe(&error, terms.language)))?;
        let questioning = self.questioning.borrow();
        let trial = questioning.trials().iter().filter(|trial| trial.id == id);
        let pictures = trial.clone().flat_map(Trial::pictures).cloned().collect();
        Ok(with_pictures(&trial.map(trial_report).collect(), pictures))
    }
}

/// Returns a message of `text`, followed by the names of the `pictures` that go with it.
fn with_pictures(text: &Masked, pictures: Vec<Picture>) -> Message {
    Message { text: masked!("{}{}", text, pictures_section(&pictures)), pictures }
}
