//! An interactive host, driven through a private tmux server.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use crate::hosts::on_path;
use crate::wait::{PATIENCE, poll};
use crate::{ALLOW_TOOLS, Command, Sandbox, process, repository};

/// The character in front of Claude Code's input box. Its last occurrence on the screen marks the
/// box.
const CLAUDE_PROMPT: char = '❯';
const CODEX_PROMPT: char = '›';

/// A terminal of 80 columns and 50 rows with a host in it. Dropping it closes the terminal.
pub struct Screen<'a> {
    sandbox: &'a Sandbox,
    socket: PathBuf,
    prompt: char,
}

impl Sandbox {
    /// Starts interactive Claude Code in a tmux terminal, with this repository's mod, and [tools
    /// allowed](ALLOW_TOOLS).
    #[track_caller]
    pub fn screen(&self) -> Screen<'_> {
        let plugin = format!("--plugin-dir={}", repository().join("mod").display());
        Screen::open(self, ALLOW_TOOLS.into_iter().chain([plugin.as_str()]))
    }
}

impl<'a> Screen<'a> {
    /// Starts `claude` with just these arguments, and waits for its input box.
    /// [`Sandbox::screen`] passes the usual ones.
    #[track_caller]
    pub fn open(sandbox: &'a Sandbox, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        Self::start(sandbox, "claude", CLAUDE_PROMPT, &[], args)
    }

    /// Starts `codex`, with further variables given as `NAME=value`, and waits for its input box or
    /// its first question.
    #[track_caller]
    pub fn open_codex(sandbox: &'a Sandbox, vars: &[&str], args: &[&str]) -> Self {
        let args = args.iter().chain(&["--no-alt-screen"]);
        let screen = Self::start(sandbox, "codex", CODEX_PROMPT, vars, args);
        screen.wait_until("the end of the start", |text| {
            text.contains("Hooks need review") || text.contains("default ·")
        });
        screen
    }

    /// Answers Codex's question about new hooks with Yes.
    #[track_caller]
    pub fn trust_hooks(&self) {
        self.wait_for("Trust all and continue");
        self.insist(|| self.press("Down"), |text| text.contains("› 2. Trust all"));
        self.insist(|| self.press("Enter"), |text| text.contains("default ·"));
    }

    /// Answers Codex's question about trusting new hooks with No.
    #[track_caller]
    pub fn skip_hooks(&self) {
        self.wait_for("Trust all and continue");
        self.insist(|| self.press("Escape"), |text| text.contains("default ·"));
    }

    /// Repeats `act` until the screen's text satisfies `shows`, because Codex drops what is typed
    /// while it starts.
    #[track_caller]
    fn insist(&self, act: impl Fn(), shows: impl Fn(&str) -> bool) {
        let has_shown = poll(PATIENCE, || {
            act();
            poll(Duration::from_secs(10), || shows(&self.text()))
        });
        assert!(has_shown, "typed in vain for {PATIENCE:?} on this screen:\n{}", self.text());
    }

    #[track_caller]
    fn start(
        sandbox: &'a Sandbox,
        program: &str,
        prompt: char,
        vars: &[&str],
        args: impl IntoIterator<Item: AsRef<OsStr>>,
    ) -> Self {
        static SCREENS: AtomicUsize = AtomicUsize::new(0);
        let socket = sandbox.root().join(format!("tmux-{}", SCREENS.fetch_add(1, Relaxed)));
        let screen = Self { sandbox, socket, prompt };
        screen
            .tmux(["set-option", "-g", "remain-on-exit", "on", ";"])
            .args(["set-option", "-g", "status", "off", ";"])
            .args(["new-session", "-d", "-x", "80", "-y", "50", "env"])
            .arg(format!("{}={}", process::MARKER, sandbox.root().display()))
            .args(vars)
            .arg(sandbox.bin().join(program))
            .args(args)
            .run()
            .assert_code(0);
        screen.wait_until("the input box", |text| text.contains(prompt));
        screen
    }

    /// Types a line and presses Enter.
    #[track_caller]
    pub fn type_line(&self, line: &str) {
        if self.prompt == CODEX_PROMPT {
            let is_typed = |screen: &str| squeeze(self.input_box(screen)).contains(&squeeze(line));
            // It takes an Enter that follows fast typing for a line break, unless the text is pasted.
            self.insist(|| self.insert(line, "-p"), is_typed);
            self.insist(|| self.press("Enter"), |screen| !is_typed(screen));
        } else {
            self.type_text(line);
            self.press("Enter");
        }
    }

