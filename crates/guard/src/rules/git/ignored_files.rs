//! Works out which ignored files a git command puts at risk. Git takes all of them for expendable.

use judgectl_shell::word::is_literal;

use super::{NEW_BRANCH_OPTIONS, git_pathspecs, restored_paths};
use crate::call::Call;
use crate::{AtRisk, Classification, Hazard};

/// Returns the git-ignored files that the git subcommand `verb` may overwrite or delete as a side
/// effect.
pub fn at_risk(verb: &str, call: &Call, reading: &mut Classification) -> Option<AtRisk> {
    let args = call.args;
    let revision = incoming_revision(verb, call);
    let earlier = &mut reading.earlier;
    let has_other_rules = earlier.has_replaced_files || reading.hazards.iter().any(rewrites_rules);
    earlier.has_replaced_files |= revision.is_some() || verb == "stash";
    earlier.may_track_ignored |= verb == "add" && (has_other_rules || args.has("-f --force"));

    let is_unforeseeable = match verb {
        "clean" => has_other_rules,
        // A folder that leaves a sparse checkout takes its ignored files with it.
        "sparse-checkout" => args.subcommand("set|init|reapply").is_some(),
        "bisect" => args.subcommand("log|view|visualize").is_none(),
        "checkout" | "switch" | "reset" if earlier.may_track_ignored => true,
        _ => revision.as_deref().is_some_and(|name| !is_literal(name)),
    };
    if is_unforeseeable {
        return Some(AtRisk::Exposed { path: call.scene.workspace.into() });
    }
    Some(AtRisk::Incoming {
        folder: call.cwd.into(),
        revision: revision?,
        pathspecs: git_pathspecs(&restored_paths(verb, args)),
        is_replayed: verb == "rebase",
    })
}

/// Returns whether `hazard` edits, overwrites or deletes a `.gitignore`, and so may remove an
/// ignore rule.
fn rewrites_rules(hazard: &Hazard) -> bool {
    match &hazard.at_risk {
        Some(AtRisk::Written { path, .. } | AtRisk::Files { path, .. }) => {
            path.ends_with(".gitignore")
        }
        Some(AtRisk::CopiedOver { target, .. }) => target.ends_with(".gitignore"),
        _ => false,
    }
}

/// Returns the git revision, other than `HEAD`, whose files the git command `call` would write into
/// the working tree.
fn incoming_revision(verb: &str, call: &Call) -> Option<String> {
    let args = call.args;
    let first = |options_with_value| args.operands(options_with_value).first().copied();
    let named = match verb {
        "checkout" if args.iter().next() == Some("--") => None,
        "checkout" => first(NEW_BRANCH_OPTIONS),
        "switch" => first("-c -C --create --force-create"),
        "restore" => args.value("-s --source"),
        "reset" if args.has("--hard --merge --keep") => first(""),
        "merge" | "cherry-pick" => first("-m -s -X"),
        "rebase" => args.value("--onto").or(first("-s -X -x --exec")),
        "revert" => return Some(format!("{}^", first("-m")?)),
        // What the pull itself fetches cannot be known.
        "pull" => Some("@{upstream}"),
        _ => None,
    };
    match named? {
        "HEAD" | "." => None,
        "-" => Some("@{-1}".into()),
        name => Some(name.into()),
    }
}
