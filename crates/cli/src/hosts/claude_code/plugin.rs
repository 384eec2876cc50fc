//! The mod, carried inside the binary.

use std::path::Path;

use anyhow::Result;
use judgectl_sys::files;
use judgectl_sys::text;
use serde_json::{Value, json};

macro_rules! files {
    ($($path:literal),* $(,)?) => {
        &[$(($path, include_str!(concat!("../../../../../mod/", $path)))),*]
    };
}

const READY: &str = "bin/judgectl-ready";
const FILES: &[(&str, &str)] = files![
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

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Edition {
    Usual,
    /// Its skills do not check that mods are on, which needs Bash.
    Unchecked,
}

/// Writes the mod into `folder`, calling `binary` and not whatever is on the PATH.
pub fn unpack(folder: &Path, binary: &Path, edition: Edition) -> Result<()> {
    let (binary, version) = (serde_json::to_string(binary)?, env!("CARGO_PKG_VERSION"));
    let checks = edition != Edition::Unchecked;
    let build = format!(
        "export const BINARY = {binary};\nexport const VERSION = \"{version}\";\n\
         export const CHECKS_POLICY: boolean = {checks};\n"
    );
    let files = || FILES.iter().copied().chain([("build.ts", build.as_str())]);
    // The host caches a plugin by its version, so that must change whenever a file does.
    let hash = judgectl_evidence::hash(files().map(|(_, content)| content));

    for (path, content) in files() {
        let content = match path {
            ".claude-plugin/plugin.json" => {
                let mut manifest: Value = serde_json::from_str(content)?;
                manifest["version"] = json!(format!("{version}+{}", &hash[..8]));
                format!("{manifest:#}\n")
            }
            // It is the last of each hook's arguments.
            "hooks.json" => content.replace("\"judgectl\"\n", &format!("{binary}\n")),
            _ if path.starts_with("skills/") && !checks => {
                content.split("\n!`").next().unwrap_or(content).into()
            }
            _ => content.into(),
        };
        text::write(&folder.join(path), content)?;
    }
    Ok(files::make_executable(&folder.join(READY))?)
}