    /// Types `text` into the host's input box, and waits until it shows there, because a key that
    /// arrives together with text is taken for part of it.
    #[track_caller]
    pub fn type_text(&self, text: &str) {
        self.insert(text, "-r");
        self.wait_for_input(text);
    }

    /// Waits until `text` is in the input box. An Enter that comes sooner sends nothing.
    #[track_caller]
    pub fn wait_for_input(&self, text: &str) {
        self.wait_until(&format!("{text:?} in the input box"), |screen| {
            squeeze(self.input_box(screen)).contains(&squeeze(text))
        });
    }

    /// Pastes text, newlines included, without submitting it.
    #[track_caller]
    pub fn paste(&self, text: &str) {
        let before = self.text();
        self.insert(text, "-p");
        self.wait_until("the pasted text", |screen| {
            self.input_box(screen) != self.input_box(&before)
        });
    }

    /// Presses a key by its name in tmux, such as `Enter`, `Escape` or `C-c`.
    pub fn press(&self, key: &str) {
        self.tmux(["send-keys", key]).run().assert_code(0);
    }

    pub fn resize(&self, columns: u16, rows: u16) {
        let (columns, rows) = (columns.to_string(), rows.to_string());
        self.tmux(["resize-window", "-x", &columns, "-y", &rows]).run().assert_code(0);
    }

    /// Waits for `text`, however it is wrapped or indented, and returns the screen.
    #[track_caller]
    pub fn wait_for(&self, text: &str) -> String {
        self.wait_until(&format!("{text:?}"), |screen| squeeze(screen).contains(&squeeze(text)))
    }

    /// Waits until the screen's text satisfies `done`, and returns it.
    #[track_caller]
    pub fn wait_until(&self, what: &str, mut done: impl FnMut(&str) -> bool) -> String {
        let mut screen = String::new();
        let shown = poll(PATIENCE, || {
            screen = self.text();
            done(&screen)
        });
        assert!(shown, "waited {PATIENCE:?} in vain for {what} on this screen:\n{screen}");
        screen
    }

    /// The screen and its scrollback as plain text.
    pub fn text(&self) -> String {
        self.capture("-p")
    }

    /// Returns the terminal's screen and its scrollback, with the escape sequences for colours.
    pub fn coloured(&self) -> String {
        self.capture("-pe")
    }

    /// The host's process id.
    pub fn pid(&self) -> u32 {
        let output = self.tmux(["display-message", "-p", "#{pane_pid}"]).run().assert_code(0);
        output.stdout.trim().parse().expect("the pane's process id")
    }

    /// Like [`Sandbox::assert_no_process_left`], but Claude Code itself may stay.
    #[track_caller]
    pub fn assert_only_host_left(&self) {
        process::assert_none_left(self.sandbox.root(), Some(self.pid()));
    }

    fn input_box<'s>(&self, screen: &'s str) -> &'s str {
        let input = screen.rsplit(self.prompt).next().unwrap_or_default();
        input.split("\n─").next().unwrap_or_default()
    }

    fn capture(&self, flags: &str) -> String {
        let output = self.tmux(["capture-pane", flags, "-S", "-"]).run().assert_code(0);
        output.stdout.trim_end().to_owned()
    }

    /// Sends `text` to the terminal through a tmux paste buffer, because tmux would read `;` and
    /// key names in an argument.
    fn insert(&self, text: &str, flag: &str) {
        let args = ["load-buffer", "-", ";", "paste-buffer", "-d", flag];
        self.tmux(args).stdin(text).run().assert_code(0);
    }

    /// Builds a command for this terminal's private tmux server. The server lacks the environment
    /// variable that marks the sandbox's processes, so that it is never mistaken for a process left
    /// behind.
    fn tmux(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Command {
        let tmux = self.sandbox.command(on_path("tmux")).env_remove(process::MARKER);
        tmux.args(["-u", "-f", "/dev/null", "-S"]).arg(&self.socket).args(args)
    }
}

impl Drop for Screen<'_> {
    fn drop(&mut self) {
        self.tmux(["kill-server"]).into_std().output().ok();
    }
}

fn squeeze(text: &str) -> String {
    text.split_whitespace().collect()
}
