//! Chooses the judges, and checks that each can be used before any work is paid for.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use futures_util::future::join_all;
use judgectl_core::goal::terms::PanelJudge;
use judgectl_messages::{Explain, Language, is_problem};
use judgectl_sys::environment::Environment;

use super::codex::error::CodexError;
use super::error::PanelError;
use super::{Judge, Readiness};
use crate::config::{Config, JudgeConfig, JudgeKind, Span};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5 * 60);
/// The Claude model that is the second judge when Codex is not installed or not logged in.
const FALLBACK_MODEL: &str = "opus";

/// The judges that decide on a goal or a review.
pub struct Panel {
    pub judges: Vec<Judge>,
    /// The vendor of each judge that has been checked, by the judge's name.
    vendors: BTreeMap<String, String>,
    /// Whether the person configured no judge, so that judgectl may choose what works.
    is_default: bool,
    codex_absence: Option<CodexAbsence>,
}

/// Why Codex is not on the default panel.
#[derive(Clone, Copy)]
enum CodexAbsence {
    NotInstalled,
    LoggedOut,
}

impl Panel {
    /// Returns the configured judges for a goal, or else Sonnet and Codex.
    pub fn for_goal(config: &Config, environment: &Environment) -> Result<Self> {
        if let Some(judges) = &config.judge {
            return Self::of(judges);
        }
        let (second, codex_absence) = match environment.find("codex") {
            Some(_) => {
                (JudgeConfig { kind: JudgeKind::Codex, model: None, ..model("codex") }, None)
            }
            None => (model(FALLBACK_MODEL), Some(CodexAbsence::NotInstalled)),
        };
        Ok(Self { is_default: true, codex_absence, ..Self::of(&[model("sonnet"), second])? })
    }

    /// Returns the configured judge for reviews, or else Haiku.
    pub fn for_review(config: &Config) -> Result<Self> {
        let panel = Self::of(&[config.review_judge.clone().unwrap_or_else(|| model("haiku"))])?;
        Ok(Self { is_default: config.review_judge.is_none(), ..panel })
    }

    fn of(configs: &[JudgeConfig]) -> Result<Self> {
        ensure!(!configs.is_empty(), PanelError::Empty);
        let mut judges: Vec<Judge> = Vec::new();
        for JudgeConfig { name, kind, model, effort, command, timeout } in configs.iter().cloned() {
            ensure!(!name.trim().is_empty(), PanelError::EmptyName);
            ensure!(
                judges.iter().all(|other| other.name != name),
                PanelError::DuplicateName { name }
            );
            let (program, args) = match (kind, command.split_first()) {
                (JudgeKind::Claude, None) => ("claude", &[][..]),
                (JudgeKind::Codex, None) => ("codex", &[][..]),
                (JudgeKind::Command, Some((program, args)))
                    if model.is_none() && effort.is_none() =>
                {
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
                effort: effort.map(Into::into).unwrap_or_default(),
                timeout,
                uses_sessions_model: false,
                native: None,
            });
        }
        Ok(Self { judges, vendors: BTreeMap::new(), is_default: false, codex_absence: None })
    }

    /// Finds each judge's program on the PATH, and keeps that path. No program is started.
    pub fn located(mut self, environment: &Environment) -> Result<Self> {
        for judge in &mut self.judges {
            judge.program = judge.locate(environment)?;
        }
        Ok(self)
    }

    /// Finds and checks each judge's program. It refuses one that is too old, or that does not use
    /// the session's account.
    pub async fn ready(mut self, environment: &Environment) -> Result<Self> {
        self.examine(environment).await.into_iter().collect::<Result<Vec<_>>>()?;
        Ok(self)
    }

    /// Checks every judge, and returns for each its program, version and vendor, or why it cannot
    /// be used. On the default panel, a Claude model replaces a Codex that is logged out.
    pub async fn examine(&mut self, environment: &Environment) -> Vec<Result<String>> {
        let mut found =
            join_all(self.judges.iter_mut().map(|judge| judge.examine(environment))).await;
        let is_logged_out = |problem: &CodexError| matches!(problem, CodexError::LoggedOut);
        if self.is_default
            && matches!(&found[..], [_, Err(error)] if is_problem(error, is_logged_out))
        {
            self.codex_absence = Some(CodexAbsence::LoggedOut);
            self.judges[1] = Judge {
                name: FALLBACK_MODEL.into(),
                model: Some(FALLBACK_MODEL.into()),
                ..self.judges[0].clone()
            };
            found[1] = self.judges[1].examine(environment).await;
        }
        let summarize = |(judge, found): (&mut Judge, Result<Readiness>)| {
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
        self.judges.iter_mut().zip(found).map(summarize).collect()
    }

    /// Returns each judge's name and vendor, as the terms record them.
    pub fn members(&self) -> Vec<PanelJudge> {
        let member = |judge: &Judge| PanelJudge {
            name: judge.name.clone(),
            vendor: self.vendors.get(&judge.name).cloned().unwrap_or_else(|| judge.usual_vendor()),
            effort: (judge.kind != JudgeKind::Command).then_some(judge.effort),
        };
        self.judges.iter().map(member).collect()
    }

    /// Returns a note for the person if Codex has been replaced on the default panel.
    pub fn remark(&self, language: Language) -> Option<String> {
        self.codex_absence.map(|absence| match absence {
            CodexAbsence::NotInstalled => language.second_judge(FALLBACK_MODEL),
            CodexAbsence::LoggedOut => language.second_judge_until_login(FALLBACK_MODEL),
        })
    }
}

/// Returns the config of a Claude judge that is named after its model.
fn model(name: &str) -> JudgeConfig {
    let model = Some(name.to_owned());
    let name = name.to_owned();
    JudgeConfig {
        name,
        kind: JudgeKind::Claude,
        model,
        effort: None,
        command: Vec::new(),
        timeout: None,
    }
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
