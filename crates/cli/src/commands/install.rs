//! `judgectl install` and `uninstall`, through Claude Code's own plugin commands.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::json;

use crate::claude_code::plugin::{self, Edition};
use crate::view::{Line, Tone, terminal};
use judgectl_engine::environment::Environment;
use judgectl_engine::judges::check_claude_version;
use judgectl_engine::process::{self, Program};
use judgectl_engine::text;

const MARKETPLACE: &str = "judgectl";
const PLUGIN: &str = "judgectl@judgectl";
const TIMEOUT: Duration = Duration::from_secs(60);

pub struct Claude<'e> {
    pub program: PathBuf,
    environment: &'e Environment,
}

#[derive(Deserialize)]
pub struct Installed {
    id: String,
    pub version: String,
    pub enabled: bool,
}

impl<'e> Claude<'e> {
    pub fn find(environment: &'e Environment) -> Result<Self> {
        let program = environment
            .find("claude")
            .context("`claude` is not on the PATH; install Claude Code")?;
        Ok(Self { program, environment })
    }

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
}

/// The copy that the installed mod calls, which `cargo clean` cannot reach.
pub fn binary(environment: &Environment) -> PathBuf {
    environment.data_folder().join("bin/judgectl")
}

pub fn install(environment: &Environment) -> Result<u8> {
    let claude = Claude::find(environment)?;
    let (binary, market) = (binary(environment), environment.data_folder().join("marketplace"));
    process::block_on(async {
        check_claude_version(&claude.program, environment).await?;
        copy_self(&binary).with_context(|| format!("cannot write {}", binary.display()))?;
        plugin::unpack(&market.join("mod"), &binary, Edition::Usual)?;
        let listing = json!({
            "name": MARKETPLACE,
            "owner": { "name": "judgectl" },
            "plugins": [{ "name": "judgectl", "source": "./mod", "description": env!("CARGO_PKG_DESCRIPTION") }],
        });
        text::write(&market.join(".claude-plugin/marketplace.json"), format!("{listing:#}\n"))?;

        claude.plugin(&["marketplace", "add", &market.to_string_lossy()]).await?;
        match claude.installed().await? {
            None => claude.plugin(&["install", PLUGIN]).await.map(drop),
            Some(Installed { enabled, .. }) => {
                claude.plugin(&["update", PLUGIN]).await?;
                if enabled { Ok(()) } else { claude.plugin(&["enable", PLUGIN]).await.map(drop) }
            }
        }
    })?;

    let mut lines = vec![
        Line::new()
            .with("Installed. ", Tone::Good)
            .text("Start claude, and type: /judge <what must be true when it is done>"),
    ];
    if environment.find("judgectl").is_none() {
        let folder = binary.parent().unwrap_or(&binary).display();
        lines.push(Line::plain(format!(
            "To use judgectl in a shell too, add {folder} to your PATH."
        )));
    }
    terminal::print(lines);
    Ok(0)
}

/// By a rename, so that a session which is running the old copy goes on.
fn copy_self(to: &Path) -> std::io::Result<()> {
    let draft = to.with_extension("new");
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    fs::copy(std::env::current_exe()?, &draft)?;
    fs::rename(draft, to)
}

pub fn uninstall(environment: &Environment) -> Result<u8> {
    let claude = Claude::find(environment)?;
    process::block_on(async {
        if claude.installed().await?.is_some() {
            claude.plugin(&["uninstall", PLUGIN]).await?;
        }
        let markets: Vec<serde_json::Value> =
            serde_json::from_str(&claude.plugin(&["marketplace", "list", "--json"]).await?)?;
        if markets.iter().any(|market| market["name"] == MARKETPLACE) {
            claude.plugin(&["marketplace", "remove", MARKETPLACE]).await?;
        }
        Ok(())
    })?;
    // By name, since XDG_DATA_HOME and XDG_STATE_HOME may be one folder.
    let data = environment.data_folder();
    for folder in
        ["bin", "marketplace"].map(|name| data.join(name)).iter().filter(|folder| folder.exists())
    {
        fs::remove_dir_all(folder)
            .with_context(|| format!("cannot remove {}", folder.display()))?;
    }
    let _ = fs::remove_dir(data);
    let kept = environment.state_folder();
    terminal::print([Line::plain(format!(
        "Uninstalled. Your runs are kept in {}.",
        kept.display()
    ))]);
    Ok(0)
}
