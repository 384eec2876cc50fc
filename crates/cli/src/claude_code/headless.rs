//! Starts a headless Claude Code with the mod, on a goal that is frozen, and follows its ledger.
//!
//! The host exits 0 whatever happened, so only the ledger is believed.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::pin::{Pin, pin};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use judgectl_core::decision::Decision;
use judgectl_core::obstacle::{Obstacle, Patience};
use judgectl_core::run::{Entry, Run, State};
use judgectl_core::run_event::RunEvent;
use judgectl_engine::freeze::Setup;
use judgectl_engine::ledger::Ledger;
use judgectl_engine::process::{Ending, Finished, Program};
use judgectl_engine::{environment, platform, text};
use judgectl_evidence::secrets::Masker;
use judgectl_evidence::{Masked, masked};

use super::plugin::{self, Edition};
use crate::view::obstacles;

const GLANCE: Duration = Duration::from_millis(50);
const WAITING_GLANCE: Duration = Duration::from_millis(500);
/// How long a host may go on once the outcome is final.
const TO_LEAVE: Duration = Duration::from_secs(2);
/// How long it may take to begin the next turn. Past `--max-turns` it begins none, and may wait
/// for a dev server instead of leaving.
const TO_GO_ON: Duration = Duration::from_secs(30);

/// How long it has at least for its own start and the first try of the gates.
const TO_START: Duration = Duration::from_secs(120);

pub struct Headless {
    claude: PathBuf,
    pub args: Vec<OsString>,
    pub max_wait: Duration,
    on_signal: OnSignal,
}

/// What becomes of the run when judgectl is asked to end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnSignal {
    Cancel,
    Keep,
}

#[derive(Clone, Copy)]
pub enum Task<'t> {
    /// The agent gets the goal as it was typed, since it may need a secret that is in it.
    Begin(&'t str),
    /// As `/judge-resume`: the files are judged first.
    Resume,
    /// The agent goes on with work that was cut short, and no round is spent.
    GoOn,
}

type Watcher<'w> = &'w dyn Fn(&Run, RunEvent);

impl Headless {
    pub fn for_run(claude: &Path, setup: &Setup, on_signal: OnSignal) -> Self {
        let (args, max_wait) = (setup.agent_args.clone(), setup.max_wait.unwrap_or_default());
        Self { claude: claude.into(), args, max_wait, on_signal }
    }

    /// Returns once no host runs, with the outcome in the ledger unless a signal has kept the run.
    pub async fn work_on(
        &self,
        ledger: &mut Ledger,
        mut task: Task<'_>,
        masker: &Masker,
        watch: Watcher<'_>,
    ) -> Result<()> {
        let mut signal = pin!(platform::interruption()?);
        let (mut patience, mut judged) = (Patience::new(self.max_wait), ledger.run.turns_judged());
        let finished = loop {
            let Some(finished) = self.host(ledger, task, signal.as_mut(), watch).await? else {
                return Ok(());
            };
            let Some(limit @ Obstacle::AgentLimit { until }) = ledger.run.obstacle.clone() else {
                break finished;
            };
            if std::mem::replace(&mut judged, ledger.run.turns_judged()) != judged {
                patience = Patience::new(self.max_wait);
            }
            let Some(until) = patience.wait_until(until, environment::now()) else {
                let say = ledger.run.terms().language;
                let why = format!("{}\n{}", obstacles::describe(&limit, say), say.not_waiting());
                return ledger.halt(Decision::NotJudged, masker.mask(&why));
            };
            watch(&ledger.run, RunEvent::AwaitingReset);
            while environment::now() < until {
                if tokio::time::timeout(WAITING_GLANCE, signal.as_mut()).await.is_ok() {
                    return self.halt(ledger, self.on_signal.decision(), watch);
                }
                ledger.follow(watch)?;
                if ledger.run.obstacle.is_none() {
                    // The person has taken the run into a session of their own.
                    return Ok(());
                }
            }
            task = Task::GoOn;
        };
        // A host that left after a judged turn, as under --max-turns, leaves that round's outcome.
        let run = &ledger.run;
        let is_unexplained = run.decision() == Decision::NotJudged && run.detail() == Some("");
        if is_unexplained || run.state() == State::Running && run.has_unjudged_turn() {
            ledger.halt(Decision::NotJudged, why_unjudged(run, &finished, masker))?;
        }
        Ok(())
    }

    /// Gives `task` to a host, and waits for its end. `None` if a signal ended it.
    async fn host(
        &self,
        ledger: &mut Ledger,
        task: Task<'_>,
        mut signal: Pin<&mut impl Future<Output = ()>>,
        watch: Watcher<'_>,
    ) -> Result<Option<Finished>> {
        let mut session = None;
        if !matches!(task, Task::Begin(_)) {
            if let Some(last) = ledger.run.host.clone() {
                session = Some(last.session.clone());
                // This stops a clock that it left running.
                ledger.record(Entry::Hosted(last))?;
            }
            ledger.record(Entry::Resumed)?;
        }
        let (prompt, has_begun) = (prompt(task, &ledger.run), ledger.run.has_begun());
        let mut edition = if has_begun { Edition::Unchecked } else { Edition::Usual };
        loop {
            let head = ledger.head().to_owned();
            let folder = tempfile::Builder::new().prefix("judgectl-").tempdir()?;
            plugin::unpack(folder.path(), &std::env::current_exe()?, edition)?;
            let host = Program::new([&self.claude, Path::new("-p")])
                .args(["--plugin-dir".as_ref(), folder.path()])
                .args(&self.args)
                .args(session.iter().flat_map(|id| ["--resume", id.as_str()]))
                .in_folder(&ledger.run.session_folder)
                .env(environment::RUN, ledger.folder())
                .env(environment::MAX_WAIT, self.max_wait.as_secs().to_string())
                .input(&prompt);
            let Some(finished) = self.start(host, ledger, signal.as_mut(), watch).await? else {
                return Ok(None);
            };
            let run = &ledger.run;
            let is_unstarted =
                run.host.is_some() && !run.has_begun() && run.state() == State::Running;
            if session.is_some() && ledger.head() == head {
                // The host has not kept that conversation, so a new one must do.
                session = None;
            } else if is_unstarted && edition == Edition::Usual {
                // Where Bash is denied, the skill cannot check that mods are on. This one has shown it.
                edition = Edition::Unchecked;
            } else {
                return Ok(Some(finished));
            }
        }
    }

