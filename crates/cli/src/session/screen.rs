//! Collects what a session shows about its runs into the reply to its host.

use std::cell::{RefCell, RefMut};
use std::fs;

use judgectl_core::obstacle::Obstacle;
use judgectl_core::round::decision::Decision;
use judgectl_core::run::event::{Pause, RunEvent};
use judgectl_engine::goal::contract::Setup;
use judgectl_engine::session::{SessionRunner, notify};
use judgectl_engine::store::{Ledger, PROGRESS};
use judgectl_messages::describe;

use super::{Connection, Memo, Progress, Reply, Ticket, Voice};
use crate::profile::Profile;
use crate::view::board::{
    Board, {self},
};
use crate::view::json::Report;
use crate::view::{Line, story};

/// Builds the reply to a host from the events of the session's runs.
pub struct Screen<'c> {
    connection: &'c Connection,
    reply: RefCell<Reply>,
    board: RefCell<Option<Board>>,
    /// The report that waits to be sent to the `notify` command, and the command that was frozen
    /// with the goal, if that could be read.
    pending_notification: RefCell<Option<(Report, Option<Vec<String>>)>>,
}

impl<'c> Screen<'c> {
    pub fn new(connection: &'c Connection) -> Self {
        let memo = connection.context.memo.clone();
        let watch = connection.context.watch;
        let reply = Reply { memo, watch, ..Reply::default() }.into();
        Self {
            connection,
            reply,
            board: RefCell::default(),
            pending_notification: RefCell::default(),
        }
    }

