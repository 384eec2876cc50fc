//! Chooses the judges, and checks that each can be used before any work is paid for.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use futures_util::future::join_all;
use judgectl_core::goal::terms::PanelJudge;
use judgectl_messages::{Explain, Language, is_problem};
use judgectl_sys::environment::Environment;

use super::codex::error::CodexError;
use super::error::PanelError;
use super::{Judge, Readiness};
use crate::config::{Config, JudgeConfig, JudgeKind};

/// The Claude model that is the second judge when Codex is not installed or not logged in.
const FALLBACK_MODEL: &str = "opus";

/// The judges that decide on a goal or a review.
pub struct Panel {
    /// The panel's regular judges, followed by the standby judges that can replace one that fails.
    pub judges: Vec<Judge>,
    /// The vendor of each judge that has been checked, by the judge's name.
    vendors: BTreeMap<String, String>,
    /// Whether the person configured no judge but standbys, so that judgectl may choose what works.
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
    /// Returns the configured judges for a goal. Where there are none, or only standbys, the panel is
    /// Sonnet and Codex.
    pub fn for_goal(config: &Config, environment: &Environment) -> Result<Self> {
        ensure!(config.judge.as_ref().is_none_or(|judges| !judges.is_empty()), PanelError::Empty);
        let configured = config.judge.as_deref().unwrap_or_default();
        if configured.iter().any(|judge| !judge.standby) {
            return Self::of(configured);
        }
        let (second, codex_absence) = match environment.find("codex") {
            Some(_) => (JudgeConfig::new("codex", JudgeKind::Codex), None),
            None => (model(FALLBACK_MODEL), Some(CodexAbsence::NotInstalled)),
        };
        // A standby that is named like the fallback is not needed twice.
        let standbys =
            configured.iter().filter(|standby| second.model.as_ref() != Some(&standby.name));
        let judges =
            Vec::from_iter([model("sonnet"), second.clone()].into_iter().chain(standbys.cloned()));
        Ok(Self { is_default: true, codex_absence, ..Self::of(&judges)? })
    }

    /// Returns the configured judge for reviews, or else Haiku.
    pub fn for_review(config: &Config) -> Result<Self> {
        let judge = config.review_judge.clone().unwrap_or_else(|| model("haiku"));
        ensure!(!judge.standby, PanelError::ReviewJudgeIsStandby);
        Ok(Self { is_default: config.review_judge.is_none(), ..Self::of(&[judge])? })
    }

    fn of(configs: &[JudgeConfig]) -> Result<Self> {
        let mut judges: Vec<Judge> = Vec::new();
        for config in configs {
            let name = config.name.clone();
            ensure!(
                judges.iter().all(|other| other.name != name),
                PanelError::DuplicateName { name }
            );
            judges.push(Judge::of(config)?);
        }
        judges.sort_by_key(|judge| judge.is_standby);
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
            && matches!(&found[..], [_, Err(error), ..] if is_problem(error, is_logged_out))
        {
            self.codex_absence = Some(CodexAbsence::LoggedOut);
            self.judges[1] = Judge {
                name: FALLBACK_MODEL.into(),
                model: Some(FALLBACK_MODEL.into()),
                ..self.judges[0].clone()
            };
            found[1] = self.judges[1].examine(environment).await;
            let is_twin = |judge: &Judge| judge.is_standby && judge.name == FALLBACK_MODEL;
            if let Some(twin) = self.judges.iter().position(is_twin) {
                self.judges.remove(twin);
                drop(found.remove(twin));
            }
        }
        let summarize = |(judge, found): (&mut Judge, Result<Readiness>)| {
            let Readiness { version, mut vendor, has_one_model, native } = found?;
            judge.native = native;
            judge.uses_sessions_model =
                has_one_model && (self.is_default && !judge.is_standby || judge.model.is_none());
            if judge.uses_sessions_model {
                vendor += ", ANTHROPIC_MODEL";
            }
            let version = version.map(|version| format!(" {version}")).unwrap_or_default();
            let summary = match judge.server.as_ref().and(judge.model.as_ref()) {
                Some(model) => format!("{model} ({vendor})"),
                None => format!("{}{version} ({vendor})", judge.program.display()),
            };
            self.vendors.insert(judge.name.clone(), vendor);
            Ok(summary)
        };
        self.judges.iter_mut().zip(found).map(summarize).collect()
    }

    /// Returns the panel's regular judges, without the standbys, in the form that the goal's terms
    /// record.
    pub fn members(&self) -> Vec<PanelJudge> {
        self.judges
            .iter()
            .filter(|judge| !judge.is_standby)
            .map(|judge| self.recorded(judge))
            .collect()
    }

    /// Returns the panel's standby judges, in the form that the goal's terms record.
    pub fn standbys(&self) -> Vec<PanelJudge> {
        self.judges
            .iter()
            .filter(|judge| judge.is_standby)
            .map(|judge| self.recorded(judge))
            .collect()
    }

    fn recorded(&self, judge: &Judge) -> PanelJudge {
        PanelJudge {
            name: judge.name.clone(),
            vendor: self.vendors.get(&judge.name).cloned().unwrap_or_else(|| judge.usual_vendor()),
            effort: judge.effort,
        }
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
    JudgeConfig { model: Some(name.into()), ..JudgeConfig::new(name, JudgeKind::Claude) }
}

impl Judge {
    fn locate(&self, environment: &Environment) -> Result<PathBuf> {
        if let Some(server) = &self.server {
            return server.key(environment).map(|_| PathBuf::new());
        }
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
