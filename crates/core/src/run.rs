//! A run, as the sum of its ledger's entries.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::agent::Agent;
use crate::run::checkpoint::{Checkpoint, CheckpointReason, best_round};
use crate::round::continuation::continuation;
use crate::round::decision::{Decision, History, Outcome};
pub use crate::entry::*;
use crate::obstacle::Obstacle;
use crate::round::record::{CheckRun, RoundRecord};
use crate::goal::terms::Terms;
use judgectl_evidence::Masked;
use judgectl_evidence::activity::Remark;

/// For how many milliseconds a round's last look at the files can carry a release. A turn that ends
/// later than that has waited for something else, such as another hook, which may have written.
const FRESH_FOR: u64 = 100;

/// The rounds of one allowance. Resuming or amending begins another.
#[derive(Clone, Debug)]
pub struct Leg {
    pub frozen: Frozen,
    /// How many turns had been judged when it began.
    pub after: u32,
    pub rounds: Vec<Judged>,
    pub millis: u64,
    pub usd: f64,
}

impl Leg {
    /// Lends the history that the round at `index` was, or will be, decided on.
    pub fn history<T>(&self, index: usize, with: impl FnOnce(History) -> T) -> T {
        let earlier: Vec<_> = self.rounds[..index].iter().map(|judged| &judged.round).collect();
        with(History { terms: &self.frozen.terms, after: self.after, earlier: &earlier })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Running,
    /// Kept, and judging nothing until the person resumes it.
    Halted,
    Ended,
}

#[derive(Clone, Debug)]
pub struct Run {
    /// What the person calls it. Whoever opens its ledger fills this in.
    pub id: String,
    /// When the diff starts, in milliseconds since the Unix epoch.
    pub started_at: u64,
    /// The unfinished run whose base this one keeps.
    pub continues: Option<String>,
    /// The workspace, and the session's folder that it was last found from.
    pub folder: PathBuf,
    pub session_folder: PathBuf,
    /// The snapshot that the diff starts from.
    pub base: Option<String>,
    /// The first workspace.
    pub origin: PathBuf,
    /// Further folders whose changes count, and earlier workspaces whose changes do not.
    pub beside: Vec<Place>,
    left: Vec<Place>,
    /// Those after the start, oldest first.
    pub checkpoints: Vec<Checkpoint>,
    pub preparation: Option<Preparation>,
    /// Whether the work began before the goal, and whether the base is then too late to show it.
    pub is_adopted: bool,
    pub is_base_late: bool,
    pub said: Vec<Remark>,
    pub host: Option<Host>,
    /// When that host took the run or last began a turn, in milliseconds since the Unix epoch.
    pub host_seen_at: u64,
    pub obstacle: Option<Obstacle>,
    /// Where in the journal the latest turn began.
    pub turn_began: usize,
    /// Where the first turn since the last round began.
    pub work_began: Option<usize>,
    /// The agent's last final message, cut.
    pub last_answer: Masked,
    /// The ids of the background jobs that ran at the last stop which was put off or decided.
    jobs: Vec<String>,
    /// Whether the last turn ended to wait for some of them.
    is_put_off: bool,
    /// How many turns since the last round have started a job and been put off.
    pub put_off_count: usize,
    /// Never empty.
    legs: Vec<Leg>,
    /// The latest decision, with the detail of one that no round made.
    standing: Option<(Decision, Option<Masked>)>,
    /// Whether a turn has begun since the last round.
    unjudged: bool,
    has_begun: bool,
    /// The hashes of the attachments that are not masked.
    unmasked: Vec<String>,
    /// The round that awaits its decision, and when it was recorded.
    held: Option<(PendingRound, u64)>,
    working_since: Option<u64>,
    meter: Option<f64>,
}

impl Run {
    /// `None` unless the entries begin with the start of a run.
    pub fn from_entries(entries: impl IntoIterator<Item = Stamped>) -> Option<Self> {
        let mut entries = entries.into_iter();
        let Stamped { at, entry: Entry::Started { folder, frozen, base, continues }, .. } =
            entries.next()?
        else {
            return None;
        };
        let mut run = Self {
            id: String::new(),
            started_at: continues.as_ref().map_or(at, |earlier| earlier.since),
            continues: continues.map(|earlier| earlier.run),
            session_folder: folder.clone(),
            origin: folder.clone(),
            beside: Vec::new(),
            left: Vec::new(),
            checkpoints: Vec::new(),
            preparation: None,
            is_adopted: false,
            is_base_late: false,
            said: Vec::new(),
            work_began: None,
            last_answer: Masked::default(),
            jobs: Vec::new(),
            is_put_off: false,
            put_off_count: 0,
            folder,
            base,
            host: None,
            host_seen_at: 0,
            obstacle: None,
            turn_began: 0,
            legs: Vec::new(),
            standing: None,
            unjudged: true,
            has_begun: false,
            unmasked: vec![frozen.setup.clone()],
            held: None,
            working_since: None,
            meter: None,
        };
        run.begin_leg(frozen);
        entries.for_each(|entry| run.apply(entry));
        Some(run)
    }

