//! Serves the mod: each call of `judgectl hook` reads one event and prints one reply.

use anyhow::Result;
use judgectl_core::session::{EndReason, HostEvent};
use judgectl_core::voice::SessionNote;
use judgectl_engine::config::GuardScope;
use judgectl_engine::store::{Ledger, is_damage};
use judgectl_sys::{process, process_info};

use super::protocol::{self, ModEvent, Request};
use super::{connect, obstacles, voice};
use crate::session::{Commands, Connection, Reply, Screen, Voice, Watch};
use crate::view::terminal;

pub fn serve(input: &str) -> Result<()> {
    let Request { context, meter, event } = protocol::read(input)?;
    let Some(mut connection) = connect(context.session, process_info::parent())? else {
        terminal::print_json(&Reply::default());
        return Ok(());
    };
    connection.session_cost_usd = meter;
    if let ModEvent::VoiceStart { flags, is_in_turn } = &event {
        return voice::become_voice(flags, *is_in_turn, &connection);
    }
    let screen = Screen::new(&connection);
    process::block_on(async {
        match handle(event, &connection, &screen).await {
            Err(error) if is_damage(&error) => screen.report_damage(&error),
            handled => handled?,
        }
        screen.notify().await;
        Ok(())
    })?;
    terminal::print_json(&*screen.reply());
    Ok(())
}

async fn handle(event: ModEvent, connection: &Connection, screen: &Screen<'_>) -> Result<()> {
    let commands = Commands { connection, screen };
    let context = &connection.context;
    match &event {
        ModEvent::Command { name, args } if name == "judge-voice" => {
            voice::answer_command(args, connection, &mut screen.reply());
            return Ok(());
        }
        ModEvent::Command { name, args } => return commands.run(name, args).await,
        ModEvent::VoiceDiverted { diversion } => {
            Voice(connection).tell(|| vec![SessionNote::Diverted(*diversion)]);
            return Ok(());
        }
        _ => {}
    }
    let watch = |ledger: &Ledger, event| screen.show(ledger, event);
    let mut runner = connection.runner(&watch)?;
    match event {
        ModEvent::Command { .. } | ModEvent::VoiceStart { .. } | ModEvent::VoiceDiverted { .. } => {
        }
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
            Voice(connection).tell(|| vec![SessionNote::Working]);
            let is_running = |ledger: &Ledger| ledger.run.is_running();
            if context.watch.review && !runner.goal.iter().chain(&runner.review).any(is_running) {
                runner.review.iter().for_each(Ledger::tidy);
                runner.review = connection.new_review().or(runner.review);
            }
            runner.handle(HostEvent::TurnBegan).await?;
        }
        ModEvent::TurnComplete { reason, waiting, draft, failure, spoken } => {
            draft.inspect(|answer| commands.finish_draft(answer));
            let reason = match reason.as_str() {
                "answer" => EndReason::Answered,
                "silence" => EndReason::Silent,
                "error" => EndReason::Failed,
                _ => EndReason::Interrupted,
            };
            let obstacle = (reason == EndReason::Failed).then(|| {
                obstacles::of_failure(&connection.quick_masker().mask(&failure.unwrap_or_default()))
            });
            Voice(connection).end_turn(reason, obstacle.as_ref(), spoken);
            if let Some(obstacle) = obstacle {
                runner.handle(HostEvent::Blocked(obstacle)).await?;
            }
            runner.end_turn(reason, waiting).await?;
        }
    }
    screen.settle(&runner);
    Ok(())
}
