//! Prepares a goal before any work: freezes the files that it names, and asks a judge to list its
//! requirements.

use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use judgectl_core::goal::{is_prose, mentions};
use judgectl_evidence::Masked;
use judgectl_evidence::packet::GoalFile;
use judgectl_evidence::secrets::{Masker, is_secret_file};
use judgectl_messages::Explain;
use judgectl_snapshot::file_at;
use judgectl_sys::environment::Environment;
use judgectl_sys::text;

use super::contract::Contract;
use super::error::GoalSetupError;
use crate::judges::{Exchange, JudgeContext, Message};

impl Contract {
    /// Freezes the content of the files that the goal names with `@`.
    ///
    /// A prose file is part of the goal, so it is an error if that cannot be read or is too large.
    /// A secret file, and any other file that cannot be frozen, is only listed as left out.
    pub(super) fn with_files(
        mut self,
        folder: &Path,
        home: &Path,
        trusted_revision: Option<&str>,
        masker: &Masker,
    ) -> Result<Self> {
        let typed = self.terms.goal.text.clone();
        let committed = |name: &str, revision| {
            let is_inside = Path::new(name)
                .components()
                .all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
            is_inside.then(|| file_at(folder, revision, name).ok()).flatten()?
        };
        let find = |name: &str| {
            if let Some(revision) = trusted_revision {
                return committed(name, revision).map(|_| folder.join(name));
            }
            let path = name.strip_prefix("~/").map_or(folder.join(name), |rest| home.join(rest));
            path.canonicalize().ok().filter(|path| path.is_file())
        };
        let found = mentions(&typed)
            .filter_map(|names| names.into_iter().find_map(|name| Some((name, find(name)?))));
        let mut found: Vec<(&str, PathBuf)> = found.collect();
        found.sort_by_key(|(name, _)| !is_prose(name));

        for (name, path) in found {
            let shown = masker.mask(name);
            let full_path = masker.mask(&path.to_string_lossy());
            let is_secret = is_secret_file(name) || is_secret_file(&path.to_string_lossy());
            if self.terms.goal.files.iter().any(|file| file.path == full_path) {
                continue;
            }
            if is_secret {
                self.terms.goal.files_left_out.push(shown);
                continue;
            }
            let mut freeze = || -> Result<()> {
                let text = match trusted_revision.and_then(|revision| committed(name, revision)) {
                    Some(bytes) => masker.mask(text::decode(&bytes)?.trim_end()),
                    None => read(&path, masker)?,
                };
                let mut terms = self.terms.clone();
                terms.goal.files.push(GoalFile {
                    name: shown.clone(),
                    path: full_path.clone(),
                    text,
                });
                terms.check()?;
                self.terms = terms;
                Ok(())
            };
            match freeze() {
                Err(error) if is_prose(name) => {
                    return Err(error)
                        .explain(|| GoalSetupError::CannotFreeze { name: name.into() });
                }
                Err(_) => self.terms.goal.files_left_out.push(shown),
                Ok(()) => {}
            }
        }
        Ok(self)
    }

    /// Asks the first judge to list the requirements of a goal that is a document, and returns the
    /// cost in US dollars. If the judge fails, the whole text stays one criterion.
    pub(super) async fn list_requirements(
        &mut self,
        environment: &Environment,
        masker: &Masker,
    ) -> f64 {
        let Some((prompt, judge)) = self.terms.goal.listing_prompt().zip(self.setup.judges.first())
        else {
            return 0.0;
        };
        let context = JudgeContext::without_tools(environment, &self.terms, masker);
        let message = |_: Option<&_>| Message { text: prompt.clone(), pictures: Vec::new() };
        let mut exchange = Exchange::with(judge);
        let tried = exchange.ask(&message, Message::default(), context).await;
        exchange.end().await;
        let mut terms = self.terms.clone();
        terms.goal.apply_listing(&tried.reply.unwrap_or_default());
        if terms.check().is_ok() {
            self.terms = terms;
        }
        tried.usage.usd.unwrap_or_default()
    }
}

/// Reads a file that a goal names, with its secrets masked.
pub fn read(path: &Path, masker: &Masker) -> Result<Masked> {
    Ok(masker.mask(text::read(path, text::SMALL)?.trim_end()))
}
