//! What a reviewer reads first about a run: its outcome, the reason, and the proof. The Markdown
//! and the HTML report both draw it.

use judgectl_core::goal::terms::Terms;
use judgectl_core::judge::reply::{Mark, Opinion, Verdict};
use judgectl_core::prose;
use judgectl_core::recording::{Case, RecordedRound, Recording};
use judgectl_core::round::decision::{Decision, History, Outcome};
use judgectl_core::round::proof::{self, Comparison, Proof};
use judgectl_core::round::record::RoundRecord;
use judgectl_evidence::Masked;
use judgectl_evidence::check::CheckRun;
use judgectl_evidence::findings::Finding;
use judgectl_evidence::picture::Picture;
use judgectl_evidence::test_run::TestResult;
use judgectl_evidence::trial::Trial;
use judgectl_messages::Language;

use super::rounds::{self, gate_verdict, joined_by_commas};
use super::{decisions, duration, project_tests, script_line, shorten, trials};

const TITLE_COLUMNS: usize = 100;

#[derive(Default)]
pub struct Summary<'r> {
    pub language: Language,
    pub title: String,
    pub reason: String,
    /// Warnings that qualify the run's outcome, such as a waived criterion or files that no judge
    /// was sent.
    pub caveats: Vec<String>,
    pub criteria: Vec<Criterion>,
    pub checks: Vec<CheckResult<'r>>,
    /// What the judges said beside their reasons for the criteria, each after the judge's name.
    pub remarks: Vec<(&'r str, String)>,
    pub counterexamples: Vec<ShownTrial<'r>>,
    /// The trials that a verdict cites, apart from the counterexamples.
    pub cited: Vec<ShownTrial<'r>>,
    /// The trials that no verdict cites.
    pub uncited: Vec<ShownTrial<'r>>,
    pub findings: &'r [Finding],
    pub footer: String,
    /// The round that the summary is about.
    pub round: Option<&'r RecordedRound>,
}

pub struct Criterion {
    pub number: usize,
    pub text: String,
    /// The worst of the judges' verdicts, if any judge gave one.
    pub verdict: Option<Verdict>,
    /// The verdict's label, or the reason why there is none.
    pub result: String,
    /// The evidence for the criterion's OK verdict: a line for each trial that supports it, or a
    /// line saying that the judges only read the work.
    pub proof: Vec<String>,
    pub marks: Vec<(String, Mark)>,
}

/// The result of a gate, or of the project's tests.
pub struct CheckResult<'r> {
    /// The verdict on a gate or on the project's tests. It is `None` for tests that neither passed
    /// nor block the goal.
    pub verdict: Option<Verdict>,
    pub text: String,
    pub run: &'r CheckRun,
}

pub struct ShownTrial<'r> {
    /// The trial's name and how it ended.
    pub caption: String,
    pub script: &'r Masked,
    /// What the script printed before and after the work, each with a label.
    pub outputs: Vec<(String, &'r Masked)>,
    pub pictures: Vec<&'r Picture>,
}

impl<'r> Summary<'r> {
    pub fn of(recording: &'r Recording) -> Self {
        let Some(leg) = recording.legs.last() else { return Self::default() };
        let terms = &leg.terms;
        let language = terms.language;
        // The criteria of an earlier goal have other numbers, so its rounds prove nothing here.
        let last = recording.cases().last().filter(|case| case.leg.terms.goal == terms.goal);
        let rounds: Vec<_> = recording.cases().map(|case| &case.recorded.round).collect();
        let title = last
            .as_ref()
            .map(|case| rounds::title(&case.leg.terms, case.leg.after, case.recorded.round.number));
        let spend = rounds::spend(terms, &rounds, recording.total_spent()).to_string();
        let mut summary = Self {
            language,
            title: shorten(&prose::headline(&terms.goal.text), TITLE_COLUMNS),
            reason: reason(recording, terms, last.as_ref()),
            criteria: criteria(terms, last.as_ref().map(|case| &case.recorded.round)),
            footer: Vec::from_iter(title.into_iter().chain([spend])).join(" · "),
            ..Self::default()
        };
        if let Some(case) = last {
            summary.add_round(terms, case.recorded, recording.ended);
        }
        let waivers = terms.goal.waived.iter();
        summary.caveats.extend(waivers.map(|each| language.waived(each.criterion, &each.reason)));
        summary
    }

