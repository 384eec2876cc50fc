//! One run's folder: its ledger, its journal of the agent's calls, and what those refer to.

mod chain;
mod store;

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use judgectl_core::decision::Decision;
use judgectl_core::progress::{Files, Traces};
use judgectl_core::recording::{RecordedLeg, RecordedRound, Recording};
use judgectl_core::run::{Entry, Frozen, Judged, Run, Stamped, State};
use judgectl_evidence::Masked;
use judgectl_evidence::event::LogEvent;
use judgectl_snapshot::Store;
use serde::Serialize;
use serde::de::DeserializeOwned;

use self::chain::Chain;
pub use self::store::RunStore;
use crate::environment::now;
use crate::freeze::{Contract, Setup};
use crate::round::RoundResult;

const LEDGER: &str = "ledger.jsonl";
const JOURNAL: &str = "journal.jsonl";
const ATTACHMENTS: &str = "attachments";
const SNAPSHOTS: &str = "snapshots";

/// Stored state is not as judgectl left it.
#[derive(Debug)]
pub struct Damaged(String);

impl Damaged {
    pub fn at(path: &Path, what: &str) -> Self {
        Self(format!("{} {what}", path.display()))
    }

    /// Whether that is what `error` comes down to.
    pub fn explains(error: &anyhow::Error) -> bool {
        error.is::<Self>()
            || error.downcast_ref().is_some_and(judgectl_snapshot::SnapshotError::is_damaged)
    }
}

impl std::fmt::Display for Damaged {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Damaged {}

fn cannot_write(path: &Path) -> String {
    format!(
        "cannot write {} (free some space, or point XDG_STATE_HOME at a folder of yours)",
        path.display()
    )
}

#[derive(Clone)]
pub struct Ledger {
    folder: PathBuf,
    pub run: Run,
    head: String,
}

impl Ledger {
    /// Fills the new `folder`. With `snapshot`, the diff starts from the workspace as it is now.
    fn start(folder: &Path, workspace: &Path, contract: &Contract, snapshot: bool) -> Result<Self> {
        let base = snapshot.then(|| {
            Store::create(&folder.join(SNAPSHOTS), workspace, &contract.terms.protect)?.snapshot()
        });
        let base = base.transpose()?.map(|tree| tree.0);
        // Others must never find a ledger without its first line.
        let draft = folder.join(ATTACHMENTS).join(LEDGER);
        (fs::create_dir(folder.join(ATTACHMENTS)))
            .and_then(|()| Chain::create(&folder.join(JOURNAL)))
            .and_then(|()| Chain::create(&draft))
            .with_context(|| cannot_write(folder))?;
        let frozen =
            Frozen { terms: contract.terms.clone(), setup: attach(folder, &contract.setup)? };
        let entry = Entry::Started { folder: workspace.into(), frozen, base };
        Chain::for_writing(&draft)?.append(&Stamped { at: now(), entry })?;
        fs::rename(draft, folder.join(LEDGER)).with_context(|| cannot_write(folder))?;
        Self::open(folder, None)
    }

    /// `known` is a hash that the ledger ended in at some time.
    pub fn open(folder: &Path, known: Option<&str>) -> Result<Self> {
        Self::read(folder, &Chain::for_reading(&folder.join(LEDGER))?, known)
    }

    fn read(folder: &Path, chain: &Chain, known: Option<&str>) -> Result<Self> {
        let (entries, head) = chain.records(known)?;
        let run = Run::from_entries(entries)
            .ok_or_else(|| Damaged::at(&folder.join(LEDGER), "is empty"))?;
        Ok(Self { folder: folder.into(), run, head })
    }

