//! The other end of the mod: one event in on standard input, and effects out, one a line.

mod arguments;
mod commands;
mod draft;
mod protocol;
mod review;
mod tools;
mod turns;

use std::path::Path;

use anyhow::Result;
use judgectl_core::decision::Decision;
use judgectl_core::messages::Language;
use judgectl_core::run::{Entry, Host, State};
use judgectl_core::terms::Mode;
use judgectl_evidence::secrets::Masker;

pub use self::arguments::parse as parse_request;
use self::protocol::{Effect, Event, Memo, Request, Ticket, Watch};
use crate::view::Line;
use crate::view::json::Report;
use crate::view::story::{self, Reader};
use judgectl_engine::config::{Config, GuardScope, Project};
use judgectl_engine::environment::{self, Environment};
use judgectl_engine::ledger::{Damaged, Ledger};
use judgectl_engine::{notify, platform, process};

pub fn serve() -> Result<u8> {
    let Request { context, event } = Request::read()?;
    let environment = Environment::of_host(&context.root, context.headless)?;
    if environment.var(environment::IN_JUDGE).is_some() {
        return Ok(0);
    }
    let hook = Hook { context, environment, host: platform::parent() };
    let served = match event {
        // The guard runs before every command, so it starts no runtime.
        Event::ToolCall { tool, input } => hook.guard(&tool, &input),
        Event::ToolResult { tool, input, text, is_error } => {
            hook.note_result(&tool, &input, &text, is_error)
        }
        Event::Prompt { text } => hook.note_prompt(&text),
        Event::Session => hook.greet(),
        Event::End { reason } => hook.end_session(&reason),
        Event::TurnStart { text } => hook.begin_turn(&text),
        Event::Stop { turn, answer, tasks } => process::block_on(hook.stop(turn, answer, &tasks)),
        Event::TurnComplete(turn) => process::block_on(hook.complete_turn(&turn)),
        Event::Command { name, args } => process::block_on(hook.command(&name, &args)),
    };
    match served {
        Err(error) if Damaged::explains(&error) => process::block_on(hook.give_up(&error))?,
        served => served?,
    }
    Ok(0)
}

struct Hook {
    context: protocol::Context,
    environment: Environment,
    /// The host's process id.
    host: u32,
}

impl Hook {
    /// The goal that the mod knows of, running or halted.
    fn goal(&self) -> Result<Option<Ledger>> {
        self.context.memo.goal.as_ref().map(Ticket::open).transpose()
    }

    /// The run that this host's turns belong to: the goal if it is running, or else a review.
    fn current(&self) -> Result<Option<Ledger>> {
        let is_running = |ledger: &Ledger| ledger.run.state() == State::Running;
        let ledger = match self.goal()?.filter(is_running) {
            Some(goal) => Some(goal),
            None => self.review().filter(is_running),
        };
        Ok(ledger.filter(|ledger| self.owner_elsewhere(ledger).is_none()))
    }

    fn review(&self) -> Option<Ledger> {
        self.context.memo.review.as_ref()?.open().ok()
    }

    /// The live host that a headless one, such as an agent could start, must leave the run to.
    fn owner_elsewhere(&self, ledger: &Ledger) -> Option<u32> {
        let owner = ledger.run.host.as_ref()?.pid;
        (self.context.headless && owner != self.host && platform::is_alive(owner)).then_some(owner)
    }

    fn is_driven_by_run(&self, ledger: &Ledger) -> bool {
        self.environment.var(environment::RUN) == Some(ledger.folder().as_os_str())
    }

    fn take_over(&self, ledger: &mut Ledger) -> Result<()> {
        let host = Host { session: self.context.session.clone(), pid: self.host };
        if ledger.run.host.as_ref() == Some(&host) {
            Ok(())
        } else {
            ledger.record(Entry::Hosted(host))
        }
    }

    fn user_config(&self) -> Result<Config> {
        Config::load(&self.environment, None, Project::None)
    }

    fn masker(&self) -> Masker {
        self.environment.masker(Some(self.root()))
    }

    fn root(&self) -> &Path {
        &self.context.root
    }

