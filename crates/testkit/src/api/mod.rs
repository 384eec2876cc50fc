//! A model API on loopback that speaks Anthropic Messages, OpenAI Responses and Chat Completions.

mod anthropic;
mod chat;
pub(crate) mod fault;
mod http;
mod openai;
pub(crate) mod request;
pub(crate) mod response;
pub(crate) mod script;

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::json;

use self::fault::Fault;
use self::http::{Incoming, Outgoing};
use self::request::{CHAT_PATH, Request, Role, vertex_model};
use self::response::{Response, say};

/// A running mock model API server, which records every request. It stops listening when dropped.
pub struct Api {
    address: SocketAddr,
    server: Option<Arc<Server>>,
}

struct Server {
    respond: Box<dyn Fn(&Request) -> Response + Send + Sync>,
    requests: Mutex<Vec<Arc<Request>>>,
}

impl Api {
    /// Starts a mock model API server on loopback. It answers [side requests](Role::Side) itself
    /// and all others with `respond`, in parallel.
    pub fn start(respond: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("a loopback port");
        let address = listener.local_addr().expect("the listener's address");
        let server = Arc::new(Server { respond: Box::new(respond), requests: Mutex::default() });
        let weak = Arc::downgrade(&server);
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let Some(server) = weak.upgrade() else { break };
                // An error here is a host hanging up, which tests cause on purpose.
                thread::spawn(move || server.serve(&stream).ok());
            }
        });
        Self { address, server: Some(server) }
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Returns every request that the mock model API has received so far, oldest first.
    pub fn all_requests(&self) -> Vec<Arc<Request>> {
        self.server.iter().flat_map(|server| server.requests.lock().unwrap().clone()).collect()
    }

    /// Returns the model requests that `role` has made, including those that follow a tool call and
    /// the host's own retries.
    pub fn requests(&self, role: Role) -> Vec<Arc<Request>> {
        self.all_requests().into_iter().filter(|request| request.role == role).collect()
    }

    /// The request that opened each [turn](Request::turn) of one role.
    pub fn turns(&self, role: Role) -> Vec<Arc<Request>> {
        self.requests(role).into_iter().filter(|request| request.opens_turn).collect()
    }

    /// The prompt that opened each of the agent's turns.
    pub fn prompts(&self) -> Vec<String> {
        self.turns(Role::Agent).iter().map(|request| request.prompt()).collect()
    }
}

impl Drop for Api {
    fn drop(&mut self) {
        // The listener notices that the server is gone at its next connection.
        self.server = None;
        TcpStream::connect(self.address).ok();
    }
}

impl Server {
    fn serve(&self, stream: &TcpStream) -> io::Result<()> {
        let incoming = Incoming::read(stream)?;
        let outgoing = match incoming.path.as_str() {
            "/v1/messages" => self.answer(incoming, anthropic::render),
            path if vertex_model(path).is_some() => self.answer(incoming, anthropic::render),
            "/v1/responses" => self.answer(incoming, openai::render),
            path if path.ends_with(CHAT_PATH) => self.answer(incoming, chat::render),
            "/v1/messages/count_tokens" => Outgoing::json(200, json!({"input_tokens": 1000})),
            _ => Outgoing::json(404, json!({})),
        };
        outgoing.write(stream)
    }

    fn answer(&self, incoming: Incoming, render: fn(&Request, &Response) -> Outgoing) -> Outgoing {
        let request = self.record(Request::parse(incoming));
        let response = match request.role {
            Role::Side => say("Scripted"),
            // Hosts retry a dropped connection for minutes, which would bury the panic.
            _ => catch_unwind(AssertUnwindSafe(|| (self.respond)(&request)))
                .unwrap_or_else(|_| Fault::Rejected("the test's script panicked").into()),
        };
        response.wait();
        render(&request, &response)
    }

    fn record(&self, mut request: Request) -> Arc<Request> {
        let mut requests = self.requests.lock().unwrap();
        request.place_after(&requests);
        let request = Arc::new(request);
        requests.push(request.clone());
        request
    }
}
