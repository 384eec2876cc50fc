//! Classifies paths by their names alone. Paths use `/` as the separator.
//!
//! A name may order evidence or add scrutiny. It never hides a change by itself.

use crate::text::{among, file_name};

const SOURCE_EXTENSIONS: &str = "asm astro bash c cc cjs clj cljs cpp cr cs cts cu cxx d dart el elm \
    erl ex exs f90 fish fs go groovy h hh hpp hrl hs java jl js jsx kt kts lisp lua m mjs ml mli mm mts \
    nim php pl pm ps1 py pyi pyx r rb rkt rs scala scm sh sol sql svelte swift tcl ts tsx v vb vue zig zsh";
const SOURCE_FOLDERS: &str = "app cmd internal lib pkg src test tests";

/// The names of folders that only tools write to.
#[rustfmt::skip]
const OUTPUT: &[&str] = &[
    ".cache", ".gradle", ".mypy_cache", ".next", ".nuxt", ".nyc_output", ".pytest_cache",
    ".ruff_cache", ".tox", ".turbo", ".venv", "__pycache__", "htmlcov", "node_modules", "venv",
];
/// Folder names that mean tool output, except under a source folder, where they name a module.
const OUTPUT_OR_MODULE: &[&str] = &["coverage", "target"];
/// Folder names that usually mean build output, although some projects keep their own files there.
const PERHAPS_OUTPUT: &str = "_build build dist out";
/// Name patterns of other files and folders that tools generate.
const TOOL_ARTIFACTS: &str = "cmake-build-* DerivedData .build .dart_tool .eggs .hypothesis \
    .parcel-cache .svelte-kit .vite .zig-cache zig-out playwright-report test-results *.egg-info \
    *.pyc *.pyo *.o *.class *.tsbuildinfo .coverage .eslintcache .DS_Store";
const LOCK_FILES: &str = "*.lock *-lock.json *-lock.yaml *.lockb";
const GENERATED: &str = "*go.sum npm-shrinkwrap.json *.min.js *.min.css *.js.map *.css.map *.pb.go \
    *_pb2.py *.tsbuildinfo";

/// Returns whether `path` has the extension of a source file in any common programming language.
pub fn is_source(path: &str) -> bool {
    among(SOURCE_EXTENSIONS, &extension(path).to_ascii_lowercase())
}

/// Returns whether `path` is source code, a web page, a style sheet or a build recipe, so that its
/// behaviour shows only when it is run.
pub fn is_runnable(path: &str) -> bool {
    is_source(path)
        || among("css htm html ipynb less sass scss", &extension(path).to_ascii_lowercase())
        || among("Justfile Makefile justfile", file_name(path))
}

pub fn is_picture(path: &str) -> bool {
    among("gif jpeg jpg png webp", &extension(path).to_ascii_lowercase())
}

/// Returns whether a folder name or a word in `path` marks the file as part of the tests.
pub fn is_test(path: &str) -> bool {
    let name = file_name(path);
    let mut words = path.split(['/', '.', '_', '-']).map(str::to_ascii_lowercase);
    words.any(|word| among("test tests spec specs e2e cy conftest", &word))
        || ["Test.", "Tests.", "Spec."].iter().any(|end| name.contains(end))
}

/// Returns whether `path` is named like a file of data, fixtures or recorded output.
pub fn is_data(path: &str) -> bool {
    among("csv json jsonl log ndjson svg tsv xml", extension(path))
        || is_snapshot(path)
        || !is_source(path) && path.split('/').any(|part| among("fixtures testdata", part))
}

/// Returns whether `path` is a test snapshot: expected output that the test runner can regenerate.
pub fn is_snapshot(path: &str) -> bool {
    let mut folders = path.split('/').rev().skip(1);
    file_name(path).split('.').skip(1).any(|part| among("ambr approved golden snap verified", part))
        || is_test(path)
            && !is_source(path)
            && folders.any(|folder| folder.contains("snapshots") || folder == "golden")
}

/// Returns whether `path` is documentation or a similar file that cannot affect test results.
pub fn is_docs(path: &str) -> bool {
    let name = file_name(path).to_ascii_lowercase();
    let (stem, extension) = name.rsplit_once('.').unwrap_or((&name, ""));
    matches!(extension, "md" | "mdx" | "markdown" | "rst" | "adoc" | "gitignore")
        || matches!(extension, "" | "txt")
            && matches!(stem, "readme" | "license" | "changelog" | "notes")
}

/// Returns whether `path` is named like a generated file, such as a lock file. A "generated"
/// comment in the file does not count, since an agent could add one to hide a change.
pub fn is_generated(path: &str) -> bool {
    [LOCK_FILES, GENERATED].iter().any(|names| matches_any(names, file_name(path)))
}

/// Returns whether `folder` has a name that only tools use, such as `node_modules`.
pub fn is_tool_folder(folder: &str) -> bool {
    OUTPUT.contains(&file_name(folder))
}

/// Returns whether `folder` itself is named like a folder of dependencies, caches or compiler
/// output.
pub fn is_output_folder(folder: &str) -> bool {
    let (above, name) = folder.rsplit_once('/').unwrap_or(("", folder));
    OUTPUT.contains(&name)
        || OUTPUT_OR_MODULE.contains(&name)
            && !above.split('/').any(|part| among(SOURCE_FOLDERS, part))
}

/// Returns whether `path` is an [output folder](is_output_folder) or is inside one.
pub fn is_build_output(path: &str) -> bool {
    with_parents(path).any(is_output_folder)
}

/// Returns whether `path` is inside a folder that is named like build output, including ambiguous
/// names such as `dist`. This alone is never a reason to exclude the file.
pub fn is_in_output_folder(path: &str) -> bool {
    let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
    with_parents(folder).any(|parent| is_output_folder(parent) || is_perhaps_output(parent))
}

/// Returns whether `folder` has a name such as `dist`, which usually but not always means build
/// output.
fn is_perhaps_output(folder: &str) -> bool {
    let (above, name) = folder.rsplit_once('/').unwrap_or(("", folder));
    among(PERHAPS_OUTPUT, name) && file_name(above) != "src"
}

/// Returns whether a tool can recreate `path`, so that deleting it loses no work.
pub fn is_rebuildable(path: &str) -> bool {
    with_parents(path).any(|path| {
        is_output_folder(path)
            // `out` often holds the results of a long computation.
            || is_perhaps_output(path) && file_name(path) != "out"
            || [TOOL_ARTIFACTS, LOCK_FILES].iter().any(|names| matches_any(names, file_name(path)))
    })
}

pub(crate) fn extension(path: &str) -> &str {
    file_name(path).rsplit_once('.').map_or("", |(_, extension)| extension)
}

/// Returns the ancestor folders of `path`, outermost first, followed by `path` itself.
pub(crate) fn with_parents(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end]).chain([path])
}

/// Returns whether `name` matches one of the space-separated `patterns`, each of which may contain
/// one `*`.
fn matches_any(patterns: &str, name: &str) -> bool {
    patterns.split(' ').any(|pattern| match pattern.split_once('*') {
        Some((start, end)) => name.starts_with(start) && name.ends_with(end),
        None => name == pattern,
    })
}
