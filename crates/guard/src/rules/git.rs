//! Works out what a git command discards or overwrites.

mod ignored_files;
mod stash;

use std::path::PathBuf;

use super::FileEffect::{self, Edit, MoveAway};
use super::files::{each, moves};
use crate::Class::{DiscardChanges, ForcePush};
use crate::GitStatus::{self, Committed, Edited, Ignored, Untracked};
use crate::call::{Call, GIT_DIFF};
use crate::{AtRisk, Classification, paths};
use judgectl_shell::args::Args;
use judgectl_shell::word::is_literal;

/// The git pathspec that matches the whole repository.
const EVERYTHING: &[&str] = &[":/"];

/// Adds the irreversible steps of a git command to the classification `reading`, and returns the
/// command's effects on the files that it names.
pub fn read(call: &Call, text: &str, reading: &mut Classification) -> Vec<(FileEffect, PathBuf)> {
    let (options, rest) = call.args.split("-C -c --git-dir --work-tree --namespace");
    let Some((verb, args)) = rest.shift() else { return Vec::new() };
    let folders = options.0.windows(2).filter(|pair| pair[0] == "-C");
    let cwd = folders.fold(call.cwd.to_owned(), |cwd, pair| paths::resolve(&cwd, &pair[1]));
    let call = &Call { args, cwd: &cwd, ..*call };
    if args.has("-n --dry-run") && matches!(verb, "clean" | "rm" | "mv" | "push" | "filter-repo") {
        return Vec::new();
    }

    let is_known_repository = paths::is_known(&cwd) && !options.has("--git-dir --work-tree");
    // A folder that `mktemp` has just made contains nobody's work, but may share the repository's
    // branches.
    let is_new_temp_folder = !paths::is_known(&cwd) && paths::is_scratch(&cwd, call.scene);
    for at_risk in
        discarded(verb, call, reading).into_iter().chain(moved_branch(verb, call).map(Some))
    {
        if is_new_temp_folder
            && matches!(
                at_risk,
                Some(AtRisk::Changes { .. } | AtRisk::Branch { target: Some(_), .. })
            )
        {
            continue;
        }
        // These steps leave the content in git or in the folder, so they never ask on suspicion.
        let is_kept = match &at_risk {
            Some(AtRisk::Changes { reach, .. }) => reach.is_empty(),
            Some(AtRisk::Unstash { .. }) if !is_known_repository => continue,
            _ => false,
        };
        reading.flag_if_lost(
            DiscardChanges,
            text,
            at_risk.filter(|_| is_known_repository || is_kept),
        );
    }
    if let Some(at_risk) = in_submodules(verb, call)
        && (is_known_repository || args.has("-f --force --hard"))
    {
        reading.flag_if_lost(DiscardChanges, text, is_known_repository.then_some(at_risk));
    }
    if is_known_repository && let Some(at_risk) = ignored_files::at_risk(verb, call, reading) {
        reading.flag_if_lost(DiscardChanges, text, Some(at_risk));
    }
    if verb == "push" && is_forced_push(args) {
        reading.flag(ForcePush, text);
    }
    match verb {
        "rm" if !args.has("--cached") => each(call, MoveAway, &args.operands("")),
        "mv" => moves(call),
        _ => each(call, Edit, &restored_paths(verb, args)),
    }
}

