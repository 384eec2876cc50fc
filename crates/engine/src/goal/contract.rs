//! Settles what a run is judged by, once, so that later edits to any file change nothing.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::num::NonZeroU32;
use std::path::Path;
use std::time::Duration;

use judgectl_sys::environment::Environment;
use anyhow::{Result, ensure};
use judgectl_core::agent::Agent;
use judgectl_core::goal::Goal;
use judgectl_messages::Language;
use judgectl_core::goal::terms::{Limits, Mode, Review, Terms, Trials};
use judgectl_evidence::Masked;
use judgectl_evidence::findings::Protected;
use judgectl_evidence::secrets::{Masker, remask};
use judgectl_guard::Class;
use serde::{Deserialize, Serialize};

use crate::config::{Config, Span, Strength};
use crate::goal::detect;
use crate::goal::gate_shell::GateShell;
use crate::judges::{Judge, Panel};
use crate::goal::request::GoalRequest;
use crate::sandbox::Sandbox;

const DEFAULT_ROUNDS: u32 = 10;
const DEFAULT_TIME: Duration = Duration::from_secs(2 * 60 * 60);
const DEFAULT_GATE_TIMEOUT: Duration = Duration::from_secs(30 * 60);

/// The terms as they are shown and recorded, with what it takes to carry them out.
#[derive(Clone)]
pub struct Contract {
    pub terms: Terms,
    pub setup: Setup,
}

/// Commands exactly as they are run. They stay out of ledgers and recordings, being unmasked.
#[derive(Clone, Serialize, Deserialize)]
pub struct Setup {
    pub gates: Vec<String>,
    pub gate_timeout: Duration,
    /// It is frozen later, in the host, and stored by itself.
    #[serde(skip)]
    pub shell: GateShell,
    pub judges: Vec<Judge>,
    pub guard: BTreeMap<Class, Strength>,
    pub notify: Vec<String>,
    /// `None` leaves it to whatever drives the run.
    #[serde(default)]
    pub max_wait: Option<Duration>,
    /// Which headless host was started, and with what, for `resume`.
    #[serde(default)]
    pub agent: Agent,
    #[serde(default)]
    pub agent_args: Vec<OsString>,
}

impl Contract {
    /// For a goal. Flags beat config.
    pub fn for_goal(
        request: &GoalRequest,
        config: &Config,
        panel: &Panel,
        masker: &Masker,
    ) -> Result<Self> {
        let mut contract = Self::blank(config, panel);
        contract.terms.protect = config.protect.clone().unwrap_or_default();
        contract.setup.gates = config.gates.clone().unwrap_or_default();
        contract.terms.limits = Limits {
            rounds: Some(config.max_rounds.map_or(DEFAULT_ROUNDS, NonZeroU32::get)),
            seconds: Some(config.max_time.map_or(DEFAULT_TIME, |Span(time)| time).as_secs().max(1)),
            usd: config.max_cost,
            ..contract.terms.limits
        };
        contract.setup.max_wait = config.max_wait.map(|it| it.0);
        contract.setup.notify = config.notify.clone().unwrap_or_default();
        let mut goal = Goal::new(masker.mask(&request.text), &[]);
        if goal.text.trim().is_empty() {
            goal.text = Masked::join(&mask_each(&request.criteria, masker), "\n");
        }
        Ok(contract.changed(goal, request, true, masker)?.in_language(config))
    }

    /// Adds trials and the project's tests, unless the config turns them off. It runs neither.
    pub async fn with_trials(
        mut self,
        config: &Config,
        environment: &Environment,
        root: &Path,
    ) -> Self {
        if config.trials != Some(false) && self.terms.mode.is_goal() {
            self.terms.trials = match Sandbox::proven(environment, root).await {
                Ok(_) => Trials::On,
                Err(error) => Trials::Unavailable(remask(&format!("{error:#}")).clip(500)),
            };
            self.terms.tests = detect::tests(root).iter().map(|test| remask(test)).collect();
        }
        self
    }

    /// For the review of an answer to `request`, which is cut if it is too long for a packet.
    pub fn for_review(
        request: &str,
        config: &Config,
        panel: &Panel,
        masker: &Masker,
    ) -> Result<Self> {
        let mut contract = Self::blank(config, panel);
        let room = contract.terms.limits.packet_bytes / 4;
        contract.terms.goal.text = masker.mask(request).excerpt(room);
        contract.terms.mode = Mode::Review(review(config, masker));
        contract.terms.limits.rounds = Some(Review::ROUNDS);
        contract.terms.check()?;
        Ok(contract.in_language(config))
    }

    /// Recorded terms, with today's judges and review rules. It runs no gate and no trial.
    pub fn for_rejudging(
        recorded: &Terms,
        config: &Config,
        panel: &Panel,
        masker: &Masker,
    ) -> Self {
        let Self { terms: today, setup } = Self::blank(config, panel);
        let limits = Limits { packet_bytes: today.limits.packet_bytes, ..recorded.limits };
        let mode = match recorded.mode {
            Mode::Goal => Mode::Goal,
            Mode::Review(_) => Mode::Review(review(config, masker)),
        };
        let (panel, trials) = (today.panel, Trials::Off);
        Self { terms: Terms { panel, limits, mode, trials, ..recorded.clone() }, setup }
    }

