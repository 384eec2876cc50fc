//! `judgectl run`: freezes the goal, starts a headless host with the mod, and follows the ledger.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use judgectl_core::decision::Decision;
use judgectl_core::run::{Run, State};
use judgectl_evidence::secrets::Masker;
use judgectl_evidence::{Masked, masked};

use super::finish;
use crate::args;
use crate::embedded;
use crate::view::json::Report;
use crate::view::story::{self, Reader};
use crate::view::{Line, rounds, terminal};
use judgectl_engine::config::{Config, Project};
use judgectl_engine::environment::{self, Environment, here};
use judgectl_engine::freeze::{Contract, GoalRequest};
use judgectl_engine::judges::{Panel, check_claude_version};
use judgectl_engine::ledger::{Ledger, RunStore};
use judgectl_engine::process::{self, Ending, Finished, Program};
use judgectl_engine::{notify, platform, text};

const GLANCE: Duration = Duration::from_millis(50);
/// How long a host may go on once the outcome is final: to run `notify`, and then to leave.
const TO_ANNOUNCE: Duration = Duration::from_secs(15);
const TO_LEAVE: Duration = Duration::from_secs(2);
/// How long it may take to begin the next turn. Past `--max-turns` it begins none, and may wait
/// for a dev server instead of leaving.
const TO_GO_ON: Duration = Duration::from_secs(30);

pub fn run(args: &args::Run, environment: &Environment) -> Result<u8> {
    let flags = &args.judging;
    let request = GoalRequest { max_rounds: args.max_rounds, ..flags.request()? };
    ensure!(
        flags.goal.is_some() || flags.goal_file.is_some() || !request.criteria.is_empty(),
        "no goal was given; pass --goal TEXT or --goal-file FILE"
    );
    flags.record.as_deref().map(text::check_writable).transpose()?;
    let root = here()?;
    let config = Config::load(environment, flags.config.as_deref(), Project::In(&root))?;
    let claude =
        environment.find("claude").context("`claude` is not on the PATH; install Claude Code")?;

    process::block_on(async {
        let session = environment.of_future_host(&root, true);
        let panel = Panel::for_goal(&config, environment)?.ready(&session);
        let (panel, _) = tokio::try_join!(panel, check_claude_version(&claude, environment))?;
        let masker = environment.masker(Some(&root));
        let contract = Contract::for_goal(&request, &config, &panel, &masker)?;
        let mut ledger = RunStore::new(environment).start(&root, &contract, true)?;
        // No earlier: a signal that is left alone ends even a long first snapshot at once.
        let interruption = platform::interruption()?;
        let say = contract.terms.language;
        terminal::tell(story::opening(
            say.goal_frozen(&ledger.run.leg().frozen.hash()),
            &contract.terms,
            panel.remark(say),
            Reader::AtShell,
        ));

        let plugin = tempfile::Builder::new().prefix("judgectl-").tempdir()?;
        embedded::unpack(plugin.path(), &std::env::current_exe()?)?;
        let typed = if request.text.trim().is_empty() {
            contract.terms.goal.text.as_str()
        } else {
            &request.text
        };
        let host = Program::new([
            claude.as_path(),
            Path::new("-p"),
            Path::new("--plugin-dir"),
            plugin.path(),
        ])
        .args(&args.claude_args)
        .env(environment::RUN, ledger.folder())
        .input(format!("/judgectl:judge {typed}"));

        let mut follower = Follower { ledger: &mut ledger, told: 0 };
        let mut has_halted = Ok(false);
        let finished = host.run_until(async {
            let decision = tokio::select! {
                () = interruption => Ok(Some(Decision::Interrupted)),
                decision = follower.follow() => decision,
            };
            // Before the host is ended, or the mod could put that down as a round that crashed.
            has_halted = decision.and_then(|decision| follower.halt(decision));
            Ending::Stopped
        });
        let finished =
            finished.await.with_context(|| format!("cannot start {}", claude.display()))?;
        let has_halted = has_halted?;
        follower.catch_up()?;

        // A host that left after a judged turn, as under --max-turns, leaves that round's outcome.
        let has_left = ledger.run.state() == State::Running;
        let is_unexplained =
            ledger.run.decision() == Decision::NotJudged && ledger.run.detail() == Some("");
        if is_unexplained || (has_left && ledger.run.has_unjudged_turn()) {
            let detail = why_unjudged(&ledger, &finished, &masker);
            ledger.halt(Decision::NotJudged, detail)?;
        } else if has_left {
            terminal::tell([Line::plain("claude ended before its next turn.")]);
        }
        // The mod announces every other ending.
        if (has_halted || has_left)
            && let Err(error) =
                notify::send(&contract.setup.notify, &Report::of(&ledger), environment).await
        {
            terminal::tell([Line::plain(error.to_string())]);
        }
        terminal::tell([Line::new()]);
        finish(&ledger, &Report::of(&ledger), flags, environment)
    })
}

struct Follower<'l> {
    ledger: &'l mut Ledger,
    /// How many rounds have been told.
    told: usize,
}

impl Follower<'_> {
    /// Returns when the host should be ended, with the decision if that is ours to make.
    async fn follow(&mut self) -> Result<Option<Decision>> {
        let (began, spinner) = (Instant::now(), terminal::spinner());
        let mut quiet_since = began;
        loop {
            tokio::time::sleep(GLANCE).await;
            let head = self.ledger.head().to_owned();
            spinner.suspend(|| self.catch_up())?;
            if self.ledger.head() != head {
                quiet_since = Instant::now();
            }
            let run = &self.ledger.run;
            let most = run.terms().limits.seconds.map(Duration::from_secs);
            if patience(run).is_some_and(|patience| quiet_since.elapsed() > patience) {
                return Ok(None);
            } else if run.state() == State::Running
                && most.is_some_and(|most| began.elapsed() >= most)
            {
                return Ok(Some(Decision::TimeLimit));
            }
            spinner.set_message(rounds::title(
                run.terms(),
                run.leg().after,
                run.round_number(true),
            ));
        }
    }

    /// Whether `decision` was recorded. An outcome that is already final stands.
    fn halt(&mut self, decision: Option<Decision>) -> Result<bool> {
        self.ledger.refresh()?;
        match decision.filter(|_| self.ledger.run.state() == State::Running) {
            Some(decision) => self.ledger.halt(decision, "").map(|()| true),
            None => Ok(false),
        }
    }

    fn catch_up(&mut self) -> Result<()> {
        self.ledger.refresh()?;
        let run = &self.ledger.run;
        for judged in run.rounds().skip(self.told) {
            terminal::tell(rounds::brief(run.terms(), run.leg().after, &judged.round));
            self.told += 1;
        }
        Ok(())
    }
}

/// How long the ledger may stay as it is before the host is ended.
fn patience(run: &Run) -> Option<Duration> {
    match run.state() {
        State::Running if run.is_working() || run.has_unjudged_turn() => None,
        State::Running => Some(TO_GO_ON),
        _ if run.is_working() && run.detail().is_none() => Some(TO_ANNOUNCE),
        _ => Some(TO_LEAVE),
    }
}

fn why_unjudged(ledger: &Ledger, finished: &Finished, masker: &Masker) -> Masked {
    let cause = match ledger.run.host {
        Some(_) => "claude ended",
        None => "The mod did not load (`judgectl doctor` checks why), and claude ended",
    };
    let ending = masker.mask(&finished.ending.to_string());
    let said = masker.mask(&format!("{}\n{}", finished.stdout.trim(), finished.stderr.trim()));
    masked!("{} ({}).\n{}", cause, ending, said.trimmed().excerpt(1000)).trimmed()
}
