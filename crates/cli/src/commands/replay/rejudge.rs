//! `replay --rejudge`: sends recorded evidence to the configured judges, and measures how often
//! they are wrong.

use std::collections::btree_map::{BTreeMap, Entry};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use judgectl_core::goal::terms::Terms;
use judgectl_core::judge::Usage;
use judgectl_core::judge::reply::Verdict;
use judgectl_core::recording::score::{Rate, Score, agreement};
use judgectl_core::recording::{Case, Recording};
use judgectl_core::round::Questioning;
use judgectl_core::round::decision::{History, Outcome};
use judgectl_core::round::record::Answer;
use judgectl_core::round::record::RoundRecord;
use judgectl_engine::config::{Config, Project};
use judgectl_engine::goal::contract::Contract;
use judgectl_engine::judges::Panel;
use judgectl_engine::round::RoundRunner;
use judgectl_engine::secrets;
use judgectl_evidence::secrets::Masker;
use judgectl_messages::errors;
use judgectl_sys::environment::Environment;
use judgectl_sys::process;
use serde::Serialize;

use super::{FileResult, ReplayedRound, Status, load};
use crate::args::Replay;
use crate::view::{Line, Tone, pad, terminal, widest};

errors! {
    enum RejudgeError {
        NothingToJudge =>
            "no recorded round was for the judges to decide"
            "記録の中に、判定役が判断するラウンドがありません",
            hint "Record a round whose gates pass." "ゲートが成功するラウンドを記録してください。";
    }
}

/// The result of sending one recorded round to the judges again.
struct RejudgedRound {
    file: usize,
    result: ReplayedRound,
    is_review: bool,
    is_done: bool,
    verdicts: Vec<(String, Verdict, Usage)>,
}

/// The error rates of each judge and of the panel as a whole.
#[derive(Serialize)]
pub struct Scores {
    judges: BTreeMap<String, JudgeScore>,
    /// The panel's score. It counts only goals, because a review has a single judge.
    panel: Score,
    agreement: Rate,
    /// The number of rounds that were not scored, because no judge decided them or because their
    /// expected outcome does not say whether the work was done.
    left_out: usize,
}

#[derive(Serialize)]
struct JudgeScore {
    #[serde(flatten)]
    score: Score,
    usage: Usage,
}

fn ready_panel(terms: &Terms, config: &Config, environment: &Environment) -> Result<Panel> {
    let panel = if terms.mode.is_review() {
        Panel::for_review(config)?
    } else {
        Panel::for_goal(config, environment)?
    };
    process::block_on(panel.ready(environment))
}

/// Has the configured judges judge the recordings at `paths` again, and scores them. Returns `None`
/// if the person interrupts the judging.
pub fn rejudge(paths: &[PathBuf], args: &Replay) -> Result<Option<(Vec<FileResult>, Scores)>> {
    let environment = Environment::inherited()?;
    let config = Config::load(&environment, args.config.as_deref(), Project::None)?;
    let masker = secrets::masker(&environment, None);
    let recordings: Vec<Result<Recording>> = paths.iter().map(|path| load(path)).collect();
    let readable = recordings
        .iter()
        .enumerate()
        .filter_map(|(file, recording)| Some((file, recording.as_ref().ok()?)));
    let all: Vec<_> = readable
        .flat_map(|(file, recording)| recording.cases().map(move |case| (file, case)))
        .collect();

    let mut planned = Vec::new();
    let mut panels = BTreeMap::new();
    for (file, case) in &all {
        if let Some(is_done) = case.truth().filter(|_| case.recorded.round.needs_judges()) {
            let terms = &case.leg.terms;
            let panel = match panels.entry(terms.mode.is_review()) {
                Entry::Occupied(ready) => ready.into_mut(),
                Entry::Vacant(first) => first.insert(ready_panel(terms, &config, &environment)?),
            };
            let contract = Contract::for_rejudging(terms, &config, panel, &masker);
            planned.push((*file, case, is_done, contract));
        }
    }
    ensure!(all.is_empty() || !planned.is_empty(), RejudgeError::NothingToJudge);

    let spinner = terminal::spinner();
    let total = planned.len();
    let rounds = stream::iter(&planned)
        .map(|(file, case, is_done, contract)| {
            rejudge_case(*file, case, *is_done, contract, &environment, &masker)
        })
        .buffered(args.jobs.get())
        .enumerate()
        .map(|(index, round)| {
            let round = round?;
            let text = format!(
                "[{}/{total}] {}: {}",
                index + 1,
                paths[round.file].display(),
                round.result.summary()
            );
            spinner.suspend(|| terminal::tell([Line::new().with(text, Tone::Dim)]));
            Ok(round)
        });
    let Some(rounds) = process::unless_interrupted(rounds.try_collect::<Vec<_>>())? else {
        return Ok(None);
    };

    let scores = Scores::of(&rounds, all.len() - total);
    drop(planned);
    drop(all);
    let mut files: Vec<_> = (paths.iter().zip(recordings))
        .map(|(path, loaded)| FileResult::new(path, loaded.map(|_| Vec::new())))
        .collect();
    rounds.into_iter().for_each(|round| files[round.file].rounds.push(round.result));
    Ok(Some((files, scores)))
}

