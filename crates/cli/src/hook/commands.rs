//! The slash commands, which only the person can give.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use judgectl_core::continuation::opening;
use judgectl_core::decision::Decision;
use judgectl_core::goal::Goal;
use judgectl_core::run::{Entry, State};

use super::protocol::Effect;
use super::{Hook, arguments, log};
use crate::BAD_INPUT;
use crate::view::story::{self, Reader};
use crate::view::{Line, Tone, joined};
use judgectl_engine::config::{Config, Project};
use judgectl_engine::environment;
use judgectl_engine::freeze::{Contract, GoalRequest};
use judgectl_engine::judges::{Panel, check_accounts};
use judgectl_engine::ledger::{Damaged, Ledger, RunStore};

/// Ends a command without a turn. The exit code is for a headless host.
pub fn answer(lines: impl IntoIterator<Item = Line>, code: u8) -> Effect {
    Effect::Answer { text: joined(lines), code }
}

fn exit_code(ledger: &Ledger) -> u8 {
    ledger.run.decision().outcome().exit_code()
}

impl Hook {
    /// Each command ends in an answer, or in the prompt of the turn that it starts.
    pub(super) async fn command(&self, name: &str, args: &str) -> Result<()> {
        let ending = match name {
            "judge" => self.set_goal(args).await,
            "judge-amend" => self.amend(args),
            "judge-resume" => self.resume().await,
            "judge-stop" => self.stop_goal(),
            "judge-status" => self.status(),
            "judge-draft" => self.draft(args),
            "judge-review" => self.switch_review(args).await,
            _ => bail!("there is no command {name:?}"),
        };
        match ending {
            Ok(ending) => ending.emit(),
            Err(error) if Damaged::explains(&error) => {
                let code = Decision::StateEdited.outcome().exit_code();
                answer([Line::plain(self.language().state_edited())], code).emit();
                return Err(error);
            }
            Err(error) => {
                let say = Goal::new(self.masker().mask(args), &[]).language().max(self.language());
                let message = say.failed(&self.cleaned(&format!("{error:#}")));
                answer(message.lines().map(Line::plain), BAD_INPUT).emit();
            }
        }
        Ok(())
    }

    /// This session's latest goal. The mod has no ticket for one that ended, or that `run` set.
    fn latest_goal(&self) -> Result<Option<Ledger>> {
        let is_ours = |ledger: &Ledger| {
            let session = ledger.run.host.as_ref().map(|host| &host.session);
            session == Some(&self.context.session) && ledger.run.terms().mode.is_goal()
        };
        let runs = || RunStore::new(&self.environment).list(self.root()).into_iter();
        let find = || runs().filter_map(|run| Ledger::open(&run, None).ok()).find(is_ours);
        Ok(self.goal()?.or_else(find))
    }

    /// The goal that has not ended, if there is one. It is an error if another host owns it.
    fn open_goal(&self) -> Result<Option<Ledger>> {
        let Some(goal) = self.latest_goal()?.filter(|goal| goal.run.state() != State::Ended) else {
            return Ok(None);
        };
        match self.owner_elsewhere(&goal) {
            Some(owner) => Err(anyhow!(goal.run.terms().language.owned_elsewhere(owner))),
            None => Ok(Some(goal)),
        }
    }

    fn goal_to_change(&self) -> Result<Ledger> {
        self.open_goal()?.with_context(|| self.language().no_goal())
    }

    async fn set_goal(&self, args: &str) -> Result<Effect> {
        let old = match self.open_goal() {
            Err(error) if Damaged::explains(&error) => None,
            old => old?,
        };
        let (mut ledger, typed) = match self.frozen_by_run() {
            Some(ledger) => {
                check_accounts(&ledger.contract()?.setup.judges, &self.environment).await?;
                (ledger, args.to_owned())
            }
            None => self.freeze(args).await?,
        };
        self.take_over(&mut ledger)?;
        if let Some(mut old) = old {
            old.halt(Decision::Replaced, "")?;
            old.tidy();
        }
        Ok(self.first_prompt(&ledger, &typed))
    }

