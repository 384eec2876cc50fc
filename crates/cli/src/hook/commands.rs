//! The slash commands, which only the person can give.

use std::path::Path;

use anyhow::{Result, bail};
use judgectl_core::continuation::opening;
use judgectl_core::decision::Decision;
use judgectl_core::excerpt::plain;
use judgectl_core::goal::Goal;
use judgectl_core::run::{Entry, State};
use serde_json::json;
use unicode_normalization::UnicodeNormalization;

use super::protocol::{Effect, Watch};
use super::{Hook, arguments, log};
use crate::config::{Config, Project};
use crate::freeze::Contract;
use crate::judges::Panel;
use crate::ledger::{Damaged, Ledger, Shelf};
use crate::view::Line;
use crate::view::story::{self, Reader};
use crate::{BAD_INPUT, detect, environment};

impl Hook {
    pub(super) async fn command(&self, name: &str, args: &str) -> Result<()> {
        let done = match name {
            "judge" => self.set_goal(args).await,
            "judge-amend" => self.amend(args),
            "judge-resume" => self.resume().await,
            "judge-stop" => self.stop_goal(),
            "judge-status" => self.status(),
            "judge-draft" => self.draft(args),
            "judge-review" => self.switch_review(args).await,
            _ => bail!("there is no command {name:?}"),
        };
        match done {
            Err(error) if Damaged::explains(&error) => {
                answer(
                    [Line::plain(self.language().state_edited())],
                    Decision::StateEdited.outcome().exit_code(),
                );
                Err(error)
            }
            Err(error) => {
                let say =
                    if args.is_ascii() { self.language() } else { Goal::new(args, &[]).language() };
                let message = say.failed(&self.cleaned(&format!("{error:#}")));
                Ok(answer(message.lines().map(Line::plain), BAD_INPUT))
            }
            Ok(()) => Ok(()),
        }
    }

    /// This session's latest goal. The mod has no ticket for one that ended, or that `run` set.
    fn latest_goal(&self) -> Result<Option<Ledger>> {
        let is_ours = |ledger: &Ledger| {
            let session = ledger.run.host.as_ref().map(|host| &host.session);
            session == Some(&self.context.session) && ledger.run.terms().review.is_none()
        };
        let runs = || Shelf::new(&self.environment).list(self.root()).into_iter();
        Ok(self
            .goal()?
            .or_else(|| runs().filter_map(|run| Ledger::open(&run, None).ok()).find(is_ours)))
    }

    /// The goal that has not ended, if this host may change it.
    fn changeable_goal(&self) -> Result<Option<Ledger>> {
        let goal = self.latest_goal()?.filter(|goal| goal.run.state() != State::Ended);
        match goal
            .as_ref()
            .and_then(|goal| Some((goal.run.terms().language, self.owner_elsewhere(goal)?)))
        {
            Some((say, owner)) => bail!(say.owned_elsewhere(owner)),
            None => Ok(goal),
        }
    }

    fn say_no_goal(&self) {
        answer([Line::plain(self.language().no_goal())], BAD_INPUT);
    }

    async fn set_goal(&self, args: &str) -> Result<()> {
        if let Some(mut ledger) = self.frozen_by_run() {
            self.take_over(&mut ledger)?;
            self.settle(&ledger);
            Effect::Prompt(opening(args, ledger.run.terms())).emit();
            return Ok(());
        }
        let old = match self.changeable_goal() {
            Err(error) if Damaged::explains(&error) => None,
            old => old?,
        };
        let wish = arguments::parse(args)?;
        let config = Config::load(&self.environment, None, Project::In(self.root()))?;
        let panel = Panel::for_goal(&config, &self.environment)?.ready(&self.environment).await?;
        let contract = Contract::for_goal(
            &wish,
            &config,
            &panel,
            &self.environment.masker(Some(self.root())),
        )?;
        let mut ledger = Shelf::new(&self.environment).start(self.root(), &contract, true)?;
        self.take_over(&mut ledger)?;
        if let Some(mut old) = old {
            old.halt(Decision::Replaced, "")?;
            old.tidy();
        }
        let say = contract.terms.language;
        let title = say.goal_frozen(&ledger.run.leg().frozen.hash());
        log(story::opening(title, &contract.terms, panel.remark(say)));
        self.begin(&ledger, &wish.text);
        Ok(())
    }

    /// The run that `judgectl run` started this host for, if no host has taken it yet.
    fn frozen_by_run(&self) -> Option<Ledger> {
        let ledger = Ledger::open(Path::new(self.environment.var(environment::RUN)?), None).ok()?;
        ledger.run.host.is_none().then_some(ledger)
    }

