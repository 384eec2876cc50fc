//! Tells `judgectl-voice` what happens in its session. Nothing is sent while the voice is off.

use std::io::Write;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use judgectl_core::obstacle::Obstacle;
use judgectl_core::round::decision::Decision;
use judgectl_core::run::event::{Pause, RunEvent};
use judgectl_core::run::{Run, State};
use judgectl_core::session::EndReason;
use judgectl_core::voice::SessionNote::{
    News, Resting, Working, {self},
};
use judgectl_evidence::secrets::remask;

use super::Connection;
use crate::view::obstacles::describe;
use crate::view::{rounds, shorten, story};

/// How long a write to the socket of `judgectl-voice` may take, so that a stuck voice process
/// cannot block a hook.
const WRITE_TIMEOUT: Duration = Duration::from_secs(1);
const GOAL_COLUMNS: usize = 300;

/// Sends status messages to the session's `judgectl-voice` process. The texts of runs and obstacles
/// were masked when they were recorded, so `remask` is enough here.
pub struct Voice<'c>(pub &'c Connection);

impl Voice<'_> {
    /// Returns the path of the Unix socket that `judgectl-voice` listens on. It is in the state
    /// folder, which only the person can read and which the guard keeps the agent out of.
    pub fn socket(&self) -> PathBuf {
        self.0.environment.state_folder().join("voice").join(self.0.host.pid.to_string())
    }

    /// Sends status messages to `judgectl-voice`, if it is on. A failure is ignored, since that
    /// process may have just exited.
    pub fn tell(&self, notes: impl FnOnce() -> Vec<SessionNote>) {
        let send = |notes: Vec<SessionNote>| -> Result<()> {
            let mut stream = UnixStream::connect(self.socket())?;
            stream.set_write_timeout(Some(WRITE_TIMEOUT))?;
            for note in notes {
                stream.write_all((serde_json::to_string(&note)? + "\n").as_bytes())?;
            }
            Ok(())
        };
        if let Some(notes) = self.0.context.voice.then(notes).filter(|notes| !notes.is_empty()) {
            let _ = send(notes);
        }
    }

    pub fn show(&self, run: &Run, event: &RunEvent) {
        self.tell(|| match event {
            RunEvent::RoundBegan { .. }
            | RunEvent::Began(_)
            | RunEvent::Unblocked
            | RunEvent::Continued
            | RunEvent::Paused(Pause::BackgroundWork) => vec![Working],
            // Dialogs and failed turns are announced elsewhere, because they also occur without a
            // goal.
            RunEvent::Blocked(limit @ Obstacle::JudgeLimit { .. }) => {
                vec![Resting, News(remask(&describe(limit, run.terms().language)))]
            }
            RunEvent::Concluded if run.terms().mode.is_review() => vec![Resting],
            RunEvent::Concluded => vec![Resting, status_note(run), conclusion(run)],
            RunEvent::QuestionAnswered => vec![status_note(run)],
            _ => Vec::new(),
        });
    }

    pub fn show_goal(&self, goal: &Run) {
        self.tell(|| vec![status_note(goal)]);
    }

    pub fn show_damage(&self) {
        self.tell(|| {
            let language = self.0.language();
            let text = remask(&language.state_edited());
            let goal = SessionNote::Goal { standing: text.clone(), is_asking: false, language };
            vec![Resting, goal, News(text)]
        });
    }

    pub fn show_dialog(&self, dialog: &Obstacle) {
        self.tell(|| {
            let language = self.0.language();
            let text =
                format!("{}\n{}", describe(dialog, language), language.voice_only_keyboard());
            vec![Resting, News(remask(&text))]
        });
    }

    /// Tells `judgectl-voice` that the agent's turn has ended. While a goal is set the agent's
    /// "done" is only a claim, so its answer is spoken only if the request was spoken.
    pub fn end_turn(&self, reason: EndReason, obstacle: Option<&Obstacle>, was_spoken: bool) {
        self.tell(|| {
            let language = self.0.language();
            let is_judged = self.0.context.memo.goal.is_some();
            let lead = match (reason, obstacle) {
                (_, Some(obstacle)) => Some(describe(obstacle, language)),
                (EndReason::Answered, _) if !is_judged => Some(language.voice_answered()),
                (EndReason::Answered, _) => {
                    was_spoken.then(|| language.voice_answered_under_goal())
                }
                _ => was_spoken.then(|| language.voice_turn_cut()),
            };
            vec![SessionNote::TurnEnded { lead: lead.as_deref().map(remask) }]
        });
    }
}

/// Returns the message that gives `judgectl-voice` a goal's text and current status.
fn status_note(run: &Run) -> SessionNote {
    let language = run.terms().language;
    let goal = format!("{}: {}", language.goal(), shorten(&run.terms().goal.text, GOAL_COLUMNS));
    let round = (run.is_running()).then(|| rounds::next_title(run));
    let lines: Vec<_> = [goal, story::headline(run)].into_iter().chain(round).collect();
    SessionNote::Goal { standing: remask(&lines.join("\n")), is_asking: is_asking(run), language }
}

/// Returns the message for `judgectl-voice` that announces that a run has halted or ended, and says
/// what the person can do next.
fn conclusion(run: &Run) -> SessionNote {
    let language = run.terms().language;
    let next = match run.state() {
        State::Halted if is_asking(run) => language.voice_may_answer(),
        State::Halted => language.voice_halted(),
        State::Running | State::Ended => String::new(),
    };
    News(remask(&format!("{}\n{next}", story::headline(run))).trimmed())
}

fn is_asking(run: &Run) -> bool {
    run.state() == State::Halted && run.decision() == Decision::Asked
}