    /// A new run, and its goal as it was typed.
    async fn freeze(&self, args: &str) -> Result<(Ledger, String)> {
        let request = arguments::parse(args)?;
        let config = Config::load(&self.environment, None, Project::In(self.root()))?;
        let panel = Panel::for_goal(&config, &self.environment)?.ready(&self.environment).await?;
        let contract = Contract::for_goal(&request, &config, &panel, &self.masker())?;
        let ledger = RunStore::new(&self.environment).start(self.root(), &contract, true)?;
        let say = contract.terms.language;
        let title = say.goal_frozen(&ledger.run.leg().frozen.hash());
        log(story::opening(title, &contract.terms, panel.remark(say), Reader::InSession));
        Ok((ledger, request.text))
    }

    /// The run that `judgectl run` started this host for, if no host has taken it yet.
    fn frozen_by_run(&self) -> Option<Ledger> {
        let ledger = Ledger::open(Path::new(self.environment.var(environment::RUN)?), None).ok()?;
        ledger.run.host.is_none().then_some(ledger)
    }

    fn amend(&self, args: &str) -> Result<Effect> {
        let (mut ledger, request) = (self.goal_to_change()?, arguments::parse(args)?);
        ensure!(
            request != GoalRequest::default(),
            "give the new goal, or --criterion, --gate, --protect or --max-rounds"
        );
        let contract = ledger.contract()?.amended(&request, &self.masker())?;
        self.take_over(&mut ledger)?;
        ledger.amend(&contract)?;
        let title = contract.terms.language.goal_amended(&ledger.run.leg().frozen.hash());
        log(story::opening(title, &contract.terms, None, Reader::InSession));
        Ok(self.first_prompt(&ledger, &request.text))
    }

    /// The agent gets the goal as it was `typed`, since it may need a secret that is in it.
    fn first_prompt(&self, ledger: &Ledger, typed: &str) -> Effect {
        let terms = ledger.run.terms();
        self.settle(ledger);
        Effect::Prompt(opening(if typed.is_empty() { &terms.goal.text } else { typed }, terms))
    }

    /// Judges the files as they are, and starts a turn only if work remains.
    async fn resume(&self) -> Result<Effect> {
        let mut ledger = self.goal_to_change()?;
        ledger.record(Entry::Resumed)?;
        self.set_to_work(&mut ledger)?;
        let judged = ledger.run.leg().rounds.len();
        self.judge(&mut ledger, None, Vec::new()).await?;

        let is_judged = ledger.run.leg().rounds.len() > judged;
        let round = if is_judged { story::last_round(&ledger.run) } else { Vec::new() };
        let ending = match ledger.run.continuation().filter(|_| is_judged) {
            Some(prompt) => {
                log(round);
                Effect::Prompt(prompt)
            }
            None => {
                self.ring(&ledger).await;
                answer(
                    [round, story::closing(&ledger.run, Reader::InSession)].concat(),
                    exit_code(&ledger),
                )
            }
        };
        ledger.record(Entry::Paused { meter: self.context.meter })?;
        self.settle(&ledger);
        Ok(ending)
    }

    fn stop_goal(&self) -> Result<Effect> {
        let mut ledger = self.goal_to_change()?;
        ledger.halt(Decision::Stopped, "")?;
        self.settle(&ledger);
        Ok(answer(story::closing(&ledger.run, Reader::InSession), exit_code(&ledger)))
    }

    fn status(&self) -> Result<Effect> {
        let Some(ledger) = self.latest_goal()? else {
            return Ok(answer([Line::plain(self.language().no_goal())], BAD_INPUT));
        };
        let mut lines = story::status(&ledger.run, self.context.columns, Reader::InSession);
        if !self.context.headless {
            lines.insert(0, Line::new().with(ledger.run.terms().language.pane_keys(), Tone::Dim));
            Effect::Pane(std::mem::take(&mut lines)).emit();
        }
        Ok(answer(lines, exit_code(&ledger)))
    }
}
