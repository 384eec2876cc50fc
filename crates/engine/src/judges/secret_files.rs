//! A workspace's secret files, in the patterns that each judge's program denies files by.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use globset::{Glob, GlobSet};
use judgectl_evidence::secrets::SECRET_FILE_GLOBS;

/// For Codex, whose globs match files only.
pub fn globs(workspace: &Path) -> impl Iterator<Item = String> {
    let workspace = globset::escape(&workspace.to_string_lossy());
    // Codex searches from the last folder before any special character, and 0.130 finds nothing
    // there unless the rest begins with `**`.
    let root = match workspace.find('[').and_then(|special| workspace[..special].rfind('/')) {
        Some(end) => format!("{}/**{}", &workspace[..end], &workspace[end..]),
        None => workspace,
    };
    SECRET_FILE_GLOBS.iter().map(move |glob| format!("{root}/{glob}"))
}

/// For Claude Code, where a pattern that matches a folder hides all that is in it.
///
/// So that `src/credentials/` stays readable, a pattern that matches a folder in or above the
/// workspace gives way to the paths of the files that it matches.
pub fn gitignore_patterns(workspace: &Path) -> Vec<String> {
    let names = SECRET_FILE_GLOBS.iter().map(|glob| Glob::new(glob.trim_start_matches("**/")));
    let names = names.collect::<Result<Vec<_>, _>>().and_then(GlobSet::new).expect("valid globs");
    // Claude Code ignores case.
    let matching = |name: &OsStr| names.matches(name.to_ascii_lowercase());

    let mut files = vec![Vec::<PathBuf>::new(); SECRET_FILE_GLOBS.len()];
    let mut folders: Vec<usize> = workspace.iter().flat_map(matching).collect();
    let mut walk = ignore::WalkBuilder::new(workspace);
    walk.standard_filters(false).filter_entry(|entry| entry.file_name() != ".git");
    for entry in walk.build().flatten() {
        for index in matching(entry.file_name()) {
            match entry.path().is_dir() {
                true => folders.push(index),
                false => files[index].push(entry.path().into()),
            }
        }
    }
    let patterns = SECRET_FILE_GLOBS.iter().zip(files).enumerate();
    let patterns = patterns.flat_map(|(index, (glob, files))| match folders.contains(&index) {
        true => files.iter().map(|file| exactly(file)).collect(),
        false => vec![format!("/{glob}")],
    });
    patterns.collect()
}

/// `?` stands in for what is special to a pattern, or to the rule around it.
fn exactly(file: &Path) -> String {
    file.to_string_lossy().replace(['*', '[', ']', '{', '}', '(', ')', '\\'], "?")
}
