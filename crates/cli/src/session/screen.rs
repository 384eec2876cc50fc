//! What a session shows of its runs, gathered into the reply to its host.

use std::cell::{RefCell, RefMut};
use std::fs;

use judgectl_core::obstacle::Obstacle;
use judgectl_core::round::decision::Decision;
use judgectl_core::run::event::{Pause, RunEvent};
use judgectl_engine::goal::contract::Setup;
use judgectl_engine::session::SessionRunner;
use judgectl_engine::session::notify;
use judgectl_engine::store::{Ledger, PROGRESS};
use judgectl_messages::describe;

use super::{Connection, Memo, Progress, Reply, Ticket, Voice};
use crate::profile::Profile;
use crate::view::board::{self, Board};
use crate::view::json::Report;
use crate::view::{Line, story};

pub struct Screen<'c> {
    connection: &'c Connection,
    reply: RefCell<Reply>,
    board: RefCell<Option<Board>>,
    /// For the `notify` command, with the one that was frozen if that can be read.
    news: RefCell<Option<(Report, Option<Vec<String>>)>>,
}

impl<'c> Screen<'c> {
    pub fn new(connection: &'c Connection) -> Self {
        let (memo, watch) = (connection.context.memo.clone(), connection.context.watch);
        let reply = Reply { memo, watch, ..Reply::default() }.into();
        Self { connection, reply, board: RefCell::default(), news: RefCell::default() }
    }

    pub fn reply(&self) -> RefMut<'_, Reply> {
        self.reply.borrow_mut()
    }

    pub fn show(&self, ledger: &Ledger, event: RunEvent) {
        let (run, say) = (&ledger.run, ledger.run.terms().language);
        Voice(self.connection).show(run, &event);
        match event {
            RunEvent::Worked { calls } => {
                let spinner = board::spinner(run, calls);
                self.leave(ledger, Progress { band: board::band(run, None), spinner });
            }
            RunEvent::RoundBegan { .. }
            | RunEvent::Began(_)
            | RunEvent::Answered(..)
            | RunEvent::TrialBegan(..)
            | RunEvent::TrialEnded(..) => {
                let mut board = self.board.borrow_mut();
                let board = board.get_or_insert_with(|| Board::of_next_round(run));
                board.show(&event);
                let band = board::band(run, Some(board));
                self.leave(ledger, Progress { band, spinner: String::new() });
            }
            RunEvent::AwaitingJobs => {
                let mut band = board::band(run, None);
                band.pop();
                band.push(Line::plain(say.judged_later()));
                self.leave(ledger, Progress { band, spinner: String::new() });
            }
            RunEvent::Blocked(Obstacle::JudgeLimit { .. }) => {
                self.leave(
                    ledger,
                    Progress { band: board::band(run, None), spinner: String::new() },
                );
            }
            RunEvent::Blocked(_) if !self.connection.is_driven_by_run(ledger) => {
                let frozen = Setup::of(ledger).ok().map(|setup| setup.notify);
                self.news.replace(Some((Report::of(ledger), frozen)));
            }
            RunEvent::Blocked(_) | RunEvent::Unblocked | RunEvent::AwaitingReset => {}
            RunEvent::GatesTried
            | RunEvent::Moved
            | RunEvent::FolderAdded
            | RunEvent::Amended
            | RunEvent::RoundDecided => {
                self.log(story::news(run, &event));
            }
            RunEvent::QuestionAnswered => self.log([Line::plain(say.question_answered())]),
            RunEvent::Continued => self.reply().prompt = run.continuation(),
            RunEvent::Paused(pause) => self.log([Line::plain(match pause {
                Pause::UsageLimit if Profile::of(run.agent()).continues_after_limit => {
                    say.host_goes_on()
                }
                Pause::EndedEarly | Pause::UsageLimit => say.goal_kept(self.connection.sign()),
                Pause::PersonFirst => say.yours_first(),
                Pause::BackgroundWork => say.judged_later(),
            })]),
            RunEvent::Concluded => {
                self.log(story::closing(run, self.connection.reader()));
                // `judgectl run` announces its own goal.
                if !run.terms().mode.is_review() && !self.connection.is_driven_by_run(ledger) {
                    let frozen = Setup::of(ledger).ok().map(|setup| setup.notify);
                    self.announce(story::headline(run), Report::of(ledger), frozen);
                }
            }
            RunEvent::Dropped => self.reply().toast = Some(story::headline(run)),
        }
    }

    /// The host's log takes one line at a time, and indents it itself.
    pub fn log(&self, lines: impl IntoIterator<Item = Line>) {
        self.reply().logs.extend(lines.into_iter().map(|line| line.to_string().trim().to_owned()));
    }

    fn announce(&self, headline: String, report: Report, command: Option<Vec<String>>) {
        self.reply().toast = Some(headline);
        self.news.replace(Some((report, command)));
    }

    /// The mod reads this while a turn or a round is under way. Nothing depends on it.
    fn leave(&self, ledger: &Ledger, progress: Progress) {
        if self.connection.has_display() {
            // By the line end, the mod knows that it has read all of it.
            let json = serde_json::to_string(&progress).expect("progress is plain data") + "\n";
            // Replacing a file makes some file systems write it out at once, which takes milliseconds.
            let file = ledger.folder().join(PROGRESS);
            let _ = fs::remove_file(&file);
            let _ = fs::write(&file, json);
        }
    }

    /// Tells the host what to remember of the session's runs, and what to show for them.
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
            // `judgectl run` looks at the files once more, when the host has ended. So does the end
            // of Codex's turn, since there a round is decided while other hooks may still write.
            match (Profile::of(ledger.run.agent()).decides_before_turn_ends, ledger.run.decision())
            {
                _ if self.connection.is_driven_by_run(ledger) => {}
                (true, Decision::Released) => reply.memo.released = Some(Ticket::of(ledger)),
                _ => ledger.tidy(),
            }
        }
    }

    /// Ends a run whose state cannot be trusted, loudly.
    pub fn give_up(&self, error: &anyhow::Error) {
        let connection = self.connection;
        let say = connection.language();
        let detail = connection.masker().mask(&describe(error, say));
        let goal = connection.context.memo.goal.as_ref();
        if let Some(mut ledger) = goal.and_then(|ticket| Ledger::open(&ticket.folder, None).ok()) {
            let _ = ledger.report_damage(detail.clone());
        }
        self.log(story::damage(say, connection.host.agent, &detail));
        self.announce(say.state_edited(), Report::of_damage(&detail), None);
        Voice(self.connection).show_damage();
        let mut reply = self.reply();
        reply.memo = Memo { reviewing: reply.memo.reviewing, ..Memo::default() };
        (reply.progress, reply.prompt) = (Some(Progress::default()), None);
    }

    /// Runs the `notify` command, if there is news for it.
    pub async fn notify(&self) {
        let Some((report, frozen)) = self.news.take() else { return };
        let connection = self.connection;
        let command = frozen.or_else(|| connection.user_config().ok()?.notify).unwrap_or_default();
        if let Err(error) = notify::send(&command, &report, &connection.environment).await {
            self.log(Line::each_of(&describe(&error, connection.language())));
        }
    }
}
