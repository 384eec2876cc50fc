//! `judgectl queue`: several goals, each in a worktree and on a branch of its own.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::time::Duration;

use judgectl_engine::secrets;
use judgectl_sys::environment::Environment;
use judgectl_sys::files;
use judgectl_sys::process;
use judgectl_sys::signal;
use judgectl_sys::text;
use anyhow::{Context, Result, bail, ensure};
use futures_util::{StreamExt, stream};
use indicatif::ProgressBar;
use judgectl_core::round::decision::{Decision, Outcome};
use judgectl_messages::Language;
use judgectl_core::obstacle::DEFAULT_MAX_WAIT;
use judgectl_core::run::{Run, State};
use judgectl_core::goal::terms::Terms;
use judgectl_engine::config::{Config, Project};
use judgectl_engine::goal::contract::Contract;
use judgectl_engine::store::{Ledger, RunStore};
use judgectl_engine::queue::{GoalWorktree, Repository, branch_for, name_for};
use judgectl_engine::goal::request::{GoalRequest, Start};
use judgectl_engine::starting::start_goal;

use super::hosts;
use super::run::conclude;
use super::runs::print_table;
use crate::args;
use crate::headless::{Headless, OnSignal, Task};
use crate::view::overview::Row;
use crate::view::story::{self, Reader};
use crate::view::{Line, rounds, terminal};

/// How long the host of a queue that has just been killed may take to end.
const TO_LEAVE: Duration = Duration::from_secs(3);

struct QueuedGoal {
    name: String,
    typed: String,
    contract: Contract,
}

struct QueueRunner<'a> {
    environment: &'a Environment,
    config: &'a Config,
    repository: &'a Repository,
    /// Where new branches begin.
    commit: String,
    say: Language,
    is_stopped: Cell<bool>,
    spinner: ProgressBar,
    /// The round that each goal under way is in.
    rounds: RefCell<BTreeMap<String, String>>,
}

pub fn queue(args: &args::Queue, environment: &Environment) -> Result<u8> {
    let root = files::current_folder()?;
    let config = Config::load(environment, args.config.as_deref(), Project::In(&root))?;
    let repository = Repository::around(&root, environment)?
        .context("a queue gives each goal a git worktree; start it in a repository")?;
    let (rows, is_stopped) = process::block_on(async {
        let (commit, has_changes) = repository.head().await?;
        repository.check_author().await?;
        let goals = read_goals(args, &config, environment).await?;
        let say = goals[0].contract.terms.language;
        let opening = [say.queue_began(&commit[..10])].into_iter();
        terminal::tell(opening.chain(has_changes.then(|| say.queue_leaves_out())).map(Line::plain));

        let runner = QueueRunner {
            environment,
            config: &config,
            repository: &repository,
            commit,
            say,
            is_stopped: Cell::new(false),
            spinner: terminal::spinner(),
            rounds: RefCell::default(),
        };
        Ok((runner.work_through(&goals, args.jobs.get()).await?, runner.is_stopped.get()))
    })?;
    terminal::tell([Line::new()]);
    print_table(&rows, args.format);
    let outcome = match rows.iter().all(Row::is_met) {
        true => Outcome::Met,
        false if is_stopped => Outcome::Cancelled,
        false => Outcome::NotMet,
    };
    Ok(outcome.exit_code())
}

