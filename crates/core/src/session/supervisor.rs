//! Supervises the headless host that works on a goal for `run`, `resume` or `queue`.
//!
//! A headless host exits with 0 whatever happened, so only the ledger is believed. The supervisor
//! decides when to start and stop a host, and records an outcome where no hook has done so.

use std::time::Duration;

use judgectl_evidence::Masked;
use judgectl_evidence::activity::Remark;

use crate::agent::Agent;
use crate::obstacle::{Obstacle, RateLimitRetry};
use crate::round::decision::Decision;
use crate::run::{Entry, Frozen, Phase, Run, Transition};
use crate::time::{Timestamp, Uptime};

/// How long a host may keep running once the outcome is final.
const EXIT_TIMEOUT: Duration = Duration::from_secs(2);
/// How long a host may take to begin the next turn. Past `--max-turns` it begins none, and it may
/// wait for a dev server instead of exiting.
const NEXT_TURN_TIMEOUT: Duration = Duration::from_secs(30);
/// The least time that a host gets for its own start and for the first try of the gates.
const START_TIMEOUT: Duration = Duration::from_secs(120);

/// What a host is started for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    /// Begin a new goal.
    Begin,
    /// Resume the goal as `/judge-resume` does, so that the files are judged first.
    Resume,
    /// Continue work that was cut short, without using up a round.
    Continue,
    /// Give the agent what it has not been told yet: the person's answer or amendment, or how its
    /// branch differs from the judged files.
    Instruct,
}

/// What becomes of the run when judgectl gets a signal to end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnSignal {
    Cancel,
    Keep,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SupervisorEvent {
    Started(Task),
    /// Time has passed. The ledger has not changed for `quiet_for`.
    Tick {
        quiet_for: Duration,
    },
    Signalled,
    HostExited(HostExit),
}

/// What is known about a host that has exited.
#[derive(Clone, Debug, PartialEq)]
pub struct HostExit {
    /// Whether any of the host's hooks wrote to the ledger.
    pub has_written: bool,
    /// Whether the host may do better if it is started in another way.
    pub can_retry: bool,
    /// What to tell the person if the host left the work unjudged.
    pub explanation: Masked,
}

/// What the engine does next, once it has written the transitions.
#[derive(Clone, Debug, PartialEq)]
pub enum NextStep {
    /// Start a host. It continues the conversation with the id `session`, if there is one.
    Launch {
        task: Task,
        session: Option<String>,
    },
    /// Keep following the ledger, and send a `Tick` from time to time.
    Watch,
    /// Tell the person that the agent's usage limit is being waited for, and keep following the ledger.
    AwaitReset,
    /// End the host, and send `HostExited`.
    StopHost,
    Finish,
}

#[derive(Debug)]
pub struct Response {
    pub transitions: Vec<Transition>,
    pub next: NextStep,
}

/// The command that a host is given on its standard input.
#[derive(Debug, PartialEq, Eq)]
pub struct HostPrompt {
    /// The command's name, such as `judge`.
    pub command: &'static str,
    pub text: String,
}

enum Activity {
    Idle,
    Hosting {
        task: Task,
        has_session: bool,
    },
    /// The host is being ended because of a signal, and no other will be started.
    ShuttingDown,
    AwaitingReset {
        until: Timestamp,
    },
}

pub struct Supervisor {
    agent: Agent,
    on_signal: OnSignal,
    max_wait: Duration,
    retry: RateLimitRetry,
    /// How many turns had been judged when `retry` began counting.
    turns_judged: u32,
    activity: Activity,
    /// The ledger entries, such as the person's answer or amendment, that the first
    /// [`Task::Instruct`] records.
    instruction: Vec<Entry>,
}

/// What the person gives a halted run when they resume it in a shell.
#[derive(Default)]
pub struct Instruction {
    pub answer: Option<Masked>,
    /// The new terms, and what it cost to have their requirements listed.
    pub amendment: Option<(Frozen, f64)>,
}

impl Supervisor {
    pub fn new(agent: Agent, on_signal: OnSignal, max_wait: Duration) -> Self {
        let retry = RateLimitRetry::new(max_wait);
        let activity = Activity::Idle;
        Self {
            agent,
            on_signal,
            max_wait,
            retry,
            turns_judged: 0,
            activity,
            instruction: Vec::new(),
        }
    }

    /// Makes the next [`Task::Instruct`] resume `run` with this instruction. Like an amendment in a
    /// session, it accepts no change to a protected file.
    pub fn instruct(&mut self, run: &Run, Instruction { answer, amendment }: Instruction) {
        let remark = answer.map(|text| Remark::new(text, || run.turns.last_answer.clone()));
        self.instruction = Vec::from_iter(remark.map(Entry::Said));
        self.instruction.extend(match amendment {
            Some((frozen, listing_cost_usd)) => Run::amendment(frozen, listing_cost_usd),
            None => vec![Entry::Resumed],
        });
    }

