//! Handles one hook call from Codex: finds its session and host, and whether it concerns a goal.

use std::io;
use std::time::Duration;

use anyhow::Result;
use judgectl_core::obstacle::Obstacle;
use judgectl_core::session::HostEvent;
use judgectl_engine::config::{Config, GuardScope, Project};
use judgectl_engine::store::is_damage;
use judgectl_engine::{secrets, variables};
use judgectl_messages::describe;
use judgectl_sys::environment::Environment;
use judgectl_sys::{process, process_info};
use judgectl_transcript::{codex_actions, codex_command};
use serde_json::{Value, json};

use super::notes::{Notebook, Notes, Subagent};
use super::rollout::{
    Rollout, TurnLog, {self},
};
use super::turns::Turns;
use super::wire::{
    HookEvent, Payload, {self},
};
use super::{Codex, relaunch, terminal};
use crate::args::Hook;
use crate::session::guard::{
    Ruling, {self},
};
use crate::session::{Connection, Context, Screen, Ticket, Watch};
use crate::view::story;
use crate::view::terminal::print_json;

/// The width of a hook's output. It fits a narrow terminal, because Codex does not report the
/// width.
const COLUMNS: usize = 74;
const POLL_INTERVAL: Duration = Duration::from_millis(200);

/// One call of a judgectl hook by Codex, with its JSON input and its environment variables.
struct Call {
    input: String,
    payload: Payload,
    /// The id of the Codex process that runs the hook.
    server: u32,
    /// The process id of the Codex terminal whose environment variables this process has adopted.
    screen: Option<u32>,
    environment: Environment,
    notebook: Notebook,
}

pub fn serve(args: &Hook) -> Result<u8> {
    let input = io::read_to_string(io::stdin())?;
    let environment = Environment::inherited()?;
    let payload: Payload = serde_json::from_str(&input)?;
    let notebook = Notebook::of(&payload.session_id, &environment);
    let server = args.host.unwrap_or_else(process_info::parent);
    let call = Call { input, payload, server, screen: args.screen, environment, notebook };
    let output = call.answer().unwrap_or_else(|error| {
        let language = call.config().language.unwrap_or_default();
        let cause = secrets::masker(&call.environment, None).mask(&describe(&error, language));
        let notice = language.hook_failed(&cause);
        match call.payload.event {
            HookEvent::PreToolUse { .. } => Some(guard::denial(&notice)),
            _ => Some(json!({ "systemMessage": notice })),
        }
    });
    output.iter().for_each(print_json);
    Ok(0)
}

impl Call {
    /// Handles this hook call from Codex, and returns the JSON that the hook prints, if any.
    fn answer(&self) -> Result<Option<Value>> {
        let Payload { event, agent_id, .. } = &self.payload;
        let saved_notes = self.notebook.read()?;
        let is_wanted = match event {
            // The agent writes a subagent's prompts, so none of them is the person's.
            HookEvent::UserPromptSubmit { .. } | HookEvent::Stop { .. } | HookEvent::Interrupt
                if agent_id.is_some() =>
            {
                false
            }
            HookEvent::UserPromptSubmit { prompt } if codex_command(prompt).is_some() => true,
            HookEvent::PreToolUse { .. } if saved_notes.is_none() => self.is_always_guarded(),
            HookEvent::SessionStart { source } if source != "clear" => {
                return Ok(self
                    .notice_of_fork()
                    .filter(|_| saved_notes.is_none() && source != "resume"));
            }
            HookEvent::SessionStart { .. } | HookEvent::Interrupt | HookEvent::Watch => true,
            _ => saved_notes.is_some(),
        };
        if !is_wanted {
            return Ok(None);
        }
        let host = self.host(saved_notes.as_ref());
        if let Some(screen) = host.filter(|pid| *pid != self.server && self.screen.is_none()) {
            relaunch::in_terminal_environment(&self.input, self.server, screen)?;
        }
        match event {
            HookEvent::PreToolUse { tool_name, tool_input } => {
                self.guard(tool_name, tool_input, &self.notes(saved_notes, host))
            }
            HookEvent::SubagentStart => {
                if let Some(path) = &self.payload.transcript_path {
                    let rollout = Rollout::starting_at_end(path);
                    self.notebook.save_subagent(&Subagent { rollout, server: self.server })?;
                }
                Ok(None)
            }
            HookEvent::SessionStart { .. } => self.drop_cleared_goal(host),
            HookEvent::Watch => saved_notes.map_or(Ok(None), |notes| self.watch(notes)),
            // No lock is taken here: a subagent may ask for permission while a round holds the lock
            // and waits for that subagent.
            HookEvent::PermissionRequest { .. } => {
                self.handle(&self.notebook, &mut self.notes(saved_notes, host))
            }
            _ => self
                .handle_locked(&self.notebook, |saved_notes| Some(self.notes(saved_notes, host))),
        }
    }