    /// Nothing changes a run that has ended, and no round counts while it is halted.
    pub fn apply(&mut self, Stamped { at, clock, entry }: Stamped) {
        let (date, at) = (at, clock.unwrap_or(at));
        self.unmasked.extend(entry.unmasked_attachments().into_iter().cloned());
        if self.obstacle.as_ref().is_some_and(|obstacle| entry.ends(obstacle)) {
            self.tick(at, None);
            self.obstacle = None;
        }
        if matches!(entry, Entry::Hosted(_) | Entry::Working { .. }) {
            self.host_seen_at = date;
        }
        match (self.state(), entry) {
            (_, Entry::Paused { meter }) => {
                self.tick(at, meter);
                self.drop_held();
                (self.working_since, self.is_put_off) = (None, false);
            }
            (_, Entry::Checkpointed(checkpoint)) => self.checkpoints.push(checkpoint),
            (State::Ended, Entry::Withdrawn { late_changes }) => self.withdraw(late_changes),
            (State::Ended, _) | (_, Entry::Started { .. }) => {}
            // A clock left running by a killed host has no known end, so it counts nothing.
            (_, Entry::Hosted(host)) => (self.host, self.working_since) = (Some(host), None),
            (_, Entry::Prepared(preparation)) => self.preparation = Some(preparation),
            (_, Entry::Moved { session_folder, to, keeps_last }) => {
                self.session_folder = session_folder;
                self.move_to(to, keeps_last);
            }
            (_, Entry::Adopted { has_base }) => {
                (self.is_adopted, self.is_base_late) = (true, !has_base)
            }
            (_, Entry::Spent(usd)) => self.leg_mut().usd += usd,
            (_, Entry::Said(remark)) => self.said.push(remark),
            (_, Entry::Added(place)) => self.beside.push(place),
            (_, Entry::Amended(frozen)) => self.begin_leg(frozen),
            (State::Halted, Entry::Resumed) => self.begin_leg(self.leg().frozen.clone()),
            (_, Entry::Halted { decision, detail }) if decision != Decision::Released => {
                self.tick(at, None);
                self.drop_held();
                self.standing = Some((decision, Some(detail)));
            }
            (State::Running, Entry::Working { meter, events }) => {
                self.turn_began = events;
                self.work_began.get_or_insert(events);
                if !std::mem::take(&mut self.is_put_off) || !self.is_working() {
                    self.working_since = Some(at);
                }
                self.tick(at, meter);
                self.drop_held();
                (self.unjudged, self.has_begun) = (true, true);
            }
            (State::Running, Entry::Held(held)) => {
                self.tick(at, None);
                self.drop_held();
                self.is_put_off = false;
                if held.is_turn {
                    self.last_answer = held.stop.answer.clone();
                }
                self.held = Some((held, at));
            }
            (State::Running, Entry::PutOff(stop)) => {
                self.tick(at, None);
                self.drop_held();
                self.put_off_count += usize::from(self.has_new_job(&stop));
                (self.last_answer, self.jobs, self.is_put_off) = (stop.answer, stop.jobs, true);
            }
            (State::Running, Entry::Decided { decision, meter, late_changes }) => {
                let round = self.completed(at, meter, &late_changes);
                if let Some((round, (PendingRound { evidence, traces, stop, tree, .. }, _))) =
                    round.zip(self.held.take())
                {
                    self.jobs = stop.jobs;
                    tree.iter().for_each(|tree| self.keep(date, round.number, tree));
                    self.count(at, Judged { round, decision, meter, evidence, traces, tree });
                }
            }
            (State::Running, Entry::Blocked(obstacle)) => {
                self.tick(at, None);
                self.obstacle = Some(obstacle);
            }
            (State::Running, Entry::Judged(judged)) => self.count(at, judged),
            _ => {}
        }
    }

    fn count(&mut self, at: u64, judged: Judged) {
        self.tick(at, judged.meter);
        self.standing = Some((judged.decision, None));
        (self.unjudged, self.work_began, self.put_off_count) = (false, None, 0);
        let leg = self.leg_mut();
        leg.usd += judged.round.usage().usd.unwrap_or_default();
        leg.rounds.push(judged);
    }

