//! The mod, carried inside the binary.

use std::path::Path;

use anyhow::Result;

use crate::text;

macro_rules! files {
    ($($path:literal),* $(,)?) => {
        &[$(($path, include_str!(concat!("../../../mod/", $path)))),*]
    };
}

const FILES: &[(&str, &str)] = files![
    ".claude-plugin/plugin.json",
    "hooks.json",
    "draw.tsx",
    "protocol.ts",
    "register.tsx",
    "skills/judge/SKILL.md",
    "skills/judge-amend/SKILL.md",
    "skills/judge-draft/SKILL.md",
    "skills/judge-resume/SKILL.md",
];

/// Writes the mod into `folder`, calling `binary` and not whatever is on the PATH.
pub fn unpack(folder: &Path, binary: &Path) -> Result<()> {
    let (binary, version) = (serde_json::to_string(binary)?, env!("CARGO_PKG_VERSION"));
    let build = format!("export const BINARY = {binary};\nexport const VERSION = \"{version}\";\n");
    let mut files = FILES.iter().copied().chain([("build.ts", build.as_str())]);
    files.try_for_each(|(path, content)| text::write(&folder.join(path), content))
}
