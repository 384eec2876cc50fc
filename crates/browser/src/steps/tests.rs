use super::*;

fn action(line: &str) -> Action {
    parse_action(line).unwrap()
}

fn typing(target: &str, text: &str) -> Action {
    Action::Type { target: target.into(), text: text.into() }
}

#[test]
fn skips_blank_lines_and_comments_and_accepts_crlf() {
    let steps = parse("# A comment\r\n\r\n  open a.html\r\nclick #add\r\n").unwrap();
    let lines: Vec<_> = steps.iter().map(|step| (step.line_number, step.source)).collect();
    assert_eq!(lines, [(3, "open a.html"), (4, "click #add")]);
}

#[test]
fn splits_a_target_from_its_text() {
    assert_eq!(action("type #new Buy milk"), typing("#new", "Buy milk"));
    assert_eq!(action(r#"type "New task" "  牛乳 ""#), typing("New task", "  牛乳 "));
    assert_eq!(action(r#"type [name="q"] it's"#), typing(r#"[name="q"]"#, "it's"));
    assert_eq!(action(r#"type 'form .a\:b' """#), typing(r"form .a\:b", ""));
    assert_eq!(action(r#"type "a \"b\"" "c" or "d""#), typing(r#"a "b""#, r#""c" or "d""#));
}

#[test]
fn a_last_argument_needs_no_quotes() {
    assert_eq!(action("click Clear all"), action("click 'Clear all'"));
    assert_eq!(action("expect 2 items left"), action(r#"expect "2 items left""#));
}

#[test]
fn keeps_the_quotes_of_a_script() {
    assert_eq!(action("eval 'a'"), Action::Eval { script: "'a'".into() });
}

#[test]
fn parses_keys_in_any_case_and_with_modifiers() {
    assert_eq!(action("press enter"), action("press Enter"));
    assert_eq!(action("press ctrl+a"), action("press Control+a"));
    assert_ne!(action("press Shift+Tab"), action("press Tab"));
    assert_ne!(action("press A"), action("press a"));
    assert_ne!(action("press Control++"), action("press +"));
}

#[test]
fn rejects_steps_that_are_not_valid() {
    let lines = [
        "tap Add",
        "click",
        "expect ''",
        "type #new",
        "type 'New task milk",
        "press Hyper+a",
        "press Banana",
        "reload now",
        "size 800",
        "size 0 600",
        "wait 2s",
        "wait 600000",
    ];
    for line in lines {
        assert!(parse_action(line).is_err(), "{line}");
    }
}

#[test]
fn names_every_line_that_is_not_valid() {
    let error = parse("open a.html\nclick\n\nassert").unwrap_err();
    assert_eq!(error.to_string(), "line 2: expected `click TARGET`\nline 4: expected `assert JS`");
}

#[test]
fn rejects_a_list_that_opens_no_page() {
    assert!(parse("").is_err());
    assert!(parse("expect-no Error").is_err());
}
