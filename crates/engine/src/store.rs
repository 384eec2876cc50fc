//! Stores runs on disk, under `STATE/runs/WORKSPACE/RUN`. `docs/architecture.md` lists the files.

mod chain;
pub mod checkpoints;
mod error;
mod journal;
pub mod kept;
mod layout;
mod ledger;
pub mod restore;
mod retention;
mod runs;

pub(crate) use self::error::cannot_write;
pub use self::error::{StoreError, is_damage};
pub use self::layout::PROGRESS;
pub use self::ledger::Ledger;
pub use self::runs::{RunDraft, RunStore, is_old};
