//! Works out which entries `git stash` would take off the stash. All of a repository's worktrees
//! share one stash, so the newest entry need not be the agent's.

use super::{EVERYTHING, changes};
use crate::GitStatus::{self, Ignored, Untracked};
use crate::call::Call;
use crate::{AtRisk, EarlierSteps};

/// Returns the data that a `git stash` call would discard. `edits` is the status of the files that
/// it stashes by default.
pub fn discarded(
    call: &Call,
    edits: &[GitStatus],
    earlier: &mut EarlierSteps,
) -> Vec<Option<AtRisk>> {
    let args = call.args;
    let folder = call.cwd.to_owned();
    if args.subcommand("drop|clear").is_some() {
        earlier.unstashed += 1;
        let is_top = matches!(args.operands("")[..], ["drop"] | ["drop", "0" | "stash@{0}"]);
        let newest = if is_top { earlier.unstashed } else { usize::MAX };
        let old = Some(AtRisk::Stash { folder, newest });
        std::mem::take(&mut earlier.stashed).into_iter().chain([old]).collect()
    } else if args.subcommand("pop|branch").is_some() {
        let named = match args.operands("")[..] {
            ["pop", entry] | ["branch", _, entry] => position_of(entry),
            _ => Some(0),
        };
        let own = earlier.stashed.pop();
        let position = named.map(|named| named + earlier.unstashed);
        let is_own_known = named == Some(0) && earlier.stashed.is_empty() && !earlier.has_cleaned;
        earlier.unstashed += usize::from(own.is_none());
        let unless_changed = own.flatten().filter(|_| is_own_known).map(Box::new);
        vec![Some(AtRisk::Unstash { folder, position, unless_changed })]
    } else if args.subcommand("list|show|apply|create|store").is_none() {
        let untracked = args.has("-u -a --include-untracked --all").then_some(Untracked);
        let ignored = args.has("-a --all").then_some(Ignored);
        let reach = [edits, untracked.as_slice(), ignored.as_slice()].concat();
        let named = args.subcommand("push").or(args.after("--"));
        let named =
            named.map(|rest| rest.operands("-m --message")).filter(|paths| !paths.is_empty());
        earlier.stashed.push(changes(call, named.as_deref().unwrap_or(EVERYTHING), &reach));
        vec![changes(call, EVERYTHING, &[])]
    } else {
        Vec::new()
    }
}

/// Parses a reference to a git stash entry, such as `stash@{2}` or `2`, and returns the entry's
/// position in the stash.
fn position_of(entry: &str) -> Option<usize> {
    let number = entry.strip_prefix("stash@{").and_then(|rest| rest.strip_suffix('}'));
    number.unwrap_or(entry).parse::<u16>().ok().map(usize::from)
}
