//! The mod, carried inside the binary.

use std::path::Path;

use anyhow::Result;

use judgectl_engine::text;

macro_rules! files {
    ($($path:literal),* $(,)?) => {
        &[$(($path, include_str!(concat!("../../../mod/", $path)))),*]
    };
}

const FILES: &[(&str, &str)] = files![
    "hooks.json",
    "draw.tsx",
    "protocol.ts",
    "register.tsx",
    "skills/judge/SKILL.md",
    "skills/judge-amend/SKILL.md",
    "skills/judge-draft/SKILL.md",
    "skills/judge-resume/SKILL.md",
];

const MANIFEST: &str = include_str!("../../../mod/.claude-plugin/plugin.json");

/// Writes the mod into `folder`, calling `binary` and not whatever is on the PATH.
pub fn unpack(folder: &Path, binary: &Path) -> Result<()> {
    let (binary, version) = (serde_json::to_string(binary)?, env!("CARGO_PKG_VERSION"));
    let build = format!("export const BINARY = {binary};\nexport const VERSION = \"{version}\";\n");
    let files = || FILES.iter().copied().chain([("build.ts", build.as_str())]);

    // The host caches a plugin by its version, so that must change whenever a file does.
    let mut manifest: serde_json::Value = serde_json::from_str(MANIFEST)?;
    let hash = judgectl_evidence::hash(files().map(|(_, content)| content));
    manifest["version"] = format!("{version}+{}", &hash[..8]).into();
    text::write(&folder.join(".claude-plugin/plugin.json"), format!("{manifest:#}\n"))?;
    files().try_for_each(|(path, content)| text::write(&folder.join(path), content))
}
