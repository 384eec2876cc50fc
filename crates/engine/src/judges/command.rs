//! Uses any program as a judge. It reads the packet on standard input, and prints its reply on
//! standard output.

use std::io;
use std::path::Path;

use anyhow::Result;
use async_trait::async_trait;
use judgectl_core::judge::Usage;
use judgectl_sys::environment::Environment;
use judgectl_sys::files;

use super::{Judge, JudgeProgram, Readiness, Request, Response};
use crate::pictures::PictureFiles;

pub struct Command;

#[async_trait(?Send)]
impl JudgeProgram for Command {
    async fn check(&self, judge: &Judge, _: &Environment) -> Result<Readiness> {
        Ok(Readiness::of(judge))
    }

    async fn ask(&self, request: &Request<'_>) -> io::Result<Response> {
        let Request { judge, context, .. } = request;
        let packet = request.packet_with_tools(false);
        let pictures = PictureFiles::write(&packet.pictures)?;
        let empty = files::private_temporary_folder()?;
        let paths = [
            ("JUDGECTL_WORKSPACE", context.workspace),
            ("JUDGECTL_DIFF", context.files.map(|files| files.diff.as_path())),
            ("JUDGECTL_PICTURES", pictures.folder()),
        ];
        let program = judge.program(context.environment).in_folder(empty.path());
        let program = paths.into_iter().fold(program, |program, (name, path)| {
            program.env(name, path.unwrap_or(Path::new("")))
        });
        let program = program.input(packet.text).stop_flood();
        let finished = program.run(judge.timeout).await?;
        Ok(if finished.ending.is_success() {
            Response::new(Ok(finished.stdout), Usage::default())
        } else if finished.stderr.trim().is_empty() {
            Response::of_failed(finished.ending, &finished.stdout)
        } else {
            Response::of_failed(finished.ending, &finished.stderr)
        })
    }
}
