//! The mod's side: one event in, and one reply out.

use anyhow::Result;
use judgectl_core::decision::Decision;
use judgectl_core::run::State;
use judgectl_core::session::{EndReason, HostEvent};
use judgectl_engine::config::GuardScope;
use judgectl_engine::ledger::{Damaged, Ledger};
use judgectl_engine::{platform, process};

use super::commands::Commands;
use super::connection::Connection;
use super::obstacles;
use super::protocol::{self, Memo, ModEvent, Progress, Reply, Request, Watch};
use super::screen::Screen;
use crate::view::json::Report;
use crate::view::{story, terminal};

pub fn serve(input: &str) -> Result<()> {
    let Request { context, meter, event } = protocol::read(input)?;
    let Some(connection) = Connection::new(context, platform::parent(), meter)? else {
        terminal::print_json(&Reply::default());
        return Ok(());
    };
    let screen = Screen::new(&connection);
    process::block_on(async {
        match handle(event, &connection, &screen).await {
            Err(error) if Damaged::explains(&error) => give_up(&error, &connection, &screen),
            handled => handled?,
        }
        screen.notify().await;
        Ok(())
    })?;
    terminal::print_json(&*screen.reply());
    Ok(())
}

async fn handle(event: ModEvent, connection: &Connection, screen: &Screen<'_>) -> Result<()> {
    let (commands, context) = (Commands { connection, screen }, &connection.context);
    if let ModEvent::Command { name, args } = &event {
        return commands.run(name, args).await;
    }
    let watch = |ledger: &Ledger, event| screen.show(ledger, event);
    let mut runner = connection.runner(&watch)?;
    match event {
        ModEvent::Command { .. } => {}
        ModEvent::SessionStart => {
            runner.handle(HostEvent::Opened).await?;
            let config = connection.user_config()?;
            let review = context.memo.reviewing.or(config.review).unwrap_or_default();
            screen.reply().watch =
                Watch { review, guard: config.guard == Some(GuardScope::Always) };
        }
        ModEvent::SessionEnd { reason } => {
            runner.handle(HostEvent::Closed { is_cleared: reason == "clear" }).await?;
        }
        ModEvent::TurnStart => {
            let is_running = |ledger: &Ledger| ledger.run.state() == State::Running;
            if context.watch.review && !runner.goal.iter().chain(&runner.review).any(is_running) {
                runner.review.iter().for_each(Ledger::tidy);
                runner.review = connection.new_review().or(runner.review);
            }
            runner.handle(HostEvent::TurnBegan).await?;
        }
        ModEvent::TurnComplete { reason, waiting, draft, failure } => {
            draft.inspect(|answer| commands.finish_draft(answer));
            let reason = match reason.as_str() {
                "answer" => EndReason::Answered,
                "silence" => EndReason::Silent,
                "error" => EndReason::Failed,
                _ => EndReason::Interrupted,
            };
            if reason == EndReason::Failed {
                let message = connection.quick_masker().mask(&failure.unwrap_or_default());
                runner.handle(HostEvent::Blocked(obstacles::of_failure(&message))).await?;
            }
            runner.end_turn(reason, waiting).await?;
        }
    }
    screen.settle(&runner);
    Ok(())
}

/// Ends a run whose state cannot be trusted, loudly.
fn give_up(error: &anyhow::Error, connection: &Connection, screen: &Screen) {
    let (say, detail) = (connection.language(), connection.masker().mask(&format!("{error:#}")));
    let goal = connection.context.memo.goal.as_ref();
    if let Some(mut ledger) = goal.and_then(|ticket| Ledger::open(&ticket.folder, None).ok()) {
        let _ = ledger.halt(Decision::StateEdited, detail.clone());
    }
    screen.log(story::damage(say, &detail));
    screen.announce(say.state_edited(), Report::of_damage(&detail), None);
    let mut reply = screen.reply();
    reply.memo = Memo { reviewing: reply.memo.reviewing, ..Memo::default() };
    (reply.progress, reply.prompt) = (Some(Progress::default()), None);
}
