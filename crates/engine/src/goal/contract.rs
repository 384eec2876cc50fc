//! Freezes what a run is judged by when its goal is set, so that later edits to any file change
//! nothing.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::num::NonZeroU32;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use judgectl_core::agent::Agent;
use judgectl_core::goal::Goal;
use judgectl_core::goal::terms::{Limits, Mode, Review, Terms, Trials};
use judgectl_evidence::Masked;
use judgectl_evidence::findings::Protected;
use judgectl_evidence::secrets::{Masker, has_mark, remask};
use judgectl_guard::Class;
use judgectl_messages::{Language, describe};
use judgectl_sys::environment::Environment;
use serde::{Deserialize, Serialize};

use super::detect;
use super::error::GoalSetupError;
use super::gate_shell::GateShell;
use super::request::{GoalRequest, LimitRequest};
use crate::config::{Config, MaxWait, Span, Strength};
use crate::judges::{Judge, Panel};
use crate::sandbox::Sandbox;
use crate::store::Ledger;

const DEFAULT_ROUNDS: u32 = 10;
const DEFAULT_TIME: Duration = Duration::from_secs(2 * 60 * 60);
const DEFAULT_GATE_TIMEOUT: Duration = Duration::from_secs(30 * 60);

/// Everything that a run is judged by: the terms that are shown and recorded, and the setup that is
/// needed to apply them.
#[derive(Clone)]
pub struct Contract {
    pub terms: Terms,
    pub setup: Setup,
}

/// The gate, judge and notification commands of a run, exactly as they are executed. They are not
/// masked, so they are kept out of ledgers and recordings.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Setup {
    pub gates: Vec<String>,
    pub gate_timeout: Duration,
    /// The shell that runs the gates. It is frozen later, inside the host, and stored as a separate
    /// attachment.
    #[serde(skip)]
    pub shell: GateShell,
    pub judges: Vec<Judge>,
    pub guard: BTreeMap<Class, Strength>,
    pub notify: Vec<String>,
    /// How long to wait for a usage limit to reset. With `None`, the command that drives the run
    /// uses its own default.
    #[serde(default)]
    pub max_wait: Option<Duration>,
    /// The agent program that was started in headless mode for this run. `resume` starts it again,
    /// with `agent_args`.
    #[serde(default)]
    pub agent: Agent,
    #[serde(default)]
    pub agent_args: Vec<OsString>,
    /// Whether the work is a stranger's, so that even the gates run in the sandbox.
    #[serde(skip)]
    pub is_untrusted: bool,
}

impl Setup {
    /// Reads a run's current setup from its ledger. The gates' shell is not included.
    pub fn of(ledger: &Ledger) -> Result<Self> {
        ledger.attachment(&ledger.run.leg().frozen.setup)
    }
}

impl Contract {
    /// Builds the contract for a new goal. The flags in `request` override the config.
    pub fn for_goal(
        request: &GoalRequest,
        config: &Config,
        panel: &Panel,
        masker: &Masker,
    ) -> Result<Self> {
        let mut contract = Self::blank(config, panel);
        contract.terms.protect = config.protect.clone().unwrap_or_default();
        contract.setup.gates = config.gates.clone().unwrap_or_default();
        contract.setup.max_wait = config.max_wait.map(|MaxWait(time)| time);
        // The config's limits and its `notify` command are for a loop, which a check is not.
        if !request.is_single_round {
            let limits = &mut contract.terms.limits;
            limits.rounds = Some(config.max_rounds.map_or(DEFAULT_ROUNDS, NonZeroU32::get));
            limits.time = Some(config.max_time.map_or(DEFAULT_TIME, |Span(time)| time));
            limits.usd = config.max_cost;
            contract.setup.notify = config.notify.clone().unwrap_or_default();
        }
        contract.setup.is_untrusted = request.trusted_revision.is_some();
        contract.setup.agent = request.agent;
        contract.setup.agent_args = request.agent_args.clone();
        let mut goal = Goal::new(masker.mask(&request.text), &[]);
        if goal.text.trim().is_empty() {
            goal.text = Masked::join(&mask_each(&request.criteria, masker), "\n");
        }
        Ok(contract.with_request(goal, request, true, masker)?.in_language(config))
    }

