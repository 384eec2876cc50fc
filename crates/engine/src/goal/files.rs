//! Reads a goal before any work: freezes the files that it names, and has its requirements listed.

use std::path::{Path, PathBuf};

use anyhow::Result;
use judgectl_core::goal::{is_prose, mentions};
use judgectl_evidence::Masked;
use judgectl_evidence::packet::GoalFile;
use judgectl_evidence::secrets::{Masker, is_secret_file};
use judgectl_messages::Explain;
use judgectl_sys::environment::Environment;
use judgectl_sys::text;

use super::error::GoalSetupError;
use crate::goal::contract::Contract;
use crate::judges::JudgeContext;

impl Contract {
    /// Takes in the files that the goal names with `@`. One of prose is part of the goal, and must
    /// fit. Any other that cannot be taken in is only noted.
    pub(super) fn with_files(
        mut self,
        folder: &Path,
        home: &Path,
        masker: &Masker,
    ) -> Result<Self> {
        let typed = self.terms.goal.text.clone();
        let find = |name: &str| {
            let path = name.strip_prefix("~/").map_or(folder.join(name), |rest| home.join(rest));
            path.canonicalize().ok().filter(|path| path.is_file())
        };
        let found = mentions(&typed)
            .filter_map(|names| names.into_iter().find_map(|name| Some((name, find(name)?))));
        let mut found: Vec<(&str, PathBuf)> = found.collect();
        found.sort_by_key(|(name, _)| !is_prose(name));

        for (name, path) in found {
            let (shown, whole) = (masker.mask(name), masker.mask(&path.to_string_lossy()));
            let is_secret = is_secret_file(name) || is_secret_file(&path.to_string_lossy());
            if self.terms.goal.files.iter().any(|file| file.path == whole) {
                continue;
            }
            if is_secret {
                self.terms.goal.files_left_out.push(shown);
                continue;
            }
            let mut take = || -> Result<()> {
                let (mut terms, text) = (self.terms.clone(), read(&path, masker)?);
                terms.goal.files.push(GoalFile { name: shown.clone(), path: whole.clone(), text });
                terms.check()?;
                self.terms = terms;
                Ok(())
            };
            match take() {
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

    /// Has the first judge list a document's requirements, and returns what that cost. If it
    /// fails, the whole text is one criterion.
    pub(super) async fn list_requirements(
        &mut self,
        environment: &Environment,
        masker: &Masker,
    ) -> f64 {
        let Some((prompt, judge)) = self.terms.goal.listing_prompt().zip(self.setup.judges.first())
        else {
            return 0.0;
        };
        let context = JudgeContext {
            environment,
            terms: &self.terms,
            masker,
            workspace: None,
            diff_file: None,
            pictures: &[],
        };
        let tried = judge.try_once(&prompt, &context).await;
        let mut terms = self.terms.clone();
        terms.goal.take_listing(&tried.reply.unwrap_or_default());
        if terms.check().is_ok() {
            self.terms = terms;
        }
        tried.usage.usd.unwrap_or_default()
    }
}

pub fn read(path: &Path, masker: &Masker) -> Result<Masked> {
    Ok(masker.mask(text::read(path, text::SMALL)?.trim_end()))
}
