//! `run` and `resume`: a goal in a headless host.

use std::path::Path;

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
use judgectl_engine::session::supervision::Supervision;
use judgectl_engine::store::Ledger;
use judgectl_evidence::event::LogEvent;
use judgectl_messages::describe;
use judgectl_sys::environment::Environment;
use judgectl_sys::{files, process, text};

use super::{finish, runs};
use crate::args::{self, Format};
use crate::host::AgentHost;
use crate::hosts;
use crate::view::json::Report;
use crate::view::story::{self, Reader};
use crate::view::{Line, rounds, terminal};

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
        "no goal was given; pass --goal TEXT or --goal-file FILE"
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
        terminal::tell(story::beginning(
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
    let supervision = Supervision {
        environment,
        launcher,
        args: setup.agent_args,
        max_wait: setup.max_wait.unwrap_or_default(),
        on_signal: OnSignal::Cancel,
        typed_goal: &request.text,
        watch: &|_, _| {},
    };
    work(supervision, &mut ledger, Task::Begin, flags.format)?;
    finish(&ledger, &Report::of(&ledger), flags.format, flags.record.as_deref(), environment)
}

pub fn resume(args: &args::Resume, environment: &Environment) -> Result<u8> {
    let mut ledger = runs::to_resume(args.id.as_deref(), environment)?;
    let _claim = ledger.claim()?;
    let run = &ledger.run;
    let setup = Setup::of(&ledger)?;
    let agent = args.agent.or(run.host.as_ref().map(|host| host.agent)).unwrap_or(setup.agent);
    let launcher = hosts::of(agent).launcher(&run.folders.session, environment);
    let supervision = Supervision {
        environment,
        launcher: process::block_on(launcher)?,
        // One host's arguments mean nothing to another.
        args: if args.agent_args.is_empty() && agent == setup.agent {
            setup.agent_args
        } else {
            args.agent_args.clone()
        },
        max_wait: args.max_wait.map(|MaxWait(time)| time).or(setup.max_wait).unwrap_or_default(),
        on_signal: OnSignal::Cancel,
        typed_goal: "",
        watch: &|_, _| {},
    };
    let terms = run.terms();
    terminal::tell(story::opening(terms.language.goal_resumed(), terms, None, Reader::AtShell));

    // The branch of a queued goal gets what the goal has reached.
    let origin = &run.folders.origin;
    let repository = Repository::around(origin, environment)?;
    let queued = repository
        .as_ref()
        .and_then(|repository| Some(repository.claim(&repository.queued_name(origin)?)))
        .transpose()?;
    queued.as_ref().map(GoalWorktree::begin_work).transpose()?;
    work(supervision, &mut ledger, Task::Resume, args.format)?;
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

/// Works on the goal until it has an outcome, and prints all that comes before the result.
fn work(supervision: Supervision, ledger: &mut Ledger, task: Task, format: Format) -> Result<()> {
    let environment = supervision.environment;
    let spinner = terminal::spinner();
    let watch = |run: &Run, event| {
        spinner.suspend(|| terminal::tell(story::news(run, &event)));
        spinner.set_message(rounds::next_title(run));
    };
    // By the end the set-up may have been damaged, and that is when the person must be notified.
    let notify = Setup::of(ledger)?.notify;
    process::block_on(Supervision { watch: &watch, ..supervision }.work_on(ledger, task))?;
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