    /// Takes in what other processes have added since.
    pub fn refresh(&mut self) -> Result<()> {
        let path = self.folder.join(LEDGER);
        let chain = Chain::for_reading(&path)?;
        if chain.head()? != self.head {
            *self = Self::read(&self.folder, &chain, Some(&self.head))?;
        }
        Ok(())
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn id(&self) -> String {
        self.folder.file_name().unwrap_or_default().to_string_lossy().into()
    }

    pub fn head(&self) -> &str {
        &self.head
    }

    pub fn record(&mut self, entry: Entry) -> Result<()> {
        self.record_with(|_| Some(entry))
    }

    pub fn halt(&mut self, decision: Decision, detail: impl Into<Masked>) -> Result<()> {
        self.record(Entry::Halted { decision, detail: detail.into() })
    }

    pub fn amend(&mut self, contract: &Contract) -> Result<()> {
        let setup = attach(&self.folder, &contract.setup)?;
        self.record(Entry::Amended(Frozen { terms: contract.terms.clone(), setup }))
    }

    /// Decides the round and records it, unless the person stopped or changed the goal meanwhile.
    pub fn conclude(
        &mut self,
        held: RoundResult,
        turn: Option<String>,
        meter: Option<f64>,
    ) -> Result<()> {
        let RoundResult { mut round, evidence, traces } = held;
        let (evidence, traces) = (attach(&self.folder, &evidence)?, attach(&self.folder, &traces)?);
        let legs = self.run.legs().len();
        self.record_with(|run| {
            (run.state() == State::Running && run.legs().len() == legs).then(|| {
                let decision = run.decide(&mut round, turn.is_some(), now(), meter);
                Entry::Judged(Judged { turn, round, decision, meter, evidence, traces })
            })
        })
    }

    /// Appends what `next` makes of the run as it stands, with other writers kept out meanwhile.
    fn record_with(&mut self, next: impl FnOnce(&Run) -> Option<Entry>) -> Result<()> {
        let path = self.folder.join(LEDGER);
        let mut chain = Chain::for_writing(&path)?;
        *self = Self::read(&self.folder, &chain, Some(&self.head))?;
        if let Some(entry) = next(&self.run) {
            let stamped = Stamped { at: now(), entry };
            self.head = chain.append(&stamped)?;
            self.run.apply(stamped);
        }
        Ok(())
    }

    /// Adds to the journal. Returns its last hash, if anything was added, and its length.
    pub fn note(
        &self,
        events: &[LogEvent<Masked>],
        known: Option<&str>,
    ) -> Result<(Option<String>, usize)> {
        let path = self.folder.join(JOURNAL);
        let mut chain = Chain::for_writing(&path)?;
        // Otherwise the new last hash would vouch for a journal that was cut short.
        chain.require(known)?;
        let head = events.iter().try_fold(None, |_, event| chain.append(event).map(Some))?;
        Ok((head, chain.count()))
    }

    pub fn journal(&self, known: Option<&str>) -> Result<Vec<LogEvent>> {
        Ok(Chain::for_reading(&self.folder.join(JOURNAL))?.records(known)?.0)
    }

    pub fn contract(&self) -> Result<Contract> {
        let setup: Setup = self.attachment(&self.run.leg().frozen.setup)?;
        Ok(Contract { terms: self.run.terms().clone(), setup })
    }

    /// What the last round handed on.
    pub fn traces(&self) -> Result<Traces> {
        let first = Traces { at: self.run.started_at, ..Traces::default() };
        self.run.rounds().next_back().map_or(Ok(first), |last| self.attachment(&last.traces))
    }

    /// The changes to protected files that the person had seen when this allowance began.
    pub fn accepted(&self) -> Result<Files> {
        let earlier = self.run.rounds().rev().nth(self.run.leg().rounds.len());
        earlier
            .map_or(Ok(Files::new()), |last| Ok(self.attachment::<Traces>(&last.traces)?.protected))
    }

    pub fn snapshots(&self) -> Result<Store> {
        Ok(Store::open(&self.folder.join(SNAPSHOTS), &self.run.folder)?)
    }

    /// Removes the unmasked parts of a run that has ended. Its rounds keep their own diffs.
    pub fn tidy(&self) {
        if self.run.state() == State::Ended {
            let _ = fs::remove_dir_all(self.folder.join(SNAPSHOTS));
            for leg in self.run.legs() {
                let _ = fs::remove_file(attachment_path(&self.folder, &leg.frozen.setup));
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

    /// The whole run, with no path of this machine in it.
    pub fn recording(&self, home: &Path) -> Result<Recording> {
        let round = |judged: &Judged| {
            let (expected, evidence) =
                (judged.decision.outcome(), self.attachment(&judged.evidence)?);
            Ok(RecordedRound { expected, round: judged.round.clone(), evidence })
        };
        let legs = self.run.legs().iter().map(|leg| {
            let rounds = leg.rounds.iter().map(round).collect::<Result<_>>()?;
            Ok(RecordedLeg { terms: leg.frozen.terms.clone(), after: leg.after, rounds })
        });
        let recording = Recording::new(self.run.decision().outcome(), legs.collect::<Result<_>>()?);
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

fn attachment_path(folder: &Path, hash: &str) -> PathBuf {
    folder.join(ATTACHMENTS).join(hash).with_extension("json")
}

/// Stores `value` under its hash, which keeps the ledger small and still covers it.
fn attach(folder: &Path, value: &impl Serialize) -> Result<String> {
    let bytes = serde_json::to_vec(value)?;
    let hash = judgectl_evidence::hash([&bytes]);
    let path = attachment_path(folder, &hash);
    crate::text::write(&path, bytes).with_context(|| cannot_write(folder))?;
    Ok(hash)
}
