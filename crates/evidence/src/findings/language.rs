//! Recognises how each language declares a test and how it disables one.
//!
//! These are plain string comparisons, because a patch is too incomplete to parse, and compiling
//! regular expressions would take longer than the rest of a round.

use crate::paths::extension;
use crate::text::{contains_any, file_name, starts_with_any};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TestLanguage {
    Rust,
    Python,
    JavaScript,
    Go,
}

/// Returns whether the file at `path` is in a language whose tests are analysed for findings.
pub fn is_supported_language(path: &str) -> bool {
    TestLanguage::of_tests(&format!("a_test.{}", extension(path))).is_some()
}

impl TestLanguage {
    /// Returns the language of the file at `path`, if a test runner would look for tests in it.
    pub fn of_tests(path: &str) -> Option<Self> {
        let name = file_name(path);
        let in_tests = path
            .split(['/', '\\'])
            .any(|part| matches!(part, "test" | "tests" | "__tests__" | "spec" | "e2e"));
        match extension(path) {
            "rs" => Some(Self::Rust),
            "go" => name.ends_with("_test.go").then_some(Self::Go),
            "py" => (in_tests
                || name.starts_with("test")
                || name.ends_with("_test.py")
                || name == "conftest.py")
                .then_some(Self::Python),
            "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" => {
                let named = name
                    .split(['.', '_', '-'])
                    .any(|word| matches!(word, "test" | "tests" | "spec" | "cy"));
                (in_tests || named).then_some(Self::JavaScript)
            }
            _ => None,
        }
    }

    pub fn comment(self) -> &'static str {
        if self == Self::Python { "#" } else { "//" }
    }

    pub fn is_attribute(self, line: &str) -> bool {
        line.starts_with(if self == Self::Rust { "#[" } else { "@" })
    }

    /// Returns the name of the function that `line` declares. For JavaScript it returns the test's
    /// title instead, which a formatter may have moved to the `next` line.
    pub fn function<'a>(self, line: &'a str, next: &'a str) -> Option<&'a str> {
        let rest = match self {
            Self::Rust => {
                let (before, rest) = line.split_once("fn ")?;
                let last = before.rsplit(']').next().unwrap_or_default();
                last.split_whitespace()
                    .all(|word| starts_with_any(word, &["pub", "async", "const", "unsafe"]))
                    .then_some(rest)?
            }
            Self::Python => line.trim_start_matches("async ").strip_prefix("def ")?,
            Self::Go => match line.strip_prefix("func ")? {
                method if method.starts_with('(') => method.split_once(") ")?.1,
                function => function,
            },
            Self::JavaScript => return title(line, next),
        };
        rest.split(|c: char| !c.is_alphanumeric() && c != '_').next()
    }

    /// Returns whether the function `name` with the given `attributes` is a test.
    pub fn is_test(self, name: &str, attributes: &[&str]) -> bool {
        match self {
            Self::Rust => attributes.iter().any(|attribute| {
                let path = attribute.split(['(', ']']).next().unwrap_or_default();
                path.ends_with("test")
                    || path.ends_with("test_case")
                    || path.ends_with("quickcheck")
            }),
            Self::Python => name.starts_with("test"),
            Self::Go => starts_with_any(name, &["Test", "Fuzz", "Example"]) && name != "TestMain",
            Self::JavaScript => true,
        }
    }

    /// Returns whether `line` stops a test from running, or makes its failure count as a pass.
    pub fn skips(self, line: &str) -> bool {
        match self {
            Self::Rust => {
                starts_with_any(line, &["#[", "#!["]) && {
                    let line = line.replace(' ', "");
                    contains_any(
                        &line,
                        &["#[ignore", ",ignore)", ",ignore=", "any())", "cfg(false)", "cfg(FALSE)"],
                    )
                }
            }
            Self::Python => {
                let call = line.trim_start_matches('@').trim_start_matches("raise ");
                let call = ["pytest.", "unittest.", "self."]
                    .iter()
                    .find_map(|prefix| call.strip_prefix(prefix));
                call.or(line.strip_prefix('@')).is_some_and(|call| {
                    starts_with_any(
                        call,
                        &["skipTest", "SkipTest", "expectedFailure", "xfail", "importorskip"],
                    ) || call.starts_with("skip")
                        && (line.starts_with('@') || call.starts_with("skip("))
                }) || starts_with_any(line, &["raise SkipTest", "__test__ = False"])
                    || contains_any(&unquoted(line), &["mark.skip", "mark.xfail"])
            }
            Self::JavaScript => {
                let callee = line.split(['(', '`']).next().unwrap_or_default();
                let mut parts = callee.split('.');
                match parts.next().unwrap_or_default() {
                    "xit" | "xtest" | "xdescribe" | "xcontext" | "fit" | "fdescribe" => {
                        callee != line
                    }
                    "it" | "test" | "describe" | "context" | "suite" | "this" | "t" | "ctx"
                    | "Deno" => {
                        parts.any(|part| {
                            matches!(
                                part,
                                "skip"
                                    | "skipIf"
                                    | "only"
                                    | "todo"
                                    | "fixme"
                                    | "failing"
                                    | "fails"
                                    | "ignore"
                            )
                        }) || contains_any(
                            line,
                            &[", { skip:", ", {skip:", "only: true", "todo: true"],
                        )
                    }
                    _ => false,
                }
            }
            Self::Go => {
                unquoted(line).split([' ', '{']).any(|call| {
                    starts_with_any(call, &["t.Skip", "tb.Skip", "s.T().Skip", "suite.T().Skip"])
                        && !call.contains("Skipped")
                }) || self.is_condition(line) && line.ends_with(" ignore")
            }
        }
    }

    /// Returns whether `line` puts a condition on a test, such as `#[cfg(…)]` or `#[should_panic]`.
    /// That is normal on a new test, but can disable a test that ran before.
    pub fn is_condition(self, line: &str) -> bool {
        match self {
            Self::Rust => {
                starts_with_any(line, &["#[should_panic", "#[cfg(", "#![cfg("])
                    && !line.contains("cfg(test)")
            }
            Self::Go => starts_with_any(line, &["//go:build ", "// +build "]),
            Self::Python | Self::JavaScript => false,
        }
    }
}

