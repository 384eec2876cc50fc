//! `judgectl init`: creates a project's config file.

use std::path::Path;

use anyhow::{Result, ensure};
use judgectl_engine::config::PROJECT_FILE;
use judgectl_engine::goal::detect;
use judgectl_messages::errors;
use judgectl_sys::{files, text};

use crate::language;
use crate::view::{Line, terminal};

errors! {
    enum InitError {
        ConfigExists =>
            "{PROJECT_FILE} is here already" "{PROJECT_FILE} はすでにあります",
            hint "Edit it, or remove it and run `judgectl init` again."
                "そのファイルを編集するか、削除してから `judgectl init` をもう一度実行してください。";
    }
}

pub fn init() -> Result<u8> {
    let path = Path::new(PROJECT_FILE);
    ensure!(!path.exists(), InitError::ConfigExists);
    let language = language::at_shell(None);
    let gates = detect::gates(&files::current_folder()?);
    let (setting, message) = if gates.is_empty() {
        ("# gates = [\"make test\"]".into(), language.config_written_without_gates(PROJECT_FILE))
    } else {
        let message = language.config_written(PROJECT_FILE, &gates.join(", "));
        (format!("gates = {}", toml::Value::from(gates)), message)
    };
    text::write(path, format!(include_str!("init.toml"), gates = setting))?;
    terminal::print([Line::plain(message)]);
    Ok(0)
}
