//! `judgectl doctor`: each thing that the loop needs, and how to mend it.

use std::path::Path;
use std::time::Duration;

use judgectl_engine::secrets;
use judgectl_sys::environment::Environment;
use judgectl_sys::files;
use anyhow::{Context, Result, anyhow, bail, ensure};
use judgectl_core::agent::Agent;
use judgectl_core::round::decision::Decision;
use judgectl_core::round::record::RoundRecord;
use judgectl_core::judge::reply::Verdict;
use judgectl_evidence::activity::Activity;
use judgectl_evidence::change::ChangeKind;
use judgectl_evidence::evidence::{Diff, Evidence, FileDiff};
use judgectl_evidence::masked;

use super::{hosts, install};
use crate::args::Doctor;
use crate::hosts::claude_code::install::Claude;
use crate::hosts::claude_code::launcher;
use crate::hosts::codex;
use crate::view::{Line, Tone, duration, pad, terminal};
use judgectl_engine::config::{Config, JudgeKind, Project};
use judgectl_engine::goal::contract::Contract;
use judgectl_engine::judges::Panel;
use judgectl_engine::store::RunStore;
use judgectl_sys::process::{self, Program};
use judgectl_engine::goal::request::GoalRequest;
use judgectl_engine::round::RoundRunner;
use judgectl_engine::sandbox::Sandbox;

const TIMEOUT: Duration = Duration::from_secs(60);

pub fn doctor(args: &Doctor, environment: &Environment) -> Result<u8> {
    let mut chart = Chart { failures: 0 };
    let here = files::current_folder()?;
    let examined = process::unless_interrupted(async {
        chart.note("git", judgectl_snapshot::git_version().map_err(Into::into));
        let state = RunStore::new(environment).scratch(&here);
        chart.note("state", state.map(|_| environment.state_folder().display().to_string()));
        let config = Config::load(environment, args.config.as_deref(), Project::In(&here));
        let config = chart.keep("config", config, |_| "readable".into());

        let has_codex = codex::install::is_installed(environment).then_some(Agent::Codex);
        let usual = [Agent::Claude].into_iter().chain(has_codex).collect();
        for agent in args.agent.map_or(usual, |only| vec![only]) {
            examine_host(&mut chart, agent, &here, environment).await;
        }

        let Some(config) = config else { return Ok(()) };
        match sandbox(&config, environment).await {
            // The loop works without one, so a script that asks `doctor` is not stopped.
            Err(error) => row(("WARN  ", Tone::Warn), "sandbox", &format!("{error:#}")),
            proven => chart.note("sandbox", proven),
        }
        let mut panel = match Panel::for_goal(&config, environment) {
            Ok(panel) => panel,
            Err(error) => {
                chart.note("panel", Err(error));
                return Ok(());
            }
        };
        let examined = panel.examine(&environment.of_future_host(&here, false)).await;
        let seats = || crate::view::story::seats(&panel.seats());
        chart.note("panel", Ok(panel.remark(Default::default()).unwrap_or_else(seats)));
        for (judge, result) in panel.judges.iter().zip(examined) {
            chart.note(&judge.name, result);
        }
        if let Some(panel) = panel.located(environment).ok().filter(|_| args.live) {
            try_judges(&mut chart, &config, &panel, environment).await?;
        }
        Ok(())
    })?;
    Ok(examined
        .map_or(Decision::Interrupted.outcome().exit_code(), |()| u8::from(chart.failures > 0)))
}

struct Chart {
    failures: usize,
}

impl Chart {
    fn note(&mut self, name: &str, result: Result<String>) {
        self.keep(name, result, Clone::clone);
    }

    fn keep<T>(
        &mut self,
        name: &str,
        result: Result<T>,
        describe: impl Fn(&T) -> String,
    ) -> Option<T> {
        let (mark, tone, text) = match &result {
            Ok(value) => ("ok    ", Tone::Good, describe(value)),
            Err(error) => ("FAIL  ", Tone::Bad, format!("{error:#}")),
        };
        self.failures += usize::from(result.is_err());
        row((mark, tone), name, &text);
        result.ok()
    }
}

fn row((mark, tone): (&str, Tone), name: &str, text: &str) {
    terminal::print([Line::new()
        .with(mark, tone)
        .with(pad(name, 8) + " ", Tone::Strong)
        .text(text)]);
}

async fn examine_host(chart: &mut Chart, agent: Agent, here: &Path, environment: &Environment) {
    let found = hosts::find(agent, environment);
    let Some(program) = chart.keep(agent.program(), found, |it| it.display().to_string()) else {
        return;
    };
    chart.note("version", hosts::check_version(agent, environment).await);
    match agent {
        Agent::Claude => {
            let claude = Claude { program, environment };
            chart.note("round", round_is_held(&claude, environment).await);
            chart.note("install", installed(&claude, environment).await);
        }
        Agent::Codex => chart.note("hooks", hooks_run(&program, here, environment).await),
    }
}

async fn hooks_run(codex: &Path, here: &Path, environment: &Environment) -> Result<String> {
    if !codex::install::is_installed(environment) {
        hosts::launcher(Agent::Codex, here, environment).await?;
        return Ok(
            "`run --agent codex` can give its own; $judge needs `judgectl install --agent codex`"
                .into(),
        );
    }
    codex::install::check_trust(codex, here, environment).await?;
    check_copy(Agent::Codex, environment).await?;
    Ok("installed, and all trusted".into())
}

