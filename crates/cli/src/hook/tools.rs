//! Tool calls and prompts: guarded before, and journalled after.
//!
//! A live round reads this journal and not the host's transcript, which lags or may not exist.

use anyhow::Result;
use judgectl_core::run::State;
use judgectl_evidence::Masked;
use judgectl_evidence::activity::redact;
use judgectl_evidence::event::{Action, LogEvent};
use judgectl_transcript::claude_steps;
use serde_json::{Value, json};

use super::Hook;
use super::protocol::{Effect, Ticket};
use crate::view::story;
use judgectl_engine::guard;
use judgectl_engine::ledger::{Damaged, Ledger};

const JOURNALLED_BYTES: usize = 8 << 10;

impl Hook {
    pub(super) fn guard(&self, tool: &str, input: &Value) -> Result<()> {
        // The turn's end reports damage. Until then, the guard must not fall away with the goal.
        let frozen = |goal: Ledger| Ok((goal.contract()?, goal));
        let goal = match self.goal().and_then(|goal| goal.map(frozen).transpose()) {
            Err(error) if Damaged::explains(&error) => None,
            goal => goal?.filter(|(_, goal)| goal.run.state() == State::Running),
        };
        let (strengths, say) = match &goal {
            Some((contract, _)) => (contract.setup.guard.clone(), contract.terms.language),
            None => (self.user_config()?.guard_strength, self.language()),
        };

        let action = match input["command"].as_str() {
            Some(command) => Some(Action::Shell { command: command.into() }),
            None => claude_steps(tool, input, "", false).pop().map(|step| step.action),
        };
        let Some(action) = action else { return Ok(()) };
        let cwd = self.context.cwd.canonicalize().unwrap_or_else(|_| self.context.cwd.clone());
        let reading = guard::read(&action, &self.environment, self.root(), &cwd);
        let mut refusal =
            goal.map(|(_, goal)| guard::for_goal(&reading, &goal)).transpose()?.flatten();
        if let (None, Action::Shell { command }) = (&refusal, &action) {
            refusal =
                guard::for_hazards(command, &reading.hazards, &strengths, say, || self.masker());
        }
        refusal.into_iter().for_each(|refusal| Effect::Refusal(refusal).emit());
        Ok(())
    }

    pub(super) fn note_result(
        &self,
        tool: &str,
        input: &Value,
        text: &str,
        is_error: bool,
    ) -> Result<()> {
        let Some(ledger) = self.current()? else { return Ok(()) };
        let masker = self.masker();
        let steps = claude_steps(tool, input, text, is_error).into_iter();
        let events: Vec<_> =
            steps.map(|step| LogEvent::Step(redact(step, &masker, JOURNALLED_BYTES))).collect();
        let calls = self.note(&ledger, &events)?.saturating_sub(ledger.run.turn_began);
        self.show_calls(&ledger, calls);
        Ok(())
    }

    pub(super) fn show_calls(&self, ledger: &Ledger, calls: usize) {
        if ledger.run.terms().mode.is_goal() {
            Effect::Spinner(story::spinner(&ledger.run, calls)).emit();
        }
    }

    pub(super) fn note_prompt(&self, text: &str) -> Result<()> {
        self.drop_idle_review()?;
        let Some(ledger) = self.current()?.filter(|_| !text.starts_with("/judge")) else {
            return Ok(());
        };
        self.note(&ledger, &[LogEvent::Prompt(self.cleaned(text))]).map(drop)
    }

    pub(super) fn cleaned(&self, text: &str) -> Masked {
        self.masker().mask(text).excerpt(3 * JOURNALLED_BYTES)
    }

    /// Returns the journal's length.
    pub(super) fn note(&self, ledger: &Ledger, events: &[LogEvent<Masked>]) -> Result<usize> {
        let (head, length) = ledger.note(events, self.journal_head(ledger))?;
        if let Some(head) = head.filter(|_| ledger.run.terms().mode.is_goal()) {
            Effect::Memo(json!({ "journal": Ticket::new(ledger.folder(), &head) })).emit();
        }
        Ok(length)
    }

    pub(super) fn journal_head(&self, ledger: &Ledger) -> Option<&str> {
        self.context.memo.journal.as_ref()?.head_of(ledger)
    }
}
