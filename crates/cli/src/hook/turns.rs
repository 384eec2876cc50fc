//! A turn's start, the round at its stop, and what follows from that.

use std::cell::RefCell;
use std::time::Duration;

use anyhow::Result;
use judgectl_core::decision::Decision;
use judgectl_core::progress::Files;
use judgectl_core::run::{Entry, State};
use judgectl_evidence::activity::Digest;
use judgectl_evidence::event::LogEvent;
use judgectl_snapshot::Tree;

use super::protocol::{Effect, Task, Turn};
use super::{Hook, log};
use crate::view::Line;
use crate::view::story::{self, Board};
use judgectl_engine::ledger::{Damaged, Ledger};
use judgectl_engine::platform;
use judgectl_engine::round::{RoundResult, RoundRunner, Work, Workspace};

/// How often a round looks whether it is still wanted.
const GLANCE: Duration = Duration::from_millis(100);

impl Hook {
    pub(super) fn begin_turn(&self, text: &str) -> Result<()> {
        let mut ledger = match self.goal()? {
            Some(goal) if self.owner_elsewhere(&goal).is_some() => return Ok(()),
            Some(goal) if goal.run.state() == State::Running => goal,
            goal => {
                goal.inspect(|goal| self.settle(goal));
                let Some(review) = self.current()?.or_else(|| self.begin_review(text)) else {
                    return Ok(());
                };
                review
            }
        };
        self.set_to_work(&mut ledger)?;
        self.show_calls(&ledger, 0);
        Ok(())
    }

    /// Starts the clock.
    pub(super) fn set_to_work(&self, ledger: &mut Ledger) -> Result<()> {
        self.take_over(ledger)?;
        let events = self.note(ledger, &[])?;
        ledger.record(Entry::Working { meter: self.context.meter, events })?;
        self.settle(ledger);
        Ok(())
    }

    pub(super) async fn stop(&self, turn: String, answer: String, tasks: &[Task]) -> Result<()> {
        let Some(mut ledger) = self.current()? else {
            return Ok(());
        };
        if tasks.iter().any(|task| matches!(task.kind.as_str(), "subagent" | "workflow")) {
            log([Line::plain(ledger.run.terms().language.judged_later())]);
            return ledger.record(Entry::Paused { meter: self.context.meter });
        }
        if let Err(error) = self.note(&ledger, &[LogEvent::Message(self.cleaned(&answer))]) {
            return self.leave_unjudged(&mut ledger, error);
        }
        let background =
            tasks.iter().map(|task| task.command.as_ref().unwrap_or(&task.description).clone());
        self.judge(&mut ledger, Some(turn), background.collect()).await
    }

    /// Holds a round and records it, unless the person or the host's end cuts it short.
    pub(super) async fn judge(
        &self,
        ledger: &mut Ledger,
        turn: Option<String>,
        background: Vec<String>,
    ) -> Result<()> {
        let interruption = platform::interruption()?;
        let held = tokio::select! {
            biased;
            () = interruption => None,
            unwanted = self.until_unwanted(ledger.clone()) => unwanted.map(|()| None)?,
            held = self.hold(ledger, turn.is_some(), background) => Some(held),
        };
        ledger.refresh()?;
        if ledger.run.state() != State::Running {
            // Whoever ended it has told the person, but our progress may have redrawn the band since.
            self.settle(ledger);
            return Ok(());
        }
        let Some(held) = held else { return Ok(()) };
        let concluded = held.and_then(|held| ledger.conclude(held, turn, self.context.meter));
        concluded.or_else(|error| self.leave_unjudged(ledger, error))
    }

    /// Records `error` as the reason, so that `run` and `status` can give it too.
    fn leave_unjudged(&self, ledger: &mut Ledger, error: anyhow::Error) -> Result<()> {
        if Damaged::explains(&error) {
            return Err(error);
        }
        ledger.halt(Decision::NotJudged, self.cleaned(&format!("{error:#}"))).map_err(|_| error)
    }