    /// `tree` is the id of a snapshot of all the folders, which has a part for each that still exists.
    fn keep(&mut self, at: u64, number: u32, tree: &str) {
        let reason = match number > self.turns_judged() {
            true => CheckpointReason::Round(number),
            false => CheckpointReason::Resumed,
        };
        let parts: Vec<_> = tree.split(' ').map(String::from).collect();
        let known = if parts.len() == self.folders().count() { parts.len() } else { 1 };
        let trees = self.folders().map(Path::to_owned).zip(parts).take(known).collect();
        self.checkpoints.push(Checkpoint { at, reason, trees });
    }

    fn withdraw(&mut self, late_changes: Vec<Masked>) {
        if self.decision() == Decision::Released
            && let Some(last) = self.leg_mut().rounds.last_mut()
        {
            (last.decision, last.round.facts.moving) = (Decision::FilesMoving, late_changes);
            self.standing = Some((Decision::FilesMoving, None));
        }
    }

    fn move_to(&mut self, to: Place, keeps_last: bool) {
        if to.folder != self.folder {
            for places in [&mut self.beside, &mut self.left] {
                places.retain(|place| place.folder != to.folder);
            }
            let folder = std::mem::replace(&mut self.folder, to.folder);
            let last = Place { folder, base: std::mem::replace(&mut self.base, to.base) };
            if keeps_last { self.beside.push(last) } else { self.left.push(last) }
        }
    }

    /// The workspace, and the further folders that have snapshots.
    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        let beside = self.beside.iter().filter(|place| place.base.is_some());
        [&self.folder].into_iter().chain(beside.map(|place| &place.folder)).map(PathBuf::as_path)
    }

    /// Where the diff starts in `folder`, if the run has ever looked there.
    pub fn base_in(&self, folder: &Path) -> Option<&String> {
        let others = self.beside.iter().chain(&self.left).map(|it| (&it.folder, &it.base));
        let mut places = [(&self.folder, &self.base)].into_iter().chain(others);
        places.find(|(known, _)| *known == folder)?.1.as_ref()
    }

    /// The gates as they ran before the first turn.
    pub fn gates_before(&self) -> &[CheckRun] {
        self.preparation.as_ref().map_or(&[], |preparation| &preparation.gates)
    }

    /// That of its last host.
    pub fn agent(&self) -> Agent {
        self.host.as_ref().map(|host| host.agent).unwrap_or_default()
    }

    pub fn has_new_job(&self, stop: &Stop) -> bool {
        stop.jobs.iter().any(|job| !self.jobs.contains(job))
    }

    pub fn is_put_off(&self) -> bool {
        self.is_put_off
    }

    /// The limit on time or spend that has been reached, if one has.
    pub fn limit_reached(&self, at: u64, meter: Option<f64>) -> Option<Decision> {
        let (millis, usd) = self.spent(at, meter);
        Decision::for_spending(self.terms().limits, millis, usd)
    }

    /// A round that is never decided has still been paid for.
    fn drop_held(&mut self) {
        if let Some((held, _)) = self.held.take() {
            self.leg_mut().usd += held.round.usage().usd.unwrap_or_default();
        }
    }

    fn begin_leg(&mut self, frozen: Frozen) {
        self.drop_held();
        let after = self.turns_judged();
        self.legs.push(Leg { frozen, after, rounds: Vec::new(), millis: 0, usd: 0.0 });
        (self.standing, self.working_since, self.meter) = (None, None, None);
        (self.work_began, self.put_off_count, self.is_put_off) = (None, 0, false);
    }

    fn tick(&mut self, at: u64, meter: Option<f64>) {
        if self.state() == State::Running {
            (self.leg_mut().millis, self.leg_mut().usd) = self.spent(at, meter);
            self.working_since = self.working_since.map(|_| at);
            self.meter = meter.or(self.meter);
        }
    }

    /// The working milliseconds and dollars of this allowance, at this time and meter reading.
    pub fn spent(&self, at: u64, meter: Option<f64>) -> (u64, f64) {
        let since = self.working_since.filter(|_| self.obstacle.is_none());
        let millis = since.map_or(0, |since| at.saturating_sub(since));
        // A new host may start its meter from zero.
        let usd = meter.zip(self.meter).map_or(0.0, |(now, before)| (now - before).max(0.0));
        (self.leg().millis + millis, self.leg().usd + usd)
    }

    /// The working milliseconds and dollars of all allowances.
    pub fn total(&self) -> (u64, f64) {
        (self.legs.iter().map(|leg| leg.millis).sum(), self.legs.iter().map(|leg| leg.usd).sum())
    }

