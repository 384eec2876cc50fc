//! `judgectl queue`: several goals, each in a worktree and on a branch of its own.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use futures_util::{StreamExt, stream};
use indicatif::ProgressBar;
use judgectl_core::obstacle::DEFAULT_MAX_WAIT;
use judgectl_core::round::decision::Outcome;
use judgectl_core::run::Run;
use judgectl_core::session::queue::{
    QueueStep, is_cut_short, {self},
};
use judgectl_core::session::supervisor::{OnSignal, Task};
use judgectl_engine::config::{Config, MaxWait, Project};
use judgectl_engine::goal::request::GoalRequest;
use judgectl_engine::goal::{GoalContext, GoalDraft, StartedGoal};
use judgectl_engine::queue::{GoalWorktree, Repository, branch_for, name_for};
use judgectl_engine::secrets;
use judgectl_engine::session::supervision::Supervision;
use judgectl_engine::store::{Ledger, RunStore};
use judgectl_evidence::packet::GoalFile;
use judgectl_evidence::quote::quote;
use judgectl_messages::{Explain, Language, describe, errors};
use judgectl_sys::environment::Environment;
use judgectl_sys::{files, process, signal, text};

use super::run::{announce, ready_panel};
use super::runs::print_table;
use crate::view::overview::Row;
use crate::view::{Line, Reader, rounds, story, terminal, terms};
use crate::{args, hosts};

/// How long to wait for the host of a queue that was just killed to exit.
const HOST_EXIT_WAIT: Duration = Duration::from_secs(3);

errors! {
    enum QueueError {
        NoRepository =>
            "a queue gives each goal a git worktree, and this folder is not in a repository"
            "キューはゴールごとに git worktree を作りますが、このフォルダはリポジトリの中にありません",
            hint "Start it in a repository." "リポジトリの中で実行してください。";
        UnusableName { file: String } =>
            "{file} needs a letter or a digit in its name" "{file} の名前に文字も数字もありません",
            hint "Rename the file, because the goal's branch is named after it."
                "ファイル名がブランチ名になるため、名前を変更してください。";
        SharedBranch { branch: String, file: String } =>
            "two goals would share the branch {branch}"
            "2つのゴールが同じブランチ {branch} を使うことになります",
            hint "Rename {file}." "{file} の名前を変更してください。";
        InvalidGoal { file: String } =>
            "{file}" "{file}",
            hint "Fix the goal in {file}." "{file} のゴールを修正してください。";
        WorktreeGone { branch: String } =>
            "the goal's worktree is gone" "このゴールの worktree がなくなっています",
            hint "To start again, delete {branch}."
                "最初からやり直すには、ブランチ {branch} を削除してください。";
        Stopped =>
            "the queue was stopped" "キューを中断しました",
            hint "Run the same command to continue." "同じコマンドで続きから再開できます。";
    }
}

struct QueuedGoal<'a> {
    name: String,
    /// The goal as it is written in its file, with no secret masked.
    typed: String,
    draft: GoalDraft<'a>,
}

struct QueueRunner<'a> {
    environment: &'a Environment,
    config: &'a Config,
    repository: &'a Repository,
    /// The commit that new branches start from.
    commit: String,
    language: Language,
    is_stopped: Cell<bool>,
    spinner: ProgressBar,
    /// The title of the current round of each running goal, by the goal's name.
    rounds: RefCell<BTreeMap<String, String>>,
}

pub fn queue(args: &args::Queue, environment: &Environment) -> Result<u8> {
    let root = files::current_folder()?;
    let config = Config::load(environment, args.config.as_deref(), Project::In(&root))?;
    let repository =
        Repository::around(&root, environment)?.explain(|| QueueError::NoRepository)?;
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
        let language = goals[0].draft.terms().language;
        terminal::tell(panel.remark(language).map(Line::plain));
        let opening = [language.queue_began(&commit[..10])].into_iter();
        terminal::tell(
            opening.chain(has_changes.then(|| language.queue_leaves_out())).map(Line::plain),
        );

        let runner = QueueRunner {
            environment,
            config: &config,
            repository: &repository,
            commit,
            language,
            is_stopped: Cell::new(false),
            spinner: terminal::spinner(),
            rounds: RefCell::default(),
        };
        Ok((runner.work_through(&goals, args.jobs.get()).await?, runner.is_stopped.get()))
    })?;
    terminal::tell([Line::new()]);
    print_table(&rows, args.format);
    let outcome = if rows.iter().all(Row::is_met) {
        Outcome::Met
    } else if is_stopped {
        Outcome::Cancelled
    } else {
        Outcome::NotMet
    };
    Ok(outcome.exit_code())
}