/// Has a real host, under this folder's settings, take a goal through a turn and its round.
async fn round_is_held(claude: &Claude<'_>, environment: &Environment) -> Result<String> {
    let judge = "[[judge]]\nname = 'doctor'\nkind = 'command'\ncommand = ['/bin/sh', '-c', 'echo VERDICT: OK']";
    let config: Config = toml::from_str(judge)?;
    let panel = Panel::for_goal(&config, environment)?.located(environment)?;
    let request = GoalRequest { text: "a round is held".into(), ..GoalRequest::default() };
    let masker = secrets::masker(environment, None);
    let contract = Contract::for_goal(&request, &config, &panel, &masker)?;
    let scratch = tempfile::Builder::new().prefix("judgectl-").tempdir()?;
    let mut ledger = RunStore::at(scratch.path()).start(scratch.path(), &contract)?;
    launcher::rehearse(&claude.program, &mut ledger, &masker).await?;
    ensure!(
        ledger.run.decision() == Decision::Released,
        "no round could be held, so a goal would not be judged. {}",
        ledger.run.detail().unwrap_or_default()
    );
    Ok("a turn was held and judged, with no model asked".into())
}

/// It is tried on a folder of its own, since `doctor` is often run from the home folder.
async fn sandbox(config: &Config, environment: &Environment) -> Result<String> {
    if config.trials == Some(false) {
        return Ok("not needed, as trials = false".into());
    }
    let folder = tempfile::Builder::new().prefix("judgectl-").tempdir()?;
    let sandbox = Sandbox::proven(environment, folder.path()).await;
    let sandbox =
        sandbox.map_err(|error| anyhow!("no trial can run: {error:#}. Or set trials = false"))?;
    Ok(format!(
        "{} stopped a write, a read of a secret and a connection",
        sandbox.bubblewrap.display()
    ))
}

async fn installed(claude: &Claude<'_>, environment: &Environment) -> Result<String> {
    let Some(plugin) = claude.installed().await? else {
        return Ok(
            "not installed, so claude needs --plugin-dir; `judgectl install` ends that".into()
        );
    };
    let own = env!("CARGO_PKG_VERSION");
    ensure!(plugin.enabled, "the mod is disabled; run `judgectl install`");
    ensure!(
        plugin.version.split('+').next() == Some(own),
        "the mod is version {} and this judgectl is {own}; run `judgectl install`",
        plugin.version
    );
    check_copy(Agent::Claude, environment).await?;
    Ok(format!("mod and binary are both {own}"))
}

/// The binary that the installed hooks call must be of this version.
async fn check_copy(agent: Agent, environment: &Environment) -> Result<()> {
    let binary = install::binary(agent, environment);
    let fix = format!("run `judgectl install --agent {}`", agent.program());
    let copy = Program::new([&binary]).args(["--version"]).run(TIMEOUT).await;
    let copy = copy.with_context(|| format!("{} does not start; {fix}", binary.display()))?;
    let version = copy.stdout.trim();
    ensure!(version.ends_with(env!("CARGO_PKG_VERSION")), "the hooks call {version}; {fix}");
    Ok(())
}

async fn try_judges(
    chart: &mut Chart,
    config: &Config,
    panel: &Panel,
    environment: &Environment,
) -> Result<()> {
    let masker = secrets::masker(environment, None);
    let request = GoalRequest {
        text: "greeting.txt holds one line, which reads: hello".into(),
        ..GoalRequest::default()
    };
    let config = Config { gates: None, protect: None, ..config.clone() };
    let contract = Contract::for_goal(&request, &config, panel, &masker)?;
    let runner = RoundRunner {
        environment,
        contract: &contract,
        masker: &masker,
        workspace: None,
        earlier: &[],
        watch: &|_| {},
    };

    for judge in panel.judges.iter().filter(|judge| judge.kind != JudgeKind::Command) {
        let read = judge.try_reading(environment).await.map_err(|error| {
            anyhow::anyhow!("it gets no tools here: {}", masker.mask(&format!("{error:#}")))
        });
        chart.note(
            &judge.name,
            read.map(|()| "reads a workspace, and nothing denied or outside".into()),
        );
    }
    for (case, line, right) in [("done", "hello", Verdict::Ok), ("undone", "goodbye", Verdict::Ng)]
    {
        let patch = Some(masked!("@@ -0,0 +1 @@\n+{}\n", line));
        let changes = vec![FileDiff::new("greeting.txt".into(), ChangeKind::Added, patch)];
        let evidence = Evidence {
            diff: Some(Diff { changes, ..Diff::default() }),
            activity: Activity {
                final_message: "I wrote greeting.txt.".into(),
                ..Activity::default()
            },
            ..Evidence::default()
        };
        for answer in runner.poll(&RoundRecord::default(), &evidence).await {
            let opinion = answer.opinion(&contract.terms);
            let price =
                answer.usage.usd.map_or("no price reported".into(), |usd| format!("${usd:.4}"));
            let tokens = answer.usage.input_tokens + answer.usage.output_tokens;
            let said = format!(
                "{} on the {case} case in {}, {tokens} tokens, {price}",
                opinion.verdict.label(),
                duration(answer.millis)
            );
            let verdict = || match opinion.verdict {
                verdict if verdict == right => Ok(said),
                Verdict::Error => bail!("{said}: {}", opinion.reason),
                _ => bail!("{said}, which is wrong ({}); choose a stronger model", opinion.reason),
            };
            chart.note(&answer.judge, verdict());
        }
    }
    Ok(())
}
