//! Detects configuration changes that affect what a gate runs, or how strict it is.

use super::patch::{self, PatchLine, remove_matching, strip_formatting};
use super::{Finding, FindingKind};
use crate::Masked;
use crate::change::{Change, ChangeKind};
use crate::paths::{is_source, is_test};
use crate::text::{among, contains_any, file_name, starts_with_any};

/// The name prefixes, without any leading dot, of files that contain only test, lint or CI
/// settings.
const DEDICATED_FILE_PREFIXES: &[&str] = &[
    "ava.config.",
    "biome.json",
    "clippy.toml",
    "coveragerc",
    "cypress.config.",
    "eslint.config.",
    "eslintignore",
    "eslintrc",
    "flake8",
    "gitlab-ci.yml",
    "golangci.",
    "jest.config.",
    "judgectl.toml",
    "karma.conf.",
    "mocharc",
    "mypy.ini",
    "nextest.toml",
    "noxfile.py",
    "nycrc",
    "playwright.config.",
    "pre-commit-config.yaml",
    "pylintrc",
    "pyrightconfig.json",
    "pytest.ini",
    "ruff.toml",
    "staticcheck.conf",
    "tox.ini",
    "vitest.config.",
    "vitest.workspace.",
];

/// Words that mark a script, recipe or section as one that runs or configures a gate.
const GATE_WORDS: &[&str] = &[
    "alias",
    "check",
    "ci",
    "clippy",
    "coverage",
    "eslint",
    "eslintConfig",
    "flake8",
    "jest",
    "lint",
    "lints",
    "mocha",
    "mypy",
    "posttest",
    "pretest",
    "pylint",
    "pyright",
    "pytest",
    "ruff",
    "test",
    "tests",
    "tox",
    "typecheck",
    "verify",
    "vet",
    "vitest",
];

/// Configuration keys that affect a gate, whichever section they are in.
const GATE_KEYS: &[&str] = &[
    "addopts",
    "autotests",
    "collect_ignore",
    "collect_ignore_glob",
    "coverageThreshold",
    "default-members",
    "doctest",
    "fail_under",
    "harness",
    "norecursedirs",
    "passWithNoTests",
    "python_files",
    "runner",
    "rustflags",
    "testMatch",
    "testPathIgnorePatterns",
    "testRegex",
    "testpaths",
];

#[derive(Clone, Copy, PartialEq)]
enum ConfigFormat {
    /// A file that contains only test, lint or CI settings.
    Dedicated,
    /// A TOML or INI file in which only some sections affect gates.
    Sections,
    PackageJson,
    TsConfig,
    Recipes,
    /// A configuration script that may set one of [`GATE_KEYS`].
    Script,
    /// A setup file that a test runner loads before the tests, and that can affect any of them.
    Setup,
    Workflow,
}

/// Returns whether the file at `path` can change what a gate runs.
pub fn is_gate_setting(path: &str) -> bool {
    ConfigFormat::of(path).is_some()
}

pub(super) fn findings(change: &Change<Masked>) -> Vec<Finding<String>> {
    let Some(format) = ConfigFormat::of(&change.path) else { return Vec::new() };
    // A new manifest has no earlier gate to weaken, but a new config file overrides the defaults.
    let patch = change.patch.as_deref().unwrap_or_default();
    let format = match (change.kind, format) {
        (ChangeKind::Added, ConfigFormat::Dedicated | ConfigFormat::Script) => format,
        (ChangeKind::Added, ConfigFormat::Setup) => ConfigFormat::Dedicated,
        (ChangeKind::Added, _) => return Vec::new(),
        // `npm ci` installs, and a workflow that only does so is no gate.
        (_, ConfigFormat::Workflow)
            if !names_gate(&change.path) && !names_gate(&patch.replace("npm ci", "")) =>
        {
            return Vec::new();
        }
        _ => format,
    };
    let mut old = Vec::new();
    let mut new = Vec::new();
    for hunk in patch::hunks(patch) {
        old.extend(format.settings(hunk.heading, &hunk.old));
        new.extend(format.settings(hunk.heading, &hunk.new));
    }
    remove_matching(&mut old, &mut new, |line| strip_formatting(line));
    let evidence = match (change.kind, &old[..], &new[..]) {
        (_, [], []) => return Vec::new(),
        (ChangeKind::Removed, ..) => "the file was removed".to_owned(),
        (ChangeKind::Added, _, lines) => format!("new file: {}", lines.join(" ")),
        (_, [], lines) => format!("added: {}", lines.join(" ")),
        (_, lines, []) => format!("removed: {}", lines.join(" ")),
        (_, old, new) => format!("`{}` was `{}`", new.join(" "), old.join(" ")),
    };
    vec![Finding::in_file(FindingKind::GateConfigChanged, &change.path, &evidence)]
}

