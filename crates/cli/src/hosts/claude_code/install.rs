//! Puts the mod into Claude Code and takes it out, through that host's own plugin commands.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use judgectl_sys::environment::Environment;
use judgectl_sys::process::Program;
use judgectl_sys::text;
use serde::Deserialize;
use serde_json::json;

use super::plugin::{self, Edition};

const MARKETPLACE: &str = "judgectl";
const PLUGIN: &str = "judgectl@judgectl";
const TIMEOUT: Duration = Duration::from_secs(60);

/// Claude Code's own commands for managing plugins.
pub struct Plugins<'e> {
    pub program: PathBuf,
    pub environment: &'e Environment,
}

#[derive(Deserialize)]
pub struct Installed {
    id: String,
    pub version: String,
    pub enabled: bool,
}

/// Returns the folder that holds the installed mod, as a marketplace with one plugin.
pub fn marketplace(environment: &Environment) -> PathBuf {
    environment.data_folder().join("marketplace")
}

impl Plugins<'_> {
    async fn plugin(&self, args: &[&str]) -> Result<String> {
        let program = Program::new([&self.program]).args(["plugin"]).args(args);
        let finished = program.in_folder(&self.environment.home).run(TIMEOUT).await?;
        ensure!(
            finished.ending.is_success(),
            "`claude plugin {}` failed ({}): {}",
            args.join(" "),
            finished.ending,
            (finished.stdout + &finished.stderr).trim()
        );
        Ok(finished.stdout)
    }

    pub async fn installed(&self) -> Result<Option<Installed>> {
        let plugins: Vec<Installed> =
            serde_json::from_str(&self.plugin(&["list", "--json"]).await?)
                .context("cannot read what `claude plugin list --json` printed")?;
        Ok(plugins.into_iter().find(|plugin| plugin.id == PLUGIN))
    }

    /// Installs or updates the mod, which then calls `binary`.
    pub async fn install(&self, binary: &Path) -> Result<()> {
        let market = marketplace(self.environment);
        plugin::unpack(&market.join("mod"), binary, Edition::Usual)?;
        let listing = json!({
            "name": MARKETPLACE,
            "owner": { "name": "judgectl" },
            "plugins": [{ "name": "judgectl", "source": "./mod", "description": env!("CARGO_PKG_DESCRIPTION") }],
        });
        text::write(&market.join(".claude-plugin/marketplace.json"), format!("{listing:#}\n"))?;

        self.plugin(&["marketplace", "add", &market.to_string_lossy()]).await?;
        match self.installed().await? {
            None => self.plugin(&["install", PLUGIN]).await.map(drop),
            Some(Installed { enabled, .. }) => {
                self.plugin(&["update", PLUGIN]).await?;
                if enabled { Ok(()) } else { self.plugin(&["enable", PLUGIN]).await.map(drop) }
            }
        }
    }

    pub async fn uninstall(&self) -> Result<()> {
        if self.installed().await?.is_some() {
            self.plugin(&["uninstall", PLUGIN]).await?;
        }
        let markets: Vec<serde_json::Value> =
            serde_json::from_str(&self.plugin(&["marketplace", "list", "--json"]).await?)?;
        if markets.iter().any(|market| market["name"] == MARKETPLACE) {
            self.plugin(&["marketplace", "remove", MARKETPLACE]).await?;
        }
        let market = marketplace(self.environment);
        if market.exists() {
            std::fs::remove_dir_all(&market)
                .with_context(|| format!("cannot remove {}", market.display()))?;
        }
        Ok(())
    }
}
