//! Uses a model behind any Chat Completions server as a judge. judgectl itself holds the conversation
//! and carries out the model's tool calls.

mod client;
mod completion;
mod conversation;
mod error;
mod failure;
mod file_tools;
mod tools;

use std::io;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use judgectl_core::judge::Failure;
use judgectl_messages::{Explain, describe};
use judgectl_sys::environment::Environment;
use serde::{Deserialize, Serialize};
use url::Url;

use self::client::Client;
use self::conversation::Chat;
use self::error::ServerError;
use super::{Judge, JudgeProgram, Readable, Readiness, Request, Response};
use crate::config::JudgeConfig;
use crate::network::{Key, OPENAI_HOST, OPENAI_KEY_VARIABLE};

/// The Chat Completions server that a judge's requests go to, and the environment variable that
/// holds its API key.
#[derive(Clone, Serialize, Deserialize)]
pub struct Server {
    /// The whole URL of the server's Chat Completions endpoint.
    url: Url,
    key_variable: Option<String>,
}

impl Server {
    pub fn of(config: &JudgeConfig) -> Result<Self> {
        let name = || config.name.clone();
        ensure!(config.model.is_some(), ServerError::NoModel { name: name() });
        let openai = format!("https://{OPENAI_HOST}/v1");
        let url = endpoint(config.base_url.as_ref().unwrap_or(&openai));
        let url = url.explain(|| ServerError::InvalidUrl { name: name() })?;
        let is_openai = url.scheme() == "https" && url.host_str() == Some(OPENAI_HOST);
        let key_variable = config.key_env.clone().or(is_openai.then(|| OPENAI_KEY_VARIABLE.into()));
        Ok(Self { url, key_variable })
    }

    /// Returns the server's host and port. The rest of its URL may hold a secret.
    pub fn name(&self) -> String {
        self.url.authority().into()
    }

    pub fn key(&self, environment: &Environment) -> Result<Option<Key>> {
        self.key_variable.as_ref().map(|variable| Key::read(variable, environment)).transpose()
    }
}

/// Returns the Chat Completions endpoint under `base_url`, or `None` for a scheme other than
/// HTTP(S) or a URL with credentials.
fn endpoint(base_url: &str) -> Option<Url> {
    let mut url = Url::parse(base_url).ok()?;
    if !["http", "https"].contains(&url.scheme()) || url.authority().contains('@') {
        return None;
    }
    let base = url.path().trim_end_matches('/').trim_end_matches("/chat/completions");
    url.set_path(&format!("{base}/chat/completions"));
    Some(url)
}

pub struct OpenAi;

#[async_trait(?Send)]
impl JudgeProgram for OpenAi {
    async fn check(&self, judge: &Judge, _: &Environment) -> Result<Readiness> {
        Ok(Readiness::of(judge))
    }

    async fn test_limits(&self, _: &Judge, readable: &Readable, _: &Environment) -> Result<()> {
        file_tools::self_test(readable)
    }

    async fn ask(&self, request: &Request<'_>) -> io::Result<Response> {
        let Request { judge, context, .. } = request;
        let server = judge.server.as_ref().ok_or(io::ErrorKind::InvalidInput)?;
        Ok(match Client::new(server, context.environment) {
            Ok(client) => Chat::begin(client, request).await,
            Err(error) => {
                Response::failure(Failure::Permanent, describe(&error, context.terms.language))
            }
        })
    }
}
