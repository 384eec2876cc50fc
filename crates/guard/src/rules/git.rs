//! What git throws away or overwrites.

use std::path::PathBuf;

use super::FileEffect::{self, Edit, Leave};
use super::files::{each, moves};
use crate::Class::{DiscardChanges, ForcePush};
use crate::Standing::{self, Committed, Edited, Ignored, Untracked};
use crate::call::{Call, GIT_DIFF};
use crate::{Reading, Stake, paths};
use judgectl_shell::args::Args;
use judgectl_shell::word::is_literal;

/// Git's name for the whole repository.
const EVERYTHING: &[&str] = &[":/"];

/// Flags what the call would discard, and returns the files that it names.
pub fn read(call: &Call, text: &str, reading: &mut Reading) -> Vec<(FileEffect, PathBuf)> {
    let (options, rest) = call.args.split("-C -c --git-dir --work-tree --namespace");
    let Some((verb, args)) = rest.shift() else { return Vec::new() };
    let folders = options.0.windows(2).filter(|pair| pair[0] == "-C");
    let cwd = folders.fold(call.cwd.to_owned(), |cwd, pair| paths::resolve(&cwd, &pair[1]));
    let call = &Call { args, cwd: &cwd, ..*call };
    if args.has("-n --dry-run") && matches!(verb, "clean" | "rm" | "mv" | "push" | "filter-repo") {
        return Vec::new();
    }

    let is_here = paths::is_known(&cwd) && !options.has("--git-dir --work-tree");
    // What `mktemp` has just made holds nobody's work, but may share the repository's branches.
    let is_new = !paths::is_known(&cwd) && paths::is_scratch(&cwd, call.scene);
    for stake in
        discarded(verb, call, reading).into_iter().chain(moved_branch(verb, call).map(Some))
    {
        if is_new
            && matches!(stake, Some(Stake::Changes { .. } | Stake::Branch { target: Some(_), .. }))
        {
            continue;
        }
        let is_kept = matches!(&stake, Some(Stake::Changes { reach, .. }) if reach.is_empty());
        reading.flag_if_lost(DiscardChanges, text, stake.filter(|_| is_here || is_kept));
    }
    if let Some(stake) = in_submodules(verb, call) {
        reading.flag_if_lost(DiscardChanges, text, is_here.then_some(stake));
    }
    if verb == "push" && is_forced(args) {
        reading.flag(ForcePush, text);
    }
    match verb {
        "rm" if !args.has("--cached") => each(call, Leave, &args.operands("")),
        "mv" => moves(call),
        _ => each(call, Edit, &restored(verb, args)),
    }
}

