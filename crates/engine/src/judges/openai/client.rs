//! Sends requests to one Chat Completions server, and to no other address.
//!
//! The messages stay JSON, because servers add fields that they want back, such as Gemini's thought
//! signatures. OpenAI's client libraries drop those, and the headers that say when a limit resets.

use anyhow::Result;
use judgectl_core::judge::Failure;
use judgectl_messages::{Explain, UserError};
use judgectl_sys::environment::Environment;
use reqwest::redirect::Policy;
use reqwest::{Proxy, Url};
use serde_json::Value;

use super::Server;
use super::completion::Completion;
use super::error::ServerError;
use super::failure::Rejection;
use crate::clock;
use crate::network::{Key, proxy_for};

/// The size after which the rest of a response is not read.
const MAX_RESPONSE_BYTES: usize = 8 << 20;

pub struct Client {
    http: reqwest::Client,
    url: Url,
    key: Option<Key>,
}

impl Client {
    pub fn new(server: &Server, environment: &Environment) -> Result<Self> {
        let url = server.url.clone();
        // This fails only if the other judge has already done it.
        #[allow(deprecated, reason = "the other provider adds minutes to a build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut builder = reqwest::Client::builder()
            .user_agent(concat!("judgectl/", env!("CARGO_PKG_VERSION")))
            .redirect(Policy::none())
            .no_proxy();
        if let Some(found) = proxy_for(&url.as_str().parse()?, environment)? {
            let proxy = Proxy::all(found.uri().to_string())?;
            let login = found.basic_auth().cloned();
            builder = builder.proxy(login.into_iter().fold(proxy, Proxy::custom_http_auth));
        } else if url.scheme() == "http" {
            // Loading the system's certificates takes longer than the rest of a round.
            builder = builder.tls_certs_only([]);
        }
        let http =
            builder.build().explain(|| ServerError::Unreachable { server: server.name() })?;
        Ok(Self { http, url, key: server.key(environment)? })
    }

    pub async fn complete(&self, request: &Value) -> Result<Completion, Rejection> {
        self.post(request).await.unwrap_or_else(|error| {
            let problem = ServerError::Unreachable { server: self.url.authority().into() };
            let error = UserError::new(problem, Some(error.without_url().into()));
            Err(Rejection::new(Failure::Transient, error))
        })
    }

    async fn post(&self, body: &Value) -> reqwest::Result<Result<Completion, Rejection>> {
        let mut request = self.http.post(self.url.clone()).json(body);
        if let Some(key) = &self.key {
            request = request.bearer_auth(&key.secret);
        }
        let mut response = request.send().await?;
        let mut bytes = Vec::new();
        while bytes.len() < MAX_RESPONSE_BYTES
            && let Some(chunk) = response.chunk().await?
        {
            bytes.extend_from_slice(&chunk);
        }
        let body = String::from_utf8_lossy(&bytes);
        let completion = Completion::parse(&body).filter(|_| response.status().is_success());
        let reject = || Rejection::of(response.status(), response.headers(), &body, clock::now());
        Ok(completion.ok_or_else(reject))
    }
}
