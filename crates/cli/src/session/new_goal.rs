//! Turns the arguments of `/judge` into a frozen goal.

use anyhow::{Result, ensure};
use judgectl_core::goal::Goal;
use judgectl_engine::goal::request::{GoalRequest, Start};
use judgectl_engine::goal::{GoalContext, GoalDraft, StartedGoal};
use judgectl_engine::judges::Panel;
use judgectl_engine::store::Ledger;
use judgectl_messages::errors;
use judgectl_snapshot::commit_of;

use super::connection::Connection;
use super::past_work::PastWork;
use crate::view::{Line, terms};

errors! {
    enum NewGoalError {
        NothingAsked { prefix: char } =>
            "nothing has been asked in this session yet" "このセッションにはまだ依頼がありません",
            hint "Say what must be true, as in {prefix}judge <goal>."
                "{prefix}judge <ゴール> の形で、達成すべきことを書いてください。";
    }
}

/// Starts a run for `request`, and returns its ledger and opening lines. If the request has no goal
/// or has `--base`, the run judges the work that the session has already done.
pub async fn freeze(
    request: &mut GoalRequest,
    connection: &Connection,
) -> Result<(Ledger, Vec<Line>)> {
    let Connection { environment, folder, .. } = connection;
    let config = connection.project_config()?;
    let masker = connection.masker();
    let has_goal = !request.text.trim().is_empty() || !request.criteria.is_empty();
    let is_done = !has_goal || matches!(request.start, Start::Revision(_));
    let past = is_done.then(|| PastWork::of(connection)).transpose()?;
    if let Some(past) = past.as_ref().filter(|_| !has_goal) {
        ensure!(
            !past.requests.is_empty(),
            NewGoalError::NothingAsked { prefix: connection.command_prefix() }
        );
        request.text = Goal::text_of(&past.requests).into();
        if !matches!(request.start, Start::Revision(_)) {
            let commit = past.commit.clone().or_else(|| commit_of(folder, "HEAD"));
            request.start = commit.map_or(Start::Fresh, Start::Revision);
        }
    }

    let panel = Panel::for_goal(&config, environment)?.ready(environment).await?;
    let context =
        GoalContext { environment, config: &config, panel: &panel, masker: &masker, folder };
    let prior_work = past.as_ref().map(|past| past.events.as_slice());
    let StartedGoal { ledger, notices } =
        GoalDraft::read(request, context)?.start(folder, &request.start, prior_work).await?;

    let remark = panel.remark(ledger.run.terms().language);
    let lines =
        terms::beginning(&ledger.run, connection.host.agent, remark, &notices, connection.reader());
    Ok((ledger, lines))
}