    pub fn handle(
        &mut self,
        run: &Run,
        event: SupervisorEvent,
        date: Timestamp,
        now: Uptime,
    ) -> Response {
        match (event, &self.activity) {
            // The goal halted before any turn, as a contradictory one does.
            (SupervisorEvent::Started(Task::Begin), _) if !run.is_running() => {
                NextStep::Finish.into()
            }
            (SupervisorEvent::Started(task), _) => self.launch(run, task),
            (SupervisorEvent::Signalled, _) => self.signalled(run),
            (SupervisorEvent::Tick { quiet_for }, Activity::Hosting { .. }) => {
                watch_host(run, quiet_for, now)
            }
            // The person has taken the run into a session of their own.
            (SupervisorEvent::Tick { .. }, Activity::AwaitingReset { .. })
                if run.obstacle.is_none() =>
            {
                NextStep::Finish.into()
            }
            (SupervisorEvent::Tick { .. }, Activity::AwaitingReset { until }) if date >= *until => {
                self.launch(run, Task::Continue)
            }
            (SupervisorEvent::Tick { .. }, _) => NextStep::Watch.into(),
            (SupervisorEvent::HostExited(exit), &Activity::Hosting { task, has_session }) => {
                // A host that has not kept the conversation exits before any hook runs.
                if has_session && !exit.has_written {
                    self.activity = Activity::Hosting { task, has_session: false };
                    NextStep::Launch { task, session: None }.into()
                } else if exit.can_retry {
                    let session = self.session_of(run).filter(|_| has_session);
                    NextStep::Launch { task, session }.into()
                } else {
                    self.host_exited(run, exit.explanation, date)
                }
            }
            (SupervisorEvent::HostExited(_), _) => NextStep::Finish.into(),
        }
    }

    fn launch(&mut self, run: &Run, task: Task) -> Response {
        // Recording the last host again ends any turn that it left open.
        let handover = run.host.clone().map(Entry::Hosted);
        let entries = match task {
            Task::Begin => Vec::new(),
            Task::Instruct => handover.into_iter().chain(self.instruction.drain(..)).collect(),
            Task::Resume => handover.into_iter().chain(run.resumption()).collect(),
            Task::Continue => handover.into_iter().chain([Entry::Resumed]).collect(),
        };
        let session = self.session_of(run).filter(|_| task != Task::Begin);
        self.activity = Activity::Hosting { task, has_session: session.is_some() };
        let transitions = entries.into_iter().map(Transition::new).collect();
        Response { transitions, next: NextStep::Launch { task, session } }
    }

    /// Returns the id of the run's last conversation, if it was with the same host program (Claude
    /// Code or Codex) that this supervisor starts.
    fn session_of(&self, run: &Run) -> Option<String> {
        let host = run.host.as_ref().filter(|host| host.agent == self.agent)?;
        Some(host.session.clone())
    }

    fn signalled(&mut self, run: &Run) -> Response {
        let next = match std::mem::replace(&mut self.activity, Activity::ShuttingDown) {
            Activity::Hosting { .. } | Activity::ShuttingDown => NextStep::StopHost,
            Activity::Idle | Activity::AwaitingReset { .. } => NextStep::Finish,
        };
        if self.on_signal == OnSignal::Cancel && run.is_running() {
            halt(Decision::Interrupted, Masked::default(), next)
        } else {
            next.into()
        }
    }

    fn host_exited(&mut self, run: &Run, explanation: Masked, date: Timestamp) -> Response {
        self.activity = Activity::Idle;
        if let Some(Obstacle::AgentLimit { until: reset }) = run.obstacle {
            if self.turns_judged != run.turns_judged() {
                self.turns_judged = run.turns_judged();
                self.retry = RateLimitRetry::new(self.max_wait);
            }
            if let Some(until) = self.retry.wait_until(reset, date) {
                self.activity = Activity::AwaitingReset { until };
                return NextStep::AwaitReset.into();
            }
        }
        let needs_explanation = match run.phase() {
            // A host that exits after a judged turn, as under `--max-turns`, leaves that outcome.
            Phase::SentBack => run.obstacle.is_some(),
            Phase::Halted(_) => run.decision() == Decision::NotJudged && run.detail().is_empty(),
            phase => phase.conclusion().is_none(),
        };
        if needs_explanation {
            halt(Decision::NotJudged, explanation, NextStep::Finish)
        } else {
            NextStep::Finish.into()
        }
    }
}

impl Task {
    /// Returns the command that starts this task in a host.
    ///
    /// A new goal or an answer is given as it was `typed`, unmasked, because the agent may need a
    /// secret in it.
    pub fn prompt(self, run: &Run, typed: &str) -> HostPrompt {
        let terms = run.terms();
        let text = match self {
            Self::Begin | Self::Instruct if !typed.trim().is_empty() => typed.to_owned(),
            Self::Instruct => run.continuation().unwrap_or_else(|| terms.goal.text.to_string()),
            Self::Resume if run.turns.has_begun => {
                return HostPrompt { command: "judge-resume", text: String::new() };
            }
            Self::Continue if run.turns.has_begun => {
                let task = run.continuation().unwrap_or_else(|| terms.goal.text.to_string());
                format!("{}\n\n{task}", terms.language.prompt_continue())
            }
            _ => terms.goal.text.to_string(),
        };
        HostPrompt { command: "judge", text }
    }
}

impl From<NextStep> for Response {
    fn from(next: NextStep) -> Self {
        Self { transitions: Vec::new(), next }
    }
}

fn halt(decision: Decision, detail: Masked, next: NextStep) -> Response {
    Response { transitions: vec![Transition::new(Entry::Halted { decision, detail })], next }
}

/// Stops a host that has gone quiet, or whose turn has overrun the time limit.
fn watch_host(run: &Run, quiet_for: Duration, now: Uptime) -> Response {
    let timeout = match run.phase() {
        Phase::Working | Phase::RoundPending { .. } | Phase::Deferred => None,
        Phase::Halted(_) | Phase::Ended(_) => Some(EXIT_TIMEOUT),
        _ if run.turns.has_begun => Some(NEXT_TURN_TIMEOUT),
        _ => run.terms().limits.time.map(|limit| limit.max(START_TIMEOUT)),
    };
    if timeout.is_some_and(|timeout| quiet_for > timeout) {
        NextStep::StopHost.into()
    } else if run.is_running() && run.limit_reached(now, None) == Some(Decision::TimeLimit) {
        halt(Decision::TimeLimit, Masked::default(), NextStep::StopHost)
    } else {
        NextStep::Watch.into()
    }
}
