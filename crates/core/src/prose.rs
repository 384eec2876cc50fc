//! Finds the code, headings and comments in a text that may be Markdown.
//!
//! Everything else is left as it was written, because in a plain sentence `__init__` and `a*b*c`
//! are not emphasis.

use std::ops::Range;

use pulldown_cmark::{Event, HeadingLevel, Parser, Tag, TagEnd};

/// One segment of a Markdown text: plain text, code, a heading or an HTML comment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Part<'t> {
    Text(&'t str),
    /// A code span, without its backticks.
    Code(String),
    /// A code block, without its fences.
    Block(String),
    Heading {
        text: &'t str,
        is_title: bool,
    },
    /// An HTML comment, with its marks. A page that renders Markdown does not show it.
    Comment(&'t str),
}

/// Splits `text` into its parts, in order.
pub fn parts(text: &str) -> Vec<Part<'_>> {
    let mut parts = Vec::new();
    let mut done = 0;
    for (range, part) in marked_parts(text) {
        if range.start >= done {
            parts.extend([Part::Text(&text[done..range.start]), part]);
            done = range.end;
        }
    }
    parts.push(Part::Text(&text[done..]));
    parts.retain(|part| *part != Part::Text(""));
    parts
}

/// Returns every code span, code block, heading and HTML comment in a Markdown text, with its byte
/// range. One of them may lie inside an earlier one.
fn marked_parts(text: &str) -> Vec<(Range<usize>, Part<'_>)> {
    let mut found = Vec::new();
    let mut events = Parser::new(text).into_offset_iter();
    while let Some((event, range)) = events.next() {
        let source = &text[range.clone()];
        match event {
            Event::Code(code) => found.push((range, Part::Code(code.into_string()))),
            Event::Start(Tag::CodeBlock(_)) => {
                let lines = events.by_ref().map_while(|(event, _)| match event {
                    Event::End(TagEnd::CodeBlock) => None,
                    Event::Text(lines) => Some(lines.into_string()),
                    _ => Some(String::new()),
                });
                found.push((range, Part::Block(lines.collect())));
            }
            Event::Start(Tag::Heading { level, .. }) if source.starts_with('#') => {
                let text = source.trim_start_matches('#').trim();
                found.push((range, Part::Heading { text, is_title: level == HeadingLevel::H1 }));
            }
            Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_) => {
                for (start, _) in source.match_indices("<!--") {
                    let rest = &source[start..];
                    let comment = rest.split_inclusive("-->").next().unwrap_or(rest);
                    let start = range.start + start;
                    found.push((start..start + comment.len(), Part::Comment(comment)));
                }
            }
            _ => {}
        }
    }
    found
}

/// Returns `text` without its HTML comments, such as the instructions of a template.
pub fn without_comments(text: &str) -> String {
    let mut kept = String::new();
    let mut done = 0;
    for (range, part) in marked_parts(text) {
        if matches!(part, Part::Comment(_)) && range.start >= done {
            kept += &text[done..range.start];
            done = range.end;
        }
    }
    kept + &text[done..]
}

/// Returns the line that says best what `text` is about: its title, or else its first line of prose.
/// A lesser heading comes last, since it is usually a template's, such as "Description".
pub fn headline(text: &str) -> String {
    let mut prose = String::new();
    let mut heading = None;
    for part in parts(text) {
        match part {
            Part::Heading { text, is_title: true } if prose.trim().is_empty() => {
                return text.into();
            }
            Part::Heading { text, .. } => heading = heading.or(Some(text)),
            Part::Text(text) => prose += text,
            Part::Code(code) => prose += &format!("`{code}`"),
            Part::Block(_) | Part::Comment(_) => {}
        }
    }
    let line = prose.lines().find(|line| line.contains(char::is_alphanumeric));
    let line = line.or(heading).unwrap_or(text).trim();
    line.strip_prefix("- ").unwrap_or(line).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_code_headings_and_comments_are_markup() {
        let text = "## Why\n__init__ calls `a*b` <!-- x --> <b>\n```py\nif a:\n    b\n```";
        let expected = [
            Part::Heading { text: "Why", is_title: false },
            Part::Text("__init__ calls "),
            Part::Code("a*b".into()),
            Part::Text(" "),
            Part::Comment("<!-- x -->"),
            Part::Text(" <b>\n"),
            Part::Block("if a:\n    b\n".into()),
        ];
        assert_eq!(parts(text), expected);
    }

    #[test]
    fn a_headline_skips_a_templates_comments_and_headings() {
        for (text, expected) in [
            (
                "<!-- Thanks for\r\n\r\ncontributing! -->\r\n## Summary\r\nAdd `--csv`",
                "Add `--csv`",
            ),
            ("<!-- a --><!-- b -->\n# CSV 出力\n本文", "CSV 出力"),
            ("- one\n- two", "one"),
            ("## Only this", "Only this"),
        ] {
            assert_eq!(headline(text), expected);
        }
    }

    #[test]
    fn a_comment_in_code_is_kept() {
        assert_eq!(without_comments("a <!-- b --> `<!-- c -->`"), "a  `<!-- c -->`");
    }
}