    fn add_round(&mut self, terms: &Terms, recorded: &'r RecordedRound, ended: Outcome) {
        let language = self.language;
        let RecordedRound { round, evidence, .. } = recorded;
        if ended == Outcome::Met {
            self.caveats.extend(trials::failed_citations(terms, round));
            let ran_nothing = terms.mode.is_goal() && checks(language, round).is_empty();
            self.caveats.extend(ran_nothing.then(|| language.no_tests_run()));
            let partial = round.facts.coverage.filter(|coverage| coverage.is_partial());
            self.caveats.extend(partial.map(|sent| language.partly_shown(sent.whole, sent.files)));
        }
        if !evidence.written_elsewhere.is_empty() {
            let paths = joined_by_commas(evidence.written_elsewhere.iter());
            self.caveats.push(language.files_not_shown(&paths));
        }
        self.caveats.extend(rounds::other_checkouts(language, round).map(|line| line.to_string()));
        self.checks = checks(language, round);
        self.findings = &round.findings;
        self.round = Some(recorded);
        for (judge, opinion) in round.opinions(terms) {
            let remarks = remarks(language, &opinion, &self.reason);
            self.remarks.extend(remarks.into_iter().map(|text| (judge, text)));
        }
        let cited = trials::cited(terms, round);
        for (judge, trial) in round.trials() {
            let list = if round.is_counterexample(judge, trial, terms) {
                &mut self.counterexamples
            } else if cited.contains(&(judge, trial)) {
                &mut self.cited
            } else {
                &mut self.uncited
            };
            list.push(ShownTrial::new(language, recorded, judge, trial));
        }
    }
}

impl<'r> ShownTrial<'r> {
    pub fn new(
        language: Language,
        recorded: &'r RecordedRound,
        judge: &str,
        trial: &'r Trial,
    ) -> Self {
        let name = language.trial_of(judge, &trial.id.to_string());
        let runs =
            [(language.output_before(), &trial.before), (language.output_now(), &trial.after)];
        let outputs =
            runs.into_iter().filter_map(|(label, run)| Some((label, &run.as_ref()?.output)));
        let pictures = recorded.evidence.trial_pictures.iter();
        let pictures = pictures.filter(|each| each.judge == judge && each.trial == trial.id);
        Self {
            caption: format!("{name}: {}", trials::endings(language, trial)),
            script: &trial.script.shown,
            outputs: outputs.filter(|(_, output)| !output.is_empty()).collect(),
            pictures: pictures.map(|each| &each.picture).collect(),
        }
    }
}

/// Explains the run's outcome. For a release that is one sentence, since the proof follows.
fn reason(recording: &Recording, terms: &Terms, last: Option<&Case>) -> String {
    let language = terms.language;
    let round = last.map(|case| &case.recorded.round);
    let of_round = last.and_then(|case| case.recorded_outcome().1);
    let cause = recording.cause.or(of_round.filter(|cause| cause.outcome() == recording.ended));
    let history = last.map_or(History { terms, after: 0, earlier: &[] }, Case::history);
    let why = match (cause, round) {
        _ if recording.ended == Outcome::Accepted => language.accepted(),
        (Some(Decision::Released), Some(round)) if terms.mode.is_goal() => {
            trials::release_briefly(language, round)
        }
        (Some(Decision::WorkRemains), Some(round)) if terms.mode.is_goal() => {
            let failing = decisions::failing(history, round);
            let failing = (!failing.is_empty()).then(|| language.still_failing(&failing));
            language.work_remains() + &failing.unwrap_or_default()
        }
        (Some(cause), _) => decisions::explain(cause, history, round),
        (None, _) => String::new(),
    };
    format!("{why} {}{}", recording.acceptance, recording.detail).trim().into()
}

