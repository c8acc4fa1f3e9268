//! The work that several commands share: a package's suite, its proof, recording and generating.

pub mod archive;
pub mod causes;
pub mod changes;
pub mod decide;
pub mod facts;
pub mod fleet;
pub mod gate;
pub mod generate;
pub mod mirror;
pub mod origin;
pub mod ownership;
pub mod project;
pub mod recorder;
pub mod run_history;
pub mod shim;
pub mod shipped;
pub mod standing;
pub mod survivors;
pub mod traffic;
pub mod written_cases;
