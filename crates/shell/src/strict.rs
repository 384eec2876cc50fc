//! Rewrites a script so that a pipeline fails when any of its commands does, as in `pytest | tail`.
//!
//! A plain `set -o pipefail` is not enough. It fails `make | grep -q x` when grep stops reading,
//! and so turns `! make | grep -q x` into a pass.

use std::borrow::Cow;

use crate::args::Args;
use crate::outline::Outline;
use crate::syntax::{Syntax, SyntaxTree};

/// Rewrites `script`, for bash or zsh, so that a pipeline fails when any of its commands fails.
///
/// A pipeline is left unchanged if only the result of its last command is meant to count: when it
/// is negated, tested by `if` or `while`, substituted, or ends in a quiet `grep`.
pub fn with_strict_pipelines(script: &str) -> Cow<'_, str> {
    if !script.contains('|') {
        return script.into();
    }
    match SyntaxTree::parse(script, &mut 0).filter(|tree| !tree.has_error()) {
        Some(tree) => {
            let root = tree.root();
            let start = root.node.start_byte();
            let end = root.node.end_byte();
            [&script[..start], &rewrite(root), &script[end..]].concat().into()
        }
        None => format!("set -o pipefail\n{script}").into(),
    }
}

fn rewrite(syntax: Syntax) -> String {
    match syntax.kind() {
        // The grammar attaches the last command's redirections to the whole pipeline.
        "redirected_statement" if syntax.field("body").is_some_and(is_plain_pipeline) => {
            with_pipefail(syntax)
        }
        "pipeline" if is_plain_pipeline(syntax) => with_pipefail(syntax),
        "pipeline" if is_chained(syntax) => rewrite_chained(syntax),
        "pipeline" | "negated_command" | "command" | "test_command" | "variable_assignment" => {
            syntax.text().into()
        }
        _ => {
            let conditions = syntax.fields("condition");
            let is_condition =
                |child: &Syntax| conditions.iter().any(|condition| condition.node == child.node);
            replace_parts(
                syntax,
                syntax.children().into_iter().filter(|child| !is_condition(child)),
                rewrite,
            )
        }
    }
}

/// Returns the text of the node `whole`, with each of its `parts` replaced by the result of
/// `change`.
fn replace_parts<'t>(
    whole: Syntax<'t>,
    parts: impl Iterator<Item = Syntax<'t>>,
    change: impl Fn(Syntax<'t>) -> String,
) -> String {
    let mut text = String::new();
    let mut done = whole.node.start_byte();
    for part in parts {
        text += whole.slice(done, part.node.start_byte());
        text += &change(part);
        done = part.node.end_byte();
    }
    text + whole.slice(done, whole.node.end_byte())
}

/// Returns whether tree-sitter's Bash grammar has wrongly put a command list inside `pipeline`. In
/// `a && b 2>&1 | c`, it parses `a && b 2>&1` as the pipeline's first command.
fn is_chained(pipeline: Syntax) -> bool {
    let first = pipeline.children().first().and_then(|first| first.field("body"));
    first.is_some_and(|body| body.kind() == "list")
}

fn rewrite_chained(pipeline: Syntax) -> String {
    let list = pipeline.children()[0].field("body").and_then(|list| list.children().pop());
    let start = list.map_or(pipeline.node.start_byte(), |last| last.node.start_byte());
    let before = pipeline.slice(pipeline.node.start_byte(), start);
    let own = pipeline.slice(start, pipeline.node.end_byte());
    // The list before the pipeline ends in an operator. Append `:` so that it parses, and remove
    // that afterwards.
    let chain = with_strict_pipelines(&format!("{before}:")).into_owned();
    chain.trim_end_matches(':').to_owned() + &with_strict_pipelines(own)
}

fn is_plain_pipeline(syntax: Syntax) -> bool {
    let text = syntax.text();
    let ends_in_quiet_grep = || {
        let outline = Outline::parse(text);
        let last = outline.pipelines().last().and_then(<[_]>::last).map(|last| last.program());
        last.is_some_and(|(program, args)| {
            matches!(program, "grep" | "egrep" | "fgrep" | "rg")
                && Args(args).has("-q --quiet --silent")
        })
    };
    syntax.kind() == "pipeline"
        && !is_chained(syntax)
        && !text.starts_with('!')
        && !ends_in_quiet_grep()
}

/// Wraps `pipeline` in a subshell that fails when any of its commands fails.
///
/// Exit code 141 (SIGPIPE) counts as success, since it only means that a command's output was no
/// longer needed, as in `yes | make`. So that this never cuts a test run short, `head` is redefined
/// to read the rest of its input, up to 64 MiB.
fn with_pipefail(pipeline: Syntax) -> String {
    const DRAINING_HEAD: &str =
        r#"head() { command head "$@" && command head -c 67108864 >/dev/null; }"#;
    format!(
        "( set -o pipefail; {DRAINING_HEAD}; {} || {{ s=$?; [ $s = 141 ] || exit $s; }} )",
        pipeline.text()
    )
}
