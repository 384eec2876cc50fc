//! The mod's side: one event in, and one reply out.

use anyhow::Result;
use judgectl_core::run::State;
use judgectl_core::session::{EndReason, HostEvent};
use judgectl_engine::config::GuardScope;
use judgectl_engine::ledger::{Damaged, Ledger};
use judgectl_engine::{platform, process};

use super::folders::ClaudeCode;
use super::obstacles;
use super::protocol::{self, ModEvent, Request};
use crate::session::{Commands, Connection, Reply, Screen, Watch};
use crate::view::terminal;

pub fn serve(input: &str) -> Result<()> {
    let Request { context, meter, event } = protocol::read(input)?;
    let Some(mut connection) = Connection::new(ClaudeCode, context.session, platform::parent())?
    else {
        terminal::print_json(&Reply::default());
        return Ok(());
    };
    connection.meter = meter;
    let screen = Screen::new(&connection);
    process::block_on(async {
        match handle(event, &connection, &screen).await {
            Err(error) if Damaged::explains(&error) => screen.give_up(&error),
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
