//! Expands quotes, variables and substitutions in shell words.

use super::{Shell, Syntax};
use crate::MAX_BYTES;
use judgectl_shell::word::{self, BREAK, FRESH, UNKNOWN, decode, is_name_char, unescape};

impl Shell<'_> {
    /// Expands one word of the script, and returns the arguments that it becomes.
    pub fn words(&mut self, syntax: Syntax) -> Vec<String> {
        let syntax = match syntax.kind() {
            "variable_assignment" => return vec![self.assignment(syntax)],
            "command_name" => syntax.children().pop().unwrap_or(syntax),
            _ => syntax,
        };
        let word = self.word(syntax);
        if word.is_empty() && !syntax.text().starts_with('$') {
            return vec![word];
        }
        let has_braces = syntax.children().iter().any(|part| part.text() == "{");
        let words = if has_braces { word::braces(word) } else { Some(vec![word]) };
        self.is_unreadable |= words.is_none();
        let fields = words.iter().flatten().flat_map(|word| word.split(BREAK));
        fields.filter(|field| !field.is_empty()).map(String::from).collect()
    }

    /// Returns a variable assignment as `name=value`, with the value expanded.
    pub fn assignment(&mut self, syntax: Syntax) -> String {
        let Some(target) = syntax.field("name") else { return UNKNOWN.to_owned() };
        let name = target.field("name").unwrap_or(target).text();
        let value = syntax.field("value").map(|value| self.expand(value, true)).unwrap_or_default();
        let appends = syntax.has_token("+=") || target.kind() == "subscript";
        let kept = if appends { self.variable(name) } else { String::new() };
        let is_element = target.kind() == "subscript" || syntax.child("array").is_some();
        format!("{name}={kept}{}{value}", if appends && is_element { BREAK } else { "" })
    }

    pub fn word(&mut self, syntax: Syntax) -> String {
        self.expand(syntax, false)
    }

    /// Expands one word to a string. Substituted values are split into words, unless `is_quoted` is
    /// set.
    fn expand(&mut self, syntax: Syntax, is_quoted: bool) -> String {
        let text = syntax.text().trim_start();
        let inside = |open: usize| text.get(open..text.len().saturating_sub(1)).unwrap_or_default();
        let split =
            |value: String| if is_quoted { value } else { value.replace([' ', '\t', '\n'], BREAK) };
        self.descend(|shell| match syntax.kind() {
            "word" => match text.strip_prefix('~') {
                Some(rest) if rest.is_empty() || rest.starts_with('/') => {
                    shell.variable("HOME") + &unescape(rest, |_| true)
                }
                Some(_) => UNKNOWN.to_owned(),
                None => unescape(text, |_| true),
            },
            "raw_string" => inside(1).to_owned(),
            "ansi_c_string" => decode(inside(2)),
            "string" => shell.quoted(syntax),
            "concatenation" | "translated_string" => {
                syntax.children().into_iter().map(|part| shell.expand(part, is_quoted)).collect()
            }
            "array" => {
                let elements = syntax.children().into_iter().flat_map(|part| shell.words(part));
                elements.collect::<Vec<_>>().join(BREAK)
            }
            "simple_expansion" => split(shell.variable(text.get(1..).unwrap_or_default())),
            "expansion" => split(shell.parameter(syntax)),
            "command_substitution" => {
                split(shell.statement(syntax, "", &[]).trim_end_matches('\n').to_owned())
            }
            "number" | "variable_name" | "regex" | "$" | "==" | "=~" => text.to_owned(),
            kind => {
                shell.statement(syntax, "", &[]);
                let is_number = matches!(kind, "arithmetic_expansion" | "brace_expression");
                if is_number { FRESH } else { UNKNOWN }.to_owned()
            }
        })
    }

    /// Expands the shell parameter `${name}`, and the forms that leave a set variable's value
    /// unchanged, such as `${name:-default}`. Any other form gives an unknown value.
    fn parameter(&mut self, syntax: Syntax) -> String {
        let children = syntax.children();
        let Some((&name, rest)) = children.split_first() else { return UNKNOWN.to_owned() };
        let fallback: String = rest.iter().map(|&part| self.expand(part, true)).collect();
        let value = self.variable(name.field("name").unwrap_or(name).text());
        match syntax.field("operator").map(Syntax::text) {
            Some(":-" | ":=") if value.is_empty() => fallback,
            None | Some(":-" | "-" | ":=" | "=" | ":?" | "?") => value,
            Some("%") if fallback == "/" => value,
            Some(_) => UNKNOWN.to_owned(),
        }
    }

    /// Expands a double-quoted string. Its literal text is read from between the expansions,
    /// because line breaks belong to none of the string's child nodes.
    fn quoted(&mut self, syntax: Syntax) -> String {
        let literal = |start, end| unescape(syntax.slice(start, end), |c| "\"$`\\".contains(c));
        // The grammar counts the blanks before a node as part of it.
        let start_of =
            |part: Syntax| part.node.end_byte().saturating_sub(part.text().trim_start().len());
        let mut text = String::new();
        let mut start = start_of(syntax) + 1;
        for part in syntax.children().into_iter().filter(|part| part.kind() != "string_content") {
            text += &literal(start, start_of(part));
            text += &self.expand(part, true);
            start = part.node.end_byte();
        }
        text + &literal(start, syntax.node.end_byte().saturating_sub(1))
    }

    /// Expands the body of a heredoc.
    pub fn interpolate(&mut self, mut rest: &str) -> String {
        let mut text = String::new();
        while let Some(start) = rest.find(['\\', '`', '$']) {
            text += &rest[..start];
            let (mark, after) = rest[start..].split_at(1);
            let name = after.split(|c| !is_name_char(c)).next().unwrap_or_default();
            let (value, length) = match (mark, after.chars().next()) {
                ("\\", Some('\n')) => (String::new(), 1),
                ("\\", Some(c @ ('\\' | '`' | '$'))) => (c.to_string(), 1),
                ("`", _) if let Some(end) = after.find('`') => {
                    (self.substitute(&after[..end]), end + 1)
                }
                ("$", Some('(')) if let Some(end) = closing_parenthesis(after) => {
                    let is_arithmetic = after.starts_with("((");
                    (
                        if is_arithmetic { FRESH.into() } else { self.substitute(&after[1..end]) },
                        end + 1,
                    )
                }
                ("$", Some('{'))
                    if let Some(end) = after.find('}')
                        && !after[..end].contains(['`', '(']) =>
                {
                    (self.variable(&after[1..end]), end + 1)
                }
                ("$", _) if !name.is_empty() => (self.variable(name), name.len()),
                _ => (mark.to_owned(), 0),
            };
            text += &value;
            if text.len() > MAX_BYTES {
                self.is_unreadable = true;
                break;
            }
            rest = &after[length..];
        }
        text + rest
    }

    fn substitute(&mut self, script: &str) -> String {
        self.subshell(|shell| shell.script(script, "")).trim_end_matches('\n').to_owned()
    }
}

/// Returns the offset of the parenthesis that closes the one at the start of `text`.
fn closing_parenthesis(text: &str) -> Option<usize> {
    let mut depth = 0;
    text.bytes().position(|byte| {
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        depth == 0
    })
}
