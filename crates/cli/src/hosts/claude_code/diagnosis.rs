//! The checks that `judgectl doctor` runs on Claude Code.

use std::ffi::OsString;
use std::time::Duration;

use anyhow::{Result, ensure};
use judgectl_core::round::decision::Decision;
use judgectl_core::session::supervisor::{OnSignal, Task};
use judgectl_engine::config::Config;
use judgectl_engine::goal::request::GoalRequest;
use judgectl_engine::goal::{GoalContext, GoalDraft};
use judgectl_engine::judges::Panel;
use judgectl_engine::secrets;
use judgectl_engine::session::supervision::Supervision;
use judgectl_engine::store::RunStore;
use judgectl_messages::errors;
use judgectl_sys::environment::Environment;
use judgectl_sys::{files, text};

use super::ClaudeCode;
use super::install::Plugins;
use crate::host::AgentHost;
use crate::language;

/// The config of a judge that always says OK and calls no model.
const OK_JUDGE: &str = "[[judge]]\nname = 'doctor'\nkind = 'command'\n\
                        command = ['/bin/sh', '-c', 'echo VERDICT: OK']";

errors! {
    enum DiagnosisError {
        NoRound { detail: String } =>
            "no round could be held, so a goal would not be judged. {detail}"
            "ラウンドを実行できなかったため、ゴールは判定されません。{detail}",
            hint "Check that your Claude Code settings and your organisation allow mods and hooks."
                "Claude Code の設定と組織のポリシーで、mod とフックが許可されているか確認してください。";
        ModIsDisabled =>
            "the mod is disabled" "mod が無効になっています",
            hint "Run `judgectl install`." "`judgectl install` を実行してください。";
        ModIsOutdated { mod_version: String, own_version: &'static str } =>
            "the mod is version {mod_version} and this judgectl is {own_version}"
            "mod のバージョンは {mod_version} ですが、この judgectl は {own_version} です",
            hint "Run `judgectl install`." "`judgectl install` を実行してください。";
    }
}

/// Runs a goal through one turn and one round in the real host. A second mod stands in for the model,
/// so that the turn costs nothing.
pub async fn rehearse_round(environment: &Environment) -> Result<String> {
    let scratch = files::private_temporary_folder()?;
    let config: Config = toml::from_str(OK_JUDGE)?;
    let context = GoalContext {
        environment,
        config: &config,
        panel: &Panel::for_goal(&config, environment)?.located(environment)?,
        masker: &secrets::masker(environment, None),
        folder: scratch.path(),
    };
    let request = GoalRequest { text: "a round is held".into(), ..GoalRequest::default() };
    let mut ledger = GoalDraft::read(&request, context)?
        .start_without_snapshots(&RunStore::at(scratch.path()))?;

    let stand_in = files::private_temporary_folder()?;
    for (name, content) in [
        (
            ".claude-plugin/plugin.json",
            r#"{"name": "judgectl-rehearsal", "hooks": "./hooks.json"}"#,
        ),
        ("hooks.json", r#"{"modules": ["./rehearsal.ts"]}"#),
        ("rehearsal.ts", include_str!("../../../../../mod/rehearsal.ts")),
    ] {
        text::write(&stand_in.path().join(name), content)?;
    }
    let flags =
        ["--no-session-persistence", "--max-turns", "1", "--plugin-dir"].map(OsString::from);
    let mut supervision = Supervision {
        environment,
        launcher: ClaudeCode.launcher(scratch.path(), environment).await?,
        args: [flags.as_slice(), &[stand_in.path().into()]].concat(),
        max_wait: Duration::ZERO,
        on_signal: OnSignal::Cancel,
        typed_goal: "",
        instruction: None,
        variables: Vec::new(),
        watch: &|_, _| {},
    };
    supervision.work_on(&mut ledger, Task::Begin).await?;
    ensure!(
        ledger.run.decision() == Decision::Released,
        DiagnosisError::NoRound { detail: ledger.run.detail().to_string() }
    );
    Ok(language::at_shell(None).turn_was_held())
}

/// Checks that the installed mod, if there is one, is enabled and of this version.
pub async fn check_install(environment: &Environment) -> Result<String> {
    let plugins = Plugins { program: ClaudeCode.find_program(environment)?, environment };
    let Some(plugin) = plugins.installed().await? else {
        return Ok(language::at_shell(None).mod_is_not_installed());
    };
    let own_version = env!("CARGO_PKG_VERSION");
    ensure!(plugin.enabled, DiagnosisError::ModIsDisabled);
    ensure!(
        plugin.version.split('+').next() == Some(own_version),
        DiagnosisError::ModIsOutdated { mod_version: plugin.version, own_version }
    );
    // Only `judgectl install` adds a hash to the version. The npm package brings its own binary.
    if plugin.version != own_version {
        ClaudeCode.check_installed_binary(environment).await?;
    }
    Ok(language::at_shell(None).mod_and_binary_match(own_version))
}
