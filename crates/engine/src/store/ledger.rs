//! One run on disk: its ledger, and the journal, attachments and snapshots beside it.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use judgectl_core::recording::{RecordedLeg, RecordedRound, Recording};
use judgectl_core::round::decision::Decision;
use judgectl_core::round::history::Carryover;
use judgectl_core::round::snapshot::Files;
use judgectl_core::run::event::RunEvent;
use judgectl_core::run::{AttachmentId, Entry, Fact, Judged, Run, Stamped, Transition};
use judgectl_core::time::Uptime;
use judgectl_evidence::Masked;
use judgectl_evidence::evidence::Evidence;
use judgectl_messages::Explain;
use judgectl_snapshot::{StartCheckpoint, Store};
use judgectl_sys::process_info::is_alive_since;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::chain::{Chain, Versioned};
use super::error::{StoreError, edited, missing, shortened};
use super::journal::Journal;
use super::layout::{self, ATTACHMENTS, LEDGER, SNAPSHOTS};
use crate::clock;

/// The first ledger format in which accepting a change to a protected file is an entry of its own.
const EXPLICIT_ACCEPTANCE: u64 = 3;
const LOCK_POLL_INTERVAL: Duration = Duration::from_millis(50);

/// A run's state, together with the folder that stores its ledger. Only the engine can write to the
/// ledger, and it writes only the state transitions that the core returned.
#[derive(Clone)]
pub struct Ledger {
    folder: PathBuf,
    pub run: Run,
    /// The hash of the last line of the ledger file that has been read.
    head: String,
    /// How many lines of the ledger file have been read.
    lines: usize,
}

impl Ledger {
    /// Reads the run in `folder`. If `known` is given, the ledger must hold a line with that hash.
    pub fn open(folder: &Path, known: Option<&str>) -> Result<Self> {
        let path = folder.join(LEDGER);
        let (lines, head) = Chain::for_reading(&path)?.records::<Stamped>(known)?;
        let mut lines = lines.into_iter();
        let id = folder.file_name().unwrap_or_default().to_string_lossy().into();
        let run = lines.next().and_then(|first| Run::from_first_entry(id, first.record));
        let run = run.explain(|| shortened(&path))?;
        let mut ledger = Self { folder: folder.into(), run, head, lines: 1 };
        lines.for_each(|line| ledger.apply(line));
        Ok(ledger)
    }

    fn apply(&mut self, Versioned { version, record }: Versioned<Stamped>) {
        // In the older formats, resuming was itself the acceptance.
        if version < EXPLICIT_ACCEPTANCE && record.entry == Entry::Resumed {
            self.run.apply(Stamped { entry: Entry::ProtectedChangesAccepted, ..record });
        }
        self.run.apply(record);
        self.lines += 1;
    }

    /// Reads the ledger entries that other processes have added, and updates the run's state.
    pub fn refresh(&mut self) -> Result<()> {
        self.follow(&|_, _| {})
    }

    /// Reads the ledger entries that other processes have added, and tells `watch` of their events.
    pub fn follow(&mut self, watch: &dyn Fn(&Run, RunEvent)) -> Result<()> {
        let path = self.folder.join(LEDGER);
        self.catch_up(&Chain::for_reading(&path)?, watch, false)
    }

