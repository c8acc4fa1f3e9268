//! Changes the plain data in a case, to explore with it or to make it simpler.

pub mod dictionary;
pub mod leaves;
pub mod mutate;
pub mod simplify;
