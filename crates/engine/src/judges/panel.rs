//! Chooses the judges, and makes sure that each can sit before any work is paid for.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use futures_util::future::try_join_all;
use judgectl_core::messages::Language;
use judgectl_core::terms::Seat;

use super::{Judge, codex};
use crate::config::{Config, JudgeConfig, JudgeKind, Span};
use crate::environment::Environment;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5 * 60);
/// Takes the second seat where there is no Codex.
const STAND_IN: &str = "opus";

pub struct Panel {
    pub judges: Vec<Judge>,
    has_stand_in: bool,
}

impl Panel {
    pub fn for_goal(config: &Config, environment: &Environment) -> Result<Self> {
        let has_stand_in = config.judge.is_none() && environment.find("codex").is_none();
        let default = || {
            let codex = JudgeConfig { kind: JudgeKind::Codex, model: None, ..model("codex") };
            vec![model("sonnet"), if has_stand_in { model(STAND_IN) } else { codex }]
        };
        Ok(Self { has_stand_in, ..Self::of(&config.judge.clone().unwrap_or_else(default))? })
    }

    pub fn for_review(config: &Config) -> Result<Self> {
        Self::of(&[config.review_judge.clone().unwrap_or_else(|| model("haiku"))])
    }

    fn of(configs: &[JudgeConfig]) -> Result<Self> {
        ensure!(!configs.is_empty(), "the panel is empty; add a [[judge]], or remove `judge = []`");
        let mut judges: Vec<Judge> = Vec::new();
        for JudgeConfig { name, kind, model, command, timeout } in configs.iter().cloned() {
            ensure!(!name.trim().is_empty(), "a judge's name is empty; give it one");
            ensure!(
                judges.iter().all(|other| other.name != name),
                "two judges are named {name:?}; rename one"
            );
            let (program, args) = match (kind, command.split_first()) {
                (JudgeKind::Claude, None) => ("claude", &[][..]),
                (JudgeKind::Codex, None) => ("codex", &[][..]),
                (JudgeKind::Command, Some((program, args))) if model.is_none() => {
                    (program.as_str(), args)
                }
                (JudgeKind::Command, _) => bail!(
                    "judge {name:?} needs command = [\"program\", \"argument\"], and no `model`"
                ),
                (_, Some(_)) => {
                    bail!("judge {name:?} has a `command`; remove it, or set kind = \"command\"")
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
            });
        }
        Ok(Self { judges, has_stand_in: false })
    }

    /// Finds each judge's program, for good.
    pub fn located(mut self, environment: &Environment) -> Result<Self> {
        for judge in &mut self.judges {
            judge.program = judge.locate(environment)?;
        }
        Ok(self)
    }

    /// As `located`, and refuses a program that is too old or not logged in.
    pub async fn ready(self, environment: &Environment) -> Result<Self> {
        let panel = self.located(environment)?;
        try_join_all(panel.judges.iter().map(|judge| judge.behaviour().check(judge, environment)))
            .await?;
        Ok(panel)
    }

    pub fn seats(&self) -> Vec<Seat> {
        let seat = |judge: &Judge| {
            let vendor = match judge.kind {
                JudgeKind::Claude => "Anthropic".into(),
                JudgeKind::Codex => "OpenAI".into(),
                JudgeKind::Command => {
                    judge.program.file_name().unwrap_or_default().to_string_lossy().into()
                }
            };
            Seat { name: judge.name.clone(), vendor }
        };
        self.judges.iter().map(seat).collect()
    }

    /// What the opening lines must say, if the panel is not the usual one.
    pub fn remark(&self, say: Language) -> Option<String> {
        self.has_stand_in.then(|| say.second_seat(STAND_IN))
    }
}

fn model(name: &str) -> JudgeConfig {
    let (name, model) = (name.to_owned(), Some(name.to_owned()));
    JudgeConfig { name, kind: JudgeKind::Claude, model, command: Vec::new(), timeout: None }
}

impl Judge {
    fn locate(&self, environment: &Environment) -> Result<PathBuf> {
        let program = self.program.to_string_lossy();
        environment.find(&program).with_context(|| {
            format!(
                "judge {:?} needs `{program}`, which is not on the PATH; install it, or change the \
                 [[judge]] entries in {}",
                self.name,
                environment.config_file().display()
            )
        })
    }

    /// What `doctor` can tell of this judge without asking a model.
    pub async fn examine(&self, environment: &Environment) -> Result<String> {
        let judge = Self { program: self.locate(environment)?, ..self.clone() };
        let version = judge.behaviour().check(&judge, environment).await?;
        let version = version.map(|version| format!(" {version}"));
        let login = match self.kind {
            JudgeKind::Claude => ", logged in",
            JudgeKind::Codex => codex::login(&judge, environment).await?,
            JudgeKind::Command => "",
        };
        Ok(format!("{}{}{login}", judge.program.display(), version.unwrap_or_default()))
    }
}
