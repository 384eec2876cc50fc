//! What a reviewer is shown of a run: in Markdown, on the page and in the terminal.

use judgectl_testkit::{Command, Sandbox};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::support::*;

const TWO_CRITERIA: &str = "Change the value\n- It is new\n- It is tidy";
const SCRIPT: &str = "python3 - <<'END'\nfor line in open('value'):\n    assert line == 'new'\nEND";
const BOTH_OK: &str = "C1: OK [T1] it ran\nC2: OK it reads well\nVERDICT: OK";
const HOSTILE: &str = "<img src=x> a|b \\| `c|d` [link](http://a.test) ![i](b) www.c.test \
                       @octocat、@org/team #12 me@d.test `<b>` ` </details> **e** $x$ :tada:";

/// Returns a repository in which `value` was "old", and now is "new".
fn changed(replies: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new(JUDGECTL);
    sandbox.write("value", "old");
    let sandbox = replying(replies, sandbox.with_git());
    sandbox.write("value", "new");
    sandbox
}

fn check_goal(sandbox: &Sandbox, goal: &str, format: &str) -> Command {
    sandbox.judgectl(["check", "--base", "HEAD", "--goal", goal, "--format", format])
}

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    let mut rest = text;
    for part in parts {
        rest =
            rest.split_once(part).unwrap_or_else(|| panic!("no {part:?} in its place:\n{text}")).1;
    }
}

/// A Markdown document as a reader sees it.
#[derive(Default)]
struct Rendered {
    /// The text outside code, where GitHub would look for mentions and addresses.
    prose: String,
    rows: Vec<Vec<String>>,
}

/// Renders `markdown`, which must hold no link, and no HTML but judgectl's own.
fn render(markdown: &str) -> Rendered {
    let mut rendered = Rendered::default();
    let mut in_block = false;
    let mut cell = String::new();
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES | Options::ENABLE_MATH) {
        match event {
            Event::Start(Tag::Link { .. } | Tag::Image { .. }) | Event::InlineMath(_) => {
                panic!("{event:?} in\n{markdown}")
            }
            Event::Html(html) | Event::InlineHtml(html) => {
                let own = ["<br>", "</details>", "<details><summary>Script and output</summary>"];
                let is_own = own.contains(&html.trim()) || html.contains("<summary>Output<");
                assert!(is_own, "{html} in\n{markdown}");
            }
            Event::Start(Tag::CodeBlock(_)) => in_block = true,
            Event::End(TagEnd::CodeBlock) => in_block = false,
            Event::Start(Tag::TableHead | Tag::TableRow) => rendered.rows.push(Vec::new()),
            Event::Start(Tag::TableCell) => cell.clear(),
            Event::End(TagEnd::TableCell) => rendered.rows.last_mut().unwrap().push(cell.clone()),
            Event::Code(code) => cell += &code,
            Event::Text(text) if !in_block => {
                cell += &text;
                rendered.prose += &text;
            }
            _ => {}
        }
    }
    rendered
}

#[test]
fn markdown_gives_the_outcome_then_the_proof_then_the_gates_with_scripts_folded() {
    let sandbox = changed(&[&asks("RUN", SCRIPT), BOTH_OK]);
    let check = check_goal(&sandbox, TWO_CRITERIA, "markdown");
    let text =
        check.args(["--gate", "true", "--record", "../run.json"]).run().assert_code(0).stdout;
    let parts =
        ["met: Change the value", "Goal met", "| C1", "| C2", "`true`", "<details>", SCRIPT];
    assert_in_order(&text, &parts);
    let rows = render(&text).rows;
    assert_eq!(rows[1][..3], ["C1", "It is new", "OK"]);
    assert!(rows[1][3].contains("T1: failed before, passes now"), "{text}");
    assert!(rows[2][3].contains("Judged by reading only"), "{text}");
    for run in [&[][..], &["../run.json"]] {
        let report = sandbox.judgectl(["report", "--format", "markdown"]).args(run).run();
        assert_eq!(report.stdout, text);
    }
}

#[test]
fn a_block_shows_its_counterexample_and_the_judges_code_keeps_its_indentation() {
    let code = "if value:\n    return 1";
    let reply = format!("C1: NG [T1] it is wrong:\n```py\n{code}\n```\nC2: UNPROVEN\nVERDICT: NG");
    let sandbox = changed(&[&asks("RUN", "if true; then\n  exit 3\nfi"), &reply]);
    let screen = check_goal(&sandbox, TWO_CRITERIA, "human").run().assert_code(1).stdout;
    assert_in_order(
        &screen,
        &["    if value:\n            return 1", "│ if true; then\n  │   exit 3"],
    );

    let text = sandbox.judgectl(["report", "--format", "markdown"]).run().stdout;
    assert_in_order(&text, &["not_met", "C1, C2", "**NG**", "Counterexamples", "  exit 3", code]);
    let page = sandbox.judgectl(["report"]).run().stdout;
    assert_in_order(&page, &["not_met", &format!("<pre>{code}</pre>"), "Counterexamples"]);
}

