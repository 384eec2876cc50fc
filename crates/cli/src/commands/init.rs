//! `judgectl init`.

use std::path::Path;

use anyhow::{Result, ensure};
use judgectl_engine::goal::detect;
use judgectl_sys::files;
use judgectl_sys::text;

use crate::view::{Line, terminal};
use judgectl_engine::config::PROJECT_FILE;

pub fn init() -> Result<u8> {
    let path = Path::new(PROJECT_FILE);
    ensure!(
        !path.exists(),
        "{PROJECT_FILE} is here already; edit it, or remove it and run this again"
    );
    let gates = detect::gates(&files::current_folder()?);
    let (setting, remark) = match gates.as_slice() {
        [] => (
            "# gates = [\"make test\"]".into(),
            "No test command was found, so add yours to `gates`.".into(),
        ),
        gates => (
            format!("gates = {}", toml::Value::from(gates.to_vec())),
            format!("Its gates: {}.", gates.join(", ")),
        ),
    };
    text::write(path, format!(include_str!("init.toml"), gates = setting))?;
    terminal::print([Line::plain(format!("Wrote {PROJECT_FILE}. {remark}"))]);
    Ok(0)
}
