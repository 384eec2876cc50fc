//! `judgectl doctor`: checks everything that a goal needs, and says how to fix each problem.

use std::path::Path;

use anyhow::Result;
use judgectl_core::agent::Agent;
use judgectl_core::judge::reply::Verdict;
use judgectl_core::round::Questioning;
use judgectl_core::round::decision::Decision;
use judgectl_core::round::record::RoundRecord;
use judgectl_engine::config::{Config, JudgeKind, Project};
use judgectl_engine::goal::contract::Contract;
use judgectl_engine::goal::request::GoalRequest;
use judgectl_engine::judges::Panel;
use judgectl_engine::round::RoundRunner;
use judgectl_engine::sandbox::{Candidate, Candidates, apparmor_fix};
use judgectl_engine::secrets;
use judgectl_engine::store::RunStore;
use judgectl_evidence::activity::Activity;
use judgectl_evidence::change::ChangeKind;
use judgectl_evidence::evidence::{Diff, Evidence, FileDiff};
use judgectl_evidence::masked;
use judgectl_messages::{Explain, Language, UserError, describe, errors};
use judgectl_sys::environment::Environment;
use judgectl_sys::{files, process};
use unicode_width::UnicodeWidthStr;

use crate::args::Doctor;
use crate::host::AgentHost;
use crate::view::{Line, Tone, duration, pad, terminal, terms};
use crate::{hosts, language};

/// The width of the column in `judgectl doctor`'s output that names what each row has checked.
const NAME_COLUMNS: usize = 8;

errors! {
    enum DoctorError {
        JudgeHasNoTools =>
            "the judge gets no tools here" "この環境では判定役がツールを使えません",
            hint "It will judge from the packet alone. Upgrade its program, or choose another judge."
                "パケットだけで判定します。判定役のプログラムを更新するか、別の判定役を選んでください。";
        NoVerdict { summary: String, reason: String } =>
            "{summary}: {reason}" "{summary}: {reason}",
            hint "Check the judge's login and its settings in the config."
                "判定役のログイン状態と設定を確認してください。";
        WrongVerdict { summary: String, reason: String } =>
            "{summary}, which is wrong ({reason})" "{summary}。この判定は誤りです（{reason}）",
            hint "Choose a stronger model." "より高性能なモデルを選んでください。";
    }
}

pub fn doctor(args: &Doctor, environment: &Environment) -> Result<u8> {
    let language = language::at_shell(None);
    let mut checklist = Checklist { language, failures: 0 };
    let here = files::current_folder()?;
    let examined = process::unless_interrupted(async {
        checklist.report("git", judgectl_snapshot::git_version().map_err(Into::into));
        let state = RunStore::new(environment).draft(&here);
        checklist.report("state", state.map(|_| environment.state_folder().display().to_string()));
        let config = Config::load(environment, args.config.as_deref(), Project::In(&here));
        let config = checklist.report_value("config", config, |_| language.config_is_readable());

        for host in hosts::all() {
            let is_named = args.agent.map(|agent| agent == host.profile().agent);
            if is_named.unwrap_or_else(|| host.is_checked_by_default(environment)) {
                examine_host(&mut checklist, host, &here, environment).await;
            }
        }

        let Some(config) = config else { return Ok(()) };
        let apparmor_fixes = examine_sandboxes(&mut checklist, &config, environment).await;
        let mut panel = match Panel::for_goal(&config, environment) {
            Ok(panel) => panel,
            Err(error) => {
                checklist.report("panel", Err(error));
                return Ok(());
            }
        };
        let examined = panel
            .examine(&hosts::of(Agent::default()).session_environment(environment, &here, false))
            .await;
        let names = || terms::judge_names(&panel.members());
        checklist.report("panel", Ok(panel.remark(language).unwrap_or_else(names)));
        for (judge, result) in panel.judges.iter().zip(examined) {
            // Codex's commands run in a sandbox of its own, without which it still answers.
            let has_sandbox = result.is_ok() && judge.kind == JudgeKind::Codex;
            if has_sandbox && let Err(error) = judge.test_read_limits(environment).await {
                let error = UserError::new(DoctorError::JudgeHasNoTools, Some(error)).into();
                let cause = secrets::masker(environment, None).mask(&describe(&error, language));
                let fix = (!apparmor_fixes.is_empty()).then(|| language.apparmor_stops_codex());
                warn(
                    &judge.name,
                    &Vec::from_iter([cause.into()].into_iter().chain(fix)).join("\n"),
                );
            } else {
                checklist.report(&judge.name, result);
            }
        }
        if !apparmor_fixes.is_empty() {
            terminal::print([Line::new(), Line::plain(language.apparmor_commands())]);
            // The commands are not wrapped, so that they can be copied.
            terminal::print_raw(&(apparmor_fixes.join("\n") + "\n"));
        }
        if let Some(panel) = panel.located(environment).ok().filter(|_| args.live) {
            try_judges(&mut checklist, &config, &panel, environment).await?;
        }
        Ok(())
    })?;
    Ok(examined
        .map_or(Decision::Interrupted.outcome().exit_code(), |()| u8::from(checklist.failures > 0)))
}