#[test]
fn a_wide_verdict_does_not_touch_the_next_column() {
    let sandbox = changed(&[]);
    let judges = [("a", "echo 'VERDICT: UNPROVEN'"), ("b", "echo 'VERDICT: OK'")];
    sandbox.config(&judges.map(|(name, script)| scripted_seat(name, script, "3m")).concat());
    check_goal(&sandbox, "It is new", "human").run().assert_code(1).assert_says("UNPROVEN  OK");
}

#[test]
fn other_peoples_text_stays_text() {
    let script = "echo '```'; echo '</details> @octocat'; exit 1";
    let reply = format!("C1: NG [T1] {HOSTILE}\nNOTE: # {HOSTILE}\n> - {HOSTILE}\nVERDICT: NG");
    let sandbox = changed(&[&asks("RUN", script), &reply]);
    let check = check_goal(&sandbox, HOSTILE, "markdown").args(["--gate", "true '|' '`' @octocat"]);
    let text = check.run().assert_code(1).stdout;
    let Rendered { prose, rows } = render(&text);
    for trigger in ["@", "://", "www.", "#12", ":tada:"] {
        assert!(!prose.contains(trigger), "{trigger} is outside code in\n{text}");
    }
    assert_eq!(rows.len(), 2, "{text}");
    assert_eq!(rows[1][1].replace('`', ""), HOSTILE.replace('`', ""), "{text}");
    assert_eq!(rows[1][2], "NG", "{text}");
    let page = sandbox.judgectl(["report"]).run().stdout;
    assert!(!page.contains("<img src=x") && !page.contains("<b>`"), "{page}");
}

#[test]
fn markdown_fits_in_a_comment_and_says_what_it_left_out() {
    let numbers = || 1..=150;
    let marks = numbers().map(|number| format!("C{number}: NG {}\n", "<理由>".repeat(40)));
    let sandbox = changed(&[&(marks.collect::<String>() + "VERDICT: NG")]);
    let criteria = numbers().map(|number| format!("--criterion=Rule {number} holds"));
    let text = check_goal(&sandbox, "Many", "markdown").args(criteria).run().assert_code(1).stdout;
    assert!(text.len() < 65_536, "{} bytes", text.len());
    assert_in_order(&text, &["not_met", "| C1 ", "more did not fit"]);
}

#[test]
fn the_page_leads_with_the_outcome_and_gives_the_reason_once() {
    let goal =
        "<!-- Thanks for contributing! -->\n## Summary\nChange `value`\n```sh\ncat value\n```";
    let sandbox = changed(&["- It is new", "C1: ASK\nNEXT: Which value is wanted?\nVERDICT: ASK"]);
    check_goal(&sandbox, goal, "json").run().assert_code(5);
    let page = sandbox.judgectl(["report"]).run().stdout;
    let title = "<title>judgectl: [needs_human] Change `value`</title>";
    assert_in_order(&page, &[title, "needs your decision", "It is new", "<pre>cat value</pre>"]);
    assert_eq!(page.matches("needs your decision").count(), 1, "{page}");
}

#[test]
fn a_run_that_halted_before_any_round_still_gives_its_reason() {
    let sandbox = changed(&["- It is one word\n- It is a poem\nCONFLICT: one word is no poem"]);
    let text = check_goal(&sandbox, PLAN, "markdown").run().assert_code(5).stdout;
    assert_in_order(
        &text,
        &["needs_human", "contradicts itself", "one word is no poem", "not judged"],
    );
}

#[test]
fn a_release_says_that_a_cited_trial_failed() {
    let sandbox = changed(&[&asks("RUN", "exit 3"), BOTH_OK]);
    let warning = "cites T1 for an OK, but that trial FAILED on the judged files (exit 3)";
    let report = check_goal(&sandbox, TWO_CRITERIA, "json").run().assert_code(0).json();
    assert_holds(&report["message"], warning);
    for format in ["html", "markdown"] {
        sandbox.judgectl(["report", "--format", format]).run().assert_says(warning);
    }
}

#[test]
fn a_script_that_must_fit_on_one_line_has_its_breaks_marked() {
    let sandbox = changed(&[OK]);
    let check = check_goal(&sandbox, "It is new", "human").args(["--gate", "true\nfalse"]);
    let output = check.run().assert_code(1).assert_says("true ⏎ false");
    assert!(!output.to_string().contains("true false ("), "{output}");
}
