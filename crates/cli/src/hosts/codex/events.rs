//! One hook's call: whether it concerns a goal, and which session and host it is for.

use std::io;
use std::time::Duration;

use anyhow::Result;
use judgectl_core::obstacle::Obstacle;
use judgectl_core::session::HostEvent;
use judgectl_engine::config::{Config, GuardScope, Project};
use judgectl_engine::secrets;
use judgectl_engine::store::is_damage;
use judgectl_engine::variables;
use judgectl_sys::environment::Environment;
use judgectl_sys::process;
use judgectl_sys::process_info;
use judgectl_transcript::{codex_actions, codex_command};
use serde_json::{Value, json};

use super::notes::{Notebook, Notes, Subagent};
use super::relaunch;
use super::rollout::{self, Rollout, TurnLog};
use super::turns::Turns;
use super::wire::{self, HookEvent, Payload};
use super::{Codex, terminal};
use crate::args::Hook;
use crate::session::guarding::{self, Ruling};
use crate::session::{Connection, Context, Screen, Ticket, Watch};
use crate::view::story;
use crate::view::terminal::print_json;
use judgectl_messages::describe;

/// What a hook prints must fit the narrowest terminal, since its width is not told.
const COLUMNS: usize = 74;
const POLL_INTERVAL: Duration = Duration::from_millis(200);

struct Call {
    input: String,
    payload: Payload,
    /// The process that runs the hook.
    server: u32,
    /// The screen whose variables this process has taken on.
    screen: Option<u32>,
    environment: Environment,
    notebook: Notebook,
}

pub fn serve(args: &Hook) -> Result<u8> {
    let (input, environment) = (io::read_to_string(io::stdin())?, Environment::inherited()?);
    let payload: Payload = serde_json::from_str(&input)?;
    let notebook = Notebook::of(&payload.session_id, &environment);
    let server = args.host.unwrap_or_else(process_info::parent);
    let call = Call { input, payload, server, screen: args.screen, environment, notebook };
    let output = call.answer().unwrap_or_else(|error| {
        let say = call.config().language.unwrap_or_default();
        let cause = secrets::masker(&call.environment, None).mask(&describe(&error, say));
        let notice = say.hook_failed(&cause);
        match call.payload.event {
            HookEvent::PreToolUse { .. } => Some(guarding::denial(&notice)),
            _ => Some(json!({ "systemMessage": notice })),
        }
    });
    output.iter().for_each(print_json);
    Ok(0)
}

impl Call {
    fn answer(&self) -> Result<Option<Value>> {
        let (Payload { event, agent_id, .. }, noted) = (&self.payload, self.notebook.read()?);
        let is_wanted = match event {
            // The agent writes a subagent's prompts, so none of them is the person's.
            HookEvent::UserPromptSubmit { .. } | HookEvent::Stop { .. } | HookEvent::Interrupt
                if agent_id.is_some() =>
            {
                false
            }
            HookEvent::UserPromptSubmit { prompt } if codex_command(prompt).is_some() => true,
            HookEvent::PreToolUse { .. } if noted.is_none() => self.is_always_guarded(),
            HookEvent::SessionStart { source } if source != "clear" => {
                return Ok(self.notice_of_fork().filter(|_| noted.is_none() && source != "resume"));
            }
            HookEvent::SessionStart { .. } | HookEvent::Interrupt | HookEvent::Watch => true,
            _ => noted.is_some(),
        };
        if !is_wanted {
            return Ok(None);
        }
        let host = self.host(noted.as_ref());
        if let Some(screen) = host.filter(|pid| *pid != self.server && self.screen.is_none()) {
            relaunch::as_screen(&self.input, self.server, screen)?;
        }
        match event {
            HookEvent::PreToolUse { tool_name, tool_input } => {
                self.guard(tool_name, tool_input, &self.notes(noted, host))
            }
            HookEvent::SubagentStart => {
                if let Some(path) = &self.payload.transcript_path {
                    let rollout = Rollout::from_its_end(path);
                    self.notebook.keep_subagent(&Subagent { rollout, server: self.server })?;
                }
                Ok(None)
            }
            HookEvent::SessionStart { .. } => self.drop_cleared_goal(host),
            HookEvent::Watch => noted.map_or(Ok(None), |notes| self.watch(notes)),
            // A subagent may ask while a round, which waits for it, holds the lock.
            HookEvent::PermissionRequest { .. } => {
                self.take_part(&self.notebook, &mut self.notes(noted, host))
            }
            _ => self.take_part_alone(&self.notebook, |noted| Some(self.notes(noted, host))),
        }
    }

