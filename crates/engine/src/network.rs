//! What the judges' and the voice's connections share: their keys, and the person's proxies.

use std::net::IpAddr;

use anyhow::{Result, ensure};
use http::Uri;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use judgectl_messages::{Explain, errors};
use judgectl_sys::environment::Environment;

/// The host name of OpenAI's API. It is the only server that is sent an API key although the config
/// names no environment variable for it.
pub const OPENAI_HOST: &str = "api.openai.com";
pub const OPENAI_KEY_VARIABLE: &str = "OPENAI_API_KEY";

errors! {
    enum NetworkError {
        InvalidKeyName =>
            "key_env takes the name of a variable, and not the key itself"
            "key_env に指定するのは、キーそのものではなく変数名です",
            hint "Put the key in a variable such as MY_KEY, and give that name."
            "キーを MY_KEY などの変数に入れ、その名前を指定してください。";
        NoKey { variable: String } =>
            "there is no key in {variable}"
            "{variable} にキーがありません",
            hint "Export it in your shell, and start again."
            "シェルで export してから、起動し直してください。";
        InvalidKey { variable: String } =>
            "{variable} holds characters that are not valid in an API key"
            "{variable} に、キーには使えない文字が含まれています",
            hint "Copy the key again."
            "キーをコピーし直してください。";
        InvalidProxy =>
            "HTTPS_PROXY, HTTP_PROXY or ALL_PROXY holds no valid address"
            "HTTPS_PROXY、HTTP_PROXY、ALL_PROXY のいずれかに、無効なアドレスが設定されています",
            hint "Write it like http://proxy.example.com:8080, or unset it."
            "http://proxy.example.com:8080 のように書くか、設定を解除してください。";
    }
}

/// A server's API key. It implements neither `Debug` nor `Display`, so that it cannot be printed by
/// accident.
#[derive(Clone)]
pub struct Key {
    pub variable: String,
    pub secret: String,
}

impl Key {
    pub fn read(variable: &str, environment: &Environment) -> Result<Self> {
        let is_name =
            variable.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
        let value = environment.var(variable).unwrap_or_default().to_string_lossy();
        let secret = value.trim();
        let variable = variable.to_owned();
        // A text that does not look like a variable's name may be the key itself, so it is not
        // printed.
        ensure!(is_name || !secret.is_empty(), NetworkError::InvalidKeyName);
        ensure!(!secret.is_empty(), NetworkError::NoKey { variable });
        ensure!(
            secret.chars().all(|c| c.is_ascii_graphic()),
            NetworkError::InvalidKey { variable }
        );
        Ok(Self { variable, secret: secret.into() })
    }
}

pub fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host == "localhost" || address.is_ok_and(|address| address.is_loopback())
}

/// Returns the proxy that the person's environment variables name for an `http` or `https` URL. A
/// server on this machine needs none.
///
/// The variables are not this process's own, because a project's settings can add to those.
pub fn proxy_for(url: &Uri, environment: &Environment) -> Result<Option<Intercept>> {
    if url.host().is_some_and(is_loopback) {
        return Ok(None);
    }
    let value = |name: &str| {
        let value = environment.var(name).or_else(|| environment.var(&name.to_uppercase()));
        value.unwrap_or_default().to_string_lossy().into_owned()
    };
    let proxies = Matcher::builder()
        .all(value("all_proxy"))
        .http(value("http_proxy"))
        .https(value("https_proxy"))
        .no(value("no_proxy"));
    Ok(proxies.build_strict().ok().explain(|| NetworkError::InvalidProxy)?.intercept(url))
}