/// A slip in any of them is told now, while the person is still there.
async fn read_goals(
    args: &args::Queue,
    config: &Config,
    environment: &Environment,
) -> Result<Vec<QueuedGoal>> {
    let root = files::current_folder()?;
    let (panel, masker) = (
        hosts::ready_panel(args.agent, config, &root, environment).await?,
        secrets::masker(environment, Some(&root)),
    );
    let mut goals: Vec<QueuedGoal> = Vec::new();
    for file in &args.files {
        let name = name_for(file)
            .with_context(|| format!("{} needs a letter or a digit in its name", file.display()))?;
        ensure!(
            goals.iter().all(|other| other.name.to_lowercase() != name.to_lowercase()),
            "two goals would share the branch {}; rename {}",
            branch_for(&name),
            file.display()
        );
        let request = GoalRequest {
            text: text::read(file, text::SMALL)?.trim().into(),
            gates: args.gates.clone(),
            protect: args.protect.clone(),
            limits: args.limits.request()?,
            ..GoalRequest::default()
        };
        let mut contract = Contract::for_goal(&request, config, &panel, &masker)
            .and_then(|contract| contract.with_files(&root, &environment.home, &masker))
            .with_context(|| file.display().to_string())?;
        contract.setup.max_wait =
            Some(args.max_wait.or(config.max_wait).map_or(DEFAULT_MAX_WAIT, |it| it.0));
        (contract.setup.agent, contract.setup.agent_args) = (args.agent, args.agent_args.clone());
        goals.push(QueuedGoal { name, typed: request.text, contract });
    }
    terminal::tell(panel.remark(goals[0].contract.terms.language).map(Line::plain));
    Ok(goals)
}

