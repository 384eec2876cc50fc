//! `judgectl queue`: several goals, each in a worktree and on a branch of its own.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use futures_util::{StreamExt, stream};
use indicatif::ProgressBar;
use judgectl_core::obstacle::DEFAULT_MAX_WAIT;
use judgectl_core::round::decision::Outcome;
use judgectl_core::run::Run;
use judgectl_engine::config::{Config, MaxWait, Project};
use judgectl_engine::goal::request::{GoalRequest, Start};
use judgectl_engine::queue::{GoalWorktree, Repository, branch_for, name_for};
use judgectl_engine::secrets;
use judgectl_engine::store::{Ledger, RunStore};
use judgectl_messages::Language;
use judgectl_sys::environment::Environment;
use judgectl_sys::files;
use judgectl_sys::process;
use judgectl_sys::signal;
use judgectl_sys::text;

use super::run::{announce, ready_panel};
use super::runs::print_table;
use crate::args;
use crate::hosts;
use crate::view::overview::Row;
use crate::view::story::{self, Reader};
use crate::view::{Line, rounds, terminal};
use judgectl_core::session::queue::{self, QueueStep, is_cut_short};
use judgectl_core::session::supervisor::{OnSignal, Task};
use judgectl_engine::goal::{GoalContext, GoalDraft, StartedGoal};
use judgectl_engine::session::supervision::Supervision;
use judgectl_messages::describe;

/// How long the host of a queue that has just been killed may take to end.
const TO_LEAVE: Duration = Duration::from_secs(3);

struct QueuedGoal<'a> {
    name: String,
    typed: String,
    draft: GoalDraft<'a>,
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
        let panel = ready_panel(hosts::of(args.agent), &config, &root, environment).await?;
        let masker = secrets::masker(environment, [root.as_path()]);
        let context = GoalContext {
            environment,
            config: &config,
            panel: &panel,
            masker: &masker,
            folder: &root,
        };
        let goals = read_goals(args, context)?;
        let say = goals[0].draft.terms().language;
        terminal::tell(panel.remark(say).map(Line::plain));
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
fn read_goals<'a>(args: &args::Queue, context: GoalContext<'a>) -> Result<Vec<QueuedGoal<'a>>> {
    let max_wait = args.max_wait.or(context.config.max_wait).unwrap_or(MaxWait(DEFAULT_MAX_WAIT));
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
            limits: args.limits.request(Some(max_wait))?,
            agent: args.agent,
            agent_args: args.agent_args.clone(),
            ..GoalRequest::default()
        };
        let draft =
            GoalDraft::read(&request, context).with_context(|| file.display().to_string())?;
        goals.push(QueuedGoal { name, typed: request.text, draft });
    }
    Ok(goals)
}

impl QueueRunner<'_> {
    async fn work_through(&self, goals: &[QueuedGoal<'_>], jobs: usize) -> Result<Vec<Row>> {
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
    async fn row_for(&self, goal: &QueuedGoal<'_>) -> Row {
        let (mut ledger, branch) = (None, Some(branch_for(&goal.name)));
        let error =
            self.work_on(goal, &mut ledger).await.err().map(|error| describe(&error, self.say));
        self.show_round(&goal.name, None);
        self.tell(goal, error.iter().flat_map(|error| Line::each_of(error)));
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
    async fn work_on(&self, goal: &QueuedGoal<'_>, found: &mut Option<Ledger>) -> Result<()> {
        let worktree = self.repository.claim(&goal.name)?;
        let earlier = self.earlier_run(goal, &worktree).await?;
        let step = earlier.as_ref().map(|ledger| queue::next_step(&ledger.run, goal.draft.terms()));
        *found = earlier.filter(|_| step != Some(QueueStep::Begin));
        self.check_not_stopped()?;
        let (ledger, task) = match found {
            Some(ledger) if step == Some(QueueStep::KeepOutcome) => {
                return worktree.commit(&ledger.run).await;
            }
            Some(ledger) => {
                ensure!(
                    ledger.run.folders.session.is_dir(),
                    "its worktree is gone; delete {} to start again",
                    branch_for(&goal.name)
                );
                if ledger.is_attended() {
                    tokio::time::sleep(TO_LEAVE).await;
                    ledger.refresh()?;
                }
                self.tell(goal, [Line::plain(ledger.run.terms().language.goal_resumed())]);
                (ledger, Task::Continue)
            }
            None => {
                let signal = signal::interruption()?;
                let ledger = tokio::select! {
                    ledger = self.begin(goal, &worktree) => ledger?,
                    () = signal => bail!(self.say.queue_stopped()),
                };
                (found.insert(ledger), Task::Begin)
            }
        };
        let _claim = ledger.claim()?;
        worktree.begin_work()?;
        let setup = goal.draft.setup();
        let host = hosts::of(setup.agent);
        let supervision = Supervision {
            environment: self.environment,
            launcher: host.launcher(&ledger.run.folders.session, self.environment).await?,
            args: setup.agent_args.clone(),
            max_wait: setup.max_wait.unwrap_or_default(),
            on_signal: OnSignal::Keep,
            typed_goal: &goal.typed,
            watch: &|run: &Run, event| {
                self.tell(goal, story::news(run, &event));
                self.show_round(&goal.name, Some(rounds::next_title(run)));
            },
        };
        self.check_not_stopped()?;
        supervision.work_on(ledger, task).await?;
        if self.is_stopped.get() && is_cut_short(&ledger.run) {
            return Ok(());
        }
        self.tell(goal, announce(ledger, &setup.notify, self.environment).await);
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
        goal: &QueuedGoal<'_>,
        worktree: &GoalWorktree<'_>,
    ) -> Result<Option<Ledger>> {
        if !worktree.has_branch().await {
            return Ok(None);
        }
        for folder in RunStore::new(self.environment).list(&worktree.workspace()) {
            let ledger = Ledger::open(&folder, None)?;
            if queue::is_run_of(&ledger.run, goal.draft.terms()) {
                return Ok(Some(ledger));
            }
        }
        Ok(None)
    }

    async fn begin(&self, goal: &QueuedGoal<'_>, worktree: &GoalWorktree<'_>) -> Result<Ledger> {
        let (Self { config, environment, .. }, workspace) = (self, worktree.workspace());
        let start = if workspace.exists() { Start::Usual } else { Start::Fresh };
        worktree.create(&self.commit).await?;
        if let Some(command) = &config.worktree_setup {
            let shown = secrets::masker(environment, [workspace.as_path()]).mask(command);
            self.tell(goal, [Line::plain(self.say.setting_up(&shown))]);
            worktree.set_up(command, goal.draft.setup().gate_timeout).await?;
        }
        let StartedGoal { ledger, notices } =
            goal.draft.clone().start(&workspace, &start, None).await?;
        let agent = goal.draft.setup().agent;
        self.tell(goal, story::beginning(&ledger.run, agent, None, &notices, Reader::AtShell));
        Ok(ledger)
    }

    fn tell(&self, goal: &QueuedGoal<'_>, lines: impl IntoIterator<Item = Line>) {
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
