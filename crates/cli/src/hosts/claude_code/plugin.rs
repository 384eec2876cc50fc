//! Embeds the mod's files in the binary, and writes them out as a Claude Code plugin.

use std::path::Path;

use anyhow::Result;
use judgectl_sys::{files, text};
use serde_json::{Value, json};

macro_rules! embed {
    ($($path:literal),* $(,)?) => {
        &[$(($path, include_str!(concat!("../../../../../mod/", $path)))),*]
    };
}

const READY_SCRIPT: &str = "bin/judgectl-ready";
const FILES: &[(&str, &str)] = embed![
    ".claude-plugin/plugin.json",
    "bin/judgectl-ready",
    "draw.tsx",
    "hooks.json",
    "protocol.ts",
    "register.tsx",
    "text.ts",
    "voice.ts",
    "skills/judge/SKILL.md",
    "skills/judge-amend/SKILL.md",
    "skills/judge-draft/SKILL.md",
    "skills/judge-resume/SKILL.md",
    "skills/judge-waive/SKILL.md",
];

/// Whether the skills run `bin/judgectl-ready` to check that mods are on. The check needs Bash.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ReadyCheck {
    On,
    Off,
}

/// Writes the mod into `folder`. That copy calls `binary`, not the `judgectl` on the PATH.
pub fn unpack(folder: &Path, binary: &Path, ready_check: ReadyCheck) -> Result<()> {
    let binary = serde_json::to_string(binary)?;
    let version = env!("CARGO_PKG_VERSION");
    let has_ready_check = ready_check == ReadyCheck::On;
    let build = format!(
        "export const BINARY = {binary};\nexport const VERSION = \"{version}\";\n\
         export const HAS_READY_CHECK: boolean = {has_ready_check};\n"
    );
    let files = || FILES.iter().copied().chain([("build.ts", build.as_str())]);
    // The host caches a plugin by its version, so the version must change whenever a file does.
    let hash = judgectl_evidence::hash(files().map(|(_, content)| content));

    for (path, content) in files() {
        let content = match path {
            ".claude-plugin/plugin.json" => {
                let mut manifest: Value = serde_json::from_str(content)?;
                manifest["version"] = json!(format!("{version}+{}", &hash[..8]));
                format!("{manifest:#}\n")
            }
            // The binary's name is the last of each hook's arguments, so it ends a line.
            "hooks.json" => content.replace("\"judgectl\"\n", &format!("{binary}\n")),
            _ if path.starts_with("skills/") && !has_ready_check => {
                content.split("\n!`").next().unwrap_or(content).into()
            }
            _ => content.into(),
        };
        text::write(&folder.join(path), content)?;
    }
    Ok(files::make_executable(&folder.join(READY_SCRIPT))?)
}
