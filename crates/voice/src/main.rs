//! The `judgectl-voice` program: its arguments, its startup and its exit.
//!
//! The program handles no signals, so that a signal turns the microphone off in any state.

use std::ffi::OsString;
use std::io::{
    Write, {self},
};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Parser;
use judgectl_engine::config::{Config, Project, Span, VoiceConfig};
use judgectl_engine::secrets;
use judgectl_evidence::secrets::{Masker, remask};
use judgectl_messages::{Language, describe, errors};
use judgectl_sys::environment::{Environment, own_variables};
use judgectl_sys::files;
use judgectl_voice::audio::{Audio, device, file};
use judgectl_voice::conversation::{Conversation, End, Partner, Report};
use judgectl_voice::driver::Driver;
use judgectl_voice::link::Link;
use judgectl_voice::link::session::{
    Session, {self},
};
use judgectl_voice::link::shell::Shell;
use judgectl_voice::settings::Settings;

/// The exit code when the server, a device or a file fails during the conversation.
const FAILED: u8 = 1;
/// The exit code for bad usage, config or input, which is the same as judgectl's.
const BAD_INPUT: u8 = 2;

errors! {
    enum StartError {
        VersionMismatch { own: &'static str, other: String } =>
            "judgectl-voice is version {own} and judgectl is {other}"
            "judgectl-voice のバージョンは {own} ですが、judgectl は {other} です",
            hint "Install both from the same clone." "同じクローンから両方をインストールしてください。";
        OutputIsInput { file: String } =>
            "{file} is the input, and would be overwritten" "{file} は入力ファイルのため、上書きできません",
            hint "Give --output another file." "--output に別のファイルを指定してください。";
    }
}

/// Talk to a realtime voice model, which passes your requests to an agent.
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
    /// The voice that the model speaks in [default: marin for OpenAI]
    #[arg(long, value_name = "NAME")]
    voice: Option<String>,
    /// End after this long with no speech and no work [default: 10m]
    #[arg(long, value_name = "TIME", value_parser = |text: &str| Span::try_from(text.to_owned()))]
    idle: Option<Span>,
    /// Read speech from this file instead of the microphone
    #[arg(long, value_name = "WAV")]
    input: Option<PathBuf>,
    /// Write the model's speech to this file instead of the speaker
    #[arg(long, value_name = "WAV")]
    output: Option<PathBuf>,
    /// The process id of the Claude Code session that started this program
    #[arg(long, hide = true, requires = "host_judgectl")]
    host: Option<u32>,
    /// The version of judgectl that the session uses
    #[arg(long, hide = true)]
    host_judgectl: Option<String>,
    /// Whether the session's goal is in Japanese
    #[arg(long, hide = true)]
    host_japanese: bool,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let mut language = Language::default();
    let (code, message) = talk(&arguments, &mut language)
        .await
        .unwrap_or_else(|error| (BAD_INPUT, remask(&describe(&error, language)).into()));
    // A failure to write is ignored, because the reader may have gone away.
    let _ = match (arguments.host, code) {
        _ if message.is_empty() => Ok(()),
        (Some(_), 0) => {
            session::log(&(message + &language.between_sentences() + &language.voice_then_on()))
        }
        (Some(_), _) => session::log(&language.voice_failed(&message)),
        (None, 0) => writeln!(io::stderr(), "{message}"),
        (None, _) => writeln!(io::stderr(), "{}{message}", language.error_label()),
    };
    // The mod takes any other code for a crash that has not been explained.
    ExitCode::from(if arguments.host.is_some() { 0 } else { code })
}

/// Runs the conversation, and returns the exit code and the final message. `language` is set to the
/// language that the final message or an error should be shown in.
async fn talk(arguments: &Arguments, language: &mut Language) -> Result<(u8, String)> {
    let environment = Environment::inherited()?;
    let config = Config::load(&environment, None, Project::None)?;
    *language = config
        .language
        .or(arguments.host_japanese.then_some(Language::Japanese))
        .unwrap_or_default();
    let own = env!("CARGO_PKG_VERSION");
    let other = arguments.host_judgectl.as_deref().unwrap_or(own);
    ensure!(other == own, StartError::VersionMismatch { own, other: other.into() });

    let settings = Settings::new(
        arguments.flags(),
        config.voice.unwrap_or_default(),
        &environment,
        *language,
    )?;
    let masker = masker(&settings);
    let mut audio = Audio::new(arguments.input.is_none() && arguments.output.is_none());
    // The devices are closed when the process exits. Dropping one would wait for its thread, which
    // may be stuck.
    std::mem::forget(arguments.open_sound(&audio)?);

    let driver = Driver::default();
    let server = settings.server.clone();
    let (partner, mut link): (_, Box<dyn Link>) = match arguments.host {
        Some(host) => (Partner::Session, Box::new(Session::open(host, server, driver.inbox())?)),
        None => {
            // Only shell mode masks the project's secret files here. In a session the hooks do
            // that.
            let of_project = secrets::quick_masker(&environment, &files::current_folder()?);
            let own = masker.clone();
            let mask = move |text: &str| of_project.mask(&own.mask(text));
            (Partner::Shell, Box::new(Shell::open(server, mask, driver.inbox())))
        }
    };
    let beginning = language.voice_began(&settings.server, &settings.idle_time());
    link.report(Report::Notice(masker.mask(&beginning)), *language)?;

    let mut conversation = Conversation::new(settings.clone(), partner, config.language, masker);
    let end = driver.run(&mut conversation, &settings, &mut audio, &mut *link).await;
    *language = conversation.language();
    Ok(match end {
        End::Finished => (0, String::new()),
        End::Idle => (0, language.voice_idle(&settings.idle_time())),
        End::Failed(message) => (FAILED, message.into()),
    })
}

/// Returns a masker for the secrets in the environment variables, and for the voice server's API
/// key whatever its variable is called.
fn masker(settings: &Settings) -> Masker {
    let text = |text: OsString| text.to_string_lossy().into_owned();
    let variables = own_variables().into_iter().map(|(name, value)| (text(name), text(value)));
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

    /// Opens the microphone and the speaker, or the files that replace them. A device works until
    /// its returned stream is dropped.
    fn open_sound(&self, audio: &Audio) -> Result<Vec<cpal::Stream>> {
        if let (Some(input), Some(output)) = (&self.input, &self.output) {
            let is_same =
                input.canonicalize().is_ok_and(|input| output.canonicalize().ok() == Some(input));
            ensure!(!is_same, StartError::OutputIsInput { file: output.display().to_string() });
        }
        let mut devices = Vec::new();
        match &self.input {
            Some(path) => file::microphone(path, audio.port())?,
            None => devices.push(device::microphone(audio.port())?),
        }
        match &self.output {
            Some(path) => file::speaker(path, audio.port())?,
            None => devices.push(device::speaker(audio.port())?),
        }
        Ok(devices)
    }
}