/// Prints a row for each check, and counts the checks that failed.
struct Checklist {
    language: Language,
    failures: usize,
}

impl Checklist {
    /// Prints the row for a check whose result is already a text.
    fn report(&mut self, name: &str, result: Result<String>) {
        self.report_value(name, result, Clone::clone);
    }

    /// Prints the row for a check, and returns the check's value if it passed.
    fn report_value<T>(
        &mut self,
        name: &str,
        result: Result<T>,
        summarize: impl Fn(&T) -> String,
    ) -> Option<T> {
        match &result {
            Ok(value) => print_row(("ok    ", Tone::Good), name, &summarize(value)),
            Err(error) => self.fail(name, &describe(error, self.language)),
        }
        result.ok()
    }

    fn fail(&mut self, name: &str, text: &str) {
        self.failures += 1;
        print_row(("FAIL  ", Tone::Bad), name, text);
    }
}

/// Prints one row. Further lines of `text`, such as a hint, are aligned under its first line.
fn print_row((mark, tone): (&str, Tone), name: &str, text: &str) {
    let label = pad(name, NAME_COLUMNS) + " ";
    let indent = pad("", mark.width() + label.width());
    let mut lines = text.lines();
    let first = Line::new()
        .with(mark, tone)
        .with(label, Tone::Strong)
        .text(lines.next().unwrap_or_default());
    terminal::print([first].into_iter().chain(lines.map(|line| Line::plain(&indent).text(line))));
}

/// Checks that the host is installed and new enough, and then runs the host's own checks.
async fn examine_host(
    checklist: &mut Checklist,
    host: &dyn AgentHost,
    here: &Path,
    environment: &Environment,
) {
    let found = host.find_program(environment);
    if checklist
        .report_value(host.profile().program, found, |path| path.display().to_string())
        .is_none()
    {
        return;
    }
    let version = host.check_version(environment).await;
    let language = checklist.language;
    let supported = checklist.report_value("version", version, |version| {
        version.as_ref().map_or_else(|| language.version_is_unknown(), ToString::to_string)
    });
    // Starting a version that is too old can harm the person's login.
    if supported.is_none() {
        return;
    }
    for (name, result) in host.diagnose(here, environment).await {
        checklist.report(name, result);
    }
}

/// Prints a row for a problem that judgectl can work around, which leaves the exit code at 0.
fn warn(name: &str, text: &str) {
    print_row(("WARN  ", Tone::Warn), name, text);
}

