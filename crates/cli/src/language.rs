//! Chooses the language of messages when there is no frozen goal to take it from.

use judgectl_core::goal::Goal;
use judgectl_engine::config::{Config, Project};
use judgectl_evidence::secrets::remask;
use judgectl_messages::Language;
use judgectl_sys::environment::Environment;

/// Returns the language in the person's config, or else that of the `goal` that they typed, or else
/// that of their locale.
pub fn at_shell(goal: Option<&str>) -> Language {
    let environment = Environment::inherited().unwrap_or_default();
    let configured = Config::load(&environment, None, Project::None).ok();
    let of_goal = || goal.map(|text| Goal::new(remask(text), &[]).language());
    let of_locale = || {
        let locale =
            ["LC_ALL", "LC_MESSAGES", "LANG"].iter().find_map(|name| environment.var(name));
        let is_japanese = locale.is_some_and(|name| name.as_encoded_bytes().starts_with(b"ja"));
        if is_japanese { Language::Japanese } else { Language::English }
    };
    configured.and_then(|config| config.language).or_else(of_goal).unwrap_or_else(of_locale)
}
