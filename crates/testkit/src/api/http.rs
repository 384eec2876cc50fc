//! As much HTTP/1.1 as the hosts need: one request per connection.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::thread;
use std::time::Duration;

use serde_json::Value;

pub(super) struct Incoming {
    /// The path of the request's URL, without its query string.
    pub path: String,
    /// The request's HTTP headers, keyed by lower-case name.
    pub headers: HashMap<String, String>,
    pub body: Vec<u8>,
}

impl Incoming {
    pub fn read(stream: &TcpStream) -> io::Result<Self> {
        let mut reader = BufReader::new(stream);
        let mut lines = reader.by_ref().lines().map_while(Result::ok);
        let first = lines.next().unwrap_or_default();
        let path = first.split([' ', '?']).nth(1).ok_or(io::ErrorKind::InvalidData)?.to_owned();
        let headers: HashMap<_, _> = lines
            .map_while(|line| {
                let (name, value) = line.split_once(':')?;
                Some((name.to_ascii_lowercase(), value.trim().to_owned()))
            })
            .collect();
        let length = headers.get("content-length").and_then(|length| length.parse().ok());
        let mut body = vec![0; length.unwrap_or(0)];
        reader.read_exact(&mut body)?;
        Ok(Self { path, headers, body })
    }
}

pub(super) enum Outgoing {
    Json { status: u16, headers: Vec<(&'static str, String)>, body: Value },
    Events(Vec<Value>, Ending),
    Silence,
}

/// What the scripted API does with the connection after the last server-sent event of a response.
pub(super) enum Ending {
    Clean,
    Cut,
    Stall,
}

impl Outgoing {
    pub fn json(status: u16, body: Value) -> Self {
        Self::Json { status, headers: Vec::new(), body }
    }

    pub fn header(mut self, name: &'static str, value: impl ToString) -> Self {
        if let Self::Json { headers, .. } = &mut self {
            headers.push((name, value.to_string()));
        }
        self
    }

    pub fn write(self, mut stream: &TcpStream) -> io::Result<()> {
        stream.set_nodelay(true)?;
        match self {
            Self::Json { status, headers, body } => {
                let body = body.to_string();
                let headers: String =
                    headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
                let head = head(status, "application/json");
                write!(stream, "{head}{headers}content-length: {}\r\n\r\n{body}", body.len())
            }
            // Chunked, because only then can a client tell a cut stream from a finished one.
            Self::Events(events, ending) => {
                let head = head(200, "text/event-stream");
                let body: String = events.iter().map(chunk).collect();
                write!(stream, "{head}transfer-encoding: chunked\r\n\r\n{body}")?;
                match ending {
                    Ending::Clean => stream.write_all(b"0\r\n\r\n"),
                    Ending::Cut => {
                        // Claude Code discards whatever arrives together with the cut.
                        thread::sleep(Duration::from_millis(250));
                        Ok(())
                    }
                    Ending::Stall => wait_for_hangup(stream),
                }
            }
            Self::Silence => wait_for_hangup(stream),
        }
    }
}

fn head(status: u16, content_type: &str) -> String {
    format!("HTTP/1.1 {status} Scripted\r\nconnection: close\r\ncontent-type: {content_type}\r\n")
}

fn chunk(event: &Value) -> String {
    let name = event["type"].as_str().unwrap_or_default();
    let frame = format!("event: {name}\ndata: {event}\n\n");
    format!("{:x}\r\n{frame}\r\n", frame.len())
}

fn wait_for_hangup(mut stream: &TcpStream) -> io::Result<()> {
    io::copy(&mut stream, &mut io::sink()).map(drop)
}