    /// A killed host signals nobody, and `/judge-stop` runs in a process of its own.
    async fn until_unwanted(&self, mut ledger: Ledger) -> Result<()> {
        loop {
            tokio::time::sleep(GLANCE).await;
            ledger.refresh()?;
            if platform::parent() != self.host || ledger.run.state() != State::Running {
                return Ok(());
            }
        }
    }

    async fn hold(
        &self,
        ledger: &Ledger,
        is_turn: bool,
        background: Vec<String>,
    ) -> Result<RoundResult> {
        let _alone = ledger.exclusive().await?;
        ledger.verify()?;
        let (run, contract) = (&ledger.run, ledger.contract()?);
        let journal = ledger.journal(self.journal_head(ledger))?;
        let masker = self.masker();
        let mut digest = Digest::new(&masker);
        journal.iter().for_each(|event| digest.push(event.clone()));
        let mut session = digest.finish();
        // The snapshots know better.
        session.edits.clear();

        let workspace = run.base.clone().map(|base| -> Result<_> {
            let accepted: Files = ledger.accepted()?;
            Ok(Workspace {
                root: run.folder.clone(),
                store: ledger.snapshots()?,
                base: Some(Tree(base)),
                accepted,
            })
        });
        let board = RefCell::new(Board::of_next_round(run, is_turn));
        let runner = RoundRunner {
            environment: &self.environment,
            contract: &contract,
            masker: &masker,
            workspace: workspace.transpose()?,
            earlier: &run.rounds_on_this_goal(),
            watch: &|progress| {
                board.borrow_mut().update(progress);
                Effect::Band(story::band(run, Some(&board.borrow()))).emit();
            },
        };
        let turn = journal.get(run.turn_began..).unwrap_or_default();
        runner.hold(&Work { session, journal: &journal, turn, background }, ledger.traces()?).await
    }

    pub(super) async fn complete_turn(&self, turn: &Turn) -> Result<()> {
        Effect::Spinner(String::new()).emit();
        if self.context.memo.drafting {
            self.finish_draft(&turn.answer);
        }
        let goal = self.goal()?.filter(|_| self.context.memo.running);
        let ledger =
            goal.or_else(|| self.review()).filter(|ledger| self.owner_elsewhere(ledger).is_none());
        let Some(mut ledger) = ledger else { return Ok(()) };
        let (say, is_review) = (ledger.run.terms().language, ledger.run.terms().mode.is_review());

        let last = ledger.run.leg().rounds.last();
        let is_judged = last.is_some_and(|judged| judged.turn.as_ref() == Some(&turn.turn));
        let has_answered = turn.reason == "answer";
        // With no round recorded, only one that was put off has stopped the clock.
        let has_crashed = has_answered && ledger.run.is_working();
        // No prompt will follow, and a dev server would keep the host waiting.
        let is_last = turn.reason == "error" && self.is_driven_by_run(&ledger);
        if is_judged {
            log(story::last_round(&ledger.run));
        } else if ledger.run.state() == State::Running && (has_crashed || is_last) {
            ledger.halt(Decision::NotJudged, "")?;
        }

        if ledger.run.state() != State::Running {
            self.announce(&ledger).await;
        } else if is_judged && has_answered && !turn.waiting {
            ledger.run.continuation().into_iter().for_each(|prompt| Effect::Prompt(prompt).emit());
        } else if is_review && (turn.waiting || !has_answered) {
            ledger.halt(Decision::Replaced, "")?;
        } else if !has_answered {
            log([Line::plain(say.goal_kept())]);
        } else if is_judged {
            log([Line::plain(say.yours_first())]);
        }
        ledger.record(Entry::Paused { meter: self.context.meter })?;
        // The host runs a queued `/judge` beside this, and the mod must not forget that goal.
        if is_review || ledger.run.decision() != Decision::Replaced {
            self.settle(&ledger);
        }
        Ok(())
    }
}
