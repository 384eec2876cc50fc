//! Uses any program as a judge. It reads the packet on standard input, and prints its reply on
//! standard output.

use std::io;
use std::path::Path;

use anyhow::Result;
use async_trait::async_trait;
use judgectl_core::judge::Usage;
use judgectl_sys::environment::Environment;

use super::{Judge, JudgeContext, JudgeProgram, NewProgram, Readiness, Response};

pub struct Command;

#[async_trait(?Send)]
impl JudgeProgram for Command {
    async fn check(&self, judge: &Judge, _: &Environment) -> Result<Readiness> {
        Ok(Readiness {
            version: None,
            vendor: judge.usual_vendor(),
            has_one_model: false,
            native: None,
        })
    }

    async fn ask(
        &self,
        judge: &Judge,
        program: &NewProgram<'_>,
        context: &JudgeContext<'_>,
    ) -> io::Result<Response> {
        let workspace = context.workspace.unwrap_or(Path::new(""));
        let diff_file = context.diff_file.unwrap_or(Path::new(""));
        let program = program().env("JUDGECTL_WORKSPACE", workspace);
        let program = program.env("JUDGECTL_DIFF", diff_file).stop_flood();
        let pictures = context.pictures.first().and_then(|picture| picture.file.parent());
        let program = program.env("JUDGECTL_PICTURES", pictures.unwrap_or(Path::new("")));
        let finished = program.run(judge.timeout).await?;
        Ok(if finished.ending.is_success() {
            Response { reply: Ok(finished.stdout), usage: Usage::default() }
        } else if finished.stderr.trim().is_empty() {
            Response::of_failed(finished.ending, &finished.stdout)
        } else {
            Response::of_failed(finished.ending, &finished.stderr)
        })
    }
}
