//! `judgectl doctor`: each thing that the loop needs, and how to mend it.

use std::path::Path;

use anyhow::{Result, anyhow, bail};
use judgectl_core::agent::Agent;
use judgectl_core::judge::reply::Verdict;
use judgectl_core::round::decision::Decision;
use judgectl_core::round::record::RoundRecord;
use judgectl_engine::secrets;
use judgectl_evidence::activity::Activity;
use judgectl_evidence::change::ChangeKind;
use judgectl_evidence::evidence::{Diff, Evidence, FileDiff};
use judgectl_evidence::masked;
use judgectl_sys::environment::Environment;
use judgectl_sys::files;

use crate::args::Doctor;
use crate::host::AgentHost;
use crate::hosts;
use crate::view::{Line, Tone, duration, pad, terminal};
use judgectl_engine::config::{Config, JudgeKind, Project};
use judgectl_engine::goal::contract::Contract;
use judgectl_engine::goal::request::GoalRequest;
use judgectl_engine::judges::Panel;
use judgectl_engine::round::RoundRunner;
use judgectl_engine::sandbox::Sandbox;
use judgectl_engine::store::RunStore;
use judgectl_sys::process;

pub fn doctor(args: &Doctor, environment: &Environment) -> Result<u8> {
    let mut chart = Chart { failures: 0 };
    let here = files::current_folder()?;
    let examined = process::unless_interrupted(async {
        chart.note("git", judgectl_snapshot::git_version().map_err(Into::into));
        let state = RunStore::new(environment).draft(&here);
        chart.note("state", state.map(|_| environment.state_folder().display().to_string()));
        let config = Config::load(environment, args.config.as_deref(), Project::In(&here));
        let config = chart.keep("config", config, |_| "readable".into());

        for host in hosts::all() {
            let is_named = args.agent.map(|agent| agent == host.profile().agent);
            if is_named.unwrap_or_else(|| host.is_checked_by_default(environment)) {
                examine_host(&mut chart, host, &here, environment).await;
            }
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
        let examined = panel
            .examine(&hosts::of(Agent::default()).session_environment(environment, &here, false))
            .await;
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

async fn examine_host(
    chart: &mut Chart,
    host: &dyn AgentHost,
    here: &Path,
    environment: &Environment,
) {
    let found = host.find_program(environment);
    if chart.keep(host.profile().program, found, |path| path.display().to_string()).is_none() {
        return;
    }
    let version = host.check_version(environment).await;
    chart.keep("version", version, |version| {
        version.as_ref().map_or("unknown".into(), ToString::to_string)
    });
    for (name, result) in host.diagnose(here, environment).await {
        chart.note(name, result);
    }
}

/// It is tried on a folder of its own, since `doctor` is often run from the home folder.
async fn sandbox(config: &Config, environment: &Environment) -> Result<String> {
    if config.trials == Some(false) {
        return Ok("not needed, as trials = false".into());
    }
    let folder = judgectl_sys::files::private_temporary_folder()?;
    let sandbox = Sandbox::proven(environment, folder.path()).await;
    let sandbox =
        sandbox.map_err(|error| anyhow!("no trial can run: {error:#}. Or set trials = false"))?;
    Ok(format!(
        "{} stopped a write, a read of a secret and a connection",
        sandbox.bubblewrap.display()
    ))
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
        for answer in runner.ask_judges(&RoundRecord::default(), &evidence).await? {
            let opinion = answer.opinion(&contract.terms);
            let price =
                answer.usage.usd.map_or("no price reported".into(), |usd| format!("${usd:.4}"));
            let tokens = answer.usage.input_tokens + answer.usage.output_tokens;
            let said = format!(
                "{} on the {case} case in {}, {tokens} tokens, {price}",
                opinion.verdict.label(),
                duration(answer.duration)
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