    /// Returns the id of the process that the person has this session open in. Returns `None` if
    /// the session runs in the shared daemon and has no terminal.
    fn host(&self, saved_notes: Option<&Notes>) -> Option<u32> {
        if !terminal::is_shared_daemon(self.server) {
            return Some(self.server);
        }
        let known = saved_notes.map(|notes| notes.host).filter(|pid| process_info::is_alive(*pid));
        let is_typed = matches!(
            self.payload.event,
            HookEvent::UserPromptSubmit { .. }
                | HookEvent::SessionStart { .. }
                | HookEvent::Interrupt
        );
        let found = || terminal::find_terminal(&self.payload.cwd, &self.environment);
        self.screen.or(known).or_else(|| is_typed.then(found).flatten())
    }

    fn notes(&self, saved_notes: Option<Notes>, host: Option<u32>) -> Notes {
        let Payload { session_id, cwd, transcript_path, event, .. } = &self.payload;
        let mut notes = saved_notes.unwrap_or_else(|| Notes {
            session: session_id.clone(),
            root: cwd.clone(),
            host: 0,
            memo: Default::default(),
            rollout: Rollout::starting_at_end(transcript_path.as_deref().unwrap_or("".as_ref())),
            turn: String::new(),
            unsaid: Vec::new(),
        });
        notes.host = host.unwrap_or(notes.host);
        if matches!(event, HookEvent::UserPromptSubmit { .. }) {
            notes.root = cwd.clone();
        }
        notes
    }

    fn connect(&self, notes: &Notes) -> Result<Option<Connection>> {
        let mut context = Context {
            session: notes.session.clone(),
            root: notes.root.clone(),
            cwd: notes.root.clone(),
            headless: terminal::is_headless(notes.host),
            columns: COLUMNS,
            voice: false,
            memo: notes.memo.clone(),
            watch: Watch { guard: self.is_always_guarded(), ..Watch::default() },
        };
        context.resolve_root()?;
        let mut environment = self.environment.clone();
        // The agent's commands can print the variables that the daemon was started with.
        environment.session.agent_vars = process_info::launch_of(self.server).vars;
        let folder = context.root.clone();
        Ok(Connection::new(&Codex, notes.host, context, folder, environment))
    }

    /// Loads the user's config, or the defaults if it is invalid. A typo in it is reported later,
    /// when a goal is set.
    fn config(&self) -> Config {
        Config::load(&self.environment, None, Project::None).unwrap_or_default()
    }

    fn is_always_guarded(&self) -> bool {
        self.config().guard == Some(GuardScope::Always)
    }

    /// Checks a tool call with the guard. The guard refuses instead of asking, because Codex treats
    /// a hook's question as a failure and runs the command.
    fn guard(&self, tool: &str, input: &Value, notes: &Notes) -> Result<Option<Value>> {
        let Some(connection) = self.connect(notes)? else { return Ok(None) };
        let mut notices = None;
        for action in codex_actions(tool, input["command"].as_str()) {
            match guard::rule(&action, &self.payload.cwd, false, &connection)? {
                Ruling::Refuse(refusal) => return Ok(Some(guard::denial(&refusal.reason))),
                Ruling::Pass { notice } => notices = notices.or(notice),
            }
        }
        // Codex reports no answer to a dialog, so the next tool call is taken as the sign of one.
        if let Ok(Some(goal)) = connection.goal()
            && goal.run.obstacle.as_ref().is_some_and(Obstacle::is_dialog)
        {
            let mut runner = connection.runner_of(Some(goal), &|_, _| {});
            process::block_on(runner.handle(HostEvent::ToolsRan(Vec::new())))?;
        }
        Ok(notices.map(|notice| json!({ "systemMessage": notice })))
    }

    fn notice_of_fork(&self) -> Option<Value> {
        let original = rollout::forked_from(self.payload.transcript_path.as_ref()?)?;
        let notes = Notebook::of(&original, &self.environment).read().ok()??;
        Some(json!({ "systemMessage": story::fork_notice(&notes.memo.goal?.open().ok()?.run)? }))
    }

