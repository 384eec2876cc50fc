//! `judgectl run`: freezes the goal, starts a headless host with the mod, and follows the ledger.

use anyhow::{Context, Result, ensure};
use judgectl_core::run::{Run, State};
use judgectl_engine::config::{Config, Project};
use judgectl_engine::environment::{Environment, here};
use judgectl_engine::freeze::{Contract, GoalRequest};
use judgectl_engine::judges::{Panel, check_claude_version};
use judgectl_engine::ledger::RunStore;
use judgectl_engine::{notify, places, process, text};

use super::finish;
use crate::args;
use crate::claude_code::headless::Headless;
use crate::view::json::Report;
use crate::view::story::{self, Reader};
use crate::view::{Line, rounds, terminal};

pub fn run(args: &args::Run, environment: &Environment) -> Result<u8> {
    let flags = &args.judging;
    let request = GoalRequest { max_rounds: args.max_rounds, ..flags.request()? };
    ensure!(
        flags.goal.is_some() || flags.goal_file.is_some() || !request.criteria.is_empty(),
        "no goal was given; pass --goal TEXT or --goal-file FILE"
    );
    flags.record.as_deref().map(text::check_writable).transpose()?;
    let root = here()?;
    let config = Config::load(environment, flags.config.as_deref(), Project::In(&root))?;
    let claude =
        environment.find("claude").context("`claude` is not on the PATH; install Claude Code")?;

    let masker = environment.masker(Some(&root));
    let mut ledger = process::block_on(async {
        let session = environment.of_future_host(&root, true);
        let panel = Panel::for_goal(&config, environment)?.ready(&session);
        let (panel, _) = tokio::try_join!(panel, check_claude_version(&claude, environment))?;
        let contract = Contract::for_goal(&request, &config, &panel, &masker)?;
        let contract = contract.with_trials(&config, environment, &root).await;
        let (mut ledger, idle) = RunStore::new(environment).start_goal(
            &root,
            &contract,
            &config.personal_protect,
            args.fresh,
        )?;
        let say = contract.terms.language;
        terminal::tell(story::opening(
            say.goal_frozen(&ledger.run.leg().frozen.hash()),
            &contract.terms,
            panel.remark(say),
            Reader::AtShell,
        ));

        terminal::tell(story::start_remarks(&ledger.run, &idle));
        let typed = if request.text.trim().is_empty() {
            contract.terms.goal.text.as_str()
        } else {
            &request.text
        };
        let spinner = terminal::spinner();
        let watch = |run: &Run, event| {
            spinner.suspend(|| terminal::tell(story::news(run, &event)));
            spinner.set_message(rounds::next_title(run));
        };
        let host = Headless { claude: &claude, args: &args.claude_args, watch: &watch };
        host.work_on(&mut ledger, typed, &masker).await?;
        Ok(ledger)
    })?;

    // Only now is nothing left running that could still write.
    process::block_on(async {
        places::confirm_release(&mut ledger, &masker).await?;
        if ledger.run.state() == State::Running {
            terminal::tell([Line::plain("claude ended before its next turn.")]);
        }
        let report = Report::of(&ledger);
        if let Err(error) =
            notify::send(config.notify.as_deref().unwrap_or_default(), &report, environment).await
        {
            terminal::tell([Line::plain(error.to_string())]);
        }
        terminal::tell([Line::new()]);
        finish(&ledger, &report, flags, environment)
    })
}
