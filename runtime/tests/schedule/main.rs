//! The network against brute force, and the scheduler as a runner uses it.

mod digests;
mod order;
mod posteriors;
mod suspects;
mod system;
