//! Works out which files a call writes or removes.

use std::path::PathBuf;

use super::FileEffect::{self, Append, Edit, MoveAway, Receive, Remove, RemoveTree, Replace, Wipe};
use super::is_worth_inspecting;
use crate::call::Call;
use crate::{AtRisk, paths};
use judgectl_shell::args::Args;
use judgectl_shell::word::{UNKNOWN, basename};

const RSYNC_OPTIONS_WITH_VALUE: &str =
    "-e -f --exclude --exclude-from --include --filter --rsh --chmod";

pub fn effects(call: &Call) -> Vec<(FileEffect, PathBuf)> {
    let args = call.args;
    let each = |effect, words: &[&str]| each(call, effect, words);
    match call.program {
        "rm" | "unlink" | "shred" => {
            let recursive = args.has("-r -R --r*");
            // A plain `rm` that gets its arguments from `find` also removes a whole tree.
            let effect =
                |word: &str| if recursive || word.contains("/**/") { RemoveTree } else { Remove };
            args.operands("").iter().flat_map(|word| each(effect(word), &[word])).collect()
        }
        "rimraf" | "del-cli" => each(RemoveTree, &args.operands("")),
        "find" if args.iter().any(|arg| arg == "-delete") => {
            call.find_globs().iter().map(|glob| (RemoveTree, call.path(glob))).collect()
        }
        "rsync" if !args.has("-n --dry-run") => match args.operands(RSYNC_OPTIONS_WITH_VALUE)[..] {
            [_, .., target] if args.has("--del --delete*") => {
                each(RemoveTree, &[if target.contains(':') { UNKNOWN } else { target }])
            }
            [_, .., target] if !target.contains(':') => copy_destinations(call),
            _ => Vec::new(),
        },
        "mv" => moves(call),
        "cp" if let ["/dev/null", target] = args.operands("")[..] => each(Wipe, &[target]),
        "cp" | "ln" | "install" => copy_destinations(call),
        "tee" | "sponge" if args.has("-a --append") => each(Append, &args.operands("")),
        "tee" | "sponge" => each(Replace, &args.operands("")),
        "truncate" => {
            let effect = if args.value("-s --size") == Some("0") { Wipe } else { Replace };
            each(effect, &args.operands("-s -r --size --reference"))
        }
        "sed" | "gsed" if args.has("-i -I --in-place") => {
            each(Edit, &edited_files(args, "-e -f --expression --file"))
        }
        "perl" | "ruby" if args.iter().any(is_in_place) => each(Edit, &edited_files(args, "-e -E")),
        "dd" => each(Replace, &Vec::from_iter(args.iter().filter_map(|a| a.strip_prefix("of=")))),
        "sort" | "curl" => each(Replace, args.value("-o --output").as_slice()),
        "tar" | "gtar" | "bsdtar" if is_extraction(args) => unpacked(call, "-C --directory"),
        "unzip" if args.has("-o") => unpacked(call, "-d"),
        "wget" => each(Replace, args.value("-O --output-document").as_slice()),
        _ => Vec::new(),
    }
}

fn is_extraction(tar: Args) -> bool {
    let has_old_form =
        tar.iter().next().is_some_and(|first| !first.starts_with('-') && first.contains('x'));
    (has_old_form || tar.has("-x --extract --get")) && !tar.has("--keep-old-files --to-stdout")
}

/// Returns the effect of unpacking an archive into the folder that one of the `options` names.
fn unpacked(call: &Call, options: &str) -> Vec<(FileEffect, PathBuf)> {
    vec![(FileEffect::Unpack, call.path(call.args.value(options).unwrap_or(".")))]
}

const TARGET_OPTIONS: &str = "-t --target-directory";

pub fn each(call: &Call, effect: FileEffect, words: &[&str]) -> Vec<(FileEffect, PathBuf)> {
    let files = words.iter().filter(|word| !matches!(**word, "" | "-"));
    files.map(|word| (effect, call.path(word))).collect()
}

pub fn moves(call: &Call) -> Vec<(FileEffect, PathBuf)> {
    let sources = sources_and_target(call).map(|(sources, _)| sources).unwrap_or_default();
    [each(call, MoveAway, &sources), copy_destinations(call)].concat()
}

/// Returns the source paths and the target path of a copy or move command, such as `cp` or `mv`.
fn sources_and_target<'a>(call: &Call<'a>) -> Option<(Vec<&'a str>, &'a str)> {
    let (options_with_value, folder) = match call.program {
        "rsync" => (RSYNC_OPTIONS_WITH_VALUE, None),
        _ => ("-t -S -m -o -g --target-directory", call.args.value(TARGET_OPTIONS)),
    };
    let mut sources = call.args.operands(options_with_value);
    let target = folder.or_else(|| sources.pop())?;
    Some((sources, target))
}

/// Returns the files that a copy or move command may overwrite. `earlier` lists the paths that the
/// script's earlier commands write.
pub fn copied_over(call: &Call, earlier: &[PathBuf]) -> Vec<AtRisk> {
    let Some((sources, target)) = sources_and_target(call) else { return Vec::new() };
    let target = call.path(target);
    if !is_worth_inspecting(&target, call.scene) {
        return Vec::new();
    }
    let at_risk = |source: &str| AtRisk::CopiedOver {
        source: call.path(source),
        target: target.clone(),
        is_merged: basename(source) == "."
            || match call.program {
                "rsync" => source.ends_with('/'),
                _ => call.args.has("-T --no-target-directory"),
            },
    };
    // What the script has yet to write among the sources cannot be seen on the disk.
    let is_written = |source: &&str| {
        let source = call.path(source);
        earlier.iter().any(|write| *write != source && paths::may_contain(&source, write))
    };
    let unseen = sources.iter().any(is_written).then(|| AtRisk::Exposed { path: target.clone() });
    sources.into_iter().map(at_risk).chain(unseen).collect()
}

/// Returns the files that a copy or move writes. The file system is not consulted, so only the
/// command line can show that the target is a folder.
fn copy_destinations(call: &Call) -> Vec<(FileEffect, PathBuf)> {
    let Some((sources, target)) = sources_and_target(call) else { return Vec::new() };
    let path = call.path(target);
    let is_folder = !call.is("rsync") && call.args.has(TARGET_OPTIONS)
        || sources.len() > 1
        || target.ends_with('/')
        || call.cwd.starts_with(&path)
        || call.scene.temp == path;
    let effect = if call.args.has("-n --no-clobber --ignore-existing") { Append } else { Receive };
    if !is_folder {
        return vec![(effect, path)];
    }
    let destination = |source| call.path(&format!("{target}/{}", basename(source)));
    sources.into_iter().map(|source| (effect, destination(source))).collect()
}

/// Returns the files that an in-place editor such as `sed -i` changes. The editor's first operand
/// is its script rather than a file, unless one of the options listed in `script` supplies the
/// script.
fn edited_files<'a>(args: Args<'a>, script: &str) -> Vec<&'a str> {
    // BSD's `sed -i ''` adds an empty operand.
    let operands = args.operands(script).into_iter().filter(|operand| !operand.is_empty());
    operands.skip(usize::from(!args.has(script))).collect()
}

/// Returns whether `arg` turns on in-place editing in Perl or Ruby, as `-pi.bak` does. `-Mstrict`
/// and `-Ilib` do not.
fn is_in_place(arg: &str) -> bool {
    let is_switch = |c: char| c.is_ascii_digit() || "alnpw".contains(c);
    arg.strip_prefix('-').is_some_and(|rest| rest.trim_start_matches(is_switch).starts_with('i'))
}
