//! Asks the guard whether one tool call may run. This happens before every command, so it must be
//! fast and starts no async runtime.

use std::path::Path;

use anyhow::Result;
use judgectl_engine::goal::contract::Setup;
use judgectl_engine::guard::{
    Refusal, {self},
};
use judgectl_engine::store::{Ledger, checkpoints, is_damage, kept};
use judgectl_evidence::event::Action;
use judgectl_messages::describe;
use serde_json::{Value, json};

use super::{Connection, Context};

/// The guard's decision on one tool call.
pub enum Ruling {
    Pass {
        /// A message to show the person, such as that no checkpoint could be taken.
        notice: Option<String>,
    },
    Refuse(Refusal),
}

/// Decides whether a tool call may run, and first backs up the files that the call would discard.
/// `is_allowed` means that the person was asked about this call and approved it.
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
    // Damaged state is reported at the end of the turn. Until then the guard must keep working,
    // without the goal.
    let frozen = |goal: Ledger| Ok((Setup::of(&goal)?.guard, goal));
    let goal = match connection.goal().and_then(|goal| goal.map(frozen).transpose()) {
        Err(error) if is_damage(&error) => None,
        goal => goal?.filter(|(_, goal)| goal.run.is_running()),
    };
    let cwd = cwd.canonicalize().unwrap_or_else(|_| cwd.into());
    let reading = guard::read(action, &connection.environment, &connection.folder, &cwd);
    let (strengths, mut goal) = goal.unzip();
    if let Some(goal) = &goal
        && let Some(refusal) = guard::for_goal(&reading, goal)?
    {
        return Ok(Ruling::Refuse(refusal));
    }
    let strengths = match strengths {
        Some(strengths) => strengths,
        None => connection.user_config()?.guard_strength,
    };
    let language = connection.language();
    let masker = || connection.masker();
    let snapshots = || goal.iter().flat_map(checkpoints::stores).collect();
    let losses = guard::find_losses(&reading.hazards, &connection.folder, snapshots);
    let refusal = guard::for_losses(action, &losses.steps, &strengths, language, masker);
    if let Some(refusal) = refusal.filter(|refusal| refusal.question.is_none() || !is_allowed) {
        return Ok(Ruling::Refuse(refusal));
    }
    let Some(goal) = &mut goal else { return Ok(Ruling::Pass { notice: None }) };

    let mut notices = Vec::new();
    if !losses.to_keep.is_empty() {
        let folder = kept::folder(goal);
        // The person is told once in a run.
        notices.extend((!folder.exists()).then(|| language.files_kept(&folder.to_string_lossy())));
        kept::copy(&losses.to_keep, goal)?;
    }
    // A failed checkpoint does not block the command, which may be the very one that removes the
    // files that were too many to snapshot.
    if let Action::Shell { command } | Action::Edit { path: command, .. } = action
        && losses.discards
        && let Err(error) = checkpoints::take_before(command, goal, masker)
    {
        notices.push(language.checkpoint_failed(&masker().mask(&describe(&error, language))));
    }
    Ok(Ruling::Pass { notice: (!notices.is_empty()).then(|| notices.join("\n")) })
}

/// Returns the JSON that a hook prints to deny a tool call. Both hosts read this format.
pub fn denial(reason: &str) -> Value {
    json!({ "hookSpecificOutput": {
        "hookEventName": "PreToolUse",
        "permissionDecision": "deny",
        "permissionDecisionReason": reason,
    }})
}
