//! A directory or an S3-compatible bucket, in which a file is replaced in one step.

mod process;
mod profile;

use std::path::{Path, PathBuf};
use std::time::Duration;

use object_store::aws::AmazonS3Builder;
use object_store::local::LocalFileSystem;
use object_store::prefix::PrefixStore;
use object_store::{ObjectStore, RetryConfig};
use selftest_base::exit::{Error, Result};
use selftest_events::contracts::printable;

/// How many requests are in flight.
pub const AT_ONCE: usize = 16;

pub struct Objects {
    pub store: Box<dyn ObjectStore>,
    runtime: tokio::runtime::Runtime,
    pub shown: String,
}

fn bucket(
    builder: AmazonS3Builder,
    url: &str,
    prefix: &str,
) -> object_store::Result<Box<dyn ObjectStore>> {
    #[allow(
        deprecated,
        reason = "it lacks only post-quantum key exchange, and builds in a fraction of the other's time"
    )]
    let provider = rustls::crypto::ring::default_provider();
    // It is an error only if one is installed already.
    _ = provider.install_default();
    let retry = RetryConfig {
        max_retries: 4,
        retry_timeout: Duration::from_secs(30),
        ..RetryConfig::default()
    };
    // Only an endpoint that was given as `http://` is reached without TLS.
    let bucket = builder
        .with_url(url)
        .with_allow_http(true)
        .with_retry(retry)
        // Some servers lack it, and files are deleted one at a time anyway.
        .with_disable_bulk_delete(true)
        .build()?;
    Ok(Box::new(PrefixStore::new(bucket, prefix)))
}

/// Splits what follows the scheme of a URL.
fn host_and_path(rest: &str) -> (&str, &str) {
    rest.split_once('/').unwrap_or((rest, ""))
}

/// The error with its causes, which say what really went wrong.
fn explained(error: &object_store::Error) -> String {
    let causes = std::iter::successors(std::error::Error::source(error), |cause| cause.source());
    printable(&causes.fold(error.to_string(), |text, cause| {
        if text.contains(&cause.to_string()) {
            text
        } else {
            format!("{text}: {cause}")
        }
    }))
}

fn unreachable(shown: &str, error: &object_store::Error) -> Error {
    Error::new(
        format!("could not use the store `{shown}`: {}", explained(error)),
        match shown.starts_with("s3://") {
            true => {
                "check that the bucket exists, and `AWS_PROFILE`, or `AWS_ENDPOINT_URL`, `AWS_REGION`, `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`"
            }
            false => "check the path, its permissions and the free space on its disk",
        },
    )
}

impl Objects {
    /// `flag` gave the location. If that is a directory, `prepare` sees to it first, and says how to show it.
    pub fn open(
        location: &str,
        flag: &str,
        prepare: impl FnOnce(&Path) -> Result<String>,
    ) -> Result<Objects> {
        let usage = |cause: String| {
            Error::usage(
                cause,
                format!(
                    "give `{flag}` a directory, or `s3://BUCKET/PREFIX` with the server in `AWS_ENDPOINT_URL` and the keys in `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`"
                ),
            )
        };
        let (store, shown) = match location.split_once("://") {
            // A URL may hold a password, so these do not repeat it.
            Some((_, rest)) if host_and_path(rest).0.contains('@') => {
                return Err(usage("the store's URL holds credentials".to_owned()));
            }
            Some(("s3", rest)) => {
                let store = bucket(profile::builder()?, location, host_and_path(rest).1);
                (store, location.to_owned())
            }
            Some((scheme, _)) if scheme != "file" => {
                return Err(usage(format!("a store cannot be reached by `{scheme}://`")));
            }
            other => {
                let path = PathBuf::from(other.map_or(location, |(_, path)| path));
                let shown = prepare(&path)?;
                let local = LocalFileSystem::new_with_prefix(&path).map(|local| {
                    Box::new(local.with_fsync(true).with_automatic_cleanup(false)) as _
                });
                (local, shown)
            }
        };
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build();
        Ok(Objects {
            store: store.map_err(|error| unreachable(&shown, &error))?,
            runtime: runtime.map_err(|error| {
                Error::new(
                    format!("could not start the store's client: {error}"),
                    "run the command again",
                )
            })?,
            shown,
        })
    }

    pub fn failed(&self, error: object_store::Error) -> Error {
        unreachable(&self.shown, &error)
    }

    /// Waits for a request to the store.
    pub fn wait<T>(&self, work: impl Future<Output = object_store::Result<T>>) -> Result<T> {
        self.block_on(work).map_err(|error| self.failed(error))
    }

    pub fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        self.runtime.block_on(work)
    }
}
