//! The voice's settings: which server to connect to, and with which key.

use std::time::Duration;

use anyhow::{Result, ensure};
use http::Uri;
use hyper_util::client::proxy::matcher::Intercept;
use judgectl_engine::config::VoiceConfig;
use judgectl_engine::network::{Key, OPENAI_HOST, OPENAI_KEY_VARIABLE, is_loopback, proxy_for};
use judgectl_messages::{Explain, Language};
use judgectl_sys::environment::Environment;

use crate::error::SettingsError;

const OPENAI_URL: &str = "wss://api.openai.com/v1/realtime";
const OPENAI_VOICE: &str = "marin";
const MODEL: &str = "gpt-realtime-2.1";
const TRANSCRIPTION_MODEL: &str = "gpt-transcribe";
const IDLE: Duration = Duration::from_secs(10 * 60);

#[derive(Clone)]
pub struct Settings {
    pub url: Uri,
    /// The server's name as the person sees it. It omits the URL's path and query, which may hold a
    /// secret.
    pub server: String,
    pub key: Option<Key>,
    pub proxy: Option<Intercept>,
    pub transcription_model: String,
    pub voice: Option<String>,
    pub idle: Duration,
}

impl Settings {
    /// Builds the voice settings, with the command-line `flags` overriding the file's `config`.
    pub fn new(
        flags: VoiceConfig,
        config: VoiceConfig,
        environment: &Environment,
        language: Language,
    ) -> Result<Self> {
        let configured_url = config.url.as_deref().unwrap_or(OPENAI_URL);
        let typed_url = flags.url.as_deref().unwrap_or(configured_url);
        let model = flags.model.or(config.model).unwrap_or(MODEL.into());
        let url = parse_url(typed_url, &model).explain(|| SettingsError::InvalidUrl)?;

        let is_encrypted = url.scheme_str() == Some("wss");
        let is_openai = url.host().is_some_and(|host| host.eq_ignore_ascii_case(OPENAI_HOST));
        let is_private = is_encrypted || url.host().is_some_and(is_loopback);
        let name = url.authority().map(ToString::to_string).unwrap_or_default();
        let server = if is_private { name } else { language.voice_unencrypted(&name) };

        // The configured key is meant for the configured server, and not for one that a flag names.
        let key_name = flags
            .key_env
            .or(config.key_env.filter(|_| typed_url == configured_url))
            .or(is_openai.then(|| OPENAI_KEY_VARIABLE.into()));
        ensure!(is_private || key_name.is_none(), SettingsError::KeyUnencrypted { server });
        Ok(Self {
            proxy: proxy_for(&http_address(&url)?, environment)?,
            url,
            server,
            key: key_name.map(|name| Key::read(&name, environment)).transpose()?,
            transcription_model: config.transcription_model.unwrap_or(TRANSCRIPTION_MODEL.into()),
            voice: flags.voice.or(config.voice).or(is_openai.then(|| OPENAI_VOICE.into())),
            idle: flags.idle.or(config.idle).map_or(IDLE, |span| span.0),
        })
    }

    pub fn idle_time(&self) -> String {
        humantime::format_duration(self.idle).to_string()
    }
}

/// Parses a WebSocket URL, and adds `model` to its query unless it already names one. Returns
/// `None` for another scheme, or for a URL with credentials.
fn parse_url(text: &str, model: &str) -> Option<Uri> {
    let url: Uri = text.trim().parse().ok()?;
    let scheme = url.scheme_str()?;
    let authority = url.authority()?;
    if !["ws", "wss"].contains(&scheme) || authority.as_str().contains('@') {
        return None;
    }
    let query = match url.query() {
        Some(query) if query.split('&').any(|pair| pair.starts_with("model=")) => query.into(),
        Some(query) => format!("{query}&model={model}"),
        None => format!("model={model}"),
    };
    format!("{scheme}://{authority}{}?{query}", url.path()).parse().ok()
}

/// Returns the `http` or `https` address of the server behind a WebSocket `url`.
pub fn http_address(url: &Uri) -> Result<Uri> {
    let (scheme, usual_port) =
        if url.scheme_str() == Some("wss") { ("https", 443) } else { ("http", 80) };
    let host = url.host().unwrap_or_default();
    Ok(format!("{scheme}://{host}:{}", url.port_u16().unwrap_or(usual_port)).parse()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Builds settings from `flags` and `config`, each a URL and the name of the environment
    /// variable that holds the API key, with "" for unset.
    fn settings(flags: [&str; 2], config: [&str; 2]) -> Result<Settings> {
        let table = |texts: [&str; 2]| {
            let [url, key_env] = texts.map(|text| (!text.is_empty()).then(|| text.to_owned()));
            VoiceConfig { url, key_env, ..VoiceConfig::default() }
        };
        let variables = [("OPENAI_API_KEY", "openai\r\n"), ("OWN", "own"), ("WIDE", "ｋｅｙ")];
        let environment = Environment::default().only(&[], &variables);
        Settings::new(table(flags), table(config), &environment, Language::English)
    }

    #[test]
    fn a_key_goes_only_where_it_was_meant_to() {
        for (flags, config, key) in [
            (["", ""], ["", ""], Some("openai")),
            (["", ""], ["", "OWN"], Some("own")),
            (["wss://a.example", ""], ["", ""], None),
            (["wss://a.example", ""], ["", "OWN"], None),
            (["wss://a.example", ""], ["wss://b.example", "OWN"], None),
            (["wss://api.openai.com.a.example", ""], ["", ""], None),
            (["ws://127.0.0.1:1", ""], ["", ""], None),
            (["", ""], ["wss://b.example", "OWN"], Some("own")),
            (["ws://[::1]:1", "OPENAI_API_KEY"], ["", ""], Some("openai")),
        ] {
            let sent = settings(flags, config).unwrap().key.map(|key| key.secret);
            assert_eq!(sent.as_deref(), key, "{flags:?} {config:?}");
        }
    }

    #[test]
    fn what_is_unsafe_or_wrong_is_refused_with_no_secret_repeated() {
        for (flags, message) in [
            (["ws://api.openai.com/v1/realtime", ""], "would go to api.openai.com (not encrypted)"),
            (["ws://localhost.a.example", "OWN"], "Use a wss:// URL"),
            (["https://a.example", ""], "must begin with wss://"),
            (["wss://me:hunter2@a.example", ""], "hold no password"),
            (["", "UNSET"], "there is no key in UNSET"),
            (["", "WIDE"], "Copy the key again"),
            (["", "sk-hunter2"], "the name of a variable"),
        ] {
            let error = settings(flags, ["", ""]).err().unwrap();
            let error = judgectl_messages::describe(&error, Language::English);
            assert!(error.contains(message) && !error.contains("hunter2"), "{error}");
        }
    }

    #[test]
    fn the_url_names_one_model() {
        for (typed, used) in [
            ("", "wss://api.openai.com/v1/realtime?model=gpt-realtime-2.1"),
            ("ws://localhost:1", "ws://localhost:1/?model=gpt-realtime-2.1"),
            ("wss://a.example/r?v=1", "wss://a.example/r?v=1&model=gpt-realtime-2.1"),
            ("wss://a.example/r?model=m", "wss://a.example/r?model=m"),
        ] {
            assert_eq!(settings([typed, ""], ["", ""]).unwrap().url, used);
        }
    }
}
