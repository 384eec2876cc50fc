//! One run's folder: its ledger, its journal of the agent's calls, and what those refer to.

mod chain;
mod error;
mod journal;
mod retention;
mod store;

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::clock::now;
use anyhow::{Context, Result, bail};
use judgectl_core::round::decision::Decision;
use judgectl_core::round::history::FileHistory;
use judgectl_core::round::record::CheckRun;
use judgectl_core::recording::{RecordedLeg, RecordedRound, Recording};
use judgectl_core::round::RoundResult;
use judgectl_core::run::{
    Entry, Frozen, PendingRound, Judged, Place, Predecessor, Preparation, Run, Stamped, State, Stop,
};
use judgectl_core::run::event::RunEvent;
use judgectl_core::session::RoundTrigger;
use judgectl_core::round::snapshot::Files;
use judgectl_evidence::Masked;
use judgectl_evidence::evidence::Evidence;
use judgectl_snapshot::{Beginning, Store};
use serde::Serialize;
use serde::de::DeserializeOwned;

use self::chain::Chain;
pub use self::error::Damaged;
use self::error::cannot_write;
use self::journal::{JOURNAL, Journal};
pub use self::store::{RunStore, is_old};
use crate::goal::contract::{Contract, Setup};
use crate::goal::gate_shell::GateShell;

const LEDGER: &str = "ledger.jsonl";
const ATTACHMENTS: &str = "attachments";
const SNAPSHOTS: &str = "snapshots";
/// Where a view may leave what it shows of a round under way.
pub const PROGRESS: &str = "progress.json";

#[derive(Clone)]
pub struct Ledger {
    folder: PathBuf,
    pub run: Run,
    head: String,
    /// How many entries `run` is the sum of.
    entries: usize,
}

impl Ledger {
    /// Fills the new `folder`, whose snapshots hold `base`.
    fn start(
        folder: &Path,
        contract: &Contract,
        place: Place,
        continues: Option<Predecessor>,
    ) -> Result<Self> {
        // Others must never find a ledger without its first line.
        let draft = folder.join(ATTACHMENTS).join(LEDGER);
        (fs::create_dir(folder.join(ATTACHMENTS)))
            .and_then(|()| File::create_new(folder.join(JOURNAL)))
            .and_then(|_| File::create_new(&draft))
            .with_context(|| cannot_write(folder))?;
        let frozen =
            Frozen { terms: contract.terms.clone(), setup: attach(folder, &contract.setup)? };
        let entry = Entry::Started { folder: place.folder, frozen, base: place.base, continues };
        Chain::for_writing(&draft)?.append(&Stamped { at: now(), clock: None, entry })?;
        fs::rename(draft, folder.join(LEDGER)).with_context(|| cannot_write(folder))?;
        Self::open(folder, None)
    }

    /// `known` is a hash that the ledger ended in at some time.
    pub fn open(folder: &Path, known: Option<&str>) -> Result<Self> {
        let path = folder.join(LEDGER);
        let (stamped, head) = Chain::for_reading(&path)?.records(known)?;
        let entries = stamped.len();
        let mut run = Run::from_entries(stamped).ok_or_else(|| Damaged::at(&path, "is empty"))?;
        run.id = folder.file_name().unwrap_or_default().to_string_lossy().into();
        Ok(Self { folder: folder.into(), run, head, entries })
    }

    /// Takes in what other processes have added since.
    pub fn refresh(&mut self) -> Result<()> {
        self.follow(&|_, _| {})
    }

    /// The same, telling `watch` of each turn and round among it.
    pub fn follow(&mut self, watch: &dyn Fn(&Run, RunEvent)) -> Result<()> {
        let path = self.folder.join(LEDGER);
        let chain = Chain::for_reading(&path)?;
        if chain.head()? == self.head { Ok(()) } else { self.catch_up(&chain, watch) }
    }

