//! Works out which ignored files a git command puts at risk. Git takes all of them for expendable.

use super::{NEW_BRANCH_OPTIONS, git_pathspecs, restored_paths};
use crate::call::Call;
use crate::{AtRisk, Classification};
use judgectl_shell::word::is_literal;

/// Returns the ignored files that the git subcommand `verb` may overwrite or delete on the side.
pub fn at_risk(verb: &str, call: &Call, reading: &mut Classification) -> Option<AtRisk> {
    let revision = incoming_revision(verb, call);
    let earlier = &mut reading.earlier;
    earlier.has_replaced_files |= revision.is_some() || verb == "stash";
    let may_have_other_rules = earlier.has_replaced_files
        || reading.writes.iter().any(|path| path.ends_with(".gitignore"));
    let everything = || AtRisk::Exposed { path: call.scene.workspace.into() };
    match verb {
        // The disk cannot show which files will be ignored by then.
        "clean" if may_have_other_rules => Some(everything()),
        // A folder that leaves a sparse checkout takes its ignored files with it.
        "sparse-checkout" if call.args.subcommand("set|init|reapply").is_some() => {
            Some(everything())
        }
        _ => revision.map(|revision| AtRisk::Incoming {
            folder: call.cwd.into(),
            revision: revision.into(),
            pathspecs: git_pathspecs(&restored_paths(verb, call.args)),
        }),
    }
}

/// Returns the revision, other than `HEAD`, whose files the call would write, if its name is known.
fn incoming_revision<'a>(verb: &str, call: &Call<'a>) -> Option<&'a str> {
    let args = call.args;
    let first = |options_with_value| args.operands(options_with_value).first().copied();
    let named = match verb {
        "checkout" if args.iter().next() == Some("--") => None,
        "checkout" => first(NEW_BRANCH_OPTIONS),
        "switch" => first("-c -C --create --force-create"),
        "restore" => args.value("-s --source"),
        "reset" if args.has("--hard --merge --keep") => first(""),
        "merge" | "cherry-pick" => first("-m -s -X"),
        "rebase" => args.value("--onto").or(first("-s -X -x")),
        // What the pull itself fetches cannot be known.
        "pull" => Some("@{upstream}"),
        _ => None,
    };
    let named = named.map(|name| if name == "-" { "@{-1}" } else { name });
    named.filter(|name| is_literal(name) && !["HEAD", "."].contains(name))
}
