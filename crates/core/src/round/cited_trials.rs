//! Remembers the trials that each judge has cited, so that later rounds can run them again.

use std::collections::BTreeMap;

use judgectl_evidence::check::Script;
use judgectl_evidence::secrets::Masker;
use judgectl_evidence::trial::{Trial, TrialId, TrialRun};
use serde::{Deserialize, Serialize};

use super::record::Answer;
use crate::goal::terms::Terms;
use crate::judge::reply::Verdict;

/// The maximum number of one judge's earlier trials that run again in a round.
const MAX_REPEATED: usize = 10;

/// The trials of all judges that a round passes on to the next, by the name of the panel's judge.
/// A standby shares the trials of the judge whose place it takes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CitedTrials(BTreeMap<String, JudgeTrials>);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct JudgeTrials {
    /// The id of the judge's latest trial, whether it was cited or not.
    last_id: TrialId,
    cited: Vec<CitedTrial>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct CitedTrial {
    id: TrialId,
    /// The script as it was written, unmasked.
    script: String,
    /// The trial's result on the files from before the work, which do not change.
    before: Option<TrialRun>,
    /// Whether the judge's last verdict was an NG that cited this trial's failure.
    is_counterexample: bool,
    /// Whether the trial has sent the agent back without a judge. It may do that only once, because
    /// a judge's script can be wrong.
    has_sent_back: bool,
}

impl CitedTrial {
    fn to_trial(&self, masker: &Masker) -> Trial {
        let script = Script::new(&self.script, masker);
        Trial { id: self.id, script, before: self.before.clone(), ..Trial::default() }
    }
}

impl CitedTrials {
    pub fn last_id(&self, judge: &str) -> TrialId {
        self.0.get(judge).map(|trials| trials.last_id).unwrap_or_default()
    }

    /// Returns the trials to run again for `judge`, without a result on the present files.
    pub fn to_repeat(&self, judge: &str, masker: &Masker) -> Vec<Trial> {
        self.of(judge).map(|cited| cited.to_trial(masker)).collect()
    }

    /// Returns the counterexamples of `judge` that may still send the agent back without a judge.
    pub fn counterexamples(&self, judge: &str, masker: &Masker) -> Vec<Trial> {
        let unspent =
            self.of(judge).filter(|cited| cited.is_counterexample && !cited.has_sent_back);
        unspent.map(|cited| cited.to_trial(masker)).collect()
    }

    fn of(&self, judge: &str) -> impl Iterator<Item = &CitedTrial> {
        self.0.get(judge).into_iter().flat_map(|trials| &trials.cited)
    }

    pub fn note_sent_back(&mut self, judge: &str, id: TrialId) {
        let cited = self.0.get_mut(judge).into_iter().flat_map(|trials| &mut trials.cited);
        cited.filter(|cited| cited.id == id).for_each(|cited| cited.has_sent_back = true);
    }

    /// Updates, from a judge's `answer`, which trials later rounds run again. A trial is kept if
    /// the answer cites it, or if it was cited before and passes. One that fails and is no longer
    /// cited has been given up by its judge.
    pub fn note_answer(&mut self, answer: &Answer, terms: &Terms) {
        let Some(last_id) = answer.trials.iter().map(|trial| trial.id).max() else { return };
        let known = self.0.entry(answer.seat().clone()).or_default();
        known.last_id = known.last_id.max(last_id);
        if answer.opinion(terms).verdict == Verdict::Error {
            return;
        }
        let cited_now = answer.cited_trials(terms);
        let counterexamples = answer.counterexamples(terms);
        let kept = answer.trials.iter().filter_map(|trial| {
            let earlier = known.cited.iter().find(|cited| cited.id == trial.id);
            let is_kept = cited_now.contains(&trial) || earlier.is_some() && !trial.fails();
            is_kept.then(|| CitedTrial {
                id: trial.id,
                script: trial.script.exact().to_owned(),
                before: trial.before.clone().filter(|run| run.exit.is_some()),
                is_counterexample: counterexamples.contains(&trial),
                has_sent_back: earlier.is_some_and(|cited| cited.has_sent_back),
            })
        });
        let mut kept: Vec<_> = kept.collect();
        kept.drain(..kept.len().saturating_sub(MAX_REPEATED));
        known.cited = kept;
    }
}
