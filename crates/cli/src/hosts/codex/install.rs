//! Puts our hooks and skills beside the person's own, and takes out only ours.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use judgectl_sys::environment::Environment;
use judgectl_sys::text;
use serde_json::{Value, json};

use super::hooks::{self, Lifetime, Listed};
use super::notes;

/// A skill does nothing but offer its name. The hook reads the prompt as it was typed.
const SKILLS: [(&str, &str); 8] = [
    ("judge", "Set a goal, which gates and two judges must find met"),
    ("judge-status", "Show how the goal stands"),
    ("judge-stop", "Drop the goal"),
    ("judge-resume", "Judge the files again, and go on with a halted goal"),
    ("judge-amend", "Add to the goal"),
    ("judge-waive", "Let one criterion go"),
    ("judge-accept", "Take the work as it is"),
    ("judge-restore", "Bring back the files of a round"),
];
/// The agent reads this whether the hook ran or not, which is how its absence is noticed.
const SKILL_TEXT: &str = include_str!("skill.txt");
const SKILL_MARK: &str = "<!-- Written by `judgectl install`. -->";
const ONLY_WHEN_TYPED: &str = "policy:\n  allow_implicit_invocation: false\n";

fn hooks_file(environment: &Environment) -> PathBuf {
    judgectl_engine::judges::codex_home(environment).join("hooks.json")
}

fn skill_folder(name: &str, environment: &Environment) -> PathBuf {
    environment.home.join(".agents/skills").join(name)
}

fn is_our_skill(folder: &Path) -> bool {
    text::read(&folder.join("SKILL.md"), text::SMALL).is_ok_and(|text| text.contains(SKILL_MARK))
}

fn is_our_hook(hook: &Value) -> bool {
    hook["command"].as_str().is_some_and(hooks::is_ours)
}

fn read_hooks(file: &Path) -> Result<Value> {
    let text = if file.exists() { text::read(file, text::SMALL)? } else { String::new() };
    let read = || {
        let mut all: Value = if text.trim().is_empty() { json!({}) } else { text.parse()? };
        let hooks = all.as_object_mut().map(|all| all.entry("hooks").or_insert(json!({})));
        let events = hooks.and_then(|hooks| hooks.as_object());
        ensure!(
            events.is_some_and(|events| events.values().all(Value::is_array)),
            r#"it is not of the form {{"hooks": {{"Stop": […]}}}}"#
        );
        Ok(all)
    };
    read()
        .with_context(|| format!("cannot read {}, which is left as it is; mend it", file.display()))
}

/// The hooks in the groups of one event.
fn hooks_in(groups: &mut Value) -> impl Iterator<Item = &mut Vec<Value>> {
    let groups = groups.as_array_mut().into_iter().flatten();
    groups.filter_map(|group| group.get_mut("hooks")?.as_array_mut())
}

/// Checks all that can be refused, and returns the rest of the work, for once `binary` is there.
pub fn prepare(binary: &Path, environment: &Environment) -> Result<impl FnOnce() -> Result<()>> {
    let file = hooks_file(environment);
    let mut all = read_hooks(&file)?;
    // Codex trusts a hook by its place, so ours come last, and then keep theirs.
    for (event, group) in hooks::groups(binary, Lifetime::Installed)? {
        let groups = &mut all["hooks"][event];
        let earlier = hooks_in(groups).flatten().find(|hook| is_our_hook(hook));
        match (earlier.map(|earlier| *earlier = group["hooks"][0].clone()), groups) {
            (Some(()), _) => {}
            (None, Value::Array(groups)) => groups.push(group),
            (None, absent) => *absent = json!([group]),
        }
    }
    let skills = SKILLS.map(|(name, about)| (skill_folder(name, environment), name, about));
    for (folder, name, _) in &skills {
        ensure!(
            !folder.exists() || is_our_skill(folder),
            "you have a skill named {name} already; rename {}, and install again",
            folder.display()
        );
    }
    Ok(move || {
        for (folder, name, about) in skills {
            let head = format!("---\nname: {name}\ndescription: {about}\n---\n{SKILL_MARK}\n");
            text::write(&folder.join("SKILL.md"), head + SKILL_TEXT)?;
            text::write(&folder.join("agents/openai.yaml"), ONLY_WHEN_TYPED)?;
        }
        text::write(&file, format!("{all:#}\n"))
    })
}

pub fn uninstall(environment: &Environment) -> Result<()> {
    if is_installed(environment) {
        let file = hooks_file(environment);
        let mut all = read_hooks(&file)?;
        all["hooks"].as_object_mut().into_iter().for_each(|events| {
            events.retain(|_, groups| remove_ours(groups));
        });
        match all == json!({ "hooks": {} }) && !file.is_symlink() {
            true => fs::remove_file(&file)?,
            false => text::write(&file, format!("{all:#}\n"))?,
        }
    }
    let skills = SKILLS.iter().map(|(name, _)| skill_folder(name, environment));
    let notes = Some(notes::store_dir(environment)).filter(|folder| folder.exists());
    for folder in skills.filter(|folder| is_our_skill(folder)).chain(notes) {
        fs::remove_dir_all(&folder)
            .with_context(|| format!("cannot remove {}", folder.display()))?;
    }
    Ok(())
}

/// Returns whether anything is left. An empty group stays if a hook comes after it, which would
/// lose its trust by moving up.
fn remove_ours(groups: &mut Value) -> bool {
    hooks_in(groups).for_each(|hooks| hooks.retain(|hook| !is_our_hook(hook)));
    let Some(groups) = groups.as_array_mut() else { return true };
    while groups.pop_if(|last| last["hooks"] == json!([])).is_some() {}
    !groups.is_empty()
}

pub fn is_installed(environment: &Environment) -> bool {
    text::read(&hooks_file(environment), text::SMALL).is_ok_and(|text| hooks::is_ours(&text))
}

/// The installed hooks as Codex finds them in `folder`, unless it is not allowed to take them all.
pub async fn found(codex: &Path, folder: &Path, environment: &Environment) -> Result<Vec<Listed>> {
    let listed = hooks::list(codex, &[], folder, environment).await?;
    ensure!(
        hooks::events_without(&listed, |_| true).is_empty(),
        "{} If some were deleted, run `judgectl install --agent codex`.",
        hooks::NOT_TAKEN
    );
    Ok(listed)
}

/// Asks Codex whether it would run every installed hook in `folder`.
pub async fn check_trust(codex: &Path, folder: &Path, environment: &Environment) -> Result<()> {
    let listed = found(codex, folder, environment).await?;
    let skipped = hooks::events_without(&listed, Listed::runs).join(", ");
    ensure!(
        skipped.is_empty(),
        "untrusted or turned off, so Codex skips them in silence: {skipped}. Start codex and trust \
         them when it asks, or under /hooks"
    );
    Ok(())
}
