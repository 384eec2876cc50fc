//! Starts a headless Claude Code with the mod, on a goal that is frozen, and follows its ledger.
//!
//! The host exits 0 whatever happened, so only the ledger is believed.

use std::ffi::OsString;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use judgectl_core::decision::Decision;
use judgectl_core::run::{Run, State};
use judgectl_core::run_event::RunEvent;
use judgectl_engine::ledger::Ledger;
use judgectl_engine::process::{Ending, Finished, Program};
use judgectl_engine::{environment, platform, text};
use judgectl_evidence::secrets::Masker;
use judgectl_evidence::{Masked, masked};

use super::plugin::{self, Edition};

const GLANCE: Duration = Duration::from_millis(50);
/// How long a host may go on once the outcome is final.
const TO_LEAVE: Duration = Duration::from_secs(2);
/// How long it may take to begin the next turn. Past `--max-turns` it begins none, and may wait
/// for a dev server instead of leaving.
const TO_GO_ON: Duration = Duration::from_secs(30);

/// How long it has at least for its own start and the first try of the gates.
const TO_START: Duration = Duration::from_secs(120);

pub struct Headless<'a> {
    pub claude: &'a Path,
    pub args: &'a [OsString],
    pub watch: &'a dyn Fn(&Run, RunEvent),
}

impl Headless<'_> {
    /// Returns once the host has ended, with the outcome in the ledger. The agent gets the goal as
    /// it was `typed`.
    pub async fn work_on(&self, ledger: &mut Ledger, typed: &str, masker: &Masker) -> Result<()> {
        let mut finished = self.start(ledger, typed, Edition::Usual).await?;
        // Where Bash is denied, the skill cannot check that mods are on. This one has shown that it is.
        if ledger.run.host.is_some()
            && !ledger.run.has_begun()
            && ledger.run.state() == State::Running
        {
            finished = self.start(ledger, typed, Edition::Unchecked).await?;
        }
        // A host that left after a judged turn, as under --max-turns, leaves that round's outcome.
        let run = &ledger.run;
        let is_unexplained = run.decision() == Decision::NotJudged && run.detail() == Some("");
        if is_unexplained || run.state() == State::Running && run.has_unjudged_turn() {
            ledger.halt(Decision::NotJudged, why_unjudged(run, &finished, masker))?;
        }
        Ok(())
    }

    async fn start(&self, ledger: &mut Ledger, typed: &str, edition: Edition) -> Result<Finished> {
        let interruption = platform::interruption()?;
        let folder = tempfile::Builder::new().prefix("judgectl-").tempdir()?;
        plugin::unpack(folder.path(), &std::env::current_exe()?, edition)?;
        let host =
            Program::new([self.claude, "-p".as_ref(), "--plugin-dir".as_ref(), folder.path()])
                .args(self.args)
                .env(environment::RUN, ledger.folder())
                .input(format!("/judgectl:judge {typed}"));

        let mut followed = Ok(());
        let finished = host.run_until(async {
            let decision = tokio::select! {
                () = interruption => Ok(Some(Decision::Interrupted)),
                decision = self.follow(ledger) => decision,
            };
            // Before the host is ended, or the mod could put that down as a round that crashed.
            followed = decision.and_then(|decision| self.halt(ledger, decision));
            Ending::Stopped
        });
        let cannot_start = || format!("cannot start {}", self.claude.display());
        let finished = finished.await.with_context(cannot_start)?;
        followed?;
        ledger.follow(self.watch)?;
        Ok(finished)
    }

    /// Returns when the host should be ended, with the decision if that is ours to make.
    async fn follow(&self, ledger: &mut Ledger) -> Result<Option<Decision>> {
        let mut quiet_since = Instant::now();
        loop {
            tokio::time::sleep(GLANCE).await;
            let head = ledger.head().to_owned();
            ledger.follow(self.watch)?;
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
    fn halt(&self, ledger: &mut Ledger, decision: Option<Decision>) -> Result<()> {
        ledger.follow(self.watch)?;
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
    let goal = ledger.run.terms().goal.text.clone();
    Headless { claude, args: &args, watch: &|_, _| {} }.work_on(ledger, &goal, masker).await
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
