//! Recognises the ignored files and folders that a tool can make again.
//!
//! Everything here is a reason to count a file as the machine's. A file for which there is no such
//! reason is the person's, so a gap in these tables neither leaks nor loses anything.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use judgectl_evidence::paths::{is_generated, is_in_output_folder, is_rebuildable, is_source};
use judgectl_evidence::text::among;
use judgectl_sys::{files, text};

/// The names of the files and subfolders by which a tool marks a folder as its own output.
const MARKERS: [&str; 4] = ["CACHEDIR.TAG", "conda-meta", "CMakeCache.txt", "meson-info"];

/// The names of the files and folders that a Python virtual environment consists of. People also
/// create such an environment in a folder that holds their own files.
const ENVIRONMENT_PARTS: &str =
    ".gitignore .lock CACHEDIR.TAG bin etc include lib lib64 man pyvenv.cfg share src";

/// The names of output folders that people also give to folders of their own files.
const ORDINARY_WORDS: &str = ".cache build coverage dist generated target";
/// The extensions of the files in which people keep their notes and data.
const DOCUMENTS: &str = "csv db docx eml json md pdf sqlite tsv txt xlsx";
/// The file name endings that identify a build tool's project file, such as `Cargo.toml`.
#[rustfmt::skip]
const BUILD_FILES: &[&str] = &[
    "package.json", "composer.json", "deno.json", "Cargo.toml", "pyproject.toml", "setup.py", "go.mod",
    "Makefile", "makefile", "Rakefile", "Snakefile", "Justfile", "justfile",
    "Gemfile", "CMakeLists.txt", "meson.build", "pom.xml", ".gradle", ".kts",
    ".sbt", ".clj", ".cabal", "proj", "pubspec.yaml", "mix.exs", "build.sh", "build.py", "conf.py",
];

/// The names of folders that hold installed packages, wherever they are.
const PACKAGE_FOLDERS: [&str; 5] =
    ["node_modules", "bower_components", "site-packages", "__pypackages__", ".pnpm-store"];

/// Names that only tools give to their folders and files, so that an ignored path with one counts
/// as tool output.
#[rustfmt::skip]
const TOOL_NAMES: &[&str] = &[
    "__generated__", "generated", ".angular", ".astro", ".docusaurus", ".nox", ".output", ".pixi",
    ".pnp.cjs", ".pnp.loader.mjs", ".stack-work", ".yarn", "CMakeFiles", "Pods", "_opam",
    "autom4te.cache", "dist-newstyle", "elm-stuff", "next-env.d.ts",
];

/// Folder names that mean dependencies or build output only beside the file of a tool that uses
/// them. Each file is given by the end of its name.
#[rustfmt::skip]
const FOLDERS_BESIDE: &[(&[&str], &[&str])] = &[
    (&["vendor"], &["composer.json", "go.mod", "Gemfile", "Cargo.toml"]),
    (&["deps"], &["mix.exs", "rebar.config"]),
    (&["bin", "obj"], &[".csproj", ".fsproj", ".vbproj"]),
    (&["lib", "out", "es", "esm", "cjs"], &["tsconfig.json", ".babelrc", "babel.config.js"]),
    (&["out"], &["foundry.toml", "build.gradle", "build.gradle.kts"]),
];

/// The extensions of compiled code.
#[rustfmt::skip]
const COMPILED: &[&str] = &[
    "a", "beam", "bundle", "dll", "dylib", "elc", "hi", "jar", "la", "lo", "mo", "node", "pyd",
    "rlib", "so", "wasm",
];

/// The endings of generated files, each with the endings of the sources that they are made from.
#[rustfmt::skip]
const MADE_FROM: &[(&[&str], &[&str])] = &[
    (&[".c", ".cpp"], &[".pyx", ".y", ".l"]),
    (&[".js", ".d.ts"], &[".ts", ".tsx", ".coffee"]),
    (&[".css"], &[".scss", ".sass", ".less"]),
    (&[".d"], &[".o"]),
    (&[".g.dart", ".freezed.dart"], &[".dart"]),
];

/// How many bytes at the start of a file are searched for a sign of the tool that made it.
const HEADER_BYTES: u64 = 400;

