//! The `judgectl-voice` program: its arguments, and its beginning and end.
//!
//! It catches no signal, so that one turns the microphone off whatever state the program is in.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Parser;
use judgectl_engine::config::{Config, Project, Span, VoiceConfig};
use judgectl_engine::secrets;
use judgectl_evidence::secrets::{Masker, remask};
use judgectl_messages::Language;
use judgectl_sys::environment::Environment;
use judgectl_sys::files;
use judgectl_voice::audio::{Audio, device, file};
use judgectl_voice::conversation::{Conversation, End, Partner, Report};
use judgectl_voice::driver::Driver;
use judgectl_voice::link::session::{self, Session};
use judgectl_voice::link::{Link, shell::Shell};
use judgectl_voice::settings::Settings;

/// The server, a device or a file failed on the way.
const FAILED: u8 = 1;
/// Bad usage, config or input, as for judgectl.
const BAD_INPUT: u8 = 2;

/// Talk to a realtime voice model, which hands your requests on.
///
/// In Claude Code, type /judge-voice on. By itself, it prints one JSON line for each request, and
/// speaks each line that it reads from standard input.
#[derive(Parser)]
#[command(name = "judgectl-voice", version)]
struct Arguments {
    /// A server that speaks OpenAI's Realtime protocol [default: OpenAI]
    #[arg(long)]
    url: Option<String>,
    /// The variable that holds that server's key [default: OPENAI_API_KEY for OpenAI, else none]
    #[arg(long, value_name = "NAME")]
    key_env: Option<String>,
    /// The realtime model [default: gpt-realtime-2.1]
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// How it sounds [default: marin for OpenAI]
    #[arg(long, value_name = "NAME")]
    voice: Option<String>,
    /// End after this long with no speech and no work [default: 10m]
    #[arg(long, value_name = "TIME", value_parser = |text: &str| Span::try_from(text.to_owned()))]
    idle: Option<Span>,
    /// Hear this file in place of the microphone
    #[arg(long, value_name = "WAV")]
    input: Option<PathBuf>,
    /// Write the model's speech to this file in place of the speaker
    #[arg(long, value_name = "WAV")]
    output: Option<PathBuf>,
    /// The process id of the host whose session this is
    #[arg(long, hide = true, requires = "host_judgectl")]
    host: Option<u32>,
    /// The version of judgectl in that session
    #[arg(long, hide = true)]
    host_judgectl: Option<String>,
    /// Whether that session's goal is in Japanese
    #[arg(long, hide = true)]
    host_japanese: bool,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let mut say = Language::default();
    let (code, message) = talk(&arguments, &mut say)
        .await
        .unwrap_or_else(|error| (BAD_INPUT, remask(&format!("{error:#}")).into()));
    // Nobody may be left to read it.
    let _ = match (arguments.host, code) {
        _ if message.is_empty() => Ok(()),
        (Some(_), 0) => session::log(&(message + &say.between_sentences() + &say.voice_then_on())),
        (Some(_), _) => session::log(&say.voice_stopped(&message)),
        (None, 0) => writeln!(io::stderr(), "{message}"),
        (None, _) => writeln!(io::stderr(), "error: {message}"),
    };
    // The mod takes any other code for a crash that has not been explained.
    ExitCode::from(if arguments.host.is_some() { 0 } else { code })
}

/// Returns the exit code and the last message, and leaves in `say` the language of that.
async fn talk(arguments: &Arguments, say: &mut Language) -> Result<(u8, String)> {
    let environment = Environment::inherited()?;
    let config = Config::load(&environment, None, Project::None)?;
    *say = config
        .language
        .or(arguments.host_japanese.then_some(Language::Japanese))
        .unwrap_or_default();
    let own = env!("CARGO_PKG_VERSION");
    let other = arguments.host_judgectl.as_deref().unwrap_or(own);
    ensure!(other == own, say.voice_other_version(own, other));

    let variable = |name: &str| Some(environment.var(name)?.to_string_lossy().into_owned());
    let settings =
        Settings::new(arguments.flags(), config.voice.unwrap_or_default(), variable, *say)?;
    let masker = masker(&settings);
    let mut audio = Audio::new(arguments.input.is_none() && arguments.output.is_none());
    // The end of the process closes them. Dropping one waits for its thread, which may be stuck.
    std::mem::forget(arguments.open_sound(&audio, *say)?);

    let (driver, server) = (Driver::default(), settings.server.clone());
    let (partner, mut link): (_, Box<dyn Link>) = match arguments.host {
        Some(host) => (Partner::Session, Box::new(Session::open(host, server, driver.inbox())?)),
        None => {
            // In a session it is the hooks that know the project's secret files.
            let (of_project, own) =
                (secrets::quick_masker(&environment, &files::current_folder()?), masker.clone());
            let mask = move |text: &str| of_project.mask(&own.mask(text));
            (Partner::Shell, Box::new(Shell::open(server, mask, driver.inbox())))
        }
    };
    let beginning = say.voice_began(&settings.server, &settings.idle_time());
    link.report(Report::Notice(masker.mask(&beginning)), *say)?;

    let mut conversation = Conversation::new(settings.clone(), partner, config.language, masker);
    let end = driver.run(&mut conversation, &settings, &mut audio, &mut *link).await;
    *say = conversation.language();
    Ok(match end {
        End::Finished => (0, String::new()),
        End::Idle => (0, say.voice_idle(&settings.idle_time())),
        End::Failed(message) => (FAILED, message.into()),
    })
}

/// Knows the secrets in the environment, and the key whatever its variable is called.
fn masker(settings: &Settings) -> Masker {
    let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
    let variables = judgectl_sys::environment::own_variables()
        .into_iter()
        .map(|(name, value)| (text(name), text(value)));
    let key = settings.key.iter().map(|key| ("PASSWORD".into(), key.secret.clone()));
    Masker::new(variables.chain(key), [])
}

impl Arguments {
    fn flags(&self) -> VoiceConfig {
        VoiceConfig {
            url: self.url.clone(),
            key_env: self.key_env.clone(),
            model: self.model.clone(),
            transcription_model: None,
            voice: self.voice.clone(),
            idle: self.idle,
        }
    }

    /// The devices among them work until what this returns is dropped.
    fn open_sound(&self, audio: &Audio, say: Language) -> Result<Vec<cpal::Stream>> {
        if let (Some(input), Some(output)) = (&self.input, &self.output) {
            let is_same =
                input.canonicalize().is_ok_and(|it| output.canonicalize().ok() == Some(it));
            ensure!(!is_same, say.voice_same_file(&output.to_string_lossy()));
        }
        let mut devices = Vec::new();
        match &self.input {
            Some(path) => file::microphone(path, audio.port(), say)?,
            None => devices.push(device::microphone(audio.port(), say)?),
        }
        match &self.output {
            Some(path) => file::speaker(path, audio.port(), say)?,
            None => devices.push(device::speaker(audio.port(), say)?),
        }
        Ok(devices)
    }
}
