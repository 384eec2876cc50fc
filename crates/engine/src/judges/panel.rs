//! Chooses the judges, and makes sure that each can sit before any work is paid for.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use futures_util::future::join_all;
use judgectl_core::goal::terms::Seat;
use judgectl_messages::{Explain, Language, is_problem};
use judgectl_sys::environment::Environment;

use super::codex::error::CodexError;
use super::error::PanelError;
use super::{Judge, Readiness};
use crate::config::{Config, JudgeConfig, JudgeKind, Span};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5 * 60);
/// Takes the second seat where Codex cannot.
const STAND_IN: &str = "opus";

pub struct Panel {
    pub judges: Vec<Judge>,
    /// By the judge's name, once it has been examined.
    vendors: BTreeMap<String, String>,
    /// Whether the person configured no judge, so that judgectl may choose what works.
    is_default: bool,
    codex_absence: Option<Absence>,
}

#[derive(Clone, Copy)]
enum Absence {
    NotInstalled,
    LoggedOut,
}

impl Panel {
    pub fn for_goal(config: &Config, environment: &Environment) -> Result<Self> {
        if let Some(judges) = &config.judge {
            return Self::of(judges);
        }
        let (second, codex_absence) = match environment.find("codex") {
            Some(_) => {
                (JudgeConfig { kind: JudgeKind::Codex, model: None, ..model("codex") }, None)
            }
            None => (model(STAND_IN), Some(Absence::NotInstalled)),
        };
        Ok(Self { is_default: true, codex_absence, ..Self::of(&[model("sonnet"), second])? })
    }

    pub fn for_review(config: &Config) -> Result<Self> {
        let panel = Self::of(&[config.review_judge.clone().unwrap_or_else(|| model("haiku"))])?;
        Ok(Self { is_default: config.review_judge.is_none(), ..panel })
    }

    fn of(configs: &[JudgeConfig]) -> Result<Self> {
        ensure!(!configs.is_empty(), PanelError::Empty);
        let mut judges: Vec<Judge> = Vec::new();
        for JudgeConfig { name, kind, model, command, timeout } in configs.iter().cloned() {
            ensure!(!name.trim().is_empty(), PanelError::EmptyName);
            ensure!(
                judges.iter().all(|other| other.name != name),
                PanelError::DuplicateName { name }
            );
            let (program, args) = match (kind, command.split_first()) {
                (JudgeKind::Claude, None) => ("claude", &[][..]),
                (JudgeKind::Codex, None) => ("codex", &[][..]),
                (JudgeKind::Command, Some((program, args))) if model.is_none() => {
                    (program.as_str(), args)
                }
                (JudgeKind::Command, _) => bail!(PanelError::InvalidCommandJudge { name }),
                (_, Some(_)) => {
                    bail!(PanelError::UnexpectedCommand { name })
                }
            };
            let timeout = timeout.map_or(DEFAULT_TIMEOUT, |Span(time)| time);
            judges.push(Judge {
                name,
                kind,
                program: program.into(),
                args: args.into(),
                model,
                timeout,
                uses_sessions_model: false,
                native: None,
            });
        }
        Ok(Self { judges, vendors: BTreeMap::new(), is_default: false, codex_absence: None })
    }

    /// Finds each judge's program, for good. It starts none.
    pub fn located(mut self, environment: &Environment) -> Result<Self> {
        for judge in &mut self.judges {
            judge.program = judge.locate(environment)?;
        }
        Ok(self)
    }

    /// As `located`, and refuses a program that is too old, or not on the session's account.
    pub async fn ready(mut self, environment: &Environment) -> Result<Self> {
        self.examine(environment).await.into_iter().collect::<Result<Vec<_>>>()?;
        Ok(self)
    }

    /// Settles who sits, and gives for each judge its program and version, or why it cannot sit.
    pub async fn examine(&mut self, environment: &Environment) -> Vec<Result<String>> {
        let mut found = join_all(self.judges.iter_mut().map(|it| it.examine(environment))).await;
        let is_logged_out = |problem: &CodexError| matches!(problem, CodexError::LoggedOut);
        if self.is_default
            && matches!(&found[..], [_, Err(error)] if is_problem(error, is_logged_out))
        {
            self.codex_absence = Some(Absence::LoggedOut);
            self.judges[1] = Judge {
                name: STAND_IN.into(),
                model: Some(STAND_IN.into()),
                ..self.judges[0].clone()
            };
            found[1] = self.judges[1].examine(environment).await;
        }
        let seat = |(judge, found): (&mut Judge, Result<Readiness>)| {
            let Readiness { version, mut vendor, has_one_model, native } = found?;
            judge.native = native;
            judge.uses_sessions_model = has_one_model && (self.is_default || judge.model.is_none());
            if judge.uses_sessions_model {
                vendor += ", ANTHROPIC_MODEL";
            }
            let version = version.map(|version| format!(" {version}")).unwrap_or_default();
            let summary = format!("{}{version} ({vendor})", judge.program.display());
            self.vendors.insert(judge.name.clone(), vendor);
            Ok(summary)
        };
        self.judges.iter_mut().zip(found).map(seat).collect()
    }

    pub fn seats(&self) -> Vec<Seat> {
        let seat = |judge: &Judge| Seat {
            name: judge.name.clone(),
            vendor: self.vendors.get(&judge.name).cloned().unwrap_or_else(|| judge.usual_vendor()),
        };
        self.judges.iter().map(seat).collect()
    }

    /// What the opening lines must say, if the panel is not the usual one.
    pub fn remark(&self, say: Language) -> Option<String> {
        self.codex_absence.map(|absence| match absence {
            Absence::NotInstalled => say.second_seat(STAND_IN),
            Absence::LoggedOut => say.second_seat_until_login(STAND_IN),
        })
    }
}

fn model(name: &str) -> JudgeConfig {
    let (name, model) = (name.to_owned(), Some(name.to_owned()));
    JudgeConfig { name, kind: JudgeKind::Claude, model, command: Vec::new(), timeout: None }
}

impl Judge {
    fn locate(&self, environment: &Environment) -> Result<PathBuf> {
        self.behaviour().check_settings(environment)?;
        let program = self.program.to_string_lossy();
        environment.find(&program).explain(|| PanelError::ProgramNotFound {
            name: self.name.clone(),
            program: program.to_string(),
            config_file: environment.config_file().display().to_string(),
        })
    }

    async fn examine(&mut self, environment: &Environment) -> Result<Readiness> {
        self.program = self.locate(environment)?;
        self.behaviour().check(self, environment).await
    }
}
