//! The network against brute force, and the scheduler as a runner uses it.

mod courses;
mod order;
mod posteriors;
mod suspects;
mod system;
