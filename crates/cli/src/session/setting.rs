//! Turns what follows `/judge` or `/judge-amend` into a frozen goal.

use anyhow::{Result, ensure};
use judgectl_core::goal::Goal;
use judgectl_core::run::Entry;
use judgectl_engine::goal::contract::{Contract, idle_patterns};
use judgectl_engine::judges::{Panel, check_accounts};
use judgectl_engine::store::Ledger;
use judgectl_engine::goal::request::{GoalRequest, Start};
use judgectl_engine::starting::start_goal;
use judgectl_snapshot::{TreeId, commit_of};

use super::connection::Connection;
use super::past_work::PastWork;
use crate::view::{Line, story};

/// A new run, and its opening lines. With no goal or with `--base`, it is of work already done.
pub async fn freeze(
    request: &mut GoalRequest,
    connection: &Connection,
) -> Result<(Ledger, Vec<Line>)> {
    let Connection { environment, folder, .. } = connection;
    let (config, masker) = (connection.project_config()?, connection.masker());
    let has_goal = !request.text.trim().is_empty() || !request.criteria.is_empty();
    let is_done = !has_goal || matches!(request.start, Start::Revision(_));
    let past = is_done.then(|| PastWork::of(connection)).transpose()?;
    if let Some(past) = past.as_ref().filter(|_| !has_goal) {
        ensure!(!past.requests.is_empty(), connection.language().nothing_asked(connection.sign()));
        request.text = Goal::text_of(&past.requests).into();
        if !matches!(request.start, Start::Revision(_)) {
            let commit = past.commit.clone().or_else(|| commit_of(folder, "HEAD"));
            request.start = commit.map_or(Start::Fresh, Start::Revision);
        }
    }

    let panel = Panel::for_goal(&config, environment)?.ready(environment).await?;
    let contract = Contract::for_goal(request, &config, &panel, &masker)?;
    let contract = contract.with_files(folder, &environment.home, &masker)?;
    let (mut ledger, idle) =
        start_goal(contract, &request.start, folder, &config, environment).await?;
    if let Some(past) = past {
        ledger.journal().append(&past.events)?;
        ledger.record(Entry::Adopted { has_base: request.start != Start::Fresh })?;
    }

    let remark = panel.remark(ledger.run.terms().language);
    let lines =
        story::beginning(&ledger.run, connection.host.agent, remark, &idle, connection.reader());
    Ok((ledger, lines))
}

/// Amends the goal, and says what changed.
pub async fn amend(
    ledger: &mut Ledger,
    request: &GoalRequest,
    connection: &Connection,
) -> Result<Vec<Line>> {
    let Connection { environment, folder, .. } = connection;
    ensure!(
        *request != GoalRequest { replaces: request.replaces, ..GoalRequest::default() },
        "say what to add to the goal, or give --criterion, --gate, --protect or a limit"
    );
    ensure!(
        request.start == Start::Usual,
        "an amended goal keeps its base; to move that, set the goal anew"
    );
    let (before, masker) = (ledger.contract()?, connection.masker());
    check_accounts(&before.setup.judges, environment).await?;

    let mut part = before.clone();
    part.terms.goal = Goal::new(masker.mask(&request.text), &[]);
    let mut part = part.with_files(folder, &environment.home, &masker)?;
    let usd = part.list_requirements(environment, &masker).await;
    let contract = before.clone().amended(part.terms.goal, request, &masker)?;
    if let Some(base) = ledger.run.base.clone().filter(|_| !request.protect.is_empty()) {
        let files = ledger.snapshots()?.paths(&TreeId(base))?;
        idle_patterns(&contract.terms, &before.terms.protect, &files)?;
    }
    ledger.amend(&contract)?;
    ledger.spend(usd)?;
    Ok(story::amendment(&before.terms, &ledger.run))
}