    /// Reads a run's current contract from its ledger.
    pub fn of(ledger: &Ledger) -> Result<Self> {
        let mut setup = Setup::of(ledger)?;
        if let Some(preparation) = &ledger.run.start.preparation {
            setup.shell = ledger.attachment(&preparation.shell)?;
        }
        Ok(Self { terms: ledger.run.terms().clone(), setup })
    }

    /// Enables trials if the sandbox works, and detects the project's test commands, unless the
    /// config turns trials off. No trial or test is run yet.
    pub(super) async fn add_trials(
        &mut self,
        config: &Config,
        environment: &Environment,
        folder: &Path,
    ) {
        if config.trials == Some(false) || self.terms.mode.is_review() {
            return;
        }
        let root = judgectl_snapshot::repository_around(folder, &environment.home);
        self.terms.trials = match Sandbox::find_kind(environment, root, folder).await {
            Ok(kind) => {
                self.terms.sandbox = Some(kind);
                Trials::On
            }
            Err(error) => {
                let reason = remask(&describe(&error, self.terms.language));
                Trials::Unavailable(reason.on_one_line().clip(500))
            }
        };
        self.terms.tests = detect::tests(&detect::Project::new(root, folder));
    }

    /// Keeps the protected patterns, the trials and the tests of an `earlier` run of this goal. Its
    /// gates are kept too, unless this goal `has_own_gates`.
    pub(super) fn keep_checks_of(&mut self, earlier: &Ledger, has_own_gates: bool) -> Result<()> {
        let terms = earlier.run.terms().clone();
        for pattern in terms.protect {
            if !self.terms.protect.contains(&pattern) {
                self.terms.protect.push(pattern);
            }
        }
        if self.terms.trials.is_off() {
            self.terms.trials = terms.trials;
            self.terms.sandbox = terms.sandbox;
        }
        let has_checks = !terms.gates.is_empty() || !terms.tests.is_empty();
        if has_checks && !has_own_gates {
            self.setup.gates = match earlier.run.has_ended() {
                true => {
                    terms.gates.iter().map(|gate| self.unmasked(gate)).collect::<Result<_>>()?
                }
                false => Setup::of(earlier)?.gates,
            };
            self.terms.gates = terms.gates;
            self.terms.tests = terms.tests;
            self.terms.keeps_tests = terms.keeps_tests;
        }
        Ok(())
    }

    /// Recovers the unmasked script of a `gate` from an earlier run. That run has ended, so it
    /// keeps only the masked text of its gates.
    fn unmasked(&self, gate: &Masked) -> Result<String> {
        if let Some(index) = self.terms.gates.iter().position(|own| own == gate) {
            return Ok(self.setup.gates[index].clone());
        }
        ensure!(!has_mark(gate), GoalSetupError::EarlierGateIsMasked { gate: gate.to_string() });
        Ok(gate.to_string())
    }

    /// Builds the contract for reviewing the agent's answer to `request`. A request that is too
    /// long for a packet is shortened.
    pub(super) fn for_review(
        request: &GoalRequest,
        config: &Config,
        panel: &Panel,
        masker: &Masker,
    ) -> Result<Self> {
        let mut contract = Self::blank(config, panel);
        if request.is_single_round {
            contract.setup.max_wait = config.max_wait.map(|MaxWait(time)| time);
        } else {
            contract.terms.limits.rounds = Some(Review::ROUNDS);
        }
        contract.set_limits(&request.limits);
        let room = contract.terms.limits.packet_bytes / 4;
        contract.terms.goal.text = masker.mask(&request.text).excerpt(room);
        contract.terms.mode = Mode::Review(review(config, masker));
        contract.terms.check()?;
        Ok(contract.in_language(config))
    }