    /// Ends the goal of the session that `/clear` has replaced. `/clear` starts a new session, so
    /// the old one is found by the terminal that they share.
    fn drop_cleared_goal(&self, host: Option<u32>) -> Result<Option<Value>> {
        let ours = Notebook::all(&self.environment).filter_map(|notebook| {
            let notes = notebook.read().ok()?.filter(|notes| Some(notes.host) == host)?;
            Some((notes, notebook))
        });
        // Turn ids sort by time. The terminal may have older sessions, which `/clear` did not
        // touch.
        match ours.max_by(|(one, _), (other, _)| one.turn.cmp(&other.turn)) {
            Some((_, notebook)) => self.handle_locked(&notebook, |saved_notes| saved_notes),
            None => Ok(None),
        }
    }

    /// Waits for the current turn to end, and then records its end in the goal's run. This is
    /// needed because Codex calls no hook after an API error, a crash or `/exit`.
    fn watch(&self, notes: Notes) -> Result<Option<Value>> {
        let mut log = TurnLog::read(&notes.rollout.path, &self.payload.turn_id)?;
        while log.ending.is_none()
            && [notes.host, self.server].into_iter().all(process_info::is_alive)
        {
            std::thread::sleep(POLL_INTERVAL);
            log.read_more()?;
        }
        // The watcher's own copy of the notes lets it end a turn whose notes have been deleted.
        let is_open = |notes: &Notes| {
            notes.memo.goal.iter().flat_map(Ticket::open).any(|goal| goal.run.is_in_turn())
        };
        self.handle_locked(&self.notebook, |now| now.or(Some(notes).filter(is_open)))
    }

    /// Handles an event that changes the session's saved state: locks that state, handles the
    /// event, and saves the state again.
    fn handle_locked(
        &self,
        notebook: &Notebook,
        notes: impl FnOnce(Option<Notes>) -> Option<Notes>,
    ) -> Result<Option<Value>> {
        let _lock = notebook.lock()?;
        let Some(mut notes) = notes(notebook.read()?) else { return Ok(None) };
        let last_turn = notes.turn.clone();
        let output = self.handle(notebook, &mut notes);
        notebook.save(&notes)?;
        // `judgectl run` watches its own host.
        let is_watched = self.environment.var(variables::RUN).is_some();
        if notes.turn != last_turn && notes.are_needed() && !is_watched {
            relaunch::watcher(&notes, self.server, self.screen)?;
        }
        output
    }

    /// Passes the event to the session's goal, and returns the JSON that the hook prints, if any.
    fn handle(&self, notebook: &Notebook, notes: &mut Notes) -> Result<Option<Value>> {
        let Some(connection) = self.connect(notes)? else { return Ok(None) };
        let screen = Screen::new(&connection);
        let Payload { event, turn_id, .. } = &self.payload;
        let is_mid_turn = matches!(event, HookEvent::UserPromptSubmit { .. })
            && TurnLog::read(&notes.rollout.path, turn_id)?.is_under_way;
        let mut turns = Turns { connection: &connection, screen: &screen, notebook, notes };
        let handled = process::block_on(async {
            let handled = match event {
                HookEvent::UserPromptSubmit { prompt } => {
                    turns.prompted(turn_id, prompt, is_mid_turn).await
                }
                HookEvent::Stop { last_assistant_message: answer } => {
                    turns.stopped(turn_id, answer.as_deref().unwrap_or("")).await
                }
                HookEvent::PermissionRequest { tool_name } => {
                    turns.awaits_permission(tool_name).await
                }
                HookEvent::Interrupt => turns.interrupted().await,
                HookEvent::SessionStart { .. } => turns.closed(true).await,
                HookEvent::Watch if turns.notes.turn != *turn_id => Ok(()),
                HookEvent::Watch => turns.close_last_turn().await,
                HookEvent::SessionEnd => turns.closed(false).await,
                HookEvent::PreToolUse { .. } | HookEvent::SubagentStart => Ok(()),
            };
            match handled {
                Err(error) if is_damage(&error) => screen.report_damage(&error),
                handled => handled?,
            }
            screen.notify().await;
            Ok(())
        });
        let mut reply = std::mem::take(&mut *screen.reply());
        notes.memo = reply.memo.clone();
        handled?;
        notes.unsaid.append(&mut reply.logs);
        Ok(match event {
            HookEvent::Watch | HookEvent::SessionEnd | HookEvent::PermissionRequest { .. } => None,
            _ => {
                reply.logs = std::mem::take(&mut notes.unsaid);
                wire::output(reply, event, is_mid_turn, connection.language())
            }
        })
    }
}