    async fn start(
        &self,
        host: Program,
        ledger: &mut Ledger,
        signal: impl Future<Output = ()>,
        watch: Watcher<'_>,
    ) -> Result<Option<Finished>> {
        let (mut followed, mut is_signalled) = (Ok(()), false);
        let finished = host.run_until(async {
            let decision = tokio::select! {
                () = signal => {
                    is_signalled = true;
                    Ok(self.on_signal.decision())
                }
                decision = self.follow(ledger, watch) => decision,
            };
            // Before the host is ended, or the mod could put that down as a round that crashed.
            followed = decision.and_then(|decision| self.halt(ledger, decision, watch));
            Ending::Stopped
        });
        let cannot_start = || format!("cannot start {}", self.claude.display());
        let finished = finished.await.with_context(cannot_start)?;
        followed?;
        ledger.follow(watch)?;
        Ok((!is_signalled).then_some(finished))
    }

    /// Returns when the host should be ended, with the decision if that is ours to make.
    async fn follow(&self, ledger: &mut Ledger, watch: Watcher<'_>) -> Result<Option<Decision>> {
        let mut quiet_since = Instant::now();
        loop {
            tokio::time::sleep(GLANCE).await;
            let head = ledger.head().to_owned();
            ledger.follow(watch)?;
            if ledger.head() != head {
                quiet_since = Instant::now();
            }
            let run = &ledger.run;
            let limit = run.limit_reached(platform::working_clock(), None);
            if patience(run).is_some_and(|patience| quiet_since.elapsed() > patience) {
                return Ok(None);
            } else if run.state() == State::Running && limit == Some(Decision::TimeLimit) {
                return Ok(Some(Decision::TimeLimit));
            }
        }
    }

    /// An outcome that is already final stands.
    fn halt(&self, ledger: &mut Ledger, decision: Option<Decision>, watch: Watcher) -> Result<()> {
        ledger.follow(watch)?;
        match decision.filter(|_| ledger.run.state() == State::Running) {
            Some(decision) => ledger.halt(decision, ""),
            None => Ok(()),
        }
    }
}

/// Works on the goal with a second mod in place of the model, so that the turn costs nothing.
pub async fn rehearse(claude: &Path, ledger: &mut Ledger, masker: &Masker) -> Result<()> {
    let folder = tempfile::Builder::new().prefix("judgectl-").tempdir()?;
    let manifest = r#"{"name": "judgectl-rehearsal", "hooks": "./hooks.json"}"#;
    text::write(&folder.path().join(".claude-plugin/plugin.json"), manifest)?;
    text::write(&folder.path().join("hooks.json"), r#"{"modules": ["./rehearsal.ts"]}"#)?;
    text::write(&folder.path().join("rehearsal.ts"), include_str!("../../../../mod/rehearsal.ts"))?;
    let flags =
        ["--no-session-persistence", "--max-turns", "1", "--plugin-dir"].map(OsString::from);
    let args = [flags.as_slice(), &[folder.path().into()]].concat();
    let host = Headless { args, ..Headless::for_run(claude, &ledger.setup()?, OnSignal::Cancel) };
    host.work_on(ledger, Task::Begin(""), masker, &|_, _| {}).await
}

impl OnSignal {
    fn decision(self) -> Option<Decision> {
        (self == Self::Cancel).then_some(Decision::Interrupted)
    }
}

fn prompt(task: Task, run: &Run) -> String {
    let terms = run.terms();
    let text = match task {
        Task::Begin(typed) if !typed.trim().is_empty() => typed.into(),
        Task::Resume if run.has_begun() => return "/judgectl:judge-resume".into(),
        Task::GoOn if run.has_begun() => {
            let task = run.continuation().unwrap_or_else(|| terms.goal.text.to_string());
            format!("{}\n\n{task}", terms.language.prompt_go_on())
        }
        _ => terms.goal.text.to_string(),
    };
    format!("/judgectl:judge {text}")
}

/// How long the ledger may stay as it is before the host is ended.
fn patience(run: &Run) -> Option<Duration> {
    match run.state() {
        State::Running if run.is_working() => None,
        State::Running if !run.has_begun() => {
            run.terms().limits.seconds.map(|most| TO_START.max(Duration::from_secs(most)))
        }
        State::Running => Some(TO_GO_ON),
        State::Halted | State::Ended => Some(TO_LEAVE),
    }
}

fn why_unjudged(run: &Run, finished: &Finished, masker: &Masker) -> Masked {
    let cause = match run.host {
        Some(_) => "claude ended",
        None => {
            "The mod did not load: look for disableAllHooks or --safe-mode, or ask your \
             administrator about allowManagedHooksOnly and allowManagedModsOnly. claude ended"
        }
    };
    let ending = masker.mask(&finished.ending.to_string());
    let said = masker.mask(&format!("{}\n{}", finished.stdout.trim(), finished.stderr.trim()));
    masked!("{} ({}).\n{}", cause, ending, said.trimmed().excerpt(1000)).trimmed()
}