    /// Applies the lines of `chain` that have not been read yet. With `verifies`, the hashes of all
    /// lines are checked even if no line is new.
    fn catch_up(
        &mut self,
        chain: &Chain,
        watch: &dyn Fn(&Run, RunEvent),
        verifies: bool,
    ) -> Result<()> {
        if !verifies && chain.head()? == self.head {
            return Ok(());
        }
        let (lines, head) = chain.records::<Stamped>(Some(&self.head))?;
        for line in lines.into_iter().skip(self.lines) {
            let event = line.record.entry.event();
            self.apply(line);
            event.into_iter().for_each(|event| watch(&self.run, event));
        }
        self.head = head;
        Ok(())
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Returns the hash of the ledger's last line.
    pub fn head(&self) -> &str {
        &self.head
    }

    /// Appends to the ledger a state transition of the run, which the core returned at the time
    /// `now`.
    pub(crate) fn commit(&mut self, transition: Transition, now: Uptime) -> Result<()> {
        self.write(now, |_| Some(transition)).map(drop)
    }

    /// Reports a fact about the run to the core, and appends the resulting state transition to the
    /// ledger. Returns the event for the views, if any.
    pub(crate) fn report(&mut self, fact: Fact) -> Result<Option<RunEvent>> {
        let now = clock::uptime();
        self.write(now, |run| run.react(fact, now))
    }

    /// Halts the run because a part of its stored state cannot be trusted.
    pub fn report_damage(&mut self, detail: Masked) -> Result<()> {
        self.report(Fact::Damaged(detail)).map(drop)
    }

    /// Appends to the ledger the state transition that `decide` returns for the run's latest state.
    /// Other writers wait meanwhile.
    fn write(
        &mut self,
        now: Uptime,
        decide: impl FnOnce(&Run) -> Option<Transition>,
    ) -> Result<Option<RunEvent>> {
        let path = self.folder.join(LEDGER);
        let mut chain = Chain::for_writing(&path)?;
        self.catch_up(&chain, &|_, _| {}, true)?;
        let Some(transition) = decide(&self.run) else { return Ok(None) };
        let event = transition.entry().event();
        let stamped =
            Stamped { at: clock::now(), uptime: Some(now), entry: transition.into_entry() };
        self.head = chain.append(&stamped)?;
        self.run.apply(stamped);
        self.lines += 1;
        tracing::debug!(
            run = self.run.id,
            line = self.lines,
            phase = self.run.phase().name(),
            decision = ?self.run.decision(),
            "wrote a ledger entry"
        );
        Ok(event)
    }

    pub fn journal(&self) -> Journal {
        Journal::of_run(&self.folder)
    }

    /// Returns how many files had changed by the last round, if there was a round.
    pub fn files_changed(&self) -> Option<usize> {
        let evidence: Evidence = self.attachment(&self.run.rounds().next_back()?.evidence).ok()?;
        Some(evidence.changes().count() + evidence.files_left_out())
    }

    /// Returns the history of the workspace's files that the next round inherits: from the last
    /// round, or else from the checks that were tried before the first turn.
    pub(crate) fn carryover(&self) -> Result<Carryover> {
        let of_last_round = self.run.rounds().next_back().map(|last| &last.history);
        let of_preparation = self.run.start.preparation.as_ref().map(|first| &first.history);
        match of_last_round.or(of_preparation) {
            Some(id) => self.attachment(id),
            None => Ok(Carryover::starting_at(self.run.start.at)),
        }
    }

    /// Returns the changes to protected files that the person has accepted.
    pub(crate) fn accepted_changes(&self) -> Result<Files> {
        match self.run.accepted_changes() {
            Some(id) => Ok(self.attachment::<Carryover>(id)?.protected),
            None => Ok(Files::new()),
        }
    }

    /// Opens the snapshots of the workspace.
    pub(crate) fn snapshots(&self) -> Result<Store> {
        self.snapshots_of(self.run.workspace())
    }

    pub(crate) fn snapshots_of(&self, folder: &Path) -> Result<Store> {
        Ok(Store::open(&self.snapshots_folder(folder), folder)?)
    }

    /// Creates the snapshot store for a `folder` that the run has not looked at yet. Its snapshots
    /// cover everything under `root`.
    pub(crate) fn new_snapshots(&self, root: &Path, folder: &Path) -> Result<Store> {
        let store = Store::create_around(
            &self.snapshots_folder(folder),
            root,
            folder,
            &self.run.terms().protect,
        )?;
        store.take_start_checkpoint()?;
        Ok(store)
    }

    pub(crate) fn snapshots_folder(&self, folder: &Path) -> PathBuf {
        layout::snapshots_folder(&self.folder, &self.run.folders.origin, folder)
    }

    /// Removes the unmasked attachments of a run that has ended. Its checkpoints stay.
    pub fn tidy(&self) {
        if self.run.has_ended() && !self.run.awaits_commit() {
            // Version 0.1 copied secret files into its snapshots.
            if StartCheckpoint::of(&self.folder.join(SNAPSHOTS)).is_none() {
                layout::remove_snapshots(&self.folder);
            }
            for id in self.run.unmasked_attachments() {
                let _ = fs::remove_file(layout::attachment_path(&self.folder, id));
            }
        }
    }

    /// Waits until no other round of this run is under way, and returns a lock that keeps other
    /// rounds out until it is dropped.
    pub(crate) async fn lock_for_round(&self) -> Result<File> {
        let lock = File::open(&self.folder)?;
        loop {
            match lock.try_lock() {
                Err(TryLockError::WouldBlock) => tokio::time::sleep(LOCK_POLL_INTERVAL).await,
                locked => return Ok(locked.map(|()| lock)?),
            }
        }
    }

    /// Returns a lock that keeps other judgectl commands from driving the run until it is dropped,
    /// even while no host is running.
    pub fn claim(&self) -> Result<File> {
        let lock = File::open(self.folder.join(ATTACHMENTS))?;
        if let Some(pid) = self.live_host() {
            bail!(StoreError::HostHasRun { host: self.run.agent().to_string(), pid });
        }
        ensure!(lock.try_lock().is_ok(), StoreError::CommandHasRun);
        Ok(lock)
    }

    /// Returns whether a live host or a judgectl command is driving the run.
    pub fn is_attended(&self) -> bool {
        let lock = File::open(self.folder.join(ATTACHMENTS));
        self.live_host().is_some() || lock.is_ok_and(|lock| lock.try_lock_shared().is_err())
    }

    /// Returns the process id of the run's host, if that process is still alive.
    pub fn live_host(&self) -> Option<u32> {
        let pid = self.run.host.as_ref()?.pid;
        is_alive_since(pid, self.run.host_seen_at.into()).then_some(pid)
    }

    /// Returns the whole run as a recording, with no path of this machine in it.
    pub fn recording(&self, home: &Path) -> Result<Recording> {
        let round = |judged: &Judged| {
            Ok(RecordedRound {
                expected: judged.decision.outcome(),
                decision: Some(judged.decision),
                round: judged.round.clone(),
                evidence: self.attachment(&judged.evidence)?,
            })
        };
        let legs = self.run.legs().iter().map(|leg| {
            let rounds = leg.rounds.iter().map(round).collect::<Result<_>>()?;
            Ok(RecordedLeg { terms: leg.frozen.terms.clone(), after: leg.after, rounds })
        });
        let mut recording =
            Recording::new(self.run.decision().outcome(), legs.collect::<Result<_>>()?);
        if self.run.decision() == Decision::Accepted {
            recording.acceptance = self.run.detail().into();
        } else if self.run.deciding_round().is_none_or(|last| last.decision != self.run.decision())
        {
            recording.cause = Some(self.run.decision());
            recording.detail = self.run.detail().into();
        }
        let workspace = self.run.workspace().to_string_lossy();
        Ok(recording.without_paths(&workspace, &home.to_string_lossy()))
    }

    /// Checks the stored evidence and file history of each round against their hashes. No decision
    /// reads these attachments, and they are checked so that their loss is noticed in time too.
    pub(crate) fn verify(&self) -> Result<()> {
        let mut ids = self.run.rounds().flat_map(|judged| [&judged.evidence, &judged.history]);
        ids.try_for_each(|id| self.attached_bytes(id).map(drop))
    }

    pub(crate) fn attach(&self, value: &impl Serialize) -> Result<AttachmentId> {
        layout::attach(&self.folder, value)
    }

    pub(crate) fn attachment<T: DeserializeOwned>(&self, id: &AttachmentId) -> Result<T> {
        Ok(serde_json::from_slice(&self.attached_bytes(id)?)?)
    }

    fn attached_bytes(&self, id: &AttachmentId) -> Result<Vec<u8>> {
        let path = layout::attachment_path(&self.folder, id);
        let Ok(bytes) = fs::read(&path) else { bail!(missing(&path)) };
        ensure!(judgectl_evidence::hash([&bytes]) == id.0, edited(&path));
        Ok(bytes)
    }
}
