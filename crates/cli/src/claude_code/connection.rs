//! One call from a session: who it comes from, and which runs are that session's.

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use judgectl_core::messages::Language;
use judgectl_core::run::{Host, State};
use judgectl_core::run_event::RunEvent;
use judgectl_core::session::Situation;
use judgectl_engine::config::{Config, Project};
use judgectl_engine::environment::{self, Environment};
use judgectl_engine::ledger::{Ledger, RunStore};
use judgectl_engine::platform;
use judgectl_engine::session::SessionRunner;
use judgectl_evidence::secrets::Masker;

use super::folders;
use super::protocol::{Context, Ticket};

pub struct Connection {
    pub context: Context,
    pub environment: Environment,
    /// Where the agent works.
    pub folder: PathBuf,
    pub host: Host,
    pub meter: Option<f64>,
}

impl Connection {
    /// `None` inside a judge, where a mod that was loaded must do nothing.
    pub fn new(mut context: Context, pid: u32, meter: Option<f64>) -> Result<Option<Self>> {
        let root = &mut context.root;
        *root = root.canonicalize().with_context(|| format!("cannot open {}", root.display()))?;
        let environment = Environment::of_host(pid, root, context.headless)?;
        let folder = folders::workspace(&context.root, &context.cwd);
        let host = Host { session: context.session.clone(), pid };
        let is_judge = environment.var(environment::IN_JUDGE).is_some();
        Ok((!is_judge).then_some(Self { context, environment, folder, host, meter }))
    }

    /// For the runs that the mod knows of, less any that another host owns.
    pub fn runner<'c>(&'c self, watch: &'c dyn Fn(&Ledger, RunEvent)) -> Result<SessionRunner<'c>> {
        Ok(self.runner_of(self.goal()?, watch))
    }

    pub fn runner_of<'c>(
        &'c self,
        goal: Option<Ledger>,
        watch: &'c dyn Fn(&Ledger, RunEvent),
    ) -> SessionRunner<'c> {
        let (Context { memo, root, session, .. }, environment) = (&self.context, &self.environment);
        let review = memo.review.as_ref().and_then(|ticket| ticket.open().ok());
        let [goal, review] = [goal, review].map(|run| run.filter(|it| self.owner(it).is_none()));
        let situation = Situation {
            host: self.host.clone(),
            folder: self.folder.clone(),
            added_folders: folders::added(session, self.host.pid, root, environment),
            meter: self.meter,
            is_reviewing: self.context.watch.review && memo.drafting.is_none(),
            is_unattended: goal.as_ref().is_some_and(|goal| self.is_driven_by_run(goal)),
        };
        let shell_scripts = folders::shell_scripts(session, environment);
        SessionRunner { environment, situation, shell_scripts, jobs: None, goal, review, watch }
    }

    /// The goal that the mod knows of, running or halted.
    pub fn goal(&self) -> Result<Option<Ledger>> {
        self.context.memo.goal.as_ref().map(Ticket::open).transpose()
    }

    /// The runs in this session's folder, newest first.
    pub fn runs_here(&self) -> impl Iterator<Item = Ledger> + use<> {
        let folders = RunStore::new(&self.environment).list(&self.folder);
        folders.into_iter().filter_map(|folder| Ledger::open(&folder, None).ok())
    }

    pub fn is_driven_by_run(&self, ledger: &Ledger) -> bool {
        self.environment.var(environment::RUN) == Some(ledger.folder().as_os_str())
    }

    pub fn is_of_session(&self, ledger: &Ledger) -> bool {
        ledger.run.host.as_ref().is_some_and(|host| host.session == self.host.session)
    }

    /// The review that a command hook has begun, of which the mod has yet to hear.
    pub fn new_review(&self) -> Option<Ledger> {
        let newest = self.runs_here().find(|ledger| self.is_of_session(ledger))?;
        let is_open = newest.run.terms().mode.is_review() && newest.run.state() == State::Running;
        (is_open && self.owner(&newest).is_none()).then_some(newest)
    }

    /// The live host that a headless one, such as an agent could start, must leave the run to.
    pub fn owner(&self, ledger: &Ledger) -> Option<u32> {
        let owner = ledger.run.host.as_ref()?.pid;
        let is_other = self.context.headless && owner != self.host.pid;
        (is_other && platform::is_alive(owner)).then_some(owner)
    }

    pub fn user_config(&self) -> Result<Config> {
        Config::load(&self.environment, None, Project::None)
    }

    pub fn project_config(&self) -> Result<Config> {
        Config::load(&self.environment, None, Project::In(&self.folder))
    }

    pub fn quick_masker(&self) -> Masker {
        self.environment.quick_masker(&self.context.root)
    }

    pub fn masker(&self) -> Masker {
        self.environment.masker(Some(&self.folder))
    }

    /// For what is said when there is no frozen goal to say which.
    pub fn language(&self) -> Language {
        let configured = || self.user_config().ok()?.language;
        self.context.memo.language.or_else(configured).unwrap_or_default()
    }
}