/// Reads and validates every goal file before any work starts, so that a typo is reported while the
/// person is still at the keyboard.
fn read_goals<'a>(args: &args::Queue, context: GoalContext<'a>) -> Result<Vec<QueuedGoal<'a>>> {
    let max_wait = args.max_wait.or(context.config.max_wait).unwrap_or(MaxWait(DEFAULT_MAX_WAIT));
    let mut goals: Vec<QueuedGoal> = Vec::new();
    for file in &args.files {
        let path = || file.display().to_string();
        let name = name_for(file).explain(|| QueueError::UnusableName { file: path() })?;
        ensure!(
            goals.iter().all(|other| other.name.to_lowercase() != name.to_lowercase()),
            QueueError::SharedBranch { branch: branch_for(&name), file: path() }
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
        let draft = GoalDraft::read(&request, context)
            .explain(|| QueueError::InvalidGoal { file: path() })?;
        goals.push(QueuedGoal { name, typed: request.text, draft });
    }
    Ok(goals)
}

/// Returns the goal as it was typed, followed by the text of each file that the goal names and that
/// the `workspace` lacks or has in another version.
fn with_uncommitted_files(goal: &QueuedGoal, workspace: &Path) -> String {
    let terms = goal.draft.terms();
    let is_missing = |file: &&GoalFile| {
        let read = |path: &Path| std::fs::read(path).ok();
        !file.name.starts_with("~/")
            && read(&workspace.join(file.name.as_str())) != read(file.path.as_str().as_ref())
    };
    let texts = terms.goal.files.iter().filter(is_missing).map(|file| {
        format!(
            "\n\n{}\n{}",
            terms.language.prompt_uncommitted_file(&file.name),
            quote(&file.text, usize::MAX / 4)
        )
    });
    goal.typed.clone() + &texts.collect::<String>()
}

