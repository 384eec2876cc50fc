//! `run` and `resume`: a goal in a headless host.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use judgectl_core::run::{Run, State};
use judgectl_core::session::supervisor::{Instruction, OnSignal, Task};
use judgectl_engine::config::{Config, Project};
use judgectl_engine::goal::contract::Setup;
use judgectl_engine::goal::request::{GoalRequest, Start};
use judgectl_engine::goal::{GoalContext, GoalDraft, StartedGoal};
use judgectl_engine::judges::Panel;
use judgectl_engine::queue::GoalWorktree;
use judgectl_engine::secrets;
use judgectl_engine::session::notify;
use judgectl_engine::session::supervision::{Launcher, Supervision};
use judgectl_engine::store::{Ledger, kept};
use judgectl_evidence::event::LogEvent;
use judgectl_messages::{describe, errors};
use judgectl_sys::environment::Environment;
use judgectl_sys::{files, process, text};

use super::finish;
use crate::args::{
    Format, {self},
};
use crate::host::AgentHost;
use crate::hosts;
use crate::view::json::Report;
use crate::view::{Line, Reader, rounds, story, terminal, terms};

errors! {
    enum RunError {
        NoGoal =>
            "no goal was given" "ゴールが指定されていません",
            hint "Pass --goal TEXT or --goal-file FILE."
                "--goal TEXT または --goal-file FILE を指定してください。";
    }
}

/// How to start the headless host, and what it is asked to do.
pub struct HeadlessJob<'a> {
    /// What the host is to do, or `None` if the work only has to be committed.
    pub task: Option<Task>,
    pub launcher: Box<dyn Launcher>,
    pub agent_args: Vec<OsString>,
    /// How long to wait for a usage limit to reset.
    pub max_wait: Duration,
    /// The goal or the answer as the person typed it, with no secret masked.
    pub typed_goal: &'a str,
    pub instruction: Option<Instruction>,
    /// The worktree that the work is committed in, if the goal was queued.
    pub worktree: Option<GoalWorktree<'a>>,
}

pub fn run(args: &args::Run, environment: &Environment) -> Result<u8> {
    let flags = &args.judging;
    let request = GoalRequest {
        start: if args.fresh { Start::Fresh } else { Start::Usual },
        agent: args.agent,
        agent_args: args.agent_args.clone(),
        ..flags.request()?
    };
    ensure!(
        flags.goal.is_some() || flags.goal_file.is_some() || !request.criteria.is_empty(),
        RunError::NoGoal
    );
    flags.record.as_deref().map(text::check_writable).transpose()?;
    let folder = &files::current_folder()?;
    let config = &Config::load(environment, flags.config.as_deref(), Project::In(folder))?;
    let host = hosts::of(args.agent);

    let (mut ledger, launcher) = process::block_on(async {
        let panel = &ready_panel(host, config, folder, environment).await?;
        let launcher = host.launcher(folder, environment).await?;
        let masker = &secrets::masker(environment, [folder.as_path()]);
        let draft =
            GoalDraft::read(&request, GoalContext { environment, config, panel, masker, folder })?;
        let StartedGoal { ledger, notices } = draft.start(folder, &request.start, None).await?;
        let remark = panel.remark(ledger.run.terms().language);
        terminal::tell(terms::beginning(
            &ledger.run,
            args.agent,
            remark,
            &notices,
            Reader::AtShell,
        ));
        Ok((ledger, launcher))
    })?;
    let _claim = ledger.claim()?;
    let setup = Setup::of(&ledger)?;
    let job = HeadlessJob {
        task: Some(Task::Begin),
        launcher,
        agent_args: setup.agent_args,
        max_wait: setup.max_wait.unwrap_or_default(),
        typed_goal: &request.text,
        instruction: None,
        worktree: None,
    };
    work(job, &mut ledger, args.format, environment)?;
    finish(&ledger, &Report::of(&ledger), args.format, flags.record.as_deref(), environment)
}

/// Returns the panel of judges, after checking that both the judges and the agent's host program
/// work.
pub async fn ready_panel(
    host: &dyn AgentHost,
    config: &Config,
    folder: &Path,
    environment: &Environment,
) -> Result<Panel> {
    host.find_program(environment)?;
    let session = host.session_environment(environment, folder, true);
    let panel = Panel::for_goal(config, environment)?.ready(&session);
    let (panel, _version) = tokio::try_join!(panel, host.check_version(environment))?;
    Ok(panel)
}

/// Works on the goal until it has an outcome, and prints the progress and the agent's last answer.
pub fn work(
    job: HeadlessJob,
    ledger: &mut Ledger,
    format: Format,
    environment: &Environment,
) -> Result<()> {
    let spinner = terminal::spinner();
    let watch = |run: &Run, event| {
        spinner.suspend(|| terminal::tell(story::news(run, &event)));
        spinner.set_message(rounds::next_title(run));
    };
    // Read the `notify` command now: the stored setup may be damaged by the end, and that is when
    // the person most needs the notification.
    let notify = Setup::of(ledger)?.notify;
    let mut supervision = Supervision {
        environment,
        launcher: job.launcher,
        args: job.agent_args,
        max_wait: job.max_wait,
        on_signal: OnSignal::Cancel,
        typed_goal: job.typed_goal,
        instruction: job.instruction,
        variables: Vec::new(),
        watch: &watch,
    };
    match (job.worktree, job.task) {
        (Some(worktree), task) => {
            process::block_on(worktree.work_on(ledger, supervision, task, &|| false))?
        }
        (None, Some(task)) => process::block_on(supervision.work_on(ledger, task))?,
        (None, None) => {}
    }
    spinner.finish_and_clear();
    terminal::tell(process::block_on(async { Ok(announce(ledger, &notify, environment).await) })?);
    terminal::tell([Line::new()]);

    // The closing lines of a halt give the agent's answer themselves.
    if format == Format::Human && ledger.run.state() != State::Halted {
        let journal = ledger.journal().events()?;
        if let Some(LogEvent::Message(answer)) =
            journal.iter().rfind(|event| matches!(event, LogEvent::Message(_)))
        {
            terminal::print(story::answer(answer, ledger.run.terms().language));
        }
    }
    Ok(())
}

/// Runs the `notify` command once the host has ended. Returns any remarks for the person.
pub async fn announce(ledger: &Ledger, notify: &[String], environment: &Environment) -> Vec<Line> {
    let run = &ledger.run;
    let language = run.terms().language;
    let cut_short = run.is_running().then(|| language.host_left_early(&run.agent().to_string()));
    let notified = notify::send(notify, &Report::of(ledger), environment).await;
    let failure = notified.err().map(|error| describe(&error, language));
    // A headless host does not show the guard's own notice of these copies.
    let kept = Some(kept::folder(ledger)).filter(|folder| folder.exists());
    let kept = kept.map(|folder| language.files_kept(&folder.to_string_lossy()));
    [cut_short, kept, failure].into_iter().flatten().flat_map(|text| Line::each_of(&text)).collect()
}