    /// For what is said when there is no frozen goal to say which.
    fn language(&self) -> Language {
        let configured = || self.user_config().ok()?.language;
        self.context.memo.language.or_else(configured).unwrap_or_default()
    }

    /// Tells the mod what to remember of `ledger` and to show for it.
    fn settle(&self, ledger: &Ledger) {
        let state = ledger.run.state();
        let ticket = (state != State::Ended).then(|| Ticket::new(ledger.folder(), ledger.head()));
        let (terms, is_running) = (ledger.run.terms(), state == State::Running);
        let (memo, goal) = match terms.mode {
            Mode::Review(_) => (Memo::patch_review(ticket), self.goal().ok().flatten()),
            Mode::Goal => {
                (Memo::patch_goal(ticket, is_running, Some(terms.language)), Some(ledger.clone()))
            }
        };
        Effect::Memo(memo).emit();
        Effect::Band(goal.map(|goal| story::band(&goal.run, None)).unwrap_or_default()).emit();
        if !is_running {
            Effect::Spinner(String::new()).emit();
        }
        ledger.tidy();
    }

    /// Says why the run was released or halted, on screen and to the `notify` command.
    async fn announce(&self, ledger: &Ledger) {
        log(story::closing(&ledger.run, Reader::InSession));
        self.ring(ledger).await;
    }

    async fn ring(&self, ledger: &Ledger) {
        if ledger.run.state() != State::Running && ledger.run.terms().mode.is_goal() {
            Effect::Toast(story::headline(&ledger.run)).emit();
            self.notify(
                Report::of(ledger),
                ledger.contract().ok().map(|contract| contract.setup.notify),
            )
            .await;
        }
    }

    async fn notify(&self, report: Report, frozen: Option<Vec<String>>) {
        let command = frozen.or_else(|| self.user_config().ok()?.notify).unwrap_or_default();
        if let Err(error) = notify::send(&command, &report, &self.environment).await {
            log([Line::plain(error.to_string())]);
        }
    }

    /// Ends a run whose state cannot be trusted, loudly.
    async fn give_up(&self, error: &anyhow::Error) -> Result<()> {
        let (say, detail) = (self.language(), self.masker().mask(&format!("{error:#}")));
        let folder = self.context.memo.goal.as_ref().map(Ticket::folder);
        if let Some(mut ledger) = folder.and_then(|folder| Ledger::open(folder, None).ok()) {
            let _ = ledger.halt(Decision::StateEdited, detail.clone());
        }
        let lines = story::damage(say, &detail);
        Effect::Memo(Memo::patch_goal(None, false, None)).emit();
        Effect::Memo(Memo::patch_review(None)).emit();
        Effect::Band(Vec::new()).emit();
        Effect::Toast(say.state_edited()).emit();
        log(lines);
        self.notify(Report::of_damage(&detail), None).await;
        Ok(())
    }

    /// A host has started, or reloaded the mod.
    fn greet(&self) -> Result<()> {
        if let Some(mut goal) = self.goal()?.filter(|goal| self.owner_elsewhere(goal).is_none()) {
            self.take_over(&mut goal)?;
            self.settle(&goal);
        }
        let config = self.user_config()?;
        let review = self.context.memo.reviewing.or(config.review).unwrap_or_default();
        Effect::Watch(Watch { review, guard: config.guard == Some(GuardScope::Always) }).emit();
        Ok(())
    }

    fn end_session(&self, reason: &str) -> Result<()> {
        for mut ledger in [self.goal()?, self.review()].into_iter().flatten() {
            if self.owner_elsewhere(&ledger).is_some() {
                continue;
            }
            if ledger.run.is_working() {
                ledger.record(Entry::Paused { meter: self.context.meter })?;
            }
            if reason == "clear" {
                ledger.halt(Decision::Cleared, "")?;
                Effect::Toast(story::headline(&ledger.run)).emit();
            }
            self.settle(&ledger);
        }
        Ok(())
    }
}

/// The host's log takes one line at a time, and indents it itself.
fn log(lines: impl IntoIterator<Item = Line>) {
    lines.into_iter().for_each(|line| Effect::Log(line.to_string().trim().into()).emit());
}