    fn amend(&self, args: &str) -> Result<()> {
        let Some(mut ledger) = self.changeable_goal()? else { return Ok(self.say_no_goal()) };
        let wish = arguments::parse(args)?;
        if wish == Default::default() {
            bail!("give the new goal, or --criterion, --gate, --protect or --max-rounds");
        }
        let contract =
            ledger.contract()?.amended(&wish, &self.environment.masker(Some(self.root())))?;
        self.take_over(&mut ledger)?;
        ledger.amend(&contract)?;
        let title = contract.terms.language.goal_amended(&ledger.run.leg().frozen.hash());
        log(story::opening(title, &contract.terms, None));
        self.begin(&ledger, &wish.text);
        Ok(())
    }

    fn begin(&self, ledger: &Ledger, typed: &str) {
        let terms = ledger.run.terms();
        self.settle(ledger);
        Effect::Prompt(opening(if typed.is_empty() { &terms.goal.text } else { typed }, terms))
            .emit();
    }

    /// Judges the files as they are, and starts a turn only if work remains.
    async fn resume(&self) -> Result<()> {
        let Some(mut ledger) = self.changeable_goal()? else { return Ok(self.say_no_goal()) };
        ledger.record(Entry::Resumed)?;
        self.set_to_work(&mut ledger)?;
        let judged = ledger.run.leg().rounds.len();
        self.judge(&mut ledger, None, Vec::new()).await?;

        let is_judged = ledger.run.leg().rounds.len() > judged;
        let round = if is_judged { story::last_round(&ledger.run) } else { Vec::new() };
        if is_judged && ledger.run.state() == State::Running {
            log(round);
            self.send_back(&ledger);
        } else {
            self.ring(&ledger).await;
            answer(
                round.into_iter().chain(story::closing(&ledger.run, Reader::InSession)),
                ledger.run.decision().outcome().exit_code(),
            );
        }
        ledger.record(Entry::Paused { meter: self.context.meter })?;
        self.settle(&ledger);
        Ok(())
    }

    fn stop_goal(&self) -> Result<()> {
        let Some(mut ledger) = self.changeable_goal()? else { return Ok(self.say_no_goal()) };
        ledger.halt(Decision::Stopped, "")?;
        self.settle(&ledger);
        Effect::Spinner(String::new()).emit();
        answer(
            story::closing(&ledger.run, Reader::InSession),
            ledger.run.decision().outcome().exit_code(),
        );
        Ok(())
    }

    fn status(&self) -> Result<()> {
        let Some(ledger) = self.latest_goal()? else { return Ok(self.say_no_goal()) };
        let lines = story::overview(&ledger.run, self.context.columns, Reader::InSession);
        let code = ledger.run.decision().outcome().exit_code();
        if self.context.headless {
            answer(lines, code);
        } else {
            Effect::Pane(lines).emit();
            answer([], code);
        }
        Ok(())
    }

    fn draft(&self, request: &str) -> Result<()> {
        if request.trim().is_empty() {
            bail!("say roughly what you want, as in: /judge-draft add a CSV export");
        }
        let config = Config::load(&self.environment, None, Project::In(self.root()))?;
        let gates =
            serde_json::to_string(&config.gates.unwrap_or_else(|| detect::gates(self.root())))?;
        Effect::Memo(json!({ "drafting": true })).emit();
        Effect::Prompt(format!(include_str!("draft.txt"), request = request, gates = gates)).emit();
        Ok(())
    }

    /// Puts the proposed command in the prompt box, where only the person's Enter sends it.
    pub(super) fn offer_draft(&self, answer: &str) {
        let blocks = answer.split("```").skip(1).step_by(2);
        let bodies = blocks.filter_map(|block| Some(block.split_once('\n')?.1.trim()));
        if let Some(command) = bodies.filter(|body| body.starts_with("/judge ")).last() {
            Effect::Fill(plain(command).into()).emit();
            log([Line::plain(Goal::new(command, &[]).language().draft_ready())]);
        }
    }

    async fn switch_review(&self, args: &str) -> Result<()> {
        let review = match args.nfkc().collect::<String>().trim().to_lowercase().as_str() {
            "on" => true,
            "off" => false,
            "" => self.context.watch.review,
            _ => bail!("type /judge-review on, or /judge-review off"),
        };
        let message = if review {
            let panel = Panel::for_review(&self.user_config()?)?.ready(&self.environment).await?;
            self.language().review_on(&story::seats(&panel.seats()))
        } else {
            self.language().review_off()
        };
        Effect::Memo(json!({ "reviewing": review })).emit();
        Effect::Watch(Watch { review, ..self.context.watch }).emit();
        answer([Line::plain(message)], 0);
        Ok(())
    }
}

fn answer(lines: impl IntoIterator<Item = Line>, code: u8) {
    let lines: Vec<String> = lines.into_iter().map(|line| line.to_string()).collect();
    Effect::Answer { text: lines.join("\n"), code }.emit();
}