/// Returns the data that the git subcommand `verb` would discard. A `None` entry stands for a loss
/// that cannot be inspected in advance.
fn discarded(verb: &str, call: &Call, reading: &mut Classification) -> Vec<Option<AtRisk>> {
    let args = call.args;
    let folder = || call.cwd.to_owned();
    let is_forced = args.has("-f --force");
    let earlier = &mut reading.earlier;
    // After a `git add` in the same script, untracked files may be discarded like tracked ones.
    let edits: &[_] = if earlier.has_staged { &[Edited, Untracked] } else { &[Edited] };
    let branch = |name: &str| {
        is_literal(name).then(|| AtRisk::Branch {
            folder: folder(),
            name: name.into(),
            target: None,
        })
    };
    earlier.has_cleaned |=
        earlier.stashed.is_empty() && matches!(verb, "commit" | "reset" | "restore" | "checkout");
    match verb {
        "add" => {
            earlier.has_staged = true;
            Vec::new()
        }
        "reset" if args.has("--hard --merge") => {
            let commits = |target: &str| {
                is_literal(target)
                    .then(|| AtRisk::Commits { folder: folder(), target: target.into() })
            };
            let left = args.operands("").into_iter().map(commits);
            [changes(call, EVERYTHING, edits)].into_iter().chain(left).collect()
        }
        "checkout" | "switch" if is_forced || args.has("--discard-changes") => {
            vec![changes(call, EVERYTHING, edits)]
        }
        "checkout" | "restore" if args.has("--pathspec-from-file") => {
            vec![changes(call, EVERYTHING, edits)]
        }
        "checkout" | "restore" => {
            let mut pathspecs = restored_paths(verb, args);
            // The first word may be a branch or a file. A branch's name matches no file.
            if verb == "checkout" && args.after("--").is_none() {
                let first = args.operands(NEW_BRANCH_OPTIONS).first().copied();
                pathspecs.extend(first.filter(|word| is_literal(word) && *word != "-"));
            }
            Vec::from_iter((!pathspecs.is_empty()).then(|| changes(call, &pathspecs, edits)))
        }
        "checkout-index" if is_forced => vec![changes(call, EVERYTHING, edits)],
        "read-tree" if args.has("-u") && args.has("--reset") => {
            vec![changes(call, EVERYTHING, edits)]
        }
        "clean" => {
            let reach: &[_] = match (args.has("-X"), args.has("-x")) {
                (true, _) => &[Ignored],
                (_, true) => &[Untracked, Ignored],
                _ => &[Untracked],
            };
            let named = args.operands("-e --exclude");
            vec![Some(AtRisk::Changes {
                folder: folder(),
                pathspecs: git_pathspecs(if named.is_empty() { &["."] } else { &named }),
                reach: reach.into(),
                spared: spared_by_clean(args),
            })]
        }
        // Without `--force`, git itself refuses to remove uncommitted changes.
        "rm" if !args.has("--cached") => {
            let committed = args.has("-r").then_some(Committed);
            let reach = if is_forced { [edits, committed.as_slice()].concat() } else { Vec::new() };
            vec![changes(call, &args.operands(""), &reach)]
        }
        "mv" if is_forced && let [_, target] = args.operands("")[..] => {
            vec![Some(AtRisk::Files { path: call.path(target), is_recursive: false })]
        }
        "stash" => stash::discarded(call, edits, earlier),
        "branch" if args.has("-D") || args.has("-d --delete") && is_forced => {
            args.operands("").into_iter().map(branch).collect()
        }
        "worktree" if let Some(rest) = args.subcommand("remove") => {
            // Git removes ignored files even without `--force`.
            let reach: &[_] = if is_forced { &[Edited, Untracked, Ignored] } else { &[Ignored] };
            let removed = |word| {
                let cwd = &call.path(word);
                // Git also knows a worktree by the end of its path alone.
                let is_known = word.contains('/') && paths::is_known(cwd);
                changes(&Call { cwd, ..*call }, EVERYTHING, reach).filter(|_| is_known)
            };
            let all = rest.operands("").into_iter().map(removed);
            all.filter(|at_risk| is_forced || at_risk.is_some()).collect()
        }
        "filter-repo" | "filter-branch" if !args.has("--analyze --version") => vec![None],
        "update-ref" if args.has("-d --stdin") => vec![None],
        "fetch" | "pull" => {
            let refspecs = args
                .operands("")
                .into_iter()
                .filter(|refspec| is_forced || refspec.starts_with('+'));
            let local = refspecs.filter_map(|refspec| Some(refspec.split_once(':')?.1));
            local.map(|name| branch(name.trim_start_matches("refs/heads/"))).collect()
        }
        "reflog" if args.subcommand("expire|delete|drop").is_some() => vec![None],
        _ => Vec::new(),
    }
}

/// Returns the branch that a git call force-creates or resets, which overwrites any existing branch
/// of that name.
fn moved_branch(verb: &str, call: &Call) -> Option<AtRisk> {
    let args = call.args;
    let is_forced = args.has("-f --force") && !args.has("-d -D --delete");
    let renames = args.has("-M -C") || is_forced && args.has("-m -c --move --copy");
    let valued = match verb {
        "branch" => "",
        "update-ref" => "-m",
        _ => "-B -C --force-create",
    };
    let (name, target) = match (verb, &args.operands(valued)[..]) {
        ("checkout" | "switch", start) | ("worktree", ["add", _, start @ ..]) => {
            (args.value(valued)?, start.first().copied())
        }
        ("branch", [start @ .., name]) if renames => (*name, start.first().copied()),
        ("branch", [name, start @ ..]) if is_forced => (*name, start.first().copied()),
        ("update-ref", [name, target, ..]) => (name.strip_prefix("refs/heads/")?, Some(*target)),
        _ => return None,
    };
    // A branch name that is generated at run time is assumed to be new.
    is_literal(name).then(|| AtRisk::Branch {
        folder: call.cwd.into(),
        name: name.into(),
        target: Some(target.unwrap_or("HEAD").into()),
    })
}