    pub fn reply(&self) -> RefMut<'_, Reply> {
        self.reply.borrow_mut()
    }

    /// Shows one event of a run, in the status area above the prompt, the host's log, a toast or
    /// the voice assistant.
    pub fn show(&self, ledger: &Ledger, event: RunEvent) {
        let run = &ledger.run;
        let language = run.terms().language;
        Voice(self.connection).show(run, &event);
        match event {
            RunEvent::Worked { calls } => {
                let spinner = board::spinner(run, calls);
                self.write_progress(ledger, Progress { band: board::band(run, None), spinner });
            }
            RunEvent::RoundBegan { .. }
            | RunEvent::Began(_)
            | RunEvent::Answered(..)
            | RunEvent::Seated(..)
            | RunEvent::TrialBegan(..)
            | RunEvent::TrialEnded(..) => {
                let mut board = self.board.borrow_mut();
                let board = board.get_or_insert_with(|| Board::of_next_round(run));
                board.show(&event);
                let band = board::band(run, Some(board));
                self.write_progress(ledger, Progress { band, spinner: String::new() });
            }
            RunEvent::AwaitingJobs => {
                let mut band = board::band(run, None);
                band.pop();
                band.push(Line::plain(language.judged_later()));
                self.write_progress(ledger, Progress { band, spinner: String::new() });
            }
            RunEvent::Blocked(Obstacle::JudgeLimit { .. }) => {
                self.write_progress(
                    ledger,
                    Progress { band: board::band(run, None), spinner: String::new() },
                );
            }
            RunEvent::Blocked(_) if !self.connection.is_driven_by_run(ledger) => {
                let frozen = Setup::of(ledger).ok().map(|setup| setup.notify);
                self.pending_notification.replace(Some((Report::of(ledger), frozen)));
            }
            RunEvent::Blocked(_) | RunEvent::Unblocked | RunEvent::AwaitingReset => {}
            RunEvent::GatesTried
            | RunEvent::BranchDiffers
            | RunEvent::Moved
            | RunEvent::FolderAdded
            | RunEvent::Amended
            | RunEvent::RoundDecided => {
                self.log(story::news(run, &event));
            }
            RunEvent::QuestionAnswered => self.log([Line::plain(language.question_answered())]),
            RunEvent::Continued => self.reply().prompt = run.continuation(),
            RunEvent::Paused(pause) => self.log([Line::plain(match pause {
                Pause::UsageLimit if Profile::of(run.agent()).continues_after_limit => {
                    language.host_continues()
                }
                Pause::EndedEarly | Pause::UsageLimit => {
                    language.goal_kept(self.connection.command_prefix())
                }
                Pause::PersonFirst => language.yours_first(),
                Pause::BackgroundWork => language.judged_later(),
            })]),
            RunEvent::Concluded => {
                self.log(story::closing(run, self.connection.reader()));
                // `judgectl run` announces its own goal.
                if !run.terms().mode.is_review() && !self.connection.is_driven_by_run(ledger) {
                    let frozen = Setup::of(ledger).ok().map(|setup| setup.notify);
                    // The log has what a release rests on, and the toast does not repeat it.
                    let toast = match run.decision() {
                        Decision::Released => language.released_briefly(),
                        _ => story::headline(run),
                    };
                    self.announce(toast, Report::of(ledger), frozen);
                }
            }
            RunEvent::Dropped => self.reply().toast = Some(story::headline(run)),
        }
    }

    /// Adds lines to the host's log. Each is trimmed, because the host indents the lines itself.
    pub fn log(&self, lines: impl IntoIterator<Item = Line>) {
        self.reply().logs.extend(lines.into_iter().map(|line| line.to_string().trim().to_owned()));
    }

    fn announce(&self, headline: String, report: Report, command: Option<Vec<String>>) {
        self.reply().toast = Some(headline);
        self.pending_notification.replace(Some((report, command)));
    }

    /// Writes the progress file, which the mod polls during a turn or a round. The file is only for
    /// display, so a failure to write it is ignored.
    fn write_progress(&self, ledger: &Ledger, progress: Progress) {
        if self.connection.has_display() {
            // The final newline tells the mod that it has read the whole file.
            let json = serde_json::to_string(&progress).expect("progress is plain data") + "\n";
            // Replacing a file makes some file systems write it out at once, which takes milliseconds.
            let file = ledger.folder().join(PROGRESS);
            let _ = fs::remove_file(&file);
            let _ = fs::write(&file, json);
        }
    }

    /// Updates the reply with what the host must remember about the session's runs, and with the
    /// status that the host shows for those runs.
    pub fn settle(&self, SessionRunner { goal, review, .. }: &SessionRunner) {
        let is_open = |ledger: &&Ledger| !ledger.run.has_ended();
        let is_running = |ledger: &&Ledger| ledger.run.is_running();
        let mut reply = self.reply();
        if let Some(review) = review {
            reply.memo.review = Some(review).filter(is_open).map(Ticket::of);
        }
        if let Some(goal) = goal {
            Voice(self.connection).show_goal(&goal.run);
            let open = Some(goal).filter(is_open);
            reply.memo = Memo {
                goal: open.map(Ticket::of),
                running: is_running(&goal).then_some(true),
                language: open.map(|goal| goal.run.terms().language),
                ..reply.memo.clone()
            };
        }
        let current = [goal, review].into_iter().flatten().find(is_running);
        reply.memo.progress = current.map(|ledger| ledger.folder().join(PROGRESS));
        if goal.is_some() || review.is_some() {
            let shown = current.or(goal.as_ref());
            let band = shown.map(|ledger| board::band(&ledger.run, None)).unwrap_or_default();
            reply.progress = Some(Progress { band, spinner: String::new() });
        }
        for ledger in [goal, review].into_iter().flatten() {
            if !ledger.run.is_in_turn() {
                let _ = fs::remove_file(ledger.folder().join(PROGRESS));
            }
            // The snapshots are still needed if the files will be checked once more. `judgectl run`
            // does that when the host has exited. So does the end of a Codex turn, because Codex
            // decides a round while other hooks may still be writing.
            match (Profile::of(ledger.run.agent()).decides_before_turn_ends, ledger.run.decision())
            {
                _ if self.connection.is_driven_by_run(ledger) => {}
                (true, Decision::Released) => reply.memo.released = Some(Ticket::of(ledger)),
                _ => ledger.tidy(),
            }
        }
    }

    /// Ends a run whose stored state was edited or deleted, and tells the person through the log, a
    /// toast, the voice assistant and the `notify` command.
    pub fn report_damage(&self, error: &anyhow::Error) {
        let connection = self.connection;
        let language = connection.language();
        let detail = connection.masker().mask(&describe(error, language));
        let goal = connection.context.memo.goal.as_ref();
        if let Some(mut ledger) = goal.and_then(|ticket| Ledger::open(&ticket.folder, None).ok()) {
            let _ = ledger.report_damage(detail.clone());
        }
        self.log(story::damage(language, connection.host.agent, &detail));
        self.announce(language.state_edited(), Report::of_damage(&detail), None);
        Voice(self.connection).show_damage();
        let mut reply = self.reply();
        reply.memo = Memo { reviewing: reply.memo.reviewing, ..Memo::default() };
        reply.progress = Some(Progress::default());
        reply.prompt = None;
    }

    /// Runs the `notify` command, if a report is waiting to be sent.
    pub async fn notify(&self) {
        let Some((report, frozen)) = self.pending_notification.take() else { return };
        let connection = self.connection;
        let command = frozen.or_else(|| connection.user_config().ok()?.notify).unwrap_or_default();
        if let Err(error) = notify::send(&command, &report, &connection.environment).await {
            self.log(Line::each_of(&describe(&error, connection.language())));
        }
    }
}