impl QueueRunner<'_> {
    async fn work_through(&self, goals: &[QueuedGoal], jobs: usize) -> Result<Vec<Row>> {
        let (signal, mut rows) = (signal::interruption()?, BTreeMap::new());
        let mut signal = std::pin::pin!(signal);
        let work = async |(place, goal)| (place, self.row_for(goal).await);
        let mut done = stream::iter(goals.iter().enumerate()).map(&work).buffer_unordered(jobs);
        loop {
            self.spinner.set_prefix(self.say.queue_progress(rows.len(), goals.len()) + " ");
            // Each host hears the signal too, and is ended in good order.
            tokio::select! {
                biased;
                () = &mut signal, if !self.is_stopped.get() => {
                    self.is_stopped.set(true);
                    self.spinner.suspend(|| terminal::tell([Line::plain(self.say.queue_stopped())]));
                }
                next = done.next() => match next {
                    Some((place, row)) => drop(rows.insert(place, row)),
                    None => return Ok(rows.into_values().collect()),
                },
            }
        }
    }

    /// One goal's failure is its row's alone.
    async fn row_for(&self, goal: &QueuedGoal) -> Row {
        let (mut ledger, branch) = (None, Some(branch_for(&goal.name)));
        let error = self.work_on(goal, &mut ledger).await.err().map(|error| format!("{error:#}"));
        self.show_round(&goal.name, None);
        self.tell(goal, error.iter().map(Line::plain));
        match ledger {
            Some(ledger) => {
                let mut row = Row::of(&ledger, branch);
                row.error = error;
                row
            }
            None => Row::of_error("not_started", branch, error.unwrap_or_default()),
        }
    }

    /// Leaves the goal's ledger in `found` as soon as it has one.
    async fn work_on(&self, goal: &QueuedGoal, found: &mut Option<Ledger>) -> Result<()> {
        let worktree = self.repository.claim(&goal.name)?;
        *found = self.earlier_run(goal, &worktree).await?;
        self.check_not_stopped()?;
        let (ledger, task) = match found {
            Some(ledger) if !is_unfinished(&ledger.run) => {
                return worktree.commit(&ledger.run).await;
            }
            Some(ledger) => {
                ensure!(
                    ledger.run.session_folder.is_dir(),
                    "its worktree is gone; delete {} to start again",
                    branch_for(&goal.name)
                );
                if ledger.is_attended() {
                    tokio::time::sleep(TO_LEAVE).await;
                    ledger.refresh()?;
                }
                self.tell(goal, [Line::plain(ledger.run.terms().language.goal_resumed())]);
                (ledger, Task::GoOn)
            }
            None => {
                let signal = signal::interruption()?;
                let ledger = tokio::select! {
                    ledger = self.begin(goal, &worktree) => ledger?,
                    () = signal => bail!(self.say.queue_stopped()),
                };
                (found.insert(ledger), Task::Begin(&goal.typed))
            }
        };
        let _claim = ledger.claim()?;
        worktree.begin_work()?;
        let (setup, folder) = (&goal.contract.setup, &ledger.run.session_folder);
        let launcher = hosts::launcher(setup.agent, folder, self.environment).await?;
        let mut host = Headless::new(launcher, setup, OnSignal::Keep);
        let watch = |run: &Run, event| {
            self.tell(goal, story::news(run, &event));
            self.show_round(&goal.name, Some(rounds::next_title(run)));
        };
        let masker = secrets::masker(&self.environment, Some(&ledger.run.folder));
        self.check_not_stopped()?;
        host.work_on(ledger, task, &masker, &watch).await?;
        if self.is_stopped.get() && is_unfinished(&ledger.run) {
            return Ok(());
        }
        self.tell(goal, conclude(ledger, &goal.contract.setup.notify, self.environment).await?);
        // What to type next is for the table to say, since it names the run.
        self.tell(goal, story::standing(&ledger.run, Reader::AtShell));
        ledger.tidy();
        worktree.commit(&ledger.run).await
    }

    fn check_not_stopped(&self) -> Result<()> {
        ensure!(!self.is_stopped.get(), self.say.queue_stopped());
        Ok(())
    }

    /// What an earlier queue made of this same goal. Deleting the branch forgets that.
    async fn earlier_run(
        &self,
        goal: &QueuedGoal,
        worktree: &GoalWorktree<'_>,
    ) -> Result<Option<Ledger>> {
        if !worktree.has_branch().await {
            return Ok(None);
        }
        for folder in RunStore::new(self.environment).list(&worktree.workspace()) {
            let ledger = Ledger::open(&folder, None)?;
            let first = &ledger.run.legs()[0].frozen.terms;
            // Not the criteria, which a judge may have drawn from the text since.
            let (then, now) = (&first.goal, &goal.contract.terms.goal);
            if then.text == now.text && then.files == now.files && !first.is_single_round() {
                let is_cancelled = ledger.run.decision().outcome() == Outcome::Cancelled;
                let is_current = !is_cancelled && demands_all_of(&ledger.run, &goal.contract.terms);
                return Ok(Some(ledger).filter(|_| is_current));
            }
        }
        Ok(None)
    }

    async fn begin(&self, goal: &QueuedGoal, worktree: &GoalWorktree<'_>) -> Result<Ledger> {
        let (Self { config, environment, .. }, workspace) = (self, worktree.workspace());
        let start = if workspace.exists() { Start::Usual } else { Start::Fresh };
        worktree.create(&self.commit).await?;
        if let Some(command) = &config.worktree_setup {
            let shown = secrets::masker(environment, Some(&workspace)).mask(command);
            self.tell(goal, [Line::plain(self.say.setting_up(&shown))]);
            worktree.set_up(command, goal.contract.setup.gate_timeout).await?;
        }
        let (contract, agent) = (goal.contract.clone(), goal.contract.setup.agent);
        let (ledger, idle) = start_goal(contract, &start, &workspace, config, environment).await?;
        self.tell(goal, story::beginning(&ledger.run, agent, None, &idle, Reader::AtShell));
        Ok(ledger)
    }

    fn tell(&self, goal: &QueuedGoal, lines: impl IntoIterator<Item = Line>) {
        self.spinner
            .suspend(|| terminal::tell(lines.into_iter().map(|it| it.labelled(&goal.name))));
    }

    fn show_round(&self, name: &str, title: Option<String>) {
        let mut rounds = self.rounds.borrow_mut();
        match title {
            Some(title) => rounds.insert(name.into(), title),
            None => rounds.remove(name),
        };
        self.spinner.set_message(
            rounds.iter().map(|(name, title)| format!("· {name}: {title} ")).collect::<String>(),
        );
    }
}

/// Whether `run` began with every gate and protected pattern of `terms`. If not, it cannot speak for them.
fn demands_all_of(run: &Run, terms: &Terms) -> bool {
    let first = &run.legs()[0].frozen.terms;
    terms.gates.iter().all(|gate| first.gates.contains(gate))
        && terms.protect.iter().all(|pattern| first.protect.contains(pattern))
}

/// Whether it was cut short. A run that the judges or a limit halted is the person's to resume.
fn is_unfinished(run: &Run) -> bool {
    run.state() == State::Running || run.decision() == Decision::NotJudged
}
