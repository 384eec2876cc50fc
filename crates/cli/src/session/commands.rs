//! The commands of a session, which only the person can give.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use judgectl_core::agent::Agent;
use judgectl_core::goal::Goal;
use judgectl_core::round::continuation::opening;
use judgectl_core::round::decision::Decision;
use judgectl_core::run::PriorWork;
use judgectl_core::run::checkpoint::CheckpointName;
use judgectl_core::session::{EndReason, HostEvent, Steering};
use judgectl_engine::goal::contract::Setup;
use judgectl_engine::goal::{amendment, detect, options};
use judgectl_engine::judges::{Panel, check_accounts};
use judgectl_engine::store::{Ledger, checkpoints, is_damage, restore};
use judgectl_engine::variables;
use judgectl_evidence::plain;
use judgectl_messages::{Explain, describe, errors};
use unicode_normalization::UnicodeNormalization;

use super::{CommandAnswer, Connection, Screen, new_goal};
use crate::BAD_INPUT;
use crate::view::{
    Line, Tone, joined, story, terms, {self},
};

/// The maximum size of the remark that is stored when the person resumes a goal.
const MAX_REMARK_BYTES: usize = 64 << 10;
/// How many runs are searched for a goal that a new one replaces. A goal in an older run just stays
/// halted.
const RECENT_RUNS: usize = 20;
const ALL_RUNS: usize = usize::MAX;

errors! {
    enum CommandError {
        Unknown { name: String } =>
            "there is no command {name:?}" "{name:?} というコマンドはありません",
            hint "Check the spelling, or run `judgectl install` to update the commands."
                "つづりを確認するか、`judgectl install` でコマンドを更新してください。";
        OwnedElsewhere { agent: Agent, pid: u32 } =>
            "another {agent} (process {pid}) is running this goal, and only the person there can change it"
            "このゴールは別の {agent}（プロセス {pid}）で実行中のため、ここからは変更できません",
            hint "Type the command in that session." "そちらのセッションでコマンドを入力してください。";
        NoGoal { prefix: char } =>
            "this session has no goal" "このセッションにゴールはありません",
            hint "Set one with {prefix}judge <goal>." "{prefix}judge <ゴール> で設定できます。";
        UnknownReviewSetting =>
            "/judge-review takes only on or off" "/judge-review に指定できるのは on か off だけです",
            hint "Type /judge-review on, or /judge-review off."
                "/judge-review on または /judge-review off と入力してください。";
        EmptyDraftRequest =>
            "there is no request to draft a goal from" "ゴールの下書きの元になる依頼がありません",
            hint "Say roughly what you want, as in: /judge-draft add a CSV export"
                "やりたいことを大まかに書いてください。例: /judge-draft CSV エクスポートを追加する";
        GoalIsRunning =>
            "a goal is running" "ゴールを実行中です",
            hint "Change it with /judge-amend, or drop it with /judge-stop."
                "/judge-amend で変更するか、/judge-stop で中止してください。";
    }
}

/// Carries out `/judge` and the other commands that the person types in a session.
pub struct Commands<'c> {
    pub connection: &'c Connection,
    pub screen: &'c Screen<'c>,
}