    /// Builds the contract for judging a recording again: its terms, with the judges and review
    /// rules of the current config. No gate or trial is run under it.
    pub fn for_rejudging(
        recorded: &Terms,
        config: &Config,
        panel: &Panel,
        masker: &Masker,
    ) -> Self {
        let Self { terms: current, setup } = Self::blank(config, panel);
        let limits = Limits { packet_bytes: current.limits.packet_bytes, ..recorded.limits };
        let mode = match recorded.mode {
            Mode::Goal => Mode::Goal,
            Mode::Review(_) => Mode::Review(review(config, masker)),
        };
        let Terms { panel, standbys, .. } = current;
        let trials = Trials::Off;
        Self { terms: Terms { panel, standbys, limits, mode, trials, ..recorded.clone() }, setup }
    }

    /// Builds the contract for running a recording's checks again, which needs no judge.
    pub(crate) fn for_verifying(recorded: &Terms) -> Self {
        let setup =
            Setup { gate_timeout: DEFAULT_GATE_TIMEOUT, is_untrusted: true, ..Setup::default() };
        Self { terms: Terms { trials: Trials::On, sandbox: None, ..recorded.clone() }, setup }
    }

    /// Returns the contract with `goal` and the rest of `request` added, or put in place of the
    /// same parts if the request says so. The config is not read, because the agent may have
    /// changed it since the goal was set.
    pub(super) fn amended(
        self,
        goal: Goal,
        request: &GoalRequest,
        masker: &Masker,
    ) -> Result<Self> {
        self.with_request(goal, request, request.replaces, masker)
    }

    /// Applies `goal` and `request` to the contract, and validates the result.
    fn with_request(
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
            kept.retain(|item| given.is_empty() || !replaces && !given.contains(item));
            kept.extend_from_slice(given);
        }
        let gates = mask_each(&setup.gates, masker);
        if replaces && !request.gates.is_empty() {
            terms.replace_gates(gates);
        } else {
            terms.extend_gates(gates);
        }
        self.set_limits(&request.limits);

        let Self { terms, setup } = &self;
        for (script, shown) in setup.gates.iter().zip(&terms.gates) {
            ensure!(runs_a_command(script), GoalSetupError::EmptyGate { gate: shown.to_string() });
        }
        Protected::new(&terms.protect)?;
        terms.check()?;
        Ok(self)
    }

    /// Overrides each of the contract's limits for which the person asked for a value.
    fn set_limits(&mut self, wanted: &LimitRequest) {
        let Self { terms: Terms { limits, .. }, setup } = self;
        // A check has one round, which is within any limit on rounds.
        limits.rounds = limits.rounds.map(|rounds| wanted.rounds.map_or(rounds, NonZeroU32::get));
        limits.time = wanted.time.or(limits.time);
        limits.usd = wanted.usd.or(limits.usd);
        limits.packet_bytes = wanted.packet_bytes.unwrap_or(limits.packet_bytes);
        setup.max_wait = wanted.wait.or(setup.max_wait);
        setup.gate_timeout = wanted.gate_timeout.unwrap_or(setup.gate_timeout);
    }

    /// Returns a contract with the judges of `panel`, and with no goal, gates or limits on the
    /// loop.
    fn blank(config: &Config, panel: &Panel) -> Self {
        let terms = Terms {
            goal: Goal::new("", &[]),
            mode: Mode::Goal,
            gates: Vec::new(),
            protect: Vec::new(),
            panel: panel.members(),
            standbys: panel.standbys(),
            limits: Limits::none(config.max_packet_bytes.unwrap_or(Limits::DEFAULT_PACKET_BYTES)),
            language: Language::default(),
            trials: Trials::Off,
            sandbox: None,
            tests: Vec::new(),
            keeps_tests: false,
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
            is_untrusted: false,
        };
        Self { terms, setup }
    }

    fn in_language(mut self, config: &Config) -> Self {
        self.terms.language = config.language.unwrap_or(self.terms.goal.language());
        self
    }
}

/// Returns whether `script` is more than blank space and comments.
fn runs_a_command(script: &str) -> bool {
    script.lines().map(str::trim).any(|line| !line.is_empty() && !line.starts_with('#'))
}

fn mask_each(texts: &[String], masker: &Masker) -> Vec<Masked> {
    texts.iter().map(|text| masker.mask(text)).collect()
}

/// Returns the rules and exceptions for a review: the configured or built-in ones, and the extra
/// ones.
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
