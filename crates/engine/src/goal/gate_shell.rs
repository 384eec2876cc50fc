//! The shell and the variables that gates run with: the agent's, as they were when the goal was
//! set.
//!
//! The agent can put variables into its host through the project's settings, and one such as
//! `PYTEST_ADDOPTS=--co` makes a gate pass.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use judgectl_evidence::secrets::Masker;
use judgectl_shell::strict::with_strict_pipelines;
use judgectl_sys::environment::{Environment, own_variable, own_variables};
use judgectl_sys::process::Program;
use serde::{Deserialize, Serialize};

use crate::variables;

/// The shell and the environment variables that a run's gates are executed with.
#[derive(Clone, Serialize, Deserialize)]
pub struct GateShell {
    program: PathBuf,
    /// The names and frozen values of the gates' variables. A value that holds a secret is stored
    /// as `None`, and is looked up each time a gate runs.
    vars: Vec<(String, Option<String>)>,
}

/// The default gate shell uses this process's shell and variables, and freezes none of their
/// values.
impl Default for GateShell {
    fn default() -> Self {
        let is_usable = |shell: &PathBuf| {
            (shell.ends_with("bash") || shell.ends_with("zsh")) && shell.is_file()
        };
        let chosen = ["CLAUDE_CODE_SHELL", "SHELL"].into_iter().filter_map(own_variable);
        let on_path =
            std::iter::once_with(|| Environment::inherited().ok()?.find("bash")).flatten();
        let program = chosen.map(PathBuf::from).chain(on_path).find(is_usable);
        let names = own_variables().into_keys().filter_map(|name| name.into_string().ok());
        let names = names.filter(|name| ![variables::CONTEXT, variables::RUN].contains(&&**name));
        Self {
            program: program.unwrap_or("/bin/sh".into()),
            vars: names.map(|name| (name, None)).collect(),
        }
    }
}

impl GateShell {
    /// Freezes this process's variables for the gates. PATH gets the value that it has after
    /// `scripts`, which the agent's shell sources before each command.
    pub async fn freeze(scripts: &[PathBuf], folder: &Path, masker: &Masker) -> Self {
        let mut shell = Self::default();
        let path = shell.path_after(scripts, folder).await;
        for (name, value) in &mut shell.vars {
            let present = path
                .clone()
                .filter(|_| name == "PATH")
                .or_else(|| own_variable(name)?.into_string().ok());
            *value = present.filter(|value| {
                let assignment = format!("{name}={value}");
                masker.mask(&assignment) == assignment
            });
        }
        shell
    }

    /// Returns the value of PATH after the shell has sourced `scripts`, if there are any.
    async fn path_after(&self, scripts: &[PathBuf], folder: &Path) -> Option<String> {
        scripts.first()?;
        let print = r#"for script; do . "$script"; done >/dev/null; printf %s "$PATH""#;
        let ask = Program::new([&self.program]).args(["-c", print, "judgectl"]).args(scripts);
        let finished = ask.in_folder(folder).run(Duration::from_secs(10)).await.ok()?;
        Some(finished.stdout).filter(|path| !path.is_empty())
    }

    /// Returns the program that runs `gate` in this shell, with its standard error merged into its
    /// standard output.
    pub fn program(&self, gate: &str) -> Program {
        let vars = self.vars.iter().filter_map(|(name, value)| {
            Some((name.into(), value.as_ref().map(OsString::from).or_else(|| own_variable(name))?))
        });
        let script = format!("exec 2>&1; {}", with_strict_pipelines(gate));
        Program::new([&self.program]).args(["-c", &script]).with_only(vars)
    }
}
