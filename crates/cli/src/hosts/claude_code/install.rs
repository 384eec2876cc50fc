//! Installs and uninstalls the mod with Claude Code's own `claude plugin` commands.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use judgectl_messages::{Explain, errors};
use judgectl_sys::environment::Environment;
use judgectl_sys::process::Program;
use judgectl_sys::text;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::plugin::{self, ReadyCheck};

const MARKETPLACE: &str = "judgectl";
const PLUGIN: &str = "judgectl@judgectl";
const TIMEOUT: Duration = Duration::from_secs(60);

errors! {
    enum InstallError {
        CommandFailed { command: String, ending: String, output: String } =>
            "`claude plugin {command}` failed ({ending}): {output}"
            "`claude plugin {command}` が失敗しました（{ending}）: {output}",
            hint "Run that command yourself to see why it fails, then try again."
                "このコマンドを直接実行して原因を確認してから、やり直してください。";
        CommandDoesNotStart { command: String } =>
            "cannot run `claude plugin {command}`" "`claude plugin {command}` を実行できません",
            hint "Check that `claude --version` works."
                "`claude --version` が動くことを確認してください。";
        UnreadableOutput { command: String } =>
            "cannot read what `claude plugin {command}` printed"
            "`claude plugin {command}` の出力を読み取れません",
            hint "Update Claude Code and judgectl, then try again."
                "Claude Code と judgectl を更新してから、やり直してください。";
        CannotRemove { path: String } =>
            "cannot remove {path}" "{path} を削除できません",
            hint "Check the folder's permissions, or remove it yourself."
                "フォルダーの権限を確認するか、手動で削除してください。";
    }
}

/// Runs `claude plugin` commands, to install, list and remove judgectl's Claude Code plugin.
pub struct Plugins<'e> {
    pub program: PathBuf,
    pub environment: &'e Environment,
}

/// One installed Claude Code plugin, as `claude plugin list --json` describes it.
#[derive(Deserialize)]
pub struct InstalledPlugin {
    id: String,
    pub version: String,
    pub enabled: bool,
}

/// Returns the folder that holds the installed mod, as a marketplace with one plugin.
pub fn marketplace(environment: &Environment) -> PathBuf {
    environment.data_folder().join("marketplace")
}

impl Plugins<'_> {
    /// Runs `claude plugin` with `args`, and returns its stdout.
    async fn run(&self, args: &[&str]) -> Result<String> {
        let command = args.join(" ");
        let program = Program::new([&self.program]).args(["plugin"]).args(args);
        let finished = program.in_folder(&self.environment.home).run(TIMEOUT).await;
        let finished =
            finished.explain(|| InstallError::CommandDoesNotStart { command: command.clone() })?;
        ensure!(
            finished.ending.is_success(),
            InstallError::CommandFailed {
                command,
                ending: finished.ending.to_string(),
                output: (finished.stdout + &finished.stderr).trim().into()
            }
        );
        Ok(finished.stdout)
    }

    async fn run_for_json<T: DeserializeOwned>(&self, args: &[&str]) -> Result<T> {
        serde_json::from_str(&self.run(args).await?)
            .explain(|| InstallError::UnreadableOutput { command: args.join(" ") })
    }

    /// Returns judgectl's plugin, if it is installed.
    pub async fn installed(&self) -> Result<Option<InstalledPlugin>> {
        let plugins: Vec<InstalledPlugin> = self.run_for_json(&["list", "--json"]).await?;
        Ok(plugins.into_iter().find(|plugin| plugin.id == PLUGIN))
    }

    /// Installs or updates the mod, which then calls `binary`.
    pub async fn install(&self, binary: &Path) -> Result<()> {
        let market = marketplace(self.environment);
        plugin::unpack(&market.join("mod"), binary, ReadyCheck::On)?;
        let listing = json!({
            "name": MARKETPLACE,
            "owner": { "name": "judgectl" },
            "plugins": [{ "name": "judgectl", "source": "./mod", "description": env!("CARGO_PKG_DESCRIPTION") }],
        });
        text::write(&market.join(".claude-plugin/marketplace.json"), format!("{listing:#}\n"))?;

        self.run(&["marketplace", "add", &market.to_string_lossy()]).await?;
        match self.installed().await? {
            None => self.run(&["install", PLUGIN]).await.map(drop),
            Some(InstalledPlugin { enabled, .. }) => {
                self.run(&["update", PLUGIN]).await?;
                if enabled { Ok(()) } else { self.run(&["enable", PLUGIN]).await.map(drop) }
            }
        }
    }

    pub async fn uninstall(&self) -> Result<()> {
        if self.installed().await?.is_some() {
            self.run(&["uninstall", PLUGIN]).await?;
        }
        let markets: Vec<serde_json::Value> =
            self.run_for_json(&["marketplace", "list", "--json"]).await?;
        if markets.iter().any(|market| market["name"] == MARKETPLACE) {
            self.run(&["marketplace", "remove", MARKETPLACE]).await?;
        }
        let market = marketplace(self.environment);
        if market.exists() {
            std::fs::remove_dir_all(&market)
                .explain(|| InstallError::CannotRemove { path: market.display().to_string() })?;
        }
        Ok(())
    }
}
