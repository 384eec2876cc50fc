//! Holds one round: snapshot, gates, findings, packets, judges. The loop and `check` both do.

mod elsewhere;
mod gates;
mod workspace;

use anyhow::Result;
use futures_util::future::join_all;
use judgectl_core::packet;
use judgectl_core::progress::{self, Traces};
use judgectl_core::record::{Answer, Facts, RoundRecord};
use judgectl_core::reply::Verdict;
use judgectl_evidence::Masked;
use judgectl_evidence::activity::WorkSummary;
use judgectl_evidence::event::LogEvent;
use judgectl_evidence::evidence::{Diff, Evidence};
use judgectl_evidence::findings::{self, FindingKind, Protected};
use judgectl_evidence::secrets::Masker;

use self::workspace::Survey;
pub use self::workspace::Workspace;
use crate::environment::{Environment, now};
use crate::freeze::Contract;
use crate::judges::JudgeContext;

/// Keeps a ledger's line short when an agent rewrites a whole suite.
const MOST_FINDINGS: usize = 60;
const MOST_PATHS: usize = 100;

/// A gate or a judge, by its place among the gates and then the judges, has begun or ended.
#[derive(Clone, Copy)]
pub struct Progress {
    pub place: usize,
    pub verdict: Option<Verdict>,
}

pub struct RoundRunner<'a> {
    pub environment: &'a Environment,
    pub contract: &'a Contract,
    pub masker: &'a Masker,
    pub workspace: Option<Workspace>,
    /// The earlier rounds on this goal.
    pub earlier: &'a [&'a RoundRecord],
    pub watch: &'a dyn Fn(Progress),
}

/// What the agent did.
pub struct Work<'a> {
    pub session: WorkSummary,
    /// In a live run, every event since the goal was set, and those of this turn.
    pub journal: &'a [LogEvent],
    pub turn: &'a [LogEvent],
    pub background: Vec<String>,
}

/// A round that is ready to be decided.
pub struct RoundResult {
    pub round: RoundRecord,
    pub evidence: Evidence,
    pub traces: Traces,
}

impl RoundRunner<'_> {
    /// If files changed under judges who all said OK, the round runs once more.
    pub async fn hold(&self, work: &Work<'_>, traces: Traces) -> Result<RoundResult> {
        let first = self.hold_once(work, traces).await?;
        if first.round.facts.moving.is_empty() {
            return Ok(first);
        }
        let mut second = self.hold_once(work, first.traces).await?;
        for (answer, paid) in second.round.answers.iter_mut().zip(&first.round.answers) {
            answer.usage += &paid.usage;
        }
        Ok(second)
    }

    async fn hold_once(&self, work: &Work<'_>, traces: Traces) -> Result<RoundResult> {
        let (mut held, survey) = self.examine(work, traces).await?;
        if held.round.needs_judges() {
            held.round.answers = self.poll(&held.round, &held.evidence).await;
            let opinions = held.round.opinions(&self.contract.terms);
            let all_ok = opinions.iter().all(|(_, opinion)| opinion.verdict == Verdict::Ok);
            if let Some((workspace, survey)) =
                self.workspace.as_ref().zip(survey).filter(|_| all_ok)
            {
                held.round.facts.moving = self.paths(workspace.moved_since(&survey, &held.traces)?);
            }
        }
        held.traces.at = now();
        Ok(held)
    }

    /// Everything up to the judges.
    pub async fn examine(
        &self,
        work: &Work<'_>,
        mut traces: Traces,
    ) -> Result<(RoundResult, Option<Survey>)> {
        let terms = &self.contract.terms;
        let protected = Protected::new(&terms.protect)?;
        let mut round = RoundRecord::default();
        let mut evidence = Evidence {
            background: self.paths(&work.background),
            activity: work.session.activity.clone(),
            ..Evidence::default()
        };
        let mut edits = work.session.edits.clone();

        let mut survey = None;
        if let Some(workspace) = &self.workspace {
            let (gates, mut seen) = workspace.survey(self, work, &mut traces).await?;
            round.gates = gates;
            let mut found = findings::in_changes(&seen.changes, &protected);
            traces.settle_protected(&mut found, &seen.files, &workspace.accepted);
            round.findings.extend(found.into_iter().map(|finding| finding.masked(self.masker)));
            round.facts.files = traces.fingerprint(&seen.files);
            edits.retain(|edit| !seen.files.contains_key(&edit.path));

            let changes = std::mem::take(&mut seen.changes);
            let diff = || Diff::new(changes, self.masker, terms.limits.packet_bytes);
            evidence.diff = workspace.has_past().then(diff);
            evidence.written_by_gates = self.paths(traces.by_gates.keys());
            evidence.written_elsewhere = self.paths(traces.elsewhere.keys());
            survey = Some(seen);
        }

        if terms.mode.is_goal() {
            let found = findings::in_changes(&edits, &protected);
            round.findings.extend(found.into_iter().map(|finding| finding.masked(self.masker)));
            round.findings.extend(gates::findings(&round.gates));
            round.findings.extend(evidence.activity.findings());
            evidence.edits = Diff::new(edits, self.masker, terms.limits.packet_bytes / 2);
        }
        round.findings.sort_by_key(|finding| finding.kind != FindingKind::ProtectedPath);
        round.findings.truncate(MOST_FINDINGS);
        round.facts = Facts {
            explored: progress::explored(work.journal),
            refused: progress::refused(work.turn),
            ..round.facts
        };
        Ok((RoundResult { round, evidence, traces }, survey))
    }

    pub fn packet(&self, judge: &str, round: &RoundRecord, evidence: &Evidence) -> Masked {
        let workspace = self
            .workspace
            .as_ref()
            .map(|workspace| self.masker.mask(&workspace.root.to_string_lossy()));
        let (terms, earlier) = (&self.contract.terms, self.earlier);
        packet::for_judge(judge, terms, evidence, round, earlier, workspace.as_ref())
    }

    /// Asks every judge at once.
    pub async fn poll(&self, round: &RoundRecord, evidence: &Evidence) -> Vec<Answer> {
        let Contract { terms, setup } = self.contract;
        let workspace = self.workspace.as_ref().map(|workspace| workspace.root.as_path());
        let context =
            &JudgeContext { environment: self.environment, terms, masker: self.masker, workspace };
        join_all(setup.judges.iter().zip(terms.gates.len()..).map(async |(judge, place)| {
            (self.watch)(Progress { place, verdict: None });
            let answer = judge.answer(&self.packet(&judge.name, round, evidence), context).await;
            (self.watch)(Progress { place, verdict: Some(answer.opinion(terms).verdict) });
            answer
        }))
        .await
    }

    fn paths(&self, paths: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<Masked> {
        paths.into_iter().take(MOST_PATHS).map(|path| self.masker.mask(path.as_ref())).collect()
    }
}
