//! `run` and `resume`: a goal in a headless host, followed by its ledger.

use judgectl_engine::secrets;
use judgectl_engine::session::notify;
use judgectl_sys::environment::Environment;
use judgectl_sys::files;
use judgectl_sys::process;
use judgectl_sys::text;
use anyhow::{Result, ensure};
use judgectl_core::run::{Run, State};
use judgectl_engine::config::{Config, Project};
use judgectl_engine::goal::contract::Contract;
use judgectl_engine::store::Ledger;
use judgectl_engine::queue::{GoalWorktree, Repository};
use judgectl_engine::goal::request::{GoalRequest, Start};
use judgectl_engine::starting::start_goal;
use judgectl_engine::{places};
use judgectl_evidence::event::LogEvent;

use super::{finish, hosts, runs};
use crate::args::{self, Format};
use crate::headless::{Headless, OnSignal, Task};
use crate::view::json::Report;
use crate::view::story::{self, Reader};
use crate::view::{Line, rounds, terminal};

pub fn run(args: &args::Run, environment: &Environment) -> Result<u8> {
    let flags = &args.judging;
    let start = if args.fresh { Start::Fresh } else { Start::Usual };
    let request = GoalRequest { limits: args.limits.request()?, start, ..flags.request()? };
    ensure!(
        flags.goal.is_some() || flags.goal_file.is_some() || !request.criteria.is_empty(),
        "no goal was given; pass --goal TEXT or --goal-file FILE"
    );
    flags.record.as_deref().map(text::check_writable).transpose()?;
    let root = files::current_folder()?;
    let config = Config::load(environment, flags.config.as_deref(), Project::In(&root))?;

    let (mut ledger, launcher) = process::block_on(async {
        let panel = hosts::ready_panel(args.agent, &config, &root, environment).await?;
        let launcher = hosts::launcher(args.agent, &root, environment).await?;
        let masker = secrets::masker(environment, Some(&root));
        let mut contract = Contract::for_goal(&request, &config, &panel, &masker)?;
        contract.setup.max_wait = flags.max_wait.map(|it| it.0).or(contract.setup.max_wait);
        (contract.setup.agent, contract.setup.agent_args) = (args.agent, args.agent_args.clone());
        let contract = contract.with_files(&root, &environment.home, &masker)?;
        let (ledger, idle) =
            start_goal(contract, &request.start, &root, &config, environment).await?;
        let remark = panel.remark(ledger.run.terms().language);
        terminal::tell(story::beginning(&ledger.run, args.agent, remark, &idle, Reader::AtShell));
        Ok((ledger, launcher))
    })?;
    let _claim = ledger.claim()?;
    let mut host = Headless::new(launcher, &ledger.setup()?, OnSignal::Cancel);
    drive(&mut host, &mut ledger, Task::Begin(&request.text), flags.format, environment)?;
    finish(&ledger, &Report::of(&ledger), flags.format, flags.record.as_deref(), environment)
}

pub fn resume(args: &args::Resume, environment: &Environment) -> Result<u8> {
    let mut ledger = runs::to_resume(args.id.as_deref(), environment)?;
    let _claim = ledger.claim()?;
    let setup = ledger.setup()?;
    let last = ledger.run.host.as_ref().map_or(setup.agent, |host| host.agent);
    let launcher =
        hosts::launcher(args.agent.unwrap_or(last), &ledger.run.session_folder, environment);
    let mut host = Headless::new(process::block_on(launcher)?, &setup, OnSignal::Cancel);
    host.max_wait = args.max_wait.map_or(host.max_wait, |it| it.0);
    if !args.agent_args.is_empty() {
        host.args = args.agent_args.clone();
    }
    let terms = ledger.run.terms();
    terminal::tell(story::opening(terms.language.goal_resumed(), terms, None, Reader::AtShell));
    // The branch of a queued goal holds what it has reached.
    let repository = Repository::around(&ledger.run.origin, environment)?;
    let queued = repository
        .as_ref()
        .and_then(|it| Some(it.claim(&it.queued_name(&ledger.run.origin)?)))
        .transpose()?;
    queued.as_ref().map(GoalWorktree::begin_work).transpose()?;
    drive(&mut host, &mut ledger, Task::Resume, args.format, environment)?;
    if let Some(worktree) = queued {
        process::block_on(worktree.commit(&ledger.run))?;
    }
    finish(&ledger, &Report::of(&ledger), args.format, None, environment)
}

/// Works on the goal until it has an outcome, and prints all that comes before the result.
fn drive(
    host: &mut Headless,
    ledger: &mut Ledger,
    task: Task,
    format: Format,
    environment: &Environment,
) -> Result<()> {
    let spinner = terminal::spinner();
    let watch = |run: &Run, event| {
        spinner.suspend(|| terminal::tell(story::news(run, &event)));
        spinner.set_message(rounds::next_title(run));
    };
    let masker = secrets::masker(environment, Some(&ledger.run.folder));
    // By the end it may have been tidied away, or damaged, which is when the person must hear.
    let notify = ledger.setup()?.notify;
    process::block_on(host.work_on(ledger, task, &masker, &watch))?;
    spinner.finish_and_clear();
    // Only now is nothing left running that could still write.
    terminal::tell(process::block_on(conclude(ledger, &notify, environment))?);
    terminal::tell([Line::new()]);

    // A halt's closing lines give the answer themselves.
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

/// Confirms a release and notifies, once the host has ended. Returns what there is to remark on.
pub async fn conclude(
    ledger: &mut Ledger,
    command: &[String],
    environment: &Environment,
) -> Result<Vec<Line>> {
    places::confirm_release(ledger, &secrets::masker(environment, Some(&ledger.run.folder))).await?;
    let is_cut_short = ledger.run.state() == State::Running;
    let remark = is_cut_short
        .then(|| format!("{} ended before its next turn.", ledger.run.agent().program()));
    let notified = notify::send(command, &Report::of(ledger), environment).await;
    Ok(remark.into_iter().chain(notified.err().map(|it| it.to_string())).map(Line::plain).collect())
}
