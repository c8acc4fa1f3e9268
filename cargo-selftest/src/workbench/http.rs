//! Who may ask. Any web page can make a browser send requests to loopback, and any local user can connect.

use std::convert::Infallible;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use http_body_util::{BodyExt, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::header::{AUTHORIZATION, HOST, ORIGIN};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use subtle::ConstantTimeEq;
use tokio::sync::oneshot;

use crate::commands::report::secret;
use crate::page;

const LARGEST_BODY: usize = 4 << 20;

pub struct Gate {
    pub port: u16,
    pub token: String,
    /// Each request's body, and where its answer goes.
    pub jobs: mpsc::Sender<(Bytes, oneshot::Sender<String>)>,
}

type Refusal = (StatusCode, &'static str);

pub fn serve(listener: std::net::TcpListener, gate: Gate) -> std::io::Result<()> {
    listener.set_nonblocking(true)?;
    let gate = Arc::new(gate);
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?
        .block_on(async {
            let listener = tokio::net::TcpListener::from_std(listener)?;
            loop {
                let Ok((stream, _)) = listener.accept().await else {
                    // It is out of descriptors, for now.
                    tokio::time::sleep(Duration::from_millis(100)).await;
                    continue;
                };
                let gate = Arc::clone(&gate);
                let service = service_fn(move |request| respond(Arc::clone(&gate), request));
                tokio::spawn(
                    http1::Builder::new()
                        .timer(TokioTimer::new())
                        .serve_connection(TokioIo::new(stream), service),
                );
            }
        })
}

async fn respond(
    gate: Arc<Gate>,
    request: Request<Incoming>,
) -> Result<Response<String>, Infallible> {
    let (status, kind, body) = match gate.answer(request).await {
        Ok((kind, body)) => (StatusCode::OK, kind, body),
        Err((status, why)) => (status, "text/plain", format!("{why}\n")),
    };
    let response = Response::builder()
        .status(status)
        .header("Content-Type", format!("{kind}; charset=utf-8"))
        .header("Cache-Control", "no-store")
        .header("X-Content-Type-Options", "nosniff")
        .header("Content-Security-Policy", "frame-ancestors 'none'")
        .header("Cross-Origin-Resource-Policy", "same-origin");
    Ok(response.body(body).expect("the headers are valid"))
}

impl Gate {
    async fn answer(&self, request: Request<Incoming>) -> Result<(&'static str, String), Refusal> {
        let header = |name| {
            request
                .headers()
                .get(name)
                .map(|value| value.to_str().unwrap_or_default())
        };
        // Another name that leads here would make its pages our own origin.
        let host = header(HOST).filter(|host| {
            ["127.0.0.1", "localhost"]
                .iter()
                .any(|name| *host == format!("{name}:{}", self.port))
        });
        let host = host.ok_or((
            StatusCode::FORBIDDEN,
            "The workbench answers only as 127.0.0.1 or localhost, on its own port.",
        ))?;
        if header(ORIGIN).is_some_and(|origin| origin != format!("http://{host}")) {
            return Err((
                StatusCode::FORBIDDEN,
                "The workbench answers only its own page.",
            ));
        }
        let token = match *request.method() {
            Method::GET => request
                .uri()
                .query()
                .and_then(|query| query.strip_prefix("token=")),
            _ => header(AUTHORIZATION).and_then(|value| value.strip_prefix("Bearer ")),
        };
        let token = token.unwrap_or_default().as_bytes();
        if !bool::from(token.ct_eq(self.token.as_bytes())) {
            return Err((
                StatusCode::UNAUTHORIZED,
                "Open the whole address that `cargo selftest serve` printed. Its token is new at each start.",
            ));
        }
        let stopped = (
            StatusCode::INTERNAL_SERVER_ERROR,
            "The workbench has stopped.",
        );
        match (request.method(), request.uri().path()) {
            (&Method::GET, "/") => Ok((
                "text/html",
                page::html(None, &secret().map_err(|_| stopped)?),
            )),
            (&Method::POST, "/api") => {
                let body = Limited::new(request.into_body(), LARGEST_BODY)
                    .collect()
                    .await;
                let body = body.map_err(|_| {
                    (
                        StatusCode::PAYLOAD_TOO_LARGE,
                        "The request is over 4 MiB, or was cut short.",
                    )
                })?;
                let (reply, answer) = oneshot::channel();
                self.jobs
                    .send((body.to_bytes(), reply))
                    .map_err(|_| stopped)?;
                Ok(("application/json", answer.await.map_err(|_| stopped)?))
            }
            _ => Err((StatusCode::NOT_FOUND, "There is nothing here.")),
        }
    }
}