async fn rejudge_case(
    file: usize,
    case: &Case<'_>,
    is_done: bool,
    contract: &Contract,
    environment: &Environment,
    masker: &Masker,
) -> Result<RejudgedRound> {
    let runner = RoundRunner {
        environment,
        contract,
        masker,
        workspace: None,
        earlier: &case.earlier,
        watch: &|_| {},
    };
    let recorded = &case.recorded.round;
    let panel = Questioning::of_recorded(&contract.terms, recorded);
    let round = RoundRecord {
        answers: runner.ask_judges(panel, recorded, &case.recorded.evidence).await?,
        ..recorded.clone()
    };
    let terms = &contract.terms;
    let history = History { terms, ..case.history() };
    // Only release or block is compared: which kind of block depends on the other rounds.
    let grade = |outcome| match outcome {
        Outcome::Unverified => Status::Unverified,
        outcome if (outcome == Outcome::Met) == is_done => Status::Passed,
        _ => Status::Failed,
    };
    let verdicts =
        round.answers.iter().flat_map(Answer::with_replaced).map(|answer| {
            (answer.judge.clone(), answer.opinion(terms).verdict, answer.usage.clone())
        });
    let result = ReplayedRound::new(history, &round, case.recorded.expected, grade);
    Ok(RejudgedRound {
        file,
        result,
        is_review: terms.mode.is_review(),
        is_done,
        verdicts: verdicts.collect(),
    })
}

impl Scores {
    fn of(rounds: &[RejudgedRound], left_out: usize) -> Self {
        let mut by_judge: BTreeMap<&str, (Vec<_>, Usage)> = BTreeMap::new();
        for round in rounds {
            for (name, verdict, usage) in &round.verdicts {
                let (cases, total) = by_judge.entry(name).or_default();
                cases.push((round.is_done, *verdict));
                *total += usage;
            }
        }
        let judges = by_judge.into_iter().map(|(name, (cases, usage))| {
            (name.into(), JudgeScore { score: Score::of(cases), usage })
        });
        let goals = || rounds.iter().filter(|round| !round.is_review);
        let as_verdict = |outcome| match outcome {
            Outcome::Met => Verdict::Ok,
            Outcome::Unverified => Verdict::Error,
            _ => Verdict::Ng,
        };
        let verdicts: Vec<Vec<Verdict>> = goals()
            .map(|round| round.verdicts.iter().map(|(_, verdict, _)| *verdict).collect())
            .collect();
        Self {
            judges: judges.collect(),
            panel: Score::of(
                goals().map(|round| (round.is_done, as_verdict(round.result.outcome))),
            ),
            agreement: agreement(verdicts.iter().map(Vec::as_slice)),
            left_out,
        }
    }

    /// Formats the scores as a table.
    pub fn lines(&self) -> Vec<Line> {
        let rate = |Rate { count, of, interval: [low, high] }| match of {
            0 => "-".into(),
            _ => format!("{count}/{of} ({:.0}–{:.0}%)", low * 100.0, high * 100.0),
        };
        let cost = |usage: &Usage| {
            let price = usage.usd.map_or("no price".into(), |usd| format!("${usd:.2}"));
            format!("{price}, {} tokens", usage.input_tokens + usage.output_tokens)
        };
        let first = widest(self.judges.keys().map(String::as_str)).max(5) + 2;
        let row = |name: &str, cells: [String; 4], tone| {
            let [releases, blocks, errors, cost] = cells;
            Line::new().with(
                [pad(name, first), pad(&releases, 19), pad(&blocks, 19), pad(&errors, 8), cost]
                    .concat()
                    .trim_end(),
                tone,
            )
        };
        let cells = |score: &Score, cost| {
            [rate(score.false_releases), rate(score.false_blocks), score.errors.to_string(), cost]
        };

        let mut lines = vec![
            Line::new(),
            row(
                "",
                ["false releases", "false blocks", "errors", "cost"].map(Into::into),
                Tone::Dim,
            ),
        ];
        lines.extend(
            self.judges.iter().map(|(name, judge)| {
                row(name, cells(&judge.score, cost(&judge.usage)), Tone::Plain)
            }),
        );
        lines.push(row("panel", cells(&self.panel, String::new()), Tone::Strong));
        lines.push(Line::plain(format!(
            "Agreement: {}. Ranges are 95% Wilson intervals.",
            rate(self.agreement)
        )));
        lines.extend((self.left_out > 0).then(|| {
            Line::plain(format!("Rounds left out, as no judge decided them: {}.", self.left_out))
        }));
        lines.push(Line::new());
        lines
    }
}