/// `None` stands for what cannot be looked at beforehand.
fn discarded(verb: &str, call: &Call, reading: &mut Reading) -> Vec<Option<Stake>> {
    let (args, folder) = (call.args, || call.cwd.to_owned());
    let is_forced = args.has("-f --force");
    let earlier = &mut reading.earlier;
    // What `git add` is about to track goes the way of any tracked file.
    let edits: &[_] = if earlier.has_staged { &[Edited, Untracked] } else { &[Edited] };
    let branch = |name: &str| {
        is_literal(name).then(|| Stake::Branch {
            folder: folder(),
            name: name.into(),
            target: None,
        })
    };
    match verb {
        "add" => {
            earlier.has_staged = true;
            Vec::new()
        }
        "reset" if args.has("--hard --merge") => {
            let commits = |target: &str| {
                is_literal(target)
                    .then(|| Stake::Commits { folder: folder(), target: target.into() })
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
            let mut pathspecs = restored(verb, args);
            // The first word may be a branch or a file. A branch's name matches no file.
            if verb == "checkout" && args.after("--").is_none() {
                let first = args.operands(NEW_BRANCH).first().copied();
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
            vec![Some(Stake::Changes {
                folder: folder(),
                pathspecs: for_git(if named.is_empty() { &["."] } else { &named }),
                reach: reach.into(),
                spared: spared_by_clean(args),
            })]
        }
        // Unforced, git itself refuses to remove what is not committed.
        "rm" if !args.has("--cached") => {
            let swept = args.has("-r").then_some(Committed);
            let reach = if is_forced { [edits, swept.as_slice()].concat() } else { Vec::new() };
            vec![changes(call, &args.operands(""), &reach)]
        }
        "mv" if is_forced && let [_, target] = args.operands("")[..] => {
            vec![Some(Stake::Files { path: call.path(target), is_recursive: false })]
        }
        "stash" if args.subcommand("drop|clear").is_some() => {
            earlier.unstashed += 1;
            let is_top = matches!(args.operands("")[..], ["drop"] | ["drop", "0" | "stash@{0}"]);
            let newest = if is_top { earlier.unstashed } else { usize::MAX };
            let old = Some(Stake::Stash { folder: folder(), newest });
            std::mem::take(&mut earlier.stashed).into_iter().chain([old]).collect()
        }
        "stash" if args.subcommand("pop|branch").is_some() => {
            earlier.unstashed += usize::from(earlier.stashed.pop().is_none());
            Vec::new()
        }
        "stash" if args.subcommand("list|show|apply|create|store").is_none() => {
            let untracked = args.has("-u -a --include-untracked --all").then_some(Untracked);
            let ignored = args.has("-a --all").then_some(Ignored);
            let reach = [edits, untracked.as_slice(), ignored.as_slice()].concat();
            let named = args.subcommand("push").or(args.after("--"));
            let named = named.map(|rest| rest.operands("-m --message")).filter(|it| !it.is_empty());
            earlier.stashed.push(changes(call, named.as_deref().unwrap_or(EVERYTHING), &reach));
            vec![changes(call, EVERYTHING, &[])]
        }
        "branch" if args.has("-D") || args.has("-d --delete") && is_forced => {
            args.operands("").into_iter().map(branch).collect()
        }
        "worktree" if is_forced && let Some(rest) = args.subcommand("remove") => {
            let removed = |word| {
                let cwd = &call.path(word);
                let all =
                    changes(&Call { cwd, ..*call }, EVERYTHING, &[Edited, Untracked, Ignored]);
                // Git also knows a worktree by the end of its path alone.
                all.filter(|_| word.contains('/') && paths::is_known(cwd))
            };
            rest.operands("").into_iter().map(removed).collect()
        }
        "filter-repo" | "filter-branch" if !args.has("--analyze --version") => vec![None],
        "update-ref" if args.has("-d --stdin") => vec![None],
        "fetch" | "pull" => {
            let refspecs =
                args.operands("").into_iter().filter(|it| is_forced || it.starts_with('+'));
            let local = refspecs.filter_map(|refspec| Some(refspec.split_once(':')?.1));
            local.map(|name| branch(name.trim_start_matches("refs/heads/"))).collect()
        }
        "reflog" if args.subcommand("expire|delete|drop").is_some() => vec![None],
        _ => Vec::new(),
    }
}

/// A branch that is made anew although one of its name may exist.
fn moved_branch(verb: &str, call: &Call) -> Option<Stake> {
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
    // A name that is made up at run time is a new one.
    is_literal(name).then(|| Stake::Branch {
        folder: call.cwd.into(),
        name: name.into(),
        target: Some(target.unwrap_or("HEAD").into()),
    })
}

/// Git goes into submodules only when it is told to.
fn in_submodules(verb: &str, call: &Call) -> Option<Stake> {
    let (args, is_forced) = (call.args, call.args.has("-f --force"));
    let (named, reach) = match (verb, &args.operands("-j --jobs --depth")[..]) {
        ("submodule", ["update", named @ ..]) if is_forced => (named.to_vec(), vec![Edited]),
        ("submodule", ["deinit", named @ ..]) | ("rm", named)
            if is_forced && !args.has("--cached") =>
        {
            (named.to_vec(), vec![Edited, Untracked, Ignored])
        }
        ("reset" | "checkout" | "switch", _)
            if args.has("--recurse-submodules") && (is_forced || args.has("--hard")) =>
        {
            (Vec::new(), vec![Edited])
        }
        _ => return None,
    };
    Some(Stake::Submodules { folder: call.cwd.into(), pathspecs: for_git(&named), reach })
}

/// Whether it ends `git diff | git apply -R`, which is `git restore` by another way.
pub fn reverses_own_diff(call: &Call) -> bool {
    (call.matches("git apply") || call.is("patch"))
        && call.stdin == GIT_DIFF
        && call.args.has("-R --reverse")
        && !call.args.has("--cached --check --dry-run")
}

pub fn all_edits(call: &Call) -> Option<Stake> {
    changes(call, EVERYTHING, &[Edited]).filter(|_| paths::is_known(call.cwd))
}

/// The patterns of `git clean -e`. With `-X` it removes those files instead.
fn spared_by_clean(args: Args) -> Vec<String> {
    let is_usable = |pattern: &&str| !args.has("-X") && is_literal(pattern);
    let value_at = |start: usize| {
        let (option, rest) = (Args(&args.0[start..=start]), Args(&args.0[start..]));
        option.has("-e --exclude").then(|| rest.value("-e --exclude"))?
    };
    let patterns = (0..args.0.len()).filter_map(value_at).filter(is_usable);
    patterns.map(String::from).collect()
}

fn changes(call: &Call, pathspecs: &[&str], reach: &[Standing]) -> Option<Stake> {
    Some(Stake::Changes {
        folder: call.cwd.into(),
        pathspecs: for_git(pathspecs),
        reach: reach.into(),
        spared: Vec::new(),
    })
}

/// A list that is made at run time may hold anything.
fn for_git(pathspecs: &[&str]) -> Vec<String> {
    let is_known = !pathspecs.is_empty() && pathspecs.iter().all(|it| is_literal(it));
    let pathspecs = if is_known { pathspecs } else { EVERYTHING };
    pathspecs.iter().map(|it| it.replace("/**/", "/*")).collect()
}

fn is_forced(args: Args) -> bool {
    let rewrites = |refspec: &&str| refspec.len() > 1 && refspec.starts_with(['+', ':']);
    args.has("-f -d --force --force-with-lease --mirror --delete --prune")
        || args.operands("-o --push-option").iter().any(rewrites)
}

const NEW_BRANCH: &str = "-b -B --orphan";

/// The paths whose working copies are plainly replaced.
fn restored<'a>(verb: &str, args: Args<'a>) -> Vec<&'a str> {
    match verb {
        "restore" if !args.has("-S --staged") || args.has("-W --worktree") => {
            args.operands("-s --source")
        }
        "checkout" => args.after("--").map(|paths| paths.iter().collect()).unwrap_or_else(|| {
            let mut operands = args.operands(NEW_BRANCH);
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