    /// `None` in the daemon, if the session has no screen.
    fn host(&self, noted: Option<&Notes>) -> Option<u32> {
        if !terminal::is_shared_daemon(self.server) {
            return Some(self.server);
        }
        let known = noted.map(|notes| notes.host).filter(|pid| process_info::is_alive(*pid));
        let is_typed = matches!(
            self.payload.event,
            HookEvent::UserPromptSubmit { .. }
                | HookEvent::SessionStart { .. }
                | HookEvent::Interrupt
        );
        let found = || terminal::find_screen(&self.payload.cwd, &self.environment);
        self.screen.or(known).or_else(|| is_typed.then(found).flatten())
    }

    fn notes(&self, noted: Option<Notes>, host: Option<u32>) -> Notes {
        let Payload { session_id, cwd, transcript_path, event, .. } = &self.payload;
        let mut notes = noted.unwrap_or_else(|| Notes {
            session: session_id.clone(),
            root: cwd.clone(),
            host: 0,
            memo: Default::default(),
            rollout: Rollout::from_its_end(transcript_path.as_deref().unwrap_or("".as_ref())),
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

    /// A slip in the file is reported when a goal is set.
    fn config(&self) -> Config {
        Config::load(&self.environment, None, Project::None).unwrap_or_default()
    }

    fn is_always_guarded(&self) -> bool {
        self.config().guard == Some(GuardScope::Always)
    }

    /// Codex counts a hook's question as a failure and runs the command, so the guard only refuses.
    fn guard(&self, tool: &str, input: &Value, notes: &Notes) -> Result<Option<Value>> {
        let Some(connection) = self.connect(notes)? else { return Ok(None) };
        let mut notices = None;
        for action in codex_actions(tool, input["command"].as_str()) {
            match guarding::rule(&action, &self.payload.cwd, false, &connection)? {
                Ruling::Refuse(refusal) => return Ok(Some(guarding::denial(&refusal.reason))),
                Ruling::Pass { notice } => notices = notices.or(notice),
            }
        }
        // Only the next call shows that a dialog has been answered.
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
        Some(json!({ "systemMessage": story::left_behind(&notes.memo.goal?.open().ok()?.run)? }))
    }

    /// `/clear` begins a new session, so the old one is known only by its screen.
    fn drop_cleared_goal(&self, host: Option<u32>) -> Result<Option<Value>> {
        let ours = Notebook::all(&self.environment).filter_map(|notebook| {
            let notes = notebook.read().ok()?.filter(|notes| Some(notes.host) == host)?;
            Some((notes, notebook))
        });
        // Ids sort by time. The screen may have other sessions, which `/clear` left alone.
        match ours.max_by(|(one, _), (other, _)| one.turn.cmp(&other.turn)) {
            Some((_, notebook)) => self.take_part_alone(&notebook, |noted| noted),
            None => Ok(None),
        }
    }

    /// Waits for the turn's end, of which no hook tells after an API error, a crash or `/exit`.
    fn watch(&self, notes: Notes) -> Result<Option<Value>> {
        let mut log = TurnLog::read(&notes.rollout.path, &self.payload.turn_id)?;
        while log.ending.is_none()
            && [notes.host, self.server].into_iter().all(process_info::is_alive)
        {
            std::thread::sleep(POLL_INTERVAL);
            log.read_on()?;
        }
        // With its own copy, it can end a turn whose notes were deleted.
        let is_open = |notes: &Notes| {
            notes.memo.goal.iter().flat_map(Ticket::open).any(|goal| goal.run.is_in_turn())
        };
        self.take_part_alone(&self.notebook, |now| now.or(Some(notes).filter(is_open)))
    }

    /// For an event that changes the notes.
    fn take_part_alone(
        &self,
        notebook: &Notebook,
        notes: impl FnOnce(Option<Notes>) -> Option<Notes>,
    ) -> Result<Option<Value>> {
        let _lock = notebook.lock()?;
        let Some(mut notes) = notes(notebook.read()?) else { return Ok(None) };
        let last_turn = notes.turn.clone();
        let output = self.take_part(notebook, &mut notes);
        notebook.keep(&notes)?;
        // `judgectl run` watches its own host.
        let is_watched = self.environment.var(variables::RUN).is_some();
        if notes.turn != last_turn && notes.are_needed() && !is_watched {
            relaunch::watcher(&notes, self.server, self.screen)?;
        }
        output
    }

    fn take_part(&self, notebook: &Notebook, notes: &mut Notes) -> Result<Option<Value>> {
        let Some(connection) = self.connect(notes)? else { return Ok(None) };
        let (screen, Payload { event, turn_id, .. }) = (Screen::new(&connection), &self.payload);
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
                Err(error) if is_damage(&error) => screen.give_up(&error),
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