    fn catch_up(&mut self, chain: &Chain, watch: &dyn Fn(&Run, RunEvent)) -> Result<()> {
        let (entries, head) = chain.records::<Stamped>(Some(&self.head))?;
        for stamped in entries.into_iter().skip(self.entries) {
            let event = stamped.entry.event();
            self.run.apply(stamped);
            self.entries += 1;
            event.into_iter().for_each(|event| watch(&self.run, event));
        }
        self.head = head;
        Ok(())
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn id(&self) -> String {
        self.run.id.clone()
    }

    pub fn head(&self) -> &str {
        &self.head
    }

    pub fn record(&mut self, entry: Entry) -> Result<()> {
        self.record_at(working_clock(), entry)
    }

    /// For an entry that was decided on at this reading of the working clock.
    pub fn record_at(&mut self, clock: u64, entry: Entry) -> Result<()> {
        self.record_if(|_| true, clock, entry)
    }

    pub fn prepare(
        &mut self,
        shell: &GateShell,
        gates: Vec<CheckRun>,
        traces: &FileHistory,
    ) -> Result<()> {
        let (shell, traces) = (attach(&self.folder, shell)?, attach(&self.folder, traces)?);
        self.record(Entry::Prepared(Preparation { gates, shell, traces }))
    }

    pub fn spend(&mut self, usd: f64) -> Result<()> {
        if usd > 0.0 { self.record(Entry::Spent(usd)) } else { Ok(()) }
    }

    pub fn halt(&mut self, decision: Decision, detail: impl Into<Masked>) -> Result<()> {
        self.record(Entry::Halted { decision, detail: detail.into() })
    }

    pub fn amend(&mut self, contract: &Contract) -> Result<()> {
        let setup = attach(&self.folder, &contract.setup)?;
        self.record(Entry::Amended(Frozen { terms: contract.terms.clone(), setup }))
    }

    /// Records the round as held, unless the person changed the goal meanwhile.
    pub fn hold(&mut self, result: RoundResult, occasion: &RoundTrigger) -> Result<()> {
        let RoundResult { round, evidence, traces, tree } = result;
        let (evidence, traces) = (attach(&self.folder, &evidence)?, attach(&self.folder, &traces)?);
        let (is_turn, stop) = match occasion {
            RoundTrigger::Turn { stop, .. } => (true, stop.clone()),
            RoundTrigger::Resuming => (false, Stop::default()),
        };
        let entry = Entry::Held(PendingRound { round, is_turn, stop, tree, evidence, traces });
        let legs = self.run.legs().len();
        self.record_if(|run| run.legs().len() == legs, working_clock(), entry)
    }

    /// Records and decides a round that no host stands behind.
    pub fn conclude(&mut self, result: RoundResult) -> Result<()> {
        self.hold(result, &RoundTrigger::Resuming)?;
        let at = working_clock();
        let decision = self.run.rule(at, None, &[]).context("the run has ended already")?;
        let entry = Entry::Decided { decision, meter: None, late_changes: Vec::new() };
        self.record_at(at, entry)
    }

    /// Appends the entry if it `fits` the run as it stands, with other writers kept out meanwhile.
    fn record_if(
        &mut self,
        fits: impl FnOnce(&Run) -> bool,
        clock: u64,
        entry: Entry,
    ) -> Result<()> {
        let stamped = Stamped { at: now(), clock: Some(clock), entry };
        let path = self.folder.join(LEDGER);
        let mut chain = Chain::for_writing(&path)?;
        self.catch_up(&chain, &|_, _| {})?;
        if fits(&self.run) {
            self.head = chain.append(&stamped)?;
            self.run.apply(stamped);
            self.entries += 1;
        }
        Ok(())
    }

    pub fn journal(&self) -> Journal {
        Journal::of_run(&self.folder)
    }

    pub fn contract(&self) -> Result<Contract> {
        let mut setup = self.setup()?;
        if let Some(preparation) = &self.run.preparation {
            setup.shell = self.attachment(&preparation.shell)?;
        }
        Ok(Contract { terms: self.run.terms().clone(), setup })
    }

    /// As in the contract, but without the gates' shell.
    pub fn setup(&self) -> Result<Setup> {
        self.attachment(&self.run.leg().frozen.setup)
    }

    /// How many files had changed by the last round, if there was one.
    pub fn files_changed(&self) -> Option<usize> {
        let evidence: Evidence = self.attachment(&self.run.rounds().next_back()?.evidence).ok()?;
        Some(evidence.changes().count() + evidence.files_left_out())
    }

    /// What the last round handed on.
    pub fn traces(&self) -> Result<FileHistory> {
        let last = self.run.rounds().next_back().map(|last| &last.traces);
        match last.or(self.run.preparation.as_ref().map(|preparation| &preparation.traces)) {
            Some(hash) => self.attachment(hash),
            None => Ok(FileHistory::starting_at(self.run.started_at)),
        }
    }

    /// The changes to protected files that the person had seen when this allowance began.
    pub fn accepted(&self) -> Result<Files> {
        let earlier = self.run.rounds().rev().nth(self.run.leg().rounds.len());
        earlier
            .map_or(Ok(Files::new()), |last| Ok(self.attachment::<FileHistory>(&last.traces)?.protected))
    }

    pub fn snapshots(&self) -> Result<Store> {
        self.snapshots_of(&self.run.folder)
    }

    pub fn snapshots_of(&self, workspace: &Path) -> Result<Store> {
        Ok(Store::open(&self.snapshots_folder(workspace), workspace)?)
    }

    /// Only for reading what is stored, which works even if `workspace` is gone.
    pub fn stored_snapshots(&self, workspace: &Path) -> Result<Store> {
        Ok(Store::open(&self.snapshots_folder(workspace), &self.folder)?)
    }

    /// For a folder that the run has not looked at yet.
    pub fn new_snapshots(&self, workspace: &Path) -> Result<Store> {
        let store =
            Store::create(&self.snapshots_folder(workspace), workspace, &self.run.terms().protect)?;
        store.begin()?;
        Ok(store)
    }

    pub(crate) fn snapshots_folder(&self, workspace: &Path) -> PathBuf {
        match workspace == self.run.origin {
            true => self.folder.join(SNAPSHOTS),
            false => self.folder.join(format!("{SNAPSHOTS}-{}", name_for(workspace))),
        }
    }

    /// Removes the unmasked parts of a run that has ended, but for its checkpoints.
    pub fn tidy(&self) {
        if self.run.state() == State::Ended {
            // Version 0.1 copied secret files into its snapshots.
            if Beginning::of(&self.folder.join(SNAPSHOTS)).is_none() {
                remove_snapshots(&self.folder);
            }
            for hash in self.run.unmasked_attachments() {
                let _ = fs::remove_file(attachment_path(&self.folder, hash));
            }
        }
    }

    /// Waits until no other round of this run is being held, and keeps others out until dropped.
    pub async fn exclusive(&self) -> Result<File> {
        let lock = File::open(&self.folder)?;
        loop {
            match lock.try_lock() {
                Err(TryLockError::WouldBlock) => {
                    tokio::time::sleep(Duration::from_millis(50)).await
                }
                locked => return Ok(locked.map(|()| lock)?),
            }
        }
    }

    /// Keeps other commands from driving the run until dropped, also while no host runs.
    pub fn claim(&self) -> Result<File> {
        let lock = File::open(self.folder.join(ATTACHMENTS))?;
        if let Some(pid) = self.live_host() {
            let host = self.run.agent().name();
            bail!("{host} (process {pid}) has this run; go on there, or close it first");
        } else if lock.try_lock().is_err() {
            bail!("another judgectl is working on this run; `judgectl status` says how it stands");
        }
        Ok(lock)
    }

    /// Whether a host or a command is there to take the run further.
    pub fn is_attended(&self) -> bool {
        let lock = File::open(self.folder.join(ATTACHMENTS));
        self.live_host().is_some() || lock.is_ok_and(|lock| lock.try_lock_shared().is_err())
    }

    /// The process id of the run's host, while that lives.
    pub fn live_host(&self) -> Option<u32> {
        let pid = self.run.host.as_ref()?.pid;
        is_alive_since(pid, self.run.host_seen_at).then_some(pid)
    }

    /// The whole run, with no path of this machine in it.
    pub fn recording(&self, home: &Path) -> Result<Recording> {
        let round = |judged: &Judged| {
            let (expected, evidence) =
                (judged.decision.outcome(), self.attachment(&judged.evidence)?);
            Ok(RecordedRound {
                expected,
                decision: Some(judged.decision),
                round: judged.round.clone(),
                evidence,
            })
        };
        let legs = self.run.legs().iter().map(|leg| {
            let rounds = leg.rounds.iter().map(round).collect::<Result<_>>()?;
            Ok(RecordedLeg { terms: leg.frozen.terms.clone(), after: leg.after, rounds })
        });
        let mut recording =
            Recording::new(self.run.decision().outcome(), legs.collect::<Result<_>>()?);
        if self.run.decision() == Decision::Accepted {
            recording.acceptance = self.run.detail().unwrap_or_default().into();
        }
        Ok(recording.without_paths(&self.run.folder.to_string_lossy(), &home.to_string_lossy()))
    }

    /// Checks the attachments that no decision reads, so that their loss is noticed in time too.
    pub fn verify(&self) -> Result<()> {
        let mut hashes = self.run.rounds().flat_map(|judged| [&judged.evidence, &judged.traces]);
        hashes.try_for_each(|hash| self.attached_bytes(hash).map(drop))
    }

    fn attachment<T: DeserializeOwned>(&self, hash: &str) -> Result<T> {
        Ok(serde_json::from_slice(&self.attached_bytes(hash)?)?)
    }

    fn attached_bytes(&self, hash: &str) -> Result<Vec<u8>> {
        let path = attachment_path(&self.folder, hash);
        match fs::read(&path) {
            Ok(bytes) if judgectl_evidence::hash([&bytes]) == hash => Ok(bytes),
            _ => bail!(Damaged::at(&path, "is gone or changed")),
        }
    }
}

/// A workspace's path, as the name of a folder.
fn name_for(workspace: &Path) -> String {
    judgectl_evidence::hash([workspace.as_os_str().as_encoded_bytes()])[..16].into()
}

fn snapshot_folders(run: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = run.read_dir().into_iter().flatten().flatten();
    entries.filter(|it| it.file_name().to_string_lossy().starts_with(SNAPSHOTS)).map(|it| it.path())
}

fn remove_snapshots(run: &Path) {
    snapshot_folders(run).for_each(|folder| drop(fs::remove_dir_all(folder)));
}

fn attachment_path(folder: &Path, hash: &str) -> PathBuf {
    folder.join(ATTACHMENTS).join(hash).with_extension("json")
}

/// Stores `value` under its hash, which keeps the ledger small and still covers it.
fn attach(folder: &Path, value: &impl Serialize) -> Result<String> {
    let bytes = serde_json::to_vec(value)?;
    let hash = judgectl_evidence::hash([&bytes]);
    let path = attachment_path(folder, &hash);
    judgectl_sys::text::write(&path, bytes).with_context(|| cannot_write(folder))?;
    Ok(hash)
}
