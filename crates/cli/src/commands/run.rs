//! `run` and `resume`: a goal in a headless host.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use judgectl_core::run::{Run, State};
use judgectl_core::session::supervisor::{OnSignal, Task};
use judgectl_engine::config::{Config, MaxWait, Project};
use judgectl_engine::goal::contract::Setup;
use judgectl_engine::goal::request::{GoalRequest, Start};
use judgectl_engine::goal::{GoalContext, GoalDraft, StartedGoal};
use judgectl_engine::judges::Panel;
use judgectl_engine::queue::{GoalWorktree, Repository};
use judgectl_engine::secrets;
use judgectl_engine::session::notify;
use judgectl_engine::session::supervision::{Launcher, Supervision};
use judgectl_engine::store::Ledger;
use judgectl_evidence::event::LogEvent;
use judgectl_messages::{describe, errors};
use judgectl_sys::environment::Environment;
use judgectl_sys::{files, process, text};

use super::{finish, runs};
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
struct HeadlessJob<'a> {
    task: Task,
    launcher: Box<dyn Launcher>,
    agent_args: Vec<OsString>,
    /// How long to wait for a usage limit to reset.
    max_wait: Duration,
    /// The goal as the person typed it, with no secret masked. It is empty for a resumed run.
    typed_goal: &'a str,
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
        task: Task::Begin,
        launcher,
        agent_args: setup.agent_args,
        max_wait: setup.max_wait.unwrap_or_default(),
        typed_goal: &request.text,
    };
    work(job, &mut ledger, args.format, environment)?;
    finish(&ledger, &Report::of(&ledger), args.format, flags.record.as_deref(), environment)
}

pub fn resume(args: &args::Resume, environment: &Environment) -> Result<u8> {
    let mut ledger = runs::open_for_resume(args.id.as_deref(), environment)?;
    let _claim = ledger.claim()?;
    let run = &ledger.run;
    let setup = Setup::of(&ledger)?;
    let agent = args.agent.or(run.host.as_ref().map(|host| host.agent)).unwrap_or(setup.agent);
    let launcher = hosts::of(agent).launcher(&run.folders.session, environment);
    let job = HeadlessJob {
        task: Task::Resume,
        launcher: process::block_on(launcher)?,
        // One host's arguments mean nothing to another.
        agent_args: if args.agent_args.is_empty() && agent == setup.agent {
            setup.agent_args
        } else {
            args.agent_args.clone()
        },
        max_wait: args.max_wait.map(|MaxWait(time)| time).or(setup.max_wait).unwrap_or_default(),
        typed_goal: "",
    };
    let terms = run.terms();
    terminal::tell(terms::opening(terms.language.goal_resumed(), terms, None, Reader::AtShell));

    // If the goal came from a queue, its work is committed to its branch afterwards.
    let origin = &run.folders.origin;
    let repository = Repository::around(origin, environment)?;
    let queued = repository
        .as_ref()
        .and_then(|repository| Some(repository.claim(&repository.queued_name(origin)?)))
        .transpose()?;
    queued.as_ref().map(GoalWorktree::begin_work).transpose()?;
    work(job, &mut ledger, args.format, environment)?;
    if let Some(worktree) = queued {
        process::block_on(worktree.commit(&ledger.run))?;
    }
    finish(&ledger, &Report::of(&ledger), args.format, None, environment)
}

/// Returns the judges, once both they and the host are known to work.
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
fn work(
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
    let supervision = Supervision {
        environment,
        launcher: job.launcher,
        args: job.agent_args,
        max_wait: job.max_wait,
        on_signal: OnSignal::Cancel,
        typed_goal: job.typed_goal,
        watch: &watch,
    };
    process::block_on(supervision.work_on(ledger, job.task))?;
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
    cut_short.into_iter().chain(failure).flat_map(|text| Line::each_of(&text)).collect()
}