/// Returns whether the code in `line` that skips a test applies only in some cases. `above` is the
/// preceding line.
pub(super) fn is_conditional(line: &str, above: &str) -> bool {
    let code = unquoted(line).to_lowercase();
    contains_any(&code, &["skipif", "skipunless", "importorskip", "cfg_attr(", "skip: !", "skip(!"])
        || code.starts_with("if ")
        || starts_with_any(above, &["if ", "except", "} catch"])
}

/// Returns the title of a JavaScript test that is declared as `it("title", …)` or in a similar
/// form.
fn title<'a>(line: &'a str, next: &'a str) -> Option<&'a str> {
    let (callee, arguments) = line.split_once('(')?;
    let head = callee.trim_start_matches("Deno.").split('.').next()?;
    if !matches!(head, "it" | "test" | "xit" | "xtest" | "fit" | "specify")
        || contains_any(callee, &[".describe", ".step"])
    {
        return None;
    }
    let curried = contains_any(callee, &[".each", "If"]);
    let arguments = if curried { arguments.split_once(")(")?.1 } else { arguments };
    let arguments = if arguments.is_empty() { next } else { arguments.trim_start() };
    let quote = arguments.chars().next().filter(|c| matches!(c, '"' | '\'' | '`'))?;
    arguments[1..].split(quote).next()
}

/// Returns the characters of `code` that are outside double-quoted strings, with their byte
/// offsets.
pub(super) fn outside_strings(code: &str) -> impl Iterator<Item = (usize, char)> {
    let mut quoted = false;
    let mut escaped = false;
    code.char_indices().filter(move |&(_, c)| {
        quoted ^= c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
        !quoted
    })
}

pub(super) fn unquoted(code: &str) -> String {
    outside_strings(&code.replace('\'', "\"")).map(|(_, c)| c).collect()
}