fn criteria(terms: &Terms, round: Option<&RoundRecord>) -> Vec<Criterion> {
    let language = terms.language;
    let opinions = round.map(|round| round.opinions(terms)).unwrap_or_default();
    let proofs = round.map(|round| proof::of(round, terms)).unwrap_or_default();
    let criterion = |(number, text): (usize, &Masked)| {
        let marks = opinions.iter().filter_map(|(judge, opinion)| {
            Some((judge.to_string(), opinion.criteria.get(&number)?.clone()))
        });
        let marks: Vec<_> = marks.collect();
        let verdict = marks.iter().map(|(_, mark)| mark.verdict).max();
        // One judge's OK does not speak for another who gave no answer.
        let verdict =
            verdict.filter(|worst| *worst != Verdict::Ok || marks.len() == opinions.len());
        let proof = proofs.iter().find(|proof| proof.criterion == number);
        let proof = proof.filter(|_| verdict == Some(Verdict::Ok));
        Criterion {
            number,
            text: prose::without_comments(text).trim().into(),
            verdict,
            result: match verdict {
                Some(verdict) => verdict.label().into(),
                None if terms.goal.is_waived(number) => language.waived_briefly(),
                None => language.not_judged_briefly(),
            },
            proof: proof.map(|proof| proof_lines(language, proof)).unwrap_or_default(),
            marks,
        }
    };
    (1..).zip(terms.goal.criteria()).filter(|_| terms.mode.is_goal()).map(criterion).collect()
}

fn proof_lines(language: Language, proof: &Proof) -> Vec<String> {
    if proof.trials.is_empty() {
        return vec![language.only_read()];
    }
    let line = |(judge, trial): &(&str, &Trial)| {
        let name = language.trial_of(judge, &trial.id.to_string());
        format!("{name}: {}", trials::comparison(language, Comparison::of(trial)))
    };
    proof.trials.iter().map(line).collect()
}

pub fn checks(language: Language, round: &RoundRecord) -> Vec<CheckResult<'_>> {
    let gates = round.gates.iter().map(|run| {
        let command = script_line(&run.command, rounds::BRIEF_COLUMNS);
        let result = format!("{}, {}", run.ending, duration(run.duration));
        let text = format!("{} `{command}` ({result})", language.gate());
        CheckResult { verdict: Some(gate_verdict(run)), text, run }
    });
    let tests = round.tests.iter().map(|test| CheckResult {
        verdict: match test.result {
            TestResult::Passed => Some(Verdict::Ok),
            TestResult::Broken => Some(Verdict::Ng),
            _ => None,
        },
        text: project_tests::result(language, test),
        run: &test.run,
    });
    gates.chain(tests).collect()
}

/// Returns what a judge said that neither the criteria's rows nor the run's `reason` already hold.
fn remarks(language: Language, opinion: &Opinion, reason: &str) -> Vec<String> {
    let marks = || opinion.criteria.values().map(|mark| mark.reason.as_str());
    let is_new = |text: &&Masked| {
        !reason.contains(text.as_str())
            && !marks().any(|mark| !mark.is_empty() && text.contains(mark))
    };
    let general = Some(&opinion.reason).filter(is_new).map(Masked::to_string);
    let next = opinion.next.iter().filter(is_new).filter(|next| **next != opinion.reason);
    let next = next.map(|next| format!("{}: {next}", language.next()));
    let notes = opinion.notes.iter().map(|note| format!("{}: {note}", language.note()));
    general.into_iter().chain(next).chain(notes).collect()
}
