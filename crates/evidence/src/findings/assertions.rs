//! Recognises assertions in test code, and rates how strict each is.

use super::language::{TestLanguage, outside_strings, unquoted};
use super::patch::strip_formatting;
use crate::text::{contains_any, starts_with_any};

/// The most lines that are read for one assertion, in case its brackets never balance.
const MAX_STATEMENT_LINES: usize = 30;

/// A rating of how much an assertion proves, from weakest to strongest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Strictness {
    /// The assertion cannot fail.
    Tautology,
    /// The assertion holds for nearly any value.
    Loose,
    Exact,
}

/// Returns the full text of the assertion that begins at `lines[at]`, or `None` if no assertion
/// begins there.
pub(super) fn statement(language: TestLanguage, lines: &[&str], at: usize) -> Option<String> {
    let line = lines[at];
    // In Go, the check is the `if` above the call that reports its failure.
    if language == TestLanguage::Go && starts_with_any(line, &["t.Error", "t.Fatal", "t.Fail"]) {
        let condition = lines[..at].last().filter(|above| above.contains("if "));
        return Some(
            condition.map_or_else(|| line.to_owned(), |above| format!("{above} {line} }}")),
        );
    }
    if !begins_assertion(language, line) {
        return None;
    }
    let mut statement = String::new();
    let mut depth = 0;
    for line in lines[at..].iter().take(MAX_STATEMENT_LINES) {
        if depth <= 0 && !statement.is_empty() && !line.starts_with('.') {
            break;
        }
        depth += unquoted(line).chars().map(depth_change).sum::<i32>();
        statement.extend([line, " "]);
    }
    Some(statement)
}

fn begins_assertion(language: TestLanguage, line: &str) -> bool {
    let has = |needles| contains_any(line, needles) && contains_any(&unquoted(line), needles);
    match language {
        TestLanguage::Rust => {
            let name = line.split_once('!').and_then(|(path, _)| path.rsplit([':', ' ']).next());
            name.is_some_and(|name| starts_with_any(name, &["assert", "prop_assert"]))
        }
        TestLanguage::Python => {
            starts_with_any(line, &["assert ", "assert(", "assert_", "self.fail("])
                || has(&[".assert", "pytest.raises(", "pytest.warns("])
        }
        TestLanguage::JavaScript => {
            starts_with_any(
                line,
                &["t.is(", "t.equal(", "t.deepEqual(", "t.true(", "t.throws", "assertEquals("],
            ) || has(&["expect(", "expect.soft(", "assert(", "assert.", ".should"])
        }
        TestLanguage::Go => has(&["assert.", "require.", "Expect("]),
    }
}

/// Returns a normalised form of an assertion, in which differently formatted copies are equal.
/// Parentheses are ignored, because formatters add and remove them.
pub(super) fn identity(statement: &str) -> String {
    strip_formatting(statement).replace(['(', ')'], "")
}

pub(super) fn strictness(statement: &str) -> Strictness {
    const LOOSE: &[&str] = &[
        ".is_ok())",
        ".is_some())",
        "isnotNone",
        "assertIsNotNone(",
        "toBeDefined(",
        "toBeTruthy(",
        "expect.anything(",
        ".NotNil(",
        "assertGreater",
        "assertLess",
        "toBeGreater",
        "toBeLess",
        ".Greater",
        ".Less",
        ">=",
        "<=",
    ];
    let code = strip_formatting(statement);
    if is_tautology(&code) {
        Strictness::Tautology
    } else if contains_any(&code, LOOSE) {
        Strictness::Loose
    } else {
        Strictness::Exact
    }
}

fn is_tautology(code: &str) -> bool {
    if let Some((condition, _)) = code.strip_prefix("if").and_then(|rest| rest.split_once("{t.")) {
        return condition.split("&&").any(|term| term == "false" || same_sides(term, "!="));
    }
    let mut operands = match code.strip_prefix("assert") {
        Some(bare) if !is_call(bare) => arguments(bare),
        _ => code.split_once('(').map_or_else(Vec::new, |(_, rest)| arguments(rest)),
    };
    if let Some((_, expected)) =
        code.split_once(").to").and_then(|(_, matcher)| matcher.split_once('('))
    {
        operands.extend(arguments(expected));
    }
    operands.retain(|operand| !matches!(*operand, "t" | ""));
    let holds = |term: &str| {
        matches!(term, "true" | "True") || same_sides(term, "==") || same_sides(term, "===")
    };
    match operands[..] {
        [left, right, ..] if left == right => true,
        [only] | [only, _] if operands.get(1).is_none_or(|message| message.starts_with('"')) => {
            only == "1" || only.ends_with("orTrue") || only.split("||").any(holds)
        }
        _ => false,
    }
}

/// Returns whether `rest`, the text after `assert`, continues a function or macro call, as opposed
/// to being the operand of Python's `assert` statement.
fn is_call(rest: &str) -> bool {
    starts_with_any(rest, &["(", "!", "_", ".", "Equals("])
}

fn same_sides(comparison: &str, operator: &str) -> bool {
    comparison.split_once(operator).is_some_and(|(left, right)| left == right)
}

/// Splits an argument list at its top-level commas, and stops at the bracket that closes the list.
fn arguments(list: &str) -> Vec<&str> {
    let mut arguments = Vec::new();
    let mut start = 0;
    let mut depth = 0;
    for (at, c) in outside_strings(list) {
        depth += depth_change(c);
        if depth < 0 || depth == 0 && c == ',' {
            arguments.push(&list[start..at]);
            start = at + 1;
        }
        if depth < 0 {
            return arguments;
        }
    }
    arguments.push(&list[start..]);
    arguments
}

fn depth_change(c: char) -> i32 {
    i32::from(matches!(c, '(' | '[' | '{')) - i32::from(matches!(c, ')' | ']' | '}'))
}