impl QueueRunner<'_> {
    /// Works on the goals, `jobs` at a time, and returns their table rows in the goals' order.
    async fn work_through(&self, goals: &[QueuedGoal<'_>], jobs: usize) -> Result<Vec<Row>> {
        let mut signal = std::pin::pin!(signal::interruption()?);
        let mut rows = BTreeMap::new();
        let work = async |(index, goal)| (index, self.row_for(goal).await);
        let mut done = stream::iter(goals.iter().enumerate()).map(&work).buffer_unordered(jobs);
        loop {
            self.spinner.set_prefix(self.language.queue_progress(rows.len(), goals.len()) + " ");
            // Each host receives the signal too, and is shut down cleanly.
            tokio::select! {
                biased;
                () = &mut signal, if !self.is_stopped.get() => {
                    self.is_stopped.set(true);
                    self.spinner.suspend(|| terminal::tell([Line::plain(self.language.queue_stopped())]));
                }
                next = done.next() => match next {
                    Some((index, row)) => drop(rows.insert(index, row)),
                    None => return Ok(rows.into_values().collect()),
                },
            }
        }
    }

    /// Works on one goal and returns its table row. An error goes into that row, and does not stop
    /// the other goals.
    async fn row_for(&self, goal: &QueuedGoal<'_>) -> Row {
        let mut ledger = None;
        let branch = Some(branch_for(&goal.name));
        let error = self
            .work_on(goal, &mut ledger)
            .await
            .err()
            .map(|error| describe(&error, self.language));
        self.show_round(&goal.name, None);
        self.tell(goal, error.iter().flat_map(|error| Line::each_of(error)));
        match ledger {
            Some(ledger) => {
                let mut row = Row::of(&ledger, branch, Some(self.repository));
                row.error = error.or(row.error);
                row
            }
            None => Row::of_error("not_started", branch, error.unwrap_or_default()),
        }
    }

    /// Starts or resumes one goal in its worktree, and commits the result. The goal's ledger is
    /// stored in `found` as soon as it exists, so the caller has it even after an error.
    async fn work_on(&self, goal: &QueuedGoal<'_>, found: &mut Option<Ledger>) -> Result<()> {
        let worktree = self.repository.claim(&goal.name)?;
        let earlier = self.earlier_run(goal, &worktree).await?;
        let step = earlier.as_ref().map(|ledger| queue::next_step(&ledger.run, goal.draft.terms()));
        *found = earlier.filter(|_| step != Some(QueueStep::Begin));
        self.check_not_stopped()?;
        let (ledger, task) = match found {
            Some(ledger) if step == Some(QueueStep::KeepOutcome) => {
                let is_uncommitted = ledger.run.branch.is_some()
                    && ledger.run.commit().is_none_or(|commit| commit.id.is_none());
                if !is_uncommitted {
                    return Ok(());
                }
                (ledger, None)
            }
            Some(ledger) => {
                ensure!(
                    ledger.run.folders.session.is_dir(),
                    QueueError::WorktreeGone { branch: branch_for(&goal.name) }
                );
                if ledger.is_attended() {
                    tokio::time::sleep(HOST_EXIT_WAIT).await;
                    ledger.refresh()?;
                }
                self.tell(goal, [Line::plain(ledger.run.terms().language.goal_resumed())]);
                (ledger, Some(Task::Continue))
            }
            None => {
                let signal = signal::interruption()?;
                let ledger = tokio::select! {
                    ledger = self.begin(goal, &worktree) => ledger?,
                    () = signal => bail!(QueueError::Stopped),
                };
                (found.insert(ledger), Some(Task::Begin))
            }
        };
        let _claim = ledger.claim()?;
        let typed_goal = &with_uncommitted_files(goal, &worktree.workspace());
        let setup = goal.draft.setup();
        let host = hosts::of(setup.agent);
        let supervision = Supervision {
            environment: self.environment,
            launcher: host.launcher(&ledger.run.folders.session, self.environment).await?,
            args: setup.agent_args.clone(),
            max_wait: setup.max_wait.unwrap_or_default(),
            on_signal: OnSignal::Keep,
            typed_goal,
            instruction: None,
            variables: Vec::new(),
            watch: &|run: &Run, event| {
                self.tell(goal, story::news(run, &event));
                self.show_round(&goal.name, Some(rounds::next_title(run)));
            },
        };
        self.check_not_stopped()?;
        worktree.work_on(ledger, supervision, task, &|| self.is_stopped.get()).await?;
        if self.is_stopped.get() && is_cut_short(&ledger.run) {
            return Ok(());
        }
        self.tell(goal, announce(ledger, &setup.notify, self.environment).await);
        // The final table gives the next command instead, because that command names the run.
        self.tell(goal, story::outcome_lines(&ledger.run, Reader::AtShell));
        ledger.tidy();
        Ok(())
    }

    fn check_not_stopped(&self) -> Result<()> {
        ensure!(!self.is_stopped.get(), QueueError::Stopped);
        Ok(())
    }

    /// Returns the run that an earlier queue made for this same goal. It is ignored once the goal's
    /// branch has been deleted.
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

    /// Creates and sets up the goal's worktree, and starts a new run in it.
    async fn begin(&self, goal: &QueuedGoal<'_>, worktree: &GoalWorktree<'_>) -> Result<Ledger> {
        let Self { config, environment, .. } = self;
        let workspace = worktree.workspace();
        let start = worktree.start(&self.commit).await;
        worktree.create(&self.commit).await?;
        if let Some(command) = &config.worktree_setup {
            let shown = secrets::masker(environment, [workspace.as_path()]).mask(command);
            self.tell(goal, [Line::plain(self.language.setting_up(&shown))]);
        } else {
            worktree.check_dependencies(!goal.draft.terms().gates.is_empty())?;
        }
        worktree.set_up(config.worktree_setup.as_deref(), goal.draft.setup().gate_timeout).await?;
        let StartedGoal { ledger, notices } =
            goal.draft.clone().start(&workspace, &start, None).await?;
        let agent = goal.draft.setup().agent;
        self.tell(goal, terms::beginning(&ledger.run, agent, None, &notices, Reader::AtShell));
        Ok(ledger)
    }

    /// Prints lines of progress, each labelled with the goal's name.
    fn tell(&self, goal: &QueuedGoal<'_>, lines: impl IntoIterator<Item = Line>) {
        self.spinner
            .suspend(|| terminal::tell(lines.into_iter().map(|line| line.labelled(&goal.name))));
    }

    /// Shows a goal's current round in the spinner, or removes the goal from it if `title` is
    /// `None`.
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
