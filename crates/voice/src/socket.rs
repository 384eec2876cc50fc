//! One WebSocket connection to the server. It runs as its own task, so a stalled server blocks
//! nothing.

use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use futures_util::{SinkExt, StreamExt};
use http::StatusCode;
use http::header::AUTHORIZATION;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use judgectl_messages::{Explain, UserError};
use tokio::net::TcpStream;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::{Error, Message};
use tokio_tungstenite::{
    MaybeTlsStream, WebSocketStream, client_async_tls, connect_async_with_config,
};
use tower_service::Service;

use crate::conversation::{Event, Loss};
use crate::error::SocketError;
use crate::realtime::ClientEvent;
use crate::settings::{Settings, http_address};

/// The timeout for connecting to the server, and for each send.
const TIMEOUT: Duration = Duration::from_secs(10);
/// The most events that may wait to be sent: half a minute of sound, which is more than the
/// conversation buffers while it connects.
const MAX_UNSENT_EVENTS: usize = 3000;

/// Connects to the server in the background, and returns the sender for outgoing events. The last
/// event that it delivers to `events` is always `Disconnected`.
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
            _ if error.is::<UserError>() => Loss::Other(error),
            // The library's messages already quote their causes, so the chain would repeat them.
            _ => Loss::Other(anyhow!(error.to_string())),
        };
        let _ = events.send(Event::Disconnected(loss));
    });
    sender
}

/// Opens the WebSocket, through a tunnel if the person has a proxy.
async fn connect(settings: &Settings) -> Result<WebSocketStream<MaybeTlsStream<TcpStream>>> {
    let mut request = settings.url.clone().into_client_request()?;
    if let Some(key) = &settings.key {
        request.headers_mut().insert(AUTHORIZATION, format!("Bearer {}", key.secret).parse()?);
    }
    let sends_at_once = true;
    let Some(proxy) = &settings.proxy else {
        return Ok(connect_async_with_config(request, None, sends_at_once).await?.0);
    };
    let mut connector = HttpConnector::new();
    connector.set_nodelay(sends_at_once);
    let tunnel = Tunnel::new(proxy.uri().clone(), connector);
    let mut tunnel = proxy.basic_auth().cloned().into_iter().fold(tunnel, Tunnel::with_auth);
    let stream = tunnel.call(http_address(&settings.url)?).await?.into_inner();
    Ok(client_async_tls(request, stream).await?.0)
}

/// Connects to the voice server and relays events in both directions until the connection is lost.
/// Returns the cause as an error.
async fn exchange(
    settings: &Settings,
    mut outgoing: UnboundedReceiver<ClientEvent>,
    events: &UnboundedSender<Event>,
) -> Result<std::convert::Infallible> {
    let mut socket =
        timeout(TIMEOUT, connect(settings)).await.ok().explain(|| SocketError::NoAnswer)??;
    events.send(Event::Connected)?;
    loop {
        tokio::select! {
            // Reading comes first, because a server's last message says why it is closing.
            biased;
            message = socket.next() => match message.explain(|| SocketError::Closed)?? {
                Message::Text(text) => {
                    let event = serde_json::from_str(&text).ok();
                     let event = event.explain(|| SocketError::NotRealtime)?;
                    events.send(Event::Server(event))?;
                }
                Message::Close(Some(frame)) if !frame.reason.is_empty() => {
                    bail!(SocketError::ClosedWithReason { reason: frame.reason.to_string() })
                }
                Message::Close(_) => bail!(SocketError::Closed),
                _ => {}
            },
            Some(event) = outgoing.recv() => {
                if outgoing.len() > MAX_UNSENT_EVENTS {
                    bail!(SocketError::TooSlow);
                }
                let sending = socket.send(Message::text(event.to_json().to_string()));
                timeout(TIMEOUT, sending).await.ok().explain(|| SocketError::SendTimedOut)??;
            }
        }
    }
}
