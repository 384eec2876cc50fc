//! The last steps of setting a goal, which start programs and may cost money.

use std::path::Path;

use crate::secrets;
use judgectl_sys::environment::Environment;
use anyhow::Result;

use crate::config::Config;
use crate::goal::contract::Contract;
use crate::store::{Ledger, RunStore};
use crate::goal::request::Start;

/// Begins a run in `workspace`, and returns with it the person's own patterns that protect nothing there.
pub async fn start_goal(
    contract: Contract,
    start: &Start,
    workspace: &Path,
    config: &Config,
    environment: &Environment,
) -> Result<(Ledger, Vec<String>)> {
    let mut contract = contract.with_trials(config, environment, workspace).await;
    let usd = contract.list_requirements(environment, &secrets::masker(environment, Some(workspace))).await;
    let store = RunStore::new(environment);
    let (mut ledger, idle) =
        store.start_goal(workspace, &contract, &config.personal_protect, start)?;
    ledger.spend(usd)?;
    Ok((ledger, idle))
}
