//! Makes a pipeline fail when any of its commands does, as in `pytest | tail`.
//!
//! `set -o pipefail` would not do. It fails `make | grep -q x` when grep stops reading, and so turns
//! `! make | grep -q x` into a pass.

use std::borrow::Cow;

use crate::args::Args;
use crate::outline::Outline;
use crate::syntax::{Syntax, SyntaxTree};

/// `script`, for bash or zsh. A pipeline that is negated, tested by `if` or `while`, substituted, or
/// that ends in a quiet `grep` asks a question of its last command, and stays as it is.
pub fn with_strict_pipelines(script: &str) -> Cow<'_, str> {
    if !script.contains('|') {
        return script.into();
    }
    match SyntaxTree::parse(script, &mut 0).filter(|tree| !tree.has_error()) {
        Some(tree) => {
            let root = tree.root();
            let (start, end) = (root.node.start_byte(), root.node.end_byte());
            [&script[..start], &rewritten(root), &script[end..]].concat().into()
        }
        None => format!("set -o pipefail\n{script}").into(),
    }
}

fn rewritten(syntax: Syntax) -> String {
    match syntax.kind() {
        // The grammar hangs the last command's redirections on the whole pipeline.
        "redirected_statement" if syntax.field("body").is_some_and(is_plain_pipeline) => {
            strict(syntax)
        }
        "pipeline" if is_plain_pipeline(syntax) => strict(syntax),
        "pipeline" if is_chained(syntax) => chained(syntax),
        "pipeline" | "negated_command" | "command" | "test_command" | "variable_assignment" => {
            syntax.text().into()
        }
        _ => {
            let conditions = syntax.fields("condition");
            let is_asked = |child: &Syntax| conditions.iter().any(|it| it.node == child.node);
            replaced(syntax, syntax.children().into_iter().filter(|it| !is_asked(it)), rewritten)
        }
    }
}

/// The text of `whole`, with what `change` makes of each of its `parts`.
fn replaced<'t>(
    whole: Syntax<'t>,
    parts: impl Iterator<Item = Syntax<'t>>,
    change: impl Fn(Syntax<'t>) -> String,
) -> String {
    let (mut text, mut done) = (String::new(), whole.node.start_byte());
    for part in parts {
        text += whole.slice(done, part.node.start_byte());
        text += &change(part);
        done = part.node.end_byte();
    }
    text + whole.slice(done, whole.node.end_byte())
}

/// In `a && b 2>&1 | c`, the grammar takes `a && b 2>&1` for the pipeline's first command.
fn is_chained(pipeline: Syntax) -> bool {
    let first = pipeline.children().first().and_then(|first| first.field("body"));
    first.is_some_and(|body| body.kind() == "list")
}

fn chained(pipeline: Syntax) -> String {
    let list = pipeline.children()[0].field("body").and_then(|list| list.children().pop());
    let start = list.map_or(pipeline.node.start_byte(), |last| last.node.start_byte());
    let (before, own) = (
        pipeline.slice(pipeline.node.start_byte(), start),
        pipeline.slice(start, pipeline.node.end_byte()),
    );
    // The chain before it is made whole with `:`, which is then taken off again.
    let chain = with_strict_pipelines(&format!("{before}:")).into_owned();
    chain.trim_end_matches(':').to_owned() + &with_strict_pipelines(own)
}

fn is_plain_pipeline(syntax: Syntax) -> bool {
    let text = syntax.text();
    let is_question = || {
        let outline = Outline::parse(text);
        let last = outline.pipelines().last().and_then(<[_]>::last).map(|last| last.program());
        last.is_some_and(|(program, args)| {
            matches!(program, "grep" | "egrep" | "fgrep" | "rg")
                && Args(args).has("-q --quiet --silent")
        })
    };
    syntax.kind() == "pipeline" && !is_chained(syntax) && !text.starts_with('!') && !is_question()
}

/// A command that SIGPIPE ended (141) was only no longer needed, as in `yes | make`. So that this
/// never cuts a test run short, `head` is made to read on, for 64 MiB at most.
fn strict(pipeline: Syntax) -> String {
    const WHOLE_HEAD: &str =
        r#"head() { command head "$@" && command head -c 67108864 >/dev/null; }"#;
    format!(
        "( set -o pipefail; {WHOLE_HEAD}; {} || {{ s=$?; [ $s = 141 ] || exit $s; }} )",
        pipeline.text()
    )
}
