//! What git throws away or overwrites.

use std::path::PathBuf;

use super::FileEffect::{self, Remove, Write};
use super::files::{each, moves};
use crate::Class::{self, DiscardChanges, ForcePush};
use crate::call::Call;
use crate::paths;
use judgectl_shell::args::Args;
use judgectl_shell::word::UNKNOWN;

pub fn read(call: &Call) -> (Option<Class>, Vec<(FileEffect, PathBuf)>) {
    let (options, rest) = call.args.split("-C -c --git-dir --work-tree --namespace");
    let Some((verb, args)) = rest.shift() else { return (None, Vec::new()) };
    let folders = options.0.windows(2).filter(|pair| pair[0] == "-C");
    let cwd = folders.fold(call.cwd.to_owned(), |cwd, pair| paths::resolve(&cwd, &pair[1]));
    let call = &Call { args, cwd: &cwd, ..*call };

    let dry = args.has("-n --dry-run");
    let restored = restored(verb, args);
    // Restoring a file by its name is routine. A folder, or a list made at run time, may hold anything.
    let is_sweeping = |spec: &&str| {
        let path = call.path(spec);
        spec.ends_with('/') && !paths::is_disposable(&path, call.scene)
            || spec.starts_with(UNKNOWN)
            || *spec == ":/"
            || path == cwd.join("*")
            || paths::holds(&path, &cwd)
    };
    let discards = match verb {
        "reset" => args.has("--hard"),
        "clean" => !dry,
        "checkout" | "switch" if args.has("-f --force --discard-changes") => true,
        "stash" => args.subcommand("clear").is_some(),
        "worktree" => args.subcommand("remove").is_some() && args.has("-f --force"),
        _ => restored.iter().any(is_sweeping),
    };
    let forces = verb == "push" && !dry && is_forced(args);
    let effects = match verb {
        "rm" if !dry && !args.has("--cached") => each(call, Remove, &args.operands("")),
        "mv" if !dry => moves(call),
        _ => each(call, Write, &restored),
    };
    (discards.then_some(DiscardChanges).or(forces.then_some(ForcePush)), effects)
}

fn is_forced(args: Args) -> bool {
    let rewrites = |refspec: &&str| refspec.len() > 1 && refspec.starts_with(['+', ':']);
    args.has("-f -d --force --force-with-lease --mirror --delete --prune")
        || args.operands("-o --push-option").iter().any(rewrites)
}

/// The paths whose working copies are replaced.
fn restored<'a>(verb: &str, args: Args<'a>) -> Vec<&'a str> {
    match verb {
        "restore" if !args.has("-S --staged") || args.has("-W --worktree") => {
            args.operands("-s --source")
        }
        "checkout" => args.after("--").map(|paths| paths.iter().collect()).unwrap_or_else(|| {
            let mut operands = args.operands("-b -B --orphan");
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