    pub fn for_one_round(mut self) -> Self {
        self.terms.limits = Limits::none(self.terms.limits.packet_bytes);
        self.setup.notify.clear();
        self
    }

    /// Adds `goal` and the rest of `request`, or puts them in place of the same parts. The config
    /// is not read, for the agent may have written it since.
    pub fn amended(self, goal: Goal, request: &GoalRequest, masker: &Masker) -> Result<Self> {
        self.changed(goal, request, request.replaces, masker)
    }

    fn changed(
        mut self,
        goal: Goal,
        request: &GoalRequest,
        replaces: bool,
        masker: &Masker,
    ) -> Result<Self> {
        let Self { terms, setup } = &mut self;
        let criteria = mask_each(&request.criteria, masker);
        if replaces {
            terms.goal.replace(goal, &criteria);
        } else {
            terms.goal.add(goal);
            terms.goal.list(criteria);
        }
        for (kept, given) in
            [(&mut terms.protect, &request.protect), (&mut setup.gates, &request.gates)]
        {
            kept.retain(|it| given.is_empty() || !replaces && !given.contains(it));
            kept.extend_from_slice(given);
        }
        terms.gates = mask_each(&setup.gates, masker);

        let (limits, wanted) = (&mut terms.limits, &request.limits);
        limits.rounds = wanted.rounds.map(NonZeroU32::get).or(limits.rounds);
        limits.seconds = wanted.time.map(|time| time.as_secs().max(1)).or(limits.seconds);
        limits.usd = wanted.usd.or(limits.usd);
        limits.packet_bytes = wanted.packet_bytes.unwrap_or(limits.packet_bytes);
        setup.max_wait = wanted.wait.or(setup.max_wait);
        setup.gate_timeout = wanted.gate_timeout.unwrap_or(setup.gate_timeout);

        let is_blank = |gate: &String| gate.trim().is_empty();
        ensure!(
            !setup.gates.iter().any(is_blank),
            "a gate is empty, so it could never fail; give it a command"
        );
        Protected::new(&terms.protect)?;
        terms.check()?;
        Ok(self)
    }

    fn blank(config: &Config, panel: &Panel) -> Self {
        let terms = Terms {
            goal: Goal::new("", &[]),
            mode: Mode::Goal,
            gates: Vec::new(),
            protect: Vec::new(),
            panel: panel.seats(),
            limits: Limits::none(config.max_packet_bytes.unwrap_or(Limits::DEFAULT_PACKET_BYTES)),
            language: Language::default(),
            trials: Trials::Off,
            tests: Vec::new(),
        };
        let setup = Setup {
            gates: Vec::new(),
            gate_timeout: config.gate_timeout.map_or(DEFAULT_GATE_TIMEOUT, |Span(time)| time),
            shell: GateShell::default(),
            judges: panel.judges.clone(),
            guard: config.guard_strength.clone(),
            notify: Vec::new(),
            max_wait: None,
            agent: Agent::default(),
            agent_args: Vec::new(),
        };
        Self { terms, setup }
    }

    fn in_language(mut self, config: &Config) -> Self {
        self.terms.language = config.language.unwrap_or(self.terms.goal.language());
        self
    }
}

fn mask_each(texts: &[String], masker: &Masker) -> Vec<Masked> {
    texts.iter().map(|text| masker.mask(text)).collect()
}

fn review(config: &Config, masker: &Masker) -> Review {
    let Review { rules, exceptions } = Review::default();
    let merged = |own: &Option<Vec<String>>, default, extra: &[String]| {
        [own.as_ref().map_or(default, |own| mask_each(own, masker)), mask_each(extra, masker)]
            .concat()
    };
    Review {
        rules: merged(&config.review_rules, rules, &config.extra_review_rules),
        exceptions: merged(&config.review_exceptions, exceptions, &config.extra_review_exceptions),
    }
}

/// Checks that each protected pattern matches one of `files`, since a slip in one would protect
/// nothing. Those of the person's own config are for all their projects, and are only returned.
pub fn idle_patterns(terms: &Terms, personal: &[String], files: &[String]) -> Result<Vec<String>> {
    let mut idle = Vec::new();
    for pattern in terms.protect.iter().filter(|pattern| !pattern.trim().starts_with('!')) {
        let protected = Protected::new(std::slice::from_ref(pattern))?;
        if !files.iter().any(|file| protected.matches(file)) {
            ensure!(
                personal.contains(pattern),
                "no file matches the protected pattern `{pattern}`; write it as in .gitignore, \
                 from the workspace's own folder, and give each pattern by itself"
            );
            idle.push(pattern.clone());
        }
    }
    Ok(idle)
}