/// Tests each sandbox that this machine may have, and returns the commands that make AppArmor allow
/// those that it refuses.
async fn examine_sandboxes(
    checklist: &mut Checklist,
    config: &Config,
    environment: &Environment,
) -> Vec<String> {
    let language = checklist.language;
    let name = "sandbox";
    if config.trials == Some(false) {
        checklist.report(name, Ok(language.sandbox_is_not_needed()));
        return Vec::new();
    }
    let results = match test_candidates(environment).await {
        Ok(results) => results,
        Err(error) => {
            warn(name, &language.sandbox_is_unavailable(&describe(&error, language)));
            return Vec::new();
        }
    };
    let used = results.iter().position(|(_, result)| result.is_ok());
    for (index, (candidate, result)) in results.iter().enumerate() {
        let program = candidate.to_string();
        let is_needed = used.is_none_or(|used| index <= used);
        let text = match (result, candidate) {
            (Err(error), _) if is_needed => {
                warn(name, &format!("{program}: {}", describe(error, language)));
                continue;
            }
            (Err(_), _) => language.spare_sandbox_fails(&program),
            (Ok(()), _) if !is_needed => language.spare_sandbox_works(&program),
            (Ok(()), Candidate::Bubblewrap(_)) => language.sandbox_works(&program),
            (Ok(()), Candidate::Copy) => language.sandbox_works_on_copy(&program),
        };
        let mark = if is_needed { ("ok    ", Tone::Good) } else { ("-     ", Tone::Dim) };
        print_row(mark, name, &text);
    }
    if used.is_none() {
        warn(name, &language.sandbox_is_unavailable(&language.no_sandbox_works()));
    }
    results.iter().filter_map(|(_, result)| apparmor_fix(result.as_ref().err()?)).collect()
}

/// Runs the self-test of each sandbox that this machine may support. It uses a temporary folder,
/// because `doctor` is often run from the home folder.
async fn test_candidates(environment: &Environment) -> Result<Vec<(Candidate, Result<()>)>> {
    let folder = files::private_temporary_folder()?;
    let own_program = files::current_program()?;
    let candidates = Candidates::find(
        environment,
        folder.path(),
        folder.path(),
        own_program,
        Default::default(),
    )?;
    let mut results = Vec::new();
    for candidate in &candidates.all {
        results.push((candidate.clone(), candidates.test(candidate).await.map(drop)));
    }
    Ok(results)
}

/// Tests each judge for `--live`: what it can read, and its verdicts on two small samples.
async fn try_judges(
    checklist: &mut Checklist,
    config: &Config,
    panel: &Panel,
    environment: &Environment,
) -> Result<()> {
    let language = checklist.language;
    let masker = secrets::masker(environment, None);
    let request = GoalRequest {
        text: "greeting.txt holds one line, which reads: hello".into(),
        ..GoalRequest::default()
    };
    let config = Config { gates: None, protect: None, ..config.clone() };
    let mut contract = Contract::for_goal(&request, &config, panel, &masker)?;
    contract.terms.panel.append(&mut contract.terms.standbys);
    contract.terms.language = language;
    let runner = RoundRunner {
        environment,
        contract: &contract,
        masker: &masker,
        workspace: None,
        earlier: &[],
        watch: &|_| {},
    };

    for judge in panel.judges.iter().filter(|judge| judge.kind != JudgeKind::Command) {
        match judge.test_read_limits(environment).await.explain(|| DoctorError::JudgeHasNoTools) {
            Ok(()) => checklist.report(&judge.name, Ok(language.judge_reads_safely())),
            Err(error) => checklist.fail(&judge.name, &masker.mask(&describe(&error, language))),
        }
    }
    let cases = [
        (language.finished_sample(), "hello", Verdict::Ok),
        (language.unfinished_sample(), "goodbye", Verdict::Ng),
    ];
    for (case, line, expected) in cases {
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
        let round = RoundRecord::default();
        let judges = Questioning::of_recorded(&contract.terms, &round);
        for answer in runner.ask_judges(judges, &round, &evidence).await? {
            let opinion = answer.opinion(&contract.terms);
            let price = answer
                .usage
                .usd
                .map_or_else(|| language.no_price_reported(), |usd| format!("${usd:.4}"));
            let tokens = answer.usage.input_tokens + answer.usage.output_tokens;
            let time = duration(answer.duration);
            let summary =
                language.sample_judged(opinion.verdict.label(), &case, &time, tokens, &price);
            let reason = opinion.reason.to_string();
            let result = match opinion.verdict {
                verdict if verdict == expected => Ok(summary),
                Verdict::Error => Err(DoctorError::NoVerdict { summary, reason }.into()),
                _ => Err(DoctorError::WrongVerdict { summary, reason }.into()),
            };
            checklist.report(&answer.judge, result);
        }
    }
    Ok(())
}
