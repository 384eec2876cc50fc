//! The live progress of a round: the band above the prompt, and the spinner.

use std::collections::BTreeMap;

use judgectl_core::goal::terms::Terms;
use judgectl_core::judge::reply::Verdict;
use judgectl_core::run::event::{Examiner, RunEvent};
use judgectl_core::run::{Phase, Run, State};
use judgectl_messages::Language;

use super::decisions::outcome_line;
use super::{Line, Tone, rounds, story, trials};

/// The most trials that the status area above the prompt shows, to keep it short. The round's
/// summary lists the trials that the verdicts cite.
const MAX_TRIALS: usize = 5;

/// The progress of each gate and judge in one round.
pub struct Board {
    /// The run's terms, with the default tests added to the gates, and with each standby judge that
    /// has stepped in listed in place of the judge that it replaced.
    terms: Terms,
    /// The number of rounds that had been judged when the current round limit began to count.
    after: u32,
    number: u32,
    /// The status of each gate, followed by that of each judge.
    statuses: Vec<Status>,
    /// One line for each trial that has finished.
    finished_trials: Vec<Line>,
    /// One line for each running trial, by the index of the judge that asked for it.
    running_trials: BTreeMap<usize, Line>,
}

#[derive(Clone, Copy)]
enum Status {
    Waiting,
    Running,
    Answered(Verdict),
}

impl Board {
    pub fn new(terms: &Terms, after: u32, number: u32) -> Self {
        let terms =
            Terms { gates: [&terms.gates, terms.default_tests()].concat(), ..terms.clone() };
        let statuses = vec![Status::Waiting; terms.gates.len() + terms.panel.len()];
        Self {
            terms,
            after,
            number,
            statuses,
            finished_trials: Vec::new(),
            running_trials: BTreeMap::new(),
        }
    }

    pub fn of_next_round(run: &Run) -> Self {
        Self::new(run.terms(), run.leg().after, run.next_round_number(true))
    }

    /// Updates the displayed status of the gates, judges and trials with one event of the round.
    pub fn show(&mut self, event: &RunEvent) {
        let position = |examiner| match examiner {
            Examiner::Gate(index) => index,
            Examiner::Judge(index) => self.terms.gates.len() + index,
        };
        let language = self.terms.language;
        let judge = |seat: usize| &self.terms.panel[seat].name;
        match *event {
            RunEvent::RoundBegan { number } => self.number = number,
            RunEvent::Began(examiner) => {
                // When a gate runs again, the later gates and the judges go back to waiting.
                if let Examiner::Gate(index) = examiner {
                    self.statuses[index..].fill(Status::Waiting);
                }
                self.statuses[position(examiner)] = Status::Running;
            }
            RunEvent::Answered(examiner, verdict) => {
                self.statuses[position(examiner)] = Status::Answered(verdict);
            }
            RunEvent::Seated(seat, ref name) => self.terms.panel[seat].name.clone_from(name),
            RunEvent::TrialBegan(seat, ref command) => {
                self.running_trials
                    .insert(seat, trials::running_line(language, judge(seat), command));
            }
            RunEvent::TrialEnded(seat, ref trial) => {
                self.running_trials.remove(&seat);
                self.finished_trials.push(trials::trial_line(language, judge(seat), trial));
            }
            _ => {}
        }
    }

    pub fn line(&self) -> Line {
        let Terms { gates, panel, language, .. } = &self.terms;
        let names = gates.iter().map(|gate| gate.on_one_line().clip_columns(20).to_string());
        let names = names.chain(panel.iter().map(|seat| seat.name.clone()));
        let title = rounds::title(&self.terms, self.after, self.number);
        names.zip(&self.statuses).fold(
            Line::new().with(title, Tone::Strong),
            |line, (name, position)| {
                let (text, tone) = position.label(*language);
                line.with(" · ", Tone::Dim).text(name + " ").with(text, tone)
            },
        )
    }
}

impl Status {
    fn label(self, language: Language) -> (String, Tone) {
        match self {
            Self::Waiting => (language.waiting(), Tone::Dim),
            Self::Running => (language.running(), Tone::Warn),
            Self::Answered(verdict) => (verdict.label().into(), verdict.into()),
        }
    }
}

/// Returns the lines of the status area above the host's prompt. `board` is given while a round is
/// running.
pub fn band(run: &Run, board: Option<&Board>) -> Vec<Line> {
    let terms = run.terms();
    let language = terms.language;
    let status = match (board, run.state()) {
        _ if run.obstacle.is_some() => Line::new().with(story::headline(run), Tone::Warn),
        (Some(board), _) => board.line(),
        (None, State::Running) if matches!(run.phase(), Phase::Paused) => {
            let title = Line::new().with(rounds::next_title(run), Tone::Strong);
            title.with(" · ", Tone::Dim).with(language.paused(), Tone::Warn)
        }
        (None, State::Running) => Board::of_next_round(run).line(),
        (None, State::Halted) => outcome_line(run.decision().outcome(), &language.halted()),
        // The log has the outcome of a run that has ended.
        (None, State::Ended) => return Vec::new(),
    };
    let goal = Line::new()
        .with(format!("{} ", language.goal()), Tone::Dim)
        .text(terms.goal.text.on_one_line().clip_columns(200));
    let finished_trials: Vec<_> = board
        .iter()
        .flat_map(|board| board.finished_trials.iter().chain(board.running_trials.values()))
        .collect();
    let latest = finished_trials[finished_trials.len().saturating_sub(MAX_TRIALS)..]
        .iter()
        .map(|&line| line.clone());
    (!terms.mode.is_review()).then_some(goal).into_iter().chain(latest).chain([status]).collect()
}

/// Returns the spinner's text while the agent works: the round, and the number of tool calls.
pub fn spinner(run: &Run, calls: usize) -> String {
    if run.terms().mode.is_review() {
        return String::new();
    }
    format!("{} · {}", rounds::next_title(run), run.terms().language.tool_calls(calls))
}
