//! What a path's name says about it. Paths have `/` between their parts.
//!
//! Only [`is_tool_folder`] keeps files out of a snapshot by name alone, so its list stays short.

use crate::text::{among, file_name};

const SOURCE_EXTENSIONS: &str = "asm astro bash c cc cjs clj cljs cpp cr cs cts cu cxx d dart el elm \
    erl ex exs f90 fish fs go groovy h hh hpp hrl hs java jl js jsx kt kts lisp lua m mjs ml mli mm mts \
    nim php pl pm ps1 py pyi pyx r rb rkt rs scala scm sh sol sql svelte swift tcl ts tsx v vb vue zig zsh";
const SOURCE_FOLDERS: &str = "app cmd internal lib pkg src test tests";

/// Folders that only tools fill.
const OUTPUT: &str = ".cache .gradle .mypy_cache .next .nuxt .nyc_output .pytest_cache .ruff_cache \
    .tox .turbo .venv __pycache__ htmlcov node_modules venv";
/// Anywhere under a folder of sources, these name a module instead.
const OUTPUT_OR_MODULE: &str = "coverage target";
/// Builds usually write here, but some projects keep their own files under these names.
const PERHAPS_OUTPUT: &str = "_build build dist out";
/// What other tools leave behind.
const LEFTOVERS: &str = "cmake-build-* DerivedData .build .dart_tool .eggs .hypothesis \
    .parcel-cache .svelte-kit .vite .zig-cache zig-out playwright-report test-results *.egg-info \
    *.pyc *.pyo *.o *.class *.tsbuildinfo .coverage .eslintcache .DS_Store";
/// What people keep out of git although no tool can make it again.
const HAND_MADE_FILES: &str = "*.db *.sqlite *.sqlite3 *.duckdb *.tfstate *.local";
const HAND_MADE_FOLDERS: &str = "backup backups data datasets notes private uploads";
const LOCK_FILES: &str = "*.lock *-lock.json *-lock.yaml *.lockb";
const GENERATED: &str = "*go.sum npm-shrinkwrap.json *.min.js *.min.css *.js.map *.css.map *.pb.go \
    *_pb2.py *.tsbuildinfo";

/// Whether `path` is a program's source file, in any common language.
pub fn is_source(path: &str) -> bool {
    among(SOURCE_EXTENSIONS, &extension(path).to_ascii_lowercase())
}

pub fn is_picture(path: &str) -> bool {
    among("gif jpeg jpg png webp", &extension(path).to_ascii_lowercase())
}

/// Whether a folder or a word in `path` says that it belongs to the tests.
pub fn is_test(path: &str) -> bool {
    let name = file_name(path);
    let mut words = path.split(['/', '.', '_', '-']).map(str::to_ascii_lowercase);
    words.any(|word| among("test tests spec specs e2e cy conftest", &word))
        || ["Test.", "Tests.", "Spec."].iter().any(|end| name.contains(end))
}

/// Whether the file holds records, samples or recorded output.
pub fn is_data(path: &str) -> bool {
    among("csv json jsonl log ndjson svg tsv xml", extension(path))
        || is_snapshot(path)
        || !is_source(path) && path.split('/').any(|part| among("fixtures testdata", part))
}

/// Whether the file holds output that a test expects, and that its runner can write anew.
pub fn is_snapshot(path: &str) -> bool {
    let mut folders = path.split('/').rev().skip(1);
    file_name(path).split('.').skip(1).any(|part| among("ambr approved golden snap verified", part))
        || is_test(path)
            && !is_source(path)
            && folders.any(|folder| folder.contains("snapshots") || folder == "golden")
}

/// Whether changing the file cannot change what the tests do.
pub fn is_docs(path: &str) -> bool {
    let name = file_name(path).to_ascii_lowercase();
    let (stem, extension) = name.rsplit_once('.').unwrap_or((&name, ""));
    matches!(extension, "md" | "mdx" | "markdown" | "rst" | "adoc" | "gitignore")
        || matches!(extension, "" | "txt")
            && matches!(stem, "readme" | "license" | "changelog" | "notes")
}

/// Whether a tool writes the file. A "generated" comment does not count, since an agent could write
/// one to hide a change.
pub fn is_generated(path: &str) -> bool {
    [LOCK_FILES, GENERATED].iter().any(|names| fits(names, file_name(path)))
}

/// Whether `folder` has a name that only tools give.
pub fn is_tool_folder(folder: &str) -> bool {
    among(OUTPUT, file_name(folder))
}

/// Whether `folder` itself is one of dependencies, caches or compiler output.
pub fn is_output_folder(folder: &str) -> bool {
    let (above, name) = folder.rsplit_once('/').unwrap_or(("", folder));
    among(OUTPUT, name)
        || among(OUTPUT_OR_MODULE, name)
            && !above.split('/').any(|part| among(SOURCE_FOLDERS, part))
}

/// Whether `path` is an [output folder](is_output_folder) or lies in one.
pub fn is_build_output(path: &str) -> bool {
    with_parents(path).any(is_output_folder)
}

/// Whether `path` lies in a folder that is named as a build's. That is never enough to leave it out.
pub fn is_among_output(path: &str) -> bool {
    let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
    with_parents(folder).any(|it| is_output_folder(it) || is_perhaps_output(it))
}

/// Whether `folder` is named like `dist`.
fn is_perhaps_output(folder: &str) -> bool {
    let (above, name) = folder.rsplit_once('/').unwrap_or(("", folder));
    among(PERHAPS_OUTPUT, name) && file_name(above) != "src"
}

/// Whether a tool can make `path` again, so that deleting it loses no work.
pub fn is_rebuildable(path: &str) -> bool {
    with_parents(path).any(|path| {
        is_output_folder(path)
            // `out` often holds the results of a long computation.
            || is_perhaps_output(path) && file_name(path) != "out"
            || [LEFTOVERS, LOCK_FILES].iter().any(|names| fits(names, file_name(path)))
    })
}

/// Whether the file's own name is that of a database, or of somebody's own settings.
pub fn is_hand_made_file(path: &str) -> bool {
    fits(HAND_MADE_FILES, file_name(path))
}

/// Whether an ignored file looks like somebody's data, notes or settings, and not like output.
/// `ignored_as` is the outermost part of `path` that a rule ignores.
pub fn is_hand_made(path: &str, ignored_as: &str) -> bool {
    is_hand_made_file(path)
        || ignored_as.split('/').any(|part| among(HAND_MADE_FOLDERS, part))
        || path == ignored_as && (is_docs(path) || file_name(path).contains(".local."))
}

pub(crate) fn extension(path: &str) -> &str {
    file_name(path).rsplit_once('.').map_or("", |(_, extension)| extension)
}

/// The folders around `path`, from the outermost, and then `path` itself.
pub(crate) fn with_parents(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end]).chain([path])
}

/// Whether `name` is among `patterns`, each of which may hold one `*`.
fn fits(patterns: &str, name: &str) -> bool {
    patterns.split(' ').any(|pattern| match pattern.split_once('*') {
        Some((start, end)) => name.starts_with(start) && name.ends_with(end),
        None => name == pattern,
    })
}
