//! The client of the catalogue.

use std::io;

use axum::body::Body;
use axum::http::{Method, Request, StatusCode};
use http_body_util::BodyExt;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use serde::Deserialize;
use serde::de::DeserializeOwned;

#[derive(Debug, Deserialize)]
pub struct Item {
    pub name: String,
    pub cents: u32,
    pub grams: u32,
    pub picture: Option<String>,
}

#[derive(Debug, Deserialize)]
pub struct Image {
    pub url: String,
    pub width: u32,
}

#[derive(Clone)]
pub struct Catalogue {
    address: String,
    client: Client<HttpConnector, Body>,
}

#[selftest::external(provider = "catalogue")]
impl Catalogue {
    pub fn at(address: String) -> Catalogue {
        let client = Client::builder(TokioExecutor::new()).build_http();
        Catalogue { address, client }
    }

    #[selftest::external(read_only)]
    pub async fn item(&self, id: u32) -> io::Result<Option<Item>> {
        self.send(Method::GET, format!("items/{id}")).await
    }

    #[selftest::external(read_only)]
    pub async fn image(&self, picture: &str) -> io::Result<Option<Image>> {
        self.send(Method::GET, format!("images/{picture}")).await
    }

    /// Returns whether there was enough in stock.
    pub async fn reserve(&self, id: u32, qty: u32) -> io::Result<bool> {
        let reserved = self.send(Method::POST, format!("items/{id}/reserve/{qty}"));
        Ok(reserved.await?.unwrap_or(false))
    }

    async fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        path: String,
    ) -> io::Result<Option<T>> {
        let mut request = Request::builder()
            .method(method)
            .uri(format!("http://{}/{path}", self.address));
        if let Some(header) = selftest::trace::header() {
            request = request.header(selftest::trace::NAME, header.as_str());
        }
        let request = request.body(Body::empty()).map_err(io::Error::other)?;
        let response = self
            .client
            .request(request)
            .await
            .map_err(io::Error::other)?;
        if response.status() == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        let body = response.collect().await.map_err(io::Error::other)?;
        Ok(serde_json::from_slice(&body.to_bytes())?)
    }
}
