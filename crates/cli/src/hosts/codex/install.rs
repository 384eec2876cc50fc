//! Installs judgectl's hooks and skills in Codex beside the person's own, and removes them again.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use judgectl_engine::judges::codex_home;
use judgectl_messages::Explain;
use judgectl_sys::environment::Environment;
use judgectl_sys::{files, text};
use serde_json::{Value, json};

use super::error::CodexError;
use super::hooks::{
    Lifetime, ListedHook, {self},
};
use super::notes;

/// The name and description of each command's skill. A skill only makes Codex offer the command's
/// name, and the hook then reads the prompt as it was typed.
const SKILLS: [(&str, &str); 8] = [
    ("judge", "Set a goal, which gates and two judges must find met"),
    ("judge-status", "Show the goal's status"),
    ("judge-stop", "Drop the goal"),
    ("judge-resume", "Judge the files again, and resume a halted goal"),
    ("judge-amend", "Add to the goal"),
    ("judge-waive", "Waive one criterion"),
    ("judge-accept", "Accept the work as it is"),
    ("judge-restore", "Restore the files of a round"),
];
/// The body of every skill. The agent reads it whether or not the hook ran, which is how a missing
/// hook gets noticed.
const SKILL_TEXT: &str = include_str!("skill.txt");
const SKILL_MARK: &str = "<!-- Written by `judgectl install`. -->";
const ONLY_WHEN_TYPED: &str = "policy:\n  allow_implicit_invocation: false\n";

fn hooks_file(environment: &Environment) -> PathBuf {
    codex_home(environment).join("hooks.json")
}

const SKILL_FILE: &str = "SKILL.md";
const SKILL_POLICY_FILE: &str = "agents/openai.yaml";

fn skill_folder(name: &str, environment: &Environment) -> PathBuf {
    environment.home.join(".agents/skills").join(name)
}

fn is_our_skill(folder: &Path) -> bool {
    text::read(&folder.join(SKILL_FILE), text::SMALL).is_ok_and(|text| text.contains(SKILL_MARK))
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
            CodexError::MalformedHooksFile
        );
        Ok(all)
    };
    read().explain(|| CodexError::UnreadableHooksFile { path: file.display().to_string() })
}

/// Returns the list of hooks in each of the groups that Codex's `hooks.json` has for one event.
fn hooks_in(groups: &mut Value) -> impl Iterator<Item = &mut Vec<Value>> {
    let groups = groups.as_array_mut().into_iter().flatten();
    groups.filter_map(|group| group.get_mut("hooks")?.as_array_mut())
}

/// Makes every check that could refuse the installation. Returns the function that writes the
/// files, to be called once `binary` is in place.
pub fn prepare(binary: &Path, environment: &Environment) -> Result<impl FnOnce() -> Result<()>> {
    let file = hooks_file(environment);
    let mut all = read_hooks(&file)?;
    // Codex ties a hook's trust to its position. So new hooks of ours go last, and existing ones
    // are updated where they are.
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
            !folder.join(SKILL_FILE).exists() || is_our_skill(folder),
            CodexError::SkillExists { name, folder: folder.display().to_string() }
        );
    }
    Ok(move || {
        for (folder, name, about) in skills {
            let head = format!("---\nname: {name}\ndescription: {about}\n---\n{SKILL_MARK}\n");
            text::write(&folder.join(SKILL_FILE), head + SKILL_TEXT)?;
            text::write(&folder.join(SKILL_POLICY_FILE), ONLY_WHEN_TYPED)?;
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
        if all == json!({ "hooks": {} }) && !file.is_symlink() {
            fs::remove_file(&file)?;
        } else {
            text::write(&file, format!("{all:#}\n"))?;
        }
    }
    let skills = SKILLS.iter().map(|(name, _)| skill_folder(name, environment));
    for folder in skills.filter(|folder| is_our_skill(folder)) {
        for name in [SKILL_POLICY_FILE, SKILL_FILE] {
            files::remove_with_empty_folders(
                &folder.join(name),
                folder.parent().unwrap_or(&folder),
            )
            .explain(|| CodexError::CannotRemove { path: folder.display().to_string() })?;
        }
    }
    let notes = notes::store_dir(environment);
    if notes.exists() {
        fs::remove_dir_all(&notes)
            .explain(|| CodexError::CannotRemove { path: notes.display().to_string() })?;
    }
    Ok(())
}

/// Removes judgectl's hooks from one event's groups, and returns whether any group is left. An
/// empty group stays if a hook follows it, because that hook would lose its trust by moving up.
fn remove_ours(groups: &mut Value) -> bool {
    hooks_in(groups).for_each(|hooks| hooks.retain(|hook| !is_our_hook(hook)));
    let Some(groups) = groups.as_array_mut() else { return true };
    while groups.pop_if(|last| last["hooks"] == json!([])).is_some() {}
    !groups.is_empty()
}

pub fn is_installed(environment: &Environment) -> bool {
    text::read(&hooks_file(environment), text::SMALL).is_ok_and(|text| hooks::is_ours(&text))
}

/// Returns the installed hooks as Codex lists them in `folder`. Fails if any of them is missing.
pub async fn installed_hooks(
    codex: &Path,
    folder: &Path,
    environment: &Environment,
) -> Result<Vec<ListedHook>> {
    let listed = hooks::list(codex, &[], folder, environment).await?;
    ensure!(hooks::events_without(&listed, |_| true).is_empty(), CodexError::InstalledHooksMissing);
    Ok(listed)
}

/// Asks Codex whether it would run every installed hook in `folder`.
pub async fn check_trust(codex: &Path, folder: &Path, environment: &Environment) -> Result<()> {
    let listed = installed_hooks(codex, folder, environment).await?;
    let skipped = hooks::events_without(&listed, ListedHook::runs).join(", ");
    ensure!(skipped.is_empty(), CodexError::HooksUntrusted { events: skipped });
    Ok(())
}