/// Returns the changes inside submodules that a git call would discard. Git touches submodules only
/// when the command asks for that.
fn in_submodules(verb: &str, call: &Call) -> Option<AtRisk> {
    let args = call.args;
    let is_forced = args.has("-f --force");
    let (named, reach) = match (verb, &args.operands("-j --jobs --depth")[..]) {
        ("submodule", ["update", named @ ..]) if is_forced => (named.to_vec(), vec![Edited]),
        // Git removes ignored files even without `--force`.
        ("submodule", ["deinit", named @ ..]) | ("rm", named) if !args.has("--cached") => {
            let reach: &[_] = if is_forced { &[Edited, Untracked, Ignored] } else { &[Ignored] };
            (named.to_vec(), reach.to_vec())
        }
        ("reset" | "checkout" | "switch", _)
            if args.has("--recurse-submodules") && (is_forced || args.has("--hard")) =>
        {
            (Vec::new(), vec![Edited])
        }
        _ => return None,
    };
    Some(AtRisk::Submodules { folder: call.cwd.into(), pathspecs: git_pathspecs(&named), reach })
}

/// Returns whether `call` is the last command of `git diff | git apply -R`, which discards changes
/// just as `git restore` does.
pub fn reverses_own_diff(call: &Call) -> bool {
    (call.matches("git apply") || call.is("patch"))
        && call.stdin == GIT_DIFF
        && call.args.has("-R --reverse")
        && !call.args.has("--cached --check --dry-run")
}

pub fn all_edits(call: &Call) -> Option<AtRisk> {
    changes(call, EVERYTHING, &[Edited]).filter(|_| paths::is_known(call.cwd))
}

/// Returns the patterns of the files that `git clean -e` keeps. The list is empty with `-X`, which
/// removes those files instead.
fn spared_by_clean(args: Args) -> Vec<String> {
    let is_usable = |pattern: &&str| !args.has("-X") && is_literal(pattern);
    let value_at = |start: usize| {
        let option = Args(&args.0[start..=start]);
        let rest = Args(&args.0[start..]);
        option.has("-e --exclude").then(|| rest.value("-e --exclude"))?
    };
    let patterns = (0..args.0.len()).filter_map(value_at).filter(is_usable);
    patterns.map(String::from).collect()
}

fn changes(call: &Call, pathspecs: &[&str], reach: &[GitStatus]) -> Option<AtRisk> {
    Some(AtRisk::Changes {
        folder: call.cwd.into(),
        pathspecs: git_pathspecs(pathspecs),
        reach: reach.into(),
        spared: Vec::new(),
    })
}

/// Converts shell words to git pathspecs. If there are none, or one is unknown until run time, the
/// result matches the whole repository.
fn git_pathspecs(pathspecs: &[&str]) -> Vec<String> {
    let is_known = !pathspecs.is_empty() && pathspecs.iter().all(|pathspec| is_literal(pathspec));
    let pathspecs = if is_known { pathspecs } else { EVERYTHING };
    pathspecs.iter().map(|pathspec| pathspec.replace("/**/", "/*")).collect()
}

fn is_forced_push(args: Args) -> bool {
    let rewrites = |refspec: &&str| refspec.len() > 1 && refspec.starts_with(['+', ':']);
    args.has("-f -d --force --force-with-lease --mirror --delete --prune")
        || args.operands("-o --push-option").iter().any(rewrites)
}

const NEW_BRANCH_OPTIONS: &str = "-b -B --orphan";

/// Returns the paths whose working copies `git restore` or `git checkout` visibly overwrites.
fn restored_paths<'a>(verb: &str, args: Args<'a>) -> Vec<&'a str> {
    match verb {
        "restore" if !args.has("-S --staged") || args.has("-W --worktree") => {
            args.operands("-s --source")
        }
        "checkout" => args.after("--").map(|paths| paths.iter().collect()).unwrap_or_else(|| {
            let mut operands = args.operands(NEW_BRANCH_OPTIONS);
            // The first operand is a revision, unless no revision could be spelt so.
            let is_path =
                |word: &str| word.starts_with(['.', '/', ':', '*']) || word.ends_with('/');
            if operands.first().is_some_and(|first| !is_path(first)) {
                operands.remove(0);
            }
            operands
        }),
        _ => Vec::new(),
    }
}