/// Returns whether `path`, which an ignore rule matches itself, is a tool's output.
pub(super) fn is_output(path: &Path) -> bool {
    let Some(name) = path.file_name().map(|name| name.to_string_lossy()) else { return false };
    if is_named_by_chance(path, &name) {
        return false;
    } else if TOOL_NAMES.contains(&&*name) {
        return true;
    }
    if path.is_dir() {
        // Bazel's output folders are links to its cache.
        let is_bazels = name.starts_with("bazel-") && path.is_symlink();
        return is_rebuildable(&name) || is_bazels || is_beside_its_tool(path, &name);
    }
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    // A file that is only named like a folder of output, such as `.cache`, may hold anything.
    is_rebuildable(&name) && !is_in_output_folder(&format!("{name}/"))
        || is_generated(&name)
        || COMPILED.contains(&extension)
        || is_beside_its_source(path, &name)
        || is_generated_source(path, &name)
}

/// Returns whether `folder` is named like output, but holds documents and has no build tool around it.
fn is_named_by_chance(folder: &Path, name: &str) -> bool {
    let is_document = |file: PathBuf| {
        file.extension().is_some_and(|end| among(DOCUMENTS, &end.to_string_lossy().to_lowercase()))
    };
    let has_build_tool = || {
        for above in folder.ancestors().skip(1) {
            if has_file_ending(above, BUILD_FILES) {
                return true;
            } else if above.join(".git").exists() {
                break;
            }
        }
        false
    };
    among(ORDINARY_WORDS, name) && !has_build_tool() && files::entries(folder).any(is_document)
}

/// Returns whether `path` is a folder of installed packages, a folder that a tool has marked as its
/// own, or a compiled program. These count as reproducible tool output even inside a private folder
/// of the person's.
pub fn is_installed(path: &Path) -> bool {
    let is_part = |path: &Path| {
        path.file_name().is_some_and(|name| among(ENVIRONMENT_PARTS, &name.to_string_lossy()))
    };
    if is_part(path) && path.with_file_name("pyvenv.cfg").exists() {
        true
    } else if path.join("pyvenv.cfg").exists() {
        files::entries(path).all(|entry| is_part(&entry))
    } else if path.is_dir() {
        PACKAGE_FOLDERS.iter().any(|name| path.ends_with(name))
            || MARKERS.iter().any(|marker| path.join(marker).exists())
    } else {
        let magic_numbers: [&[u8]; 3] = [b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"];
        files::is_executable(path) && {
            let header = header(path);
            magic_numbers.iter().any(|magic| header.starts_with(magic))
        }
    }
}

fn is_beside_its_tool(folder: &Path, name: &str) -> bool {
    let rows = FOLDERS_BESIDE.iter().filter(|(names, _)| names.contains(&name));
    let endings: Vec<_> = rows.flat_map(|(_, endings)| *endings).copied().collect();
    !endings.is_empty() && has_file_ending(folder.parent().unwrap_or(folder), &endings)
}

fn has_file_ending(folder: &Path, endings: &[&str]) -> bool {
    files::entries(folder)
        .any(|file| endings.iter().any(|ending| file.to_string_lossy().ends_with(ending)))
}

fn is_beside_its_source(file: &Path, name: &str) -> bool {
    MADE_FROM.iter().any(|(endings, sources)| {
        let mut stems = endings.iter().filter_map(|ending| name.strip_suffix(ending));
        stems.any(|stem| {
            sources.iter().any(|source| file.with_file_name(format!("{stem}{source}")).is_file())
        })
    })
}

/// Returns whether `file` is source code that holds the project's version, or that says in its
/// header that it must not be edited. "Generated by" alone is not enough: frameworks write that at
/// the top of the settings in which people keep their passwords.
fn is_generated_source(file: &Path, name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name).trim_matches('_');
    let signs = ["do not edit", "@generated", "don't change", "do not modify", "by configure"];
    is_source(name)
        && (stem.eq_ignore_ascii_case("version") || {
            let header = header(file).to_ascii_lowercase();
            header.contains_str("generated") && signs.iter().any(|sign| header.contains_str(sign))
        })
}

fn header(file: &Path) -> Vec<u8> {
    // Opening a pipe would block.
    if file.is_file() {
        text::read_start(file, HEADER_BYTES).unwrap_or_default()
    } else {
        Vec::new()
    }
}
