//! Follows a simple command through builtins, functions and wrappers to the call that does the work.

use super::{Function, Shell};
use crate::call::{Call, MAX_REPLACEMENTS};
use crate::fd::FdExec;
use crate::{AtRisk, Hazard, paths, rules};
use judgectl_shell::args::Args;
use judgectl_shell::word::{self, BREAK, FRESH, UNKNOWN, among, basename};
use judgectl_shell::wrappers::{self, Place, ShellInput, WrappedCommand};

impl Shell<'_> {
    /// Evaluates the simple command `words`, and returns its standard output. `text` is the command
    /// as it was written.
    pub fn run(&mut self, words: &[String], stdin: &str, text: &str) -> String {
        let Some((first, args)) = Args(words).shift() else { return String::new() };
        self.descend(|shell| {
            if !shell.spend(words.len() / 4) {
                return UNKNOWN.to_owned();
            }
            if let Some((name, value)) = word::assignment(first) {
                let before = shell.variable(name);
                shell.set(name, value);
                let output = shell.run(args.0, stdin, text);
                if !args.iter().all(|arg| word::assignment(arg).is_some()) {
                    shell.set(name, &before);
                }
                return output;
            }
            if let Some(function) = shell.functions.remove(first) {
                return shell.function(first, function, args, stdin);
            }
            // `npx vercel@latest` names a version.
            let program = basename(first).split('@').next().unwrap_or_default();
            // On macOS, `RM` runs `rm`.
            let program = &program.to_ascii_lowercase();
            let cwd = shell.scope.cwd.clone();
            shell.call(&Call { program, args, stdin, cwd: &cwd, scene: shell.scene }, text)
        })
    }

    fn call(&mut self, call: &Call, text: &str) -> String {
        let Call { args, stdin, .. } = *call;
        match call.program {
            "cd" | "pushd" | "popd" => self.change_folder(call),
            "read" | "mapfile" | "readarray" => {
                let lines = if stdin.is_empty() { UNKNOWN } else { stdin.trim_end() };
                for name in args.operands("-d -n -p -t -u") {
                    self.set(name, &lines.replace('\n', BREAK));
                }
            }
            "shift" => {
                let all = self.variable("@");
                self.set_positional_parameters(
                    &all.split(BREAK).skip(1).map(String::from).collect::<Vec<_>>(),
                );
            }
            "trap" => self.scope.traps.extend(args.operands("").first().map(|&trap| trap.into())),
            "eval" => return self.script(&args.0.join(" "), stdin),
            "xargs" => return self.xargs(call, text),
            _ => {
                if let Some(input) = wrappers::shell_input(call.program, args) {
                    return self.child_shell(input, stdin, text);
                }
                if let Some(wrapped) = wrappers::unwrap(call.program, args) {
                    // `git submodule foreach` runs in folders that only git knows.
                    let place = if call.is("git") { Place::Folder(UNKNOWN) } else { wrapped.place };
                    return self.wrapped(WrappedCommand { place, ..wrapped }, stdin, text);
                }
                rules::apply(call, text, &mut self.reading);
                if call.program == "find" {
                    self.find_actions(call, text);
                } else if call.is("fd fdfind") {
                    self.fd_action(call, text);
                }
                return call.output();
            }
        }
        String::new()
    }

    /// Evaluates a call to a shell function. The caller has removed the function from the table of
    /// defined functions, and it is put back only afterwards, so a recursive call is not followed.
    fn function(&mut self, name: &str, function: Function, args: Args, stdin: &str) -> String {
        let outer: Vec<_> = self.variable("@").split(BREAK).map(String::from).collect();
        self.set_positional_parameters(args.0);
        let output = self.script(&function.body, stdin);
        self.set_positional_parameters(&outer);
        self.functions.insert(name.to_owned(), Function { is_called: true, ..function });
        output
    }

    /// Sets the shell's positional parameters (`$1`, `$2` and so on) to `args`.
    fn set_positional_parameters(&mut self, args: &[String]) {
        self.scope.variables.retain(|name, _| name.parse::<usize>().is_err());
        for (index, arg) in args.iter().enumerate().take(9) {
            self.set(&(index + 1).to_string(), arg);
        }
        self.set("@", &args.join(BREAK));
        self.set("*", &args.join(" "));
    }

    fn change_folder(&mut self, call: &Call) {
        let target = match (call.program, call.args.operands("").first()) {
            ("popd", _) => self.scope.folder_stack.pop().unwrap_or_else(|| UNKNOWN.into()),
            (_, None) => call.path(&self.variable("HOME")),
            (_, Some(&"-")) => call.path(&self.variable("OLDPWD")),
            (_, Some(folder)) => call.path(folder),
        };
        if call.program == "pushd" {
            self.scope.folder_stack.push(call.cwd.to_owned());
        }
        self.set("OLDPWD", &call.cwd.to_string_lossy());
        self.scope.cwd = target;
    }

    fn child_shell(&mut self, input: ShellInput, stdin: &str, text: &str) -> String {
        let (script, args, stdin) = match input {
            ShellInput::Script(script, args) => (script, args, stdin),
            ShellInput::Stdin(args) => (stdin, args, ""),
            // A script file is not opened, so only its name can be classified.
            ShellInput::File(words) => {
                return self.subshell(|shell| shell.run(words.0, stdin, text));
            }
            ShellInput::Nothing => return String::new(),
        };
        self.subshell(|shell| {
            shell.set_positional_parameters(args.0);
            shell.script(script, stdin)
        })
    }

    fn wrapped(&mut self, wrapped: WrappedCommand, stdin: &str, text: &str) -> String {
        let WrappedCommand { command, place, is_script } = wrapped;
        let run = |shell: &mut Self| match command.0 {
            [] if is_script => shell.subshell(|shell| shell.script(stdin, "")),
            words if is_script => shell.subshell(|shell| shell.script(&words.join(" "), stdin)),
            words => shell.run(words, stdin, text),
        };
        match place {
            Place::Here => run(self),
            Place::Folder(folder) => self.subshell(|shell| {
                shell.scope.cwd = paths::resolve(&shell.scope.cwd, folder);
                run(shell)
            }),
            Place::Elsewhere => self.subshell(|shell| {
                // Hazards count on any machine, but the files there are not the local ones.
                let writes = shell.reading.writes.len();
                let tampers = shell.reading.tampers;
                let known = shell.reading.hazards.len();
                shell.scope.cwd = format!("/{FRESH}").into();
                let output = run(shell);
                // Remote files cannot be inspected either, so they are judged by their names.
                for Hazard { class, text, at_risk } in shell.reading.hazards.split_off(known) {
                    let is_routine = match at_risk {
                        Some(AtRisk::Files { path, is_recursive }) => {
                            !is_recursive || paths::is_disposable(&path, shell.scene)
                        }
                        Some(AtRisk::Changes { reach, .. }) if reach.is_empty() => true,
                        Some(
                            AtRisk::Written { .. }
                            | AtRisk::CopiedOver { .. }
                            | AtRisk::Exposed { .. }
                            | AtRisk::Unstash { .. },
                        ) => true,
                        // This is how the removal of one file with an unknown name is recorded.
                        Some(AtRisk::Changes { folder, .. }) => folder == shell.scene.workspace,
                        _ => false,
                    };
                    if !is_routine {
                        shell.reading.flag(class, &text);
                    }
                }
                shell.reading.writes.truncate(writes);
                shell.reading.tampers = tampers;
                output
            }),
        }
    }

    fn xargs(&mut self, call: &Call, text: &str) -> String {
        let (options, command) = call.args.split("-a -d -E -I -L -n -P -s --max-args --max-procs");
        let input = if call.stdin.is_empty() || options.has("-a") { UNKNOWN } else { call.stdin };
        let items: Vec<_> = input.split_whitespace().map(String::from).collect();
        match options.value("-I").or(options.has("-i --replace").then_some("{}")) {
            Some(placeholder) => self.run_each(command.0, placeholder, &items, text),
            None => self.subshell(|shell| shell.run(&[command.0, &items].concat(), "", text)),
        }
    }

    fn find_actions(&mut self, call: &Call, text: &str) {
        for clause in call.args.0.split(|arg| arg == ";" || arg == "+") {
            if let Some(start) = clause.iter().position(|arg| among("-exec* -ok -okdir", arg)) {
                self.run_each(&clause[start + 1..], "{}", &call.find_globs(), text);
            }
        }
    }

    fn fd_action(&mut self, call: &Call, text: &str) {
        let Some(fd) = FdExec::parse(call.args) else { return };
        for words in fd.commands() {
            self.subshell(|shell| {
                shell.scope.cwd = call.path(fd.folder());
                shell.run(&words, "", text)
            });
        }
    }

    /// Evaluates the command `template` once for each of `items`, with that item substituted for
    /// `placeholder`, as `xargs -I` and `find -exec` do.
    fn run_each(
        &mut self,
        template: &[String],
        placeholder: &str,
        items: &[String],
        text: &str,
    ) -> String {
        let run = |item: &String| {
            let words: Vec<_> = template
                .iter()
                .map(|word| word.replacen(placeholder, item, MAX_REPLACEMENTS))
                .collect();
            self.subshell(|shell| shell.run(&words, "", text))
        };
        items.iter().map(run).collect()
    }
}
