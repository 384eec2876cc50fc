//! `judgectl install` and `uninstall`.

use std::fs;
use std::path::Path;

use anyhow::Result;
use judgectl_core::agent::Agent;
use judgectl_messages::{Explain, errors};
use judgectl_sys::environment::Environment;
use judgectl_sys::{files, process};

use crate::view::{Line, Tone, terminal};
use crate::{hosts, language};

errors! {
    enum InstallError {
        CannotWrite { path: String } =>
            "cannot write {path}" "{path} に書き込めません",
            hint "Check the folder's permissions and the free disk space."
                "フォルダの権限とディスクの空き容量を確認してください。";
        CannotRemove { path: String } =>
            "cannot remove {path}" "{path} を削除できません",
            hint "Check its permissions, or remove it yourself."
                "権限を確認するか、手動で削除してください。";
    }
}

pub fn install(agent: Agent, environment: &Environment) -> Result<u8> {
    let host = hosts::of(agent);
    let binary = host.installed_binary(environment);
    let copy_binary = || {
        copy_self(&binary)
            .explain(|| InstallError::CannotWrite { path: binary.display().to_string() })
    };
    let earlier = process::block_on(async {
        host.check_version(environment).await?;
        let earlier = host.installed_version(environment).await.ok();
        host.install(&copy_binary, environment).await?;
        Ok(earlier.filter(|version| !version.is_empty()))
    })?;

    let language = language::at_shell(None);
    let first_steps = (host.profile().first_steps)(language);
    let own = concat!("judgectl ", env!("CARGO_PKG_VERSION"));
    let headline = match earlier {
        Some(earlier) => language.installed_over(own, &earlier),
        None => language.installed(),
    } + &language.between_sentences();
    let mut lines = vec![Line::new().with(headline, Tone::Good).text(first_steps)];
    if environment.find("judgectl").is_none() {
        let folder = binary.parent().unwrap_or(&binary).to_string_lossy();
        lines.push(Line::plain(language.add_to_path(&folder)));
    }
    terminal::print(lines);
    Ok(0)
}

/// Copies this program to `to` by a rename, so that a session which is running the old copy
/// continues.
fn copy_self(to: &Path) -> std::io::Result<()> {
    let draft = to.with_extension("new");
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    fs::copy(files::current_program()?, &draft)?;
    fs::rename(draft, to)
}

/// Removes judgectl from the host that `only` names, or else from every host that has it.
pub fn uninstall(only: Option<Agent>, environment: &Environment) -> Result<u8> {
    for host in only.map_or(hosts::all().into(), |agent| vec![hosts::of(agent)]) {
        process::block_on(host.uninstall(environment))?;
        let binary = host.installed_binary(environment);
        files::remove_with_empty_folders(&binary, &environment.data_folder())
            .explain(|| InstallError::CannotRemove { path: binary.display().to_string() })?;
    }
    let _ = fs::remove_dir(environment.data_folder());
    let runs_folder = environment.state_folder();
    let message = language::at_shell(None).uninstalled(&runs_folder.to_string_lossy());
    terminal::print([Line::plain(message)]);
    Ok(0)
}
