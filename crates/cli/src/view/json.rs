//! The JSON report that `--format json` prints and that the `notify` command receives.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use judgectl_core::goal::terms::{Spend, Terms};
use judgectl_core::judge::Usage;
use judgectl_core::judge::reply::{Mark, Opinion, Verdict};
use judgectl_core::obstacle::Obstacle;
use judgectl_core::round::decision::{Decision, Outcome};
use judgectl_core::round::proof::{self, Basis, Proof};
use judgectl_core::round::record::Answer;
use judgectl_core::run::State;
use judgectl_engine::store::Ledger;
use judgectl_evidence::Masked;
use judgectl_evidence::check::{CheckRun, Exit};
use judgectl_evidence::findings::Finding;
use judgectl_evidence::packet::{Coverage, Waiver};
use judgectl_evidence::test_run::TestRun;
use judgectl_evidence::trial::{Trial, TrialRun};
use judgectl_messages::Language;
use judgectl_transcript::Skipped;
use serde::Serialize;

use super::story;

#[derive(Serialize)]
pub struct Report {
    version: u32,
    pub outcome: Outcome,
    cause: Decision,
    message: String,
    state: State,
    waiting: Option<Obstacle>,
    round: u32,
    prompt: Option<String>,
    gates: Vec<CheckRun>,
    tests: Vec<TestRun>,
    trials: Vec<TrialReport>,
    proof: Vec<ProofReport>,
    findings: Vec<FindingReport>,
    judges: Vec<JudgeReport>,
    coverage: Option<Coverage>,
    #[serde(flatten)]
    details: Option<RunDetails>,
    /// The numbers of transcript lines that `check` skipped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skipped: Option<Skipped>,
}

#[derive(Serialize)]
struct RunDetails {
    run: String,
    session: Option<String>,
    workspace: PathBuf,
    hash: String,
    goal: Masked,
    criteria: Vec<Masked>,
    waived: Vec<Waiver>,
    /// The agent's final message in its last turn, shortened.
    last_message: String,
    seconds: f64,
    usd: f64,
}

#[derive(Serialize)]
struct FindingReport {
    #[serde(flatten)]
    finding: Finding,
    blocking: bool,
}

#[derive(Serialize)]
struct TrialReport {
    id: String,
    judge: String,
    command: Masked,
    /// The exit code of the trial's script when it ran on the judged files.
    exit: Option<i32>,
    /// The exit code of the trial's script when it ran on the files as they were before the work.
    before: Option<i32>,
    ending: Exit,
    output: Masked,
    #[serde(rename = "millis", with = "judgectl_evidence::millis")]
    duration: Duration,
    criteria: Vec<usize>,
}

impl TrialReport {
    fn new(judge: &str, trial: &Trial, proofs: &[Proof]) -> Self {
        let code = |run: &Option<TrialRun>| run.as_ref().and_then(|run| run.exit);
        let shown = proofs.iter().filter(|proof| proof.trials.contains(&(judge, trial)));
        let criteria = shown.map(|proof| proof.criterion).chain(trial.criteria.iter().copied());
        Self {
            id: trial.id.to_string(),
            judge: judge.into(),
            command: trial.script.shown.clone(),
            exit: code(&trial.after),
            before: code(&trial.before),
            ending: trial.after.as_ref().map_or(Exit::NotStarted, |run| run.ending.clone()),
            output: trial.runs().last().map(|run| run.output.clone()).unwrap_or_default(),
            duration: trial.duration(),
            criteria: criteria.collect::<BTreeSet<_>>().into_iter().collect(),
        }
    }
}

#[derive(Serialize)]
struct ProofReport {
    criterion: usize,
    basis: Basis,
    trials: Vec<TrialReport>,
}

#[derive(Serialize)]
struct JudgeReport {
    name: String,
    verdict: Verdict,
    reason: Masked,
    criteria: BTreeMap<usize, Mark>,
    next: Option<Masked>,
    notes: Vec<Masked>,
    tries: usize,
    #[serde(rename = "millis", with = "judgectl_evidence::millis")]
    duration: Duration,
    usage: Usage,
    /// The judges that could not answer, and whom this judge replaced.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    replaced: Vec<JudgeReport>,
}

impl JudgeReport {
    fn new(answer: &Answer, terms: &Terms) -> Self {
        let Opinion { verdict, reason, criteria, next, notes, .. } = answer.opinion(terms);
        Self {
            name: answer.judge.clone(),
            verdict,
            reason,
            criteria,
            next,
            notes,
            tries: answer.attempts.len(),
            duration: answer.duration,
            usage: answer.usage.clone(),
            replaced: answer.replaced.iter().map(|replaced| Self::new(replaced, terms)).collect(),
        }
    }
}

impl Report {
    pub fn of(ledger: &Ledger) -> Self {
        let run = &ledger.run;
        let terms = run.terms();
        let round =
            run.rounds_on_this_goal().last().map(|&round| round.clone()).unwrap_or_default();
        let finding = |finding: &Finding| FindingReport {
            finding: finding.clone(),
            blocking: finding.kind.is_blocking(),
        };
        let proofs = proof::of(&round, terms);
        let trial = |(judge, trial): (&str, &Trial)| TrialReport::new(judge, trial, &proofs);
        let proof = |proof: &Proof| ProofReport {
            criterion: proof.criterion,
            basis: proof.basis(),
            trials: proof.trials.iter().copied().map(trial).collect(),
        };
        let Spend { time, usd } = run.total_spent();
        Self {
            version: 1,
            outcome: run.decision().outcome(),
            cause: run.decision(),
            message: format!("{} {}", story::headline(run), run.detail()).trim().into(),
            state: run.state(),
            waiting: run.obstacle.clone(),
            round: run.turns_judged(),
            prompt: run.continuation(),
            findings: round.findings.iter().map(finding).collect(),
            judges: round.answers.iter().map(|answer| JudgeReport::new(answer, terms)).collect(),
            coverage: round.facts.coverage,
            gates: round.all_gates().cloned().collect(),
            trials: round.trials().map(trial).collect(),
            proof: proofs.iter().map(proof).collect(),
            tests: round.tests.clone(),
            details: Some(RunDetails {
                run: ledger.run.id.clone(),
                session: run.host.as_ref().map(|host| host.session.clone()),
                workspace: run.workspace().into(),
                hash: run.leg().frozen.hash(),
                goal: terms.goal.text.clone(),
                criteria: terms.goal.criteria().into(),
                waived: terms.goal.waived.clone(),
                last_message: run.turns.last_answer.to_string(),
                seconds: time.as_millis() as f64 / 1000.0,
                usd,
            }),
            skipped: None,
        }
    }

    /// Returns the report for a run whose ledger is damaged and cannot be read.
    pub fn of_damage(detail: &str) -> Self {
        Self {
            version: 1,
            outcome: Decision::StateEdited.outcome(),
            cause: Decision::StateEdited,
            message: format!("{} {detail}", Language::English.state_edited()),
            state: State::Halted,
            waiting: None,
            round: 0,
            prompt: None,
            gates: Vec::new(),
            tests: Vec::new(),
            trials: Vec::new(),
            proof: Vec::new(),
            findings: Vec::new(),
            judges: Vec::new(),
            coverage: None,
            details: None,
            skipped: None,
        }
    }
}
