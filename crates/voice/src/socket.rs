//! One connection to the server. It is a task of its own, so a stalled server holds nothing up.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use futures_util::{SinkExt, StreamExt};
use http::StatusCode;
use http::header::AUTHORIZATION;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::timeout;
use tokio_tungstenite::connect_async_with_config;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::{Error, Message};

use crate::conversation::{Event, Loss};
use crate::realtime::ClientEvent;
use crate::settings::Settings;

/// For connecting, and for each send.
const PATIENCE: Duration = Duration::from_secs(10);
/// Half a minute of sound, and more than the conversation keeps while it connects.
const MOST_UNSENT: usize = 3000;

/// Connects in the background. The last of its `events` is always `Disconnected`.
pub fn open(settings: Settings, events: UnboundedSender<Event>) -> UnboundedSender<ClientEvent> {
    let (sender, outgoing) = unbounded_channel();
    tokio::spawn(async move {
        let error = exchange(&settings, outgoing, &events).await.unwrap_err();
        let loss = match error.downcast_ref() {
            Some(Error::Http(response))
                if [StatusCode::UNAUTHORIZED, StatusCode::FORBIDDEN]
                    .contains(&response.status()) =>
            {
                Loss::KeyRefused
            }
            _ => Loss::Other(error.to_string()),
        };
        let _ = events.send(Event::Disconnected(loss));
    });
    sender
}

/// Runs until the connection is lost, and returns why.
async fn exchange(
    settings: &Settings,
    mut outgoing: UnboundedReceiver<ClientEvent>,
    events: &UnboundedSender<Event>,
) -> Result<std::convert::Infallible> {
    let mut request = settings.url.clone().into_client_request()?;
    if let Some(key) = &settings.key {
        request.headers_mut().insert(AUTHORIZATION, format!("Bearer {}", key.secret).parse()?);
    }
    let sends_at_once = true;
    let connecting = connect_async_with_config(request, None, sends_at_once);
    let (mut socket, _) = timeout(PATIENCE, connecting).await.context("it does not answer")??;
    events.send(Event::Connected)?;
    loop {
        tokio::select! {
            // Reading goes first: what a server says before it closes is the reason.
            biased;
            message = socket.next() => match message.context("it closed the connection")?? {
                Message::Text(text) => {
                    let event = serde_json::from_str(&text).context("it sent what is no Realtime event")?;
                    events.send(Event::Server(event))?;
                }
                Message::Close(Some(frame)) if !frame.reason.is_empty() => {
                    bail!("it closed the connection ({})", frame.reason)
                }
                Message::Close(_) => bail!("it closed the connection"),
                _ => {}
            },
            Some(event) = outgoing.recv() => {
                if outgoing.len() > MOST_UNSENT {
                    bail!("the connection is too slow for sound");
                }
                let sending = socket.send(Message::text(event.to_json().to_string()));
                timeout(PATIENCE, sending).await.context("it takes no more sound")??;
            }
        }
    }
}
