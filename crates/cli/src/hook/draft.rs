//! `/judge-draft`: the agent proposes a goal, and only the person can send it.

use anyhow::{Result, ensure};
use judgectl_core::goal::Goal;
use judgectl_core::run::State;
use judgectl_evidence::plain;
use serde_json::json;

use super::protocol::Effect;
use super::{Hook, log};
use crate::view::Line;
use judgectl_engine::config::{Config, Project};
use judgectl_engine::detect;

impl Hook {
    pub(super) fn draft(&self, request: &str) -> Result<Effect> {
        ensure!(
            !request.trim().is_empty(),
            "say roughly what you want, as in: /judge-draft add a CSV export"
        );
        let is_running = self.goal()?.is_some_and(|goal| goal.run.state() == State::Running);
        ensure!(
            !is_running,
            "a goal is running; change it with /judge-amend, or drop it with /judge-stop"
        );
        let config = Config::load(&self.environment, None, Project::In(self.root()))?;
        let gates =
            serde_json::to_string(&config.gates.unwrap_or_else(|| detect::gates(self.root())))?;
        Effect::Memo(json!({ "drafting": true })).emit();
        Ok(Effect::Prompt(format!(include_str!("draft.txt"), request = request, gates = gates)))
    }

    /// Puts the proposed command in the prompt box.
    pub(super) fn finish_draft(&self, answer: &str) {
        Effect::Memo(json!({ "drafting": null })).emit();
        let blocks = answer.split("```").skip(1).step_by(2);
        let bodies = blocks.filter_map(|block| Some(block.split_once('\n')?.1.trim()));
        if let Some(command) = bodies.filter(|body| body.starts_with("/judge ")).last() {
            Effect::Fill(plain(command).into()).emit();
            log([Line::plain(
                Goal::new(self.masker().mask(command), &[]).language().draft_ready(),
            )]);
        }
    }
}