    pub fn state(&self) -> State {
        match self.standing.as_ref().map(|(decision, _)| decision.outcome()) {
            None => State::Running,
            Some(Outcome::Met | Outcome::Cancelled | Outcome::Accepted) => State::Ended,
            Some(_) if self.terms().is_single_round() => State::Ended,
            Some(Outcome::NotMet) => State::Running,
            Some(_) if self.terms().mode.is_review() => State::Ended,
            Some(_) => State::Halted,
        }
    }

    /// How things stand. A run with nothing decided yet is not judged.
    pub fn decision(&self) -> Decision {
        self.standing.as_ref().map_or(Decision::NotJudged, |(decision, _)| *decision)
    }

    /// What there is to say of a decision that no round made. `None` if a round made it.
    pub fn detail(&self) -> Option<&str> {
        self.standing.as_ref().map_or(Some(""), |(_, detail)| detail.as_deref())
    }

    /// The prompt that sends the agent back, if that is what was decided last.
    pub fn continuation(&self) -> Option<String> {
        let last = self.leg().rounds.last().filter(|_| self.decision() == Decision::WorkRemains)?;
        Some(continuation(self.terms(), &last.round))
    }

    pub fn has_unjudged_turn(&self) -> bool {
        self.unjudged
    }

    /// Whether the clock has ever run.
    pub fn has_begun(&self) -> bool {
        self.has_begun
    }

    pub fn is_working(&self) -> bool {
        self.working_since.is_some()
    }

    pub fn legs(&self) -> &[Leg] {
        &self.legs
    }

    pub fn leg(&self) -> &Leg {
        self.legs.last().expect("a run begins with a leg")
    }

    fn leg_mut(&mut self) -> &mut Leg {
        self.legs.last_mut().expect("a run begins with a leg")
    }

    pub fn terms(&self) -> &Terms {
        &self.leg().frozen.terms
    }

    pub fn rounds(&self) -> impl DoubleEndedIterator<Item = &Judged> {
        self.legs.iter().flat_map(|leg| &leg.rounds)
    }

    /// The rounds that judged the goal as it now stands, oldest first.
    pub fn rounds_on_this_goal(&self) -> Vec<&RoundRecord> {
        self.judged_on_this_goal().map(|judged| &judged.round).collect()
    }

    /// The one of them whose files did best, unless that is the last.
    pub fn best_round(&self) -> Option<u32> {
        let kept =
            self.judged_on_this_goal().filter_map(|it| Some((&it.round, it.tree.as_deref()?)));
        best_round(self.terms(), &Vec::from_iter(kept))
    }

    fn judged_on_this_goal(&self) -> impl Iterator<Item = &Judged> {
        let same = self.legs.iter().filter(|leg| leg.frozen.terms.goal == self.terms().goal);
        same.flat_map(|leg| &leg.rounds)
    }

    pub fn turns_judged(&self) -> u32 {
        self.rounds().next_back().map_or(0, |judged| judged.round.number)
    }

    /// The next round's. One that follows no turn, as on resuming, keeps the last one's number.
    pub fn round_number(&self, is_turn: bool) -> u32 {
        if is_turn { self.turns_judged() + 1 } else { self.turns_judged().max(1) }
    }

    pub fn unmasked_attachments(&self) -> &[String] {
        &self.unmasked
    }

    pub fn held(&self) -> Option<&PendingRound> {
        self.held.as_ref().map(|(held, _)| held)
    }

    /// The decision on the round that is held, if one is.
    pub fn rule(&self, at: u64, meter: Option<f64>, late_changes: &[Masked]) -> Option<Decision> {
        let round = self.completed(at, meter, late_changes)?;
        Some(self.leg().history(self.leg().rounds.len(), |history| history.decide(&round)))
    }

    /// The snapshot that the files must be compared with again, before the held round may release.
    pub fn tree_to_confirm(&self, now: u64) -> Option<&str> {
        let (held, _) = self.held.as_ref().filter(|(_, at)| now.abs_diff(*at) > FRESH_FOR)?;
        held.tree.as_deref().filter(|_| self.rule(now, None, &[]) == Some(Decision::Released))
    }

    /// The held round, with its number and what the allowance has used.
    fn completed(
        &self,
        at: u64,
        meter: Option<f64>,
        late_changes: &[Masked],
    ) -> Option<RoundRecord> {
        let PendingRound { round, is_turn, .. } = self.held()?;
        let (mut round, (millis, usd)) = (round.clone(), self.spent(at, meter));
        round.number = self.round_number(*is_turn);
        round.facts.millis = millis;
        round.facts.usd = usd + round.usage().usd.unwrap_or_default();
        round.facts.moving.extend_from_slice(late_changes);
        Some(round)
    }
}