impl Commands<'_> {
    /// Runs the command `name`. Its result goes into the reply: either an answer for the person, or
    /// the prompt that starts the agent's next turn.
    pub async fn run(&self, name: &str, args: &str) -> Result<()> {
        let done = match name {
            "judge" => self.set_goal(args).await,
            "judge-amend" => self.amend(args).await,
            "judge-resume" => self.resume(args).await,
            "judge-waive" => self.waive(args).await,
            "judge-accept" => {
                self.end_goal(Steering::accept(&self.connection.masker().mask(args))).await
            }
            "judge-stop" => self.end_goal(Steering::Stop).await,
            "judge-restore" => self.restore(args),
            "judge-status" => self.status(),
            "judge-draft" => self.draft(args),
            "judge-review" => self.switch_review(args).await,
            _ => bail!(CommandError::Unknown { name: name.into() }),
        };
        match done {
            Err(error) if is_damage(&error) => {
                let code = Decision::StateEdited.outcome().exit_code();
                self.answer([self.connection.language().state_edited()], code);
                return Err(error);
            }
            Err(error) => self.refuse(&error, args),
            Ok(()) => {}
        }
        Ok(())
    }

    /// Answers a command with the error that kept it from being carried out. The answer is in
    /// Japanese if the session or the command's `args` are.
    pub fn refuse(&self, error: &anyhow::Error, args: &str) {
        let masker = self.connection.masker();
        let language = Goal::new(masker.mask(args), &[]).language().max(self.connection.language());
        let message = language.failed(&masker.mask(&describe(error, language)));
        self.answer(message.lines().map(Line::plain), BAD_INPUT);
    }

    fn answer(&self, lines: impl IntoIterator<Item: std::fmt::Display>, code: u8) {
        self.screen.reply().answer = Some(CommandAnswer { text: joined(lines), code });
    }

    /// Returns this session's latest goal. It also searches the stored runs, because the session's
    /// saved state does not name a goal that has ended or that `judgectl run` set. It looks at the
    /// latest `depth` runs.
    fn latest_goal(&self, depth: usize) -> Result<Option<Ledger>> {
        let connection = self.connection;
        let is_ours = |ledger: &Ledger| {
            connection.is_of_session(ledger) && !ledger.run.terms().mode.is_review()
        };
        let known = connection.goal()?.or_else(|| self.frozen_by_run());
        Ok(known.or_else(|| connection.runs_here().take(depth).find(is_ours)))
    }

    /// Returns this session's goal if it has not ended. Fails if another host owns that goal.
    fn open_goal(&self, depth: usize) -> Result<Option<Ledger>> {
        let Some(goal) = self.latest_goal(depth)?.filter(|goal| !goal.run.has_ended()) else {
            return Ok(None);
        };
        match self.connection.owner(&goal) {
            Some(pid) => bail!(CommandError::OwnedElsewhere { agent: goal.run.agent(), pid }),
            None => Ok(Some(goal)),
        }
    }

    fn goal_to_change(&self) -> Result<Ledger> {
        self.open_goal(ALL_RUNS)?
            .explain(|| CommandError::NoGoal { prefix: self.connection.command_prefix() })
    }

    async fn set_goal(&self, args: &str) -> Result<()> {
        let depth = if args.trim().is_empty() { ALL_RUNS } else { RECENT_RUNS };
        let old = match self.open_goal(depth) {
            Err(error) if is_damage(&error) => None,
            old => old?,
        };
        let by_run = self.frozen_by_run();
        if old.is_some() && by_run.is_none() && args.trim().is_empty() {
            return self.judge_again(Steering::Rejudge, "").await;
        }
        let (ledger, typed) = match by_run {
            Some(ledger) => {
                let judges = Setup::of(&ledger)?.judges;
                check_accounts(&judges, &self.connection.environment).await?;
                (ledger, args.to_owned())
            }
            None => {
                let mut request = options::parse(args, Some(&self.connection.folder))?;
                let (ledger, lines) = new_goal::freeze(&mut request, self.connection).await?;
                self.screen.log(lines);
                (ledger, request.text)
            }
        };
        if let Some(old) = old.filter(|old| old.folder() != ledger.folder()) {
            let mut runner = self.connection.runner_of(Some(old), &|_, _| {});
            runner.handle(HostEvent::Steered(Steering::Replace)).await?;
            runner.goal.iter().for_each(Ledger::tidy);
        }
        // The agent gets the goal as it was typed, since it may need a secret that is in it.
        let terms = ledger.run.terms();
        let prompt = opening(if typed.is_empty() { &terms.goal.text } else { &typed }, terms);
        let is_done = ledger.run.start.prior_work != PriorWork::None;
        match self.prepare(ledger, HostEvent::GoalSet).await? {
            Some(ledger) if is_done => self.judge_now(ledger, Steering::Rejudge, "").await?,
            Some(_) => self.screen.reply().prompt = Some(prompt),
            None => {}
        }
        Ok(())
    }

    /// Returns the run that `judgectl run` started this host for, unless another host owns it.
    pub fn frozen_by_run(&self) -> Option<Ledger> {
        let folder = Path::new(self.connection.environment.var(variables::RUN)?);
        let ledger = Ledger::open(folder, None).ok()?;
        let is_resumed = self.connection.context.headless && ledger.run.is_running();
        ((is_resumed || !ledger.run.turns.has_begun) && self.connection.owner(&ledger).is_none())
            .then_some(ledger)
    }

    async fn amend(&self, args: &str) -> Result<()> {
        let Connection { environment, folder, .. } = self.connection;
        let ledger = self.goal_to_change()?;
        let request = options::parse(args, Some(folder))?;
        let is_replaced = request.replaces && !request.text.is_empty();
        let kept = if is_replaced { "" } else { &ledger.run.terms().goal.text };
        let typed = [kept, &request.text].join("\n\n");
        let masker = self.connection.masker();
        let steering = amendment(&ledger, &request, folder, environment, &masker).await?;
        if let Some(amended) = self.prepare(ledger, HostEvent::Steered(steering)).await? {
            let terms = amended.run.terms();
            let prompt = terms.language.prompt_amended(&opening(typed.trim(), terms));
            self.screen.reply().prompt = Some(prompt);
        }
        Ok(())
    }

    /// Applies an `event` that sets, amends or ends a goal, and returns the goal's ledger if the
    /// agent's next turn can begin. If the goal is no longer running, its closing lines become the
    /// command's answer.
    async fn prepare(&self, ledger: Ledger, event: HostEvent) -> Result<Option<Ledger>> {
        let watch = |ledger: &Ledger, event| self.screen.show(ledger, event);
        let mut runner = self.connection.runner_of(Some(ledger), &watch);
        runner.handle(event).await?;
        self.screen.settle(&runner);
        if let Some(goal) = runner.goal.take_if(|goal| !goal.run.is_running()) {
            self.answer(story::closing(&goal.run, self.connection.reader()), exit_code(&goal));
        }
        Ok(runner.goal)
    }

    async fn resume(&self, args: &str) -> Result<()> {
        let typed = args.trim();
        let remark = (!typed.is_empty())
            .then(|| self.connection.masker().mask(typed).excerpt(MAX_REMARK_BYTES));
        self.judge_again(Steering::Resume { remark }, typed).await
    }

    /// Judges the open goal, once its judges are known to use this session's account.
    async fn judge_again(&self, steering: Steering, remark: &str) -> Result<()> {
        let ledger = self.goal_to_change()?;
        check_accounts(&Setup::of(&ledger)?.judges, &self.connection.environment).await?;
        self.judge_now(ledger, steering, remark).await
    }

    async fn waive(&self, args: &str) -> Result<()> {
        let ledger = self.goal_to_change()?;
        let (number, reason) = options::criterion(args)?;
        let steering =
            Steering::waive(&ledger.run, number, &self.connection.masker().mask(reason))?;
        self.judge_now(ledger, steering, "").await
    }

    /// Judges the current files after applying `steering`. A turn starts only if work remains, and
    /// the agent then gets the person's `remark` as it was typed.
    async fn judge_now(&self, ledger: Ledger, steering: Steering, remark: &str) -> Result<()> {
        let language = ledger.run.terms().language;
        let watch = |ledger: &Ledger, event| self.screen.show(ledger, event);
        let mut runner = self.connection.runner_of(Some(ledger), &watch);
        // A failure that was recorded in the ledger is not returned, because the closing lines show
        // it.
        if let Err(error) = runner.handle(HostEvent::Steered(steering)).await
            && (is_damage(&error) || runner.goal.iter().all(|goal| goal.run.detail().is_empty()))
        {
            return Err(error);
        }
        let has_round = runner.goal.as_ref().is_some_and(|goal| goal.run.pending_round().is_some());
        let reason = if has_round { EndReason::Answered } else { EndReason::Interrupted };
        runner.end_turn(reason, false).await?;
        self.screen.settle(&runner);
        if let Some(prompt) = self.screen.reply().prompt.as_mut().filter(|_| !remark.is_empty()) {
            prompt.insert_str(0, &(language.prompt_person_says(remark) + "\n\n"));
        }
        if self.screen.reply().prompt.is_none() {
            let lines = std::mem::take(&mut self.screen.reply().logs);
            self.answer(lines, runner.goal.as_ref().map_or(BAD_INPUT, exit_code));
        }
        Ok(())
    }

    /// Ends the open goal, for `/judge-stop` and `/judge-accept`.
    async fn end_goal(&self, steering: Steering) -> Result<()> {
        self.prepare(self.goal_to_change()?, HostEvent::Steered(steering)).await.map(drop)
    }

    fn restore(&self, args: &str) -> Result<()> {
        // The person may restore from a new session, such as on the morning after a long run.
        let newest = || self.connection.runs_here().find(|ledger| ledger.run.base().is_some());
        let mut ledger = self
            .latest_goal(ALL_RUNS)?
            .or_else(newest)
            .explain(|| CommandError::NoGoal { prefix: self.connection.command_prefix() })?;
        let language = ledger.run.terms().language;
        let Some(name) = CheckpointName::parse(&args.nfkc().collect::<String>()) else {
            let table = view::checkpoints::table(&checkpoints::list(&ledger)?, language);
            self.answer(
                [Line::plain(language.restore_usage(self.connection.command_prefix()))]
                    .into_iter()
                    .chain(table),
                BAD_INPUT,
            );
            return Ok(());
        };
        let report = restore::restore(&mut ledger, &name, Some(self.connection.host.pid))?;
        let code = view::checkpoints::exit_code(&report);
        self.answer(view::checkpoints::restored(&ledger, report, self.connection.reader()), code);
        Ok(())
    }

    fn status(&self) -> Result<()> {
        let Some(ledger) = self.latest_goal(ALL_RUNS)? else {
            self.answer(
                [self.connection.language().no_goal(self.connection.command_prefix())],
                BAD_INPUT,
            );
            return Ok(());
        };
        let context = &self.connection.context;
        let mut lines = story::status(&ledger.run, context.columns, self.connection.reader());
        if self.connection.has_display() {
            lines.insert(0, Line::new().with(ledger.run.terms().language.pane_keys(), Tone::Dim));
            self.screen.reply().pane = Some(std::mem::take(&mut lines));
        }
        self.answer(lines, exit_code(&ledger));
        Ok(())
    }

    async fn switch_review(&self, args: &str) -> Result<()> {
        let Connection { environment, context, .. } = self.connection;
        let review = match args.nfkc().collect::<String>().trim().to_lowercase().as_str() {
            "on" => true,
            "off" => false,
            "" => context.watch.review,
            _ => bail!(CommandError::UnknownReviewSetting),
        };
        let language = self.connection.language();
        let message = if review {
            let panel = Panel::for_review(&self.connection.user_config()?)?;
            language.review_on(&terms::judge_names(&panel.ready(environment).await?.members()))
        } else {
            language.review_off()
        };
        self.screen.reply().memo.reviewing = Some(review);
        self.screen.reply().watch.review = review;
        self.answer([message], 0);
        Ok(())
    }

    /// Asks the agent to draft a goal from a rough request. Only the person can submit the draft.
    fn draft(&self, request: &str) -> Result<()> {
        ensure!(!request.trim().is_empty(), CommandError::EmptyDraftRequest);
        ensure!(
            self.connection.goal()?.is_none_or(|goal| !goal.run.is_running()),
            CommandError::GoalIsRunning
        );
        let gates = self.connection.project_config()?.gates;
        let gates = gates.unwrap_or_else(|| detect::gates(&self.connection.folder));
        let gates = serde_json::to_string(&gates)?;
        let mut reply = self.screen.reply();
        reply.memo.drafting = Some(true);
        reply.prompt = Some(format!(include_str!("draft.txt"), request = request, gates = gates));
        Ok(())
    }

    /// Finds the `/judge` command that the agent drafted in its `answer`, and puts it in the prompt
    /// box.
    pub fn finish_draft(&self, answer: &str) {
        self.screen.reply().memo.drafting = None;
        let blocks = answer.split("```").skip(1).step_by(2);
        let bodies = blocks.filter_map(|block| Some(block.split_once('\n')?.1.trim()));
        if let Some(command) = bodies.filter(|body| body.starts_with("/judge ")).last() {
            self.screen.reply().fill = Some(plain(command).into());
            let language = Goal::new(self.connection.masker().mask(command), &[]).language();
            self.screen.log([Line::plain(language.draft_ready())]);
        }
    }
}

fn exit_code(ledger: &Ledger) -> u8 {
    ledger.run.decision().outcome().exit_code()
}
