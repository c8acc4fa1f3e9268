//! What is known of tokio, but for its I/O, which is in the catalogue of `effects`.

pub const CRATE: &str = "tokio";
/// An expression that makes a runtime on the current thread.
pub const RUNTIME: &str =
    "tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap()";

/// Whether a runtime can be started with these features.
pub fn has_runtime(features: impl IntoIterator<Item = impl AsRef<str>>) -> bool {
    let mut features = features.into_iter();
    features.any(|feature| matches!(feature.as_ref(), "rt" | "rt-multi-thread" | "full"))
}

/// Whether it is the path of a lock that is awaited.
pub fn is_lock(path: &str) -> bool {
    path.starts_with("tokio::sync::") && (path.ends_with("::Mutex") || path.ends_with("::RwLock"))
}

/// Whether a panic with this message is for want of a runtime.
pub fn asks_for_runtime(message: &str) -> bool {
    message.contains("Tokio")
}
