//! Evaluates control flow and redirections.

use super::{Function, Shell, Syntax};
use crate::paths;
use crate::rules::{self, FileEffect};
use judgectl_shell::word::{BREAK, UNKNOWN};

impl Shell<'_> {
    /// Evaluates one statement, and returns its standard output.
    ///
    /// The grammar attaches the redirections of `a && b > file` to the whole list, so `redirects`
    /// passes them down until they reach `b`.
    pub fn statement(&mut self, syntax: Syntax, stdin: &str, redirects: &[Syntax]) -> String {
        self.descend(|shell| match (syntax.kind(), &syntax.children()[..]) {
            ("redirected_statement", children) => {
                let body = syntax.field("body");
                let redirects = [&children[usize::from(body.is_some())..], redirects].concat();
                match body {
                    Some(body) => shell.statement(body, stdin, &redirects),
                    None => shell.redirect(&redirects, stdin, FileEffect::Wipe),
                }
            }
            ("list", &[left, right]) => {
                let output = shell.statement(left, stdin, &[]);
                let right = |shell: &mut Self| shell.statement(right, stdin, redirects);
                // The right side of `&&` can rely on the left side having run, so it is not treated
                // as a branch.
                output + &if syntax.has_token("||") { shell.branch(right) } else { right(shell) }
            }
            ("pipeline", stages @ [.., last]) => {
                stages.iter().fold(stdin.into(), |piped, &stage| {
                    let redirects = if stage.node == last.node { redirects } else { &[] };
                    shell.stage(stage, &piped, redirects)
                })
            }
            ("negated_command", &[command]) => shell.statement(command, stdin, redirects),
            ("command", _) => shell.command(syntax, stdin, redirects),
            _ => {
                let stdin = shell.redirect(redirects, stdin, FileEffect::Replace);
                shell.compound(syntax, &stdin)
            }
        })
    }

    fn stage(&mut self, stage: Syntax, stdin: &str, redirects: &[Syntax]) -> String {
        // The grammar can parse `cd a && b > file` as one stage, although its `cd` outlives the
        // pipeline.
        match stage.field("body").unwrap_or(stage).kind() {
            "list" => self.statement(stage, stdin, redirects),
            _ => self.subshell(|shell| shell.statement(stage, stdin, redirects)),
        }
    }

    fn compound(&mut self, syntax: Syntax, stdin: &str) -> String {
        let children = |shell: &mut Self| shell.sequence(syntax, stdin);
        match syntax.kind() {
            "subshell" | "command_substitution" | "process_substitution" => self.subshell(children),
            "if_statement" => self.conditional(syntax, stdin),
            "while_statement" | "case_item" => self.branch(children),
            "for_statement" => self.branch(|shell| shell.unroll_for_loop(syntax, stdin)),
            "variable_assignment" => {
                let assignment = self.assignment(syntax);
                self.run(&[assignment], "", syntax.text())
            }
            "unset_command" => {
                syntax.children().iter().for_each(|name| self.set(name.text(), ""));
                String::new()
            }
            "function_definition" => {
                if let (Some(name), Some(body)) = (syntax.field("name"), syntax.field("body")) {
                    let function = Function { body: body.text().into(), is_called: false };
                    self.functions.insert(name.text().into(), function);
                }
                String::new()
            }
            "file_redirect" => self.redirect(&[syntax], stdin, FileEffect::Replace),
            _ => children(self),
        }
    }

    fn sequence(&mut self, syntax: Syntax, stdin: &str) -> String {
        syntax.children().into_iter().map(|child| self.statement(child, stdin, &[])).collect()
    }

    fn conditional(&mut self, syntax: Syntax, stdin: &str) -> String {
        let entry = self.scope.clone();
        let mut output = String::new();
        for child in syntax.children() {
            // `else` starts from where `if` did, not from where `then` ended.
            let is_other = matches!(child.kind(), "elif_clause" | "else_clause");
            let taken = is_other.then(|| std::mem::replace(&mut self.scope, entry.clone()));
            output += &self.statement(child, stdin, &[]);
            taken.into_iter().for_each(|taken| self.merge(taken));
        }
        self.merge(entry);
        output
    }

    fn unroll_for_loop(&mut self, syntax: Syntax, stdin: &str) -> String {
        let (Some(name), Some(body)) = (syntax.field("variable"), syntax.field("body")) else {
            return self.sequence(syntax, stdin);
        };
        let mut values: Vec<_> =
            syntax.fields("value").into_iter().flat_map(|value| self.words(value)).collect();
        if values.is_empty() {
            values.extend(self.variable("@").split(BREAK).map(String::from));
        }
        let pass = |value: &String| {
            self.set(name.text(), value);
            self.statement(body, stdin, &[])
        };
        values.iter().map(pass).collect()
    }

    fn command(&mut self, syntax: Syntax, stdin: &str, outer: &[Syntax]) -> String {
        let (mut redirects, mut parts): (Vec<_>, Vec<_>) =
            syntax.children().into_iter().partition(|child| child.kind().ends_with("_redirect"));
        redirects.extend(outer);
        // In `rm 2>/dev/null -r src`, the grammar gives the arguments to the redirection.
        for redirect in &redirects {
            parts.extend(redirect.fields("destination").into_iter().skip(1));
        }
        let (Some(first), Some(last)) = (parts.first(), parts.last()) else { return String::new() };
        let text = syntax.slice(first.node.start_byte(), last.node.end_byte());

        let mut words: Vec<String> = Vec::new();
        let mut end = first.node.start_byte();
        for &part in &parts {
            let mut next = self.words(part).into_iter();
            // The grammar also treats a line continuation within a word as a space.
            if let Some(word) = words.last_mut()
                && syntax.slice(end, part.node.start_byte()) == "\\\n"
            {
                word.extend(next.next());
            }
            words.extend(next);
            end = part.node.end_byte();
        }
        let stdin = self.redirect(&redirects, stdin, rules::effect_of_output(&words));
        self.run(&words, &stdin, text)
    }

    /// Records the files that `redirects` write, and returns the command's standard input after
    /// they are applied. `overwrite` is the effect that `>` has on a file for this command.
    fn redirect(&mut self, redirects: &[Syntax], stdin: &str, overwrite: FileEffect) -> String {
        let mut stdin = stdin.to_owned();
        for &redirect in redirects {
            match (redirect.kind(), redirect.field("destination")) {
                ("herestring_redirect", _) => {
                    stdin =
                        redirect.children().pop().map(|word| self.word(word)).unwrap_or_default();
                }
                (_, Some(source)) if redirect.has_token("<") => {
                    stdin = self.redirected_input(source)
                }
                (_, Some(target)) => {
                    let file = self.word(target).replace(BREAK, " ");
                    let is_copy = ["<&", ">&"].iter().any(|token| redirect.has_token(token));
                    if !(is_copy && target.kind() == "number") {
                        let path = paths::resolve(&self.scope.cwd, &file);
                        let appends = [">>", "&>>"].iter().any(|token| redirect.has_token(token));
                        let effect = if appends { FileEffect::Append } else { overwrite };
                        rules::record(effect, path, self.scene, redirect.text(), &mut self.reading);
                    }
                }
                _ => {}
            }
        }
        stdin
    }

    /// Returns the standard input that a `<` redirection from `source` provides.
    fn redirected_input(&mut self, source: Syntax) -> String {
        if let Some(body) = source.heredoc() {
            let is_quoted = source.text().contains(['\'', '"', '\\']);
            return if is_quoted { body.to_owned() } else { self.interpolate(body) };
        }
        if source.kind() == "process_substitution" {
            return self.statement(source, "", &[]);
        }
        self.word(source);
        UNKNOWN.to_owned()
    }
}
