//! Makes a project's test runners report their tests by name, and reads those reports. This crate
//! does no I/O.
//!
//! The project's own command runs unchanged, whether it is `pytest`, `npm test` or `make test`. The
//! files in `helpers` attach themselves to whichever runners that command starts. They switch on
//! each runner's machine-readable output, switch off stopping at the first failure, and limit the
//! run to a selection of tests.

mod launch;
pub mod nearest;
mod reports;

pub use self::launch::{HELPERS, Helper, LAUNCHER, selection_files};
pub use self::reports::read;
