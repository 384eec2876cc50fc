//! Asks the guard about one tool call. This comes before every command, so it starts no runtime.

use std::path::Path;

use anyhow::Result;
use judgectl_engine::goal::contract::Setup;
use judgectl_engine::guard::{self, Refusal};
use judgectl_engine::store::checkpoints;
use judgectl_engine::store::{Ledger, is_damage};
use judgectl_evidence::event::Action;
use judgectl_messages::describe;
use serde_json::{Value, json};

use super::{Connection, Context};

pub enum Ruling {
    Pass {
        /// For the person.
        notice: Option<String>,
    },
    Refuse(Refusal),
}

/// `is_allowed` if the person has been asked about this call, and has let it past.
pub fn rule(
    action: &Action,
    cwd: &Path,
    is_allowed: bool,
    connection: &Connection,
) -> Result<Ruling> {
    let Context { memo, watch, .. } = &connection.context;
    if memo.running.is_none() && !watch.guard {
        return Ok(Ruling::Pass { notice: None });
    }
    // The turn's end reports damage. Until then, the guard must not fall away with the goal.
    let frozen = |goal: Ledger| Ok((Setup::of(&goal)?.guard, goal));
    let goal = match connection.goal().and_then(|goal| goal.map(frozen).transpose()) {
        Err(error) if is_damage(&error) => None,
        goal => goal?.filter(|(_, goal)| goal.run.is_running()),
    };
    let cwd = cwd.canonicalize().unwrap_or_else(|_| cwd.into());
    let reading = guard::read(action, &connection.environment, &connection.folder, &cwd);
    let (strengths, mut goal) = goal.unzip();
    let mut refusal =
        goal.as_ref().map(|goal| guard::for_goal(&reading, goal)).transpose()?.flatten();
    let (say, masker) = (connection.language(), || connection.masker());
    let mut discarding = None;
    if let (None, Action::Shell { command }) = (&refusal, action) {
        let strengths = match strengths {
            Some(strengths) => strengths,
            None => connection.user_config()?.guard_strength,
        };
        let snapshots = || goal.iter().flat_map(checkpoints::stores).collect();
        let losses = guard::weigh(&reading.hazards, &connection.folder, snapshots);
        refusal = guard::for_losses(command, &losses.steps, &strengths, say, masker);
        discarding = losses.discards.then_some(command);
    }
    if let Some(refusal) = refusal.filter(|it| it.question.is_none() || !is_allowed) {
        return Ok(Ruling::Refuse(refusal));
    }
    // The command may be what mends the failure, by removing too many files to snapshot.
    let failure = discarding
        .zip(goal.as_mut())
        .and_then(|(command, goal)| checkpoints::take_before(command, goal, masker).err());
    let notice = failure.map(|error| say.checkpoint_failed(&masker().mask(&describe(&error, say))));
    Ok(Ruling::Pass { notice })
}

/// What a hook prints to stop the call. Both hosts read this form.
pub fn denial(reason: &str) -> Value {
    json!({ "hookSpecificOutput": {
        "hookEventName": "PreToolUse",
        "permissionDecision": "deny",
        "permissionDecisionReason": reason,
    }})
}