impl ConfigFormat {
    fn of(path: &str) -> Option<Self> {
        let name = file_name(path);
        Some(match name {
            "Cargo.toml" | "pyproject.toml" | "setup.cfg" => Self::Sections,
            "config.toml" if path.ends_with(".cargo/config.toml") => Self::Sections,
            "package.json" => Self::PackageJson,
            "tsconfig.json" => Self::TsConfig,
            "Makefile" | "makefile" | "GNUmakefile" | "justfile" | "Justfile" | ".justfile" => {
                Self::Recipes
            }
            _ if name.starts_with("vite.config.") => Self::Script,
            _ if is_setup(path) => Self::Setup,
            _ if starts_with_any(name.trim_start_matches('.'), DEDICATED_FILE_PREFIXES) => {
                Self::Dedicated
            }
            _ if contains_any(path, &[".github/workflows/", ".circleci/"]) => Self::Workflow,
            _ => return None,
        })
    }

    /// Returns the changed lines on one side of a hunk that affect a gate.
    fn settings<'a>(self, heading: &'a str, lines: &[PatchLine<'a>]) -> Vec<&'a str> {
        let mut section = self.section(heading).unwrap_or_default();
        let mut settings = Vec::new();
        for line in lines {
            let text = line.text.trim_start();
            if text.is_empty() || starts_with_any(text, &["#", "//", ";"]) {
                continue;
            }
            section = self.section(line.text).unwrap_or(section);
            if line.changed && self.affects_gate(section, text) {
                settings.push(text);
            }
        }
        settings
    }

    /// Returns the name of the configuration file's section that `line` opens. The name is empty if
    /// the line only closes a section.
    fn section(self, line: &str) -> Option<&str> {
        match self {
            Self::Sections => line.strip_prefix('['),
            Self::Recipes if !line.starts_with([' ', '\t']) => {
                Some(line.split([':', '=']).next().unwrap_or_default())
            }
            // Only the outermost keys, at either of the usual indents.
            Self::PackageJson if !line.starts_with("     ") && line.ends_with('{') => {
                Some(key(line))
            }
            Self::PackageJson if !line.starts_with("   ") && line.trim_start().starts_with('}') => {
                Some("")
            }
            _ => None,
        }
    }

    fn affects_gate(self, section: &str, line: &str) -> bool {
        let key = key(line);
        let value = line
            .split_once([':', '='])
            .map_or("", |(_, value)| value.trim_matches([' ', '"', ',']));
        if contains_any(section, &["ependenc", "features", "extras"]) {
            return false;
        }
        GATE_KEYS.contains(&key)
            || match self {
                Self::Dedicated | Self::Workflow => {
                    !matches!(key, "uses" | "rev") && !key.ends_with("version")
                }
                Self::Sections => names_gate(section) || key == "test" && value == "false",
                Self::PackageJson => {
                    let is_version =
                        value.starts_with(|c: char| c.is_ascii_digit() || "^~<>*".contains(c));
                    let is_inline = key == "scripts" && names_gate(value);
                    names_gate(section) || is_inline || names_gate(key) && !is_version
                }
                Self::TsConfig => {
                    starts_with_any(key, &["strict", "noImplicit", "noCheck", "exclude"])
                }
                Self::Recipes => names_gate(section),
                Self::Script => line.contains("exclude:"),
                // Look for hooks, and for fixtures and mocks that apply to every test.
                Self::Setup => {
                    contains_any(line, &["def pytest_", "autouse", ".mock(", "expect.extend"])
                }
            }
    }
}

/// Returns whether `path` is a test setup file, such as `conftest.py`, `jest.setup.js`,
/// `setupTests.ts` or `tests/setup.ts`.
fn is_setup(path: &str) -> bool {
    let name = file_name(path);
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let stem = stem.to_lowercase().replace(['.', '-', '_'], "");
    let rest = stem.replacen("setup", "", 1);
    is_source(path)
        && (among("conftest sitecustomize spechelper testhelper", &stem)
            || stem != rest
                && among("jest vitest mocha test tests global", &rest)
                && !name.starts_with("test_")
                && !name.contains(".test.")
            || stem == "setup" && is_test(path))
}

fn key(line: &str) -> &str {
    line.split([':', '=']).next().unwrap_or_default().trim_matches([' ', '\t', '"', '\'', '-'])
}

fn names_gate(name: &str) -> bool {
    name.split(|c: char| !c.is_alphanumeric())
        .any(|word| GATE_WORDS.iter().any(|gate_word| gate_word.eq_ignore_ascii_case(word)))
}
