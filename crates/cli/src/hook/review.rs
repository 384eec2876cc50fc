//! The answer review: a short run of its own for each request made outside a goal.

use anyhow::{Result, bail};
use judgectl_core::decision::Decision;
use serde_json::json;
use unicode_normalization::UnicodeNormalization;

use super::commands::answer;
use super::protocol::{Effect, Watch};
use super::{Hook, log};
use crate::view::{Line, story};
use judgectl_engine::freeze::Contract;
use judgectl_engine::judges::Panel;
use judgectl_engine::ledger::{Ledger, RunStore};

impl Hook {
    pub(super) async fn switch_review(&self, args: &str) -> Result<Effect> {
        let review = match args.nfkc().collect::<String>().trim().to_lowercase().as_str() {
            "on" => true,
            "off" => false,
            "" => self.context.watch.review,
            _ => bail!("type /judge-review on, or /judge-review off"),
        };
        let message = if review {
            let panel = Panel::for_review(&self.user_config()?)?.ready(&self.environment).await?;
            self.language().review_on(&story::seats(&panel.seats()))
        } else {
            self.language().review_off()
        };
        Effect::Memo(json!({ "reviewing": review })).emit();
        Effect::Watch(Watch { review, ..self.context.watch }).emit();
        Ok(answer([Line::plain(message)], 0))
    }

    /// A review that cannot begin holds nothing up, and says so.
    pub(super) fn begin_review(&self, request: &str) -> Option<Ledger> {
        if !self.context.watch.review || self.context.memo.drafting || request.trim().is_empty() {
            return None;
        }
        let begin = || {
            let config = self.user_config()?;
            let panel = Panel::for_review(&config)?.located(&self.environment)?;
            let contract = Contract::for_review(request, &config, &panel, &self.masker())?;
            RunStore::new(&self.environment).start(self.root(), &contract, false)
        };
        let tell = |error: &_| {
            log([Line::plain(format!("{} {error:#}", self.language().review_failed()))])
        };
        begin().inspect_err(tell).ok()
    }

    /// Ends a review whose answer is not being written now, for the person has moved on.
    pub(super) fn drop_idle_review(&self) -> Result<()> {
        let is_under_way = |review: &Ledger| {
            review.run.is_working()
                && review.run.host.as_ref().is_some_and(|host| host.pid == self.host)
        };
        let review = self.review().filter(|review| self.owner_elsewhere(review).is_none());
        if let Some(mut review) = review.filter(|review| !is_under_way(review)) {
            review.halt(Decision::Replaced, "")?;
            self.settle(&review);
        }
        Ok(())
    }
}
