//! A round as it goes: the band above the prompt, and the spinner.

use std::collections::BTreeMap;

use judgectl_core::goal::terms::Terms;
use judgectl_core::judge::reply::Verdict;
use judgectl_core::round::decision::Decision;
use judgectl_core::run::event::{Examiner, RunEvent};
use judgectl_core::run::{Phase, Run, State};
use judgectl_messages::Language;

use super::rounds::{self, ruling};
use super::{Line, Tone, story, trials};

/// The band stays low. The lines that follow the round give every trial.
const MOST_TRIALS: usize = 5;

/// Each gate and judge of a round, and how far it is.
pub struct Board {
    /// With the default tests as gates.
    terms: Terms,
    /// How many turns had been judged when the allowance began.
    after: u32,
    number: u32,
    places: Vec<Standing>,
    /// A line for each trial that has ended, and by its judge's seat for each that runs.
    tried: Vec<Line>,
    trying: BTreeMap<usize, Line>,
}

#[derive(Clone, Copy)]
enum Standing {
    Waiting,
    Running,
    Said(Verdict),
}

impl Board {
    pub fn new(terms: &Terms, after: u32, number: u32) -> Self {
        let terms =
            Terms { gates: [&terms.gates, terms.default_tests()].concat(), ..terms.clone() };
        let places = vec![Standing::Waiting; terms.gates.len() + terms.panel.len()];
        Self { terms, after, number, places, tried: Vec::new(), trying: BTreeMap::new() }
    }

    pub fn of_next_round(run: &Run) -> Self {
        Self::new(run.terms(), run.leg().after, run.next_round_number(true))
    }

    pub fn show(&mut self, event: &RunEvent) {
        let place = |examiner| match examiner {
            Examiner::Gate(index) => index,
            Examiner::Judge(index) => self.terms.gates.len() + index,
        };
        let (say, judge) = (self.terms.language, |seat: usize| &self.terms.panel[seat].name);
        match *event {
            RunEvent::RoundBegan { number } => self.number = number,
            RunEvent::Began(examiner) => {
                // A gate that begins again takes back what the judges said.
                if let Examiner::Gate(index) = examiner {
                    self.places[index..].fill(Standing::Waiting);
                }
                self.places[place(examiner)] = Standing::Running;
            }
            RunEvent::Answered(examiner, verdict) => {
                self.places[place(examiner)] = Standing::Said(verdict);
            }
            RunEvent::TrialBegan(seat, ref command) => {
                self.trying.insert(seat, trials::running_line(say, judge(seat), command));
            }
            RunEvent::TrialEnded(seat, ref trial) => {
                self.trying.remove(&seat);
                self.tried.push(trials::trial_line(say, judge(seat), trial));
            }
            _ => {}
        }
    }

    pub fn line(&self) -> Line {
        let Terms { gates, panel, language, .. } = &self.terms;
        let names = gates.iter().map(|gate| gate.on_one_line().clip_columns(20).to_string());
        let names = names.chain(panel.iter().map(|seat| seat.name.clone()));
        let title = rounds::title(&self.terms, self.after, self.number);
        names.zip(&self.places).fold(
            Line::new().with(title, Tone::Strong),
            |line, (name, place)| {
                let (text, tone) = place.label(*language);
                line.with(" · ", Tone::Dim).text(name + " ").with(text, tone)
            },
        )
    }
}

impl Standing {
    fn label(self, say: Language) -> (String, Tone) {
        match self {
            Self::Waiting => (say.waiting(), Tone::Dim),
            Self::Running => (say.running(), Tone::Warn),
            Self::Said(verdict) => (verdict.label().into(), verdict.into()),
        }
    }
}

/// What stands above the prompt. The `board` is that of a round under way.
pub fn band(run: &Run, board: Option<&Board>) -> Vec<Line> {
    let (terms, say) = (run.terms(), run.terms().language);
    let standing = match (board, run.state()) {
        _ if run.obstacle.is_some() => Line::new().with(story::headline(run), Tone::Warn),
        (Some(board), _) => board.line(),
        (None, State::Running) if matches!(run.phase(), Phase::Paused) => {
            let title = Line::new().with(rounds::next_title(run), Tone::Strong);
            title.with(" · ", Tone::Dim).with(say.paused(), Tone::Warn)
        }
        (None, State::Running) => Board::of_next_round(run).line(),
        (None, State::Halted) => ruling(run.decision().outcome(), &say.halted()),
        (None, State::Ended) if run.decision() == Decision::Released => {
            ruling(run.decision().outcome(), &story::headline(run))
        }
        (None, State::Ended) => return Vec::new(),
    };
    let goal = Line::new()
        .with(format!("{} ", say.goal()), Tone::Dim)
        .text(terms.goal.text.on_one_line().clip_columns(200));
    let tried: Vec<_> =
        board.iter().flat_map(|it| it.tried.iter().chain(it.trying.values())).collect();
    let latest = tried[tried.len().saturating_sub(MOST_TRIALS)..].iter().map(|&line| line.clone());
    (!terms.mode.is_review()).then_some(goal).into_iter().chain(latest).chain([standing]).collect()
}

pub fn spinner(run: &Run, calls: usize) -> String {
    if run.terms().mode.is_review() {
        return String::new();
    }
    format!("{} · {}", rounds::next_title(run), run.terms().language.tool_calls(calls))
}
