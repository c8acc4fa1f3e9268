//! Lets a program that uses the solver find a libz3 outside the system's directories. Cargo passes
//! no linker argument on from a dependency.

pub fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if let Ok(directory) = std::env::var("DEP_SELFTEST_Z3_RPATH") {
        println!("cargo::rustc-link-arg=-Wl,-rpath,{directory}");
    }
}
