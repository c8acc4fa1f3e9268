//! Reads `WANTED MEASURED` a line at a time, and prints the power.

// With `--features embed`, `heater --selftest` runs the testlets.
#[cfg(all(feature = "embed", not(test)))]
#[path = "../tests/heater.rs"]
mod testlets;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    selftest::deploy_hook();
    let mut heater = heater::Heater::default();
    for line in std::io::stdin().lines() {
        let line = line?;
        let (wanted, measured) = line.split_once(' ').ok_or("give two temperatures")?;
        println!("{}", heater.step(wanted.parse()?, measured.parse()?, false));
    }
    Ok(())
}
